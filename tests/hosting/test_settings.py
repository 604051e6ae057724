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


@pytest.mark.parametrize("query", ["ssl_cert_reqs=requierd", "ssl_ca_certs=/no/such.pem"])
def test_a_mistake_in_redis_tls_is_refused(query):
    with pytest.raises(ImproperlyConfigured, match="DIBS_REDIS_URL: ssl_"):
        environment.broker(f"rediss://127.0.0.1/0?{query}")


@pytest.mark.parametrize("weak", ["changeme", "0123456789" * 4 + "012345678", "ab" * 30])
def test_a_guessable_secret_key_is_refused(monkeypatch, tmp_path, weak):
    (tmp_path / "secret_key").write_text(weak)
    with pytest.raises(ImproperlyConfigured, match="secret_key must"):
        environment.secret_key(tmp_path)
    monkeypatch.setenv("DIBS_SECRET_KEY", weak)
    with pytest.raises(ImproperlyConfigured, match="DIBS_SECRET_KEY must") as refused:
        environment.secret_key(tmp_path)
    assert weak not in str(refused.value)
    monkeypatch.setenv("DIBS_SECRET_KEY", "0123456789" * 5)
    assert environment.secret_key(tmp_path) == "0123456789" * 5


def test_an_old_sqlite_is_named_and_matters_only_if_used(monkeypatch, tmp_path):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    monkeypatch.setenv("DIBS_DATABASE_URL", "")
    with pytest.raises(ImproperlyConfigured, match=r"SQLite 3\.35 or later.* 3\.34\.1"):
        environment.database(tmp_path)
    monkeypatch.setenv("DIBS_DATABASE_URL", "postgresql://127.0.0.1/dibs")
    assert environment.database(tmp_path)["NAME"] == "dibs"
