"""What a program printed, and what the runner learns from it."""

from typing import TypedDict


class Usage(TypedDict, total=False):
    """Running totals, as `report_usage` takes them. What is not known is left out."""

    cost_usd: float
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    model: str


class Transcript:
    """A plain command's output is for people already, and tells the runner nothing.

    Each stream is given in chunks as they come, and then an empty one for its end.
    """

    is_verbatim = True
    """Whether people see the very bytes that the program wrote."""

    def __init__(self) -> None:
        self.summary = ""
        """The model's last message, with any secrets still in it."""
        self.usage: Usage = {}
        self.outage = ""
        """Why the program's failure is not the task's fault, if it is not."""

    def read_stdout(self, chunk: bytes) -> bytes:
        """What to show for it."""
        return chunk

    def read_stderr(self, chunk: bytes) -> bytes:
        return chunk
