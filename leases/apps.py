from importlib import import_module

from django.apps import AppConfig


class LeasesConfig(AppConfig):
    name = "leases"

    def ready(self) -> None:
        import_module("leases.receivers")
