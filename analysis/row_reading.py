"""From a source to its `Rows`: fetching the values, and naming decisions, outcomes and groups as the tally does.

require_settings(columns, features)
source = open_source(data, columns.names_read + [each.column for each in features])
tally = count_applications(source, columns)  # which also refuses unusable data
rows = read_rows(source, columns, tally, features, most=200_000, seed=0)
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count as count_up
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairpolicy.analysis.row_query import RowQuery
from fairpolicy.analysis.rows import MOST_FEATURES, NOT_KNOWN, Categories, Codes, Rows, totals_by_code
from fairpolicy.core.errors import DataError, LimitError, ReadError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import NOT_AVAILABLE, is_blank, name_key
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.currencies import refuse_mixed_currencies
from fairpolicy.evidence.tally.labels import Found, band_names, name_groups, rare_labels, read_sides, written
from fairpolicy.evidence.tally.model import INTERSECTION, UNIT, Tally, reading_order
from fairpolicy.evidence.tally.selection import NO_OUTCOME_YET
from fairpolicy.schemas.columns import Columns, GroupColumn
from fairpolicy.schemas.evidence import NO_SEGMENT

MOST_CATEGORIES = 200
MOST_BYTES = 520_000_000
"""Of the arrays. Past it, numbers keep seven digits, and past that the rows are a sample."""
MOST_VALUES_FETCHED = 6_000_000
"""From a database or Spark. Past it, the rows are a sample."""
_MOST_NUMBERED_CATEGORIES = 30
"""A column with more values, most of them numbers, is a measurement in which any text is a slip."""
_EXACT = ("score", "weight", "count")
"""These always keep all their digits."""


def read_rows(
    source: Source,
    columns: Columns,
    tally: Tally,
    features: Sequence[GroupColumn] = (),
    *,
    most: int | None = None,
    seed: int = 0,
    without: Collection[str] = (),
) -> Rows:
    """`tally` is that of the same source and columns. Past `most` rows, about so many are drawn at random.

    A feature with bands gives categories. Any other gives numbers if it holds nothing else, and otherwise categories.
    `without` names what is not needed, of score, price, amount, outcome and segment, to save time and memory.
    """
    if len(features) > MOST_FEATURES:
        raise LimitError(f"{len(features):,} columns are named; the limit is {MOST_FEATURES}")
    source.require([each.column for each in features])
    source.use_decimal_mark(columns.decimal_mark)
    try:
        return _read(source, columns, tally, features, most, seed, without)
    except ReadError:
        # A column that the tally did not read may need its file cleaned, which `run` sees to.
        counts = "".join(f", COUNT({source.column(each.column).sql})" for each in features)
        source.run(f"SELECT COUNT(*){counts} FROM {source.relation}")
        return _read(source, columns, tally, features, most, seed, without)


def _read(
    source: Source,
    columns: Columns,
    tally: Tally,
    features: Sequence[GroupColumn],
    most: int | None,
    seed: int,
    without: Collection[str],
) -> Rows:
    plain = [each.column for each in features if not each.edges]
    as_numbers = RowQuery(source, columns, features, (), without)
    shares = dict(zip(plain, as_numbers.shares_of_numbers(plain), strict=True)) if plain else {}
    texts = {name for name, share in shares.items() if share < 1}
    for name in as_numbers.with_several_currencies([each.column for each in features if each.column not in texts]):
        refuse_mixed_currencies(source, as_numbers, name)
    rows = (tally.overall.rows() + tally.left_out.total()) // UNIT
    if columns.count or columns.where or columns.id:
        rows = as_numbers.count_rows()
    while True:
        query = RowQuery(source, columns, features, texts, without) if texts else as_numbers
        try:
            held = _Held(query, rows, most, seed, is_remote=source.is_remote)
        except _TooManyLabels as found:
            name = features[int(found.args[0].removeprefix("feature"))].column
            raise as_numbers.stray_value(name) if shares[name] > 0.5 else _like_an_id(name, source.name) from None
        for index, part in enumerate(features):
            if len(held.labels.get(f"feature{index}", ())) > _MOST_NUMBERED_CATEGORIES and shares[part.column] > 0.5:
                raise as_numbers.stray_value(part.column)
        # A text that came after the first rows turns its column into one of categories.
        strays = {
            part.column
            for index, part in enumerate(features)
            if query.fields[f"feature{index}"].kind == "number" and np.isinf(held.arrays[f"feature{index}"]).any()
        }
        if not strays:
            return _Namer(held, source, columns, tally).rows(features)
        texts |= strays
        del held


def _like_an_id(name: str, file: str) -> DataError:
    cause = f"has more than {MOST_CATEGORIES} different texts, too many for categories. Is it an id or a date?"
    return DataError(cause, file, f"column {quoted(name)}")


class _TooManyLabels(Exception):
    """With the field's name."""


