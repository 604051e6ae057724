"""Usage and budgets. Every report gives its tokens, and their price at one fixed rate."""

from bisect import bisect_left
from collections import Counter, defaultdict
from math import inf

from tests.chaos.agents import BUDGETS, TOKENS_PER_DOLLAR
from tests.chaos.checks.holds import GRANTS, shown_in
from tests.chaos.history import ref_of, seconds

DAY = 24 * 60 * 60


def miscounted_usage(history):
    """Each attempt has its highest acknowledged total, and the costs are the attempts' sum."""
    stored = {
        (ref, attempt["agent"], attempt["started_at"]): attempt["usage"] or {}
        for ref in history.issues
        for attempt in history.attempts(ref)
    }
    least, most = Counter(), Counter()
    for attempt, call in _reports(history):
        most[attempt] = max(most[attempt], tokens := call.arguments["output_tokens"])
        if call.took_effect and not call.doubtful:
            least[attempt] = max(least[attempt], tokens)
    for attempt in stored.keys() | least.keys():
        for amount in _amounts(stored.get(attempt, {})):
            if not least[attempt] <= amount <= most[attempt]:
                yield f"{attempt} reported {least[attempt]}, and has {amount}"
    total = sum(usage.get("output_tokens") or 0 for usage in stored.values())
    for costs in history.costs:
        if _amounts(costs) != {total}:
            yield f"The attempts used {total}, and the costs say {_amounts(costs)}"


def grant_over_budget(history):
    for call, scope in asked_over_budget(history):
        if (shown := shown_in(call)) and not _held_it_already(history, call, shown):
            yield f"{call} got {shown[0]}, though the budget of {scope} was spent"


def asked_over_budget(history):
    """The requests for work that were under way wholly while a budget was known to be spent."""
    settings, spending = defaultdict(list), _spending(history)
    for call in history.of(*BUDGETS.values()):
        if "daily_budget_tokens" in call.arguments:
            scopes = {"update_project": "WEB", "update_settings": "the workspace"}
            settings[call.arguments.get("name") or scopes[call.operation]].append(call)
    asked = [(call, (call.agent, "WEB", "the workspace")) for call in history.of(*GRANTS)]
    asked += [  # No budget stops a landing, or a runner that resumes its lease by name.
        (call, ("the workspace",))
        for call in history.runner_calls
        if call.operation == "claim_next_task"
    ]
    for call, scopes in asked:
        for scope in scopes:
            totals = spending[call.agent if scope == call.agent else "all", _day_of(call)]
            known = bisect_left(totals, (call.sent,))
            if known and totals[known - 1][1] >= _budget_during(call, settings[scope]):
                yield call, scope
                break


def _budget_during(call, settings):
    """Only one agent sets each budget, so its settings do not overlap."""
    begun = bisect_left(settings, call.answered, key=lambda setting: setting.sent)
    if not begun or (last := settings[begun - 1]).answered > call.sent or last.doubtful:
        return inf
    dollars, tokens = last.arguments["daily_budget_usd"], last.arguments["daily_budget_tokens"]
    return (round(dollars * TOKENS_PER_DOLLAR) if dollars else tokens) or inf


def _spending(history):
    """By payer and day: each moment at which more was known to be spent, and the total then."""
    highest, totals = Counter(), defaultdict(list)
    for attempt, call in _reports(history):
        rise = max(0, call.arguments["output_tokens"] - highest[attempt])
        highest[attempt] += rise
        if call.took_effect and not call.doubtful and (day := _day_of(call)):
            for so_far in (totals[call.agent, day], totals["all", day]):
                so_far.append((call.answered, rise + (so_far[-1][1] if so_far else 0)))
    return totals


def _reports(history):
    attempts = {}
    for call in history.calls:
        if shown := shown_in(call):
            ref, name, start, *_ = shown
            attempts[name if name.startswith("claim") else (ref, name)] = (ref, call.agent, start)
        elif call.operation == "report_usage":
            yield (
                attempts[ref_of(call.arguments), f"generation {call.arguments['generation']}"],
                call,
            )
        elif call.operation == "report_claim_usage":
            yield attempts[f"claim {call.arguments['claim_id']}"], call


def _held_it_already(history, call, shown):
    """By a hold of the other kind, perhaps one whose grant it never saw."""
    ref, name, start, *_ = shown
    return call.reply.get("already_yours") or any(
        seconds(past["started_at"]) - call.skew
        < seconds(start)
        < seconds(past["ended_at"]) + call.skew
        for past in history.attempts(ref)
        if past["agent"] == call.agent and (past["kind"] == "claim") != name.startswith("claim")
    )


def _day_of(call):
    """None if it may have been either of two."""
    first, last = (call.sent - call.skew) // DAY, (call.answered + call.skew) // DAY
    return first if first == last else None


def _amounts(usage):
    """One number, unless the tokens and the dollars disagree."""
    in_dollars = round(float(usage.get("cost_usd") or 0) * TOKENS_PER_DOLLAR)
    return {usage.get("output_tokens") or 0, in_dollars}
