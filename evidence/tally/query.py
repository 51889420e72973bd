"""The one query that reads applications.

Rows are grouped on their values as written, and spellings are reconciled afterwards, on the few
that are distinct. One grouping set serves each attribute, and one more the model as a whole.

Attributes with few groups may share a set, which is faster; they are taken apart again on arrival.

`TallyRow` says what each row of the result holds.

Every sum is of whole numbers, so that neither the order of the rows nor the engine can change it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fairpolicy.core.errors import DataError
from fairpolicy.core.formatting import listed, quoted
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import NOT_AVAILABLE
from fairpolicy.evidence.sources.base import Source, number_literal
from fairpolicy.evidence.tally.bands import band_index, is_bandable
from fairpolicy.evidence.tally.model import UNIT, Slot, Sums
from fairpolicy.schemas.columns import Columns, GroupColumn, Selection

FINE_BINS = 1000


class TallyRow(NamedTuple):
    """One row of the query's result. Decision and outcome are as the source writes them."""

    grouping_set: int | None
    """None for the model as a whole."""
    applicants: int
    decision: Any
    outcome: Any
    within_cutoff: bool | None
    score_bin: int | None
    fine_score: float | None
    fault: int | None
    """The index of the first check that failed."""
    keys: tuple[Any, ...]
    labels: tuple[Any, ...]
    """The parts of each attribute in turn."""
    sums: tuple[Any, ...]
    """Those that scores, weights, group probabilities and a fingerprint need."""


_MOST_COUNT = 10**12
_MOST_WEIGHT = 10**6
# Enough for six probabilities that were each rounded to two decimals.
_PROBABILITY_SLACK = 0.03
_UNIT = number_literal(float(UNIT))
_SCORE_SUMS = ("score_sum", "squared_score_sum")


class Check(NamedTuple):
    """A kind of value that makes the data unusable."""

    column: str
    value: str
    condition: str
    cause: str | Message
    wants_whole_number: bool = False


class SumPlaces(NamedTuple):
    """Which of a row's sums are those of all its applicants, or of one estimated group. None where none is needed."""

    rows: int | None = None
    weight: int | None = None
    squared_weight: int | None = None
    whole_squared_weight: int | None = None
    """A square can be too large to count in UNITs, so its whole part is added up apart."""
    score_sum: int | None = None
    squared_score_sum: int | None = None

    def sums(self, row: TallyRow, slot: Slot) -> Sums:
        def at(place: int | None, otherwise: int = 0) -> int:
            return otherwise if place is None else int(row.sums[place] or 0)

        rows = at(self.rows, row.applicants * UNIT)
        weights = at(self.weight, rows), at(self.squared_weight, rows) + at(self.whole_squared_weight) * UNIT
        if slot.bin is None:
            return Sums(rows, *weights)
        return Sums(rows, *weights, at(self.score_sum), at(self.squared_score_sum))


def sides_column(favourable: str | None, unfavourable: str | None) -> str | None:
    named = favourable or unfavourable
    return Selection.parse(named).column if named else None


def columns_read(columns: Columns) -> list[str]:
    names = [
        sides_column(columns.approved, columns.declined),
        sides_column(columns.good_payer, columns.bad_payer),
        columns.score,
        columns.count,
        columns.weight,
        *(part.column for grouping in columns.groupings for part in grouping.parts),
        *(name for proxy in columns.proxies for name in proxy.values),
    ]
    return list(dict.fromkeys(filter(None, names)))


