"""An RSGI-to-WSGI gateway, in which a slow client delays nobody else.

All network I/O happens on the event loop, with timeouts. Django runs on one thread, and receives a
request only when its body is complete. granian's own WSGI mode blocks that thread on the client.
"""

import asyncio
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.core.handlers.wsgi import WSGIRequest
from django.db import Error, connections
from granian.rsgi import RSGIProtocolClosed, RSGIProtocolError, RSGIReadError, Scope

from entree.operations.middleware.path_prefix import strip_path_prefix
from entree.operations.middleware.size_limit import get_max_body_size

logger = logging.getLogger("entree.requests")
# A body may pause for CLIENT_TIMEOUT_SECONDS, and after that long must average this rate.
CLIENT_TIMEOUT_SECONDS = 20
MIN_BYTES_PER_SECOND = 1000
# A client that is disconnected while sending sees no 413, so an oversized body is read this long.
DISCARD_SECONDS = 5
BUFFER_SIZE = 2**16

type Headers = list[tuple[str, str]]


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._executor = ThreadPoolExecutor(max_workers=1)  # more would contend for the GIL

    async def __rsgi__(self, scope: Scope, protocol: Any) -> None:
        environ = _build_environ(scope)
        with (
            SpooledTemporaryFile(BUFFER_SIZE) as body,
            suppress(RSGIProtocolClosed, RSGIProtocolError, RSGIReadError),  # a disconnect
        ):
            try:
                await self._receive_body(protocol, environ, body)
            except TimeoutError:
                logger.info("Timed out while reading a request body.")
                headers = [("Content-Type", "application/json"), ("Connection", "close")]
                protocol.write_str(408, headers, '{"detail": "The request arrived too slowly."}')
            else:
                await self._send_response(protocol, environ)

    def __rsgi_del__(self, *_: Any) -> None:
        self._executor.submit(connections.close_all).result()

    async def _receive_body(self, protocol: Any, environ: WSGIEnvironment, body: IO[bytes]) -> None:
        """Read into `body`. An oversized body is dropped, and SizeLimitMiddleware rejects it."""
        is_chunked = environ.pop("HTTP_TRANSFER_ENCODING", None) is not None
        declared_size = 0 if is_chunked else int(environ.get("CONTENT_LENGTH", 0))
        if not (is_chunked or declared_size):
            return
        max_size = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if is_chunked or declared_size > max_size:
            max_size = await self._call_in_thread(_find_max_body_size, environ)

        chunks, size = aiter(protocol.reader()), 0
        start_time = asyncio.get_running_loop().time()
        if declared_size <= max_size:
            async with asyncio.timeout(CLIENT_TIMEOUT_SECONDS) as timeout:
                async for chunk in chunks:
                    size += body.write(chunk)
                    if size > max_size:
                        break
                    now = asyncio.get_running_loop().time()
                    credited_time = min(now, start_time + size / MIN_BYTES_PER_SECOND)
                    timeout.reschedule(credited_time + CLIENT_TIMEOUT_SECONDS)
        size = max(size, declared_size)
        if size > max_size:
            with suppress(TimeoutError):
                async with asyncio.timeout(DISCARD_SECONDS):
                    async for _ in chunks:
                        pass
        body.seek(0)
        environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(size)}

    async def _send_response(self, protocol: Any, environ: WSGIEnvironment) -> None:
        status, headers, content = await self._call_in_thread(self._call_application, environ)
        if isinstance(content, bytes):
            protocol.write_bytes(status, headers, content)
            return
        # Other requests run between the chunks, so a long export does not delay them.
        writer, chunks = protocol.writer(status, headers), iter(content)
        try:
            while chunk := await self._call_in_thread(_read_buffer, chunks):
                async with asyncio.timeout(
                    CLIENT_TIMEOUT_SECONDS + len(chunk) / MIN_BYTES_PER_SECOND
                ):
                    await writer.write_bytes(chunk)
        except Exception as error:
            writer.abort()  # a truncated download must not look complete
            if not isinstance(error, TimeoutError):
                raise
        finally:
            await self._call_in_thread(content.close)

    def _call_application(self, environ: WSGIEnvironment) -> tuple[int, Headers, Any]:
        """Return the status, the headers, and the body or else a streaming response."""
        head: list[Any] = []

        def start_response(status: str, headers: Headers, exc_info: Any = None) -> Any:
            head[:] = int(status[:3]), headers

        response: Any = self._application(environ, start_response)
        if response.streaming:
            return head[0], head[1], response
        response.close()
        return head[0], head[1], response.content

    def _call_in_thread[T](self, function: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        return asyncio.get_running_loop().run_in_executor(self._executor, function, *args)


def _build_environ(scope: Scope) -> WSGIEnvironment:
    server_host, _, server_port = scope.server.rpartition(":")
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": scope.path.encode().decode("latin-1"),  # as PEP 3333 requires
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": server_host,
        "SERVER_PORT": server_port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": BytesIO(),
        "wsgi.errors": sys.stderr,
    }
    for name, value in _iterate_headers(scope):
        key = name.upper().replace("-", "_")
        if key in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            environ[key] = value
        elif (key := f"HTTP_{key}") in environ:
            environ[key] += f"{';' if key == 'HTTP_COOKIE' else ','}{value}"
        else:
            environ[key] = value
    return environ


def _iterate_headers(scope: Scope) -> Iterable[tuple[str, str]]:
    # In WSGI, X_Forwarded_For would be indistinguishable from the proxy's X-Forwarded-For.
    return ((name, value) for name, value in scope.headers.items() if "_" not in name)


def _find_max_body_size(environ: WSGIEnvironment) -> int:
    request = WSGIRequest(dict(environ))
    strip_path_prefix(request)
    request.session = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME))
    try:
        request.user = get_user(request)
    except Error:  # the application meets the same error, and answers 503
        return settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    return get_max_body_size(request)


def _read_buffer(chunks: Iterator[bytes]) -> bytes:
    """Join `chunks` until there are BUFFER_SIZE bytes. Return b"" when none is left."""
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        if len(buffer) >= BUFFER_SIZE:
            break
    return bytes(buffer)
