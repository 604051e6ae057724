"""`dibs serve`."""

import os
import signal
import socket
import sys
import tempfile
from contextlib import nullcontext

import click

from dibs.server import background
from dibs.server.launcher import server

ANY_ADDRESS = ("0.0.0.0", "::")
GRACE_SECONDS = 10
UNSENT_BYTES = 128 * 1024
OPEN_FILES = 8192


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True)
@click.option("--workers", default=1, type=click.IntRange(1), help="Several need PostgreSQL.")
def serve(host: str, port: int, workers: int) -> None:
    """Migrate, then serve the pages, the API and MCP."""
    name = "127.0.0.1" if host in ANY_ADDRESS else f"[{host}]" if ":" in host else host
    os.environ["DIBS_ALLOWED_HOSTS"] = f"{os.environ.get('DIBS_ALLOWED_HOSTS', '')} {name}"
    with server():
        from django.conf import settings
        from django.db import connection, transaction

        from workspaces.membership import first_owner_token

        if workers > 1 and connection.vendor != "postgresql":
            raise click.UsageError("Several workers need PostgreSQL: set DIBS_DATABASE_URL.")
        listener = listen(host, port)
        url = settings.DIBS_PUBLIC_URL or f"http://{name}:{listener.getsockname()[1]}"
        with transaction.atomic():
            token = first_owner_token()
        connection.close()
        click.echo(f"Dibs is serving at {url}")
        if token:
            click.echo(f"Create the first Owner with this one-time link:\n  {url}/join/{token}")
        if host in ANY_ADDRESS and not settings.DIBS_PUBLIC_URL:
            click.echo("To answer other machines, set DIBS_PUBLIC_URL to the address they use.")
        with nullcontext() if settings.DIBS_REDIS_URL else background.embedded():
            run(listener, workers)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    # Accepted connections inherit this. Without it each small reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_NOTSENT_LOWAT"):
        # The kernel would take megabytes of an unread export, and hide a slow reader's progress.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES)
    return listener


def allow_many_connections() -> None:
    """A shell's usual limit of 256 or 1,024 open files is soon reached by stalled callers."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 < soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def run(listener: socket.socket, workers: int) -> None:
    import uvicorn
    from django.conf import settings
    from uvicorn.supervisors import Multiprocess

    from hosting.http.connections import ImpatientProtocol

    allow_many_connections()
    config = uvicorn.Config(
        "config.asgi:application",
        workers=workers,
        http=ImpatientProtocol,
        ws="none",
        log_config=None,  # Django's logging, which hides secrets
        forwarded_allow_ips=[str(network) for network in settings.DIBS_TRUSTED_PROXIES],
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    # After a clean stop uvicorn raises the signal again, which must not skip the clean-up.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: None)
    if workers > 1:
        # Whichever worker is asked for the metrics adds up the files of them all.
        with tempfile.TemporaryDirectory(prefix="dibs-metrics-") as counts:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = counts
            Multiprocess(config, sockets=[listener]).run()
    else:
        uvicorn.Server(config).run([listener])
