import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from entree.dining.menu.sentences import format_dish_price, format_dish_reasons
from recommender.dishes.data import MAX_HISTORY_LINES, Menu, MenuItem, OrderHistory, OrderLog
from recommender.dishes.model import DishModel
from recommender.dishes.ranking import DishQuery, DishRanker
from recommender.dishes.sales import MAX_NEIGHBOURS, SalesStatistics
from recommender.dishes.tfidf import TfidfIndex
from tests.dishes.factories import DISH_IDS, MENU, NAMES, make_history, make_orders, simulate_orders


def suggest_dishes(orders, menu=MENU, **query):
    ranking = DishRanker(menu, DishModel.from_orders(orders)).rank_dishes(DishQuery(**query))
    return {
        suggestion.dish.name: format_dish_reasons(suggestion.reasons)
        for suggestion in ranking.suggest_dishes()
    }


def test_ranking_gives_newcomer_best_sellers():
    results = suggest_dishes(make_orders(*[["Kulfi"], ["Tarka Dal"], ["Kulfi"]] * 5))
    assert list(results)[:2] == ["Kulfi", "Tarka Dal"]
    assert results["Kulfi"] == ["The best seller here"]
    assert results["Tarka Dal"] == ["One of the best sellers here"]


def test_ranking_for_newcomer_ignores_one_regulars_habit():
    baskets, customers = [["Kulfi"]] * 150 + [["Tarka Dal"]] * 100, [1] * 150 + [*range(2, 102)]
    assert list(suggest_dishes(make_orders(*baskets, customers=customers)))[:2] == [
        "Tarka Dal",
        "Kulfi",
    ]


def test_reasons_report_rising_sales():
    steady = [[name] for name in NAMES[:6]]
    orders = make_orders(*steady * 300, *[*steady, ["Kulfi"]] * 30)
    assert suggest_dishes(orders, search_text="kulfi") == {
        "Kulfi": ["Ordered more and more lately"]
    }


def test_ranking_without_orders_keeps_menu_order():
    assert suggest_dishes(make_orders()) == dict.fromkeys(NAMES[:5], ["Also on the menu"])  # noqa: RUF024


def test_taste_puts_newcomers_matches_first():
    results = suggest_dishes(
        make_orders(*[["Kulfi"], ["Kulfi"], ["Saag Paneer"]] * 20), tastes=["paneer"]
    )
    assert list(results)[:3] == ["Saag Paneer", "Paneer Tikka", "Kulfi"]
    assert results["Paneer Tikka"] == ["Suits your taste: paneer"]


@pytest.mark.parametrize("words", ["chops lamb", "LAMB chop", "cho"])
def test_search_requires_every_word(words):
    assert list(suggest_dishes(make_orders(), search_text=words)) == ["Lamb Chops"]


def test_ranking_favours_dishes_similar_to_history():
    results = suggest_dishes(make_orders(), history=make_history(["Lamb Chops"]))
    assert list(results.items())[:2] == [
        ("Lamb Chops", ["You had this once"]),
        ("Lamb Bhuna", ["Like the Lamb Chops you had"]),
    ]


def test_ranking_matches_other_restaurants_dishes_by_name():
    history = OrderHistory.from_lines([(1, 999, "paneer wrap")])
    assert set(list(suggest_dishes(make_orders(), history=history))[:2]) == {
        "Saag Paneer",
        "Paneer Tikka",
    }


def test_ranking_favours_recent_dish():
    results = suggest_dishes(make_orders(), history=make_history(["Kulfi"], ["Tarka Dal"]))
    assert list(results)[:2] == ["Kulfi", "Tarka Dal"]


def test_reasons_say_at_least_for_truncated_history():
    results = suggest_dishes(make_orders(), history=make_history(*[["Kulfi"]] * MAX_HISTORY_LINES))
    assert results["Kulfi"] == [f"You had this at least {MAX_HISTORY_LINES} times"]


