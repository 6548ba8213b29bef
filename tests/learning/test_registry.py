from datetime import timedelta

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from entree.learning.models import ModelKind, ModelVersion
from entree.learning.registry import load_live_arrays, load_live_model
from recommender.model import RestaurantModel
from tests.learning.helpers import add_version, get_serving_version_id


def roll_back(**options):
    call_command("rollback", city="testville", **options)


def get_statuses(*versions):
    return [ModelVersion.objects.get(pk=version.pk).status for version in versions]


def test_register_version_serves_without_a_restart(city):
    assert get_serving_version_id(city) is None
    assert add_version(city).pk == get_serving_version_id(city)
    assert add_version(city).pk == get_serving_version_id(city)


def test_register_version_rejects_failed_and_non_finite_models(city):
    good = add_version(city)
    assert add_version(city, passed=False).status == "rejected"
    assert "not finite" in add_version(city, action_shares=np.array([np.nan])).reason
    assert get_serving_version_id(city) == good.pk


def test_rollback_holds_until_released(city):
    first, _ = add_version(city), add_version(city)
    roll_back()
    newest = add_version(city)
    assert get_serving_version_id(city) == first.pk
    roll_back(release=True)
    assert get_serving_version_id(city) == newest.pk


def test_release_restores_the_version_that_was_rolled_back(city):
    first, second, third = (add_version(city) for _ in range(3))
    roll_back()
    roll_back()
    assert get_serving_version_id(city) == first.pk
    roll_back(release=True)
    assert get_statuses(first, second, third) == ["retired", "retired", "live"]


def test_rollback_returns_to_the_version_that_served_last(city):
    held, rolled_back = add_version(city), add_version(city)
    roll_back()
    never_served, newest = add_version(city), add_version(city)
    roll_back(release=True)
    assert get_statuses(rolled_back, never_served, newest) == ["retired", "superseded", "live"]
    roll_back()
    assert get_serving_version_id(city) == held.pk


def test_rollback_to_the_same_version_twice_changes_nothing_more(city):
    first, second = add_version(city), add_version(city)
    roll_back(to=first.pk)
    roll_back(to=first.pk)
    assert get_statuses(first, second) == ["live", "waiting"]


def test_rollback_without_a_predecessor_is_an_error(city):
    add_version(city)
    with pytest.raises(CommandError, match="no earlier version"):
        roll_back()


def test_rollback_skips_an_incompatible_version(city):
    good, incompatible = add_version(city), add_version(city, format=np.array(99))
    add_version(city)
    with pytest.raises(CommandError, match="no usable version"):
        roll_back(to=incompatible.pk)
    roll_back()
    assert get_serving_version_id(city) == good.pk


def test_load_live_model_replaces_corrupt_versions(city):
    good, inconsistent = add_version(city), add_version(city, ids=np.arange(3))
    damaged = add_version(city)
    ModelVersion.objects.filter(pk=damaged.pk).update(arrays=b"not arrays")
    assert get_serving_version_id(city) == good.pk
    assert get_statuses(inconsistent, damaged) == ["corrupt", "corrupt"]


def test_load_live_model_skips_an_incompatible_version_without_writing(city):
    good, incompatible = add_version(city), add_version(city, format=np.array(99))
    assert get_serving_version_id(city) == good.pk
    assert load_live_arrays(city.pk, ModelKind.RESTAURANTS)["format"] != 99
    assert get_statuses(good, incompatible) == ["retired", "live"]


@pytest.mark.parametrize("error_class", [KeyError, IndexError, TypeError, ValueError])
def test_load_live_model_survives_a_bug_in_the_deserializer(city, error_class):
    def deserialize_with_bug(arrays):
        raise error_class("renamed_field")

    version = add_version(city)
    assert load_live_model(city.pk, ModelKind.RESTAURANTS, deserialize_with_bug) is None
    live_id, _ = load_live_model(city.pk, ModelKind.RESTAURANTS, RestaurantModel.from_arrays)
    assert live_id == version.pk


def test_pruning_keeps_the_newest_versions_and_the_last_of_earlier_days(city, settings):
    settings.ENTREE_KEEP_VERSIONS = 2
    _, yesterday = add_version(city), add_version(city)
    ModelVersion.objects.update(created_at=timezone.now() - timedelta(days=1))
    today = [add_version(city) for _ in range(6)]
    assert set(ModelVersion.objects.all()) == {yesterday, *today[-3:]}
