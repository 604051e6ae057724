"""The OpenAPI schema is valid, and schemathesis finds no 500 and no reply outside it."""

import os
from io import StringIO

import pytest
import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connection, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from config.operations import OPERATIONS
from tests.api.examples import HOLDER, WEBHOOK_URL, furnish

EXAMPLES = int(os.environ.get("DIBS_TEST_EXAMPLES", 6))
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]
NAMING = {"project", "ref", "task_id", "target", "generation", "session_id"}


@pytest.mark.slow
def test_the_schema_is_valid_without_warnings():
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=StringIO())


@pytest.fixture
def schema(db, monkeypatch):
    # The test's transaction must outlive each request.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    return schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())


def check(case, api):
    with transaction.atomic():
        response = case.call(headers={"Authorization": f"Bearer {api.key}"})
        transaction.set_rollback(True)
    case.validate_response(response, checks=CHECKS)
    return response


@pytest.mark.slow
def test_each_successful_reply_fits_the_schema(clock, boss, schema):
    examples, holder = furnish(boss, clock)
    for name, (needs, arguments) in examples.items():
        op, rest = OPERATIONS[name], dict(arguments)
        parts = {"path_parameters": {key: rest.pop(key) for key in op.path_parameters}}
        if "session_id" in op.validator.fields:
            rest["session_id"] = "s1"
        if op.upload:
            parts |= {"body": rest.pop("file"), "media_type": "application/octet-stream"}
        if op.upload or op.method in ("GET", "DELETE"):
            parts["query"] = rest
        else:
            parts |= {"body": rest, "media_type": "application/json"}
        case = schema.find_operation_by_id(name).Case(**parts)
        status = check(case, holder if needs == HOLDER else boss).status_code
        assert status == op.status or name in ("create_key", "create_invitation"), name


@pytest.mark.slow
def test_generated_requests(clock, boss, schema):
    examples, holder = furnish(boss, clock)
    for name, (needs, arguments) in examples.items():
        operation = schema.find_operation_by_id(name)
        requests = st.one_of(
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        )
        fuzz(requests, holder if needs == HOLDER else boss, {"session_id": "s1", **arguments})


def fuzz(requests, api, real):
    @settings(
        max_examples=EXAMPLES,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(requests, st.integers(0, 3))
    def send(case, keep_made_up_names):
        # Made-up names stop at not_found, so most requests are aimed at things that exist.
        for part in (case.path_parameters, case.query, case.body):
            if isinstance(part, dict):
                names = part.keys() if part is case.path_parameters else NAMING & part.keys()
                if keep_made_up_names != 3:
                    part.update({name: real[name] for name in names if name in real})
                if "url" in part:
                    part["url"] = WEBHOOK_URL
        check(case, api)

    send()
