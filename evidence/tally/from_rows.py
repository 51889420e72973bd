"""From the rows of the query's result to tallies."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from fairpolicy.core.errors import LimitError
from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import is_blank, name_key
from fairpolicy.evidence.metrics.sums import EXCUSED, OVERLAP, SCORE, SIDES_OF_CUTOFF, overlap_with
from fairpolicy.evidence.tally.labels import (
    Found,
    is_total,
    name_groups,
    rare_labels,
    read_sides,
    refuse_identifiers,
    written,
)
from fairpolicy.evidence.tally.model import INTERSECTION, UNIT, GroupTally, Slot, Sums, Tally
from fairpolicy.evidence.tally.quantities import QuantityPlaces, unweighted
from fairpolicy.evidence.tally.query import TallyQuery
from fairpolicy.evidence.tally.result_rows import TallyRow
from fairpolicy.evidence.tally.selection import NO_OUTCOME_YET, REPEATED
from fairpolicy.schemas.columns import Columns, GroupColumn, Grouping
from fairpolicy.schemas.evidence import MOST_GROUPS, MOST_SEGMENTS, NO_SEGMENT, REPEATS, Decision, Outcome

Values = tuple[Any, ...]

_DECISIONS: dict[bool, Decision] = {True: "approved", False: "declined"}
_OUTCOMES: dict[bool | None, Outcome] = {True: "good", False: "bad", None: "unknown"}
_DECIDED = {decision: Slot(decision, "unknown") for decision in _DECISIONS.values()}
_OF_SCORES = (SCORE, unweighted(SCORE))


class Label(NamedTuple):
    """A value that needs the user's eye."""

    column: str
    value: Any
    """As the source has it."""
    stored_as: str


