"""Settings: one module a tab."""

from pages.settings import general, github, keys, logs, members, password, webhooks

TABS = (general, members, keys, github, webhooks, logs, password)

urlpatterns = [pattern for tab in TABS for pattern in tab.urlpatterns]
