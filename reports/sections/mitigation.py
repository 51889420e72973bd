"""What was done to make a version fairer, and what that cost."""

import json
from collections.abc import Iterator, Mapping

from pydantic import JsonValue

from fairpolicy.analysis.profit import UTILITY_LABELS
from fairpolicy.core.formatting import beside_limit, capitalised
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.reports.alternatives import search_sections
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import (
    Block,
    Charts,
    Facts,
    Key,
    Panel,
    Paragraph,
    Table,
    TableColumn,
)
from fairpolicy.reports.render.phrases import NO_FIGURE, percent_tick
from fairpolicy.reports.suppression.figures import TOO_FEW
from fairpolicy.reports.suppression.redacted_view import RedactedEvidence
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.tradeoff import TradeOff, TradeOffPoint


def settings_text(settings: Mapping[str, JsonValue]) -> str:
    def spelt(value: JsonValue) -> str:
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return "; ".join(f"{key}: {spelt(value)}" for key, value in settings.items())


def mitigation_facts(dossier: Dossier) -> list[tuple[str, str]]:
    found, registration = dossier.mitigation, dossier.registration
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
    yield Facts(mitigation_facts(release.dossier))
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
