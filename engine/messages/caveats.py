"""What a reader must know of the evidence to weigh a verdict."""

from collections.abc import Iterable, Iterator, Sequence

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.pairs import named_for, pairs_of
from fairpolicy.engine.rules.sufficiency import set_aside
from fairpolicy.evidence.metrics.arithmetic import quotient
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import GAPS
from fairpolicy.evidence.metrics.sums import AMOUNT, APPROVED, EVERYONE, PRICE, WITH_OUTCOME, WeightedSums
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import JOINT_COLUMNS, Columns, Selection
from fairpolicy.schemas.evidence import Evidence, RowCounts
from fairpolicy.schemas.policy import Policy


def notes_on_rows_left_out(columns: Columns, rows: RowCounts) -> Iterator[Note]:
    for selection in map(Selection.parse, columns.where):
        yield Note.of("only-where", column=selection.column, values=list(selection.values))
    for each in rows.left_out:
        yield Note.of("left-out", rows=each.rows, read=rows.read, reason=each.reason)


def notes_on_evidence(evidence: Evidence) -> Iterator[Note]:
    rows, columns = evidence.rows, evidence.settings.columns
    yield from notes_on_rows_left_out(columns, rows)
    notable = {
        "without-outcome": rows.without_outcome if columns.has_outcomes else 0,
        "without-score": rows.without_score,
        "against-cutoff": rows.against_cutoff,
        "decided-by-cutoff": rows.decided_by_cutoff if columns.approved or columns.declined else 0,
    }
    yield from (Note.of(code, rows=amount) for code, amount in notable.items() if amount)
    counts = GroupCounts.of(evidence.overall.cells)
    for quantity, column in ((PRICE, columns.price), (AMOUNT, columns.amount)):
        if column and (lacking := counts.rows_of(APPROVED) - counts.quantities.get(quantity, WeightedSums()).rows):
            yield Note.of("without-quantity", quantity=quantity, rows=lacking)
    if columns.opened:
        yield Note.of("matured-only", months=columns.matures_after, as_of=str(columns.as_of))
    if columns.booked:
        yield Note.of("booked-only", booked=columns.booked)
    if columns.outcomes_sampled:
        yield Note.of("outcomes-sampled")
    if columns.confirm_direction:
        yield Note.of("direction-confirmed")
    if columns.weight:
        code, kinds = ("weights-for-outcomes", WITH_OUTCOME) if counts.weighs_outcomes_only else ("weights", EVERYONE)
        yield Note.of(code, column=columns.weight, rows=counts.rows_of(kinds), size=counts.sums_of(kinds).size)
    for proxy in columns.proxies:
        yield Note.of("estimated-groups", attribute=proxy.column)
    for attribute in evidence.attributes:
        if attribute.unknown:
            unknown = attribute.unknown.counts.rows
            yield Note.of("not-known", attribute=attribute.name, rows=unknown, share=quotient(unknown, rows.used, 1))


def notes_on_groups(attributes: Sequence[AttributeCounts], policy: Policy) -> Iterator[Note]:
    """Which groups the policy does not compare, or compares only in some ways."""
    yield from _groups_set_aside(attributes, policy)
    if any(rule.metric in GAPS for rule in policy.rules):
        yield from _pairs(attributes, policy)


def _pairs(attributes: Sequence[AttributeCounts], policy: Policy) -> Iterator[Note]:
    """A name that is no group of the evidence, such as a misspelt one, changes nothing and is not said to."""
    for each in attributes:
        whose = {"policy": policy.name, "attribute": each.name}
        pairs = pairs_of(each, policy)
        if named := named_for(each.name, policy.evidence.reference_groups):
            applied = _among(named, pairs.references)
            yield Note.of("reference-groups" if applied else "no-reference-group", **whose, groups=applied or named)
        if named := named_for(each.name, policy.evidence.may_be_favoured):
            applied = _among(named, pairs.favoured)
            yield Note.of("may-be-favoured", **whose, groups=applied) if applied else Note.of("none-favoured", **whose)
    columns = {name_key(column) for each in attributes for column in each.name.split("+")}
    if policy.format_version > 1 and not columns.isdisjoint(JOINT_COLUMNS):
        yield Note.of("joint")


def _among(named: Sequence[str], groups: Iterable[str]) -> list[str]:
    keys = set(map(name_key, groups))
    return [each for each in named if name_key(each) in keys]


def _groups_set_aside(attributes: Sequence[AttributeCounts], policy: Policy) -> Iterator[Note]:
    for each in attributes:
        for name, reason in set_aside(each, policy.evidence).items():
            rows = each.groups[name].rows_of()
            yield Note.of("set-aside", policy=policy.name, group=name, attribute=each.name, rows=rows, reason=reason)
