"""What a bank registers of a model version. None of it can change afterwards."""

from datetime import date
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, WithJsonSchema, model_validator

from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.normalise import name_key, names_a_person
from fairpolicy.schemas.base import Model, Names, Number, Text
from fairpolicy.schemas.columns import MOST_ATTRIBUTES, Columns, ScoreMeans, Selection, Selections, SelectionText
from fairpolicy.schemas.evidence import MOST_BINS
from fairpolicy.schemas.records.entry import MOST_NAME_LENGTH
from fairpolicy.schemas.records.sign_off import LegalSignOff, decides_by_group
from fairpolicy.schemas.records.tradeoff import TradeOff

NO_MITIGATION = "none"
COMMON_CUTOFF = "common-cutoff"
USUAL_BINS = 10
AS_REGISTERED = (
    *("where", "by", "booked", "opened", "matures_after", "as_of", "outcomes_sampled"),
    *("weight", "weight_means", "count", "odds", "price", "amount"),
)
"""The settings of evidence that change who counts, or what is measured."""


def plain_hash(text: str) -> str:
    """Equal for two spellings of one hash."""
    return text.strip().lower().removeprefix("sha256:")


def _sha256(text: str) -> str:
    digest = plain_hash(text)
    if len(digest) != 64 or digest.strip("0123456789abcdef"):
        raise ValueError(
            f"{quoted(text, 80)} should be a file that is there, or the 64 characters that sha256sum prints"
        )
    return digest


def _separate_names(names: list[str]) -> list[str]:
    if len(names) == 1 and "," in names[0]:
        raise ValueError(f"{quoted(names[0])} looks like several names. Put them in brackets: [a, b]")
    return names


def _method_alone(value: Any) -> Any:
    return {"method": value} if isinstance(value, str) else value


def _other_number(written: Any, number: float | None) -> bool:
    try:
        return float(written) != number
    except (TypeError, ValueError):
        return False


_FileHash = Annotated[str, AfterValidator(_sha256), WithJsonSchema({"type": ["string", "number"]})]
_Name = Annotated[Text, Field(max_length=MOST_NAME_LENGTH)]


class MitigationNote(Model):
    """Why a version is mitigated as it is, and at what price. It may be attached, and revised, later."""

    method: Text | None = None
    """If given, the method that was registered."""
    settings: dict[str, JsonValue] = Field(default={})
    """The method's settings, in full."""
    reason: Text | None = None
    """Why this method, or why none."""
    cost_in_utility: Text | None = None
    """What it costs in accuracy, approvals or profit. Not needed where the method is none."""
    trade_off: TradeOff | None = None
    """Fairness against utility, as `remediate` and `compare` write it. The release report draws it."""


class Mitigation(MitigationNote):
    """What was done to make a version fairer."""

    method: Text
    """Such as common-cutoff or reweighing, or none."""

    @property
    def is_none(self) -> bool:
        return name_key(self.method) == NO_MITIGATION

    @model_validator(mode="after")
    def _has_settings(self) -> Self:
        if not self.is_none and not self.settings:
            raise ValueError(f'the mitigation {quoted(self.method)} needs its "settings", or should be "none"')
        return self


class MitigationFile(Model):
    """What `remediate -o` writes."""

    mitigation: Mitigation


class Thresholds(Model):
    """The thresholds that turn the model's output into decisions."""

    cutoff: Number | None = None
    """The cut-off, as `evidence --cutoff` takes it. Left out only where the model gives no score."""
    score_means: ScoreMeans | None = None
    """The score is the probability of repaying, that of default, points (higher is better) or risk (lower is)."""
    other: dict[str, JsonValue] = Field(default={})
    """Any further thresholds, by name."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if self.cutoff is None and not self.other:
            raise ValueError('"thresholds" needs "cutoff" or, for a model that gives no score, "other"')
        if self.score_means in ("repay", "default") and not 0 <= (self.cutoff or 0) <= 1:
            raise ValueError(f"the cut-off {self.cutoff:g} is on a probability, so it lies between 0 and 1")
        return self


class Hashes(Model):
    artefact: _FileHash
    """The trained model's file or folder, or its SHA-256."""
    code: Text
    """The file or folder of its code, or a hash or commit."""
    training_data: _FileHash
    """The data that it was trained on, or its SHA-256. With a split's manifest, by default its training side."""


