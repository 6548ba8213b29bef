"""Re-ranking of scored dishes into a meal: a main course first, then variety."""

from collections.abc import Hashable, Iterable

import numpy as np

from recommender.dishes.data import Course, Menu

# Penalties are in log odds, like the scores.
SAME_COURSE_PENALTY = 0.1  # for each selected dish of the same course
SAME_CATEGORY_PENALTY = 0.1  # for each selected dish under the same heading
DUPLICATE_PENALTY = 20  # for a second rice, bread, dessert or drink, unless it is a reorder
# These decide the order on a menu without sales, where all scores are equal.
_COURSE_PENALTIES = {
    Course.MAIN: 0.0,
    Course.STARTER: 0.01,
    Course.SIDE: 0.02,
    Course.DESSERT: 0.03,
    Course.DRINK: 0.25,
    Course.CONDIMENT: 0.5,
}
_SINGLE_DISH_COURSES = (Course.DESSERT, Course.DRINK, Course.CONDIMENT)


class MealComposer:
    """Selects dishes greedily, and penalizes each candidate for what it repeats."""

    def __init__(self, menu: Menu) -> None:
        pairs = list(zip(menu.dishes, menu.courses, strict=True))
        self._is_main = menu.mask_courses(Course.MAIN)
        self._base_penalties = np.array([_COURSE_PENALTIES[course] for course in menu.courses])
        self._course_codes = _encode_labels(menu.courses)
        self._category_codes = _encode_labels(dish.category or dish.id for dish in menu.dishes)
        self._duplicate_codes = _encode_labels(
            course
            if course in _SINGLE_DISH_COURSES
            else (course is not Course.MAIN and dish.dish_type) or dish.id
            for dish, course in pairs
        )

    def compose_meal(
        self,
        scores: np.ndarray,
        size: int,
        *,
        can_lead: np.ndarray,
        was_ordered: np.ndarray,
        basket_rows: np.ndarray,
    ) -> list[int]:
        """Return up to `size` rows, among those whose `scores` are finite.

        The first is the best main course in the mask `can_lead`, unless `basket_rows` holds one.
        """
        scores = scores - self._base_penalties
        duplicate_penalties = DUPLICATE_PENALTY * ~was_ordered
        is_lead = self._is_main & can_lead & np.isfinite(scores)
        needs_main = is_lead.any() and not self._is_main[basket_rows].any()
        rows: list[int] = []
        for _ in range(min(size, np.isfinite(scores).sum())):
            eligible = np.where(is_lead, scores, -np.inf) if needs_main and not rows else scores
            rows.append(row := int(eligible.argmax()))
            scores -= SAME_COURSE_PENALTY * (self._course_codes == self._course_codes[row])
            scores -= SAME_CATEGORY_PENALTY * (self._category_codes == self._category_codes[row])
            scores -= duplicate_penalties * (self._duplicate_codes == self._duplicate_codes[row])
            scores[row] = -np.inf
        return rows


def _encode_labels(labels: Iterable[Hashable]) -> np.ndarray:
    """Return one integer per label, equal for equal `labels`."""
    codes: dict[Hashable, int] = {}
    return np.array([codes.setdefault(label, len(codes)) for label in labels], int)
