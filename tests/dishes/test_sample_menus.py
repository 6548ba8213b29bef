from random import Random

import pytest

from entree.imports.datasets.sample.generation import generate_restaurants

DIETS = {"Vegetarian", "Vegan", "Gluten-free", "Halal"}


@pytest.fixture(scope="module")
def samples():
    return generate_restaurants(Random(0))


def get_diets(tags):
    return DIETS.intersection(tags) | ({"Vegetarian"} if "Vegan" in tags else set())


def test_sample_menu_has_a_main_for_vegetarians_and_for_each_listed_diet(samples):
    assert any("Halal" in sample.tags for sample in samples)
    for sample in samples:
        mains = [dish for dish in sample.menu if dish.category == "Mains"]
        served_diets = set().union(*(get_diets(dish.tags) for dish in mains))
        assert served_diets >= {"Vegetarian", *get_diets(sample.tags)}, sample.restaurant.name


def test_sample_description_names_only_a_dish_that_meets_the_listed_diets(samples):
    for sample in samples:
        for dish in sample.menu:
            if sample.restaurant.description.endswith(f": {dish.name}."):
                assert get_diets(dish.tags) >= get_diets(sample.tags), sample.restaurant.name
