"""The base of the parts of a policy file."""

from typing import Any, ClassVar

from pydantic import ConfigDict, ValidationInfo, field_validator

from fairpolicy.core.formatting import quoted
from fairpolicy.schemas.base import Model


def _without_blanks(schema: dict[str, Any]) -> None:
    for field in schema["properties"].values():
        if {"type": "null"} in field.get("anyOf", ()):
            field["anyOf"].remove({"type": "null"})
            field.pop("default", None)


class Written(Model):
    """Part of a policy file. A key with nothing after it is a slip, never a way to remove a limit."""

    model_config = ConfigDict(json_schema_extra=_without_blanks)
    keeps_blanks: ClassVar[bool] = False
    """True of a part that is stored, where null stands for a key that was not written."""

    @field_validator("*", mode="before")
    @classmethod
    def _not_blank(cls, value: Any, info: ValidationInfo) -> Any:
        if value is None and not cls.keeps_blanks:
            raise ValueError(f"{quoted(info.field_name)} is empty")
        return value
