"""What was done to a version, what changed since the one before, and the hashes that tie it all down."""

import json
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256

from pydantic import JsonValue

from fairpolicy.analysis.comparison import compare_evidence
from fairpolicy.analysis.notes import with_notes
from fairpolicy.analysis.profit import UTILITY_LABELS
from fairpolicy.core.formatting import beside_limit, capitalised, counted, joined, quoted
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.engine.messages.standing import hash_status
from fairpolicy.engine.policy.selection import strictest_needs
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.reports.alternatives import search_sections
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import (
    Block,
    Bullets,
    Charts,
    Facts,
    Key,
    Panel,
    Paragraph,
    Table,
    TableCell,
    TableColumn,
)
from fairpolicy.reports.render.phrases import NO_FIGURE, change_text, day_text, moment_text, percent_tick
from fairpolicy.reports.suppression.figures import TOO_FEW
from fairpolicy.reports.suppression.redacted_view import RedactedEvidence
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records.tradeoff import TradeOff, TradeOffPoint
from fairpolicy.schemas.results.comparison import Change, Comparison

_ALWAYS_COMPARED = ("equal_opportunity_difference", "false_positive_rate_difference")


def policy_name(policy: Policy) -> str:
    return f"{policy.name} (version {policy.version})" if policy.version else policy.name


def byline(release: ReleaseContext) -> list[tuple[str, str]]:
    registration = release.dossier.registration
    return [
        *([("Owner", registration.owner)] if registration else []),
        ("Judged by", ", ".join(policy.name for policy in release.policies)),
        ("Date", day_text(release.now)),
    ]


def settings_text(settings: Mapping[str, JsonValue]) -> str:
    def spelt(value: JsonValue) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return "; ".join(f"{key}: {spelt(value)}" for key, value in settings.items())


def mitigation_facts(release: ReleaseContext) -> list[tuple[str, str]]:
    found, registration = release.dossier.mitigation, release.dossier.registration
    assert found
    entries = [("Mitigation", found.method), ("Settings", settings_text(found.settings))]
    entries += [("Reason", found.reason or "Not recorded")]
    entries += [("Cost", found.cost_in_utility or ("" if found.is_none else "Not recorded"))]
    entries += [("Legal sign-off", str(registration.legal_sign_off or ""))] if registration else []
    return [(label, text) for label, text in entries if text]


def mitigation(release: ReleaseContext) -> Iterator[Block]:
    found = release.dossier.mitigation
    if found is None:
        yield Paragraph("This version is not registered in a ledger, so no mitigation is on record.", "notice")
        return
    yield Facts(mitigation_facts(release))
    if found.trade_off and _may_rest_on_few(found.trade_off, release.shown):
        yield Paragraph(f"The trade-off is not drawn: its gaps may rest on {TOO_FEW} people.", "aside")
    elif found.trade_off:
        yield from _trade_off(found.trade_off)
    yield from search_sections(release.dossier.searches)


def _may_rest_on_few(trade_off: TradeOff, shown: RedactedEvidence) -> bool:
    """Its gaps were measured elsewhere, over all groups."""
    breakdown = shown.breakdown(trade_off.attribute)
    measures = METRICS[trade_off.metric].measures if trade_off.metric in METRICS else MEASURES
    return breakdown is not None and breakdown.any_rests_on_few(measures)


def _trade_off(trade_off: TradeOff) -> Iterator[Block]:
    marked = {"Before": trade_off.before, "Chosen": trade_off.chosen}
    points = [*trade_off.curve, *filter(None, marked.values())]
    limit = charts.Limit(trade_off.limit, trade_off.bound) if trade_off.limit is not None and trade_off.bound else None
    gap = METRICS[trade_off.metric].label if trade_off.metric in METRICS else trade_off.metric
    fairness = capitalised(f"{gap} by {trade_off.attribute}")
    utility = capitalised(UTILITY_LABELS[trade_off.utility])
    is_money = trade_off.utility == "profit"
    x = charts.Scale([each.utility for each in points], "{:,.12g}".format if is_money else percent_tick)
    y = charts.Scale([each.fairness for each in points] + ([limit.value] if limit else []))
    plot = charts.Plot(f"{fairness} against {utility}. The table has the figures.", x, y, (500, 270), utility, fairness)
    if limit:
        plot.limit(limit)
    curve = [(each.utility, each.fairness) for each in trade_off.curve]
    plot.line(curve)
    plot.dots(curve, radius=1.8)
    for label, point in marked.items():
        if point:
            plot.mark(point.utility, point.fairness, label, label.lower(), below=label == "Before")
    yield Charts([Panel("The trade-off between fairness and utility", plot.svg())], "wide")
    yield Key([("series", "Each common cut-off")] * bool(curve) + [("beyond", "Beyond the limit")] * bool(limit))

    def cells(point: TradeOffPoint) -> list[str]:
        return [
            NO_FIGURE if point.cutoff is None else f"{point.cutoff:.12g}",
            beside_limit(point.fairness, trade_off.limit),
            f"{point.utility:,.5g}" if is_money and abs(point.utility) < 1e4 else _amount(point.utility, is_money),
        ]

    columns = [TableColumn("Decisions", "text"), TableColumn("Cut-off"), TableColumn(fairness), TableColumn(utility)]
    rows = [[label, *cells(point)] for label, point in marked.items() if point]
    yield Table("The choice", columns, rows, note="As measured when the mitigation was chosen.")


