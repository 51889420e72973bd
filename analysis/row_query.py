"""The query that hands over rows, and the fetching of its result in batches.

It is the tally's query without the adding up, so both see the same rows and read each value in the same way.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpolicy.core.errors import InputError
from fairpolicy.core.messages import Message
from fairpolicy.evidence.sources.base import Source, text_literal
from fairpolicy.evidence.sources.in_process import InProcess, unreadable
from fairpolicy.evidence.sources.numbers import currency_in_text
from fairpolicy.evidence.tally.query import TallyQuery
from fairpolicy.evidence.tally.result_rows import Check
from fairpolicy.evidence.tally.selection import NOT_SELECTED
from fairpolicy.schemas.columns import Columns, GroupColumn

Batch = dict[str, NDArray[Any]]
"""Some rows, by field."""

_FIRST_ROWS = 2000
_MOST_VALUES_AT_ONCE = 20_000_000
_VALUES_IN_A_BATCH = 500_000
_VECTOR = 2048
"""DuckDB hands over rows in multiples of this."""


class Field(NamedTuple):
    sql: str
    kind: Literal["label", "number", "index"]
    """A label comes as text, a number with NaN for none, and an index with -1 for none."""


class RowQuery(TallyQuery):
    def __init__(
        self,
        source: Source,
        columns: Columns,
        features: Sequence[GroupColumn],
        texts: Collection[str],
        without: Collection[str],
    ) -> None:
        """The features that are named in `texts` are read as labels, and the others as numbers or in bands."""
        super().__init__(source, columns, bins=10, ranks=False, lenient=True)
        self.source_name = source.name
        self.fields: dict[str, Field] = {}
        for name, column in (("decision", columns.decision_column), ("outcome", columns.outcome_column)):
            if column:
                self.fields[name] = self._text(column)
        if side := self._fields["side"]:
            self.fields["side"] = Field(f"CASE WHEN {side} THEN 1 WHEN NOT ({side}) THEN 0 END", "index")
        if self.state:
            self.fields["state"] = Field(self.state, "index")
        numbers = {"score": columns.score, "price": columns.price, "amount": columns.amount, "count": columns.count}
        self.fields |= {name: Field(self._value_and_number(it)[1], "number") for name, it in numbers.items() if it}
        if columns.weight:
            self.fields["weight"] = Field("row_weight", "number")
        for attribute, grouping in enumerate(columns.groupings):
            self.fields |= {f"group{attribute}_{i}": self._group(part) for i, part in enumerate(grouping.parts)}
        if columns.segment_column:
            self.fields["segment"] = self._group(columns.segment_column)
        for attribute, proxy in enumerate(columns.proxies):
            shares = self._probabilities(proxy)
            self.fields |= {f"share{attribute}_{i}": Field(shares[it], "number") for i, it in enumerate(proxy.values)}
        self.fields = {name: field for name, field in self.fields.items() if name not in without}
        settled = len(self.checks)
        for index, part in enumerate(features):
            is_number = not part.edges and part.column not in texts
            self.fields[f"feature{index}"] = self._number(part.column) if is_number else self._group(part)
        # The tally has passed the checks of all other columns.
        self.checks = self.checks[settled:]
        if fault := self._first_fault():
            self.fields["fault"] = Field(fault, "index")

    def _text(self, name: str) -> Field:
        text = f"CAST({self._label(name)} AS VARCHAR)"
        is_number = self._source.column(name).holds in ("number", "float32")
        return Field(f"CASE WHEN LOWER({text}) <> 'nan' THEN {text} END" if is_number else text, "label")

    def _group(self, part: GroupColumn) -> Field:
        return Field(self._part(part) or "NULL", "index") if part.edges else self._text(part.column)

    def _number(self, name: str) -> Field:
        """Infinity stands for a value that is neither a number nor blank."""
        number, stray = self._value_and_number(name)[1], "CAST('Infinity' AS DOUBLE)"
        return Field(f"COALESCE({number}, CASE WHEN NOT {self._is_unknown(name)} THEN {stray} END)", "number")

    def refusal(self, fault: int) -> InputError:
        return InputError([self.problem(self.checks[fault])])

    def stray_value(self, name: str) -> InputError:
        """For the first value of a feature that is no number."""
        cause = Message(
            "is not a number, as most of the column is. If it means not known, give {@unknown:{name}=VALUE}", name=name
        )
        is_stray = f"ABS({self._number(name).sql}) = CAST('Infinity' AS DOUBLE)"
        return InputError([self.problem(Check(name, self._value_and_number(name)[0], is_stray, cause))])

    @property
    def _is_counted(self) -> str:
        return f"COALESCE({self.state}, 0) < {NOT_SELECTED}" if self.state else "TRUE"

    def count_rows(self) -> int:
        rows = f"({self._rows(self._reordering)}) AS source_rows WHERE {self._is_counted}"
        return int(self._source.run(f"SELECT COUNT(*) FROM {rows}")[0][0])

    def shares_of_numbers(self, names: Sequence[str]) -> list[float]:
        """For each feature, the share of numbers among its values in the first rows. 1 where all are blank."""
        counts = ", ".join(
            f"COUNT({self._value_and_number(name)[1]}), COUNT({self._number(name).sql})" for name in names
        )
        found = self._source.run(f"SELECT {counts} FROM ({self.rows} LIMIT {_FIRST_ROWS}) AS source_rows")[0]
        return [numbers / values if values else 1.0 for numbers, values in zip(found[::2], found[1::2], strict=True)]

    def with_several_currencies(self, names: Sequence[str]) -> list[str]:
        """Those of some features that have different currency signs, in any rows. One pass serves them all."""
        texts = [name for name in names if self._source.column(name).holds == "text"]
        if not texts or not self._source.may_show_currencies:
            return []
        signs = (currency_in_text(self._source.column(name).sql) for name in texts)
        ends = ", ".join(f"MIN({each}), MAX({each})" for each in signs)
        found = self._source.run(f"SELECT {ends} FROM {self._source.relation}")[0]
        return [name for name, low, high in zip(texts, found[::2], found[1::2], strict=True) if low != high]

    def batches(self, rows: int, share: float, seed: int) -> Iterator[Batch]:
        """About `share` of the `rows` that count, in an order that is the same each time."""
        source, names = self._source, ", ".join(self.fields)
        fields = ", ".join(f"{_filled(field)} AS {name}" for name, field in self.fields.items())
        sql = f"SELECT {fields} FROM ({self._rows(self._reordering)}) AS source_rows WHERE {self._is_counted}"
        if isinstance(source, InProcess):
            sql = f"SELECT * FROM ({sql}) AS counted ORDER BY {names}" if self._reordering else sql
            random = np.random.default_rng(seed)
            for batch in _streamed(source, sql, rows, len(self.fields)):
                if share < 1:
                    is_drawn = random.random(len(next(iter(batch.values())))) < share
                    batch = {name: values[is_drawn] for name, values in batch.items()}
                yield batch
            return
        # The sample is drawn where the rows are kept, so that no others leave.
        numbered = f"SELECT *, ROW_NUMBER() OVER (ORDER BY {names}) AS position FROM ({sql}) AS counted"
        draw = f"MD5({text_literal(f'{seed}:')} || CAST(position AS VARCHAR))"
        drawn = f"{draw} < '{int(share * 16**8):08x}'" if share < 1 else "TRUE"
        found = source.run(f"SELECT {names} FROM ({numbered}) AS numbered WHERE {drawn} ORDER BY position")
        kinds = {"label": object, "number": np.float64, "index": np.int16}
        yield {
            name: np.array([row[place] for row in found], dtype=kinds[field.kind])
            for place, (name, field) in enumerate(self.fields.items())
        }


def _filled(field: Field) -> str:
    if field.kind == "index":
        return f"CAST(COALESCE({field.sql}, -1) AS SMALLINT)"
    blank = "CAST('NaN' AS DOUBLE)" if field.kind == "number" else "''"
    return f"COALESCE({field.sql}, {blank})"


def _streamed(source: InProcess, sql: str, rows: int, fields: int) -> Iterator[Batch]:
    import duckdb

    try:
        result = source.interruptibly(lambda: source.connection.execute(sql))
        if rows * fields <= _MOST_VALUES_AT_ONCE:
            # This spares the import of pandas, which takes longer than reading a million rows.
            yield {name: np.asarray(values) for name, values in source.interruptibly(result.fetchnumpy).items()}
            return
        done, vectors = 0, max(1, _VALUES_IN_A_BATCH // fields // _VECTOR)
        while len(frame := source.interruptibly(lambda: result.fetch_df_chunk(vectors))):
            yield {str(name): values.to_numpy() for name, values in frame.items()}
            done += len(frame)
            if source.progress:
                source.progress(min(1, done / rows))
    except duckdb.Error as error:
        raise unreadable(error, source.name) from None
