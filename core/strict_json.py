"""The strict reader of the JSON files that fairpolicy writes, each of which names its format and version."""

import json
from collections import Counter
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from fairpolicy.core.errors import InputError, Problem, ReadError
from fairpolicy.core.files import decode
from fairpolicy.core.formatting import quoted
from fairpolicy.core.validation_errors import explain

M = TypeVar("M", bound=BaseModel)

_MOST_PROBLEMS = 20


def parse_versioned(content: bytes, file: object, model: type[M], what: str, command: str, newest: int = 1) -> M:
    """`what` names the kind of file in a message, `command` makes one, and `newest` is its latest format version."""
    data = _parse(decode(content, file), file, f"It should be {what}, as `{command}` writes it")
    formats = get_args(model.model_fields["format"].annotation)
    if not isinstance(data, dict) or data.get("format") not in formats:
        raise ReadError(f"is not {what}. Make one with `{command}`", file)
    version = data.get("format_version")
    if isinstance(version, int) and version > newest:
        cause = f"is of the newer format {version}, and this fairpolicy reads up to {newest}. Upgrade it"
        raise ReadError(cause, file, "format_version")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        mistakes = list(explain(error, model))[:_MOST_PROBLEMS]
        raise InputError(Problem(cause, str(file), ".".join(map(str, at))) for at, cause in mistakes) from None


def _parse(text: str, file: object, hint: str) -> Any:
    def without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(members)
        if len(found) < len(members):
            ((key, _),) = Counter(key for key, _ in members).most_common(1)
            raise ReadError(f"the key {quoted(key)} is repeated", file)
        return found

    if not text.strip():
        raise ReadError("is empty", file)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise ReadError(f"is not valid JSON ({error.msg}). {hint}", file, f"line {error.lineno}") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise ReadError(f"is nested too deeply, or holds too long a number. {hint}", file) from None
