from typing import Any

from entree.common.commands import BackgroundCommand
from entree.common.progress import show_progress
from entree.inference.fitting import describe_model, fit_attribute_models
from entree.inference.refresh import refresh_inferences


class Command(BackgroundCommand):
    help = "Fit the attribute models to the stated values, and infer what has changed."

    def handle(self, *args: Any, **options: Any) -> None:
        for model in fit_attribute_models():
            self.stdout.write(describe_model(model))
        with show_progress(desc="Inferring", unit=" restaurants") as bar:

            def update_bar(done_count: int, total_count: int) -> None:
                bar.total = total_count
                bar.update(done_count - bar.n)

            if count := refresh_inferences(update_bar, include_visited=True):
                self.stdout.write(f"Inferred the attributes of {count:,} restaurants.")
