"""The verdict, its reasons, and each rule against its limit."""

from collections.abc import Iterator

from fairpolicy.core.formatting import beside_limit, bound_text, counted, sentence
from fairpolicy.core.grouping import grouped
from fairpolicy.engine.limits import allowance_used
from fairpolicy.engine.messages import verdict as summary
from fairpolicy.engine.messages.causes import is_measured
from fairpolicy.engine.messages.findings import findings as findings_of
from fairpolicy.engine.messages.headline import headline
from fairpolicy.engine.waivers import extent, until
from fairpolicy.evidence.metrics.registry import GAPS, METRICS
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import (
    Banner,
    Block,
    Bullets,
    Finding,
    Heading,
    Key,
    Paragraph,
    Table,
    TableCell,
    TableColumn,
)
from fairpolicy.reports.render.phrases import NO_FIGURE, OUTCOMES, interval_text
from fairpolicy.reports.sections.group_tables import WHY_WITHHELD, WITHHELD
from fairpolicy.reports.suppression.redacted_verdict import is_withheld
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.verdict import Result, Verdict

MARGINAL = "A result is marginal where its 95% interval crosses the limit: another sample could fall on the other side."
_LEADS = {"fail": "Not met", "inconclusive": "Not settled", "waived": "Excepted"}
_CAUSES = {
    "small-groups": "Some groups are too small",
    "unknown-groups": "Too many applicants have no known group",
    "one-group": "There is only one group",
    "no-outcomes": "The data has no outcomes",
    "missing-outcomes": "Too many outcomes are missing",
    "one-sided-outcomes": "Outcomes are known mostly for one decision",
}
STRIP_KEY = Key([("estimate", "Measured value"), ("interval", "95% interval"), ("beyond", "Beyond the limit")])


def banner(release: ReleaseContext) -> Banner:
    """The headline is that of the verdict as a page may show it. The counts name nobody."""
    verdict = release.judged
    text = summary.against_policies(verdict)
    if marginal := sum(each.marginal and each.outcome == "pass" for each in verdict.results):
        text += f" {counted(marginal, 'pass is', 'passes are')} marginal."
    return Banner(verdict.outcome, OUTCOMES[verdict.outcome], headline(release.verdict), text)


def findings(verdict: Verdict) -> Iterator[Block]:
    """What did not pass, worst first."""
    for entries in findings_of(verdict, commands=False).values():
        for each in entries:
            first, rules = each.results[0], dict.fromkeys(it.rule for it in each.results)
            rule = first.title or first.rule if len(rules) == 1 else counted(len(rules), "rule")
            title = f"{_LEADS[each.outcome]}: {_CAUSES.get(each.cause, rule)}"
            label = "Warning" if each.is_warning else OUTCOMES[each.outcome]
            to_do = each.to_do and sentence(each.to_do)
            yield Finding(each.outcome, label, title, each.names, each.lines[0], to_do, each.lines[1:])


def closest(verdict: Verdict) -> Iterator[Block]:
    """For a pass, the gap that uses the most of what its rule allows."""

    passes = (each for each in verdict.results if each.outcome == "pass" and each.metric in GAPS)
    gaps = [each for each in passes if each.value is not None and each.limit is not None]
    if verdict.outcome == "pass" and gaps:
        result = max(gaps, key=allowance_used)
        title = f"Closest to its limit: {result.title or result.rule}"
        yield Finding("pass", OUTCOMES["pass"], title, summary.result_name(result), result.message)


def caveats(verdict: Verdict) -> Iterator[Block]:
    if notes := [*summary.loosening_sentences(verdict), *verdict.notes]:
        yield Heading("To weigh with the verdict")
        yield Bullets(notes)


def outcome_cell(result: Result) -> TableCell:
    remarks = ["marginal"] * result.marginal + ["warning only"] * result.warning
    # A figure with no limit has passed nothing, also where the page withholds it.
    outcome = (result.but(value=0) if is_withheld(result) else result).shown_outcome
    return TableCell(OUTCOMES[outcome], ", ".join(remarks), outcome)


