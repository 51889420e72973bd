"""`compare` on rows: the present decisions against each column of scores."""

from collections.abc import Sequence
from functools import partial

from fairpolicy.analysis.comparison import compare_evidence
from fairpolicy.analysis.contest.paired import Pairing
from fairpolicy.analysis.contest.reading import ScoreColumn, read_applicants
from fairpolicy.analysis.notes import with_notes
from fairpolicy.core.errors import SettingError
from fairpolicy.evidence.sources.base import Source
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.policy import EvidenceNeeds
from fairpolicy.schemas.results.comparison import Comparison
from fairpolicy.schemas.results.remediation import Stakes

# Ties in a score can keep any cut-off from giving the rate that is wanted.
RATE_SLACK = 0.005


def compare_scores(
    source: Source, columns: Columns, candidates: Sequence[ScoreColumn], needs: EvidenceNeeds, stakes: Stakes | None
) -> list[Comparison]:
    """A candidate with no cut-off of its own approves as many as the present decisions do."""
    if not candidates:
        raise SettingError("name a column of scores to compare with: {@candidate:COL}")
    identity = source.identify()
    reading = read_applicants(source, columns, needs, candidates, decisions=True)
    applicants, data = reading.applicants, identity()
    present_cutoff = None if columns.decision_column else columns.cutoff
    baseline = applicants.deciding(applicants.rows.approved, reading.present, present_cutoff)
    pairing, rate = Pairing(applicants, baseline, stakes), applicants.share_of(baseline.approved)
    comparisons = []
    for column, score in zip(candidates, reading.brought, strict=True):
        cutoff = applicants.cutoff_for(score, rate) if column.cutoff is None else column.cutoff
        entrant = applicants.at_cutoff(score, cutoff)
        before, after = (each.evidence.but(data=data) for each in (baseline, entrant))
        notes, reached = list(reading.notes), applicants.share_of(entrant.approved)
        if column.cutoff is None and abs(reached - rate) > RATE_SLACK:
            notes.append(Note.of("other-approval-rate", score=score.name, reached=reached, wanted=rate))
        comparisons.append(
            with_notes(compare_evidence(before, after, needs, stakes, partial(pairing.reach, entrant)), notes)
        )
    return comparisons
