"""From the rows of the query's result to tallies."""

from collections import Counter, defaultdict
from itertools import accumulate
from typing import Any

from fairpolicy.evidence.labels import Found, name_groups, read_sides, refuse_identifiers, written
from fairpolicy.evidence.query import (
    APPLICANTS,
    DECISION,
    FAULT,
    FIXED_FIELDS,
    OUTCOME,
    SCORE_BIN,
    TallyQuery,
    sides_column,
)
from fairpolicy.evidence.tally import INTERSECTION, UNIT, Slot, Tally
from fairpolicy.schemas.columns import Columns, Grouping
from fairpolicy.schemas.errors import InputError, quoted
from fairpolicy.schemas.evidence import MOST_GROUPS, Decision, Outcome
from fairpolicy.schemas.spelling import is_blank, name_key

Row = tuple[Any, ...]

_DECISIONS: dict[bool, Decision] = {True: "approved", False: "declined"}
_OUTCOMES: dict[bool | None, Outcome] = {True: "good", False: "bad", None: "unknown"}


class Filer:
    """Finds where in which tally a row belongs."""

    def __init__(self, query: TallyQuery, columns: Columns, overall: list[Row], file: str, *, lenient: bool) -> None:
        self._query, self._columns, self._overall, self._file = query, columns, overall, file

        def sides(position: int, named: dict[str, str | None]) -> dict[Any, bool | None]:
            column = sides_column(*named.values())
            if column is None:
                return {None: None}
            return read_sides(self._found(overall, position, column), named, file, may_lack_a_side=lenient)

        self._decisions = sides(DECISION, {"--approved": columns.approved, "--declined": columns.declined})
        outcomes = sides(OUTCOME, {"--good-payer": columns.good_payer, "--bad-payer": columns.bad_payer})
        self._outcomes = {value: _OUTCOMES[side] for value, side in outcomes.items()}
        self._unrecorded = {each for each, side in self._decisions.items() if side is None and is_blank(written(each))}
        self._slots: dict[Row, Slot | None] = {}
        self._key = slice(FIXED_FIELDS, FIXED_FIELDS + query.keys)
        names = columns.attribute_names
        self._tallies: dict[Row, Tally] = defaultdict(lambda: Tally(attributes={name: {} for name in names}))

    def file(self, by_attribute: dict[int, list[Row]]) -> dict[Row, Tally]:
        for row in self._overall:
            self._file_overall(row, self._tallies[row[self._key]])
        groupings = self._columns.groupings
        starts = accumulate((len(each.parts) for each in groupings), initial=self._key.stop)
        for index, (grouping, start) in enumerate(zip(groupings, starts, strict=False)):
            self._file_groups(grouping, by_attribute[index], slice(start, start + len(grouping.parts)))
        return dict(self._tallies)

    def _found(self, rows: list[Row], position: int, column: str) -> Found:
        found: Found = Counter()
        for row in rows:
            found[row[position]] += row[APPLICANTS]
        known = {value: key for value in found if (key := name_key(written(value)))}
        refuse_identifiers(column, len(set(known.values())), sum(found[value] for value in known), self._file)
        return found

    def slot(self, row: Row) -> Slot | None:
        """None for applicants with no decision. A recorded decision wins over the cut-off."""
        values = row[DECISION : SCORE_BIN + 1]
        if values not in self._slots:
            decision, outcome_value, side, score_bin = values
            approved = side if decision in self._unrecorded else self._decisions[decision]
            outcome = self._outcomes[outcome_value]
            number = None if score_bin is None or outcome == "unknown" else int(score_bin) or 1
            self._slots[values] = None if approved is None else Slot(_DECISIONS[approved], outcome, number)
        return self._slots[values]

    def _file_groups(self, grouping: Grouping, rows: list[Row], parts: slice) -> None:
        names = [
            name_groups(self._found(rows, position, part.column), part, self._columns.unknown_values(part.column))
            for position, part in enumerate(grouping.parts, parts.start)
        ]
        groups = {values: _group_name(values, names) for values in {row[parts] for row in rows}}
        attribute, everyone = grouping.name, self._query.everyone
        if (count := len(set(groups.values()) - {None})) > MOST_GROUPS:
            raise InputError(f"{quoted(attribute)} has {count:,} groups; the limit is {MOST_GROUPS}", self._file)
        for row in rows:
            if slot := self.slot(row):
                self._tallies[row[self._key]].group(attribute, groups[row[parts]]).add(slot, everyone.sums(row, slot))

    def _file_overall(self, row: Row, tally: Tally) -> None:
        decision, _, side, _, fine = row[DECISION:FAULT]
        slot = self.slot(row)
        if slot is None:
            tally.left_out[self._why_left_out(decision)] += row[APPLICANTS] * UNIT
            return
        sums = self._query.everyone.sums(row, slot)
        tally.overall.add(slot, sums)
        for (attribute, group), share in self._query.shares.items():
            part = share.sums(row, slot)
            if part.rows:
                tally.group(attribute, group).add(slot, part)
        if fine is None and self._columns.score:
            tally.notable["without_score"] += sums.rows
        if fine is not None and slot.outcome != "unknown":
            tally.ranking[float(fine), slot.outcome] += sums.weight
        if decision in self._unrecorded:
            tally.notable["decided_by_cutoff"] += sums.rows
        elif side is not None and side != self._decisions[decision]:
            tally.notable["against_cutoff"] += sums.rows

    def _why_left_out(self, decision: Any) -> str:
        if decision not in self._unrecorded:
            return f"the decision is {quoted(name_key(written(decision)))}, neither approved nor declined"
        return "no decision is recorded" + ("" if self._columns.cutoff is None else ", and there is no score")


def _group_name(values: Row, names: list[dict[Any, str | None]]) -> str | None:
    parts = [each[value] for value, each in zip(values, names, strict=True)]
    return INTERSECTION.join(filter(None, parts)) if all(parts) else None
