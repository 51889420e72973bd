"""The GROUP BY of the tally's query. It has one form for DuckDB, and one for the engines that keep the rows.

Both give the same result: rows for each set of attributes, and rows for the model as a whole.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple


class Aggregate(NamedTuple):
    of_rows: str
    """SQL that adds up rows."""
    of_parts: str = "SUM({})"
    """SQL that adds up the results for parts of the rows, which stand in place of the braces."""
    is_by_group: bool = False
    """Whether the attributes need it, and not only the model as a whole."""


class Grouping(NamedTuple):
    rows: str
    """A query that has every key, and all that the aggregates read."""
    keys: Sequence[str | None]
    """In the order of the result. None where these settings give a key no value."""
    sets: Sequence[Collection[str]]
    """The keys that each set of attributes has for itself."""
    overall: Collection[str]
    """The keys that the model as a whole has for itself. All other keys are shared."""
    applicants: Aggregate
    sums: Sequence[Aggregate]

    def in_one_pass(self, codes: Mapping[str, str]) -> str:
        """DuckDB streams the rows to all the sets at once, and each adds up only what it needs.

        `codes` gives, for some keys, a column that groups the rows in the same way and more quickly.
        """
        selects = []
        for number, own in (*enumerate(self.sets), (None, self.overall)):
            keys = {key: f"FIRST({key})" if key in codes else key for key in self._keys_with(own)}
            selected = [
                "NULL" if number is None else str(number),
                self.applicants.of_rows,
                *(keys.get(key or "", "NULL") for key in self.keys),
                *(each.of_rows if number is None or each.is_by_group else "NULL" for each in self.sums),
            ]
            grouped = ", ".join(codes.get(key, key) for key in keys)
            selects.append(f"SELECT {', '.join(selected)} FROM prepared GROUP BY {grouped or '()'}")
        return f"WITH prepared AS MATERIALIZED ({self.rows}) {' UNION ALL '.join(selects)}"

    def in_two_steps(self, also_by: Sequence[str]) -> str:
        """Grouping sets are slow in PostgreSQL and Spark, so a plain GROUP BY first leaves them few rows.

        `also_by` are further columns that the second step reads.
        """
        aggregates = {f"part{index}": each for index, each in enumerate((self.applicants, *self.sums))}
        keys = [*filter(None, self.keys), *also_by]
        first = ", ".join([*keys, *(f"{each.of_rows} AS {alias}" for alias, each in aggregates.items())])
        parts = f"SELECT {first} FROM ({self.rows}) AS prepared GROUP BY {', '.join(keys) or '()'}"

        which = " ".join(f"WHEN GROUPING({next(iter(own))}) = 0 THEN {number}" for number, own in enumerate(self.sets))
        applicants, *sums = (each.of_parts.format(alias) for alias, each in aggregates.items())
        selected = [f"CASE {which} END" if which else "NULL", applicants, *(key or "NULL" for key in self.keys), *sums]
        grouped = ", ".join(f"({', '.join(self._keys_with(own))})" for own in (*self.sets, self.overall))
        second = f"SELECT {', '.join(selected)} FROM parts GROUP BY GROUPING SETS ({grouped})"
        # Planned as one, the first step would sort every row, so that the second need not sort its few.
        return f"WITH parts AS MATERIALIZED ({parts}) {second}"

    def _keys_with(self, own: Collection[str]) -> list[str]:
        not_shared = {key for each in (*self.sets, self.overall) for key in each}
        return [key for key in self.keys if key and (key in own or key not in not_shared)]
