"""The production policy's own rules, as of the latest tick. An overdue dashboard is a lapse, and alerts."""

from collections.abc import Collection, Sequence
from datetime import datetime

from fairpolicy.engine.rules.production import (
    dashboard_due,
    judge_dashboard,
    judge_sustained_breach,
    quarter_end,
    quarter_of,
)
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.incident_state import IncidentChange, resolved
from fairpolicy.schemas.records.monitoring import Incident, Progress
from fairpolicy.schemas.verdict import Result


def breach_result(plan: Plan, progress: Progress, now: datetime) -> Result:
    versions = [each for each in progress.versions if not each.withdrawn_until]
    incidents = [watch.incident for each in versions for watch in each.watches if watch.incident]
    measured = any(not watch.unmeasured_since for each in versions if not each.silence for watch in each.watches)
    return judge_sustained_breach(plan.production, plan.sustained, incidents, progress.tick or now, measured=measured)


def dashboard_results(
    plan: Plan, progress: Progress, now: datetime, went_live: datetime | None, published: Collection[str]
) -> tuple[list[Result], list[IncidentChange]]:
    """For each quarter in production that is not settled, and for the latest. Updates `progress.overdue`."""
    rule = plan.strictest("days_until_dashboard")
    overdue = {each.quarter: each for each in progress.overdue}
    results, changes = [], []
    progress.overdue = []
    for quarter in _quarters(progress.quarters, went_live, now) if rule else ():
        assert rule
        facts = {"measured": quarter in progress.quarters, "published": quarter in published}
        results.append(result := judge_dashboard(plan.production, rule, quarter, now, **facts))
        if result.outcome == "fail":
            lapse = overdue.pop(quarter, None)
            if lapse is None:
                times = {"since": quarter_end(quarter), "fired_at": dashboard_due(rule, quarter)}
                said = {"rule": rule.id, "quarter": quarter, "warning": rule.warning, "message": result.message}
                lapse = Incident.model_validate(
                    {"cause": "dashboard", "version": None, "state": "firing"} | times | said
                )
                changes.append(IncidentChange(lapse))
            progress.overdue.append(lapse)
    for name, lapse in overdue.items():
        changes.append(IncidentChange(resolved(lapse, now, "published" if name in published else "no longer watched")))
    return [each for each in results[:-2] if each.outcome != "pass"] + results[-2:], changes


def _quarters(measured: Sequence[str], went_live: datetime | None, now: datetime) -> list[str]:
    """Those with applications, and all that have ended since the first promotion."""
    quarters = set(measured)
    while went_live and quarter_end(quarter_of(went_live)) <= now:
        quarters.add(quarter_of(went_live))
        went_live = quarter_end(quarter_of(went_live))
    return sorted(quarters)
