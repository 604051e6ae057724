"""A project's lead is a present member."""

from typing import Any

from django.utils import timezone

from operations.refusal import Refusal
from tracker import projects
from tracker.locks import lock_project
from tracker.models import Project
from workspaces.actors import Actor
from workspaces.models import Member


def stand_down(actor: Actor, member: Member, **signal: Any) -> None:
    for project in Project.objects.filter(lead=member).order_by("pk"):
        try:
            lock_project(project)
        except Refusal:  # deleted meanwhile
            continue
        if project.lead_id == member.pk:
            projects.update(actor, project, {"lead": None}, timezone.now())
