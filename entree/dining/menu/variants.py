"""How dishes are suggested to one visitor, which an experiment may change."""

from dataclasses import dataclass, replace

from entree.accounts.models import Visitor
from entree.dining.experiments import get_running_experiment
from entree.dining.menu.cache import MenuVersion, get_menu_ranker, get_version_ranker
from entree.experiments.models import Variant
from entree.learning.models import ModelKind
from recommender.dishes.ranking import DishQuery, DishRanker, DishRanking


@dataclass(frozen=True)
class DishPolicy:
    ranker: DishRanker
    enrollment_id: int | None = None
    variant: Variant | None = None

    @property
    def suggests_dishes(self) -> bool:
        """If false, dishes are shown only in answer to a search."""
        return not (self.variant and self.variant.kind == Variant.Kind.NO_DISHES)

    def rank_dishes(self, query: DishQuery) -> DishRanking:
        if self.variant and self.variant.kind == Variant.Kind.POPULARITY:
            query = replace(query, by_sales=True)
        return self.ranker.rank_dishes(query)


def choose_dish_policy(version: MenuVersion, visitor: Visitor | None) -> DishPolicy:
    """Enroll `visitor` in the city's experiment, if the menu has dishes, and return the policy."""
    ranker = get_menu_ranker(version)
    if not (visitor and len(ranker.menu)):
        return DishPolicy(ranker)
    running = get_running_experiment(version.city_id, version.model_revision)
    if not (running and (assignment := running.enroll_visitor(visitor))):
        return DishPolicy(ranker)
    model_version = assignment.variant.model_version
    if model_version and model_version.kind == ModelKind.DISHES:
        ranker = get_version_ranker(version, model_version)
    return DishPolicy(ranker, *assignment)
