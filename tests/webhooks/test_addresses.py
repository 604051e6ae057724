"""The guard, on addresses alone: nothing here opens a connection or looks up a name."""

from ipaddress import ip_network

import pytest
from django.core.exceptions import ImproperlyConfigured

from config import environment
from workspaces.webhooks.addresses import BadDestination, allowed_among, check_url, is_allowed

PUBLIC = ["11.22.33.44", "172.32.0.1", "2a00::1", "::ffff:11.22.33.44", "64:ff9b::b16:212c"]
NOT_PUBLIC = """
    127.0.0.1 127.255.0.9 0.0.0.0 10.1.2.3 172.16.0.1 172.31.255.255 192.168.1.1 169.254.1.1
    100.64.0.1 192.0.0.100 198.18.0.1 192.0.2.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%1 fc00::1 fd12::1 fec0::1 ff0e::1 2001:db8::1 2001::1
    ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::
"""


def test_only_public_addresses_are_allowed():
    assert list(filter(is_allowed, NOT_PUBLIC.split() + PUBLIC)) == PUBLIC


def test_the_operator_allows_just_the_named_networks(settings):
    settings.DIBS_WEBHOOK_NETWORKS = [ip_network("10.1.0.0/16"), ip_network("::1")]
    assert list(filter(is_allowed, NOT_PUBLIC.split())) == ["10.1.2.3", "::1"]


def test_of_a_hosts_addresses_only_the_allowed_are_used():
    assert allowed_among(["10.0.0.1", PUBLIC[0], "::1"]) == [PUBLIC[0]]
    with pytest.raises(BadDestination, match=r"10\.0\.0\.1 .* DIBS_WEBHOOK_NETWORKS"):
        allowed_among(["10.0.0.1", "::1"])


@pytest.mark.parametrize(
    ("authority", "cause"),
    [
        *[
            (host, "not a public address")
            for host in ("127.1", "0x7f.1", "2130706433", "[::1]:80", "LOCALHOST.", "a.localhost")
        ],
        ("me:word@hooks.invalid", "user and password"),
        ("hooks.invalid:99999", "host or port"),
        ("hooks.invalid:0", "host or port"),
        ("hooks..invalid", "host or port"),
    ],
)
def test_a_url_that_is_plainly_wrong_is_refused_at_once(authority, cause):
    with pytest.raises(BadDestination, match=cause):
        check_url(f"https://{authority}/in")


def test_the_setting_is_read_or_refused_by_name(monkeypatch):
    monkeypatch.setenv("NETWORKS", "10.1.2.3/8, ::1")
    assert environment.networks("NETWORKS") == [ip_network("10.0.0.0/8"), ip_network("::1")]
    monkeypatch.setenv("NETWORKS", "yes")
    with pytest.raises(ImproperlyConfigured, match=r"NETWORKS .*'yes'"):
        environment.networks("NETWORKS")
