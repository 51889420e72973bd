"""fairpolicy alternatives"""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from fairpolicy.cli.columns import with_columns
from fairpolicy.cli.options import ConfigOption, Format, FormatOption, GainOption, LossOption, PolicyOption
from fairpolicy.cli.output.alternatives import alternatives_lines
from fairpolicy.cli.progress import progress_bar
from fairpolicy.cli.signals import sleeping_until_signal
from fairpolicy.cli.terminal import new_app, say, show, show_json
from fairpolicy.project import Project
from fairpolicy.schemas.results.alternatives import Alternatives

app = new_app()


@app.command()
@with_columns
def alternatives(
    columns: dict[str, Any],
    data: Annotated[str, typer.Argument(metavar="DATA", help="The training side of a split, with its outcomes.")],
    feature: Annotated[
        list[str] | None, typer.Option(metavar="COL[,COL]", help="An input of the model. Repeatable.")
    ] = None,
    learner: Annotated[str, typer.Option(metavar="logistic|boosting", help="What to train.")] = "boosting",
    candidate: Annotated[
        list[str] | None, typer.Option(metavar="COL[:MEANS]", help="Another model's scores. Repeatable.")
    ] = None,
    trained_with_attribute: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Scores whose training used a protected attribute.")
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only these: reweighing, drop-features, hyperparameters, monotone, seed."),
    ] = None,
    approval_rate: Annotated[
        str | None, typer.Option(metavar="X", help="The share to approve. Default: that of the present decisions.")
    ] = None,
    gain: GainOption = None,
    loss: LossOption = None,
    split: Annotated[
        Path | None, typer.Option(metavar="MANIFEST", help="Refuse any rows but this split's training side.")
    ] = None,
    folds: Annotated[int | None, typer.Option(metavar="N", help="Default: 5.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Seeds the folds and the learner. Default: 0.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Folds to train at once. Default: one a core.")] = None,
    budget: Annotated[
        str | None, typer.Option(metavar="SECONDS", help="Then end with the results so far, as Ctrl-C does.")
    ] = None,
    choose: Annotated[int | None, typer.Option(metavar="N", min=0, help="Take number N. The baseline is 0.")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Record the search with this model.")] = None,
    model_version: Annotated[
        str | None, typer.Option(metavar="VERSION", help="And this version, which need not be registered yet.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write a page: .html or .md.")] = None,
    mitigation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the choice and the search, for a registration.")
    ] = None,
    policy: PolicyOption = None,
    config: ConfigOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Search for a less discriminatory model, and show what each candidate would cost."""
    with progress_bar("Trying candidates") as move_bar, ExitStack() as searching:
        sleep: Callable[[float], bool] | None = None

        def progress(share: float) -> None:
            """Once there is a first result, Ctrl-C gives the results so far."""
            nonlocal sleep
            sleep = sleep or searching.enter_context(sleeping_until_signal())
            move_bar(share)

        found = Project(config=config).alternatives(
            data,
            features=feature,
            learner=learner.lower(),
            candidate=candidate,
            trained_with_attribute=trained_with_attribute,
            method=method,
            approval_rate=approval_rate,
            gain=gain,
            loss=loss,
            policy=policy,
            split=split,
            folds=folds,
            seed=seed,
            jobs=jobs,
            budget=budget,
            choose=choose,
            model=model,
            model_version=model_version,
            output=output,
            mitigation=mitigation,
            progress=progress,
            stop=lambda: sleep is not None and sleep(0),
            **columns,
        )
    if output_format is Format.json:
        show_json(found)
    else:
        show(alternatives_lines(found))
    done = [f"Wrote {output}."] if output else []
    done += [f"Wrote {mitigation}, to name under `mitigation:` in the registration."] if mitigation else []
    done += [] if found.record is None else [f"Recorded the search as record {found.record}."]
    say(" ".join([*done, _next_step(found, is_kept=bool(mitigation or model))]).strip())


def _next_step(found: Alternatives, *, is_kept: bool) -> str:
    step = (
        f"Next: measure number {found.chosen} on the held-out rows with `fairpolicy evidence`." if found.chosen else ""
    )
    if found.cheapest is None and not found.chosen:
        step = "To take a candidate that does not pass, give --choose N."
    keep = "To keep the search on record, give --mitigation FILE, or --model and --model-version."
    return step if is_kept else f"{step} {keep}".strip()
