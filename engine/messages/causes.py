"""Which of a result's statements are about its own figure, and which are causes that it may share with others."""

from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.verdict import Result

_ON_THE_FIGURE = {
    "figure",
    "tied",
    "linear-estimate",
    "could-be-chance",
    "marginal",
    "marginal-until",
    "calibration-of-one-side",
    "among-those-shown",
    "withheld",
    "withheld-as-cover",
    "estimates-differ",
    "waived",
    "not-waived",
}


def is_measured(result: Result) -> bool:
    """Whether the rule is about figures of the evidence. That on required attributes has no metric."""
    return result.metric in METRICS and METRICS[result.metric].is_measured


def kind_of(note: Note) -> str:
    """The same for a note and for the twin that a page puts in its place."""
    code = note.code.removesuffix("-withheld")
    return "missing-outcomes" if code == "explain-missing-outcomes" else code


def causes_of(result: Result) -> list[Note]:
    """What the data lacks for an inconclusive result. There are none where only its own figure leaves it in doubt."""
    return lacks_of(result) if result.outcome == "inconclusive" else []


def lacks_of(result: Result) -> list[Note]:
    """The same, also where they are waived. A failure stands whatever the data lacks, and has none."""
    return [each for each in result.statements if is_measured(result) and kind_of(each) not in _ON_THE_FIGURE]


def needs_own_words(result: Result) -> bool:
    """Whether its causes leave something unsaid."""
    return not causes_of(result) or any(each.code == "not-waived" for each in result.statements)
