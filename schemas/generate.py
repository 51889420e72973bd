"""The JSON Schemas beside this file. After changing a model: python -m fairpolicy.schemas.generate schemas"""

import json
import sys
from pathlib import Path

from fairpolicy.schemas.base import Model

# The text under each field becomes its description. Finding it means parsing source, so only this program does.
Model.model_config["use_attribute_docstrings"] = True

# ruff: noqa: E402
from fairpolicy.schemas.cases import CaseFile
from fairpolicy.schemas.comparison import Comparison
from fairpolicy.schemas.configuration import Configuration
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import PolicyFile
from fairpolicy.schemas.prose import Datasheet, ModelCard
from fairpolicy.schemas.registration import Registration
from fairpolicy.schemas.remediation import Remedies
from fairpolicy.schemas.split import Split
from fairpolicy.schemas.verdict import Verdict

FORMATS: dict[str, type[Model]] = {
    "cases": CaseFile,
    "comparison": Comparison,
    "configuration": Configuration,
    "datasheet": Datasheet,
    "evidence": Evidence,
    "model-card": ModelCard,
    "policy": PolicyFile,
    "registration": Registration,
    "remedies": Remedies,
    "split": Split,
    "verdict": Verdict,
}


def schema_text(name: str) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **FORMATS[name].model_json_schema()}
    return json.dumps(schema, indent=1) + "\n"


if __name__ == "__main__":
    for name in FORMATS:
        Path(sys.argv[1], f"{name}.schema.json").write_text(schema_text(name))