def _amount(value: float, is_money: bool) -> str:
    return f"{value:z,.0f}" if is_money else f"{value:.1%}"


def changes(
    before: RedactedEvidence, after: RedactedEvidence, policies: Sequence[Policy], names: Sequence[str]
) -> Iterator[Block]:
    needs = strictest_needs(policies)
    comparison = compare_evidence(before.for_comparison(needs), after.for_comparison(needs), needs)
    ruled = {rule.metric for policy in policies for rule in policy.rules if rule.limit is not None}
    gaps = [each for each in comparison.gaps if each.metric in ruled or each.metric in _ALWAYS_COMPARED]
    tables = {f"Gaps by {gap.attribute}": [each for each in gaps if each.attribute == gap.attribute] for gap in gaps}
    columns = [
        TableColumn("Measure", "text"),
        *map(TableColumn, names),
        TableColumn("Change"),
        TableColumn("Reading", "text"),
    ]
    for caption, rows in (tables | {"Utility": comparison.utility}).items():
        if rows:
            yield Table(caption, columns, [_change_row(each) for each in rows], style="even")
    if estimated := [each.name for each in after.breakdowns if after.is_estimated(each.name)]:
        yield Paragraph(f"The gaps by {joined(estimated)} are weighted estimates, which run narrow.", "aside")
    yield Bullets(_without_small_groups(comparison, (before, after)).notes)


def _without_small_groups(comparison: Comparison, sides: Sequence[RedactedEvidence]) -> Comparison:
    small = {quoted(group.name) for side in sides for each in side.breakdowns for group in each.unnamed}

    def unnamed(note: Note) -> Note:
        names = dict.fromkeys(f"a group of {TOO_FEW}" if each in small else each for each in note.fields["groups"])
        return note.but(fields=note.fields | {"groups": list(names)})

    caveats = [unnamed(each) if each.code == "other-groups" else each for each in comparison.caveats]
    return with_notes(comparison.but(caveats=caveats))


def _change_row(change: Change) -> list[str | TableCell]:
    before, after = (
        figure_text(change.metric, each.value) if each else NO_FIGURE for each in (change.before, change.after)
    )
    row: list[str | TableCell] = [capitalised(change.label), before, after]
    if not (change.before and change.after and change.direction):
        return [*row, NO_FIGURE, "Not shown for both"]
    reading = change.direction if change.beyond_noise or change.direction == "same" else "within noise"
    return [*row, change_text(change.metric, change.before.value, change.after.value), capitalised(reading)]


def _hash(digest: str | None, note: str = "") -> TableCell:
    return TableCell(digest, note, code=True) if digest else TableCell("Not given")


def data_hash(evidence: Evidence) -> TableCell:
    data = evidence.data
    return _hash(data.sha256, f"{data.source}, by its {'rows' if data.kind == 'rows' else 'bytes'}")


def hashes(release: ReleaseContext) -> Iterator[Block]:
    evidence, registration, record = release.evidence, release.dossier.registration, release.record

    def status(key: str) -> str:
        return capitalised(hash_status(release.dossier, key))

    entries = [("Evaluation data", data_hash(evidence))]
    if evidence.data.held_out_of:
        entries.append(("Held out of the split", _hash(evidence.data.held_out_of)))
    if registration:
        entries.append(("Training data", _hash(registration.hashes.training_data, status("training_data"))))
        entries.append(("Model artefact", _hash(registration.hashes.artefact, status("artefact"))))
    # Nothing shows which code gave the scores, whether the evidence's hash was typed or copied.
    entries += [
        ("Code", _hash(evidence.model.code_hash, "Stated, not checked")),
        ("Evidence bundle", _hash(release.evidence_sha256)),
    ]
    entries += policy_hashes(release.policies)
    if record:
        note = f"Record {record.index} of {record.origin}, {moment_text(record.event_at)}: {record.outcome}"
        entries.append(("Recorded verdict", _hash(record.hash, note)))
    else:
        entries.append(("Recorded verdict", TableCell("None. No verdict on this evidence is in a ledger.")))
    yield Facts(entries)
    settings = evidence.settings
    yield Paragraph(
        f"Hashes are SHA-256, except that of the code. Intervals come from {settings.resamples:,} resamples with seed"
        f" {settings.seed}, and calibration from {counted(settings.bins, 'bin')}.",
        "aside",
    )


def policy_hashes(policies: Sequence[Policy]) -> list[tuple[str, TableCell]]:
    """Of each resolved policy, as a recorded verdict stores it."""
    return [
        ("Policy", _hash(sha256(each.model_dump_json(indent=2).encode()).hexdigest(), policy_name(each)))
        for each in policies
    ]


def other_verdict(release: ReleaseContext) -> Iterator[Block]:
    """A page is judged on the day that it is made, which may be under other policies or documents."""
    record = release.record
    if record and record.outcome != release.verdict.outcome:
        yield Paragraph(
            f"The verdict recorded on {day_text(record.event_at)} (record {record.index}) was {record.outcome}."
            " This page judges the same evidence by the policies named above, and by what the ledger holds today.",
            "notice",
        )
