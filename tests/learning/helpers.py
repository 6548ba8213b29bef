from entree.dining.services import VisitInput, start_visit
from entree.learning.models import ModelKind
from entree.learning.registry import register_version
from recommender.model import RestaurantModel
from recommender.training.validation import TrainingResult, ValidationResult


def add_version(city, passed=True, **arrays):
    """Register an untrained restaurant model, with `arrays` replacing some of its own."""
    validation = ValidationResult(passed, "As the test says.")
    result = TrainingResult({**RestaurantModel().to_arrays(), **arrays}, validation)
    return register_version(city, ModelKind.RESTAURANTS, result)


def get_serving_version_id(city):
    city.refresh_from_db()
    return start_visit(city, VisitInput()).recommender.model_version
