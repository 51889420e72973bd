"""The phrases that front ends share with the pages, so that each result is put the same way everywhere."""

from fairpolicy.analysis.investigation import words as investigations
from fairpolicy.engine.messages import incidents as incidents
from fairpolicy.engine.messages import verdict as verdicts
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.messages.caveats import notes_on_evidence
from fairpolicy.engine.waivers import extent, until
from fairpolicy.evidence.metrics.registry import MEASURES
from fairpolicy.schemas.evidence import Evidence

__all__ = ["MEASURES", "evidence_notes", "extent", "incidents", "investigations", "until", "verdicts"]


def evidence_notes(evidence: Evidence) -> list[str]:
    return [in_words(each) for each in notes_on_evidence(evidence)]
