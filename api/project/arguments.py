"""What a project's methods take, and a plain error for an argument of another kind."""

import datetime
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from numbers import Integral
from os import PathLike
from typing import Any, Literal, TypedDict

from fairpolicy.core.errors import SettingError
from fairpolicy.schemas.columns import DateOrder, ScoreMeans
from fairpolicy.schemas.evidence import Evidence

StrPath = str | PathLike[str]
Policies = StrPath | Sequence[StrPath] | None
"""Shipped policies by name, or files."""
Bundle = Evidence | StrPath
Amount = float | str | None
"""A number, or its text as people type it."""
Column = str | Iterable[Any] | None
"""With data, its name or COL=VALUE. Without, an array."""
Several = str | Sequence[str] | None


class ColumnSettings(TypedDict, total=False):
    """The fields of `Columns`, for editors and type checkers."""

    preset: Literal["hmda"] | None
    approved: Column
    declined: Column
    good_payer: Column
    bad_payer: Column
    score: Column
    score_means: ScoreMeans | None
    odds: str | None
    cutoff: Amount
    price: Column
    amount: Column
    groups: Column
    group_probabilities: Column
    unknown: Several
    confirm_value: Several
    where: Several
    by: Column
    id: Column
    date: Column
    booked: Column
    opened: Column
    matures_after: int | None
    as_of: datetime.date | str | None
    date_order: DateOrder | None
    outcomes_sampled: bool
    count: Column
    weight: Column
    weight_means: Literal["sample", "outcomes"] | None
    decimal_mark: Literal["point", "comma"] | None
    column_names: Several
    confirm_direction: bool


class MeasureSettings(ColumnSettings, total=False):
    model: str | None
    model_version: str | None
    code_hash: str | None
    split: StrPath | None
    bins: int | None
    equal_count_bins: bool
    seed: int | None
    output: StrPath | None


class RemediateSettings(ColumnSettings, total=False):
    policy: Policies
    gain: Amount
    loss: Amount
    per_group: str | None
    margin: Amount
    approve_at_least: Amount
    approve_at_most: Amount
    seed: int | None
    output: StrPath | None
    choose: int | None


class InvestigateSettings(ColumnSettings, total=False):
    reference: Several | Mapping[str, str]
    controls: Several
    features: Several
    contributions: str | None
    model: str | None
    model_version: str | None
    policy: Policies
    seed: int | None
    output: StrPath | None
    record: bool


def _is(*types: type) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, types)


def _all(*types: type) -> Callable[[Any], bool]:
    return lambda value: (
        isinstance(value, Iterable)
        and not isinstance(value, str | Mapping)
        # An iterator can be read only once, and that is left to the method.
        and (iter(value) is value or all(map(_is(*types), value)))
    )


# By the annotation as it is written, since resolving it would import every library.
_KINDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "str": ("text, in quotes", _is(str)),
    "int": ("a whole number", _is(Integral)),
    "StrPath": ("a path", _is(str, PathLike)),
    "Moment": ("a date, a time or its text", _is(str, datetime.date)),
    "Bundle": ("evidence, or its file", _is(Evidence, str, PathLike)),
    "Sequence[Bundle]": ("a list of evidence, or of its files", _all(Evidence, str, PathLike)),
    "Policies": (
        "the name or file of a policy, or a list of them",
        lambda value: value is None or isinstance(value, str | PathLike) or _all(str, PathLike)(value),
    ),
}


def checked(method: Callable[..., Any]) -> Callable[..., Any]:
    """A version given as 2 for "2" is then named as the mistake, and does not fail somewhere deep inside."""

    @wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        signature = inspect.signature(method)
        for name, given in signature.bind(*args, **kwargs).arguments.items():
            parameter = signature.parameters[name]
            kind = str(parameter.annotation).removesuffix(" | None")
            if kind in _KINDS and not (given is None and kind != parameter.annotation):
                wanted, fits = _KINDS[kind]
                for value in given if parameter.kind is parameter.VAR_POSITIONAL else [given]:
                    if not fits(value):
                        cause = f"{{@{name}}} should be {wanted}, not {{found}}"
                        raise SettingError(cause, found=type(value).__name__)
        return method(*args, **kwargs)

    return call
