"""nginx on loopback, running the configuration that the manual gives."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.servers import wait_for

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "operations.md"
CERTIFICATE = (
    "req -x509 -nodes -newkey rsa:2048 -subj /CN=proxy -keyout privkey.pem -out fullchain.pem"
)


@contextmanager
def run_nginx(directory, port, upstream):
    if not shutil.which("nginx"):
        pytest.skip("Needs nginx on PATH.")
    subprocess.run(
        ["openssl", *CERTIFICATE.split()], cwd=directory, check=True, capture_output=True
    )
    example = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    example = (
        example.replace("listen 443", f"listen 127.0.0.1:{port}")
        .replace("listen 80", f"listen unix:{directory}/http")
        .replace("/etc/letsencrypt/live/guide.example.org", str(directory))
        .replace("http://127.0.0.1:8000", upstream)
        .replace("/var/log/nginx", str(directory))
    )
    kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (directory / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; events {}"
        f"http {{ access_log off; {scratch} {example} }}"
    )
    with subprocess.Popen(
        ["nginx", "-p", directory, "-c", "nginx.conf", "-e", "stderr"]
    ) as process:
        try:
            wait_for(lambda: process.poll() or is_listening(port))
            yield
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
