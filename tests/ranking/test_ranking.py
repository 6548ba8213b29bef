"""The belief and the features, as they show in `recommend`."""

from functools import partial

import numpy as np
import pytest

from recommender.axes import CRITIQUES
from recommender.catalogue import Catalogue, Place
from recommender.config import ClickModelConfig
from recommender.evaluation.simulation import SIMULATOR_CONFIGS, count_screens, sample_random_tasks
from recommender.ranking import Ranker, recommend
from recommender.similarity import tr_sim
from recommender.visit import Action, Entry, Profile, Step, Visit
from recommender.vocabulary import Facet, Tag
from tests.ranking.factories import (
    GREEK,
    ITALIAN,
    QUIET,
    TERRACE,
    THAI,
    VOCABULARY,
    make_random_catalogue,
)
from tests.ranking.helpers import iter_screens, recommend_places


def test_belief_stays_normalized_in_longest_visit():
    ranker = Ranker(make_random_catalogue(30))
    clicks = [(Action.TAG, 0, THAI), (Action.TAG, 0, GREEK)] * 100
    *_, (visit, screen) = iter_screens(ranker, Entry(), clicks)
    assert screen.results
    assert ranker.compute_belief(visit).posterior.sum() == pytest.approx(1, abs=1e-3)


def test_belief_forgets_removed_constraint():
    ranker = Ranker(make_random_catalogue())
    removed = Visit(Entry(wishes=(THAI,)), (Step(Action.CLEAR, None, value="cuisine"),))
    assert recommend(ranker, removed) == recommend(ranker, Visit())


def test_first_screen_resembles_entry_point_and_excludes_it():
    catalogue = make_random_catalogue()
    places = recommend_places(catalogue, Visit(Entry(like=7)))
    assert 7 not in [place.id for place in places]
    assert {place.tags[0] for place in places} == {catalogue.places[catalogue.row[7]].tags[0]}


def test_entry_point_in_another_city_ranks_by_tags():
    visit = Visit(Entry(like=999, like_tags=(GREEK, QUIET)))
    assert all(GREEK in place.tags for place in recommend_places(make_random_catalogue(), visit))


def test_entry_point_in_another_city_ranks_by_price():
    visit = Visit(Entry(like=999, like_price=0.9))
    places = recommend_places(make_random_catalogue(300, unknown=0), visit)
    assert min(place.price for place in places) > 0.7


def test_entry_point_outranks_profile():
    bakery = Tag(99, "Bakery", Facet.STYLE)
    italians = [Place(n, "", (ITALIAN, TERRACE), price=0.2) for n in range(1, 30)]
    bakeries = [Place(n, "", (bakery.id, QUIET), price=0.4) for n in range(30, 36)]
    catalogue = Catalogue(italians + bakeries, [*VOCABULARY, bakery])
    entry = Entry(like=999, like_tags=(bakery.id, TERRACE), like_price=0.2)
    places = recommend_places(catalogue, Visit(entry, (), Profile((1, 2, 3, 4), (ITALIAN,))))
    assert all(bakery.id in place.tags for place in places)


def test_served_tr_sim_equals_thesis_definition():
    catalogue = make_random_catalogue(20)
    served = Ranker(catalogue).tag_index.compute_tr_sim(catalogue.places[3].tags)
    assert served == pytest.approx(tr_sim(catalogue.tagged).dense()[3], abs=1e-6)


def test_profile_with_cheaper_critiques_lowers_first_prices():
    catalogue = make_random_catalogue(300, unknown=0)
    with_profile, without_profile = (
        np.mean([place.price for place in recommend_places(catalogue, Visit(profile=profile))])
        for profile in (Profile(critiques=(12, 0, 0, 0, 0, 0)), Profile())
    )
    assert with_profile < without_profile - 0.15


def test_belief_allows_for_diners_who_never_request():
    catalogue = make_random_catalogue(200, unknown=0)
    thai_ids = [place.id for place in catalogue.places if THAI in place.tags]
    steps = tuple(map(Step, [*CRITIQUES] * 2, thai_ids, strict=False))

    def compute_thai_probability(request_probability):
        ranker = Ranker(catalogue, config=ClickModelConfig(request_probability=request_probability))
        posterior = ranker.compute_belief(Visit(steps=steps)).target_posterior
        return posterior[catalogue.find_rows(thai_ids)].sum()

    assert compute_thai_probability(0.5) < compute_thai_probability(1)
    requested = Visit(steps=(*steps, Step(Action.CUISINE, thai_ids[-1], GREEK)))
    assert Ranker(catalogue).compute_belief(requested).request_probability > 0.99


@pytest.mark.parametrize("name", SIMULATOR_CONFIGS)
def test_simulated_diner_needs_fewer_screens_than_browsing(name):
    catalogue = make_random_catalogue(200)
    system, tasks = partial(recommend, Ranker(catalogue)), sample_random_tasks(catalogue, 25)
    screen_counts = count_screens(system, catalogue, tasks, SIMULATOR_CONFIGS[name])
    assert screen_counts.mean() < 10  # browsing takes 20
