"""Where each operation lives: a table for the everyday ones, the server's schema for the rest."""

import re
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from dibs.client.errors import Refused

API = "/api/v1"


class Route(NamedTuple):
    method: str
    path: str

    def locate(self, arguments: dict[str, Any], *, in_query: bool) -> tuple[str, dict[str, Any]]:
        """The URL for these arguments, and those of them that are left for the body."""
        rest = dict(arguments)
        names = re.findall(r"{(\w+)}", self.path)
        if missing := [name for name in names if rest.get(name) in (None, "")]:
            errors = {name: ["This field is required."] for name in missing}
            detail = f"{', '.join(missing)}: This field is required."
            raise Refused({"status": 400, "code": "invalid", "detail": detail, "errors": errors})
        path = API + self.path.format(**{name: _quoted(rest.pop(name)) for name in names})
        if not in_query:
            return path, rest
        query = {name: _as_text(value) for name, value in rest.items() if value is not None}
        return path + ("?" + urlencode(query, doseq=True, errors="replace") if query else ""), {}


def _quoted(value: Any) -> str:
    return quote(str(value), safe=":", errors="replace")


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


# It changes nothing that a repeat could change twice, so it needs no request id.
READ_BY_POST = "whats_changed_since"

# Knowing these saves a request for the schema. A test holds the table to the server's.
ROUTES = {
    "whoami": Route("GET", "/me"),
    "list_agent_inbox": Route("GET", "/inbox"),
    "get_task": Route("GET", "/tasks/{task_id}"),
    "claim_task": Route("POST", "/leases"),
    "claim_next_task": Route("POST", "/leases/next"),
    "update_task_lease": Route("POST", "/leases/{task_id}"),
    "report_usage": Route("POST", "/leases/{task_id}/usage"),
    "report_claim_usage": Route("POST", "/claims/{claim_id}/usage"),
    "append_log": Route("POST", "/leases/{task_id}/log"),
    "get_task_log": Route("GET", "/tasks/{task_id}/log"),
    "get_claim_log": Route("GET", "/claims/{claim_id}/log"),
    "supervise_lease": Route("POST", "/leases/{task_id}/supervise"),
    "record_attempt": Route("POST", "/leases/{task_id}/record"),
    "revoke_lease": Route("POST", "/leases/{task_id}/revoke"),
    "requeue_task": Route("POST", "/tasks/{task_id}/requeue"),
    "requeue_tasks": Route("POST", "/tasks/requeue"),
    "update_task": Route("PATCH", "/tasks/{task_id}"),
    "list_holds": Route("GET", "/holds"),
    "add_comment": Route("POST", "/comments"),
    "list_comments": Route("GET", "/comments"),
    "read_messages": Route("POST", "/messages"),
    "get_footprint_status": Route("GET", "/footprint"),
    "report_footprint": Route("POST", "/footprint"),
    "reserve_paths": Route("POST", "/reservations"),
    "list_overlaps": Route("GET", "/overlaps"),
    "list_runners": Route("GET", "/runners"),
    "report_runner": Route("POST", "/runners"),
    "start_work": Route("POST", "/claims"),
    "update_work": Route("POST", "/claims/{claim_id}"),
    "get_claim": Route("GET", "/claims/{claim_id}"),
    "request_release": Route("POST", "/claims/{claim_id}/request-release"),
    "whats_changed_since": Route("POST", "/projects/{project}/changes"),
    "what_should_i_test_next": Route("GET", "/projects/{project}/test-priorities"),
    "get_digest": Route("GET", "/digest"),
    "get_costs": Route("GET", "/costs"),
    "create_project": Route("POST", "/projects"),
    "get_project": Route("GET", "/projects/{project}"),
    "update_project": Route("PATCH", "/projects/{project}"),
    "create_issue": Route("POST", "/projects/{project}/issues"),
    "search_issues": Route("GET", "/issues"),
    "get_issue": Route("GET", "/issues/{ref}"),
    "update_issue": Route("PATCH", "/issues/{ref}"),
    "review_issue": Route("POST", "/issues/{ref}/review"),
    "confirm_merge": Route("POST", "/issues/{ref}/merged"),
    "report_landing": Route("POST", "/leases/{task_id}/landing"),
    "split_issue": Route("POST", "/issues/{ref}/split"),
    "create_case": Route("POST", "/projects/{project}/cases"),
    "get_case": Route("GET", "/cases/{ref}"),
    "assign_case": Route("POST", "/cases/{ref}/assignments"),
    "record_test_result": Route("POST", "/cases/{ref}/results"),
    "attach_spec": Route("POST", "/cases/{ref}/spec"),
    "triage_failure": Route("POST", "/cases/{ref}/triage"),
    "upload_report": Route("POST", "/projects/{project}/reports"),
    "import_issues": Route("POST", "/projects/{project}/imports"),
    "import_cases": Route("POST", "/projects/{project}/case-imports"),
    "get_progress": Route("GET", "/projects/{project}/progress/{progress}"),
    "export_issues": Route("GET", "/projects/{project}/issues/export"),
    "export_cases": Route("GET", "/projects/{project}/cases/export"),
    "export_log": Route("GET", "/log/export"),
    "record_commit": Route("POST", "/projects/{project}/commits"),
    "record_deploy": Route("POST", "/projects/{project}/deploys"),
}
