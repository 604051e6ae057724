"""How much of an attempt's log is kept, in characters. The runner and the server share these."""

HEAD = 200_000
TAIL = 800_000
LONGEST_APPEND = 100_000
"""As JSON this is within a request's megabyte, whatever the characters."""
OUTPUT_FOLLOWS = "Its output ended with:"
"""In a runner's note. What comes after is log, and is not written to GitHub."""
