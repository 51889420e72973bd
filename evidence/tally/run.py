"""From a source to its tally: runs the query, refuses unusable values, and files each count."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial

from fairpolicy.core.errors import DataError, InputError
from fairpolicy.core.normalise import is_blank
from fairpolicy.evidence.metrics.sums import FEWEST_PEOPLE
from fairpolicy.evidence.sources.base import Source, number_literal, text_literal
from fairpolicy.evidence.tally.codes import refuse_codes, refuse_codes_in_terms
from fairpolicy.evidence.tally.currencies import refuse_currencies_in_tally
from fairpolicy.evidence.tally.extent import extent_of
from fairpolicy.evidence.tally.first_look import Plan, look_at_labels, plan_for
from fairpolicy.evidence.tally.from_rows import Label, TallyBuilder, Values
from fairpolicy.evidence.tally.labels import written
from fairpolicy.evidence.tally.model import UNIT, Tally, add_up
from fairpolicy.evidence.tally.query import TallyQuery
from fairpolicy.evidence.tally.result_rows import Check, TallyRow
from fairpolicy.evidence.tally.selection import NOT_SELECTED, REPEATED
from fairpolicy.evidence.tally.settings import require_usable
from fairpolicy.evidence.tally.totals import refuse_groups_that_add_up, refuse_totals_in_other_columns, total_error
from fairpolicy.evidence.tally.weights import settle_weights
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.results.rare_value import RareValue

_USUAL_RESULT_ROWS = 200_000
_MOST_RARE_PLACES = 10

OnRare = Callable[[RareValue], None]


def count_applications(
    source: Source, columns: Columns, bins: int = 10, on_rare: OnRare | None = None, among: int = 0
) -> Tally:
    count = partial(count_in_parts, columns=columns, bins=bins, among=among)
    tally = (_count_quickly(source, columns, count, on_rare) or count(source, on_rare=on_rare)).get(())
    if tally is None:
        raise DataError("has no applications: no row follows the header", source.name)
    if not tally.overall:
        reasons = "; ".join(sorted(tally.left_out))
        raise DataError(f"has no application with a decision: {reasons}", source.name)
    return with_lines_left_out(tally, source)


def _count_quickly(
    source: Source, columns: Columns, count: Callable[..., dict[Values, Tally]], on_rare: OnRare | None
) -> dict[Values, Tally] | None:
    """None after trouble with a line or a value, which only the text as it is written can settle or name."""
    rare: list[RareValue] = []
    try:
        source.use_decimal_mark(columns.decimal_mark)
        quick = source.with_plain_numbers(columns.names_of_numbers)
        tallies = count(quick, on_rare=rare.append) if quick else None
    except DataError:
        raise  # about labels or totals, which the text would give in just the same way
    except InputError:
        return None
    for each in rare:
        if on_rare:
            on_rare(each)
    return tallies


def with_lines_left_out(tally: Tally, source: Source) -> Tally:
    """For the tally of a whole source. No query sees its footers and repeated headers."""
    tally.left_out.update({reason: lines * UNIT for reason, lines in source.lines_left_out.items()})
    return tally


def count_in_parts(
    source: Source,
    columns: Columns,
    bins: int = 10,
    keys: Sequence[str] = (),
    *,
    may_lack_a_side: bool = False,
    on_rare: OnRare | None = None,
    among: int = 0,
    ranks: bool = True,
) -> dict[Values, Tally]:
    """A tally for each combination of `keys` (SQL on the source's columns), all from one query.

    Where the columns name no decision, as in training data, everybody is counted as approved. `on_rare` is told
    where the labels are that are not stored. `may_lack_a_side` is for a stretch of a log: a value that is named need
    not occur, and none is refused for looking like a code or a total. `among` counts the rows of a split, where these
    are one side of it: a label is rare among them all. Without `ranks`, the result is far smaller, and gives no AUC
    and no mean score.
    """
    require_usable(columns)
    source.require(columns.names_read)
    source.use_decimal_mark(columns.decimal_mark)
    query = TallyQuery(source, columns, bins, keys, ranks=ranks, lenient=may_lack_a_side)
    plan = plan_for(source, query, columns, may_share_sets=not keys)
    by_set = _run(source, query, plan)
    if all(_has_empty_row(rows) for rows in by_set.values()) and source.drop_empty_rows():
        by_set = _run(source, query, plan)
    if _may_have_a_header(source, by_set[None]) and source.drop_repeated_headers():
        by_set = _run(source, query, plan)
    faults = sorted({row.fault for row in by_set[None] if row.fault is not None and row.state != NOT_SELECTED})
    if faults:
        raise InputError(query.problem(query.checks[index]) for index in faults)
    query.report_fingerprint(by_set[None])

    left_out = [row for row in by_set[None] if row.applicants and row.state in (NOT_SELECTED, REPEATED)]
    counted = {
        number: [row for row in rows if row.applicants and row.state not in (NOT_SELECTED, REPEATED)]
        for number, rows in by_set.items()
    }
    if not counted[None] and not left_out:
        return {}
    refuse_currencies_in_tally(source, query, counted[None])
    if not may_lack_a_side:
        refuse_codes(source, query, columns, counted[None])
    lenient, among = may_lack_a_side or not counted[None], max(among, sum(row.applicants for row in by_set[None]))
    builder = TallyBuilder(query, columns, counted[None], source.name, lenient=lenient, among=among)
    if not may_lack_a_side:
        refuse_codes_in_terms(source, query, columns, builder.is_approved)
    by_attribute = {index: counted[number] for number, each in enumerate(plan.sets) for index in each}
    tallies = builder.build(by_attribute, left_out)
    for label in () if may_lack_a_side else builder.totals:
        raise total_error(label.stored_as, label.column, source.name, _place_of(source, query, label))
    if columns.count and not may_lack_a_side:
        refuse_totals_in_other_columns(source, columns)
        refuse_groups_that_add_up(add_up(tallies.values()), columns, source.name)
    for label in list(builder.rare.values())[:_MOST_RARE_PLACES]:
        if on_rare:
            on_rare(RareValue(column=label.column, place=_place_of(source, query, label), stored_as=label.stored_as))
    if query.weightless and settle_weights(tallies.values(), columns, source.name) == "sample":
        position, check = query.weightless
        if any(row.sums[position] and builder.slot(row) for row in counted[None]):
            raise InputError([query.problem(check)])
    if not keys and not may_lack_a_side:
        used = [row for row in counted[None] if builder.slot(row)]
        if query.undated and any(row.sums[query.undated[0]] for row in used):
            raise InputError([query.problem(_among(used, query, query.undated[1]))])
        tallies[()].extent = extent_of(query, columns, by_set[None], used)
    return tallies


def _among(used: list[TallyRow], query: TallyQuery, check: Check) -> Check:
    """A withdrawn application may lack what those with a decision need, and must not be named in their place."""
    decisions = {row.decision for row in used}
    if query.decision is None or not all(isinstance(each, str | int) for each in decisions):
        return check
    values = ", ".join(text_literal(it) if isinstance(it, str) else str(it) for it in sorted(decisions))
    return check._replace(condition=f"{check.condition} AND {query.decision} IN ({values})")


def _place_of(source: Source, query: TallyQuery, label: Label) -> str:
    alias, value = query.labels[label.column], label.value
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    condition = (
        f"{alias} = {number_literal(float(value))}"
        if is_number
        else source.is_one_of(alias, {str(value).strip().lower()})
    )
    if isinstance(value, str):
        condition = f"CAST({alias} AS VARCHAR) = {text_literal(value)}"
    return source.first(query.rows, "1", f"{alias} IS NOT NULL AND {condition}")[0]


def _run(source: Source, query: TallyQuery, plan: Plan) -> dict[int | None, list[TallyRow]]:
    """The rows of each grouping set."""
    rows = source.run(query.sql(plan) + ("" if query.keys else f" LIMIT {_USUAL_RESULT_ROWS}"))
    if not query.keys and len(rows) == _USUAL_RESULT_ROWS:
        if query.labels:
            look_at_labels(source, query, query.label_rows)
        rows = source.run(query.sql(plan))
    by_set: dict[int | None, list[TallyRow]] = defaultdict(list, {None: []})
    for row in query.named(rows):
        by_set[row.grouping_set].append(row)
    return by_set


def _has_empty_row(rows: list[TallyRow]) -> bool:
    """Whether some applicants have nothing at all, as far as this set can tell."""
    suspects = (row for row in rows if row.score_bin is None)
    return any(
        not any(map(written, (it.decision, it.outcome, it.within_cutoff, it.segment, it.fine_score, *it.labels)))
        for it in suspects
    )


def _may_have_a_header(source: Source, rows: list[TallyRow]) -> bool:
    """Counted as a row, a header fails a check, or gives a decision or an outcome that is rare or a column's name."""
    held: Counter[object] = Counter()
    for row in rows:
        if row.fault is not None:
            return True
        held[row.decision] += row.applicants
        held[row.outcome] += row.applicants
    words = {label: count for label, count in held.items() if isinstance(label, str) and not is_blank(label)}
    return any(
        count < FEWEST_PEOPLE or (20 * count < held.total() and source.has_column(label))
        for label, count in words.items()
    )
