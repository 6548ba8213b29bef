"""The input of the restaurant protocols, and its split by time into training and test visits."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Self

import numpy as np

from recommender.catalogue import Catalogue
from recommender.history import History
from recommender.model import RestaurantModel
from recommender.ranking import Ranker
from recommender.training.restaurants import fit_model
from recommender.training.settings import TrainingSettings
from recommender.training.validation import InsufficientDataError

_TEST_SHARE = 0.2
_MIN_CASE_COUNT = 60
_MAX_FULL_SIZE = 1_000  # larger catalogues get proportionally fewer test cases


@dataclass(frozen=True)
class City:
    """A city's data. `settings` configures the served ranking."""

    name: str
    catalogue: Catalogue
    history: History
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    cut: datetime | None = None  # the start of the test visits; by default, the newest fifth

    @property
    def test_start(self) -> int:
        """The index of the first test visit."""
        if self.cut is None:
            return len(self.history) - int(_TEST_SHARE * len(self.history))
        return int(self.history.times.searchsorted(self.cut.timestamp()))

    def get_training_split(self, max_visits: int | None = None) -> Self:
        """Return a copy with only the visits before `test_start`, or the newest `max_visits`."""
        indices, end = np.arange(len(self.history)), self.test_start
        mask = (indices < end) & (indices >= end - (max_visits or end))
        return replace(self, history=self.history.select_visits(mask), cut=None)

    def fit_ranker(self, seed: int) -> Ranker:
        """Train the served ranking on all of `history`. It stays untrained if that is too short."""
        settings = replace(self.settings, factors=replace(self.settings.factors, seed=seed))
        try:
            model = fit_model(self.catalogue, self.history, settings)
        except InsufficientDataError:
            model = RestaurantModel()
        return Ranker(self.catalogue, model)

    def limit_case_count(self, case_count: int) -> int:
        """Reduce `case_count` in a catalogue so large that ranking every case would take hours."""
        scaled_count = case_count * _MAX_FULL_SIZE // max(len(self.catalogue), 1)
        return min(case_count, max(scaled_count, _MIN_CASE_COUNT))

    def describe_size(self) -> dict[str, str | int | float]:
        return {"restaurants": len(self.catalogue), "visits": len(self.history)}

    def format_visit_date(self, visit_index: int) -> str:
        time = np.datetime64(int(self.history.times[visit_index]), "s")
        return str(time.astype("datetime64[D]"))
