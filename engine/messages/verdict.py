"""The phrases that every presentation of a verdict shares."""

from collections import Counter
from collections.abc import Iterable
from functools import partial

from fairpolicy.core.formatting import beside_limit, joined, limit_text, version_name
from fairpolicy.core.grouping import grouped
from fairpolicy.core.messages import Spelling, as_option
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.verdict import Result, Verdict

RESULT_HEADER = ("Rule", "Attribute", "Value", "Limit", "95% interval", "Outcome")
MARGINAL_MARK = "*"
MARGINAL_KEY = f"{MARGINAL_MARK} marginal: the 95% interval crosses the limit"
_NO_OUTCOMES = Note.of("no-outcomes")
VERBS = {"pass": "meets", "fail": "misses", "inconclusive": "is not yet shown to meet"}


def subject_of(verdict: Verdict) -> str:
    """What a sentence about the verdict begins with."""
    return version_name(verdict.model.name, verdict.model.version) if verdict.model.name else "The model"


def against_policies(verdict: Verdict) -> str:
    """Whether the model meets or misses its policies, and in how many results. Never that it is lawful."""
    deciding = [each.policy for each in verdict.results if each.outcome == verdict.outcome and not each.warning]
    names = deciding if deciding and verdict.outcome != "pass" else [each.name for each in verdict.policies]
    model = subject_of(verdict)
    waived = verdict.outcome == "pass" and any(each.outcome == "waived" for each in verdict.results)
    policies = joined(list(dict.fromkeys(names))) + ", but for what is waived" * waived
    return f"{model} {VERBS[verdict.outcome]} {policies}. Results: {_result_counts(verdict)}."


def _result_counts(verdict: Verdict) -> str:
    counts = Counter(
        "warning" if each.warning and each.outcome != "pass" else each.shown_outcome for each in verdict.results
    )
    words = {
        "fail": "failed",
        "inconclusive": "inconclusive",
        "waived": "waived",
        "warning": "warned",
        "pass": "passed",
        "reported": "reported",
    }
    return ", ".join(f"{counts[outcome]} {word}" for outcome, word in words.items() if counts[outcome])


def result_name(result: Result) -> str:
    return f"{result.rule}, by {result.scope}" if result.scope else result.rule


def limit_cell(result: Result) -> str:
    return "" if result.limit is None else f"{'>=' if result.bound == 'at_least' else '<='} {limit_text(result.limit)}"


def _interval_cell(low: float, high: float) -> str:
    """A dash beside a minus sign cannot be read."""
    return f"{low:z.3f}{' to ' if round(low, 3) < 0 else '-'}{high:z.3f}"


def linear_estimate(result: Result) -> Result:
    """The result with its linear estimate as its figure. That is absent unless its groups are estimated."""
    return result.but(value=result.linear_value, interval=result.linear_interval)


def result_cells(result: Result) -> list[str]:
    """One cell for each of RESULT_HEADER."""
    return [
        result.rule,
        result.scope,
        "" if result.value is None else beside_limit(result.value, result.limit),
        limit_cell(result),
        _interval_cell(*result.interval) if result.interval else "",
        result.shown_outcome
        + MARGINAL_MARK * result.marginal
        + " (warning)" * (result.warning and result.outcome != "pass"),
    ]


def result_rows(verdict: Verdict) -> list[list[str]]:
    """A result on estimated groups has a second row, for its linear estimate."""
    rows, lacking = [], _lacking_outcomes(verdict)
    for result in verdict.results:
        if result.key in lacking:
            continue
        rows.append(result_cells(result))
        if result.linear_value is not None:
            _, _, value, _, interval, _ = result_cells(linear_estimate(result))
            rows.append(["  linear estimate", "", value, "", interval, ""])
    return rows


def _lacking_outcomes(verdict: Verdict) -> set[tuple[str | None, ...]]:
    """Where the data has no outcome at all, the results that wait for one. They are told of once, and get no row."""
    if any(
        each.value is not None and each.metric in METRICS and METRICS[each.metric].needs_outcomes
        for each in verdict.results
    ):
        return set()
    waiting = (each for each in verdict.results if each.outcome == "inconclusive" and not each.warning)
    return {each.key for each in waiting if _NO_OUTCOMES in each.statements}


def names_of(results: list[Result]) -> str:
    """Such as "calibration-ece and support, by sex and age"."""
    attributes: dict[str, list[str]] = {}
    for result in results:
        attributes.setdefault(result.rule, []).extend(filter(None, [result.scope]))
    rules: dict[tuple[str, ...], list[str]] = {}
    for rule, names in attributes.items():
        rules.setdefault(tuple(dict.fromkeys(names)), []).append(rule)
    return "; ".join(
        joined(ids, 10) + (f", by {joined(list(names), 10)}" if names else "") for names, ids in rules.items()
    )


def loosening_sentences(verdict: Verdict) -> list[str]:
    return [
        f"{each.rule or 'Every rule'} is looser in {policy.name} than in {each.than}: {each.change}."
        for policy in verdict.policies
        for each in policy.looser
    ]


def reworded(verdict: Verdict, spelling: Spelling = as_option, *, commands: bool = True) -> Verdict:
    """For another front end. A verdict of format 1 has only its words, and keeps them."""
    words = partial(in_words, spelling=spelling, commands=commands)
    results = [each.but(message=words(*each.statements) or each.message) for each in verdict.results]
    return verdict.but(results=results, notes=[words(each) for each in verdict.caveats] or verdict.notes)


def explained_alike(results: Iterable[Result]) -> list[list[Result]]:
    """Those with the same outcome and the same explanation are together."""
    return grouped(results, lambda each: (each.outcome, each.message))
