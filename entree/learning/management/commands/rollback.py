from argparse import ArgumentParser
from typing import Any

from entree.catalogue.selectors import get_city
from entree.common.commands import EntreeCommand
from entree.learning.models import ModelKind
from entree.learning.registry import release_rollback, roll_back_model


class Command(EntreeCommand):
    help = "Serve an earlier model. No retrain replaces it until you run this with --release."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--city", metavar="SLUG", required=True)
        parser.add_argument("--kind", choices=ModelKind.values, default=ModelKind.RESTAURANTS.value)
        action = parser.add_mutually_exclusive_group()
        action.add_argument(
            "--to", type=int, metavar="VERSION", help="default: the one that served before"
        )
        action.add_argument("--release", action="store_true", help="serve the newest version again")

    def handle(self, *args: Any, kind: str, to: int | None, **options: Any) -> None:
        city = get_city(options["city"])
        if not options["release"]:
            self.stdout.write(f"Serving {roll_back_model(city, kind, to)}, until you release it.")
        elif promoted := release_rollback(city, kind):
            self.stdout.write(f"Released. Serving {promoted}.")
        else:
            self.stdout.write("Released. The next retrain that passes its checks goes live.")
