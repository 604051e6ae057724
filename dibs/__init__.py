"""The Dibs command and client. Nothing here imports Django; `dibs.server` loads it on demand."""

__version__ = "0.2.0"
__all__ = ["Client", "DibsError", "HeldLease", "Refused", "Unreachable"]
RUNNER = "dibs-run"
"""The `client` of the leases that `dibs run` takes."""

# The editor hook runs after every tool call and cannot afford `typing`, let alone the client.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from dibs.client import Client, DibsError, HeldLease, Refused, Unreachable


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'dibs' has no attribute {name!r}")
    from dibs import client

    return getattr(client, name)
