"""The first page of a model card: what a board needs, short enough for one sheet."""

from collections.abc import Iterator, Mapping
from textwrap import shorten

from fairpolicy.core.formatting import capitalised, joined
from fairpolicy.engine.messages.grid import is_in_grid
from fairpolicy.engine.messages.standing import standing_word
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render.blocks import Block, Facts
from fairpolicy.reports.sections import groups, provenance, results
from fairpolicy.reports.sections.mitigation import mitigation_facts
from fairpolicy.reports.sections.rows import selection
from fairpolicy.schemas.verdict import Verdict

_MOST_LETTERS = 240
"""Of each entry. The sections have them in full."""
_PROSE = {"model_details": "The model", "intended_use": "Its use", "caveats_and_recommendations": "Caveats"}
_LEADS = {"fail": "Fails", "inconclusive": "Not settled", "waived": "Waived", "pass": "Passes"}


def summary(release: ReleaseContext, prose: Mapping[str, str]) -> Iterator[Block]:
    """`prose` has the sections that are written, by their keys."""
    yield results.banner(release)
    yield from provenance.other_verdict(release)
    yield from selection(release.evidence)
    yield from groups.tiles(release.shown, release.needs)
    model, use, caveats = ((label, prose.get(key, "Not written yet.")) for key, label in _PROSE.items())
    entries = [model, use, ("Fairness", _by_attribute(release.verdict)), *_mitigation(release), caveats]
    if standing := release.standing:
        entries.append(("Standing today", capitalised(standing_word(standing.good_standing, standing.waivers))))
    yield Facts([(label, _shortened(text)) for label, text in entries if text])


def _shortened(text: str) -> str:
    """A list is not run into a line, and the words that lead into it go with it."""
    first, *others = text.strip().split("\n\n")
    lines = first.split("\n")
    ends = next((at + 1 for at, line in enumerate(lines) if line.rstrip().endswith(":")), len(lines))
    opening = " ".join(lines[:ends]).strip()
    if opening.endswith(":") and ". " in opening:
        opening = opening.rpartition(". ")[0] + "."
    more = " \N{HORIZONTAL ELLIPSIS}"
    short = shorten(opening, _MOST_LETTERS, placeholder=more, break_on_hyphens=False)
    return short + more * (bool(others or lines[ends:]) and not short.endswith(more))


def _by_attribute(verdict: Verdict) -> str:
    outcomes: dict[str, set[str]] = {}
    for each in verdict.results:
        if is_in_grid(each) and not each.warning:
            outcomes.setdefault(each.attribute or "", set()).add(each.outcome)
    worst = {name: next(it for it in _LEADS if it in own) for name, own in outcomes.items()}
    named = {lead: [name for name in worst if worst[name] == outcome] for outcome, lead in _LEADS.items()}
    return " ".join(f"{lead} by {joined(names, 6)}." for lead, names in named.items() if names)


def _mitigation(release: ReleaseContext) -> list[tuple[str, str]]:
    found = release.dossier.mitigation
    if found is None:
        return [("Mitigation", "None is on record, since this version is not registered.")]
    entries = dict(mitigation_facts(release.dossier))
    method = entries["Mitigation"] + (f" ({entries['Settings']})" if "Settings" in entries else "")
    return [("Mitigation", method), ("Its reason", entries["Reason"]), ("Its cost", entries.get("Cost", ""))]