class TallyQuery:
    def __init__(self, source: Source, columns: Columns, bins: int, keys: Sequence[str] = ()) -> None:
        """`keys` are SQL expressions on the source's columns, by which the tally is divided."""
        self._source, self._columns = source, columns
        self._read: dict[str, str] = {}
        self._derived: dict[str, str] = {}
        self._further: dict[str, str] = {}
        self.keys = len(keys)
        self.checks: list[Check] = []
        self.labels: dict[str, str] = {}
        """The aliases of the columns whose values become labels, by column name."""

        decision = self._label(sides_column(columns.approved, columns.declined))
        outcome = self._label(sides_column(columns.good_payer, columns.bad_payer))
        scored = self._scores(bins)
        count = self._count()
        parts = [[self._part(part) for part in grouping.parts] for grouping in columns.groupings]
        self._parts = sum(map(len, parts))
        self.weightless: tuple[int, Check] | None = None
        """The place of the count of rows whose weight is blank, and the check that finds them."""
        weight = self._weight(outcome)
        if weight:
            self.everyone = self._share(None, weight)
        else:
            self.everyone = SumPlaces(**{name: self._summed(scored[name]) for name in _SCORE_SUMS if name in scored})
        self.shares = {
            (proxy.column, group): self._share(probability, weight)
            for proxy in columns.proxies
            for group, probability in self._probabilities(proxy).items()
        }
        """By estimated attribute and group. None is the group of those without probabilities."""
        term = None if keys else source.fingerprint_term()
        self._fingerprint = term and self._alias(term)
        faults = " ".join(f"WHEN {check.condition} THEN {index}" for index, check in enumerate(self.checks))

        self._fields = {
            "applicants": count,
            "decision": decision,
            "outcome": outcome,
            "side": scored.get("side"),
            "score_bin": scored.get("score_bin"),
            "fine": scored.get("fine"),
            "fault": faults and f"CASE {faults} END",
            **{f"key{index}": self._alias(key) for index, key in enumerate(keys)},
        }
        self._shared = ["decision", "outcome", "side", "score_bin", *(f"key{i}" for i in range(len(keys)))]
        self._attributes = [[f"group{i}_{j}" for j in range(len(each))] for i, each in enumerate(parts)]
        for aliases, expressions in zip(self._attributes, parts, strict=True):
            self._fields.update(zip(aliases, expressions, strict=True))

    @property
    def rows(self) -> str:
        """The source's rows, with only what the tally reads."""
        read = ", ".join(f"{sql} AS {alias}" for sql, alias in self._read.items())
        rows = f"SELECT {read} FROM {self._source.relation}"
        for alias, sql in self._derived.items():
            rows = f"SELECT *, {sql} AS {alias} FROM ({rows}) AS before_{alias}"
        return rows

    def sql(self, sets: Sequence[Sequence[int]]) -> str:
        """`sets` gives, for each grouping set, the indexes of the attributes that it serves."""
        set_aliases = [[alias for index in each for alias in self._attributes[index]] for each in sets]
        present = {alias: sql for alias, sql in self._fields.items() if sql}
        present |= {alias: sql for sql, alias in self._further.items()}
        if self._fingerprint:
            present["fingerprint"] = self._fingerprint
        prepared = ", ".join(f"{sql} AS {alias}" for alias, sql in present.items())

        def total(alias: str) -> str:
            if self._columns.count and alias != "applicants":
                return f"SUM(CAST({alias} AS DECIMAL(19, 0)) * CAST(applicants AS DECIMAL(13, 0)))"
            return self._source.total(alias)

        which = " ".join(f"WHEN GROUPING({each[0]}) = 0 THEN {i}" for i, each in enumerate(set_aliases))
        selected = [
            f"CASE {which} END" if which else "NULL",
            total("applicants") if self._columns.count else "COUNT(*)",
            *(alias if alias in present else "NULL" for alias in self._fields if alias != "applicants"),
            *map(total, self._further.values()),
            *(["COUNT(*)", "SUM(fingerprint)"] if self._fingerprint else []),
        ]
        grouped = [
            "(" + ", ".join(alias for alias in (*self._shared, *own) if alias in present) + ")"
            for own in (*set_aliases, ("fine", "fault"))
        ]
        return (
            f"SELECT {', '.join(selected)} FROM (SELECT {prepared} FROM ({self.rows}) AS source_rows) AS prepared "
            f"GROUP BY GROUPING SETS ({', '.join(grouped)})"
        )

    def named(self, row: Sequence[Any]) -> TallyRow:
        # NaN equals nothing, not even itself, so it could not be looked up.
        values = tuple([value if value == value else None for value in row])
        keys = TallyRow._fields.index("keys")
        labels = keys + self.keys
        sums = labels + self._parts
        parts = values[keys:labels], values[labels:sums], values[sums:]
        return TallyRow._make((values[0], int(values[1] or 0), *values[2:keys], *parts))

    def report_fingerprint(self, overall: list[TallyRow]) -> None:
        if self._fingerprint:
            rows, total = (sum(int(row.sums[place] or 0) for row in overall) for place in (-2, -1))
            self._source.fingerprinted(rows, total)

    def _summed(self, whole_number: str) -> int:
        """Asks for one more sum, and returns its place among a row's sums."""
        self._further.setdefault(whole_number, f"sum{len(self._further)}")
        return list(self._further).index(whole_number)

    def _share(self, probability: str | None, weight: str | None) -> SumPlaces:
        def in_units(amount: str) -> int:
            return self._summed(f"CAST({amount} * {_UNIT} AS BIGINT)")

        part = " * ".join(filter(None, (probability, weight)))
        square = f"({part}) * ({part})"
        whole = f"FLOOR({square})" if weight else "0"
        return SumPlaces(
            rows=in_units(probability) if probability else None,
            weight=in_units(part),
            # Rounded up, so that a small weight never looks like much support.
            squared_weight=self._summed(f"CAST(CEIL(({square} - {whole}) * {_UNIT}) AS BIGINT)"),
            whole_squared_weight=self._summed(f"CAST({whole} AS BIGINT)") if weight else None,
            score_sum=in_units(f"{part} * repay") if "repay" in self._derived else None,
            squared_score_sum=in_units(f"{part} * repay * repay") if "repay" in self._derived else None,
        )

    def _weight(self, outcome: str | None) -> str | None:
        name = self._columns.weight
        if name is None:
            return None
        value, weight = self._value_and_number(name)
        valid, blank = f"{weight} BETWEEN 0 AND {_MOST_WEIGHT}", self._source.is_blank(value)
        cause = f"is not a weight between 0 and {_MOST_WEIGHT:,}"
        # In reject inference, a row without an outcome needs no weight.
        self._check(
            name, value, valid, f"({blank} AND {self._source.is_blank(outcome)})" if outcome else "FALSE", cause
        )
        self.weightless = self._summed(f"CASE WHEN {valid} THEN 0 ELSE 1 END"), Check(name, value, blank, cause)
        self._derived["row_weight"] = f"CASE WHEN {valid} THEN {weight} ELSE 0 END"
        return "row_weight"

    def _probabilities(self, proxy: Selection) -> dict[str | None, str]:
        """Each group's probability, scaled so that a row's add up to exactly 1."""
        stated = {}
        for name in proxy.values:
            value, number = self._value_and_number(name)
            valid = f"{number} BETWEEN 0 AND 1"
            self._check(name, value, valid, self._source.is_blank(value), "is not a probability between 0 and 1")
            # Below one UNIT it adds nothing, and its square could be too small for a double.
            stated[name] = f"CASE WHEN {number} BETWEEN 1e-12 AND 1 THEN {number} ELSE 0 END"
        total = self._derive(" + ".join(stated.values()))
        cause = f"is the sum of the probabilities of {proxy.column}, which should be 1. Name every group's column"
        valid = f"ABS({total} - 1) <= {_PROBABILITY_SLACK + 1e-9}"
        self._check(listed(proxy.values)[1:-1], total, valid, f"{total} = 0", cause)
        scaled = {name: f"CASE WHEN {total} > 0 THEN {sql} / {total} ELSE 0 END" for name, sql in stated.items()}
        unknown = f"CAST(CASE WHEN {total} > 0 THEN 0 ELSE 1 END AS DOUBLE)"
        return {**{name: self._derive(sql) for name, sql in scaled.items()}, None: self._derive(unknown)}

    def _derive(self, sql: str) -> str:
        alias = f"derived{len(self._derived)}"
        self._derived[alias] = sql
        return alias

    def _alias(self, sql: str) -> str:
        return self._read.setdefault(sql, f"read{len(self._read)}")

    def _label(self, name: str | None) -> str | None:
        if name is None:
            return None
        column = self._source.column(name)
        if column.type.endswith("]") or column.type.startswith(("ARRAY", "MAP", "STRUCT")):
            cause = "holds lists or records, not one label for each applicant"
            raise DataError(cause, self._source.name, f"column {quoted(name)}")
        self.labels[name] = self._alias(column.sql)
        return self.labels[name]

    def _value_and_number(self, name: str) -> tuple[str, str]:
        column = self._source.column(name)
        return self._alias(column.sql), self._alias(self._source.number(column))

    def _check(
        self, name: str, value: str, valid: str, excused: str, cause: str | Message, whole: bool = False
    ) -> None:
        condition = f"CASE WHEN {valid} THEN FALSE ELSE NOT {excused} END"
        self.checks.append(Check(name, value, condition, cause, whole))

    def _scores(self, bins: int) -> dict[str, str]:
        name, means, cutoff = self._columns.score, self._columns.score_means, self._columns.cutoff
        if name is None:
            return {}
        value, score = self._value_and_number(name)
        if means == "points":
            valid, cause = f"{score} BETWEEN -1e15 AND 1e15", Message("is not a number")
            # Four significant digits keep a scorecard's points apart, whatever its scale.
            step = f"POWER(10, FLOOR(LOG10(GREATEST(ABS({score}), 1))) - 3)"
            fields = {"fine": f"CASE WHEN {valid} THEN FLOOR({score} / {step} + 1e-6) * {step} END"}
        else:
            valid = f"{score} BETWEEN 0 AND 1"
            cause = Message(
                "is not a probability between 0 and 1. For a scorecard's points, give {@score_means:points}"
            )
            self._derived["repay"] = f"CASE WHEN {valid} THEN {'' if means == 'repay' else '1 - '}{score} END"
            # Rounding first keeps 1 - 0.3 in the bin that ends at 0.7.
            self._derived["repay_units"] = f"CAST(repay * {_UNIT} AS BIGINT)"
            fields = {
                "score_sum": "repay_units",
                "squared_score_sum": f"CAST(repay * repay * {_UNIT} AS BIGINT)",
                "score_bin": f"(repay_units * {bins} + {UNIT - 1}) // {UNIT}",
                "fine": f"(repay_units + {UNIT // FINE_BINS - 1}) // {UNIT // FINE_BINS}",
            }
        if cutoff is not None:
            fields["side"] = (
                f"CASE WHEN {valid} THEN {score} {'<=' if means == 'default' else '>='} {number_literal(cutoff)} END"
            )
        self._check(name, value, valid, self._source.is_blank(value), cause)
        return fields

    def _count(self) -> str | None:
        if self._columns.count is None:
            return None
        value, count = self._value_and_number(self._columns.count)
        valid = f"{count} BETWEEN 0 AND {_MOST_COUNT} AND {count} = FLOOR({count})"
        self._check(self._columns.count, value, valid, "FALSE", "is not a whole number of applicants, 0 or more", True)
        return f"CASE WHEN {valid} THEN CAST({count} AS BIGINT) END"

    def _part(self, part: GroupColumn) -> str | None:
        """A group's label as written, or the index of its band."""
        if not part.edges:
            return self._label(part.column)
        value, number = self._value_and_number(part.column)
        unknown = self._columns.unknown_values(part.column)
        valid = is_bandable(number)
        cause = Message(
            "is not a number, which bands need. If it means not known, give {@unknown:{name}=VALUE}", name=part.column
        )
        self._check(part.column, value, valid, self._source.is_one_of(value, unknown | NOT_AVAILABLE), cause)
        return band_index(number, part.edges, unknown)
