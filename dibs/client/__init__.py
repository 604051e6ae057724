"""A typed client for the Dibs API, built on the standard library alone."""

from dibs.client.api import Client
from dibs.client.errors import DibsError, Refused, Unreachable
from dibs.client.held_lease import HeldLease

__all__ = ["Client", "DibsError", "HeldLease", "Refused", "Unreachable"]
