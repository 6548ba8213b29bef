"""Read files from a directory, an archive or a URL, without extracting to disk."""

import gzip
import io
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.request import urlopen

from django.conf import settings
from tqdm import tqdm

from entree.common.exceptions import ApplicationError

UCI_URL = "https://ics.uci.edu/~kdd/databases/entree/entree_data.tar.gz"
MAX_BYTES = settings.ENTREE_IMPORT_MAX_MB * 2**20  # compressed or not; the data set is 5 MB
_TIMEOUT_SECONDS = 30
_MAX_DEPTH = 3  # directory levels

type NameFilter = Callable[[str], bool]
type Member = tuple[str, IO[bytes]]


def read_files(source: str, name_filter: NameFilter) -> dict[str, bytes]:
    """Return `{file_name: content}` for the files in `source` that pass `name_filter`."""
    if source.lower().startswith(("http://", "https://")):
        return _unpack_archive(_download_archive(source), source, name_filter)
    path = Path(source).expanduser()
    if path.is_dir():
        return _read_members(_iterate_directory(path, name_filter))
    if not path.is_file():
        raise ApplicationError(f"{source} is not a directory, an archive or an HTTP(S) URL.")
    with path.open("rb") as file:
        return _unpack_archive(_read_within_limit(file), source, name_filter)


def _download_archive(url: str) -> bytes:
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content_length = response.length
            _check_size(content_length or 0)
            with tqdm.wrapattr(
                response,
                "read",
                total=content_length,
                desc="Downloading",
                delay=1,
                leave=False,
                disable=None,
            ) as tracked_response:
                archive_bytes = _read_within_limit(tracked_response)
    except (OSError, HTTPException, ValueError) as error:
        raise ApplicationError(
            f"Could not download {url} ({error}). Fetch it another way and give its path."
        ) from error
    if len(archive_bytes) < (content_length or 0):
        raise ApplicationError(f"The download of {url} is incomplete. Try again.")
    return archive_bytes


def _unpack_archive(archive_bytes: bytes, source: str, name_filter: NameFilter) -> dict[str, bytes]:
    members = _iterate_zip if archive_bytes.startswith(b"PK") else _iterate_tar
    try:
        return _read_members(members(archive_bytes, name_filter))
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,  # an encrypted zip
    ) as error:
        raise ApplicationError(
            f"{source} is not a valid .tar.gz, .tar or .zip archive ({error})."
        ) from None


def _iterate_directory(directory: Path, name_filter: NameFilter) -> Iterator[Member]:
    for depth in range(_MAX_DEPTH + 1):
        for path in directory.glob("*/" * depth + "*"):
            if name_filter(path.name) and path.is_file():
                yield path.name, path.open("rb")


def _iterate_tar(archive_bytes: bytes, name_filter: NameFilter) -> Iterator[Member]:
    if archive_bytes.startswith(b"\x1f\x8b"):
        with gzip.open(io.BytesIO(archive_bytes)) as decompressed:
            archive_bytes = _read_within_limit(decompressed)
    with tarfile.open(fileobj=io.BytesIO(archive_bytes), mode="r:") as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if member.isfile() and name_filter(name) and (file := archive.extractfile(member)):
                yield name, file


def _iterate_zip(archive_bytes: bytes, name_filter: NameFilter) -> Iterator[Member]:
    with zipfile.ZipFile(io.BytesIO(archive_bytes)) as archive:
        for member in archive.infolist():
            name = PurePosixPath(member.filename).name
            if name_filter(name) and not member.is_dir():
                yield name, archive.open(member)


def _read_members(members: Iterable[Member]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    total_size = 0
    for name, file in members:
        with file:
            content = _read_within_limit(file)
        total_size += len(content)
        _check_size(total_size)
        if files.setdefault(name, content) != content:
            raise ApplicationError(f"There are two different files named {name}. Keep one.")
    return files


def _read_within_limit(file: Any) -> bytes:
    content = bytearray()
    while chunk := file.read(2**16):
        content += chunk
        _check_size(len(content))
    return bytes(content)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ApplicationError(
            f"The source is over {MAX_BYTES // 2**20} MB (ENTREE_IMPORT_MAX_MB)."
        )
