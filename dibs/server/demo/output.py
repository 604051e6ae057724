"""What the simulated agents print, and what they say that it cost."""

import zlib

from dibs.client import types

STEPS = (
    "This log is simulated.\n$ make setup\nInstalled 42 packages.\n",
    "Reading the task, and the notes of earlier attempts.\n$ git grep -n total\n"
    "shop/cart.py:88:    total = sum(line.price for line in lines)\n",
    "A test should show the fault first.\n$ pytest -q tests/test_cart.py\n"
    "..F.\nFAILED tests/test_cart.py::test_total - assert 1999 == 2000\n",
    "Editing shop/cart.py.\n$ curl -H 'Authorization: Bearer [secret]' localhost:8080/cart\n"
    '{"total": 2000}\n',
    "$ make test\n214 passed in 9.81s\n",
)
KNOWS_ITS_COST = "claude-code"


def addition(step: int) -> tuple[int, str]:
    """A step's offset and text."""
    return len("".join(STEPS[:step])), STEPS[step]


def usage(client: str, task_id: str, steps: int) -> types.Usage:
    """The running totals after so many steps. As in life, only one client gives dollars."""
    effort = steps * (40 + zlib.crc32(task_id.encode()) % 200)
    totals = types.Usage(
        input_tokens=37 * effort,
        cached_tokens=811 * effort,
        output_tokens=13 * effort,
        model="sample-model",
    )
    if client == KNOWS_ITS_COST:
        totals["cost_usd"] = 0.0023 * effort
    return totals
