import pytest
from hypothesis import given
from hypothesis import strategies as st

from entree.catalogue.menu_lexicon import get_menu_lexicon


@pytest.mark.parametrize(
    ("name", "heading", "expected_course"),
    [
        ("Chicken Pakora", "", "starter"),
        ("Keema Naan", "", "side"),
        ("Curry Sauce", "", "condiment"),
        ("Cod and chips", "", "main"),
        ("Duck with plum sauce", "", "main"),
        ("Chicken in white wine", "", "main"),
        ("Grilled chicken + fries", "", "main"),
        ("Gran's chocolate cake", "", "dessert"),
        ("Zorp (330ML)", "", "drink"),
        ("Zorp", "Specials", None),
        ("Chicken Tikka", "Starters", "starter"),
        ("Zorp", "Nealkoholické nápoje", "drink"),
        ("Zorp", "Beilagen", "side"),
        ("Zorp", "Pizza + free drink", "main"),
    ],
)
def test_classify_dish_reads_heading_then_name(name, heading, expected_course):
    assert get_menu_lexicon().classify_dish(name, heading).course == expected_course


@pytest.mark.parametrize(
    ("name", "heading", "expected"),
    [
        ("Samosa", "Vegetariánské předkrmy", {"vegetarian"}),
        ("Dal", "Main Course (Veg)", {"vegetarian"}),
        ("Dal", "Vegetarian & Vegan", {"vegetarian"}),
        ("Vegan burger", "Burgers", {"vegan", "vegetarian"}),
        ("Classic", "Bezlepkové burgery", {"gluten free"}),
        ("Vegan bowl with egg", "Vegetarian", {"vegetarian"}),
        ("Vindaloo", "Main Course (Non-Veg)", set()),
        ("Curry (vegan option)", "", set()),
        ("Burger with vegan mayo", "", set()),
        ("Catch of the day", "Fish and vegetarian", set()),
        ("Caesar", "Salads / Vegetarian", set()),
        ("Prawn toast", "Vegetarian", set()),
        ("Vegetable Biryani", "", set()),
    ],
)
def test_find_stated_diets_accepts_only_unqualified_statements(name, heading, expected):
    assert get_menu_lexicon().find_stated_diets(name, heading, "") == expected


def test_find_stated_diets_is_overruled_by_the_description():
    assert not get_menu_lexicon().find_stated_diets("Sprouts", "Veg", "Fried with bacon")


@given(st.text(max_size=30), st.text(max_size=30))
def test_lexicon_confirms_no_vegetarian_diet_for_a_meat_dish(name, heading):
    lexicon = get_menu_lexicon()
    lexicon.classify_dish(name, heading)
    assert "vegetarian" not in lexicon.find_stated_diets(f"{name} beef", f"Vegan {heading}", "")
