import re

import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from config import environment


def test_the_manual_lists_every_server_setting_and_no_other():
    source = "".join(path.read_text() for path in (settings.ROOT / "config").glob("*.py"))
    manual = (settings.ROOT / "docs" / "production.md").read_text()
    listed = re.findall(r"^\| `(DIBS_\w+)` \|", manual, re.MULTILINE)
    assert set(listed) == set(re.findall(r'\(\s*"(DIBS_\w+)"', source))


@pytest.mark.parametrize(
    ("read", "arguments"),
    [(environment.days, [30]), (environment.choice, ["text", "json"]), (environment.networks, [])],
)
def test_a_bad_value_is_refused_by_its_settings_name(monkeypatch, read, arguments):
    monkeypatch.setenv("DIBS_EXAMPLE", "-1 week")
    with pytest.raises(ImproperlyConfigured, match="DIBS_EXAMPLE must"):
        read("DIBS_EXAMPLE", *arguments)


@pytest.mark.parametrize(
    ("read", "name", "value"),
    [
        (environment.redis_url, "DIBS_REDIS_URL", "localhost:6379"),
        (environment.public_url, "DIBS_PUBLIC_URL", "https://[dibs.example.com"),
        (environment.public_url, "DIBS_PUBLIC_URL", "https://dibs.example.com:port"),
    ],
)
def test_a_bad_url_is_refused_by_its_settings_name(monkeypatch, read, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=f"{name} must"):
        read()
