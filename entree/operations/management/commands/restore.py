from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import connection

from entree.common.commands import EntreeCommand
from entree.operations.backups.services import restore_backup
from entree.operations.retention import SAFETY_BACKUP_TTL


class Command(EntreeCommand):
    help = "Replace the whole site by a backup, from either database. The site can keep running."
    requires_migrated_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("backup", type=Path, help="a file written by `entree backup`")
        parser.add_argument(
            "--discard-current", action="store_true", help="do not first back up what is there"
        )
        parser.add_argument(
            "--undo-deletions",
            action="store_true",
            help="bring back what curators have deleted since the backup; never erased people",
        )

    def handle(
        self, *args: Any, backup: Path, discard_current: bool, undo_deletions: bool, **options: Any
    ) -> None:
        safety_path = restore_backup(
            backup, keep_current=not discard_current, undo_deletions=undo_deletions
        )
        self.stdout.write(f"Restored {backup} into {connection.display_name}.")
        if safety_path:
            self.stdout.write(
                f"The replaced data is in {safety_path}, "
                f"which the worker deletes after {SAFETY_BACKUP_TTL.days} days."
            )
