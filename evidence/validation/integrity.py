"""Whether a bundle's figures follow from its own counts."""

from collections.abc import Iterator
from itertools import chain
from math import isclose, sqrt
from typing import Any

from fairpolicy.core.errors import InputError
from fairpolicy.core.formatting import quoted
from fairpolicy.evidence.metrics.arithmetic import area_under_curve, score_interval
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEANS, METRICS, RATES, Metric
from fairpolicy.evidence.metrics.summary import describe_gaps, describe_group, values_of
from fairpolicy.evidence.metrics.sums import (
    EXCUSED,
    ROUNDING,
    SIDES_OF_CUTOFF,
    WITH_OUTCOME,
    WITHOUT_OUTCOME,
    WeightedSums,
)
from fairpolicy.evidence.validation.cutoff import against_cutoff
from fairpolicy.schemas.base import Model
from fairpolicy.schemas.evidence import Attribute, Cell, Evidence, Figure, Group

Disagreements = Iterator[tuple[str, str]]
"""Places, each with what is wrong there. Only the first is taken, so later checks may rely on earlier ones."""

_SLACK = 1e-6
_ADDED_UP = (*(each.quantity for each in MEANS.values()), *SIDES_OF_CUTOFF.values())


def refuse_inconsistent(evidence: Evidence, file: object) -> None:
    for place, cause in chain(
        _disagreements(evidence), _of_segments(evidence), _of_settings(evidence), _of_bins(evidence)
    ):
        remedy = "The bundle was edited or damaged; make it again with `fairpolicy evidence`"
        raise InputError(f"the figures disagree with the counts: {cause}. {remedy}", file, place)


def _disagreements(evidence: Evidence) -> Disagreements:
    bins, version = evidence.settings.bins, evidence.format_version
    groups = [evidence.overall, *(group for each in evidence.attributes for group in (*each.groups, each.unknown))]
    if len({cell.weighs_outcomes_only for group in groups if group for cell in group.cells}) > 1:
        yield "cells", "they do not agree on what the weights mean"
    overall = GroupCounts.of(evidence.overall.cells)
    yield from _of_cells("overall", evidence.overall, bins, overall)
    yield from _of_group("overall", evidence.overall, overall, version)
    rows = evidence.rows
    yield from _differences("rows.used", rows.used, evidence.overall.counts.rows)
    yield from _differences("rows.read", rows.read, rows.used + sum(each.rows for each in rows.left_out))
    yield from _differences("rows.without_outcome", rows.without_outcome, overall.rows_of(WITHOUT_OUTCOME))
    names = [attribute.name for attribute in evidence.attributes]
    if names != evidence.settings.columns.attribute_names:
        yield "attributes", "they are not the attributes that the settings name"
    for attribute in evidence.attributes:
        yield from _of_attribute(f"attribute {quoted(attribute.name)}", attribute, overall, bins, version)
    if ranking := evidence.ranking:
        if len(ranking.good) != len(ranking.bad) or not any(ranking.good) or not any(ranking.bad):
            yield "ranking", "it lacks good or bad payers"
        stated = [ranking.auc.value, ranking.auc_binning_error_at_most]
        yield from _differences("ranking.auc", stated, area_under_curve(ranking.good, ranking.bad))
        yield from _of_interval("ranking.auc", ranking.auc, METRICS["auc"])
        if sum(ranking.good) + sum(ranking.bad) > overall.weight_of(WITH_OUTCOME) * (1 + _SLACK):
            yield "ranking", "it holds more applicants than have an outcome"


def _of_settings(evidence: Evidence) -> Disagreements:
    period = evidence.period
    if bool(period) != bool(evidence.settings.columns.date) or (period and period.first > period.last):
        yield "period", "it is not one that the settings could give"
    yield from (("settings.columns.cutoff", cause) for cause in against_cutoff(evidence))


