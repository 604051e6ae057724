from html.parser import HTMLParser

import pytest
from django.test import Client
from django.urls import reverse

from tests.support.factories import UserFactory


class FormValues(HTMLParser):
    """What a browser would send for a page's fields, untouched."""

    def __init__(self, html):
        super().__init__()
        self.values, self.open = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag in ("select", "textarea"):
            self.open = (tag, attrs.get("name"))
        elif tag == "option" and "selected" in attrs:
            self.values[self.open[1]] = attrs["value"]
        elif tag == "input" and attrs.get("type") == "checkbox":
            self.values.update({attrs["name"]: "on"} if "checked" in attrs else {})
        elif tag == "input" and attrs.get("type") != "submit" and "name" in attrs:
            self.values[attrs["name"]] = attrs.get("value", "")

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


class Operator(Client):
    def url(self, subject, view):
        meta = subject._meta
        row = [] if isinstance(subject, type) else [subject.pk]
        return reverse(f"admin:{meta.app_label}_{meta.model_name}_{view}", args=row)

    def open_form(self, subject):
        """Load the form now; the returned function sends it, with some fields changed."""
        url = self.url(subject, "add" if isinstance(subject, type) else "change")
        loaded = FormValues(self.get(url).text).values
        return lambda **typed: self.post(url, loaded | typed)

    def save(self, subject, /, **typed):
        response = self.open_form(subject)(**typed)
        assert response.status_code == 302, response.context["errors"]

    def refused(self, subject, /, **typed):
        return self.open_form(subject)(**typed).context["adminform"].form.errors

    def remove(self, row):
        return self.post(self.url(row, "delete"), {"post": "yes"}, follow=True)

    def act(self, action, *rows, **typed):
        url = self.url(type(rows[0]), "changelist")
        chosen = {"action": action, "_selected_action": [row.pk for row in rows]}
        assert 'name="confirmed"' in self.post(url, chosen).text
        done = self.post(url, {**chosen, **typed, "confirmed": "yes"}, follow=True)
        return [str(message) for message in done.context["messages"]]


@pytest.fixture
def operator(db):
    client = Operator()
    client.user = UserFactory(username="root", is_staff=True, is_superuser=True)
    client.force_login(client.user, "django.contrib.auth.backends.ModelBackend")
    return client
