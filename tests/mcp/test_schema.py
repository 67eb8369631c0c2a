import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.mcp.schema import normalised

STRING = {"type": "string"}


@pytest.mark.parametrize(
    ("given", "offered"),
    [
        ({"type": "array", "examples": [["a"]]}, {"type": "array", "items": STRING}),
        (True, STRING),
        ({"type": ["null", "integer"], "title": "Age"}, {"type": "integer"}),
        ({"const": "on"}, {"type": "string", "enum": ["on"]}),
        ({"enum": [1, 2]}, {"type": "integer", "description": "(enum: [1, 2])"}),
        ({"format": "uri", "description": "Where."}, STRING | {"description": 'Where. (format: "uri")'}),
        (
            {"anyOf": [{"$ref": "#/$defs/Name"}, {"type": "null"}], "description": "Who."},
            STRING | {"description": "Who."},
        ),
        ({"oneOf": [STRING, {"type": "array"}]}, {"anyOf": [STRING, {"type": "array", "items": STRING}]}),
        ({"$ref": "#"}, {"type": "object", "properties": {}}),
        (
            {"allOf": [{"properties": {"examples": STRING}}, {"required": ["examples", "absent"]}]},
            {"type": "object", "properties": {"examples": STRING}, "required": ["examples"]},
        ),
    ],
)
def test_a_parameter_is_put_in_the_plainest_terms(given, offered):
    schema = {"$schema": "draft", "$defs": {"Name": STRING}, "properties": {"x": given}}
    assert normalised(schema) == {"type": "object", "properties": {"x": offered}}


def test_alternatives_at_the_root_become_optional_parameters():
    schema = {"oneOf": [{"properties": {name: STRING}, "required": [name]} for name in "ab"]}
    assert normalised(schema) == {"type": "object", "properties": {"a": STRING, "b": STRING}}


def test_a_schema_that_explodes_when_written_out_is_refused():
    levels = {str(n): {"properties": {key: {"$ref": f"#/d/{n + 1}"} for key in "abcdef"}} for n in range(20)}
    with pytest.raises(ValueError, match="too large"):
        normalised({"d": levels, "$ref": "#/d/0"})


def test_a_long_chain_of_references_is_refused():
    levels = {str(n): {"$ref": f"#/d/{n + 1}"} for n in range(2000)}
    with pytest.raises(ValueError, match="too large"):
        normalised({"d": levels, "$ref": "#/d/0"})


KEYS = st.sampled_from(
    ["type", "properties", "items", "anyOf", "allOf", "$ref", "enum", "required", "const", "a"]
)
ANYTHING = st.recursive(
    st.sampled_from([None, True, 1, "a", "array", "object", "null", "#", "#/a", "#/items/0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.dictionaries(KEYS, ANYTHING, max_size=3), ANYTHING)
def test_any_json_becomes_a_valid_schema_or_is_refused(root, parameter):
    try:
        schema = normalised({"properties": {"x": parameter}} | root)
    except ValueError:
        return
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object"
    assert str(schema).count("'type': 'array', 'items'") == str(schema).count("'type': 'array'")
