"""Evidence as a file. No bundle is read without checking its figures against its counts."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fairpolicy.evidence.consistency import refuse_inconsistent
from fairpolicy.schemas.errors import InputError, Problem, quoted
from fairpolicy.schemas.evidence import FORMAT_VERSION, Evidence
from fairpolicy.schemas.files import MEGABYTE, decode, read_bytes
from fairpolicy.schemas.mistakes import explain

MOST_BYTES = 200 * MEGABYTE
_MOST_PROBLEMS = 20


def evidence_json(evidence: Evidence) -> str:
    """JSON with each figure and each cell on a line of its own."""
    return _laid_out(evidence.model_dump(mode="json", exclude_defaults=True) | _settings(evidence), "") + "\n"


def _settings(evidence: Evidence) -> dict[str, Any]:
    # Written in full, so that the bundle does not depend on the defaults of the version that reads it.
    columns = evidence.settings.columns.model_dump(mode="json", exclude_defaults=True)
    return {"settings": evidence.settings.model_dump(mode="json") | {"columns": columns}}


_encode = json.JSONEncoder(ensure_ascii=False).encode


def _laid_out(value: Any, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[\n" + ",\n".join(inner + _laid_out(each, inner) for each in value) + f"\n{indent}]"
    is_record = isinstance(value, dict) and indent and ("value" in value or "rows" in value)
    if isinstance(value, dict) and value and not is_record:
        members = (f"{inner}{_encode(key)}: {_laid_out(each, inner)}" for key, each in value.items())
        return "{\n" + ",\n".join(members) + f"\n{indent}}}"
    return _encode(value)


def read_evidence(path: Path) -> Evidence:
    return parse_evidence(read_bytes(path, MOST_BYTES), path)


def parse_evidence(content: bytes, file: object) -> Evidence:
    data = _parse_json(decode(content, file), file)
    if not isinstance(data, dict) or data.get("format") != "fairpolicy-evidence":
        raise InputError("is not an evidence bundle. Make one with `fairpolicy evidence`", file)
    version = data.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        cause = f"is of the newer format {version}, and this fairpolicy reads up to {FORMAT_VERSION}. Upgrade it"
        raise InputError(cause, file, "format_version")
    try:
        evidence = Evidence.model_validate(data)
    except ValidationError as error:
        mistakes = list(explain(error, Evidence))[:_MOST_PROBLEMS]
        raise InputError(Problem(cause, str(file), ".".join(map(str, at))) for at, cause in mistakes) from None
    refuse_inconsistent(evidence, file)
    return evidence


def _parse_json(text: str, file: object) -> Any:
    def without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(members)
        if len(found) < len(members):
            ((key, _),) = Counter(key for key, _ in members).most_common(1)
            raise InputError(f"the key {quoted(key)} is repeated", file)
        return found

    if not text.strip():
        raise InputError("is empty", file)
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg}). A bundle is what `fairpolicy evidence` writes"
        raise InputError(cause, file, f"line {error.lineno}") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("is nested too deeply, or holds too long a number, to be a bundle", file) from None
