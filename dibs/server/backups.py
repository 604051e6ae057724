"""`dibs backup` and `dibs restore`."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import click

from dibs.server.launcher import server


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True))
def backup(file: str) -> None:
    """Write a consistent copy of the database, also while it is in use. FILE may be -."""
    # No migration: the copy made before an upgrade must be of the database as it was.
    with server(migrate=False):
        from hosting.backup import BackupError
        from hosting.backup.writing import write

        try:
            if file == "-":
                _close_to_others(sys.stdout.buffer)
                rows = write(sys.stdout.buffer)
            else:
                with _replacing(Path(file).resolve()) as draft:
                    rows = write(draft)
        except BackupError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(f"Cannot write {file}: {error.strerror}.") from None
    click.echo(f"Backed up {rows:,} rows.", err=file == "-")


@click.command()
@click.argument("file", type=click.File("rb"))
def restore(file: IO[bytes]) -> None:
    """Put a backup into an empty database of either kind. FILE may be -."""
    with server(migrate=False):
        from hosting.backup import BackupError, outbox, restoring, serials
        from hosting.migrating import migrate_database, one_migrator

        try:
            with one_migrator():
                rows = restoring.restore(file)
        except BackupError as error:
            raise click.ClickException(f"Nothing was restored. {error}") from None
        migrate_database()
        serials.skip_lost_numbers()
        outbox.doubt_what_github_shows()
    click.echo(f"Restored {rows:,} rows.")


def _close_to_others(output: IO[bytes]) -> None:
    """The file that a shell makes for `>` is open to everyone."""
    with suppress(OSError):  # another user's file
        if os.chmod in os.supports_fd and stat.S_ISREG(os.fstat(output.fileno()).st_mode):
            os.fchmod(output.fileno(), 0o600)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file for its owner alone, which takes the path only when it is whole and on disk."""
    if path.exists() and not _may_replace(path):
        raise click.ClickException(f"{path} exists and is not a backup, so it is left alone.")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _may_replace(path: Path) -> bool:
    from hosting.backup.restoring import is_backup

    if not path.is_file():
        return False
    with path.open("rb") as file:
        return not file.peek(1) or is_backup(file)
