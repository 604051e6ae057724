"""Test cases: the list, a case's page, and their forms."""

from pages.cases import editing, reading

# Editing first, or `cases/new` would be read as a ref.
urlpatterns = [*editing.urlpatterns, *reading.urlpatterns]
