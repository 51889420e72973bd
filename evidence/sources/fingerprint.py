"""The fingerprint of rows that are in no file. It is the same in any order and on any engine.

It covers the columns that are read, in the order of their lower-cased names. For each row:

1. L is the first 15 hexadecimal digits of the MD5 of the columns that do not hold numbers, as text,
   joined by "|", with a missing value as the empty text.
2. Each number x becomes the whole number k = floor(x * 10^9 + 0.5), or floor(x) from 9 * 10^9 on, or -1
   if it is missing or not below 9 * 10^18. With P = 2^31 - 1, and a remainder that has the sign of the dividend,
   s starts at 1 and becomes ((s + k mod P) * 1583458089) mod P for each number. N is s * s mod P, plus 1.

The fingerprint is the SHA-256 of the text "fairpolicy-rows-1 ROWS TOTAL", where TOTAL is the sum of L * N.
That is a sum of products, so it takes only one MD5 for each combination of labels. It shows a change of data, but
is no defence against rows that are built to collide.

The scores have a fingerprint of their own, for a file too. Each score x becomes k, the whole number nearest to
x * 10^9 (to x, from 9 * 10^9 on) with halves going to the even one, and then
s = ((k mod 2^31) * 1583458089 + 1) mod 2^31, where a remainder is never negative. It is the SHA-256 of the text
"fairpolicy-scores-1 SCORES TOTAL", where TOTAL is the sum of s * s. That takes no division, which would be slow.
"""

import hashlib
from collections.abc import Sequence

from fairpolicy.core.normalise import column_key
from fairpolicy.evidence.sources.base import Column, Source, number_literal

_PRIME = _LOW_BITS = 2**31 - 1
_MULTIPLIER = 1583458089


class Fingerprint:
    def __init__(self, source: Source, columns: Sequence[Column]) -> None:
        self._source = source
        ordered = sorted(set(columns), key=lambda column: (column_key(column.name), column.name))
        numbers = [each for each in ordered if each.holds in ("number", "float32")]
        self.labels = [
            each.sql if each.holds == "text" else f"CAST({each.sql} AS VARCHAR)"
            for each in ordered
            if each not in numbers
        ]
        self.state = "CAST(1 AS BIGINT)"
        """SQL for a row's last s."""
        for column in numbers:
            self.state = f"((({self.state} + {self._whole(column)} % {_PRIME}) * {_MULTIPLIER}) % {_PRIME})"

    def _whole(self, column: Column) -> str:
        if column.type in ("TINYINT", "SMALLINT", "INTEGER"):
            return f"COALESCE(CAST({column.sql} AS BIGINT) * 1000000000, -1)"
        number = self._source.number(column)
        scaled = f"FLOOR({number} * {number_literal(1e9)} + {number_literal(0.5)})"
        return (
            f"CASE WHEN ABS({number}) < {number_literal(9e9)} THEN CAST({scaled} AS BIGINT) "
            f"WHEN ABS({number}) < {number_literal(9e18)} THEN CAST(FLOOR({number}) AS BIGINT) ELSE -1 END"
        )

    def of(self, relation: str) -> str:
        """The fingerprint, from a query of its own."""
        aliases = [f"label{index}" for index in range(len(self.labels))]
        labels = "".join(f"{sql} AS {alias}, " for sql, alias in zip(self.labels, aliases, strict=True))
        numbers = self._source.total(of_numbers(self.state))
        grouped = f"SELECT {labels}COUNT(*) AS alike, {numbers} AS numbers FROM {relation}"
        if aliases:
            grouped += f" GROUP BY {', '.join(self.labels)}"
        [(rows, total)] = self._source.run(
            f"SELECT SUM(alike), {total_of(aliases, 'numbers')} FROM ({grouped}) AS grouped"
        )
        return fingerprint_of(int(rows or 0), int(total or 0))


def of_numbers(state: str) -> str:
    """SQL for N."""
    return f"(({state} * {state}) % {_PRIME} + 1)"


def total_of(labels: Sequence[str], numbers: str) -> str:
    """SQL for TOTAL, over rows that each hold some labels and the sum of their N."""
    joined = " || '|' || ".join(f"COALESCE(CAST({each} AS VARCHAR), '')" for each in labels) or "''"
    of_labels = f"CAST('0x' || SUBSTRING(MD5({joined}), 1, 15) AS BIGINT)"
    return f"SUM(CAST({of_labels} AS DECIMAL(19, 0)) * CAST({numbers} AS DECIMAL(19, 0)))"


def fingerprint_of(rows: int, total: int) -> str:
    return hashlib.sha256(f"fairpolicy-rows-1 {rows} {total}".encode()).hexdigest()


def scrambled_score(score: str, *, may_be_large: bool) -> str:
    """SQL for s. The tally's query adds up its squares."""
    whole = f"CAST({score} * {number_literal(1e9)} AS BIGINT)"
    if may_be_large:
        whole = f"CASE WHEN ABS({score}) < {number_literal(9e9)} THEN {whole} ELSE CAST({score} AS BIGINT) END"
    return f"(((({whole}) & {_LOW_BITS}) * {_MULTIPLIER} + 1) & {_LOW_BITS})"


def fingerprint_of_scores(scores: int, total: int) -> str:
    return hashlib.sha256(f"fairpolicy-scores-1 {scores} {total}".encode()).hexdigest()
