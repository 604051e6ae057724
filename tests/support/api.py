"""Calls operations by name, over their REST routes, with a key."""

import json
from functools import cache, partial
from urllib.parse import quote, urlencode

from django.core.signals import setting_changed
from django.dispatch import receiver
from django.test import Client

from config.operations import OPERATIONS

SESSION_ONLY_WHEN_GIVEN = {"list_agent_inbox", "list_holds", "what_should_i_test_next"}


@cache
def _handler():
    """Shared, because setting up the middleware is a tenth of a call."""
    return Client().handler


@receiver(setting_changed)
def _let_the_middleware_read_the_settings_again(**_):
    _handler.cache_clear()


class Refused(Exception):
    def __init__(self, problem):
        super().__init__(problem)
        self.problem = problem
        self.code = problem["code"]


class Api:
    """`api.claim_task(task_id=…)` returns the reply or raises `Refused`.

    `api.refused("held").claim_task(…)` returns the problem. The session is filled in.
    """

    def __init__(self, key, agent, session_id="s1"):
        self.key, self.agent, self.session_id = key, agent, session_id

    def __getattr__(self, name):
        if name not in OPERATIONS:
            raise AttributeError(name)
        return partial(self.call, name)

    def session(self, session_id):
        """The same agent as another holder."""
        return Api(self.key, self.agent, session_id)

    def refused(self, code):
        return Expecting(self, code)

    def call(self, operation, /, **arguments):
        response = self.response(operation, **arguments)
        if response.status_code >= 400:
            assert response["Content-Type"] == "application/problem+json"
            raise Refused(response.json())
        return response.json()

    def response(self, operation, /, file=None, **arguments):
        op = OPERATIONS[operation]
        if "session_id" in op.validator.fields and operation not in SESSION_ONLY_WHEN_GIVEN:
            arguments.setdefault("session_id", self.session_id)
        in_path = {name: quote(str(arguments.pop(name)), safe="") for name in op.path_parameters}
        path = "/api/v1" + op.path.format(**in_path)
        if op.upload or op.method == "GET":
            path, body = f"{path}?{urlencode(arguments, doseq=True)}", file or b""
        else:
            body = json.dumps(arguments)
        return self.raw(op.method, path, body)

    def raw(self, method, path, body=b"", **headers):
        headers = {"Authorization": f"Bearer {self.key}", **headers}
        client = Client()
        client.handler = _handler()
        return client.generic(method, path, body, "application/json", headers=headers)

    def inbox(self, **filters):
        """The listed task ids, in order."""
        return [row["task_id"] for row in self.list_agent_inbox(**filters)["tasks"]]

    def pool_issue(self, project="WEB", **fields):
        """File an issue for Any agent, and return its task id."""
        fields = {"title": "A fault", "assignee": "any_agent", **fields}
        return f"bug:{self.create_issue(project=project, **fields)['ref']}"

    def update(self, lease, action, **arguments):
        quoted = {"task_id": lease["task_id"], "generation": lease["generation"]}
        return self.update_task_lease(**quoted, action=action, **arguments)

    def work(self, claim, action, **arguments):
        return self.update_work(claim_id=claim["claim_id"], action=action, **arguments)


class Expecting(Api):
    def __init__(self, api, code):
        super().__init__(api.key, api.agent, api.session_id)
        self.code = code

    def call(self, operation, /, **arguments):
        try:
            reply = super().call(operation, **arguments)
        except Refused as refusal:
            assert refusal.code == self.code, refusal.problem
            return refusal.problem
        raise AssertionError(f"{operation} was not refused with {self.code}: {reply}")
