"""Any JSON Schema, reduced to the part that every model server accepts."""

import json
from typing import Any

from core.model.messages import Json

MOST_NODES = 400  # References can make a short schema enormous once they are written out.
DEEPEST = 10
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_TYPE_OF = {dict: "object", list: "array", int: "integer", float: "number", bool: "boolean"}
# Some server refuses each of these, but a model can still read them in the description.
_TOLD_IN_WORDS = ("default", "format", "pattern", "minimum", "maximum", "minItems", "maxItems", "enum")


def normalised(schema: Json) -> Json:
    """Raises `ValueError` for a schema that cannot be offered."""
    parameters = _Normaliser(schema).node(schema | {"type": "object"}, ("#",), 0)
    # The root must be a plain object, so its alternatives become optional properties.
    options = parameters.pop("anyOf", [])
    offered = {name: each for option in options for name, each in option.get("properties", {}).items()}
    return parameters | {"type": "object", "properties": offered | parameters.get("properties", {})}


class _Normaliser:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._nodes = 0

    def node(self, schema: object, followed: tuple[str, ...], depth: int) -> Json:
        schema, followed = self._merged(schema, followed)
        if depth > DEEPEST:
            return {"type": "object", "properties": {}}
        options = _listed(schema.pop("anyOf", None) or schema.pop("oneOf", None))
        options = [each for each in options if isinstance(each, dict) and each.get("type") != "null"]
        if len(options) == 1 and depth:
            return self.node({"allOf": [options[0], schema]}, followed, depth + 1)
        if "const" in schema:
            schema["enum"] = [schema["const"]]
        kind = _type(schema)
        node: Json = {"type": kind}
        if options and not (depth and "properties" in schema):
            node = {"anyOf": [self.node(option, followed, depth + 1) for option in options]}
        elif kind == "array":
            node["items"] = self.node(next(iter(_listed(schema.get("items"))), {}), followed, depth + 1)
        elif kind == "string" and (
            values := [v for v in _listed(schema.pop("enum", [])) if isinstance(v, str)]
        ):
            node["enum"] = values
        if kind == "object" and not (depth and "anyOf" in node):
            properties = _object(schema.get("properties"))
            node["properties"] = {
                name: self.node(each, followed, depth + 1) for name, each in properties.items()
            }
            if required := [name for name in properties if name in _listed(schema.get("required"))]:
                node["required"] = required
        notes = [
            f"({name}: {json.dumps(schema[name], ensure_ascii=False)})"
            for name in _TOLD_IN_WORDS
            if schema.get(name) is not None
        ]
        if description := " ".join([str(schema.get("description") or ""), *notes]).strip():
            node["description"] = description
        return node

    def _merged(self, schema: object, followed: tuple[str, ...]) -> tuple[Json, tuple[str, ...]]:
        """One schema with its `$ref` and `allOf` written out."""
        self._nodes += 1
        if self._nodes > MOST_NODES:
            raise ValueError("its schema is too large")
        own = dict(_object(schema))
        parts = _listed(own.pop("allOf", None))
        if reference := str(own.pop("$ref", "")):
            parts = [{"type": "object"} if reference in followed else self._target(reference), *parts]
            followed = (*followed, reference)
        merged: Json = {}
        inner = [self._merged(part, followed) for part in parts]
        for part in [*(each for each, _ in inner), own]:
            both = {
                "properties": _object(merged.get("properties")) | _object(part.get("properties")),
                "required": _listed(merged.get("required")) + _listed(part.get("required")),
            }
            merged |= part | {name: value for name, value in both.items() if value}
        return merged, (*followed, *(reference for _, more in inner for reference in more[len(followed) :]))

    def _target(self, reference: str) -> Any:
        target: Any = self._root
        try:
            for step in reference.removeprefix("#/").split("/"):
                step = step.replace("~1", "/").replace("~0", "~")
                target = target[int(step) if isinstance(target, list) else step]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"its schema refers to {reference}, which it does not hold") from None
        return target


def _type(schema: Json) -> str:
    if declared := [name for name in _listed(schema.get("type")) if name in _TYPES]:
        return str(declared[0])
    if "properties" in schema:
        return "object"
    if "items" in schema:
        return "array"
    return _TYPE_OF.get(type(next(iter(_listed(schema.get("enum"))), "")), "string")


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
