"""fairpolicy remediate"""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import ConfigOption, Format, FormatOption, GainOption, LossOption, PolicyOption
from fairpolicy.cli.output.remedies import remedies_lines, weights_lines
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.terminal import new_app, say, show, show_json
from fairpolicy.core.errors import SettingError
from fairpolicy.project import Project
from fairpolicy.schemas.results.remediation import Candidate, Remedies, Reweighing

app = new_app()


@app.command()
@with_columns
def remediate(
    columns: dict[str, Any],
    data: Annotated[str, typer.Argument(metavar="DATA", help="The scored applications.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the choice as a registration's mitigation section.")
    ] = None,
    choose: Annotated[int | None, typer.Option(metavar="N", min=1, help="Take candidate N, not the best.")] = None,
    gain: GainOption = None,
    loss: LossOption = None,
    per_group: Annotated[
        str | None, typer.Option(metavar="ATTRIBUTE", help="Also try a cut-off for each group. Legally risky.")
    ] = None,
    reweigh: Annotated[bool, typer.Option("--reweigh", help="Give training weights, in place of cut-offs.")] = False,
    margin: Annotated[
        str | None,
        typer.Option(metavar="Z", help="The noise that a safe cut-off allows for, in standard errors. Default: 1.5."),
    ] = None,
    approve_at_least: Annotated[str | None, typer.Option(metavar="SHARE", help="Default: 10%.")] = None,
    approve_at_most: Annotated[str | None, typer.Option(metavar="SHARE", help="Default: 95%.")] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds the intervals, as in evidence. Default: 0.")
    ] = None,
    policy: PolicyOption = None,
    config: ConfigOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Find the cheapest cut-off that passes, and the one that is safe against noise, with what each costs."""
    project = Project(config=config)
    asked: dict[str, Any] = {"gain": gain, "loss": loss, "per_group": per_group, "margin": margin}
    asked |= {"approve_at_least": approve_at_least, "approve_at_most": approve_at_most, "choose": choose}
    asked |= {"policy": policy, "seed": seed}
    if reweigh and any(each is not None for each in asked.values()):
        raise SettingError("--reweigh searches for no cut-off, so it takes only the columns, --format and --output")
    with progress_bar("Reading applications") as progress:
        if reweigh:
            found: Remedies | Reweighing = project.training_weights(data, output=output, progress=progress, **columns)
        else:
            found = project.remediate(data, output=output, progress=progress, **asked, **columns)
    if output_format is Format.json:
        show_json(found)
    else:
        show(weights_lines(found) if isinstance(found, Reweighing) else remedies_lines(found, (choose or 1) - 1))
    if isinstance(found, Reweighing):
        wrote = f"Wrote {output}. " if output else ""
        say(f"{wrote}Next: retrain with these weights, then judge the new model with `fairpolicy compare`.")
    elif candidate := found.chosen(choose):
        say(_next_step(candidate, output))
    elif output:
        say(f"{output} was not written, since no candidate passes. To take one anyway, give --choose N.")


def _next_step(candidate: Candidate, output: Path | None) -> str:
    step = f"measure it with `fairpolicy evidence --cutoff {candidate.cutoff:.15g}`"
    if candidate.cutoffs:
        step = "decide by these cut-offs, measure those decisions, and get a legal sign-off"
    if output is None:
        return f"Next: {step}. To write the choice for `model register`, give -o mitigation.yaml."
    return f"Wrote {output}, to name under `mitigation:` in the registration. Next: {step}."
