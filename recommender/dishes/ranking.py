"""The ranking of one menu, shared by the pages, the API, retraining and evaluation."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recommender.dishes.data import EMPTY_HISTORY, PRINCIPAL_COURSES, Menu, MenuItem, OrderHistory
from recommender.dishes.explanations import DishExplainer, DishReason, DishReasonKind
from recommender.dishes.features import DishFeature, DishFeatureExtractor
from recommender.dishes.meals import MealComposer
from recommender.dishes.model import DishModel

SUGGESTION_COUNT = 5
MIN_SIMILAR_COSINE = 0.1
# Bonuses are in log odds. A taste filters a newcomer's best sellers; the rest only reorder.
NEWCOMER_TASTE_BONUS = 100
NEWCOMER_LIKED_TAG_BONUS = 1.5
REGULAR_BONUS = 0.7  # for either, since a regular's orders say more


@dataclass(frozen=True, slots=True)
class DishQuery:
    history: OrderHistory = EMPTY_HISTORY
    basket_ids: Sequence[int] = ()
    required_tag_ids: Collection[int] = ()
    excluded_ids: Collection[int] = ()
    tastes: Sequence[str] = ()  # normalized phrases; matching dishes get a bonus
    liked_tags: Sequence[str] = ()  # normalized names; only mains and starters get a bonus
    search_text: str = ""  # normalized words that every result must contain
    by_sales: bool = False  # rank by order counts alone, as an experiment's baseline


@dataclass(frozen=True, slots=True)
class DishSuggestion:
    dish: MenuItem
    reasons: list[DishReason]


class DishRanker:
    """Expensive to construct and cheap to query, so cache one per menu.

    `order_counts`, by dish id, bases claims about sales on orders that `model` has not counted.
    """

    def __init__(
        self, menu: Menu, model: DishModel, order_counts: Mapping[int, int] | None = None
    ) -> None:
        self.menu = menu
        self.scoring_model = model.scoring_model
        self.extractor = DishFeatureExtractor(menu, model.sales, model.factors)
        self.meal_composer = MealComposer(menu)
        given_counts = [(order_counts or {}).get(dish.id, 0) for dish in menu.dishes]
        self.order_counts = np.maximum(self.extractor.order_counts, given_counts)

    def rank_dishes(self, query: DishQuery) -> DishRanking:
        return DishRanking(self, query)


class DishRanking:
    """The `scores` and the `is_candidate` mask of a menu's rows for one query."""

    def __init__(self, ranker: DishRanker, query: DishQuery) -> None:
        self._menu = menu = ranker.menu
        self._meal_composer = None if query.search_text else ranker.meal_composer
        self._basket_rows = menu.find_rows(query.basket_ids)
        features = ranker.extractor.extract_features(query.history, self._basket_rows)
        self.scores = ranker.scoring_model.compute_scores(features)
        if query.by_sales:
            self.scores = np.log1p(ranker.order_counts)
        self._was_ordered = features[DishFeature.WAS_ORDERED] > 0
        self.is_candidate = menu.mask_available(query.required_tag_ids)
        self.is_candidate[menu.find_rows([*query.basket_ids, *query.excluded_ids])] = False
        if query.search_text:
            self.is_candidate &= menu.search_index.match_phrase(
                query.search_text, as_substrings=True
            )
        self._can_lead = self.is_candidate
        taste_masks = self._add_taste_bonuses(query)
        self._explainer = DishExplainer(
            ranker.extractor, ranker.order_counts, query.history, self._basket_rows, taste_masks
        )

    def sort_rows(self, *, only_untried: bool = False) -> np.ndarray:
        """Return all candidates: a meal of five, then the rest by score. A search has no meal."""
        rows = self._sort_by_score(only_untried=only_untried)
        if not self._meal_composer:
            return rows
        scores = np.full(len(self._menu), -np.inf)
        scores[rows] = self.scores[rows]
        meal_rows = self._meal_composer.compose_meal(
            scores,
            SUGGESTION_COUNT,
            can_lead=self._can_lead,
            was_ordered=self._was_ordered,
            basket_rows=self._basket_rows,
        )
        scores[meal_rows] = -np.inf
        return np.concatenate([np.array(meal_rows, int), rows[np.isfinite(scores[rows])]])

    def get_top_ids(self) -> list[int]:
        """Return the ids of the dishes that `suggest_dishes` returns by default."""
        return self._menu.ids[self.sort_rows()[:SUGGESTION_COUNT]].tolist()

    def suggest_dishes(
        self, count: int = SUGGESTION_COUNT, *, only_untried: bool = False
    ) -> list[DishSuggestion]:
        rows = self.sort_rows(only_untried=only_untried)[:count]
        return [self._build_suggestion(row) for row in rows.tolist()]

    def suggest_untried_dish(self, excluded_ids: Collection[int]) -> DishSuggestion | None:
        """Return a regular's best untried main or starter outside `excluded_ids`, if any."""
        if not self._was_ordered.any():
            return None
        rows = self._sort_by_score(only_untried=True)
        rows = rows[self._menu.mask_courses(*PRINCIPAL_COURSES)[rows]].tolist()
        remaining_rows = (row for row in rows if self._menu.dishes[row].id not in excluded_ids)
        return next(map(self._build_suggestion, remaining_rows), None)

    def find_similar_dishes(
        self, dish: MenuItem, count: int = SUGGESTION_COUNT, *, only_untried: bool = False
    ) -> list[MenuItem]:
        """Return the candidates most similar to `dish`, by cosine and then by score."""
        dish_row = self._menu.row_by_id[dish.id]
        cosines = self._menu.compute_similarities(dish_row).round(6)
        rows = self._sort_by_score(only_untried=only_untried)
        rows = rows[(cosines[rows] > MIN_SIMILAR_COSINE) & (rows != dish_row)]
        nearest_rows = rows[(-cosines[rows]).argsort(kind="stable")[:count]]
        return [self._menu.dishes[row] for row in nearest_rows.tolist()]

    def suggest_similar_dishes(
        self, dish: MenuItem, count: int = SUGGESTION_COUNT, *, only_untried: bool = False
    ) -> list[DishSuggestion]:
        reason = DishReason(DishReasonKind.SIMILAR, dish.name)
        similar = self.find_similar_dishes(dish, count, only_untried=only_untried)
        return [self._build_suggestion(self._menu.row_by_id[other.id], reason) for other in similar]

    def _add_taste_bonuses(self, query: DishQuery) -> dict[str, np.ndarray]:
        """Raise the scores of matching dishes, and return a mask of them for each phrase."""
        if not query.tastes and not query.liked_tags:
            return {}
        is_regular, match_phrase = self._was_ordered.any(), self._menu.search_index.match_phrase
        is_principal = self._menu.mask_courses(*PRINCIPAL_COURSES)
        taste_masks = {taste: match_phrase(taste) for taste in query.tastes}
        tag_masks = {name: match_phrase(name) & is_principal for name in query.liked_tags}
        matches_taste = np.any(list(taste_masks.values()), axis=0)
        matches_tag = np.any(list(tag_masks.values()), axis=0)
        self.scores += (REGULAR_BONUS if is_regular else NEWCOMER_TASTE_BONUS) * matches_taste
        self.scores += (REGULAR_BONUS if is_regular else NEWCOMER_LIKED_TAG_BONUS) * matches_tag
        if not is_regular and (matches_taste & self.is_candidate).any():
            self._can_lead = matches_taste & self.is_candidate
        return tag_masks | taste_masks

    def _sort_by_score(self, *, only_untried: bool) -> np.ndarray:
        mask = self.is_candidate & ~self._was_ordered if only_untried else self.is_candidate
        rows = mask.nonzero()[0]
        return rows[(-self.scores[rows]).argsort(kind="stable")]

    def _build_suggestion(self, row: int, *leading_reasons: DishReason) -> DishSuggestion:
        reasons = self._explainer.explain_row(row, leading_reasons)
        return DishSuggestion(self._menu.dishes[row], reasons)
