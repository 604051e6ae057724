"""What a call can raise."""

from typing import Any


class DibsError(Exception):
    """Anything that stops a call. The message says what to do about it."""

    code = "error"

    @property
    def problem(self) -> dict[str, Any]:
        """The error in the shape of the API's refusals."""
        return {"code": self.code, "detail": str(self)}


class Unreachable(DibsError):
    """No answer came from Dibs, even after retries. A write may or may not have happened."""

    code = "unreachable"


class Refused(DibsError):
    """The server said no, and changed nothing."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(problem)
        self._problem = problem
        self.code = str(problem.get("code", "error"))
        self.status = int(problem.get("status", 0))

    def __str__(self) -> str:
        return str(self._problem.get("detail", self.code))

    @property
    def problem(self) -> dict[str, Any]:
        """The whole reply: `code`, `detail`, and where they apply `holder`, `errors`, `next`."""
        return self._problem


def is_passing(error: DibsError) -> bool:
    """Whether the same call may well succeed later."""
    return error.code in ("unreachable", "busy", "rate_limited", "internal")


def is_overtaken(error: BaseException) -> bool:
    """Whether the call's task or hold is gone, or is another's by now."""
    return isinstance(error, Refused) and error.status in (404, 409)
