"""The base of every model, and the field types that formats share."""

from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WithJsonSchema

from fairpolicy.core.time import timestamp
from fairpolicy.core.validation_errors import models_in


class Model(BaseModel):
    # Validators are built on first use, so that a command pays only for the formats that it reads.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def model_rebuild(cls, **settings: Any) -> bool | None:
        """Builds the models within this one first. Each is then built once, and not again for all that hold it."""
        if not cls.__pydantic_complete__:
            for field in cls.model_fields.values():
                for part in models_in(field.annotation):
                    part.model_rebuild()
        return super().model_rebuild(**settings)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed. The changes are not validated."""
        return self.model_copy(update=changes)


def _typed_number(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip()
    whole, comma, decimals = text.removesuffix("%").partition(",")
    if comma and len(decimals.strip()) == 3 and whole.strip("+-0"):
        raise ValueError(f'"{text}" is ambiguous: write it without a comma')
    try:
        number = Decimal(f"{whole}.{decimals}" if comma else whole)
        return float(number / 100 if text.endswith("%") else number)
    except (InvalidOperation, OverflowError):
        return value


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


_TYPED_NUMBER: dict[str, Any] = {"type": ["number", "string"], "pattern": r"^[-+]?[0-9.,]+ ?%?$"}

Text = Annotated[
    str,
    Field(min_length=1, max_length=20_000),
    # Other YAML tools read 1.10 and no as a number and a truth value; we keep the text.
    WithJsonSchema({"type": ["string", "number", "boolean"], "minLength": 1}, mode="validation"),
]
Number = Annotated[
    float,
    BeforeValidator(_typed_number),
    WithJsonSchema(_TYPED_NUMBER, mode="validation"),
]
"""A number as people type it: 0.1, 0,1 or 10%."""
Share = Annotated[
    Number, Field(ge=0, le=1), WithJsonSchema(_TYPED_NUMBER | {"minimum": 0, "maximum": 1}, mode="validation")
]
Names = Annotated[list[Text], BeforeValidator(_one_or_many, json_schema_input_type=list[Text] | Text)]
"""A list, whose brackets may be left out when it has one entry."""
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Interval = tuple[float, float]

# Two ways in which results write a time. Both are ISO 8601.
Timestamp = Annotated[datetime, PlainSerializer(timestamp, when_used="json")]
IsoTime = Annotated[datetime, PlainSerializer(datetime.isoformat, str, when_used="json")]


class Note(Model):
    """Something to tell a reader, as data. `engine.messages.catalogue` has the words for each code."""

    code: str
    fields: dict[str, Any] = Field(default={})

    @classmethod
    def of(cls, code: str, /, **fields: Any) -> Self:
        return cls(code=code, fields=fields)


def is_none(value: object) -> bool:
    """For `exclude_if`, where a key is left out and not written as null."""
    return value is None