def _of_bins(evidence: Evidence) -> Disagreements:
    place, settings = "equal_count_bins", evidence.settings
    if bool(evidence.equal_count_bins) != settings.equal_count_bins:
        yield place, "they are not what the settings ask for"
    if not settings.equal_count_bins:
        return
    binned = {(each.attribute, each.group): each.cells for each in evidence.equal_count_bins}
    if len(binned) < len(evidence.equal_count_bins):
        yield place, "a group is repeated"
    rounding = ROUNDING * evidence.rows.used
    for cell in chain.from_iterable(binned.values()):
        # Their edges are not stored, so each is held only to those of a single bin.
        if not cell.bin or cell.bin > settings.bins or not _is_possible(cell.but(bin=1), 1, rounding):
            yield place, "no applicants could give these sums"
    for attribute in evidence.attributes:
        for name, group in ({it.name: it for it in attribute.groups} | {None: attribute.unknown}).items():
            scored = [cell for cell in group.cells if cell.bin] if group else []
            sums = (_sums_by_outcome(each) for each in (binned.pop((attribute.name, name), []), scored))
            if not all(isclose(*each, rel_tol=1e-9, abs_tol=_SLACK + rounding) for each in zip(*sums, strict=True)):
                yield place, f"they do not add up to the groups of {quoted(attribute.name)}"
    if binned:
        yield place, "they have a group that the attributes lack"


def _sums_by_outcome(cells: list[Cell]) -> list[float]:
    sums = []
    for outcome in ("good", "bad"):
        own = [cell for cell in cells if cell.outcome == outcome]
        scored = GroupCounts.of(own).scored
        sums += [sum(cell.rows for cell in own), scored.weight, scored.squared_weight, scored.total]
    return sums


def _of_segments(evidence: Evidence) -> Disagreements:
    names = [each.name for each in evidence.segments]
    if bool(names) != bool(evidence.settings.columns.by) or len(set(names)) < len(names):
        yield "segments", "they are not those that the settings ask for"
    for name in names:
        yield from ((f"segment {quoted(name)}, {at}", cause) for at, cause in _disagreements(evidence.of_segment(name)))
    for place, whole in enumerate(evidence.attributes if names else ()):
        for group in whole.groups:
            parts = (it for each in evidence.segments for it in each.attributes[place].groups if it.name == group.name)
            if not _adds_up([GroupCounts.of(each.cells) for each in parts], GroupCounts.of(group.cells)):
                yield "segments", f"they do not add up to all of {quoted(group.name)}"


def _of_attribute(place: str, attribute: Attribute, overall: GroupCounts, bins: int, version: int) -> Disagreements:
    sample = AttributeCounts.of(attribute)
    if len(sample.groups) < len(attribute.groups):
        yield place, "a group is repeated"
    parts = [(group, sample.groups[group.name]) for group in attribute.groups]
    if attribute.unknown:
        parts.append((attribute.unknown, GroupCounts.of(attribute.unknown.cells)))
    for group, totals in parts:
        yield from _of_cells(f"{place}, group {quoted(group.name)}", group, bins, overall)
        yield from _of_group(f"{place}, group {quoted(group.name)}", group, totals, version)
    if not _adds_up([counts for _, counts in parts], overall):
        yield place, "its groups do not add up to all applicants"
    for name in _ADDED_UP:
        for stated in filter(None, (counts.stated_whole(name) for _, counts in parts)):
            yield from _differences(f"{place}, {name}", stated, overall.quantities.get(name, WeightedSums()))
    yield from _differences(f"{place}, gaps", attribute.gaps, describe_gaps(sample, version))


def _adds_up(parts: list[GroupCounts], whole: GroupCounts) -> bool:
    # Not the scored rows, which leave out a cell that weighs nothing.
    sums = ([*it.rows, *it.weight, it.scored.weight, it.scored.total] for it in (whole, *parts))
    slack = _SLACK + ROUNDING * len(parts) * whole.rows_of()
    if not all(isclose(sum(each), total, rel_tol=1e-9, abs_tol=slack) for total, *each in zip(*sums, strict=True)):
        return False
    for name in _ADDED_UP:
        stated = whole.quantities.get(name, WeightedSums())
        found = WeightedSums().plus(*(each.quantities.get(name, WeightedSums()) for each in parts))
        # Large terms of both signs can cancel, so the total is only as exact as they are.
        noise = slack + 1e-9 * sqrt(stated.squared_total * stated.weight)
        pairs = [(stated.rows, found.rows), (stated.weight, found.weight)]
        if not any(each.stated_whole(name) for each in (whole, *parts)):
            pairs.append((stated.squared_total, found.squared_total))
            if abs(stated.total - found.total) > noise:
                return False
        if not all(isclose(*it, rel_tol=1e-9, abs_tol=slack) for it in pairs):
            return False
    return True


