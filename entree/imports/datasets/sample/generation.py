"""Generate the sample's restaurants and menus from the specifications in fixtures/sample."""

import csv
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from django.conf import settings

from entree.catalogue.models import Restaurant
from entree.imports.slugs import make_slug

type Specification = dict[str, Any]

_PRICE_LABELS = [(1.5, "under £15"), (2.5, "£15–£30"), (3.5, "£30–£50"), (5, "over £50")]
_DIETS = ("Vegetarian", "Vegan", "Gluten-free")
_PHONE_FORMAT = "+44 1632 960{:03}"  # a range reserved for fiction
_ACCESS_PROBABILITIES = {
    "Wheelchair Access": 0.6,
    "Accessible toilet": 0.5,
    "Menus in Braille": 0.15,
}
# The probability that each group of fields is unknown, as some are in real catalogues.
_MISSING_PROBABILITIES = {
    ("price", "price_label"): 0.03,
    ("rating",): 0.04,
    ("hours",): 0.05,
    ("website",): 0.15,
    ("latitude", "longitude"): 0.01,
}


class SampleDish(NamedTuple):
    category: str
    name: str
    price: float
    description: str
    tags: list[str]
    goes_with: str


@dataclass(frozen=True, eq=False)
class SampleRestaurant:
    town: str  # slug in towns.toml
    kind: str
    mood: str
    restaurant: Restaurant  # unsaved, with no city
    tags: list[str]
    menu: list[SampleDish]


def read_specification(name: str) -> Specification:
    return tomllib.loads(_read_fixture(f"{name}.toml"))


def generate_restaurants(random: Random) -> list[SampleRestaurant]:
    """Return every sample restaurant with its tags and menu; `random` determines all values."""
    specification, kinds = read_specification("towns"), read_specification("kinds")
    dishes = _read_dishes()
    samples = []
    for number, (name, kind, mood, town, quarter) in enumerate(
        _assign_locations(specification, kinds, random)
    ):
        kind_specification, mood_specification = kinds[kind], specification["moods"][mood]
        is_branch = name == specification["chain"]["name"]
        # Seeded by name, so that the branches of a chain share a menu, prices and tags.
        chain_random = Random(name)
        price_level = round(
            min(
                max(
                    chain_random.gauss(
                        mood_specification["price"] + kind_specification.get("price", 0), 0.25
                    ),
                    0.6,
                ),
                4.2,
            ),
            1,
        )
        menu = _generate_menu(dishes[kind], price_level, chain_random)
        tags = [
            *kind_specification["tags"],
            *_sample_subset(kind_specification.get("maybe", []), 0.3, chain_random)[:1],
            *mood_specification["tags"],
            *_sample_subset(mood_specification["maybe"], 0.35, chain_random),
            *_sample_diets(menu, chain_random),
            *_sample_subset(quarter.get("tags", []), 0.45, random),
            *_sample_access_tags(random),
        ]
        if "Halal" in tags:  # only kinds whose menus have no pork or alcohol list it
            menu = [dish._replace(tags=[*dish.tags, "Halal"]) for dish in menu]
        ref = make_slug(f"{name} {quarter['name'].removeprefix('the ')}" if is_branch else name)
        restaurant = Restaurant(
            ref=ref,
            name=name,
            description=_generate_description(mood_specification, quarter, menu, tags, random),
            price=price_level,
            price_label=next(
                label for upper_bound, label in _PRICE_LABELS if price_level < upper_bound
            ),
            rating=round(min(random.gauss(mood_specification["rating"], 0.25), 4.9), 1),
            hours=chain_random.choice(kind_specification.get("hours", mood_specification["hours"])),
            phone=_PHONE_FORMAT.format(number),
            website=f"https://example.org/{ref}",
            booking_url=f"https://example.org/{ref}/book" if "Takes bookings" in tags else "",
            **_generate_location(town, quarter, random),
        )
        _clear_random_fields(restaurant, random)
        samples.append(SampleRestaurant(town["slug"], kind, mood, restaurant, tags, menu))
    return samples