class TallyBuilder:
    """Adds each row to the tally, group and slot where it belongs."""

    def __init__(
        self, query: TallyQuery, columns: Columns, overall: list[TallyRow], file: str, *, lenient: bool, among: int
    ) -> None:
        """With `lenient`, a decision or outcome that is named need not occur. The rows are some of `among` rows."""
        self._among = among
        self._query, self._columns, self._overall, self._file = query, columns, overall, file

        def sides(
            value: Callable[[TallyRow], Any], column: str | None, named: dict[str, str | None]
        ) -> dict[Any, bool | None]:
            if column is None:
                return {None: None}
            return read_sides(
                self._found(overall, value, column),
                named,
                file,
                columns.unknown_values(column),
                may_lack_a_side=lenient,
            )

        self._decisions = sides(
            lambda row: row.decision,
            columns.decision_column,
            {"approved": columns.approved, "declined": columns.declined},
        )
        if not columns.has_decisions:
            # Training data has none, and a slot needs one.
            self._decisions = {None: True}
        outcomes = sides(
            lambda row: row.outcome,
            columns.outcome_column,
            {"good_payer": columns.good_payer, "bad_payer": columns.bad_payer},
        )
        self._outcomes = {value: _OUTCOMES[side] for value, side in outcomes.items()}
        unknown = columns.unknown_values(columns.decision_column or "")
        self._unrecorded = {
            value
            for value, side in self._decisions.items()
            if side is None and (is_blank(written(value)) or name_key(written(value)) in unknown)
        }
        self.rare: dict[tuple[str, str], Label] = {}
        self.totals: list[Label] = []
        """Those that look like the name of a row of totals."""
        self._other_decisions = self._name_other_decisions()
        self._segments = self._name_segments(columns.segment_column) if columns.segment_column else {}
        self._attribute_names = columns.attribute_names
        self._may_override = columns.can_show_overrides
        self._slots: dict[Values, Slot | None] = {}
        # A method here would make a cycle, which keeps the source and its rows until the next garbage collection.
        self._new_tally = partial(_empty_tally, self._attribute_names)
        self._tallies: dict[Values, Tally] = defaultdict(self._new_tally)

    def _tallies_of(self, row: TallyRow) -> list[Tally]:
        """That of all applicants and, where there are segments, that of the row's own."""
        tally = self._tallies[row.keys]
        if not self._segments:
            return [tally]
        name = self._segments[row.segment]
        if name not in tally.segments:
            tally.segments[name] = self._new_tally()
        return [tally, tally.segments[name]]

    def build(self, by_attribute: dict[int, list[TallyRow]], left_out: list[TallyRow]) -> dict[Values, Tally]:
        for row in left_out:
            reason = REPEATS if row.state == REPEATED else "they are not among the rows selected"
            self._tallies[row.keys].left_out[reason] += row.applicants * UNIT
        for row in self._overall:
            if slot := self.slot(row):
                for tally in self._tallies_of(row):
                    self._add_overall(row, slot, tally)
            else:
                self._tallies[row.keys].left_out[self._why_left_out(row.decision)] += row.applicants * UNIT
        for tally in self._tallies.values() if self._query.overlaps else ():
            for group in tally.every_group():
                _gather_overlaps(group)
        groupings = self._columns.groupings
        starts = accumulate((len(each.parts) for each in groupings), initial=0)
        for index, (grouping, start) in enumerate(zip(groupings, starts, strict=False)):
            self._add_groups(grouping, by_attribute[index], slice(start, start + len(grouping.parts)))
        for tally in self._tallies.values() if self._columns.score_is_points else ():
            _drop_partial_scores(tally)
        return dict(self._tallies)

    def _found(self, rows: list[TallyRow], value_in: Callable[[TallyRow], Any], column: str) -> Found:
        counted: dict[Any, int] = defaultdict(int)  # twice as fast as adding to a Counter
        for row in rows:
            counted[value_in(row)] += row.applicants
        found: Found = Counter(counted)
        known = {value: key for value in found if (key := name_key(written(value)))}
        refuse_identifiers(column, len(set(known.values())), sum(found[value] for value in known), self._file)
        return found

    def is_approved(self, decision: Any, within_cutoff: bool | None) -> bool | None:
        """A recorded decision wins over the cut-off."""
        return within_cutoff if decision in self._unrecorded else self._decisions.get(decision)

    def slot(self, row: TallyRow) -> Slot | None:
        """None for applicants with no decision."""
        values = row.decision, row.outcome, row.within_cutoff, row.score_bin, row.state
        if values not in self._slots:
            approved = self.is_approved(row.decision, row.within_cutoff)
            outcome = "unknown" if row.state == NO_OUTCOME_YET else self._outcomes[row.outcome]
            number = None if row.score_bin is None or outcome == "unknown" else int(row.score_bin) or 1
            self._slots[values] = None if approved is None else Slot(_DECISIONS[approved], outcome, number)
        return self._slots[values]

    def _names(
        self, rows: list[TallyRow], value_in: Callable[[TallyRow], Any], part: GroupColumn
    ) -> dict[Any, str | None]:
        """What each value of a column of labels is stored as."""
        found, confirmed = self._found(rows, value_in, part.column), self._columns.confirmed_values(part.column)
        names = name_groups(found, part, self._columns.unknown_values(part.column))
        if part.edges:
            return names
        doubtful = {value: name for value, name in names.items() if name and name_key(name) not in confirmed}
        self.totals += [
            Label(part.column, value, name)
            for value, name in doubtful.items()
            if is_total(name, loosely=bool(self._columns.count))
        ]
        return self._without_rare(part.column, found, names)

    def _without_rare(self, column: str, found: Found, names: dict[Any, str | None]) -> dict[Any, str | None]:
        rare = rare_labels(found, names, self._columns.confirmed_values(column), self._among)
        self.rare |= {
            (column, rare[it]): Label(column, value, rare[it]) for value, it in names.items() if it and it in rare
        }
        return {value: name and rare.get(name, name) for value, name in names.items()}

    def _name_segments(self, part: GroupColumn) -> dict[Any, str]:
        names = {
            value: name or NO_SEGMENT
            for value, name in self._names(self._overall, lambda row: row.segment, part).items()
        }
        if (count := len(set(names.values()))) > MOST_SEGMENTS:
            raise LimitError(f"{quoted(part.column)} has {count:,} segments; the limit is {MOST_SEGMENTS}", self._file)
        return names

    def _name_other_decisions(self) -> dict[Any, str | None]:
        """Those that are neither approved nor declined, which the bundle gives as the reason for leaving rows out."""
        others = {value for value, side in self._decisions.items() if side is None} - self._unrecorded
        if not others or not (column := self._columns.decision_column):
            return {}
        found = self._found(self._overall, lambda row: row.decision, column)
        return self._without_rare(column, found, {it: name_key(written(it)) if it in others else None for it in found})

    def _add(
        self, group: GroupTally, row: TallyRow, slot: Slot, sums: Sums, quantities: dict[str, QuantityPlaces]
    ) -> None:
        group.add(slot, sums)
        # These are kept by decision alone, so that the bundle stays small.
        decided = _DECIDED[slot.decision]
        for name, places in quantities.items():
            if (slot.decision == "approved" or name in _OF_SCORES) and (further := places.sums(row)) and further.rows:
                group.quantity(name).add(decided, further)
        if self._may_override and row.within_cutoff is not None:
            group.quantity(SIDES_OF_CUTOFF[slot.decision, row.within_cutoff]).add(decided, Sums(*sums[:3]))
        if (row.state == NO_OUTCOME_YET or self._columns.outcomes_sampled) and slot[:2] == ("approved", "unknown"):
            group.quantity(EXCUSED).add(slot, sums)

    def _add_groups(self, grouping: Grouping, rows: list[TallyRow], parts: slice) -> None:
        def names_in(place: int, part: GroupColumn) -> dict[Any, str | None]:
            return self._names(rows, lambda row: row.labels[place], part)

        names = [names_in(place, part) for place, part in enumerate(grouping.parts, parts.start)]
        groups = {values: _group_name(values, names) for values in {row.labels[parts] for row in rows}}
        attribute, everyone, quantities = grouping.name, self._query.everyone, self._query.quantities
        if (count := len(set(groups.values()) - {None})) > MOST_GROUPS:
            raise LimitError(f"{quoted(attribute)} has {count:,} groups; the limit is {MOST_GROUPS}", self._file)
        for row in rows:
            if slot := self.slot(row):
                sums, name = everyone.sums(row, slot), groups[row.labels[parts]]
                for tally in self._tallies_of(row):
                    self._add(tally.group(attribute, name), row, slot, sums, quantities)

    def _add_overall(self, row: TallyRow, slot: Slot, tally: Tally) -> None:
        sums = self._query.everyone.sums(row, slot)
        self._add(tally.overall, row, slot, sums, self._query.quantities)
        for (attribute, group), share in self._query.shares.items():
            if (part := share.sums(row, slot)).rows:
                quantities = self._query.shares_of_quantities[attribute, group]
                self._add(tally.group(attribute, group), row, slot, part, quantities)
        for (attribute, one, other), overlap in self._query.overlaps.items():
            if (part := overlap.sums(row, slot)).rows:
                for group, partner in {one: other, other: one}.items():
                    tally.group(attribute, group).quantity(overlap_with(partner)).add(slot, part)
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
            return f"the decision is {quoted(self._other_decisions[decision])}, neither approved nor declined"
        return "no decision is recorded" + ("" if self._columns.cutoff is None else ", and there is no score")


def _group_name(values: Values, names: list[dict[Any, str | None]]) -> str | None:
    parts = [each[value] for value, each in zip(values, names, strict=True)]
    return INTERSECTION.join(filter(None, parts)) if all(parts) else None


def _gather_overlaps(group: GroupTally) -> None:
    """Only their totals matter, so they are kept on the group's first cell, and the bundle stays small."""
    for name, spread in list(group.quantities.items()):
        if name.startswith(OVERLAP):
            group.quantities[name], first = GroupTally(), min(group, key=Slot.order)
            for sums in spread.values():
                group.quantities[name].add(first, sums)


def _empty_tally(attributes: Sequence[str]) -> Tally:
    return Tally(attributes={name: {} for name in attributes})


def _drop_partial_scores(tally: Tally) -> None:
    """Points can be too large to add up, and a mean of the rest would mislead."""
    summed = tally.overall.quantities.get(SCORE)
    if summed and summed.rows() < tally.overall.rows() - tally.notable["without_score"]:
        for group in tally.every_group():
            group.quantities = {name: each for name, each in group.quantities.items() if name not in _OF_SCORES}
