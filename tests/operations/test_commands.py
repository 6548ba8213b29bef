import re
import tomllib
from pathlib import Path

import pytest

from benchmarks.servers import find_free_port
from entree import settings
from entree.cli import run_command
from entree.common.progress import show_progress
from entree.settings.database import choose_journal_mode
from tests.operations.proxy import MANUAL
from tests.operations.sites import SandboxSite, get_error_message


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://guide:hunter2@localhost/guide"),
        ("DATABASE_URL", "postgresql://guide:hunter2@localhost:port/guide"),
        ("ENTREE_RATE_LIMIT", "perhaps"),
        ("ENTREE_WEB_WORKERS", "-1"),
        ("ENTREE_MAX_STEPS", "many"),
        ("ENTREE_IMPORT_MAX_MB", "1e3"),
        ("ENTREE_SCORES", "browse"),
        ("ENTREE_PUBLIC_URL", "guide.example.org"),
        ("ENTREE_PUBLIC_URL", "https://example.org/guide?page=1"),
        ("ENTREE_LANGUAGES", "en,xx"),
        ("ENTREE_EMAIL_URL", "pigeon://guide:hunter2@localhost"),
        ("ENTREE_EMAIL_URL", "smtp://guide:hunter2@"),
        ("ENTREE_SECRET_KEY", "hunter2"),
        ("ENTREE_LOG_LEVEL", "loud"),
    ],
)
def test_settings_error_names_variable(tmp_path, name, value):
    message = get_error_message(SandboxSite(tmp_path, **{name: value}).run("migrate", check=False))
    assert name in message
    assert "hunter2" not in message


def test_manual_lists_every_setting():
    source = "".join(file.read_text() for file in Path(settings.__file__).parent.glob("*.py"))
    read = set(re.findall(r'"(ENTREE_[A-Z_]+|DATABASE_URL)"', source))
    assert set(re.findall(r"^\| `([A-Z_]+)` \|", MANUAL.read_text(), re.MULTILINE)) == read


def test_settings_error_names_unwritable_home(tmp_path):
    (tmp_path / "file").touch()
    site = SandboxSite(tmp_path / "file" / "home")
    assert "Set ENTREE_HOME" in get_error_message(site.run("migrate", check=False))


@pytest.mark.parametrize("command", ["migrate", "retrain"])
def test_command_reports_unreachable_database(tmp_path, command):
    site = SandboxSite(
        tmp_path, DATABASE_URL=f"postgresql://guide@127.0.0.1:{find_free_port()}/guide"
    )
    assert "The database cannot be used" in get_error_message(site.run(command, check=False))


def test_serve_reports_invalid_sqlite_file(tmp_path):
    site = SandboxSite(tmp_path)
    site.sqlite_path.write_text("Soup of the day\n" * 100)
    assert "not a database" in get_error_message(
        site.run("serve", "--port", find_free_port(), check=False)
    )


@pytest.mark.parametrize("command", ["clearsessions", "worker"])
def test_command_reports_missing_tables(create_site, command):
    assert "entree migrate" in get_error_message(create_site().run(command, check=False))


@pytest.mark.parametrize(
    ("version", "mode"),
    [
        ((3, 40, 1), "TRUNCATE"),
        ((3, 44, 5), "TRUNCATE"),
        ((3, 44, 6), "WAL"),
        ((3, 45, 0), "TRUNCATE"),
        ((3, 50, 6), "TRUNCATE"),
        ((3, 50, 7), "WAL"),
        ((3, 51, 2), "TRUNCATE"),
        ((3, 51, 3), "WAL"),
        ((3, 52, 0), "WAL"),
    ],
)
def test_choose_journal_mode_avoids_wal_bug(version, mode):
    assert choose_journal_mode(version) == mode


@pytest.mark.parametrize("command", ["serve", "migrate", "worker", "retrain"])
def test_command_rejects_database_of_later_release(site, command):
    site.execute_sql(
        "INSERT INTO django_migrations (app, name, applied) "
        "VALUES ('visits', '9999_later', '2099-01-01')"
    )
    options = ["--port", find_free_port()] if command == "serve" else []
    assert "A later version" in get_error_message(site.run(command, *options, check=False))


def test_illegal_instruction_prints_advice(tmp_path):
    code = "import signal; signal.raise_signal(signal.SIGILL)"
    result = SandboxSite(tmp_path).run("shell", "--no-imports", "--command", code, check=False)
    assert "LIGHTFM_NO_CFLAGS=1" in get_error_message(result)


def test_progress_is_silent_when_redirected(capsys):
    assert list(show_progress(range(3), delay=0)) == [0, 1, 2]
    assert capsys.readouterr().err == ""


def test_version_option_prints_project_version(capsys, pytestconfig):
    run_command(["entree", "--version"])
    expected = tomllib.loads(pytestconfig.inipath.read_text())["project"]["version"]
    assert capsys.readouterr().out == f"{expected}\n"
