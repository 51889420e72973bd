"""Every model at a glance: its standing from the registry, and its last tick from the monitor."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import get_args

from fairpolicy.core.time import DAY
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.rules.production import dashboard_due, quarter_of, strictest
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.state.incidents import watched_models
from fairpolicy.monitor.state.ledger_snapshot import published_quarters
from fairpolicy.monitor.state.progress import read_progress
from fairpolicy.monitor.status import read_status
from fairpolicy.registry.adoptions import all_adoptions
from fairpolicy.registry.approvals import request_items
from fairpolicy.registry.deployment_history import live_version
from fairpolicy.registry.dossier import read_dossier
from fairpolicy.registry.people import people_of
from fairpolicy.registry.reviews import review_items
from fairpolicy.registry.standing import assess
from fairpolicy.registry.versions import registrations
from fairpolicy.registry.waivers import NO_VERSION
from fairpolicy.schemas.results.monitoring import IncidentReport
from fairpolicy.schemas.results.status import Attention, BankStatus, DashboardDue, ModelStatus
from fairpolicy.schemas.results.team import RequestItem
from fairpolicy.schemas.results.versions import Standing

_ENDING_SOON = 30 * DAY


def read_bank_status(
    ledger: Reader, policies_of: Callable[[str | None], PolicySet], now: datetime, only: str | None = None
) -> BankStatus:
    """`policies_of` gives those in force for a model. With `only`, the other models are left out."""
    in_force = cache(policies_of)

    @cache
    def standing_of(model: str, version: str) -> Standing | None:
        standing = assess(ledger, model, version, in_force(model), now).standing
        return standing if standing.dossier.registration else None

    requests, watched, people = (
        request_items(ledger, standing_of, now, closed=False),
        watched_models(ledger),
        people_of(ledger),
    )
    models, names = [], {*watched, *(each.model or "" for each in registrations(ledger))}
    for name in sorted(names if only is None else names & {only}):
        live = live_version(ledger, name)
        own = [each.but(standing=None) for each in requests if each.model == name]
        standing = standing_of(name, live) if live else None
        models.append(_model_status(ledger, name, standing, own, in_force(name), now, is_watched=name in watched))
    order: tuple[Attention, ...] = get_args(Attention)
    return BankStatus(
        at=now,
        models=sorted(models, key=lambda each: order.index(each.attention[0]) if each.attention else len(order)),
        requests=[each for each in requests if each.model not in names],
        adoptions=[each for each in all_adoptions(ledger, now) if each.state != "replaced"],
        is_team=people.team_since is not None,
        has_approver=any(each.role == "approver" for each in people.people),
        breaks=people.breaks,
        void=sorted(ledger.team.void),
    )


def open_breaches(ledger: Reader, model: str, now: datetime) -> list[IncidentReport]:
    return _unresolved(read_status(ledger, model, now).incidents) if model in watched_models(ledger) else []


def _unresolved(incidents: Sequence[IncidentReport]) -> list[IncidentReport]:
    return [each for each in incidents if each.state != "resolved"]


def _model_status(
    ledger: Reader,
    model: str,
    standing: Standing | None,
    requests: list[RequestItem],
    in_force: PolicySet,
    now: datetime,
    *,
    is_watched: bool,
) -> ModelStatus:
    monitored = read_status(ledger, model, now) if is_watched else None
    unversioned = read_dossier(ledger, model, NO_VERSION).waivers if is_watched else []
    found = ModelStatus(
        model=model,
        attention=[],
        live=standing.version if standing is not None else None,
        good_standing=standing.good_standing if standing is not None else None,
        reasons=standing.reasons if standing is not None else [],
        adoption=in_force.adoption,
        waivers=[
            *(standing.waivers if standing is not None else ()),
            *(it for it in unversioned if it.state_at(now) == "in force"),
        ],
        last_tick=monitored.models[0].tick if monitored is not None else None,
        breaches=_unresolved(monitored.incidents) if monitored is not None else [],
        lapses=[each for each in monitored.lapses if each.state != "resolved"] if monitored is not None else [],
        reviews=[each for each in review_items(ledger, model, now, lambda _: in_force) if each.state == "open"],
        requests=requests,
        dashboard=_next_dashboard(ledger, model, in_force, now) if is_watched else None,
        validation_due=standing.validation_due if standing is not None else None,
    )
    needs: dict[Attention, object] = {
        "breach": found.breaches,
        "standing": found.good_standing is False,
        "review overdue": any(each.overdue for each in found.reviews),
        "dashboard overdue": found.dashboard and found.dashboard.due < now,
        "validation overdue": found.validation_due and found.validation_due < now,
        "monitor stale": monitored is not None and monitored.models[0].stale,
        "monitor lapse": any(each.cause != "dashboard" for each in found.lapses),
        "not monitored": found.live and found.last_tick is None,
        "request": requests,
        "review": found.reviews,
        "waiver ending": any(each.expires_at < now + _ENDING_SOON for each in found.waivers),
    }
    return found.but(attention=[name for name, needed in needs.items() if needed])


def _next_dashboard(ledger: Reader, model: str, in_force: PolicySet, now: datetime) -> DashboardDue | None:
    """The first that is not published: of a quarter that had applications, or of the present one."""
    rule = strictest(in_force.production, "days_until_dashboard")
    quarters = {*read_progress(ledger, model)[1].quarters, quarter_of(now)} - published_quarters(ledger, model)
    return DashboardDue(quarter=min(quarters), due=dashboard_due(rule, min(quarters))) if rule and quarters else None
