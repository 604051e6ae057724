"""What a program printed, and what the runner learns from it."""

from dibs.client.types import Usage


class Transcript:
    """A plain command's output is for people already, and tells the runner nothing.

    Each stream is given in chunks as they come, and then an empty one for its end. The texts that
    are kept here still have any secrets in them.
    """

    is_verbatim = True
    """Whether people see the very bytes that the program wrote."""

    def __init__(self) -> None:
        self.summary = ""
        """The model's last message."""
        self.error = ""
        """The client's own report of why it gave up."""
        self.outage = ""
        """Why the program cannot work, if that is not the task's fault."""

    def read_stdout(self, chunk: bytes) -> bytes:
        """What to show for it."""
        return chunk

    def read_stderr(self, chunk: bytes) -> bytes:
        return chunk

    def read_exit(self, status: int) -> None:
        """Called after the last output, if the program ended by itself."""

    def usage(self) -> Usage:
        """The totals so far, less what is not known. One thread may ask while others read."""
        return {}
