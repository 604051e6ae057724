"""The most that one attempt's usage may be. The runner and the server share these."""

MAX_COST_USD = 100_000
MAX_TOKENS = 10**11
LONGEST_MODEL_NAME = 200
