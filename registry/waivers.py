"""Granting and revoking waivers. One counts only from the moment that it is recorded."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from fairpolicy.core.errors import InputError, NotFoundError, RefusedError, SettingError
from fairpolicy.core.formatting import limit_text, quoted, suggestion
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import name_key, require_real
from fairpolicy.core.time import DAY, Moment, parse_span
from fairpolicy.core.validation_errors import validated
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.rules.production import strictest
from fairpolicy.engine.waivers import extent, shortfall, until
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.dossier import VERDICT_FILE, read_dossier
from fairpolicy.registry.requests import NewRecord, submit
from fairpolicy.registry.stored_policies import stored_policies
from fairpolicy.schemas.columns import Grouping
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Revoked
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import DayTally, Incident
from fairpolicy.schemas.records.waiver import MOST_WAIVER_DAYS, Waiver, WaiverTerms
from fairpolicy.schemas.results.versions import WaiverStatus
from fairpolicy.schemas.verdict import Verdict

NO_VERSION = "-"
"""In a waiver, the version of a model whose log names none."""


def expiry(expires: Moment | None, days: int | None, now: datetime) -> datetime:
    """The first moment at which a waiver no longer counts. It counts through a day that is named."""
    if (expires is None) == (days is None):
        raise SettingError("a waiver needs one expiry: {@expires:2031-03-31}, or {@days:90}")
    if days is not None and not 1 <= days <= MOST_WAIVER_DAYS:
        raise SettingError("{@days} should be from 1 to {most:,}", most=MOST_WAIVER_DAYS)
    start, end = parse_span((now + days * DAY).date() if days else expires or "")
    return end if end - start == DAY else start


def grant(ledger: Writer, asked: dict[str, Any], policies: Sequence[Policy], in_force: PolicySet) -> WaiverStatus:
    """`asked` has the fields of `WaiverTerms` but the metric. A waiver that could never count is refused.

    The rule is looked for in `policies`, in those of the version's latest verdict, and in the monitor's.
    """
    if ledger.team.has_started:
        # Nobody's name can be given: the approver is whoever signs.
        asked = asked | {"approver": "whoever approves"}
    require_real("a waiver", asked["reason"], approver=asked["approver"])
    now, terms = ledger.now, validated(WaiverTerms, asked | {"metric": ""})
    dossier = read_dossier(ledger, terms.model, terms.version)
    record = ledger.latest(kind=kinds.VERDICT, model=terms.model, version=terms.version)
    monitored = _as_monitored(ledger, terms)
    if record is None and dossier.registration is None and monitored is None:
        raise _unknown_version(ledger, terms)
    results = ledger.parsed(record, VERDICT_FILE, Verdict).results if record else []
    watched_by, attributes = monitored or ([], [])
    rules = _rules_called(terms.rule, [*(stored_policies(ledger, record) if record else []), *watched_by, *policies])
    attributes += [each.attribute for each in results if each.attribute]
    attributes += dossier.registration.columns.attribute_names if dossier.registration else []
    terms = terms.but(metric=rules[0].metric, attribute=_attribute(terms, rules[0], attributes))
    _refuse_useless(terms, [rule.for_attribute(terms.attribute) for rule in rules], now)
    _refuse_too_long(terms, in_force, now)

    what = f"{terms.rule} ({terms.attribute})" if terms.attribute else terms.rule
    summary = f"Waived {what} {until(terms)}, for {extent(terms)}"
    summary += "" if ledger.team.has_started else f", by {terms.approver[:100]}"
    rests_on = [*filter(None, [dossier.registration_record])]
    granted = submit(ledger, NewRecord(kinds.WAIVER, summary, terms, terms.model, terms.version, refers_to=rests_on))
    waiver = WaiverStatus(
        **vars(terms), record=granted.index, granted_at=now, recorded_by=granted.actor, state="in force"
    )
    waiver = waiver.but(state="waiting") if granted.kind == kinds.REQUEST else waiver
    return waiver.but(shortfall=shortfall_of(ledger, terms, now))


def shortfall_of(ledger: Reader, terms: WaiverTerms, now: datetime) -> str | None:
    """Why a waiver with these terms does not cover the version's latest verdict, overall or in some segment."""
    record = ledger.latest(kind=kinds.VERDICT, model=terms.model, version=terms.version)
    waiver = terms if isinstance(terms, Waiver) else Waiver(**vars(terms), record=0, granted_at=now)
    for each in ledger.parsed(record, VERDICT_FILE, Verdict).results if record else ():
        if (each.rule, name_key(each.attribute)) != (terms.rule, name_key(terms.attribute)) or each.outcome == "pass":
            continue
        unwaived = "inconclusive" if each.obstacles else "fail"
        if found := shortfall(waiver, each.but(outcome=unwaived) if each.waiver else each, now):
            return found
    return None


def _as_monitored(ledger: Reader, terms: WaiverTerms) -> tuple[list[Policy], list[str]] | None:
    """The policies and the attributes on which the monitor has watched a version, if it has."""
    version = [None if terms.version == NO_VERSION else terms.version]
    incidents = list(ledger.records(kind=kinds.INCIDENT, model=terms.model, version=version))
    tally = ledger.latest(kind=kinds.TALLY, model=terms.model, version=version)
    if not incidents and not tally:
        return None
    attributes = [name for each in incidents if (name := each.read(Incident).attribute)]
    attributes += ledger.parsed(tally, "tally.json", DayTally).columns.attribute_names if tally else []
    stored = [ledger.file(each, name) for each in incidents[-1:] for name in each.files.keys() & {"policies.json"}]
    return [policy for each in stored for policy in TypeAdapter(list[Policy]).validate_json(each)], attributes


