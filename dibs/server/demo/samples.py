"""The demo's made-up people, agents and work."""

import hashlib
import zlib

WORKSPACE = "Sample data"
OWNER = "demo"
BUDGETS = {"daily_budget_usd": 10_000, "daily_budget_tokens": 10_000_000_000}
"""More than the simulated agents can spend in a day."""
PEOPLE = {OWNER: "owner", "sample-dev": "developer", "sample-qa": "qa"}

LEAD, GUEST = "sim-lead", "guest"
# Each agent's person and client.
AGENTS = {
    LEAD: (OWNER, "dibs-python"),
    GUEST: (OWNER, "dibs"),
    "sim-builder": (OWNER, "claude-code"),
    "sim-merger": ("sample-dev", "codex"),
    "sim-porter": ("sample-dev", "cursor"),
    "sim-fixer": (OWNER, "claude-code"),
    "sim-patcher": ("sample-dev", "codex"),
    "sim-runner": ("sample-qa", "gemini"),
    "sim-author": ("sample-qa", "cursor"),
    "sim-triager": ("sample-qa", "claude-code"),
    "sim-reviewer": ("sample-dev", "claude-code"),
    "sim-lander": (OWNER, "dibs-land"),
}

PROJECTS = {
    "SHOP": "Checkout redesign",
    "PAY": "Payment retries",
    "FIND": "Product search",
    "APP": "Mobile app offline mode",
    "MAIL": "Order emails",
    "DOCS": "Public API reference",
    "OPS": "Faster deploys",
}
REVIEWED_BY_AGENTS = ("SHOP", "PAY", "FIND", "APP")
PHASES = ["Plan", "Data model", "Endpoints", "Pages", "Tests"]

# Project, feature, priority, title.
BUGS = [
    ("PAY", "Refunds", "critical", "A retried payment charges the card twice"),
    ("SHOP", "Cart", "high", "The cart empties when the session is renewed"),
    ("FIND", "Ranking", "medium", "Searching for a word with an accent finds nothing"),
    ("SHOP", "Coupons", "high", "Two coupons together make the total negative"),
    ("MAIL", "Receipts", "medium", "Receipts show the time in UTC"),
    ("APP", "Sync", "high", "Edits made offline are lost after an update"),
    ("SHOP", "Cart", "low", "The quantity box accepts 0.5"),
    ("PAY", "Refunds", "high", "Partial refunds round the tax the wrong way"),
    ("FIND", "Filters", "medium", "The price filter forgets its upper bound"),
    ("DOCS", "Examples", "low", "The paging example loops for ever"),
    ("SHOP", "Addresses", "medium", "Postcodes with a space are refused"),
    ("APP", "Sync", "medium", "The sync badge never clears"),
    ("OPS", "Rollback", "high", "A rollback leaves the old workers running"),
    ("MAIL", "Receipts", "low", "The logo is missing in dark mode"),
    ("FIND", "Ranking", "medium", "Sold-out products rank first"),
    ("SHOP", "Coupons", "medium", "An expired coupon gives a blank error"),
    ("SHOP", "Cart", "high", "Two open tabs overwrite each other's cart"),
    ("PAY", "Cards", "medium", "A card that expires this month is refused"),
    ("FIND", "Filters", "medium", "Clearing the filters keeps the page number"),
    ("APP", "Sync", "high", "A queued order is sent twice after a restart"),
]

# Project, feature, title.
CASES = [
    ("SHOP", "Cart", "A guest's cart survives signing in"),
    ("PAY", "Refunds", "A full refund returns the shipping cost"),
    ("FIND", "Filters", "Filters stay in the address"),
    ("SHOP", "Coupons", "A coupon can be used only once"),
    ("APP", "Sync", "Two offline edits merge"),
    ("MAIL", "Receipts", "A receipt lists every item"),
    ("SHOP", "Cart", "Removing the last item shows the empty cart"),
    ("PAY", "Cards", "A declined card can be replaced"),
    ("FIND", "Ranking", "An exact title ranks first"),
    ("SHOP", "Cart", "The total follows the quantity"),
    ("APP", "Sync", "A queued order is sent on reconnecting"),
    ("PAY", "Cards", "A saved card needs no second entry"),
]

ERRORS = [
    "AssertionError: expected the total 42.00, got 41.99",
    "TimeoutError: the pay button did not appear",
    "KeyError: 'shipping_address'",
    "AssertionError: the list is out of order",
]
APPROVAL = "The new test fails without the fix, and nothing else changes."
CHANGES = "The fix is right, but no test covers the empty case. Please add one."
CONFLICT = "CONFLICT (content): Merge conflict in shop/cart.py"
OUTAGE = "ConnectionError: the tax service refused the connection"
TAX_REGIONS = ["Austria", "Canada", "Japan", "Norway", "Portugal", "Texas"]


def session_of(agent: str) -> str:
    return f"{zlib.crc32(agent.encode()):08x}"[:4]


def commit(*of: object) -> str:
    return hashlib.sha256(repr(of).encode()).hexdigest()[:40]


def footprint(project: str) -> dict[str, object]:
    """Each project's rewrites the same lines in its own way, so any two overlap."""
    digest = commit(project)[:16]
    change = {"path": "shop/totals.py", "old_path": "shop/totals.py", "edit": "lines"}
    content = {"base_blob": commit("totals"), "mode": "100644", "digest": digest}
    lines = {"hunks": [[41, 6, 8, digest]], "cut": False, "changed_in": [], "uncommitted": True}
    return {
        "repository": [commit("root")],
        "base": commit("base"),
        "base_is_guessed": False,
        "commits": [],
        "files": [{**change, **content, **lines}],
        "files_left_out": 0,
        "cut": False,
    }


def handed_in(ref: str, generation: int = 0) -> dict[str, str]:
    """The arguments with which a builder completes its lease."""
    work = {"branch": f"sim/{ref.lower()}", "commit": commit(ref, generation)}
    return {"action": "complete", "note": "Fixed, with a test.", **work}


def bug(number: int) -> dict[str, str]:
    """The arguments of `create_issue` for the nth sample bug."""
    project, feature, priority, title = BUGS[number % len(BUGS)]
    return {
        "project": project,
        "feature": feature,
        "priority": priority,
        "title": title,
        "description": "**Sample data.** This bug is made up, and so is the work on it.",
        "repro_command": f"pytest tests/test_{feature.lower()}.py -x",
        "assignee": "any_agent",
    }


def case(number: int) -> dict[str, str]:
    """The arguments of `create_case` for the nth sample case. It has no spec yet."""
    project, feature, title = CASES[number % len(CASES)]
    return {
        "project": project,
        "feature": feature,
        "title": title,
        "priority": ("high", "medium", "low")[number % 3],
        "steps": "Sample data.\n\n1. Open the shop.\n2. Do as the title says.\n3. Check it.",
        "automation": "automated",
    }


def failure(number: int) -> dict[str, str]:
    """The arguments of `record_test_result` for the nth sample failure."""
    error = ERRORS[number % len(ERRORS)]
    trace = f'Traceback (most recent call last):\n  File "tests/test_sample.py", line 12\n{error}'
    return {"status": "failed", "message": error, "trace": trace}
