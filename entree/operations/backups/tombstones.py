"""Carrying erasures and deletions across a restore, even after the database was lost."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.conf import settings
from filelock import FileLock

from entree.catalogue import tombstones as deletions
from entree.visits import privacy


@dataclass(frozen=True)
class Tombstones:
    erasures: list[dict[str, str]]
    deletions: list[dict[str, Any]]

    def apply_to_database(self) -> None:
        # In order of time, because the latest erasure of each person must take effect.
        privacy.apply_tombstones(sorted(self.erasures, key=lambda row: row["erased_at"]))
        deletions.apply_tombstones(self.deletions)


def read_tombstones(*, include_deletions: bool) -> Tombstones:
    """Return those of the live database, and the erasures that the log remembers."""
    return Tombstones(
        erasures=_read_erasure_log() + privacy.export_tombstones(),
        deletions=deletions.export_tombstones() if include_deletions else [],
    )


def update_erasure_log() -> None:
    """Add new erasures to a file in ENTREE_HOME. It holds only hashes and times."""
    if not (erasures := privacy.export_tombstones()):
        return
    path = _get_log_path()
    with FileLock(settings.ENTREE_HOME / "locks" / "erasure-log"):
        logged = _read_erasure_log()
        known = {(row["key"], row["erased_at"]) for row in logged}
        if new := [row for row in erasures if (row["key"], row["erased_at"]) not in known]:
            with path.with_suffix(".partial").open("w") as file:
                json.dump(logged + new, file)
                file.flush()
                os.fsync(file.fileno())
            path.with_suffix(".partial").replace(path)


def _read_erasure_log() -> list[dict[str, str]]:
    return json.loads(_get_log_path().read_bytes()) if _get_log_path().exists() else []


def _get_log_path() -> Path:
    return settings.ENTREE_HOME / "erasures.json"
