from argparse import ArgumentParser
from typing import Any

from entree.accounts.models import ApiKey
from entree.accounts.services import create_api_key
from entree.common.commands import EntreeCommand


class Command(EntreeCommand):
    help = "Print a new API key. It cannot be shown again; revoke it in the admin."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="who or what will use the key")
        parser.add_argument(
            "--scope",
            action="append",
            choices=ApiKey.Scope.values,
            dest="scopes",
            help="what the key may do; repeat it for several (default: all)",
        )

    def handle(self, *args: Any, name: str, scopes: list[str] | None, **options: Any) -> None:
        self.stdout.write(create_api_key(name[:100], scopes or ApiKey.Scope.values))
