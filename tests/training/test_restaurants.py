from dataclasses import replace

import numpy as np
import pytest

from recommender.catalogue import Place
from recommender.evaluation.simulation import simulate_feedback_rounds
from recommender.history import History
from recommender.model import RestaurantModel
from recommender.ranking import Ranker, recommend
from recommender.storage import is_finite
from recommender.training.examples import build_examples, compute_target_rank
from recommender.training.restaurants import fit_model, train_and_validate
from recommender.training.settings import TrainingSettings
from recommender.training.stage_weights import fit_stage_weights
from recommender.training.validation import InsufficientDataError
from recommender.visit import Action, Entry, Step, Visit
from tests.ranking.factories import (
    DAY,
    THAI,
    VEGAN,
    make_catalogue,
    make_history,
    make_random_catalogue,
    make_random_visits,
    make_visit,
)

CATALOGUE = make_random_catalogue()
SETTINGS = TrainingSettings.from_mapping({"epochs": 3, "components": 8})
NEW_VISIT = Visit(Entry(like=1))
UNLIKELY_ID = int(
    CATALOGUE.ids[Ranker(CATALOGUE).compute_belief(NEW_VISIT).posterior.argsort()[20]]
)


def fit_ranker(history):
    return Ranker(CATALOGUE, fit_model(CATALOGUE, history, SETTINGS))


@pytest.fixture(scope="module")
def model():
    return fit_model(CATALOGUE, make_history(CATALOGUE, make_visit(1, UNLIKELY_ID)), SETTINGS)


def test_fit_model_puts_a_frequent_target_on_the_first_screen(model):
    assert UNLIKELY_ID not in recommend(Ranker(CATALOGUE), NEW_VISIT).results
    assert UNLIKELY_ID in recommend(Ranker(CATALOGUE, model), NEW_VISIT).results


def test_fit_model_learns_transitions_for_each_action():
    visits = make_visit(1, 50, Action.NICER), make_visit(1, 60, Action.BROWSE)
    ranker = fit_ranker(make_history(CATALOGUE, *visits))
    for action, target_id, other_id in [(Action.NICER, 50, 60), (Action.BROWSE, 60, 50)]:
        posterior = ranker.compute_belief(Visit(steps=(Step(action, 1),))).transition_posterior
        assert posterior[CATALOGUE.row[target_id]] > posterior[CATALOGUE.row[other_id]]


def test_fit_model_conditions_a_run_of_next_on_the_preceding_critique():
    browsing = [Step(Action.BROWSE, id_) for id_ in range(2, 9)]
    steps_by_target = {
        50: (Step(Action.NICER, 1), *browsing),
        60: (Step(Action.CHEAPER, 1), *browsing),
    }
    visits = [Visit(steps=(*s, Step(Action.CHOOSE, id_))) for id_, s in steps_by_target.items()]
    ranker = fit_ranker(make_history(CATALOGUE, *visits))
    odds = {}
    for target_id, steps in steps_by_target.items():
        posterior = ranker.compute_belief(Visit(steps=steps)).transition_posterior
        assert set(CATALOGUE.ids[posterior.argsort()[-2:]]) == {50, 60}
        odds[target_id] = posterior[CATALOGUE.row[50]] / posterior[CATALOGUE.row[60]]
    # The ratio cancels the prior advantage of 60, which shares the last restaurant's cuisine.
    assert odds[50] / odds[60] > 10


def test_model_ranks_a_catalogue_that_changed_after_training(model):
    places = CATALOGUE.places
    added = replace(places[0], id=500), Place(501, "Bare", (THAI,))
    changed = make_catalogue(places[0], *places[10:], *added)
    posterior = Ranker(changed, model).compute_belief(NEW_VISIT).posterior
    assert posterior[changed.row[500]] > np.quantile(posterior, 0.75)


def test_trained_prior_keeps_the_uniform_share(model):
    ranker = Ranker(CATALOGUE, model)
    minimum = ranker.click_model.config.uniform_share / len(CATALOGUE)
    assert ranker.compute_belief(NEW_VISIT).prior.min() >= 0.99 * minimum


