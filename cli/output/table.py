"""The verdict at a glance, within 80 columns."""

from collections.abc import Iterator

import typer

from fairpolicy.cli.terminal import WIDTH, bullets, led_by_outcome, paragraph, section, table
from fairpolicy.core.formatting import joined
from fairpolicy.schemas.verdict import Result, Verdict
from fairpolicy.wording import Grid, findings, grids, headline, is_in_grid, is_measured, rule_of
from fairpolicy.wording import verdicts as summary

_GRID_KEY = "Under each rule is its limit, and under each figure its 95% interval."


def render(verdicts: dict[str, Verdict]) -> str:
    blocks = []
    for file, verdict in verdicts.items():
        heading = paragraph(f"== {file}") if len(verdicts) > 1 else []
        blocks.append("\n".join([*heading, *verdict_lines(verdict)]))
    return "\n\n".join(blocks)


def verdict_lines(verdict: Verdict) -> list[str]:
    lines = findings_lines(verdict)
    parts = [*_grid_tables(verdict)]
    for each in parts:
        lines += ["", *each]
    lines += [_GRID_KEY] * bool(parts)
    lines += _of_whole_model([each for each in verdict.results if is_measured(each) and not is_in_grid(each)])
    if any(result.marginal for result in verdict.results):
        lines.append(summary.MARGINAL_KEY)
    for heading, notes in (("Looser rules", summary.loosening_sentences(verdict)), ("Notes", verdict.notes)):
        lines += section(heading, bullets(notes))
    passed = [each.rule for each in verdict.results if each.outcome == "pass" and not is_measured(each)]
    return lines + section("Also passed", paragraph(joined(passed, len(passed)), 2))


def findings_lines(verdict: Verdict) -> list[str]:
    """The verdict, then what did not pass: for whom, by how much, and what to do."""
    lines = led_by_outcome(verdict.outcome, headline(verdict))
    lines += paragraph(summary.against_policies(verdict), len(verdict.outcome) + 2)
    for heading, entries in findings(verdict).items():
        lines += ["", typer.style(heading, bold=True)]
        for each in entries:
            lines += paragraph(each.names, 2) + [line for text in each.lines for line in paragraph(text, 4)]
            lines += paragraph(each.to_do, 4, "To do: ")
    return lines


def _grid_tables(verdict: Verdict) -> Iterator[list[str]]:
    """As many attributes side by side as fit. A rule that has no figure at all was told of above."""
    for segment, grid in grids(verdict.results).items():
        grid = grid.having(lambda each: each.value is not None)
        title, parts = f"Rule, in {segment}" if segment else "Rule", list[list[str]]()
        for name in grid.attributes:
            if parts and _width(_cells(title, grid.of([*parts[-1], name]))) <= WIDTH:
                parts[-1].append(name)
            else:
                parts.append([name])
        for header, *rows in (_cells(title, grid.of(each)) for each in parts):
            if rows:
                yield table(header, rows)


def _width(rows: list[list[str]]) -> int:
    return sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True)) - 2


def _cells(title: str, grid: Grid) -> list[list[str]]:
    lines = [[title, *grid.attributes]]
    for row in grid.rows:
        first, has_one_limit = rule_of(row)
        names = [first.rule, f"  {summary.limit_cell(first)}" if has_one_limit else "  its own limit"]
        names += ["  linear estimate", ""]
        cells = [_cell(row[name], has_one_limit) if name in row else [""] * 4 for name in grid.attributes]
        lines += [list(line) for line in zip(names, *cells, strict=True) if any(line[1:]) or line[0] == names[1]]
    return [line for line in lines if "".join(line).strip()]


def _cell(result: Result, has_one_limit: bool) -> list[str]:
    """Four lines: the figure and its interval, and the same of the linear estimate."""
    _, _, value, limit, interval, outcome = summary.result_cells(result)
    _, _, linear, _, linear_interval, _ = summary.result_cells(summary.linear_estimate(result))
    outcome = outcome.replace("fail", "FAIL") if not result.warning else outcome
    return [f"{value} {outcome}".strip(), interval if has_one_limit else f"{interval} {limit}", linear, linear_interval]


def _of_whole_model(results: list[Result]) -> list[str]:
    header, *rows = [summary.RESULT_HEADER, *(summary.result_cells(it) for it in results if it.value is not None)]
    kept = [at for at in range(len(header)) if any(row[at] for row in rows)]
    if not kept:
        return []
    return ["", *table([header[at] for at in kept], [[row[at] for at in kept] for row in rows], [kept.index(2)])]
