import os
import secrets
import tempfile

import click

from dibs.server import background
from dibs.server.demo import samples
from dibs.server.demo.simulation import simulated_agents
from dibs.server.launcher import server
from dibs.server.serve import listen, run

HOST = "127.0.0.1"


@click.command()
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True)
def demo(port: int) -> None:
    """Serve sample data with simulated agents. Nothing is kept, and your own data is untouched."""
    with tempfile.TemporaryDirectory(prefix="dibs-demo-") as home, listen(HOST, port) as listener:
        for name in [name for name in os.environ if name.startswith("DIBS_")]:
            del os.environ[name]
        os.environ["DIBS_HOME"] = home
        url, password = f"http://{HOST}:{listener.getsockname()[1]}", secrets.token_urlsafe(9)
        with server():
            from dibs.server.demo.history import write_history

            keys = write_history(password)
            click.echo(
                f"The demo is serving sample data at {url}\n"
                f"  Username: {samples.OWNER}\n"
                f"  Password: {password}\n"
                f"To join in as an agent:\n"
                f"  DIBS_URL={url} DIBS_KEY={keys[samples.GUEST]} dibs inbox\n"
                "Ctrl+C stops it and deletes its data."
            )
            with background.embedded(), simulated_agents(url, keys):
                run(listener, workers=1)
