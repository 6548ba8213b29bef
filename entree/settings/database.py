"""SQLite in the home directory, or PostgreSQL when DATABASE_URL is set."""

import sqlite3
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from entree.settings.environment import ENTREE_HOME, env


def choose_journal_mode(version: tuple[int, ...]) -> str:
    """Return WAL, unless SQLite `version` has the WAL bug that loses commits between processes."""
    is_fixed = (
        version >= (3, 51, 3) or (3, 50, 7) <= version < (3, 51) or (3, 44, 6) <= version < (3, 45)
    )
    return "WAL" if is_fixed else "TRUNCATE"


def find_sidecar_files(path: Path) -> list[Path]:
    """Return the existing files that hold uncheckpointed state of the SQLite database `path`."""
    wal, shm, journal = (Path(f"{path}-{suffix}") for suffix in ("wal", "shm", "journal"))
    files = [file for file in (wal, shm) if file.exists()]
    return [*files, journal] if journal.exists() and journal.stat().st_size else files


def _build_sqlite_config(path: Path) -> dict[str, Any]:
    # SQLite would create the file world-readable, and would discard an orphaned WAL.
    if not path.exists() and not find_sidecar_files(path):
        path.touch(mode=0o600)
    pragmas = [
        f"journal_mode={choose_journal_mode(sqlite3.sqlite_version_info)}",
        "synchronous=FULL",  # an acknowledged click survives a power cut
        "secure_delete=ON",  # an erased history leaves no trace in the file
    ]
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": f"{path.as_uri()}?mode=rw",  # never recreate a missing file
        "OPTIONS": {
            # A deferred transaction that meets another writer fails at once, without waiting.
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": ";".join(f"PRAGMA {pragma}" for pragma in pragmas),
        },
    }


def _build_postgresql_config(url: str) -> dict[str, Any]:
    # The URL contains a password, so the message omits it.
    error_message = "DATABASE_URL must look like postgresql://user:password@host:5432/name."
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(error_message)
    try:
        database = env.db_url_config(url)
    except ValueError:
        raise ImproperlyConfigured(error_message) from None
    if not database.get("NAME"):
        raise ImproperlyConfigured(error_message)
    # Without these, a database that becomes unreachable blocks a request for minutes.
    timeouts = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000}
    options = timeouts | database.get("OPTIONS", {})
    return database | {"OPTIONS": options, "CONN_HEALTH_CHECKS": True}


_url = env.str("DATABASE_URL", "")
ENTREE_SQLITE_FILE = None if _url else ENTREE_HOME / "entree.sqlite3"
_database = (
    _build_sqlite_config(ENTREE_SQLITE_FILE)
    if ENTREE_SQLITE_FILE
    else _build_postgresql_config(_url)
)

DATABASES = {"default": _database | {"CONN_MAX_AGE": None}}
