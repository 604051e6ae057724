"""What the API shows of claims."""

from workspaces.models import LogEntry


def read(api, claim):
    return api.get_claim(claim_id=claim["claim_id"])["claim"]


def standing(api, claim):
    shown = read(api, claim)
    return shown["state"], shown["end_reason"]


def read_target(api, target):
    return api.get_issue(ref=target) if "-" in target else api.get_project(project=target)


def drawn_state(api, target):
    claim = read_target(api, target)["claim"]
    return claim and claim["state"]


def edit_target(api, target, **fields):
    if "-" in target:
        return api.update_issue(ref=target, **fields)
    return api.update_project(project=target, **fields)


def close(api, target):
    return edit_target(api, target, status="cancelled")


def reopen(api, target):
    return edit_target(api, target, status="open" if "-" in target else "active")


def delete(api, target):
    return api.delete_issue(ref=target) if "-" in target else api.delete_project(project=target)


def logged(prefix="claim."):
    return list(LogEntry.objects.filter(action__startswith=prefix).order_by("pk"))


def actions(prefix="claim."):
    return [entry.action.removeprefix(prefix) for entry in logged(prefix)]
