"""Simulated diners, each of whom seeks one target restaurant and answers a screen with one click.

The simulator deliberately differs from the ranking's click model: each diner notices only some
tags, and most critique the single largest difference.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from recommender.axes import CRITIQUES, TAG_AXES, Axis
from recommender.catalogue import Catalogue
from recommender.history import History
from recommender.ranking import Ranker, Screen, recommend
from recommender.tag_index import TagIndex
from recommender.training.counts import compute_critiqued_visit_mask
from recommender.training.restaurants import fit_model
from recommender.training.settings import TrainingSettings
from recommender.visit import Action, Entry, Step, Visit

type System = Callable[[Visit], Screen]
type SearchTask = tuple[int, int]  # the ids of the entry point and of the target

MAX_SCREENS = 30  # a diner then gives up
_NOTICEABLE_DIFFERENCE = 0.3  # in standard deviations
# Prices and ratings are printed, so people disagree less about them than about other axes.
_RELATIVE_PERCEPTION_NOISE = {Axis.PRICE: 0.2, Axis.QUALITY: 0.4}
_SETTLING_SCREEN = 3  # in feedback rounds, half of the diners accept this screen's top result
_VISIT_INTERVAL_SECONDS = 3600


@dataclass(frozen=True)
class SimulatorConfig:
    perception_noise: float = 0.3  # added to each axis value, in standard deviations
    salience_noise: float = 0.5  # added to each difference's salience, at each click
    samples_critiques: bool = False  # samples a difference by salience, and not the largest
    error_rate: float = 0.08  # the probability of a random critique
    browse_rate: float = 0.05  # the probability of Next, whatever is shown
    tag_salience: float = 0.9  # of a missing cuisine or suggested tag; 0 never requests one
    critiques_closest: bool = False  # critiques the result closest to the target, not the first
    target_change_screen: int | None = None  # the screen after which the target changes


SIMULATOR_CONFIGS = {
    "ordinary": SimulatorConfig(),
    "decisive": SimulatorConfig(
        perception_noise=0.15, salience_noise=0.1, error_rate=0.02, browse_rate=0
    ),
    "musing": SimulatorConfig(samples_critiques=True),
    "careless": SimulatorConfig(salience_noise=1.0, error_rate=0.25),
    "own ideas of mood": SimulatorConfig(perception_noise=1.0),
    "critiques only": SimulatorConfig(tag_salience=0),
    "browser": SimulatorConfig(browse_rate=0.5),
    "picks alternatives": SimulatorConfig(critiques_closest=True),
    "changes mind": SimulatorConfig(target_change_screen=2),
}


class _CandidateClick(NamedTuple):
    salience: float
    action: Action
    tag: int | None = None


class SimulatedDiner:
    """One diner, with a private, noisy view of every restaurant's axis values."""

    def __init__(
        self,
        catalogue: Catalogue,
        target_id: int,
        config: SimulatorConfig,
        rng: np.random.Generator,
    ) -> None:
        self.catalogue = catalogue
        self.target_id = target_id
        self.config = config
        self.rng = rng
        axes = catalogue.axes
        values = axes.standardized.copy()
        for axis in TAG_AXES:
            if (own_values := self._sample_axis_values(axis)).std() > 0:
                values[axis] = own_values / own_values.std()
        scales = np.array([[_RELATIVE_PERCEPTION_NOISE.get(axis, 1.0)] for axis in Axis])
        noise = config.perception_noise * scales * rng.normal(size=values.shape)
        self._perceived_values = (values + noise) * axes.enabled[:, None]
        self._critiques = [action for action, (axis, _) in CRITIQUES.items() if axes.enabled[axis]]

    def choose_step(self, screen: Screen) -> Step:
        restaurant_id, draw = self._select_result(screen), self.rng.random()
        if draw < self.config.error_rate and self._critiques:
            click = _CandidateClick(0, self._critiques[self.rng.integers(len(self._critiques))])
        elif draw > 1 - self.config.browse_rate:
            click = _CandidateClick(0, Action.BROWSE)
        else:
            click = self._select_salient_click(restaurant_id, screen)
        return Step(click.action, restaurant_id, click.tag, screen.results, screen.suggestions)

    def _sample_axis_values(self, axis: Axis) -> np.ndarray:
        """Sum perturbed tag weights. The smaller a weight, the likelier that it is ignored."""
        weights = np.array([getattr(tag, axis.key) for tag in self.catalogue.tags])
        is_noticed = self.rng.random(len(weights)) < 1.5 * np.abs(weights)
        scales = self.rng.uniform(0.5, 1.5, len(weights))
        return self.catalogue.tagged @ (weights * is_noticed * scales)

    def _select_result(self, screen: Screen) -> int:
        def sum_saliences(restaurant_id: int) -> float:
            return sum(click.salience for click in self._iterate_clicks(restaurant_id, screen))

        if self.config.critiques_closest:
            return min(screen.results, key=sum_saliences)
        return screen.results[0]

    def _select_salient_click(self, restaurant_id: int, screen: Screen) -> _CandidateClick:
        clicks = [*self._iterate_clicks(restaurant_id, screen)] or [
            _CandidateClick(0, Action.BROWSE)
        ]
        saliences = np.array([click.salience for click in clicks], dtype=float)
        if self.config.samples_critiques:
            saliences /= self.rng.exponential(size=len(clicks))
        else:
            saliences += self.config.salience_noise * self.rng.normal(size=len(clicks))
        return clicks[int(np.argmax(saliences))]

    def _iterate_clicks(self, restaurant_id: int, screen: Screen) -> Iterator[_CandidateClick]:
        """Yield a click for each perceived difference between `restaurant_id` and the target."""
        catalogue, tag_salience = self.catalogue, self.config.tag_salience
        row, target_row = catalogue.row[restaurant_id], catalogue.row[self.target_id]
        differences = self._perceived_values[:, target_row] - self._perceived_values[:, row]
        for action, (axis, sign) in CRITIQUES.items():
            if sign * differences[axis] > _NOTICEABLE_DIFFERENCE:
                yield _CandidateClick(sign * differences[axis], action)
        if not tag_salience:
            return
        tags, target_tags = catalogue.places[row].tags, catalogue.places[target_row].tags
        cuisines = [tag for tag in target_tags if catalogue.vocabulary[tag].is_cuisine]
        if cuisines and not set(cuisines) & set(tags):
            cuisine = cuisines[self.rng.integers(len(cuisines))]
            yield _CandidateClick(tag_salience, Action.CUISINE, cuisine)
        for tag in screen.suggestions:
            if tag in target_tags and tag not in tags:
                yield _CandidateClick(tag_salience, Action.TAG, tag)


