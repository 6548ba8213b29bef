"""The settings of a restaurant retrain. The field names are also the names that operators use."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from recommender.config import THESIS_SCORES
from recommender.model import STORED_FEATURE_NAMES
from recommender.similarity import TAG_SHARE
from recommender.visit import Action
from recommender.visit_factors import VisitFactors

LOSSES = ("bpr", "warp", "warp-kos")
SCHEDULES = ("adagrad", "adadelta")


def check_ranges(settings: object, **ranges: tuple[float, float]) -> None:
    """Raise ValueError if an attribute of `settings` is outside its inclusive range.

    A range with integer bounds admits only integers.
    """
    for name, (minimum, maximum) in ranges.items():
        value, is_integer = getattr(settings, name), isinstance(minimum, int)
        allowed_types = int if is_integer else int | float
        if not isinstance(value, allowed_types) or not minimum <= value <= maximum:
            expected = "an integer" if is_integer else "a number"
            raise ValueError(
                f"{name} must be {expected} from {minimum:,} to {maximum:,}, not {value!r}."
            )


@dataclass(frozen=True)
class ScrubbingSettings:
    """The thresholds of Feng's section 3.2, with the thesis's values as defaults."""

    period_months: int = 3  # a visitor is a new user in each calendar period; 0 disables this
    fewest_per_user: int = 16
    fewest_per_restaurant: int = 3
    count_repeats: bool = False  # count a user's events, not the restaurants that they rated

    def __post_init__(self) -> None:
        check_ranges(
            self,
            period_months=(0, 1_200),
            fewest_per_user=(0, 10_000),
            fewest_per_restaurant=(0, 10_000),
        )
        if self.count_repeats not in (True, False):
            raise ValueError(f"count_repeats must be true or false, not {self.count_repeats!r}.")

    def iterate_relaxations(self) -> Iterator[Self]:
        """Yield these settings, then copies with halved thresholds, until both are 1."""
        current = self
        yield current
        while max(current.fewest_per_user, current.fewest_per_restaurant) > 1:
            per_user = max(current.fewest_per_user // 2, 1)
            per_restaurant = max(min(current.fewest_per_restaurant, per_user // 2), 1)
            current = replace(self, fewest_per_user=per_user, fewest_per_restaurant=per_restaurant)
            yield current


@dataclass(frozen=True)
class FactorizationSettings:
    """LightFM's hyperparameters, and how similarities become its features."""

    loss: str = "warp"
    components: int = 32
    epochs: int = 20
    learning_rate: float = 0.05
    schedule: str = "adagrad"
    neighbours: int = 10  # the number of similar restaurants or users used as features
    neighbour_share: float = 0.5  # their total weight; the identity feature has the rest
    regularisation: float = 0.0
    kth: int = 5  # warp-kos trains on the k-th best of a sample of a user's likes
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("loss", LOSSES), ("schedule", SCHEDULES)):
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
        check_ranges(
            self,
            components=(1, 1_000),
            epochs=(1, 1_000),
            learning_rate=(1e-6, 1.0),
            neighbours=(0, 1_000),
            neighbour_share=(0.0, 1.0),
            regularisation=(0.0, 1.0),
            kth=(1, 100),
            seed=(0, 2**32 - 1),
        )


@dataclass(frozen=True)
class TrainingSettings:
    scrubbing: ScrubbingSettings = field(default_factory=ScrubbingSettings)
    factors: FactorizationSettings = field(default_factory=FactorizationSettings)
    scores: Mapping[Action, float] = field(default_factory=lambda: THESIS_SCORES)
    tag_share: float = TAG_SHARE  # the weight of tr_sim in resta_sim
    shrinkage: float = 10.0  # hr_sim is halved where this many users rated both restaurants
    without: tuple[str, ...] = ()  # prefixes of the stored names of features that get no weight
    visit_epochs: int = 8
    visit_learning_rate: float = 0.12
    visit_neighbour_share: float = 0.1
    # From another city; LightFM on visits starts from its embeddings of tags and actions.
    shared_factors: VisitFactors = field(default_factory=VisitFactors, compare=False)

    def __post_init__(self) -> None:
        check_ranges(
            self,
            tag_share=(0.0, 1.0),
            shrinkage=(0.0, 1e6),
            visit_epochs=(1, 1_000),
            visit_learning_rate=(1e-6, 1.0),
            visit_neighbour_share=(0.0, 1.0),
        )
        if not isinstance(self.without, tuple) or not all(isinstance(p, str) for p in self.without):
            raise ValueError(f"without must be a list of feature names, not {self.without!r}.")
        for prefix in self.without:
            if not any(name.startswith(prefix) for name in STORED_FEATURE_NAMES.values()):
                raise ValueError(f"without holds {prefix!r}, and no feature's name begins so.")

    @property
    def visit_factors(self) -> FactorizationSettings:
        """The settings of LightFM on visits. `factors` are those of LightFM on ratings."""
        return replace(
            self.factors,
            epochs=self.visit_epochs,
            learning_rate=self.visit_learning_rate,
            neighbour_share=self.visit_neighbour_share,
        )

    @property
    def excluded_features(self) -> set[str]:
        """The names in code of the features that `without` matches."""
        names = STORED_FEATURE_NAMES.items()
        return {name for name, stored_name in names if stored_name.startswith(self.without)}

    @classmethod
    def from_mapping(
        cls, values: Mapping[str, Any], scores: Mapping[Action, float] = THESIS_SCORES
    ) -> Self:
        """Build settings from a flat mapping with any of the keys of `to_mapping`."""
        names = cls().to_mapping().keys()
        if unknown := sorted(values.keys() - names):
            raise ValueError(
                f"There is no training setting called {', '.join(unknown)}. "
                f"The settings are: {', '.join(names)}."
            )

        def select_fields(settings_class: type) -> dict[str, Any]:
            return {f.name: values[f.name] for f in fields(settings_class) if f.name in values}

        own_values = select_fields(cls)
        if isinstance(own_values.get("without"), list):
            own_values["without"] = tuple(own_values["without"])
        return cls(
            ScrubbingSettings(**select_fields(ScrubbingSettings)),
            FactorizationSettings(**select_fields(FactorizationSettings)),
            scores,
            **own_values,
        )

    def to_mapping(self) -> dict[str, Any]:
        """Return every setting but `scores` and `shared_factors` in one flat mapping."""
        nested_names = ("scrubbing", "factors", "scores", "shared_factors")
        own = {name: value for name, value in vars(self).items() if name not in nested_names}
        return asdict(self.scrubbing) | asdict(self.factors) | own
