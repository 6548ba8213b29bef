from dataclasses import replace

import numpy as np
import pytest

from recommender.evaluation.city import City
from recommender.evaluation.running import Run
from recommender.evaluation.tuning import TUNING_PROBLEMS, parse_search_space, search_settings
from recommender.training.factorization import DivergenceError
from tests.evaluation.factories import make_catalogue, make_history

RUN = Run(quick=True, workers=1)
PROBLEM = TUNING_PROBLEMS["restaurants"]
SPACE = {"x": [0, 1, 2, 3], "y": [0, 1, 2]}


def score_distance_from_2_1(overrides):
    return np.arange(3.0) - abs(overrides.get("x", 9) - 2) - abs(overrides.get("y", 9) - 1)


@pytest.mark.parametrize("method", ["grid", "random", "optuna"])
def test_search_finds_the_maximum_reproducibly(method):
    trials = search_settings(score_distance_from_2_1, SPACE, method, 40, RUN)
    assert (trials[0].overrides, trials[0].gain.value) == ({"x": 2, "y": 1}, 15)
    assert trials[-1].overrides == {}
    assert search_settings(score_distance_from_2_1, SPACE, method, 40, RUN) == trials


def test_grid_search_ignores_the_trial_count():
    assert len(search_settings(score_distance_from_2_1, SPACE, "grid", 1, RUN)) == 12 + 1


def test_search_prefers_the_current_settings_in_a_tie():
    assert search_settings(lambda overrides: np.ones(3), SPACE, "random", 4, RUN)[0].overrides == {}


def test_search_continues_after_a_diverged_trial():
    def diverge_at_zero(overrides):
        if overrides.get("x") == 0:
            raise DivergenceError
        return score_distance_from_2_1(overrides)

    trials = search_settings(diverge_at_zero, SPACE, "grid", 1, RUN)
    assert trials[0].overrides == {"x": 2, "y": 1}
    assert [trial.score.cases for trial in trials[-4:]] == [3, 0, 0, 0]


def test_validator_does_not_read_the_test_visits():
    city = City("Testville", make_catalogue(), make_history(make_catalogue(), visitors=80))
    ids, is_test_event = city.history.restaurants, city.history.visits >= city.test_start
    altered = replace(
        city, history=replace(city.history, restaurants=np.where(is_test_event, 0, ids))
    )
    scores = [PROBLEM.build_validator(data, RUN)({"epochs": 3}) for data in (city, altered)]
    assert np.array_equal(*scores)


def test_parse_search_space_uses_default_or_given_values():
    space = parse_search_space(["loss", "epochs=3,5,3"], PROBLEM)
    assert space == {"loss": ["bpr", "warp", "warp-kos"], "epochs": [3, 5]}


@pytest.mark.parametrize(
    "argument",
    [
        "colour",
        "colour=1",
        "loss=hinge",
        "epochs=2.5",
        "epochs=many",
        "fewest_per_user=x",
        "=1",
        "learning_rate=NaN",
        "learning_rate=1e999",
        "components=99999999999",
        "period_months=-1",
    ],
)
def test_parse_search_space_rejects_an_invalid_setting(argument):
    with pytest.raises(ValueError, match=argument.partition("=")[0] or "setting"):
        parse_search_space([argument], PROBLEM)