def simulate_visit(
    system: System, diner: SimulatedDiner, start_id: int
) -> tuple[Visit, list[Screen]]:
    """Click until the target is shown, a screen is empty or `MAX_SCREENS` have been shown."""
    visit = Visit(Entry(like=start_id))
    screens = [system(visit)]
    while (results := screens[-1].results) and diner.target_id not in results:
        if len(screens) == MAX_SCREENS:
            break
        if len(screens) == diner.config.target_change_screen:
            seen_ids = [start_id, *(id_ for screen in screens for id_ in screen.results)]
            if len(unseen_ids := np.setdiff1d(diner.catalogue.ids, seen_ids)):
                diner.target_id = int(diner.rng.choice(unseen_ids))
        visit = replace(visit, steps=(*visit.steps, diner.choose_step(screens[-1])))
        screens.append(system(visit))
    return visit, screens


def count_screens(
    system: System,
    catalogue: Catalogue,
    tasks: Iterable[SearchTask],
    config: SimulatorConfig,
    seed: int = 0,
) -> np.ndarray:
    """Return the screens needed for each task. One `seed` gives every system the same diners."""
    counts = []
    for index, (start_id, target_id) in enumerate(tasks):
        diner = SimulatedDiner(catalogue, target_id, config, np.random.default_rng([seed, index]))
        _, screens = simulate_visit(system, diner, start_id)
        counts.append(len(screens) if diner.target_id in screens[-1].results else MAX_SCREENS)
    return np.array(counts)


