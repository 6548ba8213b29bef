import numpy as np

from recommender.axes import Axis
from recommender.catalogue import Place
from tests.ranking.factories import GREEK, LAO, LOUD, QUIET, make_catalogue


def test_axis_with_few_known_values_is_disabled():
    axes = make_catalogue(Place(1, "", price=0.8), *(Place(n, "") for n in range(2, 12))).axes
    assert not axes.enabled[Axis.PRICE]
    assert np.isnan(axes.values[Axis.PRICE]).all()


def test_value_is_inferred_from_restaurants_with_shared_tags():
    axes = make_catalogue(
        *(Place(n, "", (LOUD, GREEK)) for n in range(1, 11)),
        *(Place(n, "", (QUIET, LAO)) for n in range(11, 21)),
        Place(21, "", (LAO,)),
    ).axes
    assert axes.values[Axis.LIVELINESS, 10] < axes.values[Axis.LIVELINESS, 20] < 0.5
    assert axes.inferred[Axis.LIVELINESS].tolist() == [False] * 20 + [True]
