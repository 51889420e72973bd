"""The strict reader of every YAML file that people edit.

Scalars stay text until a model gives them a type, so an unquoted `no` or `1.10` is not changed
on the way in. Each value remembers its line, and all mistakes are reported together.
"""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from fairpolicy.core.errors import InputError, LimitError, Problem, ReadError
from fairpolicy.core.files import MEGABYTE, decode, read_bytes
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.validation_errors import Location, explain

MOST_BYTES = 2 * MEGABYTE
MOST_DEPTH = 20
MOST_VALUES = 100_000

M = TypeVar("M", bound=BaseModel)
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Document:
    """A YAML file as plain data, with the mistakes found in it so far."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self._mistakes: list[tuple[int, str | Message]] = []
        self._lines: dict[Location, int] = {}
        self._values = 0
        try:
            self._refuse_deep_nesting(text)
            root = yaml.compose(text, _Loader)
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(error, text, file) from error
        except yaml.YAMLError as error:
            raise ReadError("is not YAML: it holds control characters", file) from error
        if root is None:
            raise ReadError("is empty", file)
        self.data = self._plain(root, ())

    @classmethod
    def read(cls, path: Path) -> "Document":
        return cls(decode(read_bytes(path, MOST_BYTES), path), str(path))

    @property
    def problems(self) -> list[Problem]:
        in_order = sorted(self._mistakes, key=lambda mistake: mistake[0])
        return [Problem(cause, self.file, f"line {line}") for line, cause in in_order]

    def line(self, location: Location) -> int:
        while location and location not in self._lines:
            location = location[:-1]
        return self._lines.get(location, 1)

    def complain(self, location: Location, cause: str | Message) -> None:
        self._mistakes.append((self.line(location), cause))

    def validate(self, model: type[M]) -> M | None:
        """The file as that model, or None with the mistakes noted."""
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            for location, cause in explain(error, model):
                self.complain(location, cause)
            return None

    def parse(self, model: type[M]) -> M:
        """The file as that model. Raises every mistake at once."""
        parsed = self.validate(model)
        if parsed is None or self._mistakes:
            raise InputError(self.problems)
        return parsed

    def _refuse_deep_nesting(self, text: str) -> None:
        # The composer recurses, so depth is measured first, on the flat stream of events.
        depth = 0
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            self._refuse_past_limits(depth, event.start_mark.line + 1 if event.start_mark else 1)

    def _refuse_past_limits(self, depth: int, line: int) -> None:
        if depth > MOST_DEPTH:
            raise LimitError(f"is nested deeper than the limit of {MOST_DEPTH}", self.file, f"line {line}")
        if self._values > MOST_VALUES:
            cause = f"holds more than the limit of {MOST_VALUES:,} values, counting what aliases repeat"
            raise LimitError(cause, self.file, f"line {line}")

    def _plain(self, node: yaml.Node, location: Location) -> Any:
        self._values += 1
        line = self._lines.setdefault(location, node.start_mark.line + 1)
        self._refuse_past_limits(len(location), line)
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*location, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        assert isinstance(node, yaml.ScalarNode)
        return None if not node.style and node.value in ("", "~", "null") else node.value.strip()

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                self._mistakes.append((line, "a key should be a plain name"))
            elif key.value in mapping:
                first = self._lines[(*location, key.value)]
                self._mistakes.append((line, f"the key {quoted(key.value)} is repeated from line {first}"))
            else:
                self._lines[(*location, key.value)] = line
                mapping[key.value] = self._plain(value, (*location, key.value))
        return mapping


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> InputError:
    """The parser's own words are kept only where the cause is none of those that cannot be seen."""
    line = error.problem_mark.line if error.problem_mark else 0
    nearby = text.split("\n")[max(0, line - 1) : line + 1]
    if nearby and "\t" in nearby[-1]:
        cause = "the line has a tab. Indent with spaces"
    elif "\u00a0" in "".join(nearby):
        cause = "this line or the one before has a non-breaking space, as pasted text often does. Type it again"
    elif nearby and nearby[-1].startswith("```"):
        cause = "the line is a Markdown fence. Remove it"
    else:
        found = " ".join(filter(None, [error.context, error.problem]))
        cause = f"{found}. Check the indentation, and put text that holds a colon in quotes"
    return ReadError(f"is not valid YAML: {cause}", file, f"line {line + 1}")


def load_document(path: Path, model: type[M]) -> M:
    return Document.read(path).parse(model)
