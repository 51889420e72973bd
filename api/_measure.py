"""fairpolicy.measure"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from fairpolicy._results import Evidence
from fairpolicy.evidence.gathering import gather_evidence
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import ModelIdentity, Settings
from fairpolicy.schemas.mistakes import validated
from fairpolicy.schemas.split import read_split


def measure(
    data: object = None,
    *,
    groups: str | Sequence[str] | Mapping[str, ArrayLike | None] | ArrayLike | None = None,
    group_probabilities: str | Sequence[str] | Mapping[str, Any] | None = None,
    approved: str | ArrayLike | None = None,
    declined: str | ArrayLike | None = None,
    good_payer: str | ArrayLike | None = None,
    bad_payer: str | ArrayLike | None = None,
    score: str | ArrayLike | None = None,
    score_means: Literal["repay", "default", "points"] | None = None,
    cutoff: float | None = None,
    unknown: str | Sequence[str] | None = None,
    count: str | ArrayLike | None = None,
    weight: str | ArrayLike | None = None,
    weight_means: Literal["sample", "outcomes"] | None = None,
    decimal_mark: Literal["point", "comma"] | None = None,
    preset: Literal["hmda"] | None = None,
    confirm_direction: bool = False,
    model: str | None = None,
    model_version: str | None = None,
    code_hash: str | None = None,
    split: str | Path | None = None,
    bins: int | None = None,
    seed: int | None = None,
) -> Evidence:
    """Measures scored applications, as `fairpolicy evidence` does.

    With `data` (a frame of pandas, Polars, Arrow or Spark, or any DATA of the command line), the arguments
    name its columns as the options do: `approved="decision=approved"`, `groups=["sex", "age:25,62"]`.
    Without it they are arrays: `approved=y_pred`, `good_payer=y_true`, `groups={"sex": sex, "age:25,62": age}`,
    `group_probabilities={"race": {"White": p_white, "Black": p_black}}`.

    Raises InputError, which names the place and the cause, for data that cannot be used.
    """
    columns: dict[str, Any] = {
        "groups": groups,
        "approved": approved,
        "declined": declined,
        "good_payer": good_payer,
        "bad_payer": bad_payer,
        "score": score,
        "score_means": score_means,
        "cutoff": cutoff,
        "unknown": unknown,
        "group_probabilities": group_probabilities,
        "count": count,
        "weight": weight,
        "weight_means": weight_means,
        "decimal_mark": decimal_mark,
        "preset": preset,
        "confirm_direction": confirm_direction,
    }
    if data is None:
        from fairpolicy._arrays import frame_of_arrays

        data, columns = frame_of_arrays(columns)
    settings = validated(Settings, {"columns": validated(Columns, columns), "bins": bins, "seed": seed})
    identity = validated(ModelIdentity, {"name": model, "version": model_version, "code_hash": code_hash})
    return Evidence.model_construct(
        **vars(gather_evidence(data, settings, identity, split=read_split(Path(split)) if split else None))
    )
