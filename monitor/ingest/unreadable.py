"""Rows of a log that cannot be read. They are counted and left out, and no value of theirs is recorded."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from fairpolicy.core.errors import DataError, InputError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.messages import Message, as_option, spelt
from fairpolicy.core.normalise import flag_key, is_blank
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.evidence.sources.base import Source, text_literal
from fairpolicy.evidence.tally.labels import written
from fairpolicy.evidence.tally.query import TallyQuery
from fairpolicy.evidence.tally.result_rows import Check
from fairpolicy.evidence.tally.selection import NOT_SELECTED, values_in
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, Selection
from fairpolicy.schemas.records.monitoring import UNREADABLE_OUTCOMES

_STRAY_BELOW = 0.01
"""As a share of the rows that have the usual other value of a decision or an outcome."""


class Unreadable(NamedTuple):
    """The rows that cannot be read for one column, or as lines."""

    rows: int
    file: str
    place: str
    """That of the latest."""
    column: str | None
    cause: str | Message
    """What is said of the value or the line."""
    value: str = ""
    """For the terminal alone."""
    times: Mapping[int, int] = {}
    """The number of rows by the start of their tick. Empty where they cannot be dated."""
    between: Mapping[tuple[int, int], int] = {}
    """Of those with no time and a readable row on each side, the number by the ticks of those two."""
    weight: float = 1
    """How much each counts against the share allowed. Less than 1 where it may be another model's."""
    is_spare: bool = False
    """Whether only the rules on outcomes need the column."""

    @property
    def where(self) -> str:
        return self.place if self.column is None else f"{self.place}, column {quoted(self.column)}"

    def note(self, read: int) -> Note:
        cause = f"the {'line' if self.column is None else 'value'} {spelt(self.cause, as_option)}".removesuffix(".")
        return Note.of("unreadable-rows", rows=self.rows, read=read, place=f"{self.file}, {self.where}", cause=cause)


class LeftOut(NamedTuple):
    """What is told of a column's unreadable rows."""

    note: Note
    times: list[int]
    """The start of each tick that has some."""


def by_column(found: Iterable[Unreadable]) -> list[Unreadable]:
    """One for each column, with the place and the cause of its latest row."""
    merged: dict[str | None, Unreadable] = {}
    for each in sorted(found, key=lambda each: max(each.times, default=0)):
        if earlier := merged.get(each.column):
            each = each._replace(rows=earlier.rows + each.rows, times=Counter(earlier.times) + Counter(each.times))
        merged[each.column] = each
    return list(merged.values())


class TooManyUnreadableError(DataError):
    code = "too-many-unreadable"

    def __init__(self, worst: Unreadable, read: int, allowed: float) -> None:
        self.notes = worst.note(read), Note.of("too-many-unreadable", share=allowed)
        subject = quoted(worst.value, 40) if worst.value.strip() else "the value" if worst.column else "the line"
        cause = "{subject} {cause}. {rows:,} of {read:#row} cannot be read, and the policy allows {allowed:.1%}"
        message = Message(cause, subject=subject, cause=worst.cause, rows=worst.rows, read=read, allowed=allowed)
        super().__init__(message, worst.file, worst.where)


def recordable(error: InputError, code: str) -> str:
    """Why a log cannot be read, with nothing that its rows hold. `code` is that of the note."""
    if isinstance(error, TooManyUnreadableError):
        of_outcomes = Note.of(code, cause=in_words(error.notes[0]).removesuffix("."))
        return in_words(of_outcomes) if code == UNREADABLE_OUTCOMES else in_words(*error.notes)
    problem = error.problems[0]
    where = ", ".join(filter(None, (problem.file, problem.place)))
    # These errors quote values, or list a header that may be an applicant's row.
    said = {DataError.code: "it holds values that cannot be used, which the monitor's own output names"}
    cause = said.get(problem.code) or spelt(problem.message, as_option)
    cause = cause.partition(". ")[0] if problem.place == "header" else cause
    return in_words(Note.of(code, cause=f"{where}: {cause}".removeprefix(": ").removesuffix(".")))


def checked_rows(source: Source, columns: Columns, bins: int) -> tuple[str, list[Check]]:
    """SQL for a source's rows, each with what the tally's own checks need, and those checks."""
    query = TallyQuery(source, columns, bins, lenient=True)
    counts = f" AND COALESCE({query.state}, 0) <> {NOT_SELECTED}" if query.state else ""
    checks = [
        it._replace(condition=f"({it.condition}){counts}") for it in (*query.checks, *_stray_values(source, columns))
    ]
    # The query's innermost SELECT keeps only what it reads. Here it passes the source's columns on too.
    return re.sub(r"( AS read\d+) FROM ", r"\1, * FROM ", query.rows, count=1), checks


def _stray_values(source: Source, columns: Columns) -> Iterator[Check]:
    """Where only one side is named, the tally takes one other value. A rare third one is a slip."""
    for named in ((columns.approved, columns.declined), (columns.good_payer, columns.bad_payer)):
        if len(given := [Selection.parse(each) for each in named if each]) != 1:
            continue
        text, counted = values_in(source, given[0].column)
        found, known = counted.items(), {*map(flag_key, [*given[0].values, *columns.unknown_values(given[0].column)])}
        others: Counter[str] = Counter()
        for value, rows in found:
            if not is_blank(key := flag_key(written(value))) and key not in known:
                others[key] += rows
        usual = max(others.values(), default=0)
        rare = [
            value for value, _ in found if 0 < others[flag_key(written(value))] <= max(1, _STRAY_BELOW * usual) < usual
        ]
        if rare:
            condition = f"{text} IN ({', '.join(map(text_literal, rare))})"
            yield Check(given[0].column, text, condition, "is neither the one that is named nor the usual other one")
