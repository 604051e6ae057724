"""The Dibs command and client."""

__version__ = "0.1.0"
