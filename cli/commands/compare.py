"""fairpolicy compare"""

from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.options import ConfigOption, Format, FormatOption, GainOption, LossOption, PolicyOption
from fairpolicy.cli.terminal import bullets, new_app, paragraph, say, show, show_json, table
from fairpolicy.core.formatting import version_name
from fairpolicy.project import Project
from fairpolicy.schemas.results.comparison import Change, ComparedBundle, Comparison

app = new_app()


@app.command()
def compare(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="The earlier evidence bundle.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="The later one.")],
    gain: GainOption = None,
    loss: LossOption = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the trade-off, for `model attach --kind mitigation`.")
    ] = None,
    policy: PolicyOption = None,
    config: ConfigOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Set two bundles side by side: each gap and each measure of utility, and whether it moved beyond noise."""
    comparison = Project(config=config).compare(before, after, gain=gain, loss=loss, policy=policy, output=output)
    if output_format is Format.json:
        show_json(comparison)
    else:
        show(_lines(comparison, before, after))
    if output:
        say(f"Wrote {output}, for `fairpolicy model attach NAME VERSION FILE --kind mitigation`.")


def _lines(comparison: Comparison, before: Path, after: Path) -> list[str]:
    lines = [*_side("Before: ", comparison.before, before), *_side("After:  ", comparison.after, after)]
    sections: dict[str, list[Change]] = {}
    for change in comparison.gaps:
        sections.setdefault(f"By {change.attribute}", []).append(change)
    rows = []
    for heading, changes in (*sections.items(), ("Utility", comparison.utility)):
        rows += [[heading, "", "", "", ""], *map(_row, changes)]
    lines += ["", *table(["", "Before", "After", "Change", "At 95%"], rows, right=[1, 2, 3])]
    return [*lines, "", typer.style("Notes", bold=True), *bullets(comparison.notes)]


def _side(lead: str, side: ComparedBundle, file: Path) -> list[str]:
    model = version_name(side.model.name, side.model.version)
    details = filter(None, (model, f"{side.applicants:,.0f} applicants from {side.data.source}"))
    return paragraph(f"{file} ({', '.join(details)})", lead=lead)


def _row(change: Change) -> list[str]:
    figures = [f"{each.value:,.3f}" if each else "" for each in (change.before, change.after)]
    if change.change is None:
        return [f"  {change.label}", *figures, "", "not comparable"]
    verdict = f"{change.direction}, beyond noise" if change.beyond_noise else "within noise"
    return [f"  {change.label}", *figures, f"{change.change:+z,.3f}", "same" if change.direction == "same" else verdict]
