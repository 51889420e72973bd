"""The verdict, its reasons, and each rule against its limit."""

from collections.abc import Iterator, Sequence

from fairpolicy.engine import summary
from fairpolicy.engine.waivers import extent, until
from fairpolicy.engine.wording import beside_limit
from fairpolicy.reports import charts
from fairpolicy.reports.blocks import Banner, Block, Bullets, Cell, Column, Finding, Heading, Key, Paragraph, Table
from fairpolicy.reports.phrases import (
    NO_FIGURE,
    OUTCOMES,
    bound_text,
    counted,
    has_command,
    interval_text,
    sentence,
    without_commands,
)
from fairpolicy.reports.shown import is_measured
from fairpolicy.schemas.catalog import GAPS, METRICS
from fairpolicy.schemas.verdict import Result, Verdict

MARGINAL = "A result is marginal where its 95% interval crosses the limit: another sample could fall on the other side."
_LEADS = {"fail": "Not met", "inconclusive": "Not settled", "waived": "Excepted"}
STRIP_KEY = Key([("estimate", "Measured value"), ("interval", "95% interval"), ("beyond", "Beyond the limit")])


def banner(verdict: Verdict) -> Banner:
    text = f"Of {counted(len(verdict.results), 'result')}: {summary.result_counts(verdict)}."
    if all(each.outcome == "pass" for each in verdict.results):
        text = f"Every rule holds, in {counted(len(verdict.results), 'result')}."
    if marginal := sum(each.marginal and each.outcome == "pass" for each in verdict.results):
        text += f" {counted(marginal, 'pass is', 'passes are')} marginal."
    return Banner(verdict.outcome, OUTCOMES[verdict.outcome], summary.headline(verdict), text)


def _message(result: Result) -> str:
    return result.message if result.waiver else without_commands(result.message)


def findings(verdict: Verdict) -> Iterator[Block]:
    """What did not pass, worst first. Results with the same explanation are together."""
    for heading, entries in summary.results_to_explain(verdict).items():
        for alike in entries:
            first, rules = alike[0], {each.rule for each in alike}
            rule = first.title or first.rule if len(rules) == 1 else counted(len(rules), "rule")
            title = f"{_LEADS[first.outcome]}: {rule}"
            label = "Warning" if heading == "Warnings" else OUTCOMES[first.outcome]
            to_do = first.on_breach if first.outcome == "fail" and not has_command(first.on_breach or "") else None
            subject = summary.names_of(alike)
            yield Finding(first.outcome, label, title, subject, _message(first), sentence(to_do) if to_do else "")


def closest(verdict: Verdict) -> Iterator[Block]:
    """For a pass, the gap that uses the most of what its rule allows."""

    def used(result: Result) -> float:
        assert result.value is not None
        assert result.limit is not None
        parity = METRICS[result.metric].kind == "ratio"
        return abs(result.value - parity) / max(abs(result.limit - parity), 1e-9)

    passes = (each for each in verdict.results if each.outcome == "pass" and each.metric in GAPS)
    gaps = [each for each in passes if each.value is not None and each.limit is not None]
    if verdict.outcome == "pass" and gaps:
        result = max(gaps, key=used)
        title = f"Closest to its limit: {result.title or result.rule}"
        yield Finding("pass", OUTCOMES["pass"], title, summary.result_name(result), result.message)


def caveats(verdict: Verdict) -> Iterator[Block]:
    if notes := [*summary.loosening_sentences(verdict), *verdict.notes]:
        yield Heading("To weigh with the verdict")
        yield Bullets(notes)


def outcome_cell(result: Result) -> Cell:
    remarks = ["marginal"] * result.marginal + ["warning only"] * result.warning
    return Cell(OUTCOMES[result.outcome], ", ".join(remarks), result.outcome)


def limit_of(result: Result) -> charts.Limit | None:
    return charts.Limit(result.limit, result.bound) if result.limit is not None and result.bound else None


def by_rule(results: Sequence[Result]) -> list[list[Result]]:
    rules: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        rules.setdefault((result.policy, result.rule), []).append(result)
    return list(rules.values())


def measured_rules(verdict: Verdict) -> Iterator[Block]:
    rules = by_rule([each for each in verdict.results if is_measured(each)])
    drawn = [each for each in rules if any(result.value is not None for result in each)]
    if drawn:
        yield STRIP_KEY
        yield from map(_rule_table, drawn)
        yield Paragraph(f"Under each attribute is its worst pair, the disadvantaged group first. {MARGINAL}", "aside")
    if unmeasured := _by_message([result for each in rules if each not in drawn for result in each]):
        yield _in_words("Rules with no figure to show", unmeasured)
    yield from waivers(verdict)


def other_rules(verdict: Verdict) -> Iterator[Block]:
    if results := _by_message([each for each in verdict.results if not is_measured(each)]):
        yield _in_words("Governance", results)


def waivers(verdict: Verdict) -> Iterator[Block]:
    rows: list[list[str | Cell]] = [
        [
            Cell(summary.result_name(result), f"for {extent(waiver)}"),
            waiver.reason,
            Cell(waiver.approver, f"{until(waiver)}, record {waiver.record}"),
        ]
        for result in verdict.results
        if (waiver := result.waiver)
    ]
    if rows:
        yield Table(
            "Waivers", [Column(each, "text") for each in ("Rule", "Reason", "Approved by")], rows, style="words"
        )


def _by_message(results: list[Result]) -> list[list[Result]]:
    alike: dict[tuple[str, str], list[Result]] = {}
    for result in results:
        alike.setdefault((result.outcome, result.message), []).append(result)
    return list(alike.values())


def _in_words(caption: str, entries: list[list[Result]]) -> Table:
    rows: list[list[str | Cell]] = [
        [summary.names_of(each), _message(each[0]), outcome_cell(each[0])] for each in entries
    ]
    columns = [Column("Rule", "text"), Column("Finding", "text"), Column("Result")]
    return Table(caption, columns, rows, style="words")


def _rule_table(results: list[Result]) -> Table:
    first, limit = results[0], limit_of(results[0])
    kind = METRICS[first.metric].kind
    values = [end for each in results if each.value is not None for end in (each.value, *(each.interval or ()))]
    scale = charts.Scale([*values, *charts.around(limit, ratio=kind == "ratio")], "{:,.12g}".format)

    def row(result: Result) -> list[str | Cell]:
        name = Cell(result.attribute or "All applicants", " against ".join(result.groups))
        if result.value is None:
            return [name, "", NO_FIGURE, outcome_cell(result)]
        value = Cell(
            beside_limit(result.value, result.limit), interval_text(result.interval) if result.interval else ""
        )
        chart = charts.interval_strip(scale, result.value, result.interval, limit)
        return [name, Cell(chart=chart), value, outcome_cell(result)]

    word = {"ratio": "Ratio", "difference": "Gap", "support": "Count"}.get(kind, "Value")
    columns = [
        Column("Attribute", "text"),
        Column("Against the limit", "chart", charts.strip_axis(scale)),
        Column(word),
        Column("Result"),
    ]
    asked = f"{word} of {bound_text(first.bound, first.limit)}" if limit else "Reported, with no limit"
    rows = [row(each) for each in results]
    return Table(first.title or first.rule, columns, rows, style="rule", subtitle=f"{asked} ({first.rule})")
