"""One tool call: the operation's own reply or refusal, made to fit."""

from rest_framework import serializers

from dibs.tool_results import as_text
from operations.bodies import MAX_JSON_BYTES, too_large
from operations.mcp import fitting
from operations.mcp.tools import FULL, as_arguments, is_repeatable
from operations.operation import Arguments, Caller, Operation
from operations.refusal import Refusal, invalid
from operations.runner import perform

ASK_AGAIN = "Shortened to fit 8 KB. For all of it, call again with full=true."
ASK_FOR_MORE = "Shortened to fit 8 KB. For more, call again with a limit, or with the next cursor."
READ_IT = (
    "Shortened to fit 8 KB. The call succeeded, so do not repeat it: for all of it, call "
    "get_task, get_issue or get_case with full=true."
)


def fitted_problem(refusal: Refusal) -> fitting.Body:
    problem = refusal.problem()
    return problem if fitting.fits(problem) else fitting.shortened(problem, "Shortened.")


def fitted_output(op: Operation, actor: Caller, given: Arguments) -> fitting.Body:
    if len(as_text(given).encode(errors="replace")) > MAX_JSON_BYTES:
        raise too_large(MAX_JSON_BYTES)
    arguments = as_arguments(op, given)
    full = is_repeatable(op) and _is_true(arguments.pop(FULL, None))
    body = perform(op, actor, arguments)
    if full or arguments.get("limit") is not None or fitting.fits(body):
        return body
    if "limit" in op.validator.fields:
        again = {name: value for name, value in arguments.items() if name != "request_id"}
        return fitting.fewer_rows(
            body, lambda limit: perform(op, actor, again | {"limit": limit}), ASK_FOR_MORE
        )
    return fitting.shortened(body, ASK_AGAIN if is_repeatable(op) else READ_IT)


def _is_true(value: object) -> bool:
    try:
        return bool(serializers.BooleanField(allow_null=True).run_validation(value))
    except serializers.ValidationError:
        raise invalid(FULL, "Must be a valid boolean.") from None
