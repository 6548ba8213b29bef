from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "entree.accounts"

    def ready(self) -> None:
        import_module("entree.accounts.signals")
