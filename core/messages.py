"""Messages as a template and fields, so that each front end can spell the settings in them its own way.

    Message("{@unknown} names {column!q}. Give {@groups:{column}}", column="race")

    on the command line:  --unknown names "race". Give --group race
    in Python:            unknown= names "race". Give groups="race"

A template is as for `str.format`. `{@name}` is a setting, with its value after a colon. `!q` quotes a field,
`!l` lists its entries in quotes, and `!j` joins them as in a sentence. `{rows:#row}` is "1 row" or "2 rows", and
`{rows:#row is|rows are}` gives both forms. Users' text belongs in the fields alone.
"""

from collections.abc import Callable, Mapping, Sequence
from string import Formatter
from typing import Any, NamedTuple

from fairpolicy.core.formatting import counted, joined, listed, quoted


class Setting(NamedTuple):
    name: str
    """As an argument in Python."""
    value: str = ""


Spelling = Callable[[Setting], str]

# A list's option is given once for each entry, so its name is singular.
_OPTIONS = {
    "groups": "group",
    "controls": "control",
    "features": "feature",
    "causes": "cause",
    "segments": "segment",
    "policies": "policy",
    "keys": "key",
    "checkpoints": "checkpoint",
}


def as_option(setting: Setting) -> str:
    return f"--{_OPTIONS.get(setting.name, setting.name).replace('_', '-')} {setting.value}".strip()


def as_argument(setting: Setting) -> str:
    name, value = setting
    is_text = value not in ("", "X", "Y") and not value.replace(".", "").isdigit()
    return f'{name}="{value}"' if is_text else f"{name}={value}"


class Message:
    def __init__(self, template: str, /, **fields: Any) -> None:
        self.template, self.fields = template, fields

    def __repr__(self) -> str:
        return f"Message({self.template!r}, **{self.fields!r})"


class _Formatter(Formatter):
    def __init__(self, spelling: Spelling) -> None:
        self._spelling = spelling

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return Setting(key[1:]) if isinstance(key, str) and key.startswith("@") else kwargs[str(key)]

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        if conversion == "j":
            return joined([self.format_field(each, "") for each in value])
        return quoted(value) if conversion == "q" else listed(value) if conversion == "l" else value

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Setting):
            return self._spelling(Setting(value.name, format_spec or value.value))
        if format_spec.startswith("#") and format_spec[1:2].isalpha():
            return counted(value, *format_spec[1:].split("|"))
        return spelt(value, self._spelling) if isinstance(value, Message) else format(value, format_spec)


def spelt(message: str | Message, spelling: Spelling) -> str:
    return message if isinstance(message, str) else _Formatter(spelling).vformat(message.template, (), message.fields)


def settings_in(message: str | Message) -> list[str]:
    names: dict[str, str] = {}
    spelt(message, lambda setting: names.setdefault(setting.name, ""))
    return list(names)
