"""Install a wheel or a git URL with plain pip, outside the checkout, and visit the sample."""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import tomllib
import venv
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

STARTUP_TIMEOUT_SECONDS = 300


def fetch_text(url: str, body: dict[str, str] | None = None) -> str:
    request = Request(url, json.dumps(body).encode() if body else None)
    request.add_header("Content-Type", "application/json")
    with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        return response.read().decode()


def wait_until_healthy(server: subprocess.Popen[bytes], url: str) -> None:
    for _ in range(STARTUP_TIMEOUT_SECONDS):
        try:
            fetch_text(f"{url}/healthz")
            return
        except OSError:
            if server.poll() is not None:
                break
            time.sleep(1)
    sys.exit("The installed server did not become healthy.")


def visit_sample(url: str, city: str) -> None:
    for path in ("/", f"/{city}/", "/admin/login/", "/api/v1/docs"):
        assets = re.findall(r'"(/static/[^"#]+\.(?:css|js)[^"#]*)"', fetch_text(url + path))
        assert assets, f"{path} links no style sheet."
        for asset in assets:
            fetch_text(url + asset)
    german = fetch_text(f"{url}/api/v1/visits?lang=de", {"city": city, "open_now": True})
    assert json.loads(german)["constraints"][0]["label"] == "Jetzt geöffnet", "German is missing."
    visit = json.loads(fetch_text(f"{url}/api/v1/visits", {"city": city}))["visit"]
    screen = json.loads(fetch_text(f"{url}/api/v1/visits/{visit}/steps", {"action": "cheaper"}))
    assert screen["results"], "A critique found nothing."


def list_installed_files(directory: Path) -> set[Path]:
    return {file for file in directory.rglob("*") if "__pycache__" not in file.parts}


def list_lowest_dependencies() -> list[str]:
    """Return the project's dependencies, each pinned to its lower bound."""
    pyproject_path = Path(__file__).resolve().parents[1] / "pyproject.toml"
    dependencies = tomllib.loads(pyproject_path.read_text())["project"]["dependencies"]
    return [dependency.replace(">=", "==") for dependency in dependencies]


def check_installation(requirements: list[str], directory: Path) -> None:
    os.chdir(directory)
    os.environ["ENTREE_HOME"] = str(directory / "home")
    venv.create("venv", with_pip=True)
    subprocess.run(["venv/bin/pip", "install", "-q", *requirements], check=True)
    files = list_installed_files(directory / "venv")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url, entree = f"http://127.0.0.1:{port}", directory / "venv/bin/entree"
    with subprocess.Popen([entree, "serve", "--port", str(port)]) as server:
        try:
            wait_until_healthy(server, url)
            code = "print(City.objects.latest('size').slug)"
            city = subprocess.check_output([entree, "shell", "-v0", "-c", code], text=True).strip()
            visit_sample(url, city)
            subprocess.run([entree, "retrain", "--city", city], check=True)
        finally:
            server.terminate()
    assert server.returncode == 0, "The server did not stop cleanly."
    assert list_installed_files(directory / "venv") == files, (
        "The server wrote among its own files."
    )
    print("The installed package serves the sample.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="the path of a wheel, or a git URL")
    parser.add_argument("--lowest", action="store_true", help="pin dependencies to their bounds")
    arguments = parser.parse_args()
    source = (
        arguments.source if "://" in arguments.source else str(Path(arguments.source).resolve())
    )
    pins = list_lowest_dependencies() if arguments.lowest else []
    with tempfile.TemporaryDirectory() as temporary_directory:
        check_installation([source, *pins], Path(temporary_directory))
