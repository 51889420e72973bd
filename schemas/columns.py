"""What the columns of a bank's data mean. The same text serves as an option and in fairpolicy.yaml."""

import csv
import datetime
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from math import isfinite, pow
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from fairpolicy.core.errors import SettingError
from fairpolicy.core.formatting import as_typed, quoted
from fairpolicy.core.messages import Setting
from fairpolicy.core.normalise import column_key, flag_key, name_key, tidy
from fairpolicy.core.validation_errors import validated
from fairpolicy.schemas.base import Model, Names, Number, Text, is_none

MOST_ATTRIBUTES = 50
MOST_PROBABILITY_COLUMNS = 50
DateOrder = Literal["dmy", "mdy", "ymd"]
ScoreMeans = Literal["repay", "default", "points", "risk"]

_PRESETS: dict[str, dict[str, Any]] = {
    # The public loan-level register. Actions 1 and 2 are approvals and 3 a denial; the rest are no decision.
    "hmda": {
        "approved": "action_taken=1,2",
        "declined": "action_taken=3",
        "groups": ["derived_race", "derived_ethnicity", "derived_sex", "applicant_age", "applicant_age_above_62"],
        "unknown": [
            "derived_race=Race Not Available,Free Form Text Only",
            "derived_ethnicity=Ethnicity Not Available,Free Form Text Only",
            "derived_sex=Sex Not Available",
            "applicant_age=8888,9999",
            "applicant_age_above_62=NA",
        ],
        "confirm_value": [
            "derived_race=American Indian or Alaska Native,Asian,Black or African American,White,Joint",
            "derived_race=Native Hawaiian or Other Pacific Islander,2 or more minority races",
            "derived_ethnicity=Hispanic or Latino,Not Hispanic or Latino,Joint",
            "applicant_age=<25,25-34,35-44,45-54,55-64,65-74,>74",
        ],
    }
}
JOINT_COLUMNS = ("derived_race", "derived_ethnicity", "derived_sex")


@lru_cache(maxsize=4096)
def is_joint(attribute: str, group: str) -> bool:
    """In the HMDA register, "Joint" is two applicants who differ. It is no race or sex, and so no reference."""
    parts = zip(attribute.split("+"), group.split(" + "), strict=False)
    return any(name_key(column) in JOINT_COLUMNS and name_key(label) == "joint" for column, label in parts)


def preset_with(approved: str | None, declined: str | None) -> str | None:
    """The name of the preset that codes decisions so, if any."""
    return next(
        (name for name, it in _PRESETS.items() if (it["approved"], it["declined"]) == (approved, declined)), None
    )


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

    def __str__(self) -> str:
        bands = ",".join(str(as_typed(edge)) for edge in self.edges)
        text = f"{self.column}:{bands}" if bands else self.column
        return '"' + text.replace('"', '""') + '"' if "+" in text or '"' in text else text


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

    def __str__(self) -> str:
        """As `parse` reads it."""
        return "+".join(map(str, self.parts))


class Odds(NamedTuple):
    """A scorecard's scale: at so many points, so many loans are good for each bad one."""

    points: float
    good_to_bad: float
    doubling: float
    """The points by which those odds double."""

    @classmethod
    def parse(cls, text: str) -> Self:
        with suppress(ValueError, TypeError):
            odds = cls(*map(float, text.split(":")))
            if all(map(isfinite, odds)) and min(odds.good_to_bad, odds.doubling) > 0:
                return odds
        raise SettingError("{@odds} should be POINTS:ODDS:DOUBLING, such as 600:30:20, not {text!q}", text=text)

    def probability(self, points: float, *, higher_is_better: bool) -> float:
        """Of repaying."""
        doublings = (points - self.points) / self.doubling * (1 if higher_is_better else -1)
        return 1 / (1 + pow(2.0, -min(max(doublings, -200), 200)) / self.good_to_bad)