def limit_of(result: Result) -> charts.Limit | None:
    return charts.Limit(result.limit, result.bound) if result.limit is not None and result.bound else None


def measured_rules(verdict: Verdict) -> Iterator[Block]:
    """A rule that has no figure at all is among the findings."""
    rules = grouped(filter(is_measured, verdict.results), lambda each: (each.policy, each.rule))
    drawn = [each for each in rules if any(result.value is not None or is_withheld(result) for result in each)]
    if drawn:
        yield STRIP_KEY
        yield from map(_rule_table, drawn)
        yield Paragraph(f"Under each attribute is its worst pair, the disadvantaged group first. {MARGINAL}", "aside")
    yield from waivers(verdict)


def other_rules(verdict: Verdict) -> Iterator[Block]:
    entries = summary.explained_alike(each for each in verdict.results if not is_measured(each))
    rows: list[list[str | TableCell]] = [[summary.names_of(it), it[0].message, outcome_cell(it[0])] for it in entries]
    if rows:
        columns = [TableColumn("Rule", "text"), TableColumn("Finding", "text"), TableColumn("Result")]
        yield Table("Governance", columns, rows, style="words")


def waivers(verdict: Verdict) -> Iterator[Block]:
    rows: list[list[str | TableCell]] = [
        [
            TableCell(summary.result_name(result), f"for {extent(waiver)}"),
            waiver.reason,
            TableCell(waiver.approver, f"{until(waiver)}, record {waiver.record}"),
        ]
        for result in verdict.results
        if (waiver := result.waiver)
    ]
    if rows:
        yield Table(
            "Waivers", [TableColumn(each, "text") for each in ("Rule", "Reason", "Approved by")], rows, style="words"
        )


def _rule_table(results: list[Result]) -> Table:
    first, limit = results[0], limit_of(results[0])
    kind = METRICS[first.metric].kind
    figures = [(each.value, each.interval) for each in results]
    figures += [(each.linear_value, each.linear_interval) for each in results]
    values = [end for value, interval in figures if value is not None for end in (value, *(interval or ()))]
    scale = charts.Scale([*values, *charts.around(limit, ratio=kind == "ratio")], "{:,.12g}".format)

    def drawn(value: float, interval: Interval | None) -> list[str | TableCell]:
        chart = charts.interval_strip(scale, value, interval, limit)
        text = TableCell(beside_limit(value, first.limit), interval_text(interval) if interval else "")
        return [TableCell(chart=chart), text]

    def rows_of(result: Result) -> Iterator[list[str | TableCell]]:
        scope, pair = result.scope or "All applicants", " against ".join(result.groups)
        has_two = any(each.code == "linear-estimate" for each in result.statements)
        name = TableCell(scope, ", ".join(filter(None, [pair, "weighted estimate" * has_two])))
        absent: list[str | TableCell] = ["", WITHHELD if is_withheld(result) else NO_FIGURE]
        yield [name, *(absent if result.value is None else drawn(result.value, result.interval)), outcome_cell(result)]
        if has_two:
            linear = result.linear_value
            cells = drawn(linear, result.linear_interval) if linear is not None else ["", WITHHELD]
            yield [f"{scope}, linear estimate", *cells, ""]

    word = {"ratio": "Ratio", "difference": "Gap", "support": "Count"}.get(kind, "Value")
    columns = [
        TableColumn("Attribute", "text"),
        TableColumn("Against the limit", "chart", charts.strip_axis(scale) if values else None),
        TableColumn(word),
        TableColumn("Result"),
    ]
    asked = f"{word} of {bound_text(first.bound, first.limit)}" if limit else "Reported, with no limit"
    rows = [row for each in results for row in rows_of(each)]
    note = WHY_WITHHELD if any(WITHHELD in row for row in rows) else ""
    return Table(first.title or first.rule, columns, rows, note=note, style="rule", subtitle=f"{asked} ({first.rule})")
