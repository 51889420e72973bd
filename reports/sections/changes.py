"""What changed since the version, or the quarter, before."""

from collections.abc import Iterator, Sequence

from fairpolicy.analysis.comparison import compare_evidence
from fairpolicy.analysis.notes import with_notes
from fairpolicy.core.formatting import capitalised, joined, quoted
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.engine.policy.selection import strictest_needs
from fairpolicy.reports.render.blocks import (
    Block,
    Bullets,
    Paragraph,
    Table,
    TableCell,
    TableColumn,
)
from fairpolicy.reports.render.phrases import NO_FIGURE, change_text
from fairpolicy.reports.suppression.figures import TOO_FEW
from fairpolicy.reports.suppression.redacted_view import RedactedEvidence
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.results.comparison import Change, Comparison

_ALWAYS_COMPARED = ("equal_opportunity_difference", "false_positive_rate_difference")


def changes(
    before: RedactedEvidence, after: RedactedEvidence, policies: Sequence[Policy], names: Sequence[str]
) -> Iterator[Block]:
    needs = strictest_needs(policies)
    comparison = compare_evidence(before.for_comparison(needs), after.for_comparison(needs), needs)
    ruled = {rule.metric for policy in policies for rule in policy.rules if rule.limit is not None}
    gaps = [each for each in comparison.gaps if each.metric in ruled or each.metric in _ALWAYS_COMPARED]
    tables = {f"Gaps by {gap.attribute}": [each for each in gaps if each.attribute == gap.attribute] for gap in gaps}
    columns = [
        TableColumn("Measure", "text"),
        *map(TableColumn, names),
        TableColumn("Change"),
        TableColumn("Reading", "text"),
    ]
    for caption, rows in (tables | {"Utility": comparison.utility}).items():
        if rows:
            yield Table(caption, columns, [_change_row(each) for each in rows], style="even")
    if estimated := [each.name for each in after.breakdowns if after.is_estimated(each.name)]:
        yield Paragraph(f"The gaps by {joined(estimated)} are weighted estimates, which run narrow.", "aside")
    yield Bullets(_without_small_groups(comparison, (before, after)).notes)


def _without_small_groups(comparison: Comparison, sides: Sequence[RedactedEvidence]) -> Comparison:
    small = {quoted(group.name) for side in sides for each in side.breakdowns for group in each.unnamed}

    def unnamed(note: Note) -> Note:
        names = dict.fromkeys(f"a group of {TOO_FEW}" if each in small else each for each in note.fields["groups"])
        return note.but(fields=note.fields | {"groups": list(names)})

    caveats = [unnamed(each) if each.code == "other-groups" else each for each in comparison.caveats]
    return with_notes(comparison.but(caveats=caveats))


def _change_row(change: Change) -> list[str | TableCell]:
    before, after = (
        figure_text(change.metric, each.value) if each else NO_FIGURE for each in (change.before, change.after)
    )
    row: list[str | TableCell] = [capitalised(change.label), before, after]
    if not (change.before and change.after and change.direction):
        return [*row, NO_FIGURE, "Not shown for both"]
    reading = change.direction if change.beyond_noise or change.direction == "same" else "within noise"
    return [*row, change_text(change.metric, change.before.value, change.after.value), capitalised(reading)]
