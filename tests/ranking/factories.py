"""Invented catalogues and histories, without a database."""

import numpy as np

from recommender.catalogue import Catalogue, Place
from recommender.history import History
from recommender.visit import Action, Entry, Step, Visit
from recommender.vocabulary import Facet, Tag

THAI, LAO, ITALIAN, GREEK, QUIET, LOUD, INVENTIVE, CLASSIC, TERRACE, VEGAN = range(1, 11)
VOCABULARY = [
    Tag(THAI, "Thai", Facet.CUISINE, related=(LAO,)),
    Tag(LAO, "Lao", Facet.CUISINE, related=(THAI,)),
    Tag(ITALIAN, "Italian", Facet.CUISINE),
    Tag(GREEK, "Greek", Facet.CUISINE),
    Tag(QUIET, "Quiet", Facet.ATMOSPHERE, liveliness=-0.9),
    Tag(LOUD, "Loud", Facet.ATMOSPHERE, liveliness=0.9),
    Tag(INVENTIVE, "Inventive", Facet.STYLE, creativity=0.9),
    Tag(CLASSIC, "Classic", Facet.STYLE, creativity=-0.9),
    Tag(TERRACE, "Terrace", Facet.AMENITY),
    Tag(VEGAN, "Vegan", Facet.DIET),
]
DAY = 86_400


def make_catalogue(*places):
    return Catalogue(places, VOCABULARY)


def make_random_catalogue(size=120, seed=0, unknown=0.1, chains=0.0):
    rng = np.random.default_rng(seed)

    def sample_value():
        return None if rng.random() < unknown else round(rng.random(), 2)

    def make_place(id_):
        tags = [rng.choice([THAI, LAO, ITALIAN, GREEK])]
        tags += [tag for tag in range(QUIET, VEGAN + 1) if rng.random() < 0.3]
        return Place(
            id_,
            f"Place {id_}",
            tuple(map(int, tags)),
            price=sample_value(),
            quality=sample_value(),
            position=(48 + rng.random() / 20, 13 + rng.random() / 20) if sample_value() else None,
            chain=f"chain {rng.integers(3)}" if rng.random() < chains else "",
        )

    return make_catalogue(*(make_place(id_) for id_ in range(1, size + 1)))


def make_visit(start, end, action=Action.CHEAPER):
    return Visit(Entry(like=start), (Step(action, start), Step(Action.CHOOSE, end)))


def make_random_visits(catalogue, count=600, seed=0):
    """Return `(visitor, time, visit)` rows, each visit between two random restaurants."""
    rng = np.random.default_rng(seed)
    pairs = (rng.choice(catalogue.ids, 2, replace=False).tolist() for _ in range(count))
    return [(n, n * DAY // 4, make_visit(*pair)) for n, pair in enumerate(pairs, start=1)]


def make_history(catalogue, *repeated_visits, times=30):
    """Return random visits, among which `times` visitors make each of `repeated_visits`."""
    visits = make_random_visits(catalogue)
    span = visits[-1][1]
    for number, visit in enumerate(repeated_visits, start=1):
        visits += [(number * 10_000 + n, span * n // times, visit) for n in range(times)]
    return History.of(visits)
