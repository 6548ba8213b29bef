"""The generated keys: files beside SQLite, or rows in a PostgreSQL that servers share."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.utils.crypto import salted_hmac

from entree.operations.models import Secret, generate_secret

SECRET_KEY_NAME = "secret key"
# The key of the digests of customers' ids. It is separate because it must never change.
CUSTOMER_KEY_NAME = "customer key"
# How long a running server keeps the old key after a restore.
CACHE_SECONDS = 2


def get_stored_key(name: str) -> str:
    return _read_cached_key(name, int(time.monotonic() / CACHE_SECONDS))


def has_stored_key(name: str) -> bool:
    if connection.vendor != "postgresql":
        return _get_key_path(name).exists()
    has_table = Secret._meta.db_table in connection.introspection.table_names()
    return has_table and Secret.objects.filter(name=name).exists()


def read_key(name: str) -> str:
    """Return the stored key `name`, generating it if there is none."""
    if connection.vendor == "postgresql":
        defaults = {"value": partial(_generate_key, name)}
        return Secret.objects.get_or_create(name=name, defaults=defaults)[0].value
    path = _get_key_path(name)
    if not path.exists():
        with suppress(FileExistsError):  # another process created it first
            _write_key_file(path, _generate_key(name), os.link)
    if key := path.read_text().strip():
        return key
    raise ImproperlyConfigured(f"{path} is empty. Delete it to generate a new key.")


def replace_key(name: str, key: str) -> None:
    if connection.vendor == "postgresql":
        Secret.objects.update_or_create(name=name, defaults={"value": key})
    else:
        _write_key_file(_get_key_path(name), key, os.replace)
    _read_cached_key.cache_clear()


def derive_key(name: str, secret_key: str) -> str:
    """Deterministic, so that a rolled-back transaction or a lost file yields the same key."""
    return salted_hmac(name, "", secret_key, algorithm="sha256").hexdigest()


def _generate_key(name: str) -> str:
    return generate_secret() if name == SECRET_KEY_NAME else derive_key(name, settings.SECRET_KEY)


@lru_cache(maxsize=2)
def _read_cached_key(name: str, cache_period: int) -> str:
    return read_key(name)


def _get_key_path(name: str) -> Path:
    return settings.ENTREE_HOME / name.replace(" ", "-")


def _write_key_file(path: Path, key: str, publish: Callable[[Path, Path], None]) -> None:
    """Write `key` atomically. `publish(source, target)` is `os.link` or `os.replace`."""
    with tempfile.TemporaryDirectory(dir=settings.ENTREE_HOME) as directory:
        temporary_path = Path(directory, "key")
        temporary_path.touch(mode=0o600)
        with temporary_path.open("w") as file:
            file.write(key)
            file.flush()
            os.fsync(file.fileno())
        publish(temporary_path, path)