def _split(text: str, separator: str) -> list[str]:
    parts = next(csv.reader([" ".join(text.split())], delimiter=separator, skipinitialspace=True))
    return [part.strip() for part in parts] or [""]


def _selection(text: str) -> str:
    Selection.parse(text)
    return text


def _each_name(names: list[str]) -> list[str]:
    """One text may hold them all, with commas."""
    return _split(names[0], ",") if len(names) == 1 else names


SelectionText = Annotated[Text, AfterValidator(_selection)]
Selections = Annotated[Names, AfterValidator(lambda texts: [*map(_selection, texts)])]


class Columns(Model):
    """Which columns hold the decision, the outcome, the score and the groups."""

    preset: Literal["hmda"] | None = Field(default=None, exclude=True)
    """The settings of a standard format. Those given beside it win. A bundle keeps the settings, not the name."""
    approved: SelectionText | None = None
    """COL=V[,V]: the values that mean approved."""
    declined: SelectionText | None = None
    """COL=V[,V]: the values that mean declined. With both named, other values are left out and counted."""
    good_payer: SelectionText | None = None
    """COL=V[,V]: the values that mean the loan was repaid. Blank means not known."""
    bad_payer: SelectionText | None = None
    """COL=V[,V]: the values that mean the loan was not repaid."""
    score: Text | None = None
    """The column of the model's score."""
    score_means: ScoreMeans | None = None
    """The score is the probability of repaying, that of default, points (higher is better) or risk (lower is)."""
    odds: Text | None = None
    """POINTS:ODDS:DOUBLING: a scorecard's scale, which turns its points into probabilities."""
    cutoff: Number | None = None
    """Derives the decision from the score where none is recorded. A score equal to it is approved."""
    price: Text | None = Field(default=None, exclude_if=is_none)
    """The column of a number that is better for the applicant when lower, such as a rate or a fee."""
    amount: Text | None = Field(default=None, exclude_if=is_none)
    """The column of a number that is better for the applicant when higher, such as a credit limit."""
    groups: Names = Field(default=[], max_length=MOST_ATTRIBUTES)
    """The protected attributes: sex, age:25,62 for bands, race+sex for an intersection."""
    group_probabilities: Names = Field(default=[], max_length=MOST_ATTRIBUTES)
    """ATTRIBUTE=COL,COL: an attribute that is estimated. Each column is a group, and holds its probability."""
    unknown: Selections = Field(default=[])
    """COL=V[,V]: values that mean not known, in any column that is read."""
    confirm_value: Selections = Field(default=[])
    """COL=V[,V]: values that are real, though they look like a code, a total or a stray entry."""
    where: Selections = Field(default=[])
    """COL=V[,V]: only these rows count."""
    by: Text | None = None
    """The column of segments, such as products, as it is or in bands. Each rule is also judged in each."""
    id: Text | None = None
    """The column of the applicant. One who has several rows counts once."""
    date: Text | None = Field(default=None, exclude_if=is_none)
    """The column of the application's date, which gives the period that evidence covers."""
    booked: SelectionText | None = None
    """COL=V[,V]: the approved who took the loan. Only they can have an outcome."""
    opened: Text | None = None
    """The column of the date on which the loan was opened."""
    matures_after: int | None = Field(default=None, ge=1, le=600)
    """The months before a loan's outcome is known, whatever the data says."""
    as_of: datetime.date | None = None
    """The day on which the outcomes were recorded. Default: the day on which they are measured."""
    date_order: DateOrder | None = None
    """How to read a date such as 03/04/2026."""
    outcomes_sampled: bool = False
    """The loans that have an outcome are a random sample of all."""
    count: Text | None = None
    """The column that says how many applicants a row stands for."""
    weight: Text | None = None
    """The column of weights, of a sample or for reject inference. A weight adds no support."""
    weight_means: Literal["sample", "outcomes"] | None = None
    """Whether weights count in every figure, or only in those that need an outcome. Needed only where not clear."""
    decimal_mark: Literal["point", "comma"] | None = None
    """Settles whether 1,234 and 1.234 are a little over one or over a thousand."""
    column_names: Annotated[Names, AfterValidator(_each_name)] = Field(default=[], exclude_if=lambda names: not names)
    """The names of all the columns, in their order, for a file that has no header."""
    confirm_direction: bool = False
    """Confirms that a score or decision that runs against the outcome really does."""

    @model_validator(mode="before")
    @classmethod
    def _with_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(name := given.get("preset"), str) and name.lower() in _PRESETS:
            return _merged(_PRESETS[name.lower()], given | {"preset": name.lower()})
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_sides("approved", self.approved, "declined", self.declined)
        _check_sides("good_payer", self.good_payer, "bad_payer", self.bad_payer)
        for outcome in filter(None, (self.good_payer, self.bad_payer)):
            if "" in Selection.parse(outcome).values:
                raise ValueError(f"{quoted(outcome)} names a blank, but a blank outcome means not known")
        if self.score_means in ("repay", "default") and not 0 <= (self.cutoff or 0) <= 1:
            raise ValueError(f"the cut-off {self.cutoff:g} is on a probability, so it lies between 0 and 1")
        if self.odds:
            Odds.parse(self.odds)
        if self.by and name_key(GroupColumn.parse(self.by).column) in map(name_key, self.attribute_names):
            raise SettingError("{@by} names an attribute, so each segment would have one group. Name another column")
        self._check_proxies()
        names = [name_key(name) for name in self.attribute_names]
        if len(names) > MOST_ATTRIBUTES:
            raise ValueError(f"{len(names)} attributes are given; the limit is {MOST_ATTRIBUTES}")
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the attribute {quoted(name)} is given twice")
        return self

    def _check_proxies(self) -> None:
        for text in self.group_probabilities:
            groups = Selection.parse(text).values if "=" in text else ()
            if len(set(map(column_key, groups)) - {""}) < max(2, len(groups)):
                example = "such as race=white,black,hispanic,asian,other"
                raise ValueError(f"{quoted(text)} should name the attribute and a column for each group, {example}")
        if sum(len(proxy.values) for proxy in self.proxies) > MOST_PROBABILITY_COLUMNS:
            raise ValueError(f"the limit is {MOST_PROBABILITY_COLUMNS} columns of group probabilities")
        estimated = {name_key(proxy.column) for proxy in self.proxies}
        for grouping in self.groupings if estimated else ():
            if len(grouping.parts) > 1 and estimated.intersection(name_key(part.column) for part in grouping.parts):
                raise ValueError(f"{quoted(grouping.name)} crosses an estimated attribute, which cannot be done")

    def overridden_by(self, given: dict[str, Any]) -> "Columns":
        """These settings, with what was given on the command line or in a call in their place."""
        given = {key: value for key, value in given.items() if value is not None}
        if "preset" in given:
            given = validated(Columns, given).model_dump(exclude_unset=True)
        kept = self.model_dump(exclude_defaults=True) if self.model_fields_set else {}
        return validated(Columns, _merged(kept, given))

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
        return [grouping.name for grouping in self.groupings] + [proxy.column for proxy in self.proxies]

    @property
    def proxies(self) -> list[Selection]:
        """The estimated attributes: each one's name, and the columns of its groups' probabilities."""
        return list(map(Selection.parse, self.group_probabilities))

    def unknown_values(self, column: str) -> set[str]:
        """The name keys of the values that are declared unknown in a column."""
        return _values_named(self.unknown, column)

    def confirmed_values(self, column: str) -> set[str]:
        """The name keys of the values that these settings name in a column, and so vouch for."""
        return _values_named([*self.confirm_value, *self.where], column)

    @property
    def decision_column(self) -> str | None:
        return _column_of(self.approved or self.declined)

    @property
    def outcome_column(self) -> str | None:
        return _column_of(self.good_payer or self.bad_payer)

    @property
    def segment_column(self) -> GroupColumn | None:
        return GroupColumn.parse(self.by) if self.by else None

    @property
    def names_read(self) -> list[str]:
        """Every column that these settings name."""
        return list(dict.fromkeys(name for name, _ in self._uses()))

    @property
    def names_of_numbers(self) -> list[str]:
        """The columns that are read only as numbers, so that it never matters how these are written."""
        as_written = {column_key(name) for name, is_number in self._uses() if not is_number}
        return [name for name in self.names_read if column_key(name) not in as_written]

    def _uses(self) -> list[tuple[str, bool]]:
        """Each use of a column: its name, and whether it is for a number."""
        segment = self.segment_column
        uses = [
            *((name, False) for name in (self.decision_column, self.outcome_column)),
            *((name, True) for name in (self.score, self.price, self.amount, self.count, self.weight)),
            *((part.column, bool(part.edges)) for grouping in self.groupings for part in grouping.parts),
            *((name, True) for proxy in self.proxies for name in proxy.values),
            *((_column_of(each), False) for each in (*self.where, self.booked)),
            *([(segment.column, bool(segment.edges))] if segment else []),
            *((name, False) for name in (self.id, self.date, self.opened)),
        ]
        return [(name, is_number) for name, is_number in uses if isinstance(name, str) and name]

    @property
    def has_outcomes(self) -> bool:
        return bool(self.good_payer or self.bad_payer)

    @property
    def has_decisions(self) -> bool:
        """Recorded ones, or a cut-off that gives them."""
        return bool(self.approved or self.declined) or self.cutoff is not None

    @property
    def can_show_overrides(self) -> bool:
        """Whether there are recorded decisions, and a cut-off to set them against."""
        return bool(self.approved or self.declined) and self.cutoff is not None

    @property
    def has_probabilities(self) -> bool:
        return self.score is not None and (self.odds is not None or not self.score_is_points)

    @property
    def score_is_points(self) -> bool:
        """On a scale of its own, and no probability."""
        return self.score_means in ("points", "risk")

    @property
    def higher_score_is_better(self) -> bool:
        return self.score_means in ("repay", "points")


