"""The fast paths to masks agree with the plain definitions."""

import numpy as np
import pytest

from recommender.axes import Axis
from recommender.conditions import AnyOf, AnyTag, Area, AxisBound, Context, HasWords
from recommender.tag_index import TagIndex
from tests.ranking.factories import LAO, QUIET, THAI, VEGAN, make_random_catalogue

UNKNOWN_TAG = 999


@pytest.mark.parametrize("size", [0, 1, 8, 61])
def test_tag_bitmaps_agree_with_the_places(size):
    tag_index = TagIndex(catalogue := make_random_catalogue(size))
    for tags in ([], [UNKNOWN_TAG], [THAI], [THAI, QUIET, UNKNOWN_TAG, VEGAN]):
        expected = [len(set(tags) & set(place.tags)) for place in catalogue.places]
        assert tag_index.count_tags(tags).tolist() == expected
        assert tag_index.has_any_tag(tags).tolist() == list(map(bool, expected))


@pytest.mark.parametrize("seed", range(5))
def test_mask_of_a_condition_is_where_it_has_no_shortfall(seed):
    context = Context(TagIndex(make_random_catalogue(seed=seed)))
    limit = round(np.random.default_rng(seed).random(), 2)
    for condition in (
        *(AxisBound(axis, sign, limit) for axis in Axis for sign in (-1, 1)),
        AxisBound(Axis.PRICE, -1, limit, is_inferred=True, outer_limit=limit + 0.2),
        AnyTag((THAI,)),
        AnyOf((AnyTag((THAI,)), AnyTag((QUIET,)), HasWords(("place",)))),
        AnyOf(()),
        AnyTag((LAO, QUIET)),
        Area((48.02, 13.02), 3 * limit, None, is_around_diner=False),
        Area(None, np.inf, None, is_around_diner=bool(seed % 2)),
    ):
        expected = condition.compute_shortfalls(context) == 0
        assert (condition.compute_mask(context) == expected).all(), condition
