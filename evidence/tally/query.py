"""The one query that reads applications.

Rows are grouped on their values as written, and spellings are reconciled afterwards, on the few
that are distinct. One grouping set serves each attribute, and one more the model as a whole.

Attributes with few groups may share a set, which is faster; they are taken apart again on arrival.

`result_rows` says what each row of the result holds.

Every sum is of whole numbers, so that neither the order of the rows nor the engine can change it.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, combinations_with_replacement
from operator import ne
from typing import Any

from fairpolicy.core.messages import Message
from fairpolicy.evidence.metrics.sums import AMOUNT, PRICE, SCORE
from fairpolicy.evidence.sources.base import Source, number_literal
from fairpolicy.evidence.sources.fingerprint import of_numbers, scrambled_score, total_of
from fairpolicy.evidence.tally.bands import is_bandable
from fairpolicy.evidence.tally.first_look import Plan
from fairpolicy.evidence.tally.grouping import Aggregate, Grouping
from fairpolicy.evidence.tally.model import UNIT
from fairpolicy.evidence.tally.quantities import BLOCK, MOST_TERM, QuantityPlaces, unweighted
from fairpolicy.evidence.tally.result_rows import Check, SumPlaces, TallyRow
from fairpolicy.evidence.tally.row_values import RowValues
from fairpolicy.evidence.tally.selection import NOT_SELECTED
from fairpolicy.schemas.columns import Columns, Odds

FINE_BINS = 1000


_MOST_WEIGHT = 10**6
_MOST_QUANTITY = 10**12
_EARLIEST, _LATEST = -631_152_000, 4_102_444_800  # 1950 and 2100
_UNIT = number_literal(float(UNIT))


def _four_digits(number: str) -> str:
    """SQL for a number with four significant digits, which keep a scorecard's points apart whatever its scale."""
    step = f"POWER(10, FLOOR(LOG10(GREATEST(ABS({number}), 1))) - 3)"
    rounded = f"FLOOR({number} / {{0}} + 1e-6) * {{0}}".format
    # Most scorecards have three digits, and a logarithm is slow.
    usual = f"ABS({number}) BETWEEN 100 AND 999"
    return f"CASE WHEN {usual} THEN {rounded(number_literal(0.1))} ELSE {rounded(step)} END"


def _bin_among(bins: int) -> str:
    """SQL for the bin of a probability. Doubles hold these whole numbers exactly, and divide faster."""
    return f"CEIL(CAST(repay_units AS DOUBLE) * {bins} / {_UNIT})"


def _repay_from_points(score: str, columns: Columns) -> str | None:
    """SQL for the probability of repaying, where the scorecard's scale is known."""
    if not columns.odds:
        return None
    odds, sign = Odds.parse(columns.odds), 1 if columns.higher_score_is_better else -1
    doublings = f"({score} - {number_literal(odds.points)}) / {number_literal(sign * odds.doubling)}"
    bad_to_good = f"POWER(2, -LEAST(GREATEST({doublings}, -200), 200)) / {number_literal(odds.good_to_bad)}"
    # LEAST and GREATEST pass over a NULL.
    return f"CASE WHEN {score} IS NOT NULL THEN 1 / (1 + {bad_to_good}) END"


