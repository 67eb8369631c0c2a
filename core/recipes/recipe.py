"""What a recipe is, and reading one from TOML."""

import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, model_validator

TEXT = "text"  # The variable that a replied-to message fills.
FIELD_TYPES = ("text", "number", "yes/no", "list")

_VARIABLE = re.compile(r"[{｛]([^\W\d]\w*)[}｝]")


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Example(_Strict):
    input: str
    output: str | dict[str, Any]  # A table, where the stage has fields.


class Stage(_Strict):
    """One model call. Later ones read its answer as `{name}`, and each field under its own name."""

    name: str = ""
    prompt: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    examples: list[Example] = Field(default=[], max_length=20)
    # Each is one of FIELD_TYPES, a list of choices, or a variable that holds the choices.
    # A variable in place of them all holds the names of text fields.
    fields: dict[str, str | list[str]] | str = {}

    @model_validator(mode="after")
    def _fields_have_types(self) -> Self:
        kinds = [self.fields] if isinstance(self.fields, str) else self.fields.values()
        for kind in kinds:
            if not kind or (
                isinstance(kind, str) and kind not in FIELD_TYPES and not _VARIABLE.fullmatch(kind)
            ):
                raise ValueError(f"a field is {', '.join(FIELD_TYPES)}, a list of choices or a {{variable}}")
        return self

    @property
    def variables(self) -> list[str]:
        return _VARIABLE.findall(f"{self.prompt} {self.fields}")

    @property
    def subject(self) -> str:
        """The variable that an example's input stands for."""
        names = _VARIABLE.findall(self.prompt)
        return TEXT if TEXT in names or not names else names[-1]


class Recipe(_Strict):
    description: str = Field(default="", max_length=100)
    defaults: dict[str, str] = {}  # For variables that are left out.
    words: bool = False  # Each variable before the text is one word, so a space will do in place of `|`.
    steps: list[Stage] = Field(min_length=1, max_length=5)

    @model_validator(mode="before")
    @classmethod
    def _one_step_needs_no_table(cls, values: dict[str, Any]) -> dict[str, Any]:
        own = {name: value for name, value in values.items() if name not in Stage.model_fields}
        step = {name: value for name, value in values.items() if name in Stage.model_fields}
        return values if "steps" in values else own | {"steps": [step]}

    @model_validator(mode="after")
    def _text_follows_a_prompt_that_asks_for_nothing(self) -> Self:
        if not self.variables:
            self.steps[0].prompt += f"\n\n{{{TEXT}}}"
        return self

    @property
    def variables(self) -> list[str]:
        """What a person has to give, in order of appearance, with the text last."""
        wanted: dict[str, None] = {}
        made = {"my_language"}
        for stage in self.steps:
            wanted |= dict.fromkeys(name for name in stage.variables if name not in made)
            made |= {stage.name, *(() if isinstance(stage.fields, str) else stage.fields)}
        return sorted(wanted, key=lambda name: name == TEXT)


def read_recipe(source: str) -> Recipe:
    """Raises a ValueError of one line."""
    written = tomllib.loads(source)
    try:
        return Recipe.model_validate(written)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"] if isinstance(part, str) and part != "steps")
        problem = f"{where or 'steps'}: {first['msg'].removeprefix('Value error, ')}"
        match first["loc"]:
            case ("steps", int(index), *_) if "steps" in written:
                problem = f"step {index + 1}: {problem}"
        raise ValueError(problem) from None


def from_prompt(prompt: str) -> Recipe:
    return Recipe(description=" ".join(prompt.split())[:100], steps=[Stage(prompt=prompt)])


def fill(template: str, values: Mapping[str, str]) -> str:
    """In one pass, so that braces in people's text stay text."""
    return _VARIABLE.sub(lambda found: values.get(found[1], found[0]), template)
