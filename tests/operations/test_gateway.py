"""Slow and oversized requests to a server with one web process and no proxy."""

import json
import socket
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest

from tests.operations.sites import HttpClient


@pytest.fixture(scope="module")
def server(create_site, sample):
    site = create_site(sample, ENTREE_IMPORT_MAX_MB="3")
    with site.serve("--no-worker") as server:
        server.city = site.city
        yield server
        assert "Traceback" not in server.output


@contextmanager
def start_post(server, content_length, body):
    """Send the headers and `body`, which may be shorter than `content_length`."""
    head = (
        "POST /api/v1/visits HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
        f"Content-Length: {content_length}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), 120) as connection:
        connection.sendall(head.encode() + body)
        yield connection


def read_status(connection):
    return int(connection.recv(4096).split()[1])


def test_incomplete_bodies_time_out_without_blocking_others(server):
    body = json.dumps({"city": server.city}).encode()
    with ExitStack() as stack:
        slow, *stalled = [
            stack.enter_context(start_post(server, len(body), body[:5])) for _ in range(50)
        ]
        assert HttpClient(server).get("/healthz").status_code == 200
        slow.sendall(body[5:])
        assert read_status(slow) == 200
        assert {read_status(connection) for connection in stalled} == {408}
    assert "Timed out while reading a request body" in server.output


def test_aborted_request_does_not_reach_application(server):
    body = json.dumps({"city": server.city}).encode()
    with start_post(server, len(body) + 10, body) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert b" 200 " not in connection.recv(4096)


def test_oversized_body_is_rejected_even_if_never_sent(server):
    with start_post(server, 2**31, b"") as connection:
        assert read_status(connection) == 413


def test_body_limit_depends_on_user(server):
    client = HttpClient(server)

    def post_megabytes(megabytes, *, is_chunked=False):
        content = b" " * megabytes * 2**20
        return client.post("/admin/", content=iter([content]) if is_chunked else content)

    assert post_megabytes(2).status_code == post_megabytes(2, is_chunked=True).status_code == 413
    client.create_first_staff(server)
    assert post_megabytes(2).status_code == 403  # reaches the CSRF check
    assert post_megabytes(5).status_code == post_megabytes(5, is_chunked=True).status_code == 413


@pytest.mark.parametrize("path", ["/caf%C3%A9/", "/%FF/", "/a%20b/?q=%FF%C3%A9"])
def test_encoded_path_gets_404(server, path):
    assert HttpClient(server).get(path).status_code == 404


def test_non_ascii_header_is_accepted(server):
    response = HttpClient(server).get("/healthz", headers={b"Cookie": b"name=caf\xe9"})
    assert response.status_code == 200
