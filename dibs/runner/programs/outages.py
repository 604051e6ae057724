"""Tells the provider's faults from the task's, in a client's own error report.

Nothing that a model or a test printed may come here: a task can well be about rate limits.
"""

import re

LOGIN = "is not logged in, or its login is refused"
LIMIT = "has reached a limit"
OUTAGE = "cannot reach its model"

BY_STATUS = {
    **dict.fromkeys((401, 403, 407), LOGIN),
    **dict.fromkeys((402, 429), LIMIT),
    **dict.fromkeys((404, 408, 500, 502, 503, 504, 529), OUTAGE),
}
BY_WORDS = {
    LOGIN: r"not logged in|/login|sign in again|login is required|authenticat|unauthorized"
    r"|(?:invalid|incorrect)[ _](?:x-)?api[ _-]key|api key (?:not valid|expired)"
    r"|missing environment variable",
    LIMIT: r"(?:rate|usage)[ _-]?limit|hit your [\w ]*limit|too many requests|quota|billing"
    r"|resource[ _](?:has been )?exhausted|credit balance|out of credits|spend cap|upgrade to",
    OUTAGE: r"overloaded|high demand|capacity|server[ _]error|service unavailable|timed out"
    r"|connection (?:error|failed|refused|reset)|fetch failed|error sending request"
    r"|\bE(?:CONN[A-Z]+|NOTFOUND|TIMEDOUT|AI_AGAIN)\b|model[ _]not[ _]found"
    r"|stream disconnected(?!.*incomplete response)",
}
STATUS = re.compile(r'(?:status|api error|"code"):? ?([45]\d\d)\b', re.IGNORECASE)
# A cause comes first. What follows may quote the request.
READ_CHARACTERS = 600


def cause_of(report: str, status: int | None = None) -> str:
    """What keeps the client from working, or nothing if it may be the task."""
    report = report[:READ_CHARACTERS]
    if status is None and (named := STATUS.search(report)):
        status = int(named[1])
    if status is not None and (cause := BY_STATUS.get(status, OUTAGE if status >= 500 else "")):
        return cause
    found = (cause for cause, words in BY_WORDS.items() if re.search(words, report, re.IGNORECASE))
    return next(found, "")
