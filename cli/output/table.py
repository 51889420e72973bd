"""The verdict at a glance, within 80 columns."""

import typer

from fairpolicy.cli.terminal import COLOURS, paragraph, table
from fairpolicy.engine import summary
from fairpolicy.schemas.verdict import Verdict


def render(verdicts: dict[str, Verdict]) -> str:
    blocks = []
    for file, verdict in verdicts.items():
        heading = paragraph(f"== {file}") if len(verdicts) > 1 else []
        blocks.append("\n".join([*heading, *verdict_lines(verdict)]))
    return "\n\n".join(blocks)


def verdict_lines(verdict: Verdict) -> list[str]:
    rows = [summary.result_cells(result) for result in verdict.results]
    lines = [*findings_lines(verdict), "", *table(summary.RESULT_HEADER, rows, right=[2])]
    if any(result.marginal for result in verdict.results):
        lines.append(summary.MARGINAL_KEY)
    for heading, notes in (("Looser rules", summary.loosening_sentences(verdict)), ("Notes", verdict.notes)):
        if notes:
            lines += ["", typer.style(heading, bold=True)]
            lines += [line for note in notes for line in paragraph(note, 2, "- ")]
    return lines


def findings_lines(verdict: Verdict) -> list[str]:
    """The verdict, then what did not pass: for whom, by how much, and what to do."""
    word = verdict.outcome.upper()
    lines = paragraph(summary.headline(verdict), lead=f"{word}  ")
    lines[0] = typer.style(word, fg=COLOURS[verdict.outcome], bold=True) + lines[0].removeprefix(word)
    lines += paragraph(summary.result_counts(verdict), len(word) + 2)
    for heading, entries in summary.results_to_explain(verdict).items():
        lines += ["", typer.style(heading, bold=True)]
        for alike in entries:
            lines += paragraph(summary.names_of(alike), 2) + paragraph(alike[0].message, 4)
            if alike[0].outcome == "fail" and alike[0].on_breach:
                lines += paragraph(alike[0].on_breach, 4, "To do: ")
    return lines
