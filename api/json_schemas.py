"""The JSON Schemas in schemas/. After changing a model: make schemas"""

import json
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from fairpolicy.core.files import write_text
from fairpolicy.schemas.base import Model

# The text under each field becomes its description. Finding it means parsing source, so only this program does.
Model.model_config["use_attribute_docstrings"] = True

# ruff: noqa: E402
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.configuration import Configuration
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.model_documents import Datasheet, ModelCard
from fairpolicy.schemas.policy import PolicyFile
from fairpolicy.schemas.policy_tests import PolicyTestFile
from fairpolicy.schemas.records.registration import RegistrationFile
from fairpolicy.schemas.results import (
    audit,
    comparison,
    drafts,
    investigation,
    monitoring,
    policies,
    remediation,
    status,
    team,
    versions,
)
from fairpolicy.schemas.results.alternatives import Alternatives
from fairpolicy.schemas.split import Split
from fairpolicy.schemas.verdict import Verdict

FILES: dict[str, Any] = {
    "cases": PolicyTestFile,
    "comparison": comparison.Comparison,
    "configuration": Configuration,
    "datasheet": Datasheet,
    "evidence": Evidence,
    "model-card": ModelCard,
    "policy": PolicyFile,
    "registration": RegistrationFile,
    "remedies": remediation.Remedies,
    "split": Split,
    "verdict": Verdict,
}
"""Described as they are read, where a key with a default may be left out."""

RESULTS: dict[str, Any] = {
    "investigation": investigation.Investigation,
    "alternatives": Alternatives,
    "comparisons": list[comparison.Comparison],
    "adoptions": list[policies.Adoption],
    "policy-drafts": list[drafts.PolicyDraft],
    "people": team.People,
    "reproduction": versions.Reproduction,
    "requests": list[team.RequestItem],
    "status": status.BankStatus,
    "live-versions": versions.LiveVersions,
    "monitor-status": monitoring.MonitorStatus,
    "policy-impact": policies.PolicyImpact,
    "record": audit.LoggedRecord,
    "records": list[audit.LoggedRecord],
    "replay": audit.Replay,
    "reviews": list[versions.ReviewItem],
    "reweighing": remediation.Reweighing,
    "standing": versions.Standing,
    "verdicts": list[Verdict],
    "verification": audit.Verification,
    "versions": list[versions.VersionSummary],
    "waivers": list[versions.WaiverStatus],
}
"""Described as `--format json` prints them."""


def schema_text(name: str) -> str:
    schema = TypeAdapter((FILES | RESULTS)[name]).json_schema(mode="validation" if name in FILES else "serialization")
    if name == "policy":
        schema["$defs"]["RuleEntry"]["properties"]["metric"]["anyOf"] = [{"enum": list(METRICS)}]
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=1) + "\n"


if __name__ == "__main__":
    for name in FILES | RESULTS:
        write_text(Path(sys.argv[1], f"{name}.schema.json"), schema_text(name))
