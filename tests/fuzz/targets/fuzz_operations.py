"""Every argument of every operation: at its limit, past it, and of any kind at all.

The cases come from the operations' own serializers, so a new one cannot be left out.
"""

import json
from urllib.parse import quote

import pytest
from rest_framework import serializers

from config.operations import OPERATIONS
from operations.bodies import MAX_JSON_BYTES
from operations.fields import MachineText
from tests.api.examples import HOLDER, NO_KEY, WORK, furnish
from tests.fuzz import inputs
from tests.fuzz.stored import every_row, noting_writes, undone
from tests.support.beat import run_upkeep

UNLIMITED_LENGTH = 300_000


class Calls:
    def __init__(self, trials, boss, clock):
        self.trials, self.boss = trials, boss
        examples, self.holder = furnish(boss, clock)
        assert examples.keys() == OPERATIONS.keys()
        self.examples = {name: each for name, each in examples.items() if each[0] != NO_KEY}
        run_upkeep()  # A read would do it first, whether or not it is then refused.
        self.before = every_row()

    def arguments(self):
        for name, (_, example) in self.examples.items():
            for field_name, field in OPERATIONS[name].validator.fields.items():
                yield name, field_name, field, example.get(field_name)

    def send(self, name, changes, *, is_past_a_limit=False):
        needs, example = self.examples[name]
        is_about_holds = needs == WORK and "session_id" in OPERATIONS[name].validator.fields
        api = self.holder if needs == HOLDER or is_about_holds else self.boss
        with self.trials.of((name, *changes), changes), undone(), noting_writes() as writes:
            response = _request(api, OPERATIONS[name], example | changes)
            body = response.getvalue()
            assert response.status_code < 500
            assert response.status_code in (400, 404, 413) or not is_past_a_limit, body
            if response.status_code >= 400 and writes:
                assert every_row() == self.before, "A refused call has written."


def _request(api, op, arguments):
    """As `Api.response`, for values that no address or JSON encoder would take."""

    def quoted(value):
        return quote(str(value), safe="", errors="surrogatepass")

    file = arguments.pop("file", b"")
    if "session_id" in op.validator.fields:
        arguments.setdefault("session_id", api.session_id)
    path = "/api/v1" + op.path.format(**{n: quoted(arguments.pop(n)) for n in op.path_parameters})
    if not op.upload and op.method != "GET":
        return api.raw(op.method, path, inputs.as_json(arguments))
    listed = {name: each if isinstance(each, list) else [each] for name, each in arguments.items()}
    query = "&".join(f"{name}={quoted(each)}" for name in listed for each in listed[name])
    return api.raw(op.method, f"{path}?{query}", file)


def _item(field, example, number):
    """The example's, or else the plainest that the field takes, and unlike its neighbours."""
    if isinstance(field, serializers.Serializer):
        name = next(iter(field.fields))
        return (example or {}) | {name: f"a{number}"}
    if isinstance(field, serializers.IntegerField):
        return number + 1
    if isinstance(field, serializers.ChoiceField):
        return next(iter(field.choices))
    return f"https://a.example/{number}" if type(field).__name__ == "Link" else f"a{number}"


def sizes(field, example):
    """Values of the greatest size and beyond it, each with whether it is past the limit."""
    if isinstance(field, serializers.Serializer):
        for name, inner in field.fields.items():
            for value, is_past in sizes(inner, (example or {}).get(name)):
                yield (example or {}) | {name: value}, is_past
    elif isinstance(field, serializers.ListField | serializers.ListSerializer):
        assert field.max_length, f"The list {field.field_name} has no limit."
        first = example[0] if example else None
        for count in (field.max_length, field.max_length + 1, field.max_length * 10):
            yield [_item(field.child, first, n) for n in range(count)], count > field.max_length
        yield from (([value], is_past) for value, is_past in sizes(field.child, first))
    elif isinstance(field, serializers.CharField):
        if most := field.max_length:
            yield from [("a" * most, False), ("🎉" * most, False), ("a" * (most + 1), True)]
            yield "a" * most * 10, True
        else:
            most = field.keep * 10 if isinstance(field, MachineText) else UNLIMITED_LENGTH
            yield "a" * most, False
    elif isinstance(field, serializers.IntegerField | serializers.FloatField):
        if (most := field.max_value) is not None:
            yield from [(most, False), (most + 1, True), (most * 10, True)]
        if (least := field.min_value) is not None:
            yield from [(least, False), (least - 1, True)]
        yield from [(2**63, most is not None), (10**400, most is not None)]


@pytest.fixture
def calls(trials, boss, clock):
    return Calls(trials, boss, clock)


@pytest.mark.on_both
def test_every_limit(calls, trials):
    seen = set()
    for name, field_name, field, example in calls.arguments():
        # All operations share one field for a request's id.
        if field_name != "request_id" or field_name not in seen:
            seen.add(field_name)
            for value, is_past in sizes(field, example):
                calls.send(name, {field_name: value}, is_past_a_limit=is_past)


def test_a_body_past_the_limit(calls, trials):
    for name in calls.examples:
        if OPERATIONS[name].writes and not OPERATIONS[name].upload:
            calls.send(name, {"request_id": "a" * MAX_JSON_BYTES}, is_past_a_limit=True)


@pytest.mark.on_both
def test_odd_values(calls, trials):
    arguments = list(calls.arguments())
    for _ in trials.rounds(500):
        name, field_name, field, _ = trials.random.choice(arguments)
        value = inputs.odd_value(trials.random)
        if hasattr(field, "child") and trials.random.random() < 0.7:
            value = [value]
        calls.send(name, {field_name: value})


def test_odd_values_deep_in_a_footprint(calls, trials):
    footprint = calls.examples["report_footprint"][1]["footprint"]
    calls.boss.claim_task(task_id="bug:WEB-1")
    calls.boss.report_footprint(footprint=footprint)
    calls.before = every_row()
    for _ in trials.rounds(150):
        spoilt, _ = inputs.with_odd_values(trials.random, footprint, 1)
        if spoilt.count(b"[") < 200:
            calls.send("report_footprint", {"footprint": json.loads(spoilt), "list_overlaps": True})
