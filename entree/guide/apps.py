from importlib import import_module

from django.apps import AppConfig


class GuideConfig(AppConfig):
    name = "entree.guide"

    def ready(self) -> None:
        import_module("entree.guide.signals")  # connects its receivers
