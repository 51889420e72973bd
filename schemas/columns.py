"""What the columns of a bank's data mean. The same text serves as an option and in fairpolicy.yaml."""

import csv
from itertools import pairwise
from math import isfinite
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from fairpolicy.schemas.base import Model, Names, Number, Text
from fairpolicy.schemas.errors import quoted
from fairpolicy.schemas.mistakes import validated
from fairpolicy.schemas.spelling import flag_key, name_key, tidy

MOST_ATTRIBUTES = 50


class Selection(NamedTuple):
    """COL=V[,V]. A value that holds a comma goes in double quotes."""

    column: str
    values: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        column, equals, values = text.partition("=")
        if not equals or not column.strip():
            raise ValueError(f"{quoted(text)} should be COLUMN=VALUE, such as decision=approved")
        return cls(column.strip(), tuple(_split(values, ",")))


class GroupColumn(NamedTuple):
    """A column that gives groups as it is or, with edges, in bands."""

    column: str
    edges: tuple[float, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        column, colon, bands = text.rpartition(":")
        try:
            edges = tuple(float(edge) for edge in bands.split(",")) if colon else ()
        except ValueError:
            edges = ()
        if not edges:
            return cls(text)
        if not all(map(isfinite, edges)) or any(low >= high for low, high in pairwise(edges)):
            raise ValueError(f"the bands in {quoted(text)} should rise, such as age:25,62")
        return cls(column.strip(), edges)


class Grouping(NamedTuple):
    """A protected attribute: one column, or the intersection of several."""

    parts: tuple[GroupColumn, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = _split(text, "+")
        return cls(tuple(GroupColumn.parse(part) for part in (parts if all(parts) else [text.strip()])))

    @property
    def name(self) -> str:
        return "+".join(part.column for part in self.parts)


def _split(text: str, separator: str) -> list[str]:
    parts = next(csv.reader([" ".join(text.split())], delimiter=separator, skipinitialspace=True))
    return [part.strip() for part in parts] or [""]


def _selection(text: str) -> str:
    Selection.parse(text)
    return text


_SelectionText = Annotated[Text, AfterValidator(_selection)]


class Columns(Model):
    """Which columns hold the decision, the outcome, the score and the groups."""

    approved: _SelectionText | None = None
    """COL=V[,V]: the values that mean approved."""
    declined: _SelectionText | None = None
    """COL=V[,V]: the values that mean declined. With both named, other values are left out and counted."""
    good_payer: _SelectionText | None = None
    """COL=V[,V]: the values that mean the loan was repaid. Blank means not known."""
    bad_payer: _SelectionText | None = None
    """COL=V[,V]: the values that mean the loan was not repaid."""
    score: Text | None = None
    """The column of the model's score."""
    score_means: Literal["repay", "default", "points"] | None = None
    """The score is the probability of repaying, that of default, or points (higher is better)."""
    cutoff: Number | None = None
    """Derives the decision from the score where none is recorded. A score equal to it is approved."""
    groups: Names = Field(default=[], max_length=MOST_ATTRIBUTES)
    """The protected attributes: sex, age:25,62 for bands, race+sex for an intersection."""
    unknown: Names = Field(default=[])
    """COL=V[,V]: values that mean the group is not known."""
    count: Text | None = None
    """The column that says how many applicants a row stands for."""
    confirm_direction: bool = False
    """Confirms that a score or decision that runs against the outcome really does."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_sides("approved", self.approved, "declined", self.declined)
        _check_sides("good-payer", self.good_payer, "bad-payer", self.bad_payer)
        for outcome in filter(None, (self.good_payer, self.bad_payer)):
            if "" in Selection.parse(outcome).values:
                raise ValueError(f"{quoted(outcome)} names a blank, but a blank outcome means not known")
        if self.score_means in ("repay", "default") and not 0 <= (self.cutoff or 0) <= 1:
            raise ValueError(f"the cut-off {self.cutoff:g} is on a probability, so it lies between 0 and 1")
        for unknown in self.unknown:
            Selection.parse(unknown)
        names = [name_key(name) for name in self.attribute_names]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the attribute {quoted(name)} is given twice")
        return self

    def overridden_by(self, given: dict[str, Any]) -> "Columns":
        """These settings, with what was given on the command line or in a call in their place."""
        given = {key: value for key, value in given.items() if value is not None}
        kept = self.model_dump(exclude_defaults=True) if self.model_fields_set else {}
        # What belongs together is replaced together: another score may run the other way.
        for keys in (("approved", "declined"), ("good_payer", "bad_payer")):
            if given.keys() & keys:
                kept = {key: value for key, value in kept.items() if key not in keys}
        if given.get("score", self.score) != self.score:
            kept = {key: value for key, value in kept.items() if key not in ("score_means", "cutoff")}
        columns = validated(Columns, kept | given)
        if "groups" in given and "unknown" not in given:
            grouped = {name_key(part.column) for each in columns.groupings for part in each.parts}
            return columns.but(
                unknown=[each for each in self.unknown if name_key(Selection.parse(each).column) in grouped]
            )
        return columns

    @property
    def groupings(self) -> list[Grouping]:
        """The attributes. In an intersection, a column keeps the bands that it has on its own."""
        parsed = [Grouping.parse(text) for text in self.groups]
        edges = {name_key(each.name): each.parts[0].edges for each in parsed if len(each.parts) == 1}

        def banded(part: GroupColumn) -> GroupColumn:
            return part._replace(edges=part.edges or edges.get(name_key(part.column), ()))

        return [Grouping(tuple(map(banded, each.parts))) for each in parsed]

    @property
    def attribute_names(self) -> list[str]:
        return [grouping.name for grouping in self.groupings]

    def unknown_values(self, column: str) -> set[str]:
        """The name keys of the values that are declared unknown in a column."""
        declared = [each for each in map(Selection.parse, self.unknown) if name_key(each.column) == name_key(column)]
        return {name_key(value) for each in declared for value in each.values}

    @property
    def has_outcomes(self) -> bool:
        return bool(self.good_payer or self.bad_payer)

    @property
    def has_probabilities(self) -> bool:
        return self.score is not None and self.score_means != "points"


def _check_sides(yes_name: str, yes_text: str | None, no_name: str, no_text: str | None) -> None:
    if yes_text is None or no_text is None:
        return
    yes, no = Selection.parse(yes_text), Selection.parse(no_text)
    if name_key(yes.column) != name_key(no.column):
        raise ValueError(f"--{yes_name} and --{no_name} should name the same column")
    for value in yes.values:
        if flag_key(value) in map(flag_key, no.values):
            raise ValueError(f"{quoted(tidy(value))} is named by both --{yes_name} and --{no_name}")
