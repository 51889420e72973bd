"""The words for each note that a verdict can hold, by its code. Templates are those of `core.messages`."""

from collections.abc import Mapping

from fairpolicy.core.messages import Message, Spelling, as_option, spelt
from fairpolicy.engine.messages.catalogue.fairness import CAVEATS, FIGURES, REASONS
from fairpolicy.engine.messages.catalogue.governance import GOVERNANCE
from fairpolicy.engine.messages.catalogue.production import PRODUCTION
from fairpolicy.engine.messages.catalogue.withheld import FOR_FEW_PEOPLE
from fairpolicy.engine.messages.catalogue.wording import Wording
from fairpolicy.schemas.base import Note

CATALOGUE = FIGURES | REASONS | CAVEATS | FOR_FEW_PEOPLE | GOVERNANCE | PRODUCTION


def in_words(
    *notes: Note, spelling: Spelling = as_option, commands: bool = True, catalogue: Mapping[str, Wording] = CATALOGUE
) -> str:
    """By default as the command line shows them, which is also how they are stored."""
    sentences = []
    for note in notes:
        text, command = catalogue[note.code]
        sentences.append(text(**note.fields) if callable(text) else spelt(Message(text, **note.fields), spelling))
        if command and commands:
            sentences.append(spelt(Message(command, **note.fields), spelling))
    return " ".join(sentences)
