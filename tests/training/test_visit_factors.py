from dataclasses import replace

import numpy as np
import pytest

from recommender.catalogue import Place
from recommender.history import History
from recommender.model import RestaurantModel
from recommender.ranking import Ranker, recommend
from recommender.training import visit_factorization
from recommender.training.factorization import train_epochs
from recommender.training.restaurants import fit_tables
from recommender.training.settings import TrainingSettings
from recommender.visit import Action, Entry, Step, Visit
from recommender.visit_factors import VisitEncoder, VisitScorer
from tests.ranking.factories import DAY, THAI, VEGAN, make_catalogue, make_visit

SETTINGS = TrainingSettings.from_mapping({"epochs": 1, "components": 8})
TAGS = [(), (THAI,), (VEGAN,)]


def make_town(first_id):
    return make_catalogue(*(Place(first_id + n, f"P{n}", TAGS[n % 3]) for n in range(30)))


TOWN, OTHER_TOWN = make_town(30), make_town(300)


def make_town_history(count=300):
    """From a place with no tag, Cheaper ends on a Thai place, and Nicer on a vegan one."""
    starts, ends = 30 + 3 * np.random.default_rng(0).integers(10, size=(2, count))
    visits = (
        make_visit(start, end + 1 + n % 2, (Action.CHEAPER, Action.NICER)[n % 2])
        for n, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True))
    )
    return History.of((n, n * DAY, visit) for n, visit in enumerate(visits))


@pytest.fixture(scope="module")
def model():
    return fit_tables(TOWN, make_town_history(), SETTINGS)


def find_best_tags(catalogue, model, action):
    scorer = VisitScorer(catalogue, model.align_to_catalogue(catalogue).visit_factors)
    scores = scorer.score_restaurants(Entry(), [Step(action, int(catalogue.ids[0]))])
    return catalogue.places[scores.argmax()].tags


def test_fold_in_equals_lightfm_prediction(monkeypatch):
    calls = []

    def record_call(*arguments, **options):
        calls.append(arguments)
        train_epochs(*arguments, **options)

    monkeypatch.setattr(visit_factorization, "train_epochs", record_call)
    history = make_town_history()
    factors = fit_tables(TOWN, history, SETTINGS).visit_factors
    lightfm, _, user_features, item_features, *_ = calls[-1]
    visit = history.get_visit(len(history) - 1)
    # User 0 is the newest visit before its click, and user 1 the same after it.
    for user, steps in enumerate([(), visit.steps]):
        expected = lightfm.predict(user, np.arange(len(TOWN)), item_features, user_features)
        actual = VisitScorer(TOWN, factors).score_restaurants(visit.entry, steps)
        assert actual == pytest.approx(expected - expected.mean(), abs=1e-4)


def test_encode_visit_keeps_the_newest_critique_of_an_axis():
    encode = VisitEncoder(TOWN).encode_visit
    last = Step(Action.QUIETER, 31)
    assert encode(Entry(), [Step(Action.LIVELIER, 30), last]) == encode(
        Entry(), [Step(Action.BROWSE, 30), last]
    )


@pytest.mark.parametrize(("action", "tag"), [(Action.CHEAPER, THAI), (Action.NICER, VEGAN)])
def test_shared_model_carries_tags_and_critiques_to_another_city(model, action, tag):
    assert find_best_tags(TOWN, model, action) == (tag,)
    shared = RestaurantModel.from_arrays(model.extract_shared_model().to_arrays())
    assert not len(shared.ids)
    assert find_best_tags(OTHER_TOWN, shared, action) == (tag,)


def test_first_retrain_starts_from_the_shared_factors(model):
    visits = ((n, n * DAY, make_visit(300 + n, 301 + n, Action.BROWSE)) for n in range(12))
    settings = replace(SETTINGS, shared_factors=model.extract_shared_model().visit_factors)
    trained = fit_tables(OTHER_TOWN, History.of(visits), replace(settings, visit_epochs=1))
    assert find_best_tags(OTHER_TOWN, trained, Action.CHEAPER) == (THAI,)
    assert find_best_tags(OTHER_TOWN, trained, Action.NICER) == (VEGAN,)


def test_shared_model_ranks_a_city_with_no_known_tag_or_restaurant(model):
    shared = model.extract_shared_model()
    assert recommend(Ranker(make_catalogue(Place(1, "Bare")), shared), Visit()).results == (1,)
    assert recommend(Ranker(make_catalogue(), shared), Visit()).results == ()
