from argparse import ArgumentParser
from typing import Any

from entree.common.commands import BackgroundCommand
from entree.imports.datasets.sample import describe_sample_removal, load_sample, remove_sample


class Command(BackgroundCommand):
    help = "Load the invented sample towns, or remove them with every visit and order made there."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["load", "remove"])

    def handle(self, action: str, **_: Any) -> None:
        if action == "remove":
            losses = describe_sample_removal()
            self.stdout.write(
                f"Removed the sample. {losses}" if remove_sample() else "There is no sample."
            )
        elif cities := load_sample():
            for city in cities:
                self.stdout.write(f"{city.get_absolute_url()}: {city.size} invented restaurants")
        else:
            self.stdout.write("The sample is already there.")
