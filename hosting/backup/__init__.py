"""A copy of the whole database that either kind of database, and any later Dibs, can take in.

The file is gzipped JSON, a value to a line: a header that lists the applied migrations; for each
table an object that names its columns, then its rows as arrays; and last the count of rows.
The tables are those that the listed migrations make, so no model needs to be named here.
"""

FORMAT = "dibs-backup"
FORMAT_VERSION = 1


class BackupError(Exception):
    """Its text is for the operator."""
