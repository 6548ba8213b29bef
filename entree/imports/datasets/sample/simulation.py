"""Simulate the sample's diners: their preferences, visits and orders."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

import numpy as np

from entree.imports.datasets.sample.generation import SampleDish, SampleRestaurant
from recommender.axes import CRITIQUES, Axis
from recommender.visit import Action

_MAX_CLICKS = 6
_PROBABILITY_BY_CATEGORY = {
    "Starters": 0.3,
    "Sides": 0.1,
    "Desserts": 0.25,
    "Cakes": 0.4,
    "Drinks": 0.3,
}


@dataclass
class SampleDiner:
    cumulative_weights: list[float]  # of each restaurant as a target
    is_vegetarian: bool
    ordered_from: list[int] = field(default_factory=list)  # restaurant indices
    usual_dishes: dict[int, SampleDish] = field(default_factory=dict)


class CitySimulator:
    """Simulates diners in one city. A restaurant is identified by its index in `samples`."""

    def __init__(
        self, samples: Sequence[SampleRestaurant], z_scores: np.ndarray, random: Random
    ) -> None:
        """`z_scores` has shape `(len(samples), axis_count)`."""
        self.samples, self.z_scores, self.random = samples, z_scores, random
        self._kinds = np.array([sample.kind for sample in samples])
        self._moods = np.array([sample.mood for sample in samples])
        popularity_noise = np.array([random.lognormvariate(0, 0.8) for _ in samples])
        self._popularity = popularity_noise * np.exp(0.4 * z_scores[:, Axis.QUALITY])

    def create_diner(self) -> SampleDiner:
        is_vegetarian = self.random.random() < 0.12
        kinds = [sample.kind for sample in self.random.sample(self.samples, 2)]
        weights = self._popularity * np.where(
            np.isin(self._kinds, kinds + ["plants"] * is_vegetarian), 20, 1
        )
        weights *= np.where(self._moods == self.random.choice(self.samples).mood, 4, 1)
        return SampleDiner(weights.cumsum().tolist(), is_vegetarian)

    def simulate_visit(self, diner: SampleDiner) -> Iterator[tuple[Action, int]]:
        """Yield `(action, restaurant_index)` for each click of one visit by `diner`.

        Each critique is on the axis where the shown restaurant differs most from the target.
        """
        target = self._choose_target(diner)
        shown = self._choose_similar(target, np.arange(len(self.samples)) != target, noise=3)
        if self.random.random() < 0.4:
            yield Action.ENTRY, shown
            shown = self._choose_similar(shown, np.arange(len(self.samples)) != shown, noise=1)
        unseen_mask = np.ones(len(self.samples), dtype=bool)
        for _ in range(_MAX_CLICKS):
            if shown == target:
                break
            unseen_mask[shown] = False
            differences = self.z_scores[target] - self.z_scores[shown]
            signed_differences = {
                action: sign * differences[axis] for action, (axis, sign) in CRITIQUES.items()
            }
            action = max(signed_differences, key=signed_differences.__getitem__)
            if signed_differences[action] < 0.5 or self.random.random() < 0.25:
                action, candidate_mask = Action.BROWSE, unseen_mask
            else:
                axis, sign = CRITIQUES[action]
                candidate_mask = unseen_mask & (
                    sign * (self.z_scores - self.z_scores[shown])[:, axis] > 0
                )
            yield action, shown
            if self.random.random() < 0.06:  # the visit is abandoned
                return
            shown = self._choose_similar(target, candidate_mask, noise=1.2)
        yield Action.CHOOSE, shown

    def simulate_order(self, diner: SampleDiner) -> tuple[int, Counter[str]]:
        """Return `(restaurant_index, quantity_by_dish_name)` for one order by `diner`."""
        is_returning = diner.ordered_from and self.random.random() < 0.65
        index = (
            self.random.choice(diner.ordered_from) if is_returning else self._choose_target(diner)
        )
        diner.ordered_from.append(index)
        menu = [
            dish
            for dish in self.samples[index].menu
            if not diner.is_vegetarian or {"Vegetarian", "Vegan"} & set(dish.tags)
        ]
        basket = Counter(dish.name for dish in self._choose_courses(diner, index, menu))
        for dish in menu:
            if dish.name in basket and self.random.random() < 0.65:
                basket.update(other.name for other in menu if other.name == dish.goes_with)
        return index, basket

    def _choose_courses(
        self, diner: SampleDiner, index: int, menu: list[SampleDish]
    ) -> Iterator[SampleDish]:
        if index not in diner.usual_dishes or self.random.random() < 0.35:
            diner.usual_dishes[index] = self._choose_dish(
                [dish for dish in menu if dish.category == "Mains"] or menu
            )
        yield diner.usual_dishes[index]
        for category, probability in {"Mains": 0.35, **_PROBABILITY_BY_CATEGORY}.items():
            course = [dish for dish in menu if dish.category == category]
            if course and self.random.random() < probability:
                yield self._choose_dish(course)

    def _choose_dish(self, course: list[SampleDish]) -> SampleDish:
        """Sample from `course` with a weight that falls with the position on the menu."""
        return self.random.choices(course, [1 / (2 + rank) for rank in range(len(course))])[0]

    def _choose_target(self, diner: SampleDiner) -> int:
        return self.random.choices(range(len(self.samples)), cum_weights=diner.cumulative_weights)[
            0
        ]

    def _choose_similar(self, index: int, candidate_mask: np.ndarray, noise: float) -> int:
        """Sample a restaurant in `candidate_mask` near `index`; `noise` is the temperature."""
        distances = np.abs(self.z_scores - self.z_scores[index]).sum(axis=1) / 2
        distances += 4 * (self._kinds != self._kinds[index])
        gumbel_noise = np.random.default_rng(self.random.getrandbits(32)).gumbel(
            0, noise, len(candidate_mask)
        )
        return int(np.where(candidate_mask, gumbel_noise - distances, -np.inf).argmax())