def _of_cells(place: str, group: Group, bins: int, everyone: GroupCounts) -> Disagreements:
    rounding = ROUNDING * everyone.rows_of()
    for index, cell in enumerate(group.cells):
        if not _is_possible(cell, bins, rounding):
            yield f"{place}, cells.{index}", "no applicants could give these sums"


def _of_group(place: str, group: Group, totals: GroupCounts, version: int) -> Disagreements:
    for measure in values_of(totals, version):
        if measure not in group.metrics:
            yield f"{place}, metrics", f"{measure} is missing"
    intervals = {measure: figure.interval for measure, figure in group.metrics.items()}
    yield from _differences(place, group, describe_group(group.name, group.cells, totals, intervals, version), ", ")
    for measure, figure in group.metrics.items():
        yield from _of_interval(f"{place}, metrics.{measure}", figure, METRICS[measure])
        # Resamples cannot be drawn again here, but a rate's interval is always near its score interval.
        if measure in RATES and totals.rows == RATES[measure].weighted(totals).weight:
            low, high = score_interval(figure.value, totals.support(measure))
            if not (high - low) / 3 - 1e-9 <= figure.interval[1] - figure.interval[0] <= 2 * (high - low) + 1e-9:
                yield f"{place}, metrics.{measure}", "the interval does not fit the size of the group"


def _of_interval(place: str, figure: Figure, metric: Metric) -> Disagreements:
    low, high = figure.interval
    if not metric.lowest - _SLACK <= low <= figure.value <= high <= metric.highest + _SLACK:
        yield place, "the interval does not hold the value"


def _is_possible(cell: Cell, bins: int, rounding: float) -> bool:
    if (cell.weight is None) != (cell.squared_weight is None):
        return False
    weight = cell.rows if cell.weight is None else cell.weight
    if weight and not (cell.rows and cell.squared_weight != 0):
        return False
    if EXCUSED in cell.quantities and (cell.outcome != "unknown" or cell.quantities[EXCUSED].rows > cell.rows + _SLACK):
        return False
    if any(each.weight and not (each.rows and each.squared_weight) for each in cell.quantities.values()):
        return False
    if cell.bin is None:
        return not cell.score_sum and not cell.squared_score_sum
    slack = _SLACK * max(1, weight) + rounding
    return (
        cell.outcome != "unknown"
        and cell.bin <= bins
        and (cell.bin - 1) / bins * weight - slack <= cell.score_sum <= cell.bin / bins * weight + slack
        and cell.score_sum**2 / (weight or 1) - slack <= cell.squared_score_sum <= cell.score_sum + slack
    )


def _differences(place: str, stated: Any, derived: Any, joint: str = ".") -> Disagreements:
    if isinstance(stated, Model):
        stated, derived = vars(stated), vars(derived)
    if stated == derived:
        return
    if isinstance(stated, dict):
        for key in stated.keys() ^ derived.keys():
            yield place, f"{key} {'cannot be computed' if key in stated else 'is missing'}"
        for key in stated:
            yield from _differences(f"{place}{joint}{key}", stated[key], derived[key])
    elif isinstance(stated, list | tuple) and len(stated) == len(derived):
        for mine, theirs in zip(stated, derived, strict=True):
            yield from _differences(place, mine, theirs)
    elif isinstance(stated, list | tuple):
        yield place, f"it has {len(stated)} entries, but the counts give {len(derived)}"
    elif not (
        isinstance(stated, int | float)
        and isinstance(derived, int | float)
        and isclose(stated, derived, rel_tol=1e-12, abs_tol=1e-9)
    ):
        yield place, f"it says {stated}, but the counts give {derived}"
