"""The words for each note that a verdict can hold, by its code. Templates are those of `core.messages`."""

from collections.abc import Iterable, Mapping

from fairpolicy.core.messages import Message, Spelling, as_option, spelt
from fairpolicy.engine.messages.catalogue.fairness import CAVEATS, FIGURES, REASONS
from fairpolicy.engine.messages.catalogue.governance import GOVERNANCE
from fairpolicy.engine.messages.catalogue.production import PRODUCTION
from fairpolicy.engine.messages.catalogue.withheld import FOR_FEW_PEOPLE
from fairpolicy.engine.messages.catalogue.wording import Wording
from fairpolicy.schemas.base import Note

CATALOGUE = FIGURES | REASONS | CAVEATS | FOR_FEW_PEOPLE | GOVERNANCE | PRODUCTION


def in_words(
    *notes: Note,
    spelling: Spelling = as_option,
    commands: bool = True,
    advice: bool = True,
    catalogue: Mapping[str, Wording] = CATALOGUE,
) -> str:
    """By default as the command line shows them, which is also how they are stored."""
    sentences = []
    for at, note in enumerate(notes):
        wording, fields = catalogue[note.code], note.fields
        text = wording.text
        sentences.append(text(**fields) if callable(text) else spelt(Message(text, **fields), spelling))
        if wording.command and commands:
            sentences.append(spelt(Message(wording.command, **fields), spelling))
        if wording.advice and advice:
            sentences += (it for it in advice_on([note], catalogue) if it not in advice_on(notes[at + 1 :], catalogue))
    return " ".join(sentences)


def advice_on(notes: Iterable[Note], catalogue: Mapping[str, Wording] = CATALOGUE) -> list[str]:
    """Each different piece once."""
    templates = (Message(catalogue[each.code].advice, **each.fields) for each in notes if catalogue[each.code].advice)
    return list(dict.fromkeys(spelt(each, as_option) for each in templates))
