"""The verdict for programs: one object, or a list of them for several bundles."""

import json

from fairpolicy.schemas.verdict import Verdict


def render(verdicts: dict[str, Verdict]) -> str:
    documents = [verdict.model_dump(mode="json") for verdict in verdicts.values()]
    return json.dumps(documents if len(documents) > 1 else documents[0], indent=2)
