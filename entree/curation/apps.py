from importlib import import_module

from django.apps import AppConfig
from django.contrib.admin import apps as admin
from django.db.models.signals import post_migrate


class CurationConfig(AppConfig):
    name = "entree.curation"

    def ready(self) -> None:
        import_module("entree.curation.signals")
        permissions = import_module("entree.curation.permissions")
        post_migrate.connect(permissions.grant_curator_permissions, sender=self)


class CuratorsAdminConfig(admin.AdminConfig):
    """Replaces `django.contrib.admin` in `INSTALLED_APPS`."""

    default = False
    default_site = "entree.curation.site.CuratorsSite"
