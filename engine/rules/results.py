"""Making a rule's result. Its message is worded from its statements."""

from collections.abc import Iterable
from typing import Any

from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.verdict import Cause, InconclusiveReason, Result, ResultOutcome


def new_result(policy: Policy, rule: Rule, outcome: ResultOutcome, statements: list[Note], **fields: Any) -> Result:
    return Result(
        policy=policy.name,
        rule=rule.id,
        title=rule.title,
        metric=rule.metric,
        outcome=outcome,
        warning=rule.warning,
        limit=rule.limit,
        bound=rule.bound,
        message=in_words(*statements),
        statements=statements,
        on_breach=rule.on_breach,
        **fields,
    )


def with_note(result: Result, note: Note) -> Result:
    return result.but(message=f"{result.message} {in_words(note)}", statements=[*result.statements, note])


def new_reason(cause: Cause, *statements: Note, groups: Iterable[str] = ()) -> InconclusiveReason:
    return InconclusiveReason(cause=cause, message=in_words(*statements), statements=[*statements], groups=[*groups])


def statements_of(reasons: Iterable[InconclusiveReason]) -> list[Note]:
    return [note for reason in reasons for note in reason.statements]


def inconclusive(policy: Policy, rule: Rule, attribute: str | None, *reasons: InconclusiveReason) -> Result:
    """With no figure to show."""
    return new_result(policy, rule, "inconclusive", statements_of(reasons), attribute=attribute, obstacles=[*reasons])


def failed_figures(results: Iterable[Result]) -> list[Result]:
    """The failures that are about the applicants, and not about a version's papers."""
    failed = (each for each in results if each.outcome == "fail" and not each.warning)
    return [each for each in failed if METRICS[each.metric].is_measured]
