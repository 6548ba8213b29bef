"""Small invented cities and histories."""

from datetime import UTC, datetime

import numpy as np

from recommender.catalogue import Catalogue, Place
from recommender.history import History
from recommender.training.ratings import scrub_history
from recommender.training.settings import ScrubbingSettings
from recommender.visit import Action, Entry, Step, Visit
from recommender.vocabulary import Facet, Tag

KEEP_ALL = ScrubbingSettings(fewest_per_user=1, fewest_per_restaurant=1)
CUISINE_COUNT = 4


def make_timestamp(year, month, day=1):
    return datetime(year, month, day, tzinfo=UTC).timestamp()


def make_visit(*clicks):
    """Build a visit from (action, restaurant id) pairs."""
    like = next((id_ for action, id_ in clicks if action == "entry"), None)
    steps = tuple(Step(Action(action), id_) for action, id_ in clicks if action != "entry")
    return Visit(Entry(like=like), steps)


def make_untagged_catalogue(count):
    return Catalogue([Place(n, f"Place {n}") for n in range(count)], [])


def make_ratings(users, restaurants=6):
    """Scrub a history with one user for each list of clicks."""
    history = History.of((n, 0, make_visit(*clicks)) for n, clicks in enumerate(users))
    return scrub_history(history, make_untagged_catalogue(restaurants), scrubbing=KEEP_ALL)


def make_table_3_10_ratings():
    """Feng's worked example: Amy, Betty, Candy and David, and restaurants A to F."""
    logs = [
        ("browse", "entry", "nicer", "nicer", "creative", "nicer"),
        ("livelier", "choose", "cheaper", "cheaper", "traditional", "cheaper"),
        (None, None, "nicer", "choose", "entry", "cheaper"),
        (None, "choose", "nicer", "quieter", None, None),
    ]
    ratings = make_ratings(
        [[(action, n) for n, action in enumerate(log) if action] for log in logs]
    )
    # Betty likes nothing, so scrubbing would have dropped her without the choice of B.
    return ratings.select_entries((ratings.users != 1) | (ratings.rows != 1))


def make_catalogue(size=48):
    """Restaurant n serves cuisine n % CUISINE_COUNT."""
    rng = np.random.default_rng(0)
    tags = [Tag(n, f"Cuisine {n}", Facet.CUISINE) for n in range(CUISINE_COUNT)]
    tags += [Tag(10 + n, f"Mood {n}", Facet.ATMOSPHERE, n / 3 - 1, n % 3 - 1) for n in range(7)]
    places = [
        Place(n, f"Place {n}", (n % CUISINE_COUNT, 10 + n % 7), *rng.random(2).round(1).tolist())
        for n in range(size)
    ]
    return Catalogue(places, tags)


def make_history(catalogue, visitors=150, visits=4):
    """Each visitor starts from and chooses places of one cuisine, and rejects any at random."""
    rng = np.random.default_rng(1)
    rejections = ["browse", "cheaper", "nicer", "quieter", "creative"]
    visits_by_time = []
    for visitor in range(visitors):
        own_cuisine_ids = catalogue.ids[visitor % CUISINE_COUNT :: CUISINE_COUNT]
        weights = 1 / np.arange(2, len(own_cuisine_ids) + 2)
        for _ in range(visits):
            entry, choice = rng.choice(
                own_cuisine_ids, 2, replace=False, p=weights / weights.sum()
            ).tolist()
            others = np.setdiff1d(catalogue.ids, [entry, choice])
            rejected = [(rng.choice(rejections), n) for n in rng.choice(others, 3).tolist()]
            clicks = make_visit(("entry", entry), *rejected, ("choose", choice))
            visits_by_time.append(
                (visitor, rng.uniform(make_timestamp(2020, 1), make_timestamp(2020, 3, 31)), clicks)
            )
    return History.of(visits_by_time)