def _unknown_version(ledger: Reader, terms: WaiverTerms) -> InputError:
    records = ledger.records(kind=(kinds.REGISTRATION, kinds.VERDICT, kinds.TALLY), last=1000)
    known = {
        f"{each.model} {each.version or NO_VERSION}": None
        for each in records
        if each.model and (each.version or each.kind == kinds.TALLY)
    }
    return NotFoundError(
        f"version {quoted(terms.version)} of {quoted(terms.model)} is neither registered nor has a verdict,"
        f" and was never monitored. {suggestion(f'{terms.model} {terms.version}', known)}"
    )


def _rules_called(name: str, policies: Sequence[Policy]) -> list[Rule]:
    rules = [rule for policy in policies for rule in policy.rules]
    if found := [rule for rule in rules if rule.id == name]:
        return [rule for rule in found if rule.metric == found[0].metric]
    hint = suggestion(name, dict.fromkeys(rule.id for rule in rules))
    raise NotFoundError(
        Message(
            "no policy in use has the rule {name!q}. {hint} For another policy's rule, give {@policy}",
            name=name,
            hint=hint,
        )
    )


def _attribute(terms: WaiverTerms, rule: Rule, known: list[str]) -> str | None:
    if not METRICS[rule.metric].is_by_attribute:
        if terms.attribute is not None:
            raise SettingError("{rule} is about the whole model, so leave out {@attribute}", rule=rule.id)
        return None
    names, given = {name_key(name): name for name in reversed(known)}, terms.attribute or ""
    with suppress(ValueError):
        given = given and Grouping.parse(given).name
    if name_key(given) not in names:
        cause = "the version has no attribute {given!q}. {hint}" if given else "{rule} needs {@attribute}. {hint}"
        raise SettingError(cause, given=given, rule=rule.id, hint=suggestion(given, sorted(names.values())))
    return names[name_key(given)]


def can_be_waived(rule: Rule) -> bool:
    metric = METRICS[rule.metric]
    return bool(metric.limits) and metric.kind != "production" and rule.metric != "waiver_days"


def _refuse_useless(terms: WaiverTerms, rules: list[Rule], now: datetime) -> None:
    rule, metric, worst = rules[0], METRICS[terms.metric], terms.worst
    if terms.expires_at <= now:
        raise RefusedError(f"the waiver would count only {until(terms)}, which is past")
    if metric.kind == "production":
        raise RefusedError(f"{rule.id} cannot be waived. Waive the fairness rule that is in breach")
    if not metric.limits:
        raise RefusedError(
            f"{rule.id} has no value to waive. Supply what it asks for, or use `fairpolicy model promote --override`"
        )
    if worst is None and not terms.causes:
        raise SettingError("say what the waiver covers: {@worst:VALUE} for a failure, {@causes:CAUSE} if inconclusive")
    if metric.kind == "support" and not terms.causes:
        raise SettingError(
            "{rule} never fails, it is inconclusive when short. Give {@causes:small-group}", rule=rule.id
        )
    if worst is None:
        return
    if cause := metric.out_of_range(rule.metric, worst):
        raise SettingError("{@worst} {cause}", cause=cause)
    if not any(breaches(each, worst) for each in rules):
        why = (
            "has no limit" if rule.limit is None else f"allows {worst:g} already: its limit is {limit_text(rule.limit)}"
        )
        raise SettingError("{rule} {why}, so {@worst} would waive nothing", rule=rule.id, why=why)


def _refuse_too_long(terms: WaiverTerms, in_force: PolicySet, now: datetime) -> None:
    """A file that is not adopted can ask for shorter waivers than the shipped policy, but allow no longer ones."""
    rule = strictest([*in_force.release, *([] if in_force.adoption else PolicySet.shipped().release)], "waiver_days")
    if terms.metric == "waiver_days":
        raise RefusedError(f"{terms.rule} cannot be waived. Adopt a policy that allows longer waivers")
    if rule and not rule.warning and breaches(rule, days := terms.days_from(now)):
        raise RefusedError(f"the waiver would last {days:,} days, and the rule {rule.id} allows {rule.at_most:,g}")


def revoke(ledger: Writer, number: int, reason: str) -> Record:
    now, record = ledger.now, ledger.record(number)
    if record.kind != kinds.WAIVER:
        raise RefusedError(f"record {number} is a {record.kind}, not a waiver. `fairpolicy waiver list` shows them")
    require_real("revoking a waiver", reason)
    [waiver] = (each for each in read_dossier(ledger, record.model, record.version).waivers if each.record == number)
    if (state := waiver.state_at(now)) in ("revoked", "expired"):
        raise RefusedError(f"the waiver in record {number} is {state} already")
    return ledger.append(
        kinds.WAIVER_REVOKED,
        f"Revoked the waiver of {waiver.rule} in record {number}",
        Revoked(revokes=number, reason=reason.strip()),
        model=record.model,
        version=record.version,
        refers_to=[number],
    )


def all_waivers(ledger: Reader, model: str | None, now: datetime) -> list[WaiverStatus]:
    """Oldest first, whatever their state."""
    versions = {(each.model, each.version): None for each in ledger.records(kind=kinds.WAIVER, model=model)}
    found = [waiver for name, version in versions for waiver in read_dossier(ledger, name, version).waivers]
    waivers = (WaiverStatus(**vars(each), state=each.state_at(now)) for each in sorted(found, key=lambda it: it.record))
    return [
        each.but(shortfall=shortfall_of(ledger, each, now)) if each.state == "in force" else each for each in waivers
    ]
