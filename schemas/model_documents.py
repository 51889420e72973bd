"""What people write of a model card and a datasheet. Every figure on those pages comes from the evidence."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, WithJsonSchema

from fairpolicy.core.errors import InputError
from fairpolicy.core.strict_yaml import Document
from fairpolicy.schemas.base import Model, Names

MOST_CHARACTERS = 20_000
ProseKind = Literal["model-card", "datasheet"]


def _as_bullets(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(each, str | None) for each in value):
        return "\n".join(f"- {' '.join(each.split())}" for each in value if each)
    return value


def _short_enough(value: Any) -> Any:
    if isinstance(value, str) and len(value) > MOST_CHARACTERS:
        raise ValueError(f"a section is longer than the limit of {MOST_CHARACTERS:,} characters")
    return value


Passage = Annotated[
    str | None,
    BeforeValidator(_short_enough),
    BeforeValidator(_as_bullets),
    WithJsonSchema({"type": ["string", "number", "boolean", "array", "null"], "items": {"type": "string"}}),
]
"""Plain text, or a list. A draft may leave it out: the policy's rule is what requires it."""


class Prose(Model):
    authors: Names | None = Field(default=None, max_length=50)
    """Who wrote it."""

    @classmethod
    def content_of(cls, document: Document) -> dict[str, Any]:
        """What a file says, as the ledger stores it. Raises every mistake at once."""
        if not isinstance(document.data, dict):
            raise InputError("should be YAML, with a key for each section", document.file)
        return document.parse(cls).model_dump(mode="json", exclude_none=True)


class ModelCard(Prose):
    """The prose of a model card, in the sections of Mitchell et al. (2019)."""

    model_details: Passage = None
    """What kind of model it is, who built it and when."""
    intended_use: Passage = None
    """The decisions that it is for, and those that it is not for."""
    factors: Passage = None
    """Why these protected attributes are tested, and how they are known."""
    metrics: Passage = None
    """Why these measures and this cut-off suit the decision."""
    evaluation_data: Passage = None
    """Where the applications that it was measured on come from."""
    training_data: Passage = None
    """What it learned from."""
    quantitative_analyses: Passage = None
    """What the figures mean. The figures themselves are added from the evidence."""
    ethical_considerations: Passage = None
    """Who could be harmed, and what guards against it."""
    caveats_and_recommendations: Passage = None
    """What is not known, and what to watch."""


class Datasheet(Prose):
    """The prose of a datasheet, in the sections of Gebru et al. (2021)."""

    motivation: Passage = None
    """Why the data set was made, and by whom."""
    composition: Passage = None
    """What a row stands for, and who is missing. The counts are added from the evidence."""
    collection_process: Passage = None
    """How and when the data was gathered."""
    preprocessing_and_labelling: Passage = None
    """How it was cleaned, and what makes a good or a bad payer."""
    uses: Passage = None
    """What it may and may not be used for."""
    distribution: Passage = None
    """Who may have it, and on what terms."""
    maintenance: Passage = None
    """Who keeps it, and for how long."""


class DocumentSection(NamedTuple):
    key: str
    prompt: str
    """What the shipped template says there. Stored verdicts rest on these words, so they do not change."""

    @property
    def heading(self) -> str:
        return self.key.replace("_", " ").capitalize()


PROSE: dict[ProseKind, type[Prose]] = {"model-card": ModelCard, "datasheet": Datasheet}
SECTIONS: dict[ProseKind, tuple[DocumentSection, ...]] = {
    "model-card": (
        DocumentSection("model_details", "Say what kind of model this is, who built it and when."),
        DocumentSection("intended_use", "Say which decisions the model is for, and which it must not make."),
        DocumentSection("factors", "Say why these protected attributes are tested, and how they are known."),
        DocumentSection("metrics", "Say why these measures and this cut-off suit the decision."),
        DocumentSection("evaluation_data", "Say where the applications that it was measured on come from."),
        DocumentSection("training_data", "Say what the model learned from, and who is missing from it."),
        DocumentSection("quantitative_analyses", "Say what the results mean, and what explains any gap."),
        DocumentSection("ethical_considerations", "Say who could be harmed, how, and what guards against it."),
        DocumentSection("caveats_and_recommendations", "Say what is not known, and what to watch in production."),
    ),
    "datasheet": (
        DocumentSection("motivation", "Say why the data set was made, by whom and for whom."),
        DocumentSection("composition", "Say what a row stands for, and who is missing."),
        DocumentSection("collection_process", "Say how and when the data was gathered, and what applicants were told."),
        DocumentSection("preprocessing_and_labelling", "Say how the data was cleaned, and what makes a bad payer."),
        DocumentSection("uses", "Say what the data may be used for, and what it may not."),
        DocumentSection("distribution", "Say who may have the data, and on what terms."),
        DocumentSection("maintenance", "Say who keeps the data, how it is corrected and when it is deleted."),
    ),
}
