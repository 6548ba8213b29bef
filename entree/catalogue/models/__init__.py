from entree.catalogue.models.batches import Batch, StagedModel
from entree.catalogue.models.cities import City, CityAlias
from entree.catalogue.models.dishes import Category, CategoryAlias, Dish, DishTag
from entree.catalogue.models.inferences import Inference
from entree.catalogue.models.journal import CityChange
from entree.catalogue.models.restaurants import Restaurant, RestaurantAlias, RestaurantTag
from entree.catalogue.models.synonyms import Synonym
from entree.catalogue.models.tags import Tag, TagAlias
from entree.catalogue.models.tombstones import Tombstone

__all__ = [
    "Batch",
    "Category",
    "CategoryAlias",
    "City",
    "CityAlias",
    "CityChange",
    "Dish",
    "DishTag",
    "Inference",
    "Restaurant",
    "RestaurantAlias",
    "RestaurantTag",
    "StagedModel",
    "Synonym",
    "Tag",
    "TagAlias",
    "Tombstone",
]
