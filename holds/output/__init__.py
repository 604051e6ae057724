"""The log of each attempt: what its commands printed."""
