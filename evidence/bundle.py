"""Evidence as a file. No bundle is read without checking its figures against its counts."""

import json
from pathlib import Path
from typing import Any

from fairpolicy.core.files import MEGABYTE, read_bytes
from fairpolicy.core.strict_json import parse_versioned
from fairpolicy.evidence.metrics.registry import EVIDENCE_FORMAT
from fairpolicy.evidence.validation.integrity import refuse_inconsistent
from fairpolicy.schemas.evidence import Evidence

MOST_BYTES = 200 * MEGABYTE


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
    evidence = parse_versioned(content, file, Evidence, "an evidence bundle", "fairpolicy evidence", EVIDENCE_FORMAT)
    refuse_inconsistent(evidence, file)
    return evidence
