"""When two failures have the same error."""

import hashlib
import re

COMPARED_CHARACTERS = 1_000
VARYING = re.compile(
    r"""
      \b[a-z][a-z0-9+]{1,15}://\S+                    # a URL
    | (?<![\w.~-])(?:[a-z]:)?[\w.~-]*[/\\][\w./\\~-]+ # a path
    | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b # a UUID
    | ^thread\ '[^']*'                                # Rust's thread, named for its test
    | \b0x[0-9a-f]+ | @[0-9a-f]{5,}\b                 # a memory address
    | \b(?=[a-f]*\d)[0-9a-f]{7,}\b                    # a hash
    | \d+(?:[.,:]\d+)*                                # a number, a time or an IP address
    """,
    re.VERBOSE | re.IGNORECASE,
)


def signature(message: str, trace: str = "") -> str:
    """Equal for errors that differ only in numbers, paths and addresses; empty for no error."""
    error = (message.strip() or trace.strip())[:COMPARED_CHARACTERS]
    if not error:
        return ""
    plain = " ".join(VARYING.sub("#", error).split())
    return hashlib.sha256(plain.encode()).hexdigest()[:32]
