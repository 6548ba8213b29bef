from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone

from entree.common.commands import EntreeCommand
from entree.common.exceptions import ApplicationError
from entree.operations.backups.services import create_backup


class Command(EntreeCommand):
    help = "Write the whole site, with its secret key, to one file. The site can keep running."
    requires_migrated_database = False  # a backup is most useful just before a migration

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("target", type=Path, help="a new file, or a directory for a dated one")

    def handle(self, *args: Any, target: Path, **options: Any) -> None:
        if target.is_dir():
            target /= f"entree-{timezone.now():%Y%m%d-%H%M%S}.zip"
        if target.exists():
            raise ApplicationError(f"{target} exists already. Name a new file, or a directory.")
        create_backup(target)
        self.stdout.write(str(target))
