"""A recipe's output fields: asking for them as JSON, and checking what comes back."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from core.recipes.recipe import FIELD_TYPES, Stage, fill

Kinds = dict[str, str | list[str]]

_TYPES: dict[str, Any] = {"text": str, "number": int | float, "yes/no": bool, "list": list[str]}
_IN_JSON = {"text": "string", "number": "number", "yes/no": "true or false", "list": "array of strings"}


def kinds_of(stage: Stage, values: Mapping[str, str]) -> Kinds:
    if isinstance(stage.fields, str):
        return dict.fromkeys(_listed(fill(stage.fields, values)), "text")
    return {
        name: kind if isinstance(kind, list) or kind in FIELD_TYPES else _listed(fill(kind, values))
        for name, kind in stage.fields.items()
    }


def described(kinds: Kinds) -> str:
    return "\n".join(
        f"{_json(name)}: {_IN_JSON[kind] if isinstance(kind, str) else f'one of {_json(kind)}'}"
        for name, kind in kinds.items()
    )


def checked(answer: str, kinds: Kinds) -> dict[str, Any]:
    """Each field's value, None where it is missing. A ValueError says what the model should repair."""
    try:
        found, _ = json.JSONDecoder().raw_decode(answer, answer.index("{"))
    except (ValueError, RecursionError):
        raise ValueError("it is not a JSON object") from None
    given = {name.casefold(): value for name, value in found.items()}
    if given and given.keys().isdisjoint(map(str.casefold, kinds)):
        raise ValueError("it has none of the keys")
    return {name: _value(name, kind, given.get(name.casefold())) for name, kind in kinds.items()}


def _value(name: str, kind: str | list[str], value: Any) -> Any:
    if value in (None, "", [], "null"):
        return None
    if isinstance(kind, list):
        for choice in kind:
            if choice.casefold() == str(value).strip().casefold():
                return choice
        raise ValueError(f"{_json(name)} is not one of {_json(kind)}")
    if kind == "text" and isinstance(value, list):
        value = ", ".join(map(str, value))
    try:
        return TypeAdapter(_TYPES[kind], config=ConfigDict(coerce_numbers_to_str=True)).validate_python(value)
    except ValidationError:
        raise ValueError(f"{_json(name)} should be: {_IN_JSON[kind]}") from None


def _listed(text: str) -> list[str]:
    items = re.split(r"[,，、;；\n]", text)
    return list(dict.fromkeys(filter(None, map(str.strip, items if len(items) > 1 else text.split()))))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
