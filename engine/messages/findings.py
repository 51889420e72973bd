"""What did not pass, and why. Results with one cause are told of once."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from fairpolicy.core.formatting import counted, joined
from fairpolicy.core.grouping import grouped
from fairpolicy.core.messages import Spelling, as_option
from fairpolicy.engine.messages.catalogue import advice_on, in_words
from fairpolicy.engine.messages.causes import causes_of, is_measured, kind_of, needs_own_words
from fairpolicy.engine.messages.headline import harm_of
from fairpolicy.engine.messages.results import describe_gap
from fairpolicy.engine.messages.verdict import names_of
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.verdict import Result, Verdict

MOST_ALIKE = 6
"""Past so many gaps, or lines on one cause, the grid tells the rest."""
_LONGEST_NAMES = 120
_HEADINGS = {"fail": "Failed", "inconclusive": "Inconclusive", "waived": "Waived", "warning": "Warnings"}

_Words = Callable[..., str]


class Finding(NamedTuple):
    results: list[Result]
    lines: list[str]
    to_do: str = ""
    """What the policy asks for after a breach, unless an earlier finding has said it."""
    cause: str = ""
    """The kind of note that its results share."""

    @property
    def outcome(self) -> str:
        return self.results[0].outcome

    @property
    def is_warning(self) -> bool:
        return all(each.warning for each in self.results)

    @property
    def names(self) -> str:
        names, rules = names_of(self.results), dict.fromkeys(each.rule for each in self.results)
        scopes = list(dict.fromkeys(each.scope for each in self.results))
        if len(names) <= _LONGEST_NAMES or not all(scopes):
            return names
        # The grid shows which rules a cause touches, unless it leaves them with no figure.
        if all(each.value is None for each in self.results):
            return joined(list(rules), 10)
        return f"{counted(len(rules), 'rule')}, by {joined(scopes, 6)}"

    @property
    def text(self) -> str:
        return " ".join(self.lines)


def findings(verdict: Verdict, spelling: Spelling = as_option, *, commands: bool = True) -> dict[str, list[Finding]]:
    """By heading, the gravest first."""
    words = partial(in_words, spelling=spelling, commands=commands)
    unmet = [each for each in verdict.results if each.outcome != "pass"]
    found = [*_of_own_figures([each for each in unmet if needs_own_words(each)], words), *_of_causes(unmet, words)]
    found.sort(key=lambda each: not is_measured(each.results[0]))
    sections: dict[str, list[Finding]] = {heading: [] for heading in _HEADINGS.values()}
    for each in found:
        sections[_HEADINGS["warning" if each.is_warning else each.outcome]].append(each)
    return {heading: [*_with_advice(_shortened(own))] for heading, own in sections.items() if own}


def _of_own_figures(results: Sequence[Result], words: _Words) -> Iterator[Finding]:
    """Rules that fail on the same figures of the same two groups, as a ratio and a gap do, are one finding."""

    def same_cause(result: Result) -> Hashable:
        harm = harm_of(result)
        if harm and result.outcome == "fail" and len(harm.figures) == 2 and _has_one_figure(result):
            return result.warning, result.scope, harm.measure, *harm.figures
        return result.outcome, result.warning and result.outcome != "inconclusive", result.message

    for first, *others in grouped(results, same_cause):
        lines = [words(*first.statements) or first.message]
        for each in (it for it in others if it.message != first.message):
            figure, *remarks = (it for it in each.statements if it.code != "tied")
            fields = {name: figure.fields[name] for name in ("metric", "value", "limit", "side")}
            lines.append(f"That is also {describe_gap(**fields)}. {words(*remarks)}".strip())
        yield Finding([first, *others], lines)


def _has_one_figure(result: Result) -> bool:
    first, *others = (each.code for each in result.statements)
    return first == "figure" and {"figure", "linear-estimate"}.isdisjoint(others)


def _of_causes(results: Sequence[Result], words: _Words) -> Iterator[Finding]:
    """One for each kind of cause, with a line for each attribute where they differ."""
    kinds = dict.fromkeys(kind_of(note) for each in results for note in causes_of(each))
    for kind in kinds:
        sharing, by_scope = [], dict[str, list[Note]]()
        for result in results:
            if own := [note for note in causes_of(result) if kind_of(note) == kind]:
                sharing.append(result)
                known = by_scope.setdefault(result.scope, [])
                known += [note for note in own if note not in known]
        scopes: dict[str, list[str]] = {}
        for scope, notes in by_scope.items():
            scopes.setdefault(words(*notes, advice=False), []).append(scope or "all applicants")
        lines = [f"By {joined(names)}: {text}" for text, names in scopes.items()] if len(scopes) > 1 else [*scopes]
        if len(lines) > MOST_ALIKE + 1:
            lines[MOST_ALIKE:] = [f"There are {len(lines) - MOST_ALIKE:,} more like these."]
        advice = advice_on([note for notes in by_scope.values() for note in notes])
        yield Finding(sharing, [*lines, *advice] if len(lines) > 1 else [" ".join([*lines, *advice])], cause=kind)


def _shortened(found: list[Finding]) -> list[Finding]:
    harms = [(harm.gravity, each) for each in found if not each.cause and (harm := harm_of(each.results[0]))]
    gaps = [each for _, each in sorted(harms, key=lambda it: it[0], reverse=True)]
    others = [each for each in found if not any(each is it for it in gaps)]
    if len(gaps) > MOST_ALIKE + 1:
        rest = [result for each in gaps[MOST_ALIKE:] for result in each.results]
        text = f"{counted(len(rest), 'more result')} of this kind. The grid has their figures."
        gaps[MOST_ALIKE:] = [Finding(rest, [text])]
    return gaps + others


def _with_advice(found: list[Finding]) -> Iterator[Finding]:
    said: set[str] = set()
    for each in found:
        advice = dict.fromkeys(it.on_breach for it in each.results if it.outcome == "fail" and it.on_breach)
        yield each._replace(to_do=". ".join(it.rstrip(".") for it in advice if it not in said))
        said.update(advice)