class Registration(Model):
    """One version of a model, as the ledger keeps it."""

    name: _Name
    version: _Name
    owner: Text
    """Who answers for the model."""
    features: Annotated[Names, AfterValidator(_separate_names)] = Field(min_length=1)
    """Every input of the model."""
    thresholds: Thresholds
    protected_attributes: Names = Field(min_length=1, max_length=MOST_ATTRIBUTES)
    """The attributes to test, as `evidence --group` takes them: sex, "age:25,62", race+sex."""
    group_probabilities: Selections = Field(default=[], max_length=MOST_ATTRIBUTES)
    """ATTRIBUTE=COL,COL: those of the attributes that are estimated."""
    unknown: Names = Field(default=[])
    """COL=V[,V]: the only values that evidence may treat as not known."""
    confirm_value: Selections = Field(default=[])
    """COL=V[,V]: groups that keep their names in evidence, however few applicants they have."""
    where: Selections = Field(default=[])
    """COL=V[,V]: the rows that the version decides on, if evidence is to leave others out."""
    by: Text | None = None
    """The column of the segments in which it must pass."""
    booked: SelectionText | None = None
    opened: Text | None = None
    matures_after: int | None = Field(default=None, ge=1)
    as_of: date | None = None
    outcomes_sampled: bool = False
    """These five say which outcomes count, and evidence must say the same."""
    weight: Text | None = None
    weight_means: Literal["sample", "outcomes"] | None = None
    count: Text | None = None
    odds: Text | None = None
    price: Text | None = None
    amount: Text | None = None
    """These six are as `evidence` takes them, and evidence must say the same."""
    id: Text | None = None
    """The column by which evidence may drop repeated applicants, if that is not the split's."""
    declined: SelectionText | None = None
    """Needed where evidence leaves out decisions that are neither approved nor declined."""
    bins: int = Field(default=USUAL_BINS, ge=1, le=MOST_BINS)
    """The fewest score bins on which calibration may be measured."""
    trained_until: date | None = None
    """The last day of its training data. Later evidence validates it, once it has been live."""
    same_scores_as: Text | None = None
    """VERSION, or MODEL VERSION: one with another artefact that gives the same scores. They share their holds."""
    mitigation: Annotated[Mitigation, BeforeValidator(_method_alone, json_schema_input_type=Mitigation | Text)]
    """A section, the word none, or the name of a .yaml file that `remediate` wrote."""
    legal_sign_off: LegalSignOff | None = None
    """Needed where groups have cut-offs of their own, or age is a feature."""
    split: _FileHash | None = None
    """The split that it was trained on: the manifest.json that `fairpolicy split` wrote, or its SHA-256."""
    hashes: Hashes

    @property
    def columns(self) -> Columns:
        """The attributes and who counts, in the form that evidence has them."""
        estimated = {name_key(Selection.parse(each).column) for each in self.group_probabilities}
        groups = [each for each in self.protected_attributes if name_key(each) not in estimated]
        settings = (*AS_REGISTERED, "group_probabilities", "unknown", "confirm_value", "id", "declined")
        return Columns.model_construct(groups=groups, **{name: getattr(self, name) for name in settings})

    def mistakes(self) -> list[tuple[str, str]]:
        """By key, what would keep any evidence from matching. YAML splits [age:25,62] at the comma."""
        try:
            names = [part.column for grouping in self.columns.groupings for part in grouping.parts]
        except ValueError as error:
            return [("protected_attributes", str(error))]
        found = [
            ("protected_attributes", f'{quoted(name)} is not a column. Write a list as [sex, "age:25,62"]')
            for name in names
            if "," in name or name.replace(".", "").isdigit()
        ]
        if len({each is None for each in (self.opened, self.matures_after, self.as_of)}) > 1:
            found.append(("opened", '"opened", "matures_after" and "as_of" go together'))
        method, settings = self.mitigation.method, self.mitigation.settings
        if self.legal_sign_off is None and decides_by_group(method, settings, self.thresholds.other, names):
            cause = "cut-offs per group decide by a protected attribute, which is legally risky"
            found.append(("mitigation", f'{cause}. Name who approved them: "legal_sign_off: {{name: ...}}"'))
        if self.legal_sign_off and not names_a_person(self.legal_sign_off.name):
            found.append(("legal_sign_off", '"legal_sign_off" needs the name of the person who gave it'))
        if method == COMMON_CUTOFF and _other_number(settings.get("cutoff"), self.thresholds.cutoff):
            found.append(("thresholds", f"the cut-off is not the mitigation's, which is {settings['cutoff']}"))
        for text in self.unknown:
            try:
                column = Selection.parse(text).column
            except ValueError:
                found.append(("unknown", f'{quoted(text)} should be COLUMN=VALUE, such as "race=Other,Blank"'))
                continue
            # It may be another column than an attribute, such as the score, but not a slip for one.
            if name_key(column) not in map(name_key, names) and get_close_matches(name_key(column), names):
                found.append(("unknown", f"{quoted(column)} is not registered. {suggestion(column, names)}"))
        return found


class RegistrationFile(Registration):
    """One version of a model, as `fairpolicy model register` reads it."""

    model_card: Text | None = None
    datasheet: Text | None = None
    """These two name files, which are attached."""
