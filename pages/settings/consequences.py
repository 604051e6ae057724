"""What a person reads before they remove a member, change a role, or stop a key or an agent."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from django.template.defaultfilters import pluralize
from django.utils import timezone

from holds.models import Hold
from pages.frame.listing import count_by
from tracker import left_work
from tracker.models import Assignment, Issue
from workspaces import keys, membership, operators
from workspaces.models import Agent, Key, Member, Role


def explain_members(members: Collection[Any], roles: Iterable[Role]) -> None:
    """Gives each its `on_removal`, and its `role_changes` as pairs of a role and what follows."""
    now = timezone.now()
    holds = count_by(Hold.objects.in_force(now).filter(agent__member__in=members), "agent__member")
    work = left_work.unfinished_issues(members), left_work.open_assignments(members)
    own_issues, own_cases = (count_by(rows, "assignee_member") for rows in work)
    agents_issues, agents_cases = (count_by(rows, "assignee_agent__member") for rows in work)
    links = membership.open_invitations().filter(invited_by__in=members)
    invited = list(links.values_list("invited_by", "role"))
    made = Key.objects.filter(made_by__in=members, revoked_at=None)
    shown = list(made.values_list("made_by", "agent__member", "agent__member__role"))

    def access_lost(member: Member, role: str) -> list[str]:
        kept = membership.roles_managed_by(role)
        links = sum(by == member.pk and its not in kept for by, its in invited)
        keys = sum(by == member.pk != whose and its not in kept for by, whose, its in shown)
        return [
            _said(links, "open invitation", "will be withdrawn"),
            _said(keys, "key", "made for other people's agents will be revoked"),
        ]

    for member in members:
        pk, admin = member.pk, _admin_lost(member)
        member.on_removal = _lines(
            f"Every key of {member} is revoked, and every agent disabled.",
            _said(holds[pk], "hold", "will end"),
            _said(own_issues[pk], "issue", f"assigned to {member} will be unassigned"),
            _said(own_cases[pk], "test case", f"assigned to {member} will be unassigned"),
            _said(agents_issues[pk], "issue", "assigned to those agents will go to Any agent"),
            _said(agents_cases[pk], "test case", "assigned to those agents will go to Any agent"),
            *access_lost(member, ""),
            admin,
        )
        member.role_changes = [
            (
                role,
                _lines(
                    f"The keys of {member} gain or lose rights at once.",
                    *access_lost(member, role),
                    admin if member.role == Role.OWNER else "",
                ),
            )
            for role in roles
            if role != member.role
        ]


def explain_keys(listed: Collection[Any]) -> None:
    """Gives each its `on_revoking`."""
    agents = {key.agent_id for key in listed}
    active = list(Key.objects.filter(agent__in=agents, revoked_at=None))
    holds = Hold.objects.in_force(timezone.now()).filter(agent__in=agents)
    held = list(holds.values_list("agent", "project_key"))
    waiting = Counter[int]()
    for work in (left_work.unfinished_issues, left_work.open_assignments):
        waiting += count_by(work({key.agent.member for key in listed}), "assignee_agent")
    for key in listed:
        others = [it for it in active if it.agent_id == key.agent_id and it != key]
        reach = keys.Reach.of(others)
        ending = sum(agent == key.agent_id and not reach.has(project) for agent, project in held)
        key.on_revoking = _lines(
            "It fails from its next call, and cannot be restored.",
            _said(ending, "hold", f"will end, for want of another key of {key.agent}"),
            _said(
                0 if others else waiting[key.agent_id],
                "task",
                "assigned to it will wait for a new key",
            ),
        )


def on_disabling(agent: Agent) -> str:
    holds = Hold.objects.in_force(timezone.now()).filter(agent=agent)
    issues, cases = (
        model.objects.filter(left_work.TO_BE_DONE, assignee_agent=agent).count()
        for model in (Issue, Assignment)
    )
    stays = "will stay assigned to it, and be listed under Needs you to be handed on"
    return _lines(
        "Its keys fail until it is enabled again.",
        _said(holds.count(), "hold", "will end"),
        _said(issues, "issue", stays),
        _said(cases, "test case", stays),
    )


def _admin_lost(member: Member) -> str:
    if not operators.ends_with(member):
        return ""
    if operators.is_the_last(member.user):
        return (
            f"{member} is the last operator, and loses Django admin. With one workspace it passes "
            "to the longest-standing Owner. With more, make another operator first."
        )
    return f"{member} loses Django admin."


def _said(count: int, thing: str, rest: str) -> str:
    return f"{count:,} {thing}{pluralize(count)} {rest}." if count else ""


def _lines(first: str, *others: str) -> str:
    return "\n".join([first, *(f"• {line}" for line in others if line)])
