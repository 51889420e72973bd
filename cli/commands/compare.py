"""fairpolicy compare"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import ConfigOption, Format, FormatOption, GainOption, LossOption, PolicyOption
from fairpolicy.cli.terminal import bullets, new_app, paragraph, say, show_each, show_json, table
from fairpolicy.core.errors import SettingError
from fairpolicy.core.formatting import counted, signed, version_name
from fairpolicy.project import Project
from fairpolicy.schemas.results.comparison import Change, ComparedBundle, Comparison

app = new_app()


@app.command()
@with_columns
def compare(
    columns: dict[str, Any],
    before: Annotated[str, typer.Argument(metavar="BEFORE", help="The earlier bundle or, with --candidate, the data.")],
    after: Annotated[list[str] | None, typer.Argument(metavar="[AFTER]...", help="The later bundles.")] = None,
    candidate: Annotated[
        list[str] | None,
        typer.Option(metavar="COL[:MEANS][:CUTOFF]", help="Other scores of the same applicants. Repeatable."),
    ] = None,
    gain: GainOption = None,
    loss: LossOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the trade-off, for `model attach --kind mitigation`.")
    ] = None,
    policy: PolicyOption = None,
    config: ConfigOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Set candidates beside a baseline: each gap and each measure of utility, and whether it moved beyond noise."""
    project, asked = Project(config=config), dict[str, Any](gain=gain, loss=loss, policy=policy, output=output)
    if after and not candidate and all(each is None for each in columns.values()):
        comparisons = project.compare_all(before, after, **asked)
    elif candidate and not after:
        comparisons = project.compare_scores(before, candidate=candidate, **asked, **columns)
    else:
        raise SettingError("give two or more bundles, or else the data with its columns and --candidate COL")
    if output_format is Format.json:
        show_json(comparisons if len(comparisons) > 1 else comparisons[0])
    else:
        show_each(_lines(each, before, after[at] if after else before) for at, each in enumerate(comparisons))
    if any(map(_is_unpaired, comparisons)):
        say("To settle changes on the same applicants, compare their scores: fairpolicy compare DATA --candidate COL")
    if output:
        say(f"Wrote {output}, for `fairpolicy model attach NAME VERSION FILE --kind mitigation`.")


def _is_unpaired(comparison: Comparison) -> bool:
    return any(each.code == "same-applicants" for each in comparison.caveats)


def _lines(comparison: Comparison, before: str, after: str) -> list[str]:
    if comparison.paired:
        before, after = map(_decisions, (comparison.before, comparison.after))
    lines = [*_side("Before: ", comparison.before, before), *_side("After:  ", comparison.after, after)]
    sections: dict[str, list[Change]] = {}
    for change in comparison.gaps:
        sections.setdefault(f"By {change.attribute}", []).append(change)
    rows = []
    for heading, changes in (*sections.items(), ("Utility", comparison.utility)):
        rows += [[heading, "", "", "", ""], *(_row(each, comparison) for each in changes)]
    lines += ["", *table(["", "Before", "After", "Change", "At 95%"], rows, right=[1, 2, 3])]
    return [*lines, "", typer.style("Notes", bold=True), *bullets(comparison.notes)]


def _decisions(side: ComparedBundle) -> str:
    return "the recorded decisions" if side.cutoff is None else f"{side.score} at a cut-off of {side.cutoff:.12g}"


def _side(lead: str, side: ComparedBundle, file: str) -> list[str]:
    model = version_name(side.model.name, side.model.version)
    details = filter(None, (model, f"{counted(side.applicants, 'applicant')} from {side.data.source}"))
    return paragraph(f"{file} ({', '.join(details)})", lead=lead)


def _row(change: Change, comparison: Comparison) -> list[str]:
    figures = [f"{each.value:z,.3f}" if each else "" for each in (change.before, change.after)]
    if change.change is None or change.interval is None:
        return [f"  {change.label}", *figures, "", "not comparable"]
    unclear = "not settled" if _is_unpaired(comparison) or comparison.paired != change.paired else "within noise"
    verdict = f"{change.direction}, beyond noise" if change.beyond_noise else unclear
    reach = f" +/-{change.interval[1] - change.change:,.3f}" if change.paired and change.direction != "same" else ""
    moved = f"{signed(change.change, ',.3f')}{reach}"
    return [f"  {change.label}", *figures, moved, "same" if change.direction == "same" else verdict]
