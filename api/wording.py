"""The phrases that front ends share with the pages, so that each result is put the same way everywhere.

A module of phrases is imported on first use, since `check` needs few of them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fairpolicy.engine.messages import incidents as incidents
from fairpolicy.engine.messages import verdict as verdicts
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.messages.causes import is_measured
from fairpolicy.engine.messages.caveats import notes_on_evidence
from fairpolicy.engine.messages.findings import findings
from fairpolicy.engine.messages.grid import Grid, grids, is_in_grid, rule_of
from fairpolicy.engine.messages.headline import headline
from fairpolicy.engine.rules.results import failed_figures
from fairpolicy.engine.waivers import extent, until
from fairpolicy.evidence.metrics.registry import MEASURES
from fairpolicy.schemas.evidence import Evidence

if TYPE_CHECKING:
    from fairpolicy.analysis.investigation import words as investigations
    from fairpolicy.engine.messages import impact, requests, standing
else:
    _HOMES = {
        "impact": "engine.messages.impact",
        "investigations": "analysis.investigation.words",
        "requests": "engine.messages.requests",
        "standing": "engine.messages.standing",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(name)
        return import_module(f"fairpolicy.{_HOMES[name]}")


__all__ = [
    "MEASURES",
    "Grid",
    "evidence_notes",
    "extent",
    "failed_figures",
    "findings",
    "grids",
    "headline",
    "impact",
    "incidents",
    "investigations",
    "is_in_grid",
    "is_measured",
    "requests",
    "rule_of",
    "standing",
    "until",
    "verdicts",
]


def evidence_notes(evidence: Evidence) -> list[str]:
    return [in_words(each) for each in notes_on_evidence(evidence)]
