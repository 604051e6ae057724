"""The holder's calls that end a claim, on time or late."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction

from claims import refusals, transitions
from claims.models import Claim
from claims.targets import Target
from holds.footprints import endings as footprints
from holds.holder import Holder
from holds.models import WITH_HOLDER, Hold, Outcome
from holds.replies import holder_of
from leases import endings as lease_endings
from leases.transitions import Handoff
from operations.refusal import Refusal
from tracker import commit_order, feed, issues, projects, review_guard, submissions
from tracker.models import Issue, Project
from tracker.obstacles import check_may_finish
from tracker.permissions import manages, may_build
from workspaces.actors import Actor

OUTCOMES = {"merged": Outcome.MERGED, "complete": Outcome.CLOSED, "release": Outcome.STOPPED}


@dataclass(frozen=True)
class EndRequest:
    action: str
    note: str = ""
    branch: str = ""
    commit: str = ""
    close: bool = False
    keep_open: bool = False


@dataclass
class Ending:
    actor: Actor
    holder: Holder
    claim: Claim
    target: Target
    request: EndRequest
    now: datetime
    close_refusal: dict[str, Any] | None = None
    """Why a merged project or issue could not be closed. The merge stands all the same."""

    def on_time(self) -> None:
        action = self.request.action
        given = {"branch": self.request.branch or self.claim.branch, "commit": self.request.commit}
        transitions.publish(self.claim, action, self.request.note, self.now)
        transitions.end(
            self.actor,
            self.claim,
            OUTCOMES[action],
            self.now,
            last_activity_at=self.now,
            **given,
        )
        if action == "complete":
            self._close()
        self.target.reconcile(self.actor, self.now)
        if action == "merged":
            self._after_merge()

    def late(self) -> None:
        """The claim has ended, but is still its target's latest hold."""
        action = self.request.action
        if action == "complete" and self.claim.outcome == Outcome.MERGED:
            if not self.claim.target_was_closed:
                self._close()
        elif action == "merged":
            issue, commit = self.target.issue, self.request.commit
            transitions.record_late_merge(self.actor, self.claim, issue, commit, self.now)
            self._after_merge()

    def _after_merge(self) -> None:
        if self.target.issue is None:
            if self.request.close:
                self._try_to_close_project()
        elif self.request.keep_open:
            self._leave_open()
        elif not self.claim.target_was_closed:
            self._try_to_close()
            if self.close_refusal:
                self._leave_open()
        footprints.claim_merged(self.claim, self.now)
        message = self.request.note or f"Merged {self.claim.target}"
        commit_order.note(self.target.project, [self.claim.commit], branch="")
        feed.add_commit(
            self.actor, self.target.project, self.now, self.claim.commit, message, self.claim.branch
        )

    def _try_to_close_project(self) -> None:
        may_close = self.claim.outcome == Outcome.MERGED and not self.claim.target_was_closed
        if not (may_close or self.target.project.is_closed):
            # The right to close a project as its holder ended with the claim.
            self.close_refusal = refusals.claim_ended(self.claim, self.now).problem()
            return
        self._try_to_close()

    def _try_to_close(self) -> None:
        try:
            with transaction.atomic():
                self._close()
        except Refusal as refusal:
            self.close_refusal = refusal.problem()

    def _leave_open(self) -> None:
        self._complete_lease()
        self.target.reconcile(self.actor, self.now)

    def _close(self) -> None:
        issue, project = self.target.issue, self.target.project
        if issue and not issue.is_closed:
            check_may_finish(issue)
            self._complete_lease()
            columns = {"status": Issue.Status.DONE, **self._work(issue)}
            issues.update(self.actor, issue, columns, self.now)
            # Where it is left in review, a repeat must not hand it in again after a verdict.
            transitions.note_target_closed(self.claim)
        elif issue is None and not project.is_closed:
            self._check_may_close(project)
            projects.update(self.actor, project, {"status": Project.Status.COMPLETED}, self.now)

    def _work(self, issue: Issue) -> dict[str, Any]:
        """What the claim hands in. One that names no commit leaves one under review alone."""
        branch, commit = self.claim.branch, self.claim.commit
        if not commit and (issue.status == Issue.Status.IN_REVIEW or not branch):
            return {"branch": issue.branch or branch} if branch else {}
        work = submissions.offered(issue, branch, commit)
        if self.request.action == "merged" and not review_guard.binds(self.actor, issue.project):
            work |= {"merged_commit": commit, "merged_at": self.now}
        return work

    def _complete_lease(self) -> None:
        lease = self.target.live_lease(self.now)
        if lease and lease.is_held_by(self.holder):
            lease_endings.complete(
                self.actor, self.target.task_of(lease), lease, Handoff(), self.now
            )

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
        inside = Hold.objects.in_force(self.now).filter(
            workspace=project.workspace_id, project_key=project.key
        )
        others = inside.exclude(agent=self.holder.agent, session_id=self.holder.session_id)
        # In the order of the index of open holds, or SQLite reads the whole history.
        hold = others.select_related(WITH_HOLDER).order_by("agent_id").first()
        return holder_of(hold, self.now) if hold else None
