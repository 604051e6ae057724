"""The three model APIs, as far as the clients need them.

Each has the `PATH` of its streaming call, the `events` that answer with one step, and a request's
`tools` (their names) and `history`, and its `ERRORS` by HTTP status. Every answer reports the same
use of tokens.
"""

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