def _assign_locations(
    specification: Specification, kinds: Specification, random: Random
) -> Iterator[tuple[str, str, str, Specification, Specification]]:
    """Yield `(name, kind, mood, town, quarter)` for each restaurant."""
    main_town, chain = specification["towns"][0], specification["chain"]
    town_by_restaurant = {
        name: town for town in specification["towns"][1:] for name in town["restaurants"]
    }
    for kind, kind_specification in kinds.items():
        for mood in specification["moods"]:
            for name in kind_specification.get(mood, []):
                town = town_by_restaurant.get(name, main_town)
                weights = [5 if mood in quarter["draws"] else 1 for quarter in town["quarters"]]
                yield name, kind, mood, town, random.choices(town["quarters"], weights)[0]
    for quarter in main_town["quarters"][:4]:
        yield chain["name"], chain["kind"], chain["mood"], main_town, quarter


def _read_dishes() -> dict[str, list[SampleDish]]:
    dishes = defaultdict(list)
    for row in csv.DictReader(_read_fixture("menus.csv").splitlines()):
        tags = row["tags"].split(";") if row["tags"] else []
        dishes[row["kind"]].append(
            SampleDish(
                row["category"],
                row["name"],
                float(row["price"]),
                row["description"],
                tags,
                row["goes_with"],
            )
        )
    return dishes


def _generate_menu(
    dishes: list[SampleDish], price_level: float, random: Random
) -> list[SampleDish]:
    """Return `dishes` with prices scaled to `price_level`, less one that is no vegetarian main."""
    omitted_dish: SampleDish | None = random.choice(dishes)
    if omitted_dish in _filter_mains(dishes, ["Vegetarian"]):
        omitted_dish = None
    markup = 0.45 + 0.28 * price_level
    return [
        dish._replace(price=max(round(dish.price * markup * 2) / 2, 1))
        for dish in dishes
        if dish is not omitted_dish
    ]


def _filter_mains(menu: list[SampleDish], diets: list[str]) -> list[SampleDish]:
    """Return the main courses of `menu` that meet all `diets`. A vegan dish is vegetarian."""
    return [
        dish
        for dish in menu
        if dish.category == "Mains"
        and set(diets) <= {*dish.tags, *(["Vegetarian"] if "Vegan" in dish.tags else [])}
    ]


def _sample_diets(menu: list[SampleDish], random: Random) -> list[str]:
    """Return a random subset of the diets for which `menu` has a main course."""
    main_course_tags = {tag for dish in menu if dish.category == "Mains" for tag in dish.tags}
    return _sample_subset([diet for diet in _DIETS if diet in main_course_tags], 0.4, random)


def _sample_access_tags(random: Random) -> Iterator[str]:
    for tag, probability in _ACCESS_PROBABILITIES.items():
        if random.random() > probability:
            return
        yield tag


def _generate_description(
    mood_specification: Specification,
    quarter: Specification,
    menu: list[SampleDish],
    tags: list[str],
    random: Random,
) -> str:
    """Name a main course only if it meets every diet in `tags`, for which diners are sent here."""
    template = random.choice(["Known for: {}.", "What to order: {}.", "The regulars' choice: {}."])
    line = random.choice(mood_specification["lines"]).format(quarter=quarter["name"])
    dish = random.choice(_filter_mains(menu, []))
    suitable_dishes = _filter_mains(menu, [diet for diet in _DIETS if diet in tags])
    if not suitable_dishes:
        return line
    return (
        f"{line} {template.format((dish if dish in suitable_dishes else suitable_dishes[0]).name)}"
    )


def _generate_location(
    town: Specification, quarter: Specification, random: Random
) -> dict[str, Any]:
    latitude, longitude = quarter["centre"]
    return {
        "address": f"{random.randint(1, 120)} {random.choice(quarter['streets'])}, {town['name']}",
        "latitude": round(random.gauss(latitude, 0.002), 5),
        "longitude": round(random.gauss(longitude, 0.003), 5),
    }


def _clear_random_fields(restaurant: Restaurant, random: Random) -> None:
    defaults = Restaurant()
    for fields, probability in _MISSING_PROBABILITIES.items():
        if random.random() < probability:
            for field in fields:
                setattr(restaurant, field, getattr(defaults, field))


def _sample_subset(options: list[str], probability: float, random: Random) -> list[str]:
    return [option for option in options if random.random() < probability]


def _read_fixture(name: str) -> str:
    return (settings.BASE_DIR / "fixtures" / "sample" / name).read_text(encoding="utf-8")
