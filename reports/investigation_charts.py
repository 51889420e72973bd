"""The drivers of one gap: each feature's share, and a chart on which a proxy that earns little stands out."""

from collections.abc import Iterator, Sequence

from fairpolicy.analysis.investigation import words
from fairpolicy.core.formatting import counted
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import Block, Charts, Key, Panel, Table, TableCell, TableColumn
from fairpolicy.reports.render.phrases import NO_FIGURE, percent_tick
from fairpolicy.schemas.results.investigation import (
    IDLE_BELOW,
    PROXY_FROM,
    Driver,
    Investigation,
    Pair,
    is_same_pair,
)

_MOST_FEATURES, _MOST_LABELS = 10, 8


def driver_blocks(found: Investigation, pair: Pair, *, chart: bool = True) -> Iterator[Block]:
    yield _shares(found, pair)
    drivers = found.drivers_of(pair)
    if chart and drivers[0].repayment_auc is not None:
        yield Charts([_proxy_map(drivers, pair)], "wide")
        yield Key(
            [
                ("estimate", "A feature, larger with its share"),
                ("beyond", "Tells the groups apart, but says little about repayment"),
            ]
        )


def _shares(found: Investigation, pair: Pair) -> Table:
    assert found.driver_fit
    named, others = words.main_drivers(found.drivers_of(pair), _MOST_FEATURES)
    rest = next(each.unexplained or 0 for each in found.driver_fit.gaps if is_same_pair(each, pair))
    lines = [(TableCell(it.feature, "a proxy that earns little" * it.is_idle_proxy), it.share or 0, it) for it in named]
    sums = {counted(len(others), "other feature"): sum(each.share or 0 for each in others)} if others else {}
    sums["Unexplained"] = rest
    scale = charts.Scale([0, *(share for _, share, _ in lines), *sums.values()], percent_tick)

    def share_cells(share: float, style: str) -> list[str | TableCell]:
        return [words.share_text(share), TableCell(chart=charts.signed_bar(scale, share, style))]

    rows = [
        [
            name,
            *share_cells(share, "firing" if each.is_idle_proxy else "live"),
            f"{each.proxy_auc:.2f}",
            NO_FIGURE if each.repayment_auc is None else f"{each.repayment_auc:.2f}",
        ]
        for name, share, each in lines
    ]
    rows += [[name, *share_cells(share, "lapse"), "", ""] for name, share in sums.items()]
    columns = [
        TableColumn("Feature", "text"),
        TableColumn("Share of the gap"),
        TableColumn("The share", "chart", charts.strip_axis(scale)),
        TableColumn("Tells the groups apart (AUC)"),
        TableColumn("Predicts repayment (AUC)"),
    ]
    subtitle = f"By {pair.attribute}, the gap in {words.TARGETS[found.driver_fit.target]}."
    return Table(f"Drivers of {pair.group} against {pair.reference}", columns, rows, style="gaps", subtitle=subtitle)


def _proxy_map(drivers: Sequence[Driver], pair: Pair) -> Panel:
    title = f"Which features are proxies for {pair.group}, and which earn their place"
    x = charts.Scale([0.5, 0.7, *(each.repayment_auc or 0.5 for each in drivers)], "{:.2f}".format)
    y = charts.Scale([0.5, 0.7, *(each.proxy_auc for each in drivers)], "{:.2f}".format)
    plot = charts.Plot(title, x, y, (600, 340), "Predicts repayment (AUC)", "Tells the groups apart (AUC)", top=16)
    plot.shade("beyond", [((x.low, IDLE_BELOW), (PROXY_FROM, y.high))])
    ranked = sorted(drivers, key=lambda each: (not each.is_idle_proxy, -abs(each.share or 0)))
    plot.bubbles(
        [
            charts.Bubble(
                each.repayment_auc or 0.5,
                each.proxy_auc,
                3 + 9 * min(1, abs(each.share or 0)) ** 0.5,
                "flagged" if each.is_idle_proxy else "chosen",
                each.feature if place < _MOST_LABELS else "",
            )
            for place, each in enumerate(ranked)
        ]
    )
    return Panel(title, plot.svg())
