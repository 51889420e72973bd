"""From the rows of the query's result to tallies."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from fairpolicy.core.errors import LimitError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import is_blank, name_key
from fairpolicy.evidence.tally.labels import Found, name_groups, read_sides, refuse_identifiers, written
from fairpolicy.evidence.tally.model import INTERSECTION, UNIT, Slot, Tally
from fairpolicy.evidence.tally.query import (
    TallyQuery,
    TallyRow,
    sides_column,
)
from fairpolicy.schemas.columns import Columns, GroupColumn, Grouping
from fairpolicy.schemas.evidence import MOST_GROUPS, Decision, Outcome

Values = tuple[Any, ...]

_DECISIONS: dict[bool, Decision] = {True: "approved", False: "declined"}
_OUTCOMES: dict[bool | None, Outcome] = {True: "good", False: "bad", None: "unknown"}


class TallyBuilder:
    """Adds each row to the tally, group and slot where it belongs."""

    def __init__(
        self, query: TallyQuery, columns: Columns, overall: list[TallyRow], file: str, *, lenient: bool
    ) -> None:
        """With `lenient`, a decision or outcome that is named need not occur."""
        self._query, self._columns, self._overall, self._file = query, columns, overall, file

        def sides(value: Callable[[TallyRow], Any], named: dict[str, str | None]) -> dict[Any, bool | None]:
            column = sides_column(*named.values())
            if column is None:
                return {None: None}
            return read_sides(self._found(overall, value, column), named, file, may_lack_a_side=lenient)

        self._decisions = sides(lambda row: row.decision, {"approved": columns.approved, "declined": columns.declined})
        if not columns.has_decisions:
            # Training data has none, and a slot needs one.
            self._decisions = {None: True}
        outcomes = sides(lambda row: row.outcome, {"good_payer": columns.good_payer, "bad_payer": columns.bad_payer})
        self._outcomes = {value: _OUTCOMES[side] for value, side in outcomes.items()}
        self._unrecorded = {each for each, side in self._decisions.items() if side is None and is_blank(written(each))}
        self._slots: dict[Values, Slot | None] = {}
        names = columns.attribute_names
        self._tallies: dict[Values, Tally] = defaultdict(lambda: Tally(attributes={name: {} for name in names}))

    def build(self, by_attribute: dict[int, list[TallyRow]]) -> dict[Values, Tally]:
        for row in self._overall:
            self._add_overall(row, self._tallies[row.keys])
        groupings = self._columns.groupings
        starts = accumulate((len(each.parts) for each in groupings), initial=0)
        for index, (grouping, start) in enumerate(zip(groupings, starts, strict=False)):
            self._add_groups(grouping, by_attribute[index], slice(start, start + len(grouping.parts)))
        return dict(self._tallies)

    def _found(self, rows: list[TallyRow], value_in: Callable[[TallyRow], Any], column: str) -> Found:
        found: Found = Counter()
        for row in rows:
            found[value_in(row)] += row.applicants
        known = {value: key for value in found if (key := name_key(written(value)))}
        refuse_identifiers(column, len(set(known.values())), sum(found[value] for value in known), self._file)
        return found

    def slot(self, row: TallyRow) -> Slot | None:
        """None for applicants with no decision. A recorded decision wins over the cut-off."""
        values = row.decision, row.outcome, row.within_cutoff, row.score_bin
        if values not in self._slots:
            approved = row.within_cutoff if row.decision in self._unrecorded else self._decisions[row.decision]
            outcome = self._outcomes[row.outcome]
            number = None if row.score_bin is None or outcome == "unknown" else int(row.score_bin) or 1
            self._slots[values] = None if approved is None else Slot(_DECISIONS[approved], outcome, number)
        return self._slots[values]

    def _add_groups(self, grouping: Grouping, rows: list[TallyRow], parts: slice) -> None:
        def names_in(place: int, part: GroupColumn) -> dict[Any, str | None]:
            found = self._found(rows, lambda row: row.labels[place], part.column)
            return name_groups(found, part, self._columns.unknown_values(part.column))

        names = [names_in(place, part) for place, part in enumerate(grouping.parts, parts.start)]
        groups = {values: _group_name(values, names) for values in {row.labels[parts] for row in rows}}
        attribute, everyone = grouping.name, self._query.everyone
        if (count := len(set(groups.values()) - {None})) > MOST_GROUPS:
            raise LimitError(f"{quoted(attribute)} has {count:,} groups; the limit is {MOST_GROUPS}", self._file)
        for row in rows:
            if slot := self.slot(row):
                self._tallies[row.keys].group(attribute, groups[row.labels[parts]]).add(slot, everyone.sums(row, slot))

    def _add_overall(self, row: TallyRow, tally: Tally) -> None:
        slot = self.slot(row)
        if slot is None:
            tally.left_out[self._why_left_out(row.decision)] += row.applicants * UNIT
            return
        sums = self._query.everyone.sums(row, slot)
        tally.overall.add(slot, sums)
        for (attribute, group), share in self._query.shares.items():
            part = share.sums(row, slot)
            if part.rows:
                tally.group(attribute, group).add(slot, part)
        if row.fine_score is None and self._columns.score:
            tally.notable["without_score"] += sums.rows
        if row.fine_score is not None and slot.outcome != "unknown":
            tally.ranking[float(row.fine_score), slot.outcome] += sums.weight
        if row.decision in self._unrecorded:
            tally.notable["decided_by_cutoff"] += sums.rows
        elif row.within_cutoff is not None and row.within_cutoff != self._decisions[row.decision]:
            tally.notable["against_cutoff"] += sums.rows

    def _why_left_out(self, decision: Any) -> str:
        if decision not in self._unrecorded:
            return f"the decision is {quoted(name_key(written(decision)))}, neither approved nor declined"
        return "no decision is recorded" + ("" if self._columns.cutoff is None else ", and there is no score")


def _group_name(values: Values, names: list[dict[Any, str | None]]) -> str | None:
    parts = [each[value] for value, each in zip(values, names, strict=True)]
    return INTERSECTION.join(filter(None, parts)) if all(parts) else None
