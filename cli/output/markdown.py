"""The verdict for a pull request or a ticket."""

from fairpolicy.core.escaping import markdown_text
from fairpolicy.schemas.verdict import Verdict
from fairpolicy.wording import verdicts as summary


def render(verdicts: dict[str, Verdict]) -> str:
    return "\n\n".join("\n".join(_lines(file, verdict)) for file, verdict in verdicts.items())


def _lines(file: str, verdict: Verdict) -> list[str]:
    lines = [f"## {verdict.outcome.upper()}: {markdown_text(summary.headline(verdict))}", ""]
    lines.append(markdown_text(f"{file}: {summary.result_counts(verdict)}."))
    for heading, entries in summary.results_to_explain(verdict).items():
        lines += ["", f"### {heading}", ""]
        for alike in entries:
            advice = f" To do: {alike[0].on_breach}" if alike[0].outcome == "fail" and alike[0].on_breach else ""
            lines.append(f"- **{markdown_text(summary.names_of(alike))}.** {markdown_text(alike[0].message + advice)}")
    rows = [summary.RESULT_HEADER, *summary.result_rows(verdict)]
    header, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)
    lines += ["", "### All results", "", header, "| --- | --- | ---: | --- | --- | --- |", *body]
    if any(result.marginal for result in verdict.results):
        lines += ["", markdown_text(summary.MARGINAL_KEY)]
    for heading, notes in (("Looser rules", summary.loosening_sentences(verdict)), ("Notes", verdict.notes)):
        if notes:
            lines += ["", f"### {heading}", "", *(f"- {markdown_text(note)}" for note in notes)]
    return lines
