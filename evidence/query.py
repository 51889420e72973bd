"""The one query that reads applications.

Rows are grouped on their values as written, and spellings are reconciled afterwards, on the few
that are distinct. One grouping set serves each attribute, and one more the model as a whole.

Attributes with few groups may share a set, which is faster; they are taken apart again on arrival.

Each row of the result is: the set's index (NULL for the whole), the applicants, the sums of
the probability and of its square, the decision, the outcome, the side of the cut-off, the score
bin, the fine score, the first check that failed, the caller's keys, then the parts of each attribute.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from fairpolicy.evidence.sources.base import Source, number_literal
from fairpolicy.evidence.tally import UNIT
from fairpolicy.schemas.columns import Columns, GroupColumn, Selection
from fairpolicy.schemas.spelling import NOT_AVAILABLE

FINE_BINS = 1000
FIXED_FIELDS = 10
_MOST_COUNT = 10**12


class Check(NamedTuple):
    """A kind of value that makes the data unusable."""

    column: str
    value: str
    condition: str
    cause: str


def sides_column(favourable: str | None, unfavourable: str | None) -> str | None:
    named = favourable or unfavourable
    return Selection.parse(named).column if named else None


def columns_read(columns: Columns) -> list[str]:
    names = [
        sides_column(columns.approved, columns.declined),
        sides_column(columns.good_payer, columns.bad_payer),
        columns.score,
        columns.count,
        *(part.column for grouping in columns.groupings for part in grouping.parts),
    ]
    return list(dict.fromkeys(filter(None, names)))


class TallyQuery:
    def __init__(self, source: Source, columns: Columns, bins: int, keys: Sequence[str] = ()) -> None:
        """`keys` are SQL expressions on the source's columns, by which the tally is divided."""
        self._source, self._columns = source, columns
        self._read: dict[str, str] = {}
        self._derived: dict[str, str] = {}
        self.checks: list[Check] = []
        self.labels: dict[str, str] = {}
        """The aliases of the columns whose values become labels, by column name."""

        decision = self._label(sides_column(columns.approved, columns.declined))
        outcome = self._label(sides_column(columns.good_payer, columns.bad_payer))
        scored = self._scores(bins)
        count = self._count()
        parts = [[self._part(part) for part in grouping.parts] for grouping in columns.groupings]
        faults = " ".join(f"WHEN {check.condition} THEN {index}" for index, check in enumerate(self.checks))

        self._fields = {
            "applicants": count,
            "units": scored.get("units"),
            "squared_units": scored.get("squared_units"),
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
        prepared = ", ".join(f"{sql} AS {alias}" for alias, sql in present.items())

        def total(alias: str) -> str:
            if alias not in present:
                return "0"
            return f"SUM(CAST({alias} AS DECIMAL(38, 0)) * applicants)" if self._columns.count else f"SUM({alias})"

        which = " ".join(f"WHEN GROUPING({each[0]}) = 0 THEN {i}" for i, each in enumerate(set_aliases))
        selected = [
            f"CASE {which} END" if which else "NULL",
            "SUM(applicants)" if self._columns.count else "COUNT(*)",
            total("units"),
            total("squared_units"),
            *(alias if alias in present else "NULL" for alias in list(self._fields)[3:]),
        ]
        grouped = [
            "(" + ", ".join(alias for alias in (*self._shared, *own) if alias in present) + ")"
            for own in (*set_aliases, ("fine", "fault"))
        ]
        return (
            f"SELECT {', '.join(selected)} FROM (SELECT {prepared} FROM ({self.rows}) AS source_rows) AS prepared "
            f"GROUP BY GROUPING SETS ({', '.join(grouped)})"
        )

    def _alias(self, sql: str) -> str:
        return self._read.setdefault(sql, f"read{len(self._read)}")

    def _label(self, name: str | None) -> str | None:
        if name is None:
            return None
        self.labels[name] = self._alias(self._source.column(name).sql)
        return self.labels[name]

    def _value_and_number(self, name: str) -> tuple[str, str]:
        column = self._source.column(name)
        return self._alias(column.sql), self._alias(self._source.number(column))

    def _check(self, name: str, value: str, valid: str, excused: str, cause: str) -> None:
        condition = f"CASE WHEN {valid} THEN FALSE ELSE NOT {excused} END"
        self.checks.append(Check(name, value, condition, cause))

    def _scores(self, bins: int) -> dict[str, str]:
        name, means, cutoff = self._columns.score, self._columns.score_means, self._columns.cutoff
        if name is None:
            return {}
        value, score = self._value_and_number(name)
        if means == "points":
            valid, cause = f"{score} BETWEEN -1e15 AND 1e15", "is not a number"
            # Four significant digits keep a scorecard's points apart, whatever its scale.
            step = f"POWER(10, FLOOR(LOG10(GREATEST(ABS({score}), 1))) - 3)"
            fields = {"fine": f"CASE WHEN {valid} THEN FLOOR({score} / {step} + 1e-6) * {step} END"}
        else:
            valid = f"{score} BETWEEN 0 AND 1"
            cause = "is not a probability between 0 and 1. For a scorecard's points, give --score-means points"
            unit = number_literal(float(UNIT))
            self._derived["repay"] = f"CASE WHEN {valid} THEN {'' if means == 'repay' else '1 - '}{score} END"
            # Rounding first keeps 1 - 0.3 in the bin that ends at 0.7.
            self._derived["repay_units"] = f"CAST(repay * {unit} AS BIGINT)"
            fields = {
                "units": "repay_units",
                "squared_units": f"CAST(repay * repay * {unit} AS BIGINT)",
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
        self._check(self._columns.count, value, valid, "FALSE", "is not a whole number of applicants, 0 or more")
        return f"CASE WHEN {valid} THEN CAST({count} AS BIGINT) END"

    def _part(self, part: GroupColumn) -> str | None:
        """A group's label as written, or the index of its band."""
        if not part.edges:
            return self._label(part.column)
        value, number = self._value_and_number(part.column)
        unknown = self._columns.unknown_values(part.column)
        valid = f"{number} BETWEEN -1e300 AND 1e300"
        cause = f"is not a number, which bands need. If it means not known, give --unknown {part.column}=VALUE"
        self._check(part.column, value, valid, self._source.is_one_of(value, unknown | NOT_AVAILABLE), cause)
        cases = []
        for text in sorted(unknown):
            with suppress(ValueError):
                cases.append(f"WHEN {number} = {number_literal(float(text))} THEN NULL")
        cases += [f"WHEN {number} < {number_literal(edge)} THEN {i}" for i, edge in enumerate(part.edges)]
        return f"CASE WHEN {valid} THEN CASE {' '.join(cases)} ELSE {len(part.edges)} END END"
