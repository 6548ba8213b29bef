from collections import defaultdict
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recommender.config import THESIS_SCORES
from recommender.history import History
from recommender.training.ratings import scrub_for_training, scrub_history
from recommender.training.settings import ScrubbingSettings
from recommender.training.validation import InsufficientDataError
from recommender.visit import Action
from tests.evaluation.factories import (
    KEEP_ALL,
    make_catalogue,
    make_history,
    make_ratings,
    make_timestamp,
    make_untagged_catalogue,
    make_visit,
)


def scrub_users(users, **thresholds):
    history = History.of((n, 0, make_visit(*clicks)) for n, clicks in enumerate(users))
    return scrub_history(
        history, make_untagged_catalogue(4), scrubbing=replace(KEEP_ALL, **thresholds)
    )


@pytest.mark.parametrize(("months", "users"), [(3, 2), (1, 3), (0, 1)])
def test_scrub_makes_one_user_per_visitor_and_period(months, users):
    days = [make_timestamp(1998, 1), make_timestamp(1998, 3, 31), make_timestamp(1998, 4)]
    history = History.of((7, day, make_visit(("choose", 0))) for day in days)
    ratings = scrub_history(
        history, make_untagged_catalogue(1), scrubbing=replace(KEEP_ALL, period_months=months)
    )
    assert ratings.visitors.tolist() == [7] * users


def test_scrub_drops_a_user_whose_only_like_is_in_another_city():
    ratings = scrub_users([[("entry", 99), ("nicer", 0)], [("entry", 99), ("choose", 1)]])
    assert ratings.visitors.tolist() == [1]
    assert ratings.rows.tolist() == [1]


@pytest.mark.parametrize(("count_repeats", "expected"), [(True, [0, 1]), (False, [0])])
def test_scrub_drops_users_with_few_ratings(count_repeats, expected):
    users = [[("nicer", 0), ("choose", 1)], [("browse", 1), ("choose", 1)], [("choose", 1)]]
    ratings = scrub_users(users, fewest_per_user=2, count_repeats=count_repeats)
    assert ratings.visitors.tolist() == expected


def test_scrub_drops_restaurants_with_few_ratings():
    ratings = scrub_users([[("nicer", 0), ("choose", 1)], [("choose", 1)]], fewest_per_restaurant=2)
    assert ratings.rows.tolist() == [1, 1]


def test_scrub_sums_and_clips_repeated_ratings():
    clicks = [("entry", 0), ("browse", 0), ("choose", 0), ("nicer", 1), ("cheaper", 1)]
    ratings = make_ratings([[*clicks, ("browse", 2), ("choose", 2)]], 3)
    assert ratings.matrix.toarray()[0] == pytest.approx([1, -1, 0.3])
    assert ratings.get_action_matrix(Action.BROWSE).toarray().tolist() == [[1, 0, 1]]


def test_scrub_keeps_cancelling_events_as_rated_but_not_liked():
    ratings = make_ratings([[("entry", 0), ("nicer", 0)]])
    assert (ratings.rated.nnz, ratings.likes.nnz) == (1, 0)


clicks = st.tuples(st.sampled_from(["browse", "nicer", "cuisine", "choose"]), st.integers(0, 5))


@given(st.lists(st.lists(clicks, max_size=8), max_size=6))
def test_scrub_matches_a_reference_loop(users):
    sums = defaultdict(float)
    for user, all_clicks in enumerate(users):
        local = [(action, id_) for action, id_ in all_clicks if id_ < 4]
        if any(action == "choose" for action, _ in local):
            for action, id_ in local:
                sums[user, id_] += THESIS_SCORES[action]
    ratings = scrub_users(users)
    cells = zip(ratings.visitors[ratings.users], ratings.rows, strict=True)
    expected = {cell: max(-1, min(1, total)) for cell, total in sums.items()}
    assert dict(zip(cells, ratings.values, strict=True)) == pytest.approx(expected)


def test_scrub_for_training_keeps_thresholds_with_enough_users():
    history = make_history(make_catalogue(), visitors=320, visits=8)
    assert scrub_for_training(history, make_catalogue()).scrubbing == ScrubbingSettings()


def test_scrub_for_training_relaxes_and_records_thresholds():
    ratings = scrub_for_training(
        make_history(make_catalogue(), visitors=20, visits=1), make_catalogue()
    )
    assert ratings.scrubbing == KEEP_ALL
    assert len(ratings.visitors) == 20


@pytest.mark.parametrize("visitors", [0, 3])
def test_scrub_for_training_reports_insufficient_data(visitors):
    with pytest.raises(InsufficientDataError, match=f"needs 10 diners .* have {visitors}"):
        scrub_for_training(make_history(make_catalogue(), visitors), make_catalogue())
