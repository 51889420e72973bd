"""What a draft policy would change, for the terminal."""

from fairpolicy.cli.terminal import bullets, paragraph, section
from fairpolicy.core.formatting import joined, version_name
from fairpolicy.schemas.policy import Loosening
from fairpolicy.schemas.results.policies import PolicyImpact, RuleChange
from fairpolicy.schemas.verdict import Result
from fairpolicy.wording import verdicts as summary

_MOST_SHOWN = 50


def impact_lines(impact: PolicyImpact) -> list[str]:
    changed = impact.changed
    lines = paragraph(
        f"Under {joined(impact.drafts)}, {len(changed):,} of {impact.judged:,} recorded verdicts would change."
    )
    # What is in production matters most, and then what is recent.
    for each in sorted(changed, key=lambda each: (not each.in_production, -each.record))[:_MOST_SHOWN]:
        name = (version_name(each.model, each.version) or "An unnamed model") + ", in production" * each.in_production
        lines += [
            "",
            *paragraph(f"{name} (record {each.record}, {each.at:%Y-%m-%d}): {each.was} would be {each.would_be}"),
        ]
        lines += bullets(map(_sentence, each.results))
    if len(changed) > _MOST_SHOWN:
        lines += ["", f"{len(changed) - _MOST_SHOWN:,} more are in --format json."]
    if others := len(impact.changed_in_rules_only):
        lines += ["", *paragraph(f"In {others:,} more, a rule's outcome would change but the verdict would not.")]
    return [*lines, *section("Looser", bullets(map(loosening_text, impact.looser)))]


def loosening_text(found: Loosening) -> str:
    return f"{found.rule or 'Every rule'}, than in {found.than}: {found.change}."


def _sentence(change: RuleChange) -> str:
    was, would_be = change.was, change.would_be
    if would_be is None:
        assert was is not None
        return f"{summary.result_name(was)} was {_outcome(was)}, and would not be judged."
    before = f"was {_outcome(was)}" if was else "is new"
    return f"{summary.result_name(would_be)} {before}, and would be {_outcome(would_be)}. {would_be.message}"


def _outcome(result: Result) -> str:
    return result.shown_outcome + " (warning)" * result.warning
