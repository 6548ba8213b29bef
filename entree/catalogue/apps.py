from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate


class CatalogueConfig(AppConfig):
    name = "entree.catalogue"

    def ready(self) -> None:
        import_module("entree.catalogue.invalidation")  # connects its signal receivers
        post_migrate.connect(_install_vocabulary, sender=self)


def _install_vocabulary(sender: AppConfig, **_: Any) -> None:
    # The table does not exist after migrating backwards.
    if sender.get_model("ShippedName")._meta.db_table in connection.introspection.table_names():
        import_module("entree.catalogue.default_vocabulary").install_vocabulary()