def _column_of(selection: str | None) -> str | None:
    return Selection.parse(selection).column if selection else None


def _values_named(selections: list[str], column: str) -> set[str]:
    declared = [each for each in map(Selection.parse, selections) if name_key(each.column) == name_key(column)]
    return {name_key(value) for each in declared for value in each.values}


def _merged(kept: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """What belongs together is replaced together: another score may run the other way."""
    dropped: set[str] = set()
    for keys in (("approved", "declined"), ("good_payer", "bad_payer"), ("groups", "group_probabilities")):
        if given.keys() & keys:
            dropped.update(keys)
    for column, its_settings in (("score", ("score_means", "odds", "cutoff")), ("weight", ("weight_means",))):
        if given.get(column, kept.get(column)) != kept.get(column):
            dropped.update(its_settings)
    merged = {key: value for key, value in kept.items() if key not in dropped} | given
    for key in ("unknown", "confirm_value") if dropped else ():
        if kept.get(key) and key not in given:
            # A mistake in the settings is reported when they are validated.
            with suppress(ValueError):
                before, after = ({*map(name_key, Columns(**it | {"preset": None}).names_read)} for it in (kept, merged))
                merged[key] = [it for it in kept[key] if name_key(_column_of(it)) not in before - after]
    return merged


def _check_sides(yes_name: str, yes_text: str | None, no_name: str, no_text: str | None) -> None:
    if yes_text is None or no_text is None:
        return
    yes, no = Selection.parse(yes_text), Selection.parse(no_text)
    both = [Setting(yes_name), Setting(no_name)]
    if name_key(yes.column) != name_key(no.column):
        raise SettingError("{both!j} should name the same column", both=both)
    for value in yes.values:
        if flag_key(value) in map(flag_key, no.values):
            raise SettingError("{value!q} is named by both {both!j}", value=tidy(value), both=both)
