"""The template context of one menu, for one diner."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest

from entree.accounts.models import Visitor
from entree.catalogue.menu_lexicon import get_menu_lexicon
from entree.catalogue.models import Restaurant, Tag
from entree.common.text import normalize_name
from entree.dining.menu.cache import get_menu_version
from entree.dining.menu.pagination import MenuSection, paginate_menu
from entree.dining.menu.sentences import format_dish_price, format_dish_reasons
from entree.dining.menu.services import build_dish_query
from entree.dining.menu.variants import choose_dish_policy
from entree.dining.visitors import get_current_visitor
from entree.visits.orders.marks import DishMark, list_marks
from recommender.dishes.data import Course, MenuItem
from recommender.dishes.explanations import DishReason
from recommender.dishes.ranking import SUGGESTION_COUNT, DishQuery, DishRanking, DishSuggestion
from recommender.vocabulary import Facet

MAX_SIMILAR_LINKS = 2
MAX_COMPANION_DISHES = 2
MAX_SEARCH_RESULTS = 50
MAX_LISTED_MARKS = 60


@dataclass(frozen=True)
class MenuEntry:
    dish: MenuItem
    price_label: str
    reasons: Sequence[str]
    similar_dishes: Sequence[MenuItem]
    unconfirmed_diets: Sequence[str]  # the diner's diets that the dish is not known to meet
    marked_order_id: int | None  # the current meal, if the dish is marked in it


def build_menu_context(
    request: HttpRequest, restaurant: Restaurant, must_have_ids: Iterable[int] = ()
) -> dict[str, Any]:
    """Return the context of dining/menu/section.html, given the tag ids of a visit's must-haves."""
    menu = MenuPresenter(restaurant, get_current_visitor(request), must_have_ids)
    return {"menu": menu} if menu.dish_count else {}


