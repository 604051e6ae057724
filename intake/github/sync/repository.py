"""Finding the repository under the name that it has today."""

from contextlib import suppress

from intake.github import identity
from intake.github.arrival import Arrival, line
from intake.github.sync.client import Answer
from intake.github.sync.run import Run
from intake.github.sync.trouble import Declined, Unusable
from intake.models import GitHubSync


def find(run: Run) -> None:
    connection = run.connection
    mark = run.marks.get("repository", {})
    is_known = connection.is_identified and mark.get("name") == connection.repository
    try:
        answer = run.client.get_following(
            f"repos/{connection.repository}", mark["etag"] if is_known else ""
        )
    except Declined as declined:
        raise Unusable(
            f"The token cannot see {connection.repository}. Check the name, and that the token "
            f"was given this repository. {declined}"
        ) from None
    if not (answer.is_unchanged or _take(run, answer) or _take_by_id(run)):
        raise Unusable(
            f"{connection.repository} is not the repository that was connected. "
            "To follow the one that has this name now, disconnect and connect again."
        )
    run.hides_issues = run.marks["repository"]["hides_issues"]


def _take_by_id(run: Run) -> bool:
    """It may have been renamed, and its old name given to a new one."""
    with suppress(Declined):
        if run.connection.is_identified:
            answer = run.client.get(f"repositories/{run.connection.repository_id}")
            link = line(answer.item(), "html_url", most=2_000)
            return link.startswith(f"{run.connection.site}/") and _take(run, answer)
    return False


def _take(run: Run, answer: Answer) -> bool:
    item = answer.item()

    def recognise(arrival: Arrival) -> bool:
        was = arrival.connection.repository
        is_it = identity.recognise(arrival, item, is_current=True, was=was)
        run.marks = GitHubSync.objects.get(pk=run.sync.pk).marks  # Another one starts afresh.
        return is_it

    if not line(item, "full_name"):
        raise Unusable("The address answered, but not as GitHub's API does. Check the API's URL.")
    if is_it := run.store(recognise):
        found = {"name": run.connection.repository, "etag": answer.etag}
        run.mark("repository", found | {"hides_issues": item.get("has_issues") is False})
    return is_it
