"""Protection against an SQLite file that was moved, damaged or superseded by PostgreSQL."""

from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from entree.common.exceptions import ApplicationError
from entree.settings.database import find_sidecar_files


def reconnect_if_replaced() -> None:
    """Close the connection if the file has moved, since the connection would keep writing to it."""
    if settings.ENTREE_SQLITE_FILE is None:
        return
    try:
        inode = settings.ENTREE_SQLITE_FILE.stat().st_ino
    except OSError:
        inode = None
    # Stored on the connection, because each thread has its own.
    if getattr(connection, "sqlite_inode", inode) != inode:
        connection.close()
    connection.sqlite_inode = inode  # type: ignore[attr-defined]


def check_sqlite_file() -> None:
    """Raise ApplicationError if the configured SQLite file is not the site's whole database."""
    if (path := settings.ENTREE_SQLITE_FILE) is None:
        return
    if _get_marker_path().exists():
        raise ApplicationError(
            "This site has moved to PostgreSQL, but DATABASE_URL is not set. Set it, or delete "
            f"{_get_marker_path()} to use the outdated SQLite file."
        )
    if not path.exists():
        raise ApplicationError(
            f"{path} is missing, but its -wal, -shm or -journal file remains and may hold the "
            "latest changes. Put the database back, move those files with it, or run "
            "`entree restore`."
        )


def record_database_in_use() -> None:
    """Mark a leftover SQLite file as outdated on PostgreSQL, or remove that mark on SQLite."""
    if settings.ENTREE_SQLITE_FILE:
        _get_marker_path().unlink(missing_ok=True)
    elif (settings.ENTREE_HOME / "entree.sqlite3").exists():
        _get_marker_path().touch()


def replace_with_empty_database(path: Path) -> Path:
    """Move `path` and its sidecar files to a new directory, which is returned."""
    connection.close()
    directory = settings.ENTREE_HOME / f"before-restore-{timezone.now():%Y%m%d-%H%M%S-%f}"
    directory.mkdir(mode=0o700)
    for file in [path, *find_sidecar_files(path)]:
        if file.exists():
            file.move_into(directory)
    path.touch(mode=0o600)
    return directory


def _get_marker_path() -> Path:
    return settings.ENTREE_HOME / "moved-to-postgresql"
