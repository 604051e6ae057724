"""The holder's calls that end a claim, on time or late."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Q

from claims import replies, transitions
from claims.models import Claim
from claims.targets import Target
from leases import replies as lease_replies
from leases import transitions as lease_transitions
from leases.models import Lease
from operations.operation import Arguments
from operations.refusal import Refusal
from tracker import feed, issues, projects
from tracker.models import Issue, Project
from tracker.permissions import manages, may_build
from workspaces.actors import Actor
from workspaces.holders import WITH_HOLDER, Holder

END_REASONS = {
    "merged": Claim.EndReason.MERGED,
    "complete": Claim.EndReason.CLOSED,
    "release": Claim.EndReason.STOPPED,
}
CLOSED_STATUSES = ("done", "completed", "cancelled", "archived")


@dataclass
class Ending:
    actor: Actor
    holder: Holder
    claim: Claim
    target: Target
    update: Arguments
    now: datetime
    close_refusal: dict[str, Any] | None = None
    """Why a merged project could not be closed. The merge stands all the same."""

    def on_time(self) -> None:
        action = self.update["action"]
        given = {name: self.update[name] for name in ("branch", "commit") if self.update.get(name)}
        transitions.publish(self.claim, action, self.update.get("note", ""), self.now)
        transitions.end(
            self.actor,
            self.claim,
            END_REASONS[action],
            self.now,
            last_activity_at=self.now,
            **given,
        )
        if action == "complete":
            self._close()
        self.target.announce(self.actor, self.now)
        if action == "merged":
            self._after_merge()

    def late(self) -> None:
        """The claim has ended, but is still its target's latest hold."""
        action = self.update["action"]
        if action == "complete" and self.claim.end_reason == Claim.EndReason.MERGED:
            if not self._was_reopened():
                self._close()
        elif action == "merged":
            if (commit := self.update["commit"]) != self.claim.commit:
                transitions.record_lapse(self.actor.workspace, self.claim, self.now)
                transitions.record_late_merge(self.actor, self.claim, commit, self.now)
            self._after_merge()

    def _was_reopened(self) -> bool:
        """Whoever reopened the target overrules a repeat. Only a new commit finishes an issue."""
        reopening = Q(action__endswith=".status_changed", details__old__in=CLOSED_STATUSES)
        news = ["claim.started", "claim.merged_late"] if self.target.issue else ["claim.started"]
        entries = self.actor.workspace.log.filter(
            reopening | Q(action__in=news), target=self.target.ref
        )
        latest = entries.order_by("pk").last()
        return latest is not None and latest.action not in news

    def _after_merge(self) -> None:
        if self.target.issue is None:
            if self.update.get("close"):
                self._try_to_close_project()
        elif self.update.get("keep_open"):
            self._complete_lease()
            self.target.announce(self.actor, self.now)
        elif not self._was_reopened():
            self._close()
        message = self.update.get("note") or f"Merged {self.claim.target}"
        feed.add_commit(
            self.actor, self.target.project, self.now, self.claim.commit, message, self.claim.branch
        )

    def _try_to_close_project(self) -> None:
        may_close = self.claim.end_reason == Claim.EndReason.MERGED and not self._was_reopened()
        if not (may_close or self.target.project.is_closed):
            # The right to close a project as its holder ended with the claim.
            self.close_refusal = replies.claim_ended(self.claim, self.now).problem()
            return
        try:
            with transaction.atomic():
                self._close()
        except Refusal as refusal:
            self.close_refusal = refusal.problem()

    def _close(self) -> None:
        issue, project = self.target.issue, self.target.project
        if issue and not issue.is_closed:
            self._complete_lease()
            issues.update(self.actor, issue, {"status": Issue.Status.DONE}, self.now)
        elif issue is None and not project.is_closed:
            self._check_may_close(project)
            projects.update(self.actor, project, {"status": Project.Status.COMPLETED}, self.now)

    def _complete_lease(self) -> None:
        lease = self.target.live_lease(self.now)
        if lease and lease.is_held_by(self.holder):
            lease_transitions.complete(self.actor, lease, {}, self.now)

    def _check_may_close(self, project: Project) -> None:
        if manages(self.actor, project):
            return
        if not may_build(self.actor, project):
            raise Refusal("forbidden", "Your role no longer lets you close this project.")
        if holder := self._other_holder_in(project):
            raise Refusal(
                "forbidden",
                f"Closing {project} would end {holder['agent']}'s work in it, "
                "so it needs someone who manages the project.",
                holder=holder,
                next="Call complete again once that work has ended, or ask a manager.",
            )

    def _other_holder_in(self, project: Project) -> dict[str, Any] | None:
        inside = {"workspace": project.workspace_id, "project_key": project.key}
        own = {"agent": self.holder.agent, "session_id": self.holder.session_id}
        leases = Lease.objects.live(self.now).filter(**inside).exclude(**own)
        if lease := leases.select_related(WITH_HOLDER).first():
            return lease_replies.holder_of(lease)
        claims = Claim.objects.in_force(self.now).filter(**inside).exclude(**own)
        claim = claims.select_related(WITH_HOLDER).first()
        return replies.holder_of(claim, self.now) if claim else None
