"""The verdict for a pull request or a ticket."""

from collections.abc import Iterable, Sequence

from fairpolicy.core.escaping import markdown_text
from fairpolicy.schemas.verdict import Result, Verdict
from fairpolicy.wording import findings, grids, headline, rule_of
from fairpolicy.wording import verdicts as summary


def render(verdicts: dict[str, Verdict]) -> str:
    return "\n\n".join("\n".join(_lines(file, verdict)) for file, verdict in verdicts.items())


def _lines(file: str, verdict: Verdict) -> list[str]:
    lines = [f"## {verdict.outcome.upper()}: {markdown_text(headline(verdict))}", ""]
    lines.append(markdown_text(f"{file}: {summary.against_policies(verdict)}"))
    for heading, entries in findings(verdict).items():
        lines += ["", f"### {heading}", ""]
        for each in entries:
            text = each.text + f" To do: {each.to_do}" * bool(each.to_do)
            lines.append(f"- **{markdown_text(each.names)}.** {markdown_text(text)}")
    grid = grids(verdict.results).get(None)
    if grid and len(grid.attributes) > 1:
        rows = [[_rule(row), *(_cell(row.get(it)) for it in grid.attributes)] for row in grid.rows]
        lines += ["", "### Rules by attribute", "", *_table(["Rule", *grid.attributes], rows)]
    lines += ["", "### All results", "", *_table(summary.RESULT_HEADER, summary.result_rows(verdict))]
    if any(result.marginal for result in verdict.results):
        lines += ["", markdown_text(summary.MARGINAL_KEY)]
    for heading, notes in (("Looser rules", summary.loosening_sentences(verdict)), ("Notes", verdict.notes)):
        if notes:
            lines += ["", f"### {heading}", "", *(f"- {markdown_text(note)}" for note in notes)]
    return lines


def _rule(row: dict[str, Result]) -> str:
    """With its limit, since two policies can have a rule of the same name."""
    first, has_one_limit = rule_of(row)
    return f"{first.rule} {summary.limit_cell(first)}" if has_one_limit else first.rule


def _cell(result: Result | None) -> str:
    return summary.result_cells(result)[-1] if result else ""


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    first, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in (header, *rows))
    return [first, f"| {' | '.join('---:' if each == 'Value' else '---' for each in header)} |", *body]
