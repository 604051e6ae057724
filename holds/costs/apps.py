from importlib import import_module

from django.apps import AppConfig


class CostsConfig(AppConfig):
    name = "holds.costs"

    def ready(self) -> None:
        import_module("holds.costs.budgets")
