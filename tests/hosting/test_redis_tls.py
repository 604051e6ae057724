"""A real Redis over TLS, whose certificate is its own authority and names 127.0.0.1 alone."""

import shutil
import subprocess

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from config import environment
from tests.conftest import skip_without
from tests.support.services import accepts_connections, eventually, free_port


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    if not shutil.which("redis-server"):
        skip_without("Redis")
    folder, port = tmp_path_factory.mktemp("redis"), free_port()
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
    names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    subprocess.run(f"{request} {names}".split(), cwd=folder, check=True, capture_output=True)
    tls = f"--tls-port {port} --tls-cert-file ca.pem --tls-key-file key.pem --tls-auth-clients no"
    command = f"redis-server --bind 127.0.0.1 --port 0 {tls}".split()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        eventually(lambda: accepts_connections(port), what="Redis")
        yield port, folder / "ca.pem"
        process.kill()


def connect(monkeypatch, url):
    monkeypatch.setenv("DIBS_REDIS_URL", url)
    address, tls = environment.broker(environment.redis_url())
    app = Celery(set_as_current=False, broker=address, broker_use_ssl=tls)
    with app.connection() as connection:
        return connection.ensure_connection(max_retries=0).default_channel.client.ping()


@pytest.mark.parametrize(
    "url",
    [
        "rediss://127.0.0.1:{}/0",
        "rediss://localhost:{}/0?ssl_ca_certs={}",
        "redis://localhost:{}/0?ssl_ca_certs={}",
    ],
)
def test_an_unknown_authority_or_another_name_is_refused(monkeypatch, tls_redis, url):
    with pytest.raises(OperationalError, match="certificate verify failed"):
        connect(monkeypatch, url.format(*tls_redis))


def test_a_private_authority_is_named_in_the_url_or_the_environment(monkeypatch, tls_redis):
    port, authority = tls_redis
    assert connect(monkeypatch, f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={authority}")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert connect(monkeypatch, f"rediss://127.0.0.1:{port}/0")


@pytest.mark.only_on("sqlite")
@pytest.mark.slow
def test_the_worker_and_beat_check_it_whatever_another_project_has_set(installation, tls_redis):
    installation.env["DIBS_REDIS_URL"] = f"rediss://127.0.0.1:{tls_redis[0]}/0"
    installation.env["CELERY_BROKER_URL"] = "memory://"
    for process in [installation.start("worker"), installation.start("beat")]:
        eventually(lambda log=process.log: "certificate verify failed" in log.read_text())
        process.kill()
