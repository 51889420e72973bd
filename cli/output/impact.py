"""What a draft policy would change, for the terminal and as JSON."""

from typing import Any

from fairpolicy.cli.output.records import bullets, model_version
from fairpolicy.cli.terminal import paragraph
from fairpolicy.engine import summary
from fairpolicy.engine.wording import joined
from fairpolicy.ledger.impact import Effect, Impact, RuleChange
from fairpolicy.schemas.verdict import Result

_MOST_SHOWN = 50


def impact_lines(impact: Impact, drafts: list[str]) -> list[str]:
    changed = [each for each in impact.effects if each.changes_verdict]
    lines = paragraph(f"Under {joined(drafts)}, {len(changed):,} of {impact.judged:,} recorded verdicts would change.")
    # What is in production matters most, and then what is recent.
    for effect in sorted(changed, key=lambda each: (not each.is_live, -each.record.index))[:_MOST_SHOWN]:
        record = effect.record
        name = (model_version(record) or "An unnamed model") + ", in production" * effect.is_live
        when = f"record {record.index}, {record.event_at:%Y-%m-%d}"
        lines += ["", *paragraph(f"{name} ({when}): {record.outcome} would be {effect.would_be}")]
        lines += bullets(map(_sentence, effect.changes))
    if len(changed) > _MOST_SHOWN:
        lines += ["", f"{len(changed) - _MOST_SHOWN:,} more are in --format json."]
    if others := len(impact.effects) - len(changed):
        lines += ["", *paragraph(f"In {others:,} more, a rule's outcome would change but the verdict would not.")]
    return lines


def _sentence(change: RuleChange) -> str:
    was, would_be = change
    if would_be is None:
        assert was is not None
        return f"{summary.result_name(was)} was {_outcome(was)}, and would not be judged."
    before = f"was {_outcome(was)}" if was else "is new"
    return f"{summary.result_name(would_be)} {before}, and would be {_outcome(would_be)}. {would_be.message}"


def _outcome(result: Result) -> str:
    return result.outcome + " (warning)" * result.warning


def impact_json(impact: Impact) -> dict[str, Any]:
    return {
        "judged": impact.judged,
        "changed": [_effect(each) for each in impact.effects if each.changes_verdict],
        "changed_in_rules_only": [_effect(each) for each in impact.effects if not each.changes_verdict],
    }


def _effect(effect: Effect) -> dict[str, Any]:
    record = effect.record
    return {
        "record": record.index,
        "at": record.event_at.isoformat(),
        "model": record.model,
        "version": record.version,
        "in_production": effect.is_live,
        "was": record.outcome,
        "would_be": effect.would_be,
        "results": [
            {side: result and result.model_dump(mode="json") for side, result in change._asdict().items()}
            for change in effect.changes
        ],
    }
