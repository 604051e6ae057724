"""The button on a runner that is gone."""

from django.http import HttpResponse
from django.urls import path

from pages.frame.access import PageRequest
from pages.frame.actions import act, action
from runners.api import dismiss_runner


@action
def dismiss(request: PageRequest, runner_id: str) -> HttpResponse:
    return act(request, dismiss_runner, {"runner_id": runner_id}, "Dismissed the runner.")


urlpatterns = [path("runners/<runner_id>/dismiss", dismiss, name="dismiss-runner")]
