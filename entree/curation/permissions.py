"""The Curators group, which may edit the catalogue but sees neither people nor settings."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db.migrations.state import StateApps
from django.db.models import Q

CURATORS_GROUP_NAME = "Curators"
_EDITABLE_APP_LABELS = ("catalogue", "imports")
_GUIDE_MODELS = ("datasource", "editoriallist", "listentry", "photo", "reviewlink")
_CURATION_CODENAMES = ("view_dashboard", "view_merge", "change_merge")


def grant_curator_permissions(**signal_arguments: Any) -> None:
    """Receive `post_migrate`, so that the group gains the permissions of new models."""
    migrated_apps = signal_arguments.get("apps", apps)
    if (
        isinstance(migrated_apps, StateApps)
        and "permission" not in migrated_apps.all_models["auth"]
    ):
        return
    # Django creates each app's permissions on the same signal, possibly after this receiver.
    for label in (*_EDITABLE_APP_LABELS, "curation", "guide"):
        create_permissions(apps.get_app_config(label), verbosity=0, apps=migrated_apps)
    ensure_curators_group()


def ensure_curators_group() -> Group:
    permissions = Permission.objects.filter(
        Q(content_type__app_label__in=_EDITABLE_APP_LABELS)
        | Q(content_type__app_label="curation", codename__in=_CURATION_CODENAMES)
        | Q(content_type__app_label="guide", content_type__model__in=_GUIDE_MODELS)
    )
    group, _ = Group.objects.get_or_create(name=CURATORS_GROUP_NAME)
    group.permissions.add(*permissions)
    return group
