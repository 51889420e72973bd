"""What a draft would change in past verdicts, in words."""

from fairpolicy.core.formatting import counted, joined, version_name
from fairpolicy.engine.messages.verdict import result_name
from fairpolicy.schemas.results.policies import ChangedVerdict, PolicyImpact, RuleChange
from fairpolicy.schemas.verdict import Result

MOST_SHOWN = 50


def headline(impact: PolicyImpact) -> str:
    judged = counted(impact.judged, "recorded verdict")
    text = f"Under {joined(impact.drafts)}, {len(impact.changed):,} of {judged} would change."
    return text + (
        f" Models with policies of their own are left out: {joined(impact.left_out)}." if impact.left_out else ""
    )


def shown(impact: PolicyImpact) -> list[ChangedVerdict]:
    """What is in production matters most, and then what is recent."""
    return sorted(impact.changed, key=lambda each: (not each.in_production, -each.record))[:MOST_SHOWN]


def subject(changed: ChangedVerdict) -> str:
    name = (
        version_name(changed.model, changed.version) or "An unnamed model"
    ) + ", in production" * changed.in_production
    return f"{name} (record {changed.record}, {changed.at:%Y-%m-%d})"


def in_rules_only(impact: PolicyImpact) -> str | None:
    others = len(impact.changed_in_rules_only)
    return f"In {others:,} more, a rule's outcome would change but the verdict would not." if others else None


def change_text(change: RuleChange) -> str:
    """With no figures, since those can rest on few people."""
    was, would_be = change.was, change.would_be
    if would_be is None:
        assert was is not None
        return f"{result_name(was)} was {_outcome(was)}, and would not be judged."
    before = f"was {_outcome(was)}" if was else "is new"
    return f"{result_name(would_be)} {before}, and would be {_outcome(would_be)}."


def change_with_figures(change: RuleChange) -> str:
    return change_text(change) + (f" {change.would_be.message}" if change.would_be else "")


def _outcome(result: Result) -> str:
    return result.shown_outcome + " (warning)" * result.warning
