import pytest

from recommender.catalogue import Place
from recommender.geography import compute_distance_km
from recommender.ranking import Ranker
from recommender.visit import Action, Entry, Step, Visit
from tests.ranking.factories import GREEK, QUIET, THAI, VEGAN, make_catalogue, make_random_catalogue
from tests.ranking.helpers import iter_screens, recommend_ids, recommend_places

POINTS = [(price / 10, quality / 10) for price in range(11) for quality in range(11)]
GRID = [Place(n, "", (THAI,), *point) for n, point in enumerate(POINTS, start=1)]
BROWSED = Visit(steps=(Step(Action.BROWSE, 1),))


def test_top_result_leaves_room_for_any_critique():
    top_result = recommend_places(make_catalogue(*GRID), BROWSED)[0]
    assert 0.2 <= top_result.price <= 0.8
    assert 0.2 <= top_result.quality <= 0.9


@pytest.mark.parametrize("price", [0.0, 1.0])
def test_first_top_result_has_similar_price_to_entry_point(price):
    local = next(place for place in GRID if place.price == price)
    for entry in (Entry(like=local.id), Entry(like=999, like_tags=(THAI,), like_price=price)):
        top_result = recommend_places(make_catalogue(*GRID), Visit(entry))[0]
        assert abs(top_result.price - price) <= 0.25


def test_top_result_is_not_chosen_for_unknown_values():
    extremes = [place for place in GRID if abs(place.price - 0.5) > 0.15]
    catalogue = make_catalogue(*extremes, Place(200, "", (THAI,)))
    assert recommend_places(catalogue, BROWSED)[0].id != 200


def test_top_result_is_near_diner():
    catalogue, diner = make_random_catalogue(300, unknown=0), (48.0, 13.0)
    places = recommend_places(catalogue, BROWSED, near=diner)
    top_distance, *others = (compute_distance_km(diner, place.position) for place in places)
    assert top_distance < max(others) + 1


@pytest.mark.parametrize("cuisine", [THAI, GREEK])
def test_critique_prefers_neighbourhood_of_reference(cuisine):
    catalogue = make_catalogue(
        Place(1, "", (THAI,), quality=0.5, position=(48, 13)),
        *(Place(n, "", (THAI,), quality=0.9, position=(48.17, 13)) for n in range(2, 20)),
        *(Place(n, "", (cuisine,), quality=0.7, position=(48.01, 13)) for n in range(20, 25)),
    )
    assert set(recommend_ids(catalogue, Step(Action.NICER, 1))) == set(range(20, 25))


def test_reference_without_cuisine_leads_to_others_without_one():
    catalogue = make_catalogue(
        *(Place(n, "", (VEGAN,)) for n in range(1, 7)),
        *(Place(n, "", (THAI, VEGAN, QUIET), 0.5, 0.9) for n in range(7, 12)),
    )
    assert set(recommend_ids(catalogue, entry=Entry(like=1))) == {2, 3, 4, 5, 6}


def test_near_misses_are_ordered_by_shortfall_before_cuisine():
    catalogue = make_catalogue(
        Place(1, "", (THAI,), price=0.375, liveliness=0.5),
        Place(2, "", (THAI,), price=0.125, liveliness=0.5),
        *(Place(n, "", (THAI,), price=0.875, liveliness=0.1) for n in range(3, 10)),
        *(Place(n, "", (GREEK,), price=0.375, liveliness=0.4) for n in range(10, 15)),
    )
    ids = recommend_ids(catalogue, Step(Action.CHEAPER, 1), Step(Action.QUIETER, 2))
    assert set(ids) == set(range(10, 15))


def test_shown_alternative_returns_only_as_top_result():
    catalogue = make_catalogue(
        Place(1, "", (THAI,), price=0.5),
        Place(2, "", (THAI,), price=0.2),
        *(Place(n, "", (GREEK,), price=0.2) for n in range(3, 12)),
    )
    top_id, *others = recommend_ids(catalogue, Step(Action.CHEAPER, 1, screen=(1, 2, 3, 4, 5)))
    assert top_id == 2
    assert len(others) == 4
    assert min(others) > 5


def test_local_restaurants_precede_borrowed_ones():
    catalogue = make_catalogue(
        *(Place(n, "", (THAI,), quality=0.9, is_local=False) for n in range(1, 20)),
        *(Place(n, "", (GREEK,), quality=0.3) for n in range(20, 23)),
    )
    assert set(recommend_ids(catalogue)[:3]) == {20, 21, 22}


def test_browse_reaches_every_restaurant_before_repeating():
    catalogue = make_random_catalogue(40)
    clicks = [(Action.BROWSE,)] * 15
    visits, screens = zip(*iter_screens(Ranker(catalogue), Entry(), clicks), strict=True)
    first_round = visits[0].steps[0].screen + sum((s.results for s in screens[:7]), ())
    second_round = sum((screen.results for screen in screens[7:]), ())
    assert sorted(first_round) == sorted(second_round) == catalogue.ids.tolist()
    assert [screen.relaxed for screen in screens] == [False] * 7 + [True] * 8
