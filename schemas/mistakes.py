"""Pydantic's validation errors, in the words of the person who edited the file."""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fairpolicy.schemas.errors import InputError, Problem, quoted, suggestion

Location = tuple[str | int, ...]
M = TypeVar("M", bound=BaseModel)

_EXPECTED = {
    "bool": "true or false",
    "dict": "a section of keys and values",
    "finite": "a finite number",
    "float": "a number",
    "int": "a whole number",
    "list": "a list",
    "model": "a section of keys and values",
    "tuple": "a list",
}


def validated(model: type[M], values: dict[str, Any]) -> M:
    """A model from options or arguments, which have no file or line to name. None means not given."""
    try:
        return model.model_validate({key: value for key, value in values.items() if value is not None})
    except ValidationError as error:
        raise InputError(Problem(cause) for _, cause in explain(error, model)) from None


def explain(error: ValidationError, model: type[BaseModel]) -> Iterator[tuple[Location, str]]:
    for detail in error.errors(include_url=False):
        yield detail["loc"], _cause(detail, model)


def _cause(detail: ErrorDetails, model: type[BaseModel]) -> str:
    kind, location, given = detail["type"], detail["loc"], detail["input"]
    key = next((part for part in reversed(location) if isinstance(part, str)), None)
    subject = quoted(key) if key else "the file"
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key {subject}. {suggestion(str(key), _keys_at(model, location[:-1]))}"
    if kind.startswith("missing"):
        return f"{subject} is missing"
    if kind == "value_error":
        return str(detail["ctx"]["error"])
    if given is None or (isinstance(given, str) and not given) or (kind == "too_short" and given == []):
        return f"{subject} is empty"
    if kind == "too_long":
        return f"{subject} has more entries than the limit of {detail['ctx']['max_length']:,}"
    if kind == "literal_error":
        choices = detail["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{subject} cannot be {quoted(given)}. {suggestion(str(given), choices)}"
    found = "a list" if isinstance(given, list) else "a section" if isinstance(given, dict) else quoted(given)
    if not isinstance(given, str | int | float | list | dict):
        found = f"a {type(given).__name__}"
    expected = "text" if kind == "string_type" else _EXPECTED.get(kind.partition("_")[0])
    if expected:
        return f"{subject} should be {expected}, not {found}"
    return f"{subject} is {found}: {detail['msg'].replace('Input', 'it').replace('String', 'it')}"


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    models = [model]
    for part in location:
        fields = [each.model_fields[part] for each in models if isinstance(part, str) and part in each.model_fields]
        # An index, or the key of a mapping, leaves the model as it is.
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