class MenuPresenter:
    """Computes each part lazily. A dish is *confirmed* if it is known to meet all the diets.

    `shown_ids` are the suggestions on a page that is being updated in place.
    """

    def __init__(
        self,
        restaurant: Restaurant,
        visitor: Visitor | None,
        must_have_ids: Iterable[int],
        shown_ids: Collection[int] = (),
    ) -> None:
        self.restaurant = restaurant
        self.url = f"{restaurant.get_absolute_url()}menu/"
        self.can_mark = visitor is None or visitor.learns
        self.visit_diet_ids = [tag.pk for tag in _load_diets(must_have_ids)]
        self._visitor = visitor
        self._shown_ids = shown_ids
        self._policy = choose_dish_policy(get_menu_version(restaurant), visitor)
        self._ranker = self._policy.ranker
        self._available_dishes = [dish for dish in self._ranker.menu.dishes if dish.is_available]
        self.dish_count = len(self._available_dishes)

    @cached_property
    def full_menu_url(self) -> str:
        """The URL of the full menu, which carries the visit's diets."""
        query = urlencode([("must", tag_id) for tag_id in self.visit_diet_ids])
        return f"{self.url}?{query}" if query else self.url

    @cached_property
    def dish_url_prefix(self) -> str:
        """The URL of a dish and its similar dishes, without the dish's id at the end."""
        return f"{self.full_menu_url}{'&' if self.visit_diet_ids else '?'}like="

    @cached_property
    def diets(self) -> list[Tag]:
        return _load_diets(self._query.required_tag_ids)

    @cached_property
    def confirmed_count(self) -> int:
        return len(self._confirmed_ids)

    @cached_property
    def suggestions(self) -> list[MenuEntry]:
        if not self._policy.suggests_dishes:
            return []
        return [
            self._build_entry(
                suggestion.dish,
                suggestion.reasons,
                self._ranking.find_similar_dishes(suggestion.dish, MAX_SIMILAR_LINKS),
            )
            for suggestion in self._ranking.suggest_dishes()
        ]

    @cached_property
    def unconfirmed_suggestions(self) -> list[MenuEntry]:
        """Dishes that probably meet the diets, to fill the places that confirmed dishes leave."""
        count = SUGGESTION_COUNT - self.confirmed_count
        if count <= 0 or not (self.diets and self._policy.suggests_dishes):
            return []
        excluded_ids = [
            dish.id
            for dish in self._available_dishes
            if dish.id in self._confirmed_ids or not self._is_probably_suitable(dish)
        ]
        ranking = self._rank_with(required_tag_ids=(), excluded_ids=excluded_ids)
        return self._build_entries(ranking.suggest_dishes(count))

    @cached_property
    def companion_dishes(self) -> list[MenuEntry]:
        """Dishes to go with the current meal, other than the suggestions or a second main."""
        if not self._current_meal:
            return []
        menu, meal_ids = self._ranker.menu, list(self._current_meal)
        is_main = menu.mask_courses(Course.MAIN)
        main_ids = menu.ids[is_main].tolist() if is_main[menu.find_rows(meal_ids)].any() else []
        ranking = self._rank_with(basket_ids=meal_ids, excluded_ids=[*self._top_ids, *main_ids])
        return self._build_entries(ranking.suggest_dishes(MAX_COMPANION_DISHES))

    @cached_property
    def untried_dish(self) -> MenuEntry | None:
        shown_ids = [*self._top_ids, *(entry.dish.id for entry in self.companion_dishes)]
        suggestion = self._ranking.suggest_untried_dish(shown_ids)
        return self._build_entry(suggestion.dish, suggestion.reasons) if suggestion else None

    @cached_property
    def marks(self) -> list[DishMark]:
        return list_marks(self._visitor, self.restaurant, MAX_LISTED_MARKS) if self._visitor else []

    @cached_property
    def index(self) -> list[MenuSection]:
        """The first section of each category, and the first of the rest of the menu."""
        starts = [section for section in self._sections if not section.is_continuation]
        remainder = [section for section in starts if section.is_remainder]
        return [section for section in starts if not section.is_remainder] + remainder[:1]

    def build_page_context(self, page_number: str | None) -> dict[str, Any]:
        """Return one page of the full menu. An invalid `page_number` gives the nearest page."""
        page_count = self._sections[-1].page_number if self._sections else 1
        page = Paginator(range(page_count), 1).get_page(page_number)
        sections = [
            (section, list(map(self._build_entry, section.dishes)))
            for section in self._sections
            if section.page_number == page.number
        ]
        canonical_query = f"?page={page.number}" if page.number > 1 else ""
        return {"page": page, "sections": sections, "canonical_query": canonical_query}

    def find_entry(self, dish_id: int | None) -> MenuEntry | None:
        dish = self._ranker.menu.find_dish(dish_id) if dish_id else None
        return self._build_entry(dish) if dish else None

    def search_dishes(self, text: str) -> list[MenuEntry]:
        """Return the dishes that contain every word of `text`, with confirmed dishes first."""
        search_text = normalize_name(text)
        matches = self._rank_with(search_text=search_text).suggest_dishes(MAX_SEARCH_RESULTS)
        if self.diets:
            unconfirmed = self._rank_with(
                search_text=search_text, required_tag_ids=(), excluded_ids=self._confirmed_ids
            )
            matches += unconfirmed.suggest_dishes(MAX_SEARCH_RESULTS - len(matches))
        return self._build_entries(matches)

    def list_similar_dishes(self, entry: MenuEntry) -> list[MenuEntry]:
        """Return dishes like `entry`: confirmed ones, or any if `entry` is itself unconfirmed."""
        ranking = self._rank_with(required_tag_ids=()) if entry.unconfirmed_diets else self._ranking
        return self._build_entries(ranking.suggest_similar_dishes(entry.dish))

    @cached_property
    def _query(self) -> DishQuery:
        visitor_key = self._visitor.key if self._visitor else None
        return build_dish_query(visitor_key, required_tag_ids=self.visit_diet_ids)

    @cached_property
    def _ranking(self) -> DishRanking:
        return self._policy.rank_dishes(self._query)

    @cached_property
    def _sections(self) -> list[MenuSection]:
        return paginate_menu(self._available_dishes, self._confirmed_ids)

    @cached_property
    def _top_ids(self) -> Collection[int]:
        return self._shown_ids or [entry.dish.id for entry in self.suggestions]

    @cached_property
    def _confirmed_ids(self) -> set[int]:
        menu = self._ranker.menu
        return set(menu.ids[menu.mask_available(self._query.required_tag_ids)].tolist())

    @cached_property
    def _current_meal(self) -> dict[int, int]:
        """The order id of each dish in the current meal. Empty while learning is off."""
        marks = self.marks if self.can_mark else []
        return {mark.dish_id: mark.order_id for mark in marks if mark.is_in_current_meal}

    @cached_property
    def _restaurant_diet_keys(self) -> set[str]:
        return set(self.restaurant.tags.filter(facet=Facet.DIET).values_list("key", flat=True))

    def _rank_with(self, **query_changes: Any) -> DishRanking:
        return self._policy.rank_dishes(replace(self._query, **query_changes))

    def _is_probably_suitable(self, dish: MenuItem) -> bool:
        keys = {diet.key for diet in self.diets if diet.pk not in dish.tag_ids}
        text = f"{dish.name} {dish.category} {dish.description}"
        return keys <= get_menu_lexicon().find_probable_diets(text, self._restaurant_diet_keys)

    def _build_entries(self, suggestions: Iterable[DishSuggestion]) -> list[MenuEntry]:
        return [self._build_entry(item.dish, item.reasons) for item in suggestions]

    def _build_entry(
        self,
        dish: MenuItem,
        reasons: Iterable[DishReason] = (),
        similar_dishes: Sequence[MenuItem] = (),
    ) -> MenuEntry:
        return MenuEntry(
            dish,
            price_label=format_dish_price(dish),
            reasons=format_dish_reasons(reasons),
            similar_dishes=similar_dishes,
            unconfirmed_diets=[diet.name for diet in self.diets if diet.pk not in dish.tag_ids],
            marked_order_id=self._current_meal.get(dish.id),
        )


def _load_diets(tag_ids: Iterable[int]) -> list[Tag]:
    """Return the diets among `tag_ids`. Other must-haves concern the restaurant, not its dishes."""
    ids = list(tag_ids)
    return list(Tag.objects.filter(pk__in=ids, facet=Facet.DIET)) if ids else []
