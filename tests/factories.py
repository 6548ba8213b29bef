"""Invented rows for tests."""

from django.utils.text import slugify

from entree.catalogue.models import City, Restaurant, Tag
from entree.common.text import normalize_name


def make_city(name="Testville", **fields):
    return City.objects.create(name=name, **{"slug": slugify(name), **fields})


def make_tag(name, **fields):
    return Tag.objects.update_or_create(
        key=normalize_name(name), defaults={"name": name, **fields}
    )[0]


def make_restaurant(city, name, tags=(), **fields):
    restaurant = Restaurant.objects.create(city=city, name=name, **{"ref": slugify(name), **fields})
    restaurant.tags.set([make_tag(tag) if isinstance(tag, str) else tag for tag in tags])
    return restaurant
