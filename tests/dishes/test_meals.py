from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from entree.catalogue.menu_lexicon import get_menu_lexicon
from recommender.dishes.data import ANONYMOUS, Course, Menu, MenuItem, OrderHistory, OrderLog
from recommender.dishes.model import DishModel
from recommender.dishes.ranking import DishQuery, DishRanker

TAKEAWAY_SALES = {
    **{"Pilau Rice": 90, "Plain Naan": 80, "Plain Papadum": 70, "Garlic Naan": 60},
    **{"Plain Rice": 50, "Onion Bhaji": 40, "Chicken Korma": 30, "Lamb Bhuna": 20, "Cola": 5},
}


def make_ranker(sales, prices=None):
    """Return a ranker for dishes named `name` or `heading/name`, with these order counts."""
    dishes = []
    for dish_id, label in enumerate(sales):
        heading, _, name = label.rpartition("/")
        course, dish_type = get_menu_lexicon().classify_dish(name, heading)
        price = (prices or {}).get(name)
        dishes.append(
            MenuItem(
                dish_id, name, category=heading, course=course, dish_type=dish_type, price=price
            )
        )
    sold_ids = [
        dish_id
        for turn in range(100)
        for dish_id, count in enumerate(sales.values())
        if turn >= 100 - count
    ]
    orders = OrderLog.from_lines((n, n, ANONYMOUS, 1, pk) for n, pk in enumerate(sold_ids))
    return DishRanker(Menu(dishes), DishModel.from_orders(orders))


def suggest_names(ranker, count=5, **query):
    suggestions = ranker.rank_dishes(DishQuery(**query)).suggest_dishes(count)
    return [suggestion.dish.name for suggestion in suggestions]


def test_meal_starts_with_main_and_has_one_rice_and_one_bread():
    names = suggest_names(make_ranker(TAKEAWAY_SALES))
    assert names == ["Chicken Korma", "Pilau Rice", "Plain Naan", "Plain Papadum", "Onion Bhaji"]


def test_meal_is_followed_by_the_remaining_dishes_by_score():
    names = suggest_names(make_ranker(TAKEAWAY_SALES), count=50)
    assert names[5:] == ["Garlic Naan", "Plain Rice", "Lamb Bhuna", "Cola"]


def test_meal_needs_no_second_main_when_the_basket_has_one():
    ranker = make_ranker(TAKEAWAY_SALES)
    assert suggest_names(ranker, basket_ids=[6])[0] != "Lamb Bhuna"
    assert suggest_names(ranker, basket_ids=[0])[0] == "Chicken Korma"


def test_meal_keeps_both_rices_of_a_customer_who_orders_both():
    history = OrderHistory.from_lines([(1, 0, "pilau rice"), (1, 4, "plain rice")])
    names = suggest_names(make_ranker(TAKEAWAY_SALES), history=history)
    assert {"Pilau Rice", "Plain Rice"} <= set(names)


def test_meal_without_orders_spans_the_courses():
    labels = [f"Sides/{kind} chips" for kind in ("Thin", "Thick", "Cheesy", "Curly", "Spicy")]
    labels += ["Drinks/Tea", "Starters/Whitebait", "Fish/Cod", "Fish/Plaice", "Pies/Steak pie"]
    names = suggest_names(make_ranker(dict.fromkeys([*labels, "Puddings/Trifle"], 0)))
    assert names == ["Cod", "Whitebait", "Thin chips", "Trifle", "Steak pie"]


def test_meal_infers_unknown_courses_from_prices():
    prices = {"Zorp": Decimal(2), "Blick": Decimal(12), "Quux": Decimal(13)}
    assert suggest_names(make_ranker({"Zorp": 50, "Blick": 9, "Quux": 3}, prices))[0] == "Blick"


def test_search_is_ordered_by_score_alone():
    assert suggest_names(make_ranker(TAKEAWAY_SALES), search_text="plain")[0] == "Plain Naan"


@given(st.lists(st.tuples(st.sampled_from(Course), st.sampled_from(["", "rice"]), st.booleans())))
def test_meal_reorders_all_candidates_and_leads_with_any_main(rows):
    menu = Menu(
        MenuItem(dish_id, "dish", course=course, dish_type=dish_type, is_available=is_available)
        for dish_id, (course, dish_type, is_available) in enumerate(rows)
    )
    ranker = DishRanker(menu, DishModel.from_orders(OrderLog.from_lines([])))
    sorted_rows = ranker.rank_dishes(DishQuery()).sort_rows().tolist()
    assert sorted(sorted_rows) == [dish.id for dish in menu.dishes if dish.is_available]
    courses = [menu.courses[row] for row in sorted_rows]
    assert Course.MAIN not in courses or courses[0] is Course.MAIN
