"""Each module of pages lists its own addresses."""

from django.urls import include, path

MODULES = (
    "accounts",
    "board",
)

urlpatterns = [path("", include(f"pages.{module}")) for module in MODULES]
