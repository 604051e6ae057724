"""Every operation, as each role with each scope, and from another workspace."""

import pytest
from django.db import transaction

from config.operations import OPERATIONS
from tests.api.examples import ADMIN, BUILD, HOLDER, MANAGE, NO_KEY, READ, WORK, furnish
from tests.support.factories import make_api
from tests.support.passes import first_on_both_databases

ALLOWED_BY_ROLE = {
    "owner": {READ, WORK, BUILD, MANAGE, ADMIN},
    "admin": {READ, WORK, BUILD, MANAGE, ADMIN},
    "developer": {READ, WORK, BUILD},
    "qa": {READ, WORK},
    "lead": {READ, WORK, MANAGE},
}
ALLOWED_BY_SCOPE = {
    "read": {READ},
    "work": {READ, WORK, BUILD},
    "manage": {READ, WORK, BUILD, MANAGE, ADMIN},
}


def tried(api, name, arguments):
    """The reply's status and body, with the call undone."""
    with transaction.atomic():
        response = api.response(name, **arguments)
        body = response.getvalue()
        transaction.set_rollback(True)
    return response.status_code, body.decode()


@pytest.mark.parametrize("role", first_on_both_databases(*ALLOWED_BY_ROLE))
@pytest.mark.slow
def test_each_role_and_scope_can_do_what_the_table_says(clock, boss, role):
    examples, _ = furnish(boss, clock)
    assert examples.keys() == OPERATIONS.keys()
    member = make_api(member__role="qa" if role == "lead" else role).agent.member
    if role == "lead":
        boss.update_project(project="WEB", lead=str(member))
    wrong = []
    for scope, by_scope in ALLOWED_BY_SCOPE.items():
        api = make_api(scope, member=member)
        for name, (needs, arguments) in examples.items():
            status, body = tried(api, name, arguments)
            if needs in ALLOWED_BY_ROLE[role] & by_scope:
                expected = OPERATIONS[name].status
            else:
                expected = 409 if needs == HOLDER and scope != "read" else 403
            if status != expected:
                wrong.append((scope, name, status, body[:200]))
    assert wrong == []


@pytest.mark.parametrize("outsider", ["another workspace", "another project"])
@pytest.mark.slow
def test_an_outsider_reaches_nothing(clock, boss, outsider):
    examples, _ = furnish(boss, clock)
    if outsider == "another workspace":
        api = make_api("manage", member__role="owner", member__workspace__slug="other")
        refusal, secrets = 404, ("WEB", "holder", "hal", "Launch", "example.com")
    else:
        boss.create_project(key="OPS", name="Operations")
        api = make_api("manage", "OPS", member=boss.agent.member)
        refusal, secrets = 403, ("WEB", "Launch", "example.com")
    wrong = []
    for name, (needs, arguments) in examples.items():
        status, body = tried(api, name, arguments)
        names_something = OPERATIONS[name].path_parameters or "WEB" in str(arguments)
        if names_something and needs != NO_KEY:
            if status != refusal:
                wrong.append((name, status))
        elif status >= 500 or any(
            secret in body for secret in secrets if secret not in str(arguments)
        ):
            wrong.append((name, body[:200]))
    assert wrong == []
