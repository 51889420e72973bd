"""fairpolicy remediate"""

from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import GainOption, LossOption, PolicyOption
from fairpolicy.cli.output.records import Format, FormatOption, show_json
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.terminal import new_app, say, show
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.configuration import Configuration
from fairpolicy.schemas.errors import InputError
from fairpolicy.schemas.files import refuse_overwriting, write_text
from fairpolicy.schemas.mistakes import validated
from fairpolicy.schemas.remediation import Remedies, Request

app = new_app()


@app.command()
@with_columns
def remediate(
    configuration: Configuration,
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
    segment: Annotated[
        list[str] | None, typer.Option(metavar="COL[:A,B]", help="Split each gap by this column. Repeatable.")
    ] = None,
    margin: Annotated[
        str | None, typer.Option(metavar="Z", help="The noise to allow for, in standard errors. Default: 1.")
    ] = None,
    approve_at_least: Annotated[str | None, typer.Option(metavar="SHARE", help="Default: 10%.")] = None,
    approve_at_most: Annotated[str | None, typer.Option(metavar="SHARE", help="Default: 95%.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds the held-out half. Default: 0.")] = None,
    policy: PolicyOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Search for less discriminatory alternatives, and list them with what each costs."""
    from fairpolicy.cli.output.remedies import remedies_lines
    from fairpolicy.engine.loading import DEFAULT_POLICIES, load_policies
    from fairpolicy.evidence.sources import open_source
    from fairpolicy.remediation.mitigation import refuse_losing
    from fairpolicy.remediation.remedies import columns_wanted, find_remedies
    from fairpolicy.remediation.utility import stakes_of

    if output:
        refuse_overwriting(output, data, *(policy or configuration.policies or []))
        refuse_losing(output)
    asked = {"stakes": stakes_of(gain, loss), "per_group": per_group, "segments": segment, "margin": margin}
    asked |= {"approve_at_least": approve_at_least, "approve_at_most": approve_at_most}
    if reweigh:
        if choose or policy or seed or any(each is not None for each in asked.values()):
            raise InputError("--reweigh searches for no cut-off, so it takes only the columns, --format and --output")
        return _reweigh(data, configuration.columns, output, output_format)

    request = validated(Request, asked | {"seed": seed})
    policies = load_policies(policy or configuration.policies or DEFAULT_POLICIES)
    source = open_source(data, columns_wanted(configuration.columns, request))
    with progress_bar("Reading applications") as source.progress:
        remedies = find_remedies(source, configuration.columns, policies, request)
    if (choose or bool(output)) > len(remedies.candidates):
        raise InputError(f"there is no candidate {choose or 'to write'}: {len(remedies.candidates)} were found")
    message = _write_choice(remedies, choose, output)
    if output_format is Format.json:
        show_json(remedies.model_dump(mode="json"))
    else:
        show(remedies_lines(remedies, (choose or 1) - 1))
    if message:
        say(message)
    return None


def _write_choice(remedies: Remedies, choose: int | None, output: Path | None) -> str | None:
    """Returns what to tell the user."""
    from fairpolicy.remediation.mitigation import mitigation_yaml, of_candidate

    if not remedies.candidates:
        return None
    candidate = remedies.candidates[(choose or 1) - 1]
    if candidate.cutoff_outcome == "fail" and not choose:
        unwritten = f"{output} was not written, since no candidate passes. To take one anyway, give --choose N."
        return unwritten if output else None
    step = f"measure it with `fairpolicy evidence --cutoff {candidate.cutoff:.15g}`"
    if candidate.cutoffs:
        step = "decide by these cut-offs, measure those decisions, and get a legal sign-off"
    if output is None:
        return f"Next: {step}. To write the choice for `model register`, give -o mitigation.yaml."
    write_text(output, mitigation_yaml(of_candidate(remedies, candidate)))
    return f"Wrote {output}, to name under `mitigation:` in the registration. Next: {step}."


def _reweigh(data: str, columns: Columns, output: Path | None, output_format: Format) -> None:
    from fairpolicy.cli.output.remedies import weights_lines
    from fairpolicy.evidence.query import columns_read
    from fairpolicy.evidence.sources import open_source
    from fairpolicy.remediation.mitigation import mitigation_yaml, of_weights
    from fairpolicy.remediation.reweighing import find_weights, training_columns

    columns = training_columns(columns)
    source = open_source(data, columns_read(columns))
    with progress_bar("Reading applications") as source.progress:
        reweighing = find_weights(source, columns)
    if output:
        write_text(output, mitigation_yaml(of_weights(reweighing)))
    if output_format is Format.json:
        show_json(reweighing.model_dump(mode="json"))
    else:
        show(weights_lines(reweighing))
    wrote = f"Wrote {output}. " if output else ""
    say(f"{wrote}Next: retrain with these weights, then judge the new model with `fairpolicy compare`.")