def sample_logged_tasks(
    catalogue: Catalogue, history: History, max_count: int, seed: int = 0
) -> list[SearchTask]:
    """Sample the first and last restaurants of the visits of `history` that used a critique."""
    indices = np.flatnonzero(compute_critiqued_visit_mask(history))
    pairs = np.column_stack(
        [history.restaurants[history.offsets[indices]], history.targets[indices]]
    )
    pairs = pairs[(catalogue.find_rows(pairs) >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])]
    sample = np.random.default_rng(seed).permutation(pairs)[:max_count]
    return [(start_id, target_id) for start_id, target_id in sample.tolist()]


def sample_random_tasks(
    catalogue: Catalogue, count: int, same_cuisine: float = 0, seed: int = 0
) -> list[SearchTask]:
    """Sample pairs from different chains, which share a cuisine with probability `same_cuisine`."""
    rng, tag_index, tasks = np.random.default_rng(seed), TagIndex(catalogue), []
    for start_row in rng.integers(len(catalogue), size=count).tolist():
        mask = np.ones(len(catalogue), dtype=bool)
        mask[tag_index.get_chain_rows(start_row)] = False
        cuisines = tag_index.filter_cuisines(catalogue.places[start_row].tags)
        cuisine_mask = mask & tag_index.has_any_tag(cuisines)
        if cuisine_mask.any() and rng.random() < same_cuisine:
            mask = cuisine_mask
        if mask.any():
            tasks.append((int(catalogue.ids[start_row]), int(rng.choice(catalogue.ids[mask]))))
    return tasks


@dataclass(frozen=True)
class FeedbackRound:
    shown: float  # the share of the restaurants that were on any screen
    chosen: float  # the share that were chosen
    top_tenth: float  # the share of all impressions that went to the most shown tenth


def simulate_feedback_rounds(
    catalogue: Catalogue,
    round_count: int,
    visit_count: int,
    settings: TrainingSettings | None = None,
) -> Iterator[FeedbackRound]:
    """Alternate simulated visits and retraining, to measure whether exposure concentrates.

    The first round is untrained. Diners who settle make the model learn from its own screens.
    """
    ranker = Ranker(catalogue)
    visits: list[tuple[int, float, Visit]] = []
    for round_index in range(round_count):
        impressions, choices = np.zeros((2, len(catalogue)))
        for start_id, target_id in sample_random_tasks(catalogue, visit_count, 0.75, round_index):
            rng = np.random.default_rng(len(visits))
            diner = SimulatedDiner(catalogue, target_id, SimulatorConfig(), rng)
            visit, screens = simulate_visit(partial(recommend, ranker), diner, start_id)
            screens = screens[:_SETTLING_SCREEN] if rng.random() < 0.5 else screens
            results = screens[-1].results
            chosen_id = target_id if target_id in results else results[0]
            steps = (
                *visit.steps[: len(screens) - 1],
                Step(Action.CHOOSE, chosen_id, screen=results),
            )
            time = len(visits) * _VISIT_INTERVAL_SECONDS
            visits.append((len(visits), time, replace(visit, steps=steps)))
            shown_ids = [id_ for screen in screens for id_ in screen.results]
            np.add.at(impressions, catalogue.find_rows(shown_ids), 1)
            choices[catalogue.row[chosen_id]] += 1
        top_tenth = np.sort(impressions)[-max(len(catalogue) // 10, 1) :].sum() / impressions.sum()
        yield FeedbackRound((impressions > 0).mean(), (choices > 0).mean(), top_tenth)
        ranker = Ranker(catalogue, fit_model(catalogue, History.of(visits), settings))
