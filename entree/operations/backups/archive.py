"""The backup file. The zip's checksums reveal any damage before a restore begins."""

import os
import shutil
import zlib
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from entree.common.exceptions import ApplicationError
from entree.common.progress import show_progress

_DATABASE_MEMBER = "entree.sqlite3"
_KEY_MEMBER = "secret-key"
_MAX_KEY_SIZE = 10_000


def write_archive(snapshot_path: Path, secret_key: str, archive_path: Path) -> None:
    archive_path.touch(mode=0o600)
    with archive_path.open("wb") as file:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(_KEY_MEMBER, secret_key)
            with (
                snapshot_path.open("rb") as source,
                archive.open(_DATABASE_MEMBER, "w", force_zip64=True) as target,
            ):
                _copy_file(source, target, snapshot_path.stat().st_size, "Compressing")
        file.flush()
        os.fsync(file.fileno())


def extract_archive(archive_path: Path, snapshot_path: Path) -> str:
    """Write the database to `snapshot_path`, and return the secret key."""
    try:
        with ZipFile(archive_path) as archive:
            size = archive.getinfo(_DATABASE_MEMBER).file_size
            if size > shutil.disk_usage(snapshot_path.parent).free:
                raise ApplicationError(
                    f"Extracting the backup needs {size // 2**20:,} MB in {snapshot_path.parent}."
                )
            with archive.open(_DATABASE_MEMBER) as source, snapshot_path.open("wb") as target:
                _copy_file(source, target, size, "Extracting")
            if not 0 < archive.getinfo(_KEY_MEMBER).file_size < _MAX_KEY_SIZE:
                raise BadZipFile
            return archive.read(_KEY_MEMBER).decode()
    except (BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        message = f"{archive_path} is damaged, or is not a backup of Entrée."
        raise ApplicationError(message) from error


def _copy_file(source: IO[bytes], target: IO[bytes], size: int, label: str) -> None:
    with show_progress(total=size, desc=label, unit="B", unit_scale=True) as progress:
        while chunk := source.read(2**20):
            progress.update(target.write(chunk))
