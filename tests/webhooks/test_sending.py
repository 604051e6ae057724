"""Retries, and receivers that misbehave. Each delivery goes to a receiver that the test starts."""

import ssl
import subprocess

import pytest

from hosting import retention
from operations.fields import stamp
from tests.support.races import staged
from tests.support.receiver import Receiver, send_due
from tests.support.services import eventually
from workspaces.webhooks import addresses, sending, transport


def latest(api, hook):
    return api.list_deliveries(webhook_id=hook["id"])["items"][0]


def try_url(api, url):
    hook = api.create_webhook(url=url)
    api.ping_webhook(webhook_id=hook["id"])
    send_due()
    return latest(api, hook)


def test_failures_back_off_then_give_up_and_can_be_sent_again(clock, boss, receiver, hook):
    receiver.status = 503
    boss.ping_webhook(webhook_id=hook["id"])
    send_due()
    for attempts, pause in enumerate(sending.BACK_OFF, 1):
        assert latest(boss, hook)["next_attempt_at"] == stamp(clock.now + pause)
        clock.advance(seconds=pause.total_seconds() - 1)
        send_due()
        assert len(receiver.received) == attempts
        clock.advance(seconds=1)
        send_due()
    clock.advance(days=1)
    send_due()
    failed = latest(boss, hook)
    assert (failed["state"], failed["status"], failed["attempts"]) == ("failed", 503, 9)

    receiver.status = 200
    boss.resend_delivery(webhook_id=hook["id"], delivery_id=failed["id"])
    send_due()
    send_due()
    assert (latest(boss, hook)["state"], latest(boss, hook)["error"]) == ("delivered", None)
    sent = [(request.headers["webhook-id"], request.body) for request in receiver.received]
    assert sent == [(failed["message_id"], sent[0][1])] * 10


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_is_a_failure_and_is_not_followed(boss, receiver, status):
    receiver.status = status
    assert "not followed" in try_url(boss, f"{receiver.url}/in")["error"]
    assert [request.path for request in receiver.received] == ["/in"]


def test_gone_disables_the_webhook(boss, receiver):
    receiver.status = 410
    assert try_url(boss, receiver.url)["state"] == "failed"
    assert not boss.list_webhooks()["items"][0]["enabled"]
    assert boss.list_log()["items"][0]["action"] == "webhook.disabled"


@pytest.mark.parametrize(("path", "cause"), [("slow", "in time"), ("silent", "closed")])
def test_a_dripped_or_missing_answer_is_retried(monkeypatch, boss, receiver, path, cause):
    if path == "slow":
        monkeypatch.setattr(transport, "TIMEOUT_SECONDS", 0.3)
    delivery = try_url(boss, f"{receiver.url}/{path}")
    assert (delivery["state"], delivery["status"]) == ("pending", None)
    assert cause in delivery["error"]


def test_the_address_that_is_judged_is_the_one_connected_to(settings, monkeypatch, boss, receiver):
    """Only the stand-in resolver knows this name, so a second look-up could not find it."""
    host = f"hooks.invalid:{receiver.server_port}"
    hook = boss.create_webhook(url=f"http://{host}")
    monkeypatch.setattr(addresses, "resolve", lambda name: ["127.0.0.1"])
    boss.ping_webhook(webhook_id=hook["id"])
    send_due()
    settings.DIBS_WEBHOOK_NETWORKS = []
    boss.ping_webhook(webhook_id=hook["id"])
    send_due()
    assert "127.0.0.1 is not a public address" in latest(boss, hook)["error"]
    assert [request.headers["Host"] for request in receiver.received] == [host]


def test_https_needs_a_trusted_certificate(monkeypatch, tmp_path, boss, receiver):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Receiver(tls) as secure:
        assert "certificate verify failed" in try_url(boss, secure.url)["error"]
        assert secure.received == []
        monkeypatch.setattr(
            transport, "tls", lambda: ssl.create_default_context(cafile=certificate)
        )
        assert try_url(boss, secure.url)["state"] == "delivered"


def test_a_webhook_has_one_sender_until_that_is_presumed_dead(clock, boss, hook):
    boss.ping_webhook(webhook_id=hook["id"])
    assert (sending.hand_out_turns(), sending.hand_out_turns()) == ([hook["id"]], [])
    clock.advance(minutes=1)
    assert sending.hand_out_turns() == [hook["id"]]


def test_senders_never_take_all_the_workers_threads(settings, boss, receiver):
    settings.DIBS_WEBHOOK_SENDERS = 2
    for _ in range(3):
        boss.create_webhook(url=receiver.url)
    boss.start_work(target="WEB")
    assert [len(sending.hand_out_turns()) for _ in range(2)] == [2, 0]


def test_old_deliveries_are_forgotten(clock, boss, hook):
    boss.ping_webhook(webhook_id=hook["id"])
    clock.advance(days=30, seconds=1)
    kept = boss.ping_webhook(webhook_id=hook["id"])
    retention.prune(clock.now)
    assert boss.list_deliveries(webhook_id=hook["id"])["items"] == [kept]


@pytest.mark.only_on("postgresql")
@pytest.mark.parametrize("order", [1, -1])
def test_deleting_a_webhook_never_fails_a_claim(
    transactional_db, boss, alpha, receiver, hook, order
):
    calls = [
        lambda: boss.delete_webhook(webhook_id=hook["id"]),
        lambda: alpha.start_work(target="WEB"),
    ]
    deleted, started = staged(*calls[::order])[::order]
    assert (deleted["deleted"], started["claim"]["state"]) == (
        f"webhook:{hook['id']}",
        "in_execution",
    )
    send_due()
    assert receiver.received == []


@pytest.mark.slow
def test_a_real_worker_sends_past_slow_receivers(request, installation, receiver):
    """In SQLite's pass the worker is the server's own; in PostgreSQL's it runs on Redis."""
    installation.env["DIBS_WEBHOOK_NETWORKS"] = "127.0.0.1"
    on_redis = bool(installation.env["DIBS_DATABASE_URL"])
    if on_redis:
        redis = request.getfixturevalue("redis_server")
        installation.env["DIBS_REDIS_URL"] = redis.url
        redis.stop()
    key = installation.owner_key()
    installation.serve()

    def call(method, path, **body):
        status, reply = installation.request(method, f"/api/v1{path}", key, body or None)
        assert status < 300, reply
        return reply

    slow = [call("POST", "/webhooks", url=f"{receiver.url}/slow") for _ in range(6)]
    call("POST", "/projects", key="WEB", name="Web")
    call("POST", "/claims", target="WEB", session_id="s")
    quick = call("POST", "/webhooks", url=receiver.url)
    if on_redis:
        redis.start()
        installation.start("worker")
        installation.start("beat")
    eventually(lambda: len(receiver.received) >= len(slow), what="the slow deliveries to start")
    call("POST", f"/webhooks/{quick['id']}/ping")
    eventually(lambda: "/" in [request.path for request in receiver.received])
    receiver.may_finish.set()
    for hook in slow:
        path = f"/webhooks/{hook['id']}/deliveries?state=delivered"
        [delivery] = eventually(lambda path=path: call("GET", path)["items"])
        assert delivery["attempts"] == 1  # it was still being sent when the quick one arrived