class TallyQuery(RowValues):
    def __init__(
        self,
        source: Source,
        columns: Columns,
        bins: int,
        keys: Sequence[str] = (),
        *,
        ranks: bool = True,
        lenient: bool = False,
    ) -> None:
        """`keys` are SQL expressions on the source's columns, by which the tally is divided."""
        super().__init__(source, columns, lenient=lenient)
        self._further: dict[str, str] = {}
        self.keys, selection = len(keys), self._selection
        self._reordering: dict[str, str] = {}
        """By alias, SQL that takes the place of what is read, and that changes the order of the rows."""

        decision, outcome = self._label(columns.decision_column), self._label(columns.outcome_column)
        self.decision = decision
        self.state = state = (
            self._alias(selection.state(in_order=True) or "CAST(NULL AS INTEGER)") if selection.state() else None
        )
        if state and selection.state() != selection.state(in_order=True):
            self._reordering[state] = selection.state() or ""
        if outcome and selection.outcome:
            self._reordering[outcome] = selection.outcome
        if columns.opened:
            self._date(columns.opened)
        self._is_whole = not keys and not lenient
        """Whether this is all of the data at once, as in a bundle."""
        self.clock: str | None = None
        self.undated: tuple[int, Check] | None = None
        """The place of the count of rows that have no date, and the check that finds them."""
        if columns.date and self._is_whole:
            self._application_date(columns.date)
        self.score: str | None = None
        """The alias of a score whose extremes are asked for."""
        self.score_hashes: int | None = None
        """The place of the sum that makes the fingerprint of the scores."""
        segment = self._part(columns.segment_column) if columns.segment_column else None
        scored = self._scores(bins)
        count = self._count()
        parts = [[self._part(part) for part in grouping.parts] for grouping in columns.groupings]
        self._parts = sum(map(len, parts))
        self.weightless: tuple[int, Check] | None = None
        """The place of the count of rows whose weight is blank, and the check that finds them."""
        weight = self._weight(outcome)
        self.everyone = self._share(None, weight) if weight or columns.has_probabilities else SumPlaces()
        estimated = {proxy.column: self._probabilities(proxy) for proxy in columns.proxies}
        self.shares = {
            (name, group): self._share(it, weight) for name, groups in estimated.items() for group, it in groups.items()
        }
        """By estimated attribute and group. None is the group of those without probabilities."""
        self._weight_alias = weight
        self.terms: dict[str, str] = {}
        """The aliases of the price and the amount, by column name."""
        values = self._terms() | ({SCORE: scored["value"]} if scored and ranks else {})
        self.quantities = self._quantities(values, None)
        """Of all of a row's applicants, by name."""
        self.shares_of_quantities = {
            (name, group): self._quantities(values, it)
            for name, groups in estimated.items()
            for group, it in groups.items()
        }
        self.overlaps = {
            (name, one, other): self._overlap(f"{groups[one]} * {groups[other]}", weight)
            for name, groups in estimated.items()
            for one, other in combinations_with_replacement(filter(None, groups), 2)
        }
        """By estimated attribute and pair of groups, the products of their probabilities."""
        self._fingerprint = fingerprint = None if keys else source.fingerprint_due()
        if fingerprint:
            self._fingerprinted = [self._alias(each) for each in (*fingerprint.labels, fingerprint.state)]

        self._fields = {
            "applicants": count,
            "decision": decision,
            "outcome": outcome,
            "side": scored.get("side"),
            "score_bin": scored.get("score_bin"),
            "state": state,
            "segment": segment,
            "fine": scored["fine"] + ("" if ranks else " * 0") if scored else None,
            "fault": self._first_fault(),
            **{f"key{index}": self._alias(key) for index, key in enumerate(keys)},
        }
        self._attributes = [[f"group{i}_{j}" for j in range(len(each))] for i, each in enumerate(parts)]
        for aliases, expressions in zip(self._attributes, parts, strict=True):
            self._fields.update(zip(aliases, expressions, strict=True))

    def histograms(self, numbers: Mapping[str, str], *, by_decision: bool = False) -> dict[str, list[Sequence[Any]]]:
        """By column, the lowest value, the highest and the applicants, of each narrow range. The rows are read once.

        `numbers` has each column's alias. `by_decision` divides the ranges by two more values: the decision as
        written, and the side of the cut-off.
        """
        divided = {name: self._fields[name] for name in ("decision", "side") if by_decision}
        fields = {"applicants": self._fields["applicants"] or "1"} | {name: sql for name, sql in divided.items() if sql}
        read = [*dict.fromkeys(numbers.values()), *(f"{sql} AS {name}" for name, sql in fields.items())]
        counted = f" WHERE COALESCE({self.state}, 0) < {NOT_SELECTED}" if self.state else ""
        selects = []
        for index, number in enumerate(numbers.values()):
            selected = [str(index), f"MIN({number})", f"MAX({number})", "SUM(applicants)"]
            selected += [name if sql else "NULL" for name, sql in divided.items()]
            grouped = ", ".join([_four_digits(number), *(name for name, sql in divided.items() if sql)])
            selects.append(f"SELECT {', '.join(selected)} FROM counted WHERE {is_bandable(number)} GROUP BY {grouped}")
        # Only so does DuckDB stream the rows to all the columns at once. Spark has no such word.
        shared = "" if self._source.is_remote else "MATERIALIZED"
        rows = f"WITH counted AS {shared} (SELECT {', '.join(read)} FROM ({self.rows}) AS source_rows{counted})"
        found = self._source.run(f"{rows} {' UNION ALL '.join(selects)}") if numbers else []
        return {name: [row[1:] for row in found if row[0] == index] for index, name in enumerate(numbers)}

    def extremes(self, alias: str, row: TallyRow) -> tuple[float | None, float | None]:
        """The lowest and the highest value of `score`, `clock` or one of `numbers`."""
        place = len(self._further) + 2 * self._ranged.index(alias)
        return row.sums[place], row.sums[place + 1]

    def sql(self, plan: Plan) -> str:
        present = {alias: sql for alias, sql in self._fields.items() if sql}
        present |= {alias: sql for sql, alias in self._further.items()}
        present |= {f"number{index}": alias for index, alias in enumerate(self._ranged)}

        def total(alias: str) -> str:
            if self._columns.count and alias != "applicants":
                return f"SUM(CAST({alias} AS DECIMAL(19, 0)) * CAST(applicants AS DECIMAL(13, 0)))"
            return self._source.total(alias)

        by_group = {*self.everyone, *(place for each in self.quantities.values() for place in each.all_places)}
        sums = [Aggregate(total(it), is_by_group=place in by_group) for place, it in enumerate(self._further.values())]
        sums += [
            Aggregate(f"{end}(number{index})", end + "({})")
            for index in range(len(self._ranged))
            for end in ("MIN", "MAX")
        ]
        labels: list[str] = []
        if self._fingerprint:
            *read, state = self._fingerprinted
            for alias in read:
                labels.append(next((it for it in self._fields if self._fields[it] == alias), f"label{len(labels)}"))
                present[labels[-1]] = alias
            present["fingerprint"] = of_numbers(state)
            sums += [Aggregate("COUNT(*)"), Aggregate(self._source.total("fingerprint"), total_of(labels, "{}"))]
        codes = {key: f"{alias}_code" for key, alias in self._fields.items() if alias in plan.codes}
        present |= {f"{alias}_code": sql for alias, sql in plan.codes.items()}
        prepared = ", ".join(f"{sql} AS {alias}" for alias, sql in present.items())
        grouping = Grouping(
            rows=f"SELECT {prepared} FROM ({self._rows(self._reordering)}) AS source_rows",
            keys=[alias if alias in present else None for alias in self._fields if alias != "applicants"],
            sets=[[alias for index in each for alias in self._attributes[index]] for each in plan.sets],
            overall=("fine", "fault"),
            applicants=Aggregate(total("applicants") if self._columns.count else "COUNT(*)"),
            sums=sums,
        )
        if self._source.is_remote:
            return grouping.in_two_steps(also_by=[each for each in labels if each not in self._fields])
        return grouping.in_one_pass(codes)

    def named(self, rows: Sequence[tuple[Any, ...]]) -> list[TallyRow]:
        keys = TallyRow._fields.index("keys")
        labels = keys + self.keys
        sums = labels + self._parts
        # NaN equals nothing, not even itself, so it could not be looked up.
        if any(map(ne, chain.from_iterable(rows), chain.from_iterable(rows))):
            rows = [tuple(it if it == it else None for it in row) for row in rows]
        # A year of days has some 400,000 rows, for which TallyRow(...) would take twice as long.
        new = tuple.__new__
        return [
            new(TallyRow, (row[0], int(row[1] or 0), *row[2:keys], row[keys:labels], row[labels:sums], row[sums:]))
            for row in rows
        ]

    def report_fingerprint(self, overall: list[TallyRow]) -> None:
        if self._fingerprint:
            rows, total = (sum(int(row.sums[place] or 0) for row in overall) for place in (-2, -1))
            self._source.fingerprinted(rows, total)

    def _summed(self, whole_number: str) -> int:
        """Asks for one more sum, and returns its place among a row's sums."""
        self._further.setdefault(whole_number, f"sum{len(self._further)}")
        return list(self._further).index(whole_number)

    def _application_date(self, name: str) -> None:
        """A code such as 9999-12-31 is no date, and would make the period look late."""
        value, clock = self._date(name)
        self.clock, dated = self._with_extremes(clock), f"{clock} BETWEEN {_EARLIEST} AND {_LATEST}"
        cause = Message(
            "is no date of an application, and the period needs that of each one that counts."
            " Fill it in, or leave such rows out with {@where}"
        )
        check = Check(name, value, f"NOT COALESCE({dated}, FALSE)", cause)
        self.undated = self._summed(f"CASE WHEN {dated} THEN 0 ELSE 1 END"), check

    def _in_units(self, amount: str) -> int:
        return self._summed(f"CAST({amount} * {_UNIT} AS BIGINT)")

    def _overlap(self, product: str, weight: str | None) -> SumPlaces:
        weighted = self._in_units(f"{product} * {weight}" if weight else product)
        return SumPlaces(rows=self._in_units(product), weight=weighted, squared_weight=weighted)

    def _share(self, probability: str | None, weight: str | None, *, scores: bool = True) -> SumPlaces:
        in_units, scores = self._in_units, scores and "repay" in self._derived
        part = " * ".join(filter(None, (probability, weight)))
        if not part:
            return SumPlaces(score_sum=self._summed("repay_units"), squared_score_sum=in_units("repay * repay"))
        square = f"({part}) * ({part})"
        whole = f"FLOOR({square})" if weight else "0"
        return SumPlaces(
            rows=in_units(probability) if probability else None,
            weight=in_units(part),
            # Rounded up, so that a small weight never looks like much support.
            squared_weight=self._summed(f"CAST(CEIL(({square} - {whole}) * {_UNIT}) AS BIGINT)"),
            whole_squared_weight=self._summed(f"CAST({whole} AS BIGINT)") if weight else None,
            score_sum=in_units(f"{part} * repay") if scores else None,
            squared_score_sum=in_units(f"{part} * repay * repay") if scores else None,
        )

    def _terms(self) -> dict[str, str]:
        """By quantity, the aliases of the price and the amount."""
        aliases = {}
        for quantity, name in ((PRICE, self._columns.price), (AMOUNT, self._columns.amount)):
            if name:
                value, number = self._value_and_number(name)
                cause = Message("is not a number. If it means not known, give {@unknown:{name}=VALUE}", name=name)
                self._check(name, value, is_bandable(number), self._is_unknown(name), cause)
                cause = Message("is too large to add up. Give the column in thousands")
                self._check(
                    name, value, self._can_be_summed(number), f"NOT COALESCE({is_bandable(number)}, FALSE)", cause
                )
                aliases[quantity] = self.terms[name] = number
                self._watch_currency(name)
        return aliases

    def _can_be_summed(self, number: str) -> str:
        within = f"ABS({number}) <= {_MOST_QUANTITY}"
        if not self._weight_alias:
            return within
        return f"CASE WHEN {within} THEN {self._weight_alias} * {number} * {number} <= {MOST_TERM} ELSE FALSE END"

    def _quantities(self, values: Mapping[str, str], probability: str | None) -> dict[str, QuantityPlaces]:
        weight = self._weight_alias
        found = {name: self._quantity(value, probability, weight) for name, value in values.items()}
        if weight and self._columns.has_outcomes and self._columns.weight_means != "sample":
            found |= {unweighted(name): self._quantity(value, probability, None) for name, value in values.items()}
        return found

    def _quantity(self, number: str, probability: str | None, weight: str | None) -> QuantityPlaces:
        if number == "repay":
            # Calibration needs the same sums.
            return QuantityPlaces(self._share(probability, weight))
        value = self._derive(f"CASE WHEN {self._can_be_summed(number)} THEN {number} END")
        if probability or weight:
            has_value = f"CASE WHEN {value} IS NULL THEN 0 ELSE {probability or number_literal(1.0)} END"
            sizes = self._share(has_value, weight, scores=False)
        else:
            sizes = SumPlaces(rows=self._summed(f"CAST(CASE WHEN {value} IS NULL THEN 0 ELSE {UNIT} END AS BIGINT)"))
        term = " * ".join(filter(None, (probability, weight, value)))
        (total, total_blocks), (squared, squared_blocks) = map(self._in_blocks, (term, f"{term} * {value}"))
        return QuantityPlaces(sizes._replace(score_sum=total, squared_score_sum=squared), total_blocks, squared_blocks)

    def _in_blocks(self, term: str) -> tuple[int, int]:
        """The places of the sum of what is left over, and of that of the whole blocks."""
        blocks = f"CAST({term} * {number_literal(1 / BLOCK)} AS BIGINT)"
        return self._in_units(f"({term} - {blocks} * {number_literal(float(BLOCK))})"), self._summed(blocks)

    def _weight(self, outcome: str | None) -> str | None:
        name = self._columns.weight
        if name is None:
            return None
        value, weight = self._value_and_number(name)
        valid, blank = f"{weight} BETWEEN 0 AND {_MOST_WEIGHT}", self._is_unknown(name)
        cause = f"is not a weight between 0 and {_MOST_WEIGHT:,}"
        # In reject inference, a row without an outcome needs no weight.
        self._check(
            name,
            value,
            valid,
            f"({blank} AND {self._is_unknown(self._columns.outcome_column or '', numeric=False)})"
            if outcome
            else "FALSE",
            cause,
        )
        self.weightless = self._summed(f"CASE WHEN {valid} THEN 0 ELSE 1 END"), Check(name, value, blank, cause)
        self._derived["row_weight"] = f"CASE WHEN {valid} THEN {weight} ELSE 0 END"
        return "row_weight"

    def _scores(self, bins: int) -> dict[str, str]:
        columns, name = self._columns, self._columns.score
        if name is None:
            return {}
        value, number = self._value_and_number(name)
        if columns.score_is_points:
            valid, cause = f"{number} BETWEEN -1e15 AND 1e15", Message("is not a number")
        else:
            valid = f"{number} BETWEEN 0 AND 1"
            cause = Message(
                "is not a probability between 0 and 1. For a scorecard's points, give {@score_means:points}."
                " For a code that means not known, give {@unknown:{name}=VALUE}",
                name=name,
            )
        self._check(name, value, valid, self._is_unknown(name), cause)
        score = self._derive(f"CASE WHEN {valid} THEN {number} END")
        if columns.score_is_points:
            points = score if columns.higher_score_is_better else f"(-{score})"
            fields, repay = {"fine": _four_digits(points), "value": points}, _repay_from_points(score, columns)
            self.numbers[name] = self._with_extremes(number)
        else:
            fields = {"fine": _bin_among(FINE_BINS), "value": "repay"}
            repay = score if columns.higher_score_is_better else f"1 - {score}"
        if repay:
            self._derived["repay"] = repay
            # Rounding first keeps 1 - 0.3 in the bin that ends at 0.7.
            self._derived["repay_units"] = f"CAST(repay * {_UNIT} AS BIGINT)"
            fields["score_bin"] = _bin_among(bins)
        if columns.cutoff is not None:
            approves = ">=" if columns.higher_score_is_better else "<="
            fields["side"] = f"({score} {approves} {number_literal(columns.cutoff)})"
        if self._is_whole:
            self.score = None if columns.cutoff is None else self._with_extremes(number)
            scrambled = self._derive(scrambled_score(score, may_be_large=columns.score_is_points))
            self.score_hashes = self._summed(f"{scrambled} * {scrambled}")
        return fields
