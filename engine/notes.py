"""What a reader must know of the evidence to weigh a verdict."""

from collections.abc import Iterator, Sequence

from fairpolicy.engine.obstacles import set_aside
from fairpolicy.evidence.sample import Sample
from fairpolicy.evidence.totals import WITH_OUTCOME, Totals, among
from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy


def notes_on_evidence(evidence: Evidence) -> Iterator[str]:
    rows, columns = evidence.rows, evidence.settings.columns
    for each in rows.left_out:
        yield f"Left out, {each.rows:,.0f} of {rows.read:,.0f} rows: {each.reason}."
    if rows.without_outcome and columns.has_outcomes:
        yield f"No outcome is known for {rows.without_outcome:,.0f} applicants, who count in approval rates alone."
    if rows.without_score:
        yield f"There is no score for {rows.without_score:,.0f} applicants, who count in neither calibration nor AUC."
    if rows.against_cutoff:
        yield (
            f"The recorded decision differs from the cut-off's for {rows.against_cutoff:,.0f} applicants. "
            "The recorded one was used."
        )
    if rows.decided_by_cutoff and (columns.approved or columns.declined):
        yield f"The cut-off decided for {rows.decided_by_cutoff:,.0f} applicants with no recorded decision."
    if columns.confirm_direction:
        yield "The check that the score and decision run with the outcome was overridden by --confirm-direction."
    if columns.weight:
        yield _note_on_weights(evidence)
    for proxy in columns.proxies:
        yield (
            f"The groups of {proxy.column} are estimated from probabilities, not known. "
            "The true gaps may be wider or narrower than these, by more than the intervals show."
        )
    for attribute in evidence.attributes:
        if attribute.unknown:
            unknown = attribute.unknown.counts.rows
            share = unknown / rows.used if rows.used else 1
            yield f"{attribute.name} is not known for {unknown:,.0f} applicants ({share:.1%}), who are not compared."


def _note_on_weights(evidence: Evidence) -> str:
    totals, column = Totals.of(evidence.overall.cells), quoted(evidence.settings.columns.weight)
    if totals.weighs_outcomes_only:
        rows, size = among(totals.rows, WITH_OUTCOME), totals.size(WITH_OUTCOME)
        return (
            f"The weights in {column} are read as reject inference: approval rates count each applicant once. "
            f"In the other figures, the {rows:,.0f} with an outcome give as much support as {size:,.0f} unweighted."
        )
    return (
        f"Every figure is weighted by {column}. "
        f"The {evidence.rows.used:,.0f} applicants give as much support as {totals.size():,.0f} unweighted."
    )


def notes_on_groups_set_aside(samples: Sequence[Sample], policy: Policy) -> Iterator[str]:
    for sample in samples:
        for name, reason in set_aside(sample, policy.evidence).items():
            rows = sum(sample.groups[name].rows)
            yield f"{policy.name} sets aside {quoted(name)} of {sample.name} ({rows:,.0f} applicants): {reason}."
