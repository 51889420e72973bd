"""Recorded verdicts. Each keeps the four inputs of the engine, so that it can be judged again.

The evidence, the policies and the dossier are its files, and the time is its event time.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from math import isclose

from fairpolicy.core import VERSION
from fairpolicy.core.errors import InputError, NotFoundError, RefusedError
from fairpolicy.core.formatting import version_name
from fairpolicy.core.messages import Message
from fairpolicy.core.time import DAY
from fairpolicy.engine.judge import judge
from fairpolicy.engine.rules.results import failed_figures
from fairpolicy.evidence.bundle import evidence_json, parse_evidence
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.checks import checks_like, contradiction
from fairpolicy.registry.dossier import DOSSIER_FILE, EVIDENCE_FILE, VERDICT_FILE
from fairpolicy.registry.lineage import release_dossier, with_scores_seen
from fairpolicy.registry.stored_policies import policy_files, stored_policies
from fairpolicy.schemas.base import Model
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.bodies import Judged
from fairpolicy.schemas.records.dossier import Dossier
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.results.audit import DifferingVerdict, Replay
from fairpolicy.schemas.verdict import Result, Verdict


def judge_by_ledger(
    ledger: Reader, evidence: Evidence, policies: Sequence[Policy], now: datetime
) -> tuple[Verdict, Dossier]:
    """Refuses a bundle that cannot be true, given what is on record."""
    if evidence.period and evidence.period.last > (now + DAY).date():
        cause = (
            "the evidence has applications dated up to {last}, which is still to come. Check {@date} and {@date_order}"
        )
        raise RefusedError(Message(cause, last=str(evidence.period.last)))
    others = checks_like(ledger, evidence)
    dossier = release_dossier(ledger, evidence.model.name, evidence.model.version)
    dossier = with_scores_seen(ledger, dossier, evidence, others)
    verdict = judge(evidence, policies, dossier, now)
    # A failure always goes on record, or whoever checked a false bundle first would keep the true one out.
    if not failed_figures(verdict.results) and (doubt := contradiction(ledger, evidence, others)):
        raise RefusedError(doubt)
    return verdict, dossier


def record_verdict(ledger: Writer, evidence: Evidence, policies: Sequence[Policy]) -> tuple[Verdict, Record]:
    verdict, dossier = judge_by_ledger(ledger, evidence, policies, ledger.now)
    hashes = {"data_sha256": evidence.data.sha256, "scores_sha256": evidence.data.scores_sha256}
    record = ledger.append(
        kinds.VERDICT,
        summarise(verdict),
        Judged(fairpolicy_version=VERSION, policies=[policy.name for policy in policies], **hashes),
        model=evidence.model.name,
        version=evidence.model.version,
        outcome=verdict.outcome,
        files={EVIDENCE_FILE: evidence_json(evidence).encode(), **judgement_files(policies, dossier, verdict)},
        refers_to=dossier.records,
    )
    return verdict, record


def judgement_files(policies: Sequence[Policy], dossier: Dossier, verdict: Verdict | None) -> dict[str, bytes]:
    models: dict[str, Model] = {DOSSIER_FILE: dossier, VERDICT_FILE: verdict} if verdict else {DOSSIER_FILE: dossier}
    return policy_files(policies) | {name: model.model_dump_json(indent=2).encode() for name, model in models.items()}


def summarise(verdict: Verdict) -> str:
    parts = []
    for outcome, lead in (("fail", "Fails"), ("inconclusive", "Inconclusive on"), ("waived", "Waived:")):
        rules = [_label(each) for each in verdict.results if each.outcome == outcome and not each.warning]
        if rules:
            more = f" and {len(rules) - 8} more" if len(rules) > 8 else ""
            parts.append(f"{lead} {', '.join(rules[:8])}{more}")
    if verdict.outcome == "pass":
        parts.insert(0, f"Meets {', '.join(policy.name for policy in verdict.policies)}")
    return ". ".join(parts)


def _label(result: Result) -> str:
    return f"{result.rule} ({result.scope})" if result.scope else result.rule


def stored_evidence(ledger: Reader, record: Record) -> Evidence:
    return parse_evidence(ledger.file(record, EVIDENCE_FILE), f"the evidence of record {record.index}")


def replay(ledger: Reader, records: Iterable[Record]) -> Replay:
    """Judges the stored inputs of each verdict again, as of its own time."""
    replayed, differing = 0, []
    for record in records:
        replayed += 1
        try:
            evidence, policies = stored_evidence(ledger, record), stored_policies(ledger, record)
            again = judge(evidence, policies, ledger.parsed(record, DOSSIER_FILE, Dossier), record.event_at)
            found = list(_differences(ledger.parsed(record, VERDICT_FILE, Verdict), again))
            if record.outcome != again.outcome and not found:
                found = [f"the record says {record.outcome}, and the verdict is {again.outcome}"]
        except InputError as error:
            found = [f"it cannot be judged again: {error}"]
        if found:
            name = version_name(record.model, record.version)
            differing.append(DifferingVerdict(record=record.index, differences=found, name=name))
    if not replayed:
        raise NotFoundError("there is no recorded verdict to replay")
    return Replay(outcome="fail" if differing else "pass", replayed=replayed, differing=differing)


def _by_identity(verdict: Verdict) -> dict[object, Result]:
    seen: Counter[object] = Counter()  # two policies may share a name
    found: dict[object, Result] = {}
    for result in verdict.results:
        seen[result.key] += 1
        found[result.key, seen[result.key]] = result
    return found


def _differences(then: Verdict, now: Verdict) -> Iterator[str]:
    """In outcomes and values. Wording, and whatever later releases add to a result, may differ."""
    if then.outcome != now.outcome:
        yield f"the verdict was {then.outcome}, and is now {now.outcome}"
    old, new = _by_identity(then), _by_identity(now)
    for key, result in (old | new).items():
        if key not in old or key not in new:
            yield f"{_label(result)} is judged only {'now' if key in new else 'in the record'}"
            continue
        for field in ("outcome", "value", "limit", "marginal", "warning"):
            was, is_now = getattr(old[key], field), getattr(new[key], field)
            numbers = isinstance(was, int | float) and isinstance(is_now, int | float)
            if was != is_now and not (numbers and isclose(was, is_now, abs_tol=1e-12)):
                yield f"{_label(result)}: {field} was {was}, and is now {is_now}"
