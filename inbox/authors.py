"""Nobody reviews an issue that their agent has worked on, in any session or round."""

from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from inbox.models import Source, Task

# Unqualified, `issue_id` is the task's: neither subquery is correlated, or has a name to clash.
BY_OTHERS = """issue_id NOT IN (
    SELECT own.issue_id FROM holds_hold own JOIN tracker_issue issue ON issue.id = own.issue_id
    WHERE issue.workspace_id = %(workspace)s AND issue.status = 'in_review'
    AND own.agent_id = %(agent)s AND substr(own.work_key, 1, 4) IN ('', 'bug:')
    UNION ALL SELECT issue_id FROM tracker_submitter WHERE agent_id = %(agent)s
)"""


def by_others(workspace_id: int, agent_id: int) -> RawSQL:
    """For `Task.objects.filter`."""
    text = BY_OTHERS % {"workspace": int(workspace_id), "agent": int(agent_id)}
    return RawSQL(text, [], output_field=BooleanField())


def is_own_review(task: Task, agent_id: int) -> bool:
    if task.source != Source.REVIEW:
        return False
    return not Task.objects.filter(by_others(task.workspace_id, agent_id), pk=task.pk).exists()