def test_fit_model_ignores_one_visitor_who_repeats_a_choice():
    start_ids = np.random.default_rng(0).choice(CATALOGUE.ids[:9], 1000).tolist()
    repeated = [
        (9999, n * DAY // 8, make_visit(id_, UNLIKELY_ID)) for n, id_ in enumerate(start_ids)
    ]
    ranker = fit_ranker(History.of(make_random_visits(CATALOGUE) + repeated))
    assert UNLIKELY_ID not in recommend(ranker, Visit()).results
    assert UNLIKELY_ID not in recommend(ranker, NEW_VISIT).results


def test_coverage_survives_feedback_rounds():
    first, *later = simulate_feedback_rounds(CATALOGUE, 4, 150, SETTINGS)
    assert min(result.shown for result in later) > 0.95 * first.shown
    assert max(result.top_tenth for result in later) < 0.3


def test_build_examples_uses_only_earlier_visits_for_the_profile():
    visits = [(1, 0, make_visit(1, 2)), (2, 1, make_visit(3, 4)), (1, 2, make_visit(5, 6))]
    first, _, second = build_examples(CATALOGUE, History.of(visits), 0)
    assert (first.is_returning, first.visit.profile.liked) == (False, ())
    assert (second.is_returning, second.visit.profile.liked) == (True, (2,))


def test_train_and_validate_passes_a_history_too_short_to_compare():
    history = History.of(make_random_visits(CATALOGUE, 15))
    result = train_and_validate(CATALOGUE, history, None, SETTINGS)
    assert is_finite(result.arrays)
    assert result.validation.passed
    assert "Too few" in result.validation.reason


def test_train_and_validate_reports_insufficient_data():
    with pytest.raises(InsufficientDataError, match="needs 10 diners who chose"):
        train_and_validate(CATALOGUE, History.of(make_random_visits(CATALOGUE, 2)), None, SETTINGS)


def test_train_and_validate_blames_event_scores_that_leave_no_like():
    history = History.of((n, n, Visit(steps=(Step(Action.CHOOSE, n),))) for n in range(1, 52))
    settings = replace(SETTINGS, scores={**SETTINGS.scores, Action.CHOOSE: -1.0})
    with pytest.raises(InsufficientDataError, match=r"51 chose .* \(choose -1, entry 1\) only 0"):
        train_and_validate(CATALOGUE, history, None, settings)


def test_train_and_validate_records_the_event_scores():
    settings = replace(SETTINGS, scores={**SETTINGS.scores, Action.CHOOSE: 0.3})
    history = History.of(make_random_visits(CATALOGUE, 15))
    metrics = train_and_validate(CATALOGUE, history, None, settings).metrics
    assert metrics["event scores"]["choose"] == 0.3


def test_train_and_validate_rejects_a_model_worse_than_the_live_one():
    history = make_history(CATALOGUE, *(make_visit(n, n + 50) for n in range(1, 30)))
    live = train_and_validate(CATALOGUE, history.split_at(len(history) // 2)[0], None, SETTINGS)
    ablated = replace(SETTINGS, without=("journeys", "order", "lightfm", "resta_sim", "acceptance"))
    assert train_and_validate(CATALOGUE, history, live.arrays, SETTINGS).validation.passed
    assert not train_and_validate(CATALOGUE, history, live.arrays, ablated).validation.passed


@pytest.mark.parametrize(
    "values",
    [{"epocs": 3}, {"loss": "logistic"}, {"epochs": 0}, {"learning_rate": np.nan}, {"without": 1}],
)
def test_training_settings_name_an_invalid_setting(values):
    with pytest.raises(ValueError, match=next(iter(values))):
        TrainingSettings.from_mapping(values)


def test_target_rank_follows_the_served_screen_and_its_constraints(model):
    ranker = Ranker(CATALOGUE, model)
    visit = Visit(Entry(wishes=(THAI,), must=(VEGAN,)))
    ranks = {place.id: compute_target_rank(ranker, visit, place.id) for place in CATALOGUE.places}
    matches = {place.id for place in CATALOGUE.places if {THAI, VEGAN} <= set(place.tags)}
    assert {id_ for id_, rank in ranks.items() if rank <= len(matches)} == matches
    assert set(recommend(ranker, visit).results) <= matches
    assert all(ranks[place.id] == np.inf for place in CATALOGUE.places if VEGAN not in place.tags)


def test_iterate_prefixes_stops_once_the_target_has_been_shown():
    steps = Step(Action.NICER, 1, screen=(1, 2)), Step(Action.NICER, 3, screen=(3, 9))
    history = History.of([(1, 0, Visit(steps=(*steps, Step(Action.CHOOSE, 9))))])
    (example,) = build_examples(CATALOGUE, history, 0)
    assert [prefix.steps for prefix in example.iterate_prefixes()] == [steps[:1]]


def test_stage_weights_do_not_learn_a_wish_as_a_general_preference():
    """Diners who wish for the dearest band choose at random within it. Price tracks rating."""
    places = [Place(n, f"Place {n}", price=n // 10 / 3, quality=n / 40) for n in range(40)]
    catalogue, chosen_ids = make_catalogue(*places), np.random.default_rng(0).integers(30, 40, 300)

    def fit_prior(entry):
        visits = [Visit(entry, (Step(Action.CHOOSE, id_),)) for id_ in chosen_ids.tolist()]
        examples = build_examples(catalogue, History.of((n, n, v) for n, v in enumerate(visits)), 0)
        weights = fit_stage_weights(catalogue, RestaurantModel(), examples, np.ones(len(visits)))
        return Ranker(catalogue, RestaurantModel(weights=weights)).compute_belief(Visit()).prior

    assert fit_prior(Entry(price=1.0))[30:].sum() < 0.5 < fit_prior(Entry())[30:].sum()


def test_fit_model_accepts_visits_that_edit_their_constraints():
    edits = Step(Action.PRICE, None, value="1"), Step(Action.OPEN_NOW, None)
    steps = (*edits, Step(Action.CUISINE, 2, THAI), Step(Action.CLEAR, None, value="price"))
    visit = Visit(Entry(like=1), (*steps, Step(Action.CHOOSE, UNLIKELY_ID)))
    ranker = fit_ranker(make_history(CATALOGUE, visit))
    assert UNLIKELY_ID in recommend(ranker, NEW_VISIT).results
