import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dibs.connect.jsonc import Document

keys = st.sampled_from(["", "a", "b", "//"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a/"\\*,}é\n', max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)
objects = st.dictionaries(keys, values, max_size=4)
indents = st.sampled_from([None, 2, 4, "\t"])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(objects, values, indents)
def test_adding_a_member_and_removing_it_restores_the_text(content, value, indent):
    text = json.dumps(content, indent=indent)
    document = Document(text)
    document.set(["new", "list", 0], value)
    assert json.loads(document.text) == content | {"new": {"list": [value]}}
    document.remove(["new"])
    assert document.text == text


@settings(max_examples=60, derandomize=True, deadline=None)
@given(objects.filter(bool), indents, st.data())
def test_any_member_can_be_removed(content, indent, data):
    key = data.draw(st.sampled_from(sorted(content)))
    document = Document(json.dumps(content, indent=indent))
    document.remove([key])
    assert json.loads(document.text) == {k: v for k, v in content.items() if k != key}


@pytest.mark.parametrize(
    "text",
    [
        '{\n  "a": 1 // why\n}\n',
        '{\n  "a": 1, // why\n}\n',
        '{\n  // "a": 1\n}\n',
        '\ufeff// top\r\n{\r\n\t"a": "http://x" /* } */\r\n}\r\n',
        '{"a": [1, 2,],}',
        '{"a": "//"}',
    ],
)
def test_comments_and_last_commas_survive(text):
    document = Document(text)
    before = document.get([])
    document.set(["b"], {"c": 2})
    assert Document(document.text).get([]) == before | {"b": {"c": 2}}
    document.remove(["b"])
    assert document.text == text


@pytest.mark.parametrize(
    "text", ["{", '{"a" 1}', '{"a": 1 "b": 2}', "{a: 1}", "{} {}", "[,]", "/*"]
)
def test_broken_text_is_refused_with_its_place(text):
    with pytest.raises(json.JSONDecodeError, match="line 1 column"):
        Document(text)
