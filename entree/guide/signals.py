"""Receivers that credit imported data and keep each restaurant's cover photograph current."""

from typing import Any

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from entree.catalogue.models import Restaurant
from entree.guide.models import DataSource, Photo
from entree.imports.profiles import Profile, profile_imported


@receiver(profile_imported)
def _credit_source(profile: Profile, **_: Any) -> None:
    if profile.credit:
        DataSource.objects.get_or_create(name=profile.name, defaults=profile.credit.model_dump())


@receiver([post_save, post_delete], sender=Photo)
def _update_cover_photo(instance: Photo, **_: Any) -> None:
    photos = Photo.objects.filter(restaurant=instance.restaurant_id)
    key = photos.values_list("key", flat=True).first() or ""
    restaurants = Restaurant.with_staged.filter(pk=instance.restaurant_id)
    restaurants.exclude(photo_key=key).update(photo_key=key)
