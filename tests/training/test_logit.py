import numpy as np
import pytest
from scipy.optimize import approx_fprime

from recommender.training.logit import SampledChoices, compute_choice_loss


def test_choice_loss_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    scores, targets, group_starts = rng.normal(size=9), rng.random(9), np.array([0, 1, 5])
    expected = approx_fprime(scores, lambda s: compute_choice_loss(s, group_starts, targets)[0])
    assert compute_choice_loss(scores, group_starts, targets)[1] == pytest.approx(
        expected, abs=1e-5
    )


def test_sampled_choices_recover_known_weights():
    rng, choices = np.random.default_rng(0), SampledChoices({"signal": 0.0, "noise": 1.0}, seed=0)
    for _ in range(1500):
        features = {name: rng.normal(size=150).astype(np.float32) for name in ("signal", "noise")}
        chosen_row = int(np.argmax(features["signal"] + rng.gumbel(size=150)))
        choices.add_choice(features, chosen_row, np.ones(150, dtype=bool), 1)
    assert choices.fit_weights() == pytest.approx({"signal": 1, "noise": 0}, abs=0.12)
    assert choices.fit_weights(excluded={"signal"})["signal"] == 0


def test_sampled_choices_return_the_defaults_without_data():
    assert SampledChoices({"signal": 0.5}, seed=0).fit_weights() == {"signal": 0.5}
