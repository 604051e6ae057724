"""A copy of the whole database that either kind of database, and any later Dibs, can take in.

The file is gzipped JSON, a value to a line: a header that lists the applied migrations; for each
table an object that names its columns, then its rows as arrays; and last the count of rows.
The tables are those that the listed migrations make, so no model needs to be named here.
"""

FORMAT = "dibs-backup"
FORMAT_VERSION = 1
LEFT_EMPTY = ("django_session", "axes_")
"""Tables, by the start of their names, whose rows are neither written nor restored. A session's key
is its cookie, and a failed sign-in may have a password in place of the name."""


class BackupError(Exception):
    """Its text is for the operator."""
