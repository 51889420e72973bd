"""The verdict at a glance, within 80 columns."""

import typer

from fairpolicy.cli.terminal import bullets, led_by_outcome, paragraph, section, table
from fairpolicy.schemas.verdict import Verdict
from fairpolicy.wording import verdicts as summary


def render(verdicts: dict[str, Verdict]) -> str:
    blocks = []
    for file, verdict in verdicts.items():
        heading = paragraph(f"== {file}") if len(verdicts) > 1 else []
        blocks.append("\n".join([*heading, *verdict_lines(verdict)]))
    return "\n\n".join(blocks)


def verdict_lines(verdict: Verdict) -> list[str]:
    rows = summary.result_rows(verdict)
    lines = [*findings_lines(verdict), "", *table(summary.RESULT_HEADER, rows, right=[2])]
    if any(result.marginal for result in verdict.results):
        lines.append(summary.MARGINAL_KEY)
    for heading, notes in (("Looser rules", summary.loosening_sentences(verdict)), ("Notes", verdict.notes)):
        lines += section(heading, bullets(notes))
    return lines


def findings_lines(verdict: Verdict) -> list[str]:
    """The verdict, then what did not pass: for whom, by how much, and what to do."""
    lines = led_by_outcome(verdict.outcome, summary.headline(verdict))
    lines += paragraph(summary.result_counts(verdict), len(verdict.outcome) + 2)
    for heading, entries in summary.results_to_explain(verdict).items():
        lines += ["", typer.style(heading, bold=True)]
        for alike in entries:
            lines += paragraph(summary.names_of(alike), 2) + paragraph(alike[0].message, 4)
            if alike[0].outcome == "fail" and alike[0].on_breach:
                lines += paragraph(alike[0].on_breach, 4, "To do: ")
    return lines