@pytest.mark.parametrize(
    ("main", "side"), [("Lamb Bhuna", "Keema Naan"), ("Aloo Gobi", "Pilau Rice")]
)
def test_ranking_favours_dishes_ordered_with_basket(main, side):
    name, reasons = next(
        iter(suggest_dishes(simulate_orders(), basket_ids=[DISH_IDS[main]]).items())
    )
    assert (name, reasons[0]) == (side, f"Goes with your {main}")


def test_reasons_never_reveal_a_single_order():
    results = suggest_dishes(make_orders(["Kulfi", "Tarka Dal"]), basket_ids=[DISH_IDS["Kulfi"]])
    assert results["Tarka Dal"] == ["Also on the menu"]


def test_ranking_demotes_dish_that_stopped_selling():
    results = suggest_dishes(make_orders(*[["Kulfi"]] * 400, *[["Tarka Dal"]] * 300))
    assert next(iter(results)) == "Tarka Dal"


def test_untried_dish_is_neither_ordered_nor_excluded():
    ranking = DishRanker(MENU, DishModel.from_orders(simulate_orders())).rank_dishes(
        DishQuery(make_history(NAMES[:7]))
    )
    assert ranking.suggest_untried_dish(ranking.get_top_ids()).dish.id not in [
        *ranking.get_top_ids(),
        *range(1, 8),
    ]


def test_tfidf_cosines_follow_thesis_equations():
    shared, own = np.log(4 / 2), np.log(4 / 1)
    cosines = TfidfIndex(["red curry", "green curry", "ice"]).compare_to_row(0)
    assert cosines == pytest.approx([1, shared**2 / (shared**2 + own**2), 0])


def test_order_log_drops_repeats_and_sorts_by_time():
    orders = OrderLog.from_lines(
        [(7, 20, 1, 1, 5), (9, 10, 1, 1, 6), (7, 20, 1, 1, 5), (7, 20, 1, 1, 4)]
    )
    assert (orders.order.tolist(), orders.dish.tolist()) == ([0, 1, 1], [6, 5, 4])


def test_pair_counts_are_linear_in_dish_count():
    dishes = np.random.default_rng(0).integers(200, size=20_000).tolist()
    sales = SalesStatistics.from_orders(
        OrderLog.from_lines((n // 20, 0, 1, 1, d) for n, d in enumerate(dishes))
    )
    assert len(sales.order_pairs.counts) == 200 * MAX_NEIGHBOURS


dish_ids = st.integers(0, 9)
tags = st.frozensets(st.integers(0, 2), max_size=2)
lines = st.lists(st.tuples(st.integers(0, 5), dish_ids), max_size=20)


@given(
    dishes=st.dictionaries(dish_ids, st.tuples(st.text("ab s", max_size=6), tags, st.booleans())),
    sold=lines,
    had=lines,
    basket=st.lists(dish_ids, max_size=4),
    must=tags,
)
def test_suggestions_are_always_candidates_with_reasons(dishes, sold, had, basket, must):
    menu = Menu(
        MenuItem(pk, name, tag_ids=own, is_available=on) for pk, (name, own, on) in dishes.items()
    )
    orders = OrderLog.from_lines((order, order, order % 2, 1, dish) for order, dish in sold)
    history = OrderHistory.from_lines((order, dish, "ab") for order, dish in sorted(had))
    ranking = DishRanker(menu, DishModel.from_orders(orders)).rank_dishes(
        DishQuery(history, basket, must, tastes=["a"])
    )
    allowed = {d.id for d in menu.dishes if d.is_available and must <= d.tag_ids} - set(basket)
    assert np.isfinite(ranking.scores).all()
    assert set(ranking.get_top_ids()) <= allowed
    assert len(set(ranking.get_top_ids())) == min(len(allowed), 5)
    assert all(suggestion.reasons for suggestion in ranking.suggest_dishes())
    assert all(
        near.id in allowed - {d.id} for d in menu.dishes for near in ranking.find_similar_dishes(d)
    )


@pytest.mark.parametrize(
    ("price", "currency", "label"),
    [(8.5, "£", "£8.50"), (1285, "Kč", "1,285 Kč"), (0, "", "0"), (None, "£", "")],
)
def test_format_dish_price_places_currency(price, currency, label):
    assert format_dish_price(MenuItem(1, "Soup", price=price, currency=currency)) == label
