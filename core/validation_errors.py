"""Pydantic's validation errors, in the words of the person who edited the file."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fairpolicy.core.errors import InputError, Problem, SettingError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.messages import Message, Setting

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


def validated(model: type[M], values: Mapping[str, Any]) -> M:
    """A model from options or arguments, which have no file or line to name. None means not given."""
    try:
        return model.model_validate({key: value for key, value in values.items() if value is not None})
    except ValidationError as error:
        mistakes = explain(error, model, as_settings=True)
        raise InputError(Problem(cause, code=SettingError.code) for _, cause in mistakes) from None


def explain(
    error: ValidationError, model: type[BaseModel], *, as_settings: bool = False
) -> Iterator[tuple[Location, str | Message]]:
    for detail in error.errors(include_url=False):
        location = detail["loc"]
        key = next((part for part in reversed(location) if isinstance(part, str)), None)
        if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            yield location, f"unknown key {quoted(key)}. {suggestion(str(key), _keys_at(model, location[:-1]))}"
        elif detail["type"] == "value_error":
            raised = detail["ctx"]["error"]
            yield location, raised.problems[0].message if isinstance(raised, InputError) else str(raised)
        else:
            subject = "the file" if key is None else Setting(key) if as_settings else quoted(key)
            yield location, Message("{subject} {fault}", subject=subject, fault=_fault(detail))


def _fault(detail: ErrorDetails) -> str:
    kind, given = detail["type"], detail["input"]
    if kind.startswith("missing"):
        return "is missing"
    if given is None or (isinstance(given, str) and not given) or (kind == "too_short" and given == []):
        return "is empty"
    if kind == "too_long":
        return f"has more entries than the limit of {detail['ctx']['max_length']:,}"
    if kind == "literal_error":
        choices = detail["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"cannot be {quoted(given)}. {suggestion(str(given), choices)}"
    found = "a list" if isinstance(given, list) else "a section" if isinstance(given, dict) else quoted(given)
    if not isinstance(given, str | int | float | list | dict):
        found = f"a {type(given).__name__}"
    if expected := "text" if kind == "string_type" else _EXPECTED.get(kind.partition("_")[0]):
        return f"should be {expected}, not {found}"
    return f"is {found}: {detail['msg'].replace('Input', 'it').replace('String', 'it')}"


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    models = [model]
    for part in location:
        fields = [each.model_fields[part] for each in models if isinstance(part, str) and part in each.model_fields]
        # An index, or the key of a mapping, leaves the model as it is.
        models = [inner for field in fields for inner in models_in(field.annotation)] or models
    return [field.alias or name for each in models for name, field in each.model_fields.items()]


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)
