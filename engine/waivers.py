"""Matching waivers to a result. Pure, so that a release, a monitor's tick and a replay all agree."""

from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta

from fairpolicy.core.formatting import joined, limit_text
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.rules.results import with_note
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import Rule
from fairpolicy.schemas.records.waiver import Waiver, WaiverTerms
from fairpolicy.schemas.verdict import Result


def apply_waivers(
    result: Result, waivers: Iterable[Waiver], model: str | None, version: str | None, now: datetime
) -> Result:
    """The result as waived, if a waiver in force at `now` covers it. Its value stays as measured.

    Otherwise its outcome stands, and its message says why the latest waiver for it does not count.
    """
    if result.outcome not in ("fail", "inconclusive") or result.warning:
        return result
    about = (model, version, result.rule, name_key(result.attribute))
    named = [
        each
        for each in waivers
        if (each.model, each.version, each.rule, name_key(each.attribute)) == about and each.granted_at <= now
    ]
    for waiver in reversed(named):
        if shortfall(waiver, result, now) is None:
            terms = {"approver": waiver.approver_text, "reason": waiver.reason, "record": waiver.record}
            granted = Note.of("waived", **terms, until=until(waiver), extent=extent(waiver))
            return with_note(result.but(outcome="waived", waiver=waiver), granted)
    if named:
        uncovered = Note.of("not-waived", record=named[-1].record, shortfall=shortfall(named[-1], result, now))
        return with_note(result, uncovered)
    return result


def shortfall(waiver: Waiver, result: Result, now: datetime) -> str | None:
    """Why a waiver for this rule, attribute and version does not cover the result. None if it does."""
    if (state := waiver.state_at(now)) != "in force":
        return f"counted only {until(waiver)}" if state == "expired" else f"is {state}"
    if waiver.metric != result.metric:
        return f"is for {waiver.metric}, which this rule no longer measures"
    covered: set[str] = set(waiver.causes)
    if waiver.worst is not None and result.value is not None and result.bound:
        widened = Rule.model_construct(**{result.bound: waiver.worst})  # type: ignore[arg-type]
        if any(breaches(widened, each) for each in (result.value, result.linear_value) if each is not None):
            return f"covers no value worse than {limit_text(waiver.worst)}"
        # Noise leaves in doubt only whether the limit is met, which this waiver does not ask.
        covered.add("noise")
    elif result.outcome == "fail":
        return "does not cover a failure"
    # Covering a bad value must not also cover evidence that is missing.
    if missing := sorted({str(obstacle.cause) for obstacle in result.obstacles} - covered):
        return f"does not cover {joined(missing)}"
    return None if result.outcome == "fail" or result.obstacles else "names no cause of this result"


def extent(waiver: WaiverTerms) -> str:
    values = [] if waiver.worst is None else [f"values no worse than {limit_text(waiver.worst)}"]
    return joined([*values, *waiver.causes], most=20)


def until(waiver: WaiverTerms) -> str:
    end = waiver.expires_at.astimezone(UTC)
    return f"through {end - timedelta(days=1):%Y-%m-%d}" if end.time() == time() else f"until {end:%Y-%m-%d %H:%M} UTC"