class _Held:
    """The query's result in arrays. Each label is a place in the list of its field's values."""

    def __init__(self, query: RowQuery, rows: int, most: int | None, seed: int, *, is_remote: bool) -> None:
        fields = query.fields
        wanted = min(rows, most or rows, MOST_VALUES_FETCHED // len(fields) if is_remote else rows)
        exact = sum(it.kind == "number" and name in _EXACT for name, it in fields.items())
        other = sum(it.kind == "number" for it in fields.values()) - exact
        fixed = 8 * exact + 2 * (len(fields) - exact - other)
        precision = np.float64 if wanted * (fixed + 8 * other) <= MOST_BYTES else np.float32
        wanted = min(wanted, MOST_BYTES // (fixed + 4 * other))
        self.share = wanted / rows if wanted < rows else 1.0
        room = min(rows, int(wanted + 8 * wanted**0.5) + 10)

        def kind_of(name: str) -> type:
            if fields[name].kind != "number":
                return np.int16
            return np.float64 if name in _EXACT else precision

        self.arrays: dict[str, NDArray[Any]] = {name: np.empty(room, kind_of(name)) for name in fields}
        places: dict[str, dict[str, int]] = {
            name: defaultdict(count_up().__next__) for name, it in fields.items() if it.kind == "label"
        }
        filled = 0
        for batch in query.batches(rows, self.share, seed):
            if "fault" in batch and batch["fault"].max(initial=-1) >= 0:
                raise query.refusal(int(batch["fault"].max()))
            size = len(next(iter(batch.values())))
            if filled + size > room:
                raise ReadError("changed while it was being read. Run again when it is complete", query.source_name)
            for name, values in batch.items():
                if name in places:
                    values = np.fromiter(map(places[name].__getitem__, values.tolist()), np.int32, size)
                    if name.startswith("feature") and len(places[name]) > MOST_CATEGORIES:
                        raise _TooManyLabels(name)
                self.arrays[name][filled : filled + size] = values
            filled += size
        self.size = filled
        self.arrays = {name: values[:filled] for name, values in self.arrays.items()}
        self.labels = {name: list(each) for name, each in places.items()}


class _Namer:
    """From the values as they are written to decisions, outcomes and groups, by the tally's rules."""

    def __init__(self, held: _Held, source: Source, columns: Columns, tally: Tally) -> None:
        self._held, self._arrays = held, held.arrays
        self._file, self._columns, self._tally = source.name, columns, tally

    def rows(self, features: Sequence[GroupColumn]) -> Rows:
        columns, arrays = self._columns, self._arrays
        # Labels are named first, since the tally names them among all rows, with a decision or not.
        decision, outcome = self._decisions(), self._outcomes()
        groups = {each.name: self._groups(index, each.name, each.parts) for index, each in enumerate(columns.groupings)}
        segment = self._segments(columns.segment_column) if columns.segment_column and "segment" in arrays else None
        named = {
            part.column: self._feature(f"feature{index}", part)
            for index, part in enumerate(features)
            if part.edges or f"feature{index}" in self._held.labels
        }
        counts = (decision >= 0) & (arrays["count"] > 0 if "count" in arrays else True)
        kept = slice(None) if counts.all() else counts

        def numbers(field: str) -> Any:
            # One at a time, so that there are never two copies of them all.
            return arrays.pop(field)[kept] if field in arrays else None

        def cut(found: Categories) -> Categories:
            return Categories(found.codes[kept], found.names)

        return Rows(
            approved=decision[kept] == 1,
            outcome=outcome[kept],
            score=numbers("score"),
            price=numbers("price"),
            amount=numbers("amount"),
            count=numbers("count"),
            weight=numbers("weight"),
            weighs_outcomes_only=self._tally.overall.weighs_outcomes_only,
            groups={name: cut(each) for name, each in groups.items()},
            probabilities={
                proxy.column: {group: numbers(f"share{index}_{place}") for place, group in enumerate(proxy.values)}
                for index, proxy in enumerate(columns.proxies)
            },
            segment=segment and cut(segment),
            features={
                part.column: cut(named[part.column]) if part.column in named else numbers(f"feature{index}")
                for index, part in enumerate(features)
            },
            share=self._held.share,
        )

    def _found(self, field: str) -> Found:
        labels = self._held.labels[field]
        applicants = totals_by_code(self._arrays[field], len(labels), self._arrays.get("count"))[1:]
        return Counter({label: int(rows) for label, rows in zip(labels, applicants, strict=True) if rows})

    def _sides(self, field: str, column: str, named: dict[str, str | None]) -> Codes:
        """1 for each row that is favourable, 0 for unfavourable and -1 for neither."""
        unknown = self._columns.unknown_values(column)
        sides = read_sides(self._found(field), named, self._file, unknown, may_lack_a_side=True)
        table = [-1 if (side := sides.get(label)) is None else side for label in self._held.labels[field]]
        return _looked_up(table, self._arrays[field], np.int8)

    def _decisions(self) -> Codes:
        columns, by_cutoff = self._columns, self._arrays.get("side")
        if not (column := columns.decision_column):
            return np.ones(self._held.size, np.int8) if by_cutoff is None else by_cutoff
        recorded = self._sides("decision", column, {"approved": columns.approved, "declined": columns.declined})
        if by_cutoff is None:
            return recorded
        unknown, labels = columns.unknown_values(column), map(written, self._held.labels["decision"])
        is_unrecorded = np.array([is_blank(each) or name_key(each) in unknown for each in labels], bool)
        return np.where((recorded < 0) & is_unrecorded[self._arrays["decision"]], by_cutoff, recorded)

    def _outcomes(self) -> Codes:
        columns = self._columns
        if not (column := columns.outcome_column) or "outcome" not in self._arrays:
            return np.full(self._held.size, NOT_KNOWN, np.int8)
        outcomes = self._sides("outcome", column, {"good_payer": columns.good_payer, "bad_payer": columns.bad_payer})
        if "state" in self._arrays:
            outcomes[self._arrays["state"] == NO_OUTCOME_YET] = NOT_KNOWN
        return outcomes

    def _labelled(self, field: str, part: GroupColumn, unknown: Collection[str] = ()) -> Categories:
        if part.edges:
            return Categories(self._arrays.pop(field), band_names(part.edges))
        found, columns, tally = self._found(field), self._columns, self._tally
        names = name_groups(found, part, columns.unknown_values(part.column) | set(unknown))
        among = (tally.overall.rows() + tally.left_out.total()) // UNIT
        # In a sample, a label that few hold may well be common, and the tally says which are not.
        is_checked = self._held.share == 1 or field.startswith("feature")
        rare = rare_labels(found, names, columns.confirmed_values(part.column), among) if is_checked else {}
        stored = [rare.get(name, name) if (name := names.get(label)) else None for label in self._held.labels[field]]
        return _categories(stored, self._arrays.pop(field))

    def _feature(self, field: str, part: GroupColumn) -> Categories:
        # "None" can be a category, as in a column of collateral.
        return self._labelled(field, part, NOT_AVAILABLE - {"none"})

    def _groups(self, index: int, attribute: str, parts: Sequence[GroupColumn]) -> Categories:
        whole, *others = (self._labelled(f"group{index}_{place}", part) for place, part in enumerate(parts))
        for other in others:
            crossed = [f"{one}{INTERSECTION}{two}" for one in whole.names for two in other.names]
            codes = whole.codes.astype(np.int32) * len(other.names) + other.codes
            whole = Categories(np.where((whole.codes < 0) | (other.codes < 0), -1, codes), crossed)
        return _as_tallied(whole, self._tally.attributes.get(attribute, {}))

    def _segments(self, part: GroupColumn) -> Categories:
        found = self._labelled("segment", part)
        blank = len(found.names)
        named = Categories(np.where(found.codes < 0, blank, found.codes), [*found.names, NO_SEGMENT])
        return _as_tallied(named, self._tally.segments)


def _looked_up(table: Sequence[int], places: Codes, kind: type) -> Codes:
    """A place of -1 gives -1."""
    found: Codes = np.array([*table, -1], kind)[places]
    return found


def _categories(names: Sequence[str | None], places: Codes) -> Categories:
    ordered = sorted(set(filter(None, names)), key=reading_order)
    codes = {name: code for code, name in enumerate(ordered)}
    return Categories(_looked_up([codes[name] if name else -1 for name in names], places, np.int16), ordered)


def _as_tallied(found: Categories, tallied: Mapping[Any, object]) -> Categories:
    spellings = {name_key(name): name for name in tallied if name}
    return _categories([spellings.get(name_key(name)) for name in found.names], found.codes)
