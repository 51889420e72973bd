"""Training weights under which the outcome is independent of the group (Kamiran and Calders, 2012)."""

import numpy as np

from fairpolicy.analysis.cutoffs.score_histogram import Floats
from fairpolicy.analysis.notes import with_notes
from fairpolicy.core.errors import DataError, SettingError
from fairpolicy.engine.messages.caveats import notes_on_rows_left_out
from fairpolicy.evidence.measure import row_counts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.sums import BAD, GOOD, WITH_OUTCOME
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.model import reading_order
from fairpolicy.evidence.tally.run import count_applications
from fairpolicy.evidence.tally.settings import require_unknown_read
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, Grouping
from fairpolicy.schemas.results.remediation import Reweighing, Weight

_OUTCOMES = {"good": GOOD, "bad": BAD}


def kamiran_calders(counts: Floats) -> Floats:
    """From counts by group and outcome: the count to expect if the two were independent, over the count seen.

    The last row is for those whose group is not known. They count in the totals, and keep a weight of 1.
    """
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / counts.sum()
    weights: Floats = expected / np.where(counts > 0, counts, np.nan)
    weights[-1] = 1
    return weights


def training_columns(columns: Columns) -> Columns:
    """Several attributes are crossed. Scores and decisions play no part."""
    if not columns.has_outcomes:
        raise SettingError("reweighing needs the outcome: give {@good_payer:COL=VALUE}")
    if columns.group_probabilities:
        raise SettingError("reweighing needs each applicant's group, not its probability: give {@groups:COL}")
    require_unknown_read(columns)
    parts = {part.column: part for grouping in columns.groupings for part in grouping.parts}
    crossed = [Grouping(tuple(parts.values()))] if len(columns.groups) > 1 else []
    return columns.but(
        approved=None,
        declined=None,
        score=None,
        score_means=None,
        by=None,
        cutoff=None,
        weight_means="sample" if columns.weight else None,
        groups=[str(each) for each in crossed] or columns.groups,
    )


def find_weights(source: Source, columns: Columns) -> Reweighing:
    """`columns` are those that `training_columns` gives."""
    identity = source.identify()
    tally = count_applications(source, columns)
    if not tally.overall.rows("good", "bad"):
        raise DataError("has no application with an outcome", source.name)
    [(attribute, groups)] = tally.attributes.items()
    names = sorted((name for name, each in groups.items() if name and each.rows("good", "bad")), key=reading_order)
    totals = [GroupCounts.of(groups[name].cells() if name in groups else []) for name in (*names, None)]
    counts = np.array([[each.weight_of(kinds) for kinds in _OUTCOMES.values()] for each in totals], dtype=float)
    if len(names) < 2 or not counts.sum(axis=0).all():
        raise DataError("reweighing needs at least two groups, and both good and bad payers", source.name)

    weights, notes = [], list(notes_on_rows_left_out(columns, row_counts(tally)))
    for name, each, row in zip(names, totals, kamiran_calders(counts), strict=False):
        for (outcome, kinds), weight in zip(_OUTCOMES.items(), row, strict=True):
            if np.isnan(weight):
                notes.append(Note.of("unbalanced", group=name, outcome=outcome))
            else:
                cell = {"group": name, "outcome": outcome, "applicants": each.rows_of(kinds), "weight": weight}
                weights.append(Weight.model_validate(cell))
    if unknown := totals[-1].rows_of(WITH_OUTCOME):
        notes.append(Note.of("unweighted", attribute=attribute, rows=unknown))
    if tally.overall.rows("unknown"):
        notes.append(Note.of("no-outcome-left-out"))
    return with_notes(Reweighing(data=identity(), attribute=attribute, weights=weights), notes)
