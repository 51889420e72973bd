"""Granting and revoking waivers. One counts only from the moment that it is recorded."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from fairpolicy.engine.documents import is_written
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.waivers import extent, until
from fairpolicy.engine.wording import limit_text
from fairpolicy.ledger import kinds
from fairpolicy.ledger.access import Reader, Writer
from fairpolicy.ledger.dossiers import read_dossier
from fairpolicy.ledger.verdicts import VERDICT_FILE, stored_policies
from fairpolicy.schemas.catalog import METRICS
from fairpolicy.schemas.columns import Grouping
from fairpolicy.schemas.errors import InputError, quoted, suggestion
from fairpolicy.schemas.ledger import Record
from fairpolicy.schemas.mistakes import validated
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.spelling import name_key
from fairpolicy.schemas.verdict import Result, Verdict
from fairpolicy.schemas.waiver import Waiver, WaiverTerms

_ON_THE_WHOLE_MODEL = ("model", "governance", "production")


class Granted(NamedTuple):
    waiver: Waiver
    latest: Result | None
    """The result that it is about, in the version's latest verdict."""


def grant(ledger: Writer, asked: dict[str, Any], policies: Sequence[Policy], at: datetime | None = None) -> Granted:
    """`asked` has the fields of `WaiverTerms` but the metric. A waiver that could never count is refused.

    The rule is looked for in `policies`, and in those of the version's latest verdict.
    """
    now, terms = at or ledger.now, validated(WaiverTerms, asked | {"metric": ""})
    dossier = read_dossier(ledger, terms.model, terms.version)
    record = ledger.latest(kind=kinds.VERDICT, model=terms.model, version=terms.version)
    if record is None and dossier.registration is None:
        raise _unknown_version(ledger, terms)
    results = ledger.parsed(record, VERDICT_FILE, Verdict).results if record else []
    rules = _rules_called(terms.rule, [*(stored_policies(ledger, record) if record else []), *policies])
    attributes = [each.attribute for each in results if each.attribute]
    attributes += dossier.registration.columns.attribute_names if dossier.registration else []
    terms = terms.but(metric=rules[0].metric, attribute=_attribute(terms, rules[0], attributes))
    _refuse_useless(terms, rules, now)

    what = f"{terms.rule} ({terms.attribute})" if terms.attribute else terms.rule
    granted = ledger.append(
        kinds.WAIVER,
        f"Waived {what} {until(terms)}, for {extent(terms)}, by {terms.approver[:100]}",
        terms,
        model=terms.model,
        version=terms.version,
        event_at=now,
    )
    about = [each for each in results if (each.rule, each.attribute) == (terms.rule, terms.attribute)]
    return Granted(Waiver(**vars(terms), record=granted.index, granted_at=now), about[0] if about else None)


def _unknown_version(ledger: Reader, terms: WaiverTerms) -> InputError:
    records = ledger.records(kind=(kinds.REGISTRATION, kinds.VERDICT), last=1000)
    known = {f"{each.model} {each.version}": None for each in records if each.model and each.version}
    return InputError(
        f"version {quoted(terms.version)} of {quoted(terms.model)} is neither registered nor has a verdict."
        f" {suggestion(f'{terms.model} {terms.version}', known)}"
    )


def _rules_called(name: str, policies: Sequence[Policy]) -> list[Rule]:
    rules = [rule for policy in policies for rule in policy.rules]
    if found := [rule for rule in rules if rule.id == name]:
        return [rule for rule in found if rule.metric == found[0].metric]
    hint = suggestion(name, dict.fromkeys(rule.id for rule in rules))
    raise InputError(f"no policy in use has the rule {quoted(name)}. {hint} For another policy's rule, give --policy")


def _attribute(terms: WaiverTerms, rule: Rule, known: list[str]) -> str | None:
    if METRICS[rule.metric].kind in _ON_THE_WHOLE_MODEL:
        if terms.attribute is not None:
            raise InputError(f"{rule.id} is about the whole model, so leave out --attribute")
        return None
    names, given = {name_key(name): name for name in reversed(known)}, terms.attribute or ""
    with suppress(ValueError):
        given = given and Grouping.parse(given).name
    if name_key(given) not in names:
        cause = f"the version has no attribute {quoted(given)}" if given else f"{rule.id} needs --attribute"
        raise InputError(f"{cause}. {suggestion(given, sorted(names.values()))}")
    return names[name_key(given)]


def _refuse_useless(terms: WaiverTerms, rules: list[Rule], now: datetime) -> None:
    rule, metric, worst = rules[0], METRICS[terms.metric], terms.worst
    if not (is_written(terms.approver) and is_written(terms.reason)):
        raise InputError("a waiver needs a real --approver and --reason")
    if terms.expires_at <= now:
        raise InputError(f"the waiver would count only {until(terms)}, which is past")
    if metric.kind == "production":
        raise InputError(f"{rule.id} cannot be waived. Waive the fairness rule that is in breach")
    if not metric.limits:
        raise InputError(
            f"{rule.id} has no value to waive. Supply what it asks for, or use `fairpolicy model promote --override`"
        )
    if worst is None and not terms.causes:
        raise InputError("say what the waiver covers: --worst VALUE for a failure, --cause CAUSE if inconclusive")
    if metric.kind == "support" and not terms.causes:
        raise InputError(f"{rule.id} never fails, it is inconclusive when short. Give --cause small-group")
    if worst is None:
        return
    if not metric.lowest <= worst <= metric.highest:
        meant = f" Did you mean {worst / 100:g}?" if metric.highest == 1 < worst <= 100 else ""
        span = f"between {metric.lowest:g} and {metric.highest:,.0f}"
        raise InputError(f"--worst {worst:g} is out of range: {rule.metric} lies {span}.{meant}")
    if not any(breaches(each, worst) for each in rules):
        why = (
            "has no limit" if rule.limit is None else f"allows {worst:g} already: its limit is {limit_text(rule.limit)}"
        )
        raise InputError(f"{rule.id} {why}, so --worst would waive nothing")


def revoke(ledger: Writer, number: int, reason: str, at: datetime | None = None) -> Record:
    now, record = at or ledger.now, ledger.record(number)
    if record.kind != kinds.WAIVER:
        raise InputError(f"record {number} is a {record.kind}, not a waiver. `fairpolicy waiver list` shows them")
    if not is_written(reason):
        raise InputError("revoking a waiver needs a real --reason")
    [waiver] = (each for each in read_dossier(ledger, record.model, record.version).waivers if each.record == number)
    if (state := waiver.state(now)) in ("revoked", "expired"):
        raise InputError(f"the waiver in record {number} is {state} already")
    return ledger.append(
        kinds.WAIVER_REVOKED,
        f"Revoked the waiver of {waiver.rule} in record {number}",
        {"revokes": number, "reason": reason.strip()},
        model=record.model,
        version=record.version,
        event_at=now,
        refers_to=[number],
    )


def all_waivers(ledger: Reader, model: str | None = None) -> list[Waiver]:
    """Oldest first, whatever their state."""
    versions = {(each.model, each.version): None for each in ledger.records(kind=kinds.WAIVER, model=model)}
    found = [waiver for name, version in versions for waiver in read_dossier(ledger, name, version).waivers]
    return sorted(found, key=lambda waiver: waiver.record)
