"""An investigation within 80 columns."""

from collections.abc import Iterator, Sequence

from fairpolicy.cli.terminal import bullets, paragraph, section, table
from fairpolicy.core.formatting import count, counted
from fairpolicy.schemas.results.investigation import APPROVALS, GroupComparison, Investigation, Pair, is_same_pair
from fairpolicy.wording import investigations as words

_MOST_PAIRS, _MOST_FEATURES = 3, 8
_FEW = 30
_KEY = (
    "A gap above 0 is worse for the group. Gaps in rates are in percentage points. Ratio: the group's rate over the"
    " reference's (for approvals, the adverse impact ratio). SMD: standardized mean difference. Short: the shortfall in"
    " people. p is adjusted for the number of comparisons."
)


def investigation_lines(found: Investigation) -> list[str]:
    lines = paragraph(" ".join(found.finding))
    for attribute, reference in found.references.items():
        own = [each for each in found.comparisons if each.attribute == attribute]
        overall = [each for each in own if each.segment is None]
        lines += section(f"{attribute}, against {reference}", _separated(*_by_measure(overall)))
        lines += section(f"{attribute}, after controls", _after_controls(overall))
        splits = _splits(found, attribute)
        lines += section(f"{attribute}, by segment", _separated(_in_segments(own), splits))
    pairs = words.pairs_by_interest(found)
    for pair in pairs[:_MOST_PAIRS]:
        lines += section(f"Drivers by {pair.attribute}: {pair.group} against {pair.reference}", _drivers(found, pair))
    key = [_KEY, *["* Fewer applicants than the policy asks for."] * any(each.is_small for each in found.comparisons)]
    if any(each.controlled for each in found.comparisons):
        key.append("The odds ratio is that of a decline, for the group against its reference, after controls.")
    if found.driver_fit:
        key.append(f"{words.fit_text(found.driver_fit)} An AUC is that of the feature alone, from 0.5 to 1.")
    if any(each.segment for each in found.comparisons):
        key.append(
            f"By segment, this shows approvals of groups of {_FEW} or more, and any gap that is beyond chance."
            " Within and Mix: the part of a gap that lies within segments, and that from the groups' mix of them."
        )
    if len(pairs) > _MOST_PAIRS:
        key.append("The drivers of the other groups are on the page (-o FILE) and in --format json.")
    return [*lines, *section("Key", bullets(key)), *section("Notes", bullets(found.notes))]


def _separated(*tables: list[str]) -> list[str]:
    return [line for each in tables if each for line in ["", *each]][1:]


def _figures(each: GroupComparison) -> list[str]:
    relative = each.ratio if words.is_rate(each.measure) else each.standardized_mean_difference
    return [
        words.gap_text(each.measure, each.gap),
        words.interval_text(each.measure, each.interval),
        "" if relative is None else f"{relative:z.2f}",
        words.p_text(each.adjusted_p_value),
        count(each.shortfall or 0) if round(each.shortfall or 0) else "",
    ]


def _by_measure(comparisons: Sequence[GroupComparison]) -> Iterator[list[str]]:
    for measure in dict.fromkeys(each.measure for each in comparisons):
        own, is_rate = [each for each in comparisons if each.measure == measure], words.is_rate(measure)
        header = [words.title(measure), "Rate" if is_rate else "Mean", "Gap", "95% interval"]
        header += ["Ratio" if is_rate else "SMD", "p", "Short", "Linear gap"]
        rows = [[own[0].reference, words.value_text(measure, own[0].reference_value), *[""] * 6]]
        for each in own:
            linear = "" if each.linear_gap is None else words.gap_text(measure, each.linear_gap)
            rows.append([_name(each), words.value_text(measure, each.value), *_figures(each), linear])
        yield _filled_columns(header, rows, 1)


def _name(each: GroupComparison) -> str:
    return each.group + " *" * each.is_small


def _filled_columns(header: Sequence[str], rows: Sequence[Sequence[str]], texts: int) -> list[str]:
    """A table without its empty columns. After the first `texts` they hold numbers."""
    kept = [index for index in range(len(header)) if index < texts or any(row[index] for row in rows)]
    header, *rows = ([row[index] for index in kept] for row in (header, *rows))
    return table(header, rows, right=range(texts, len(kept))) if rows else []


def _after_controls(comparisons: Sequence[GroupComparison]) -> list[str]:
    rows, reasons = [], dict[str, list[str]]()
    for each in comparisons:
        if after := each.controlled:
            gaps = [words.gap_text(each.measure, it) for it in (each.gap, after.gap)]
            odds = "" if after.decline_odds_ratio is None else f"{after.decline_odds_ratio:.2f}"
            interval, p_value = words.interval_text(each.measure, after.interval), words.p_text(after.adjusted_p_value)
            rows.append([each.group, words.title(each.measure), *gaps, interval, odds, p_value])
        elif each.not_controlled:
            reasons.setdefault(words.note_text(each.not_controlled), []).append(each.group)
    header = ["Group", "Measure", "Before", "After", "95% interval", "Odds ratio", "p"]
    unfitted = (f"No figure for {'; '.join(dict.fromkeys(groups))}. {reason}" for reason, groups in reasons.items())
    return [*_filled_columns(header, rows, 2), *bullets(unfitted)]


def _in_segments(comparisons: Sequence[GroupComparison]) -> list[str]:
    """Approvals where both groups are large enough, and any gap that is beyond chance."""
    within = [
        each
        for each in comparisons
        if each.segment is not None
        if each.is_significant
        or (each.measure == APPROVALS and min(each.applicants, each.reference_applicants) >= _FEW)
    ]
    tables = []
    for measure in dict.fromkeys(each.measure for each in within):
        own = [it for it in within if it.measure == measure]
        rows = [[each.segment or "", _name(each), *_figures(each)] for each in own]
        header = ["Segment", words.title(measure), "Gap", "95% interval", "Ratio" if words.is_rate(measure) else "SMD"]
        tables.append(_filled_columns([*header, "p", "Short"], rows, 2))
    return _separated(*tables)


def _splits(found: Investigation, attribute: str) -> list[str]:
    own = [each for each in found.segment_splits if each.attribute == attribute]
    tables = []
    for measure in dict.fromkeys(each.measure for each in own):
        rows = [
            [
                each.group,
                *(words.gap_text(measure, it) for it in (each.gap, each.within)),
                words.interval_text(measure, each.within_interval),
                words.gap_text(measure, each.mix),
                words.interval_text(measure, each.mix_interval),
            ]
            for each in own
            if each.measure == measure
        ]
        header = [words.title(measure), "Gap", "Within", "95% interval", "Mix", "95% interval"]
        tables.append(_filled_columns(header, rows, 1))
    return _separated(*tables)


def _drivers(found: Investigation, pair: Pair) -> list[str]:
    assert found.driver_fit
    named, others = words.main_drivers(found.drivers_of(pair), _MOST_FEATURES)
    rows = [
        [
            each.feature,
            words.share_text(each.share),
            f"{each.proxy_auc:.2f}",
            "" if each.repayment_auc is None else f"{each.repayment_auc:.2f}",
            "proxy, earns little" * each.is_idle_proxy,
        ]
        for each in named
    ]
    if others:
        rows.append(
            [counted(len(others), "other"), words.share_text(sum(each.share or 0 for each in others)), "", "", ""]
        )
    rest = next(each.unexplained for each in found.driver_fit.gaps if is_same_pair(each, pair))
    rows.append(["unexplained", words.share_text(rest), "", "", ""])
    return _filled_columns(["Feature", "Share of gap", "AUC: group", "AUC: repaid", ""], rows, 1)
