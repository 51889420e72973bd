"""Governance rules: the evidence against what the ledger knows of its model version."""

import shlex
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fairpolicy.engine.documents import is_written, judge_document
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.split_rule import why_not_held_out, worst_imbalance
from fairpolicy.engine.wording import joined, new_result
from fairpolicy.schemas.columns import Grouping
from fairpolicy.schemas.dossier import Dossier
from fairpolicy.schemas.errors import listed, quoted
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.registration import Registration, plain_hash
from fairpolicy.schemas.spelling import name_key
from fairpolicy.schemas.verdict import Obstacle, Result


class Case(NamedTuple):
    """A rule, and a version that is registered."""

    rule: Rule
    evidence: Evidence
    dossier: Dossier
    registration: Registration


class Finding(NamedTuple):
    holds: bool
    message: str
    value: float | None = None


def judge_governance(policy: Policy, rule: Rule, evidence: Evidence, dossier: Dossier | None) -> Result:
    registration, model = dossier.registration if dossier else None, evidence.model
    if (
        dossier is None
        or registration is None
        or (registration.name, registration.version) != (model.name, model.version)
    ):
        obstacle = Obstacle(cause="not-registered", message=_how_to_register(evidence))
    elif rule.metric not in CHECKS:
        obstacle = Obstacle(cause="not-measured", message=f"This fairpolicy cannot judge {rule.metric}.")
    else:
        finding = CHECKS[rule.metric](Case(rule, evidence, dossier, registration))
        outcome = "pass" if finding.holds else "fail"
        return new_result(policy, rule, outcome=outcome, message=finding.message, value=finding.value)
    return new_result(policy, rule, outcome="inconclusive", message=obstacle.message, obstacles=[obstacle])


def _how_to_register(evidence: Evidence) -> str:
    name, version = evidence.model.name, evidence.model.version
    if name is None or version is None:
        return (
            "The evidence names no model version. Register one with `fairpolicy model register FILE`,"
            " and give `fairpolicy evidence` its --model and --model-version."
        )
    return f"Version {quoted(version)} of {quoted(name)} is not registered. Run `fairpolicy model register FILE`."


def _matches_registration(case: Case) -> Finding:
    differences = [*_other_attributes(case), *_other_cutoff(case), *_other_code(case)]
    if differences:
        return Finding(False, " ".join(differences))
    return Finding(True, "The attributes, bands, unknown values, cut-off and code hash are as registered.")


def _other_attributes(case: Case) -> Iterator[str]:
    registered, measured = case.registration.columns, case.evidence.settings.columns
    reported = {name_key(attribute.name) for attribute in case.evidence.attributes}
    found = {frozenset(_bands(each)): each for each in measured.groupings if name_key(each.name) in reported}
    columns: dict[str, str] = {}
    for grouping in registered.groupings:
        twin = found.get(frozenset(_bands(grouping)))
        if twin is None:
            yield f"The evidence leaves out the registered attribute {quoted(grouping.name)}."
            continue
        columns |= {name_key(part.column): part.column for part in grouping.parts}
        if _bands(twin) != _bands(grouping):
            yield f"The evidence has the bands {_spelt(twin)}, not the registered {_spelt(grouping)}."
    for column in columns.values():
        allowed, declared = registered.unknown_values(column), measured.unknown_values(column)
        if extra := sorted(declared - allowed):
            yield f"The evidence treats {listed(extra)} of {quoted(column)} as unknown, which is not registered."
        if absent := sorted(allowed - declared):
            yield f"The evidence does not treat {listed(absent)} of {quoted(column)} as unknown, as registered."


def _bands(grouping: Grouping) -> dict[str, tuple[float, ...]]:
    return {name_key(part.column): part.edges for part in grouping.parts}


def _spelt(grouping: Grouping) -> str:
    parts = (f"{part.column}:{','.join(map(_number, part.edges))}".removesuffix(":") for part in grouping.parts)
    return quoted("+".join(parts))


def _number(value: float) -> str:
    return repr(value).removesuffix(".0")


def _other_cutoff(case: Case) -> Iterator[str]:
    registered, measured, rows = (
        case.registration.thresholds,
        case.evidence.settings.columns,
        case.evidence.rows,
    )
    if registered.cutoff is None:
        if measured.cutoff is not None:
            yield f"The evidence has the cut-off {_number(measured.cutoff)}, but none is registered."
        return
    cutoff = _number(registered.cutoff)
    if measured.cutoff is None:
        yield f"The evidence does not show that the cut-off was {cutoff}. Give it --score and --cutoff {cutoff}."
    elif measured.cutoff != registered.cutoff:
        yield f"The evidence has the cut-off {_number(measured.cutoff)}, not the registered {cutoff}."
    elif registered.score_means not in (None, measured.score_means):
        yield f"The evidence's score means {measured.score_means}, not {registered.score_means} as registered."
    elif rows.against_cutoff or rows.without_score:
        # Naming the cut-off is not enough: the decisions that were measured must be the ones that it gives.
        counts = ((rows.against_cutoff, "differ from what it gives"), (rows.without_score, "have no score"))
        found = " and ".join(f"{count:,.0f} {what}" for count, what in counts if count)
        yield (
            f"The evidence names the registered cut-off {cutoff}, but of its recorded decisions {found}."
            " Leave out --approved and --declined to measure the cut-off itself."
        )


def _other_code(case: Case) -> Iterator[str]:
    registered, measured = case.registration.hashes.code, case.evidence.model.code_hash
    if measured is None:
        yield f"The evidence has no code hash. Give it --code-hash; the registered one is {quoted(registered, 80)}."
    elif plain_hash(measured) != plain_hash(registered):
        yield f"The evidence has the code hash {quoted(measured, 80)}, not the registered {quoted(registered, 80)}."


def _mitigation_documented(case: Case) -> Finding:
    mitigation = case.dossier.mitigation or case.registration.mitigation
    missing = [] if is_written(mitigation.reason) else ["reason"]
    # "None" is an answer to what it cost, though not to why it was chosen.
    costed = is_written(mitigation.cost_in_utility) or name_key(mitigation.cost_in_utility) == "none"
    if not (mitigation.is_none or costed):
        missing.append("cost_in_utility")
    if missing:
        version = shlex.join([case.registration.name, case.registration.version])
        return Finding(
            False,
            f"The mitigation {quoted(mitigation.method)} has no {' and no '.join(map(quoted, missing))}. Write"
            f" that in a YAML file, and run `fairpolicy model attach {version} FILE --kind mitigation`.",
        )
    recorded = "its reason" if mitigation.is_none else "its reason and its cost in utility"
    return Finding(True, f"The mitigation {quoted(mitigation.method)} is recorded with {recorded}.")


def _retention(case: Case) -> Finding:
    # A registration cannot be made without features, thresholds and mitigation settings.
    months, least = case.dossier.retention_months, case.rule.at_least
    if months is None:
        return Finding(False, "The ledger declares no retention period.")
    if least is not None and months < least:
        return Finding(False, f"The ledger declares {months} months of retention, less than {least:g}.", months)
    kept = "Features, thresholds and mitigation settings are registered"
    return Finding(True, f"{kept}, and the ledger declares {months} months of retention.", months)


def _held_out_split(case: Case) -> Finding:
    split = case.dossier.split
    if split is None:
        return Finding(False, "The registration names no split.")
    if cause := why_not_held_out(case.evidence, case.registration, split):
        return Finding(False, cause)
    imbalance, who = worst_imbalance(split)
    if breaches(case.rule, imbalance):
        return Finding(False, f"The split is not stratified: {who}.", imbalance)
    strata = joined(["outcome", *split.columns.attribute_names])
    rows = f"{split.held_out.counts.rows:,} held-out rows"
    return Finding(True, f"The evidence is on the {rows} of the registered split, stratified by {strata}.", imbalance)


CHECKS: dict[str, Callable[[Case], Finding]] = {
    "matches_registration": _matches_registration,
    "held_out_split": _held_out_split,
    "mitigation_documented": _mitigation_documented,
    "model_card": lambda case: Finding(*judge_document("model-card", case.dossier, case.registration)),
    "datasheet": lambda case: Finding(*judge_document("datasheet", case.dossier, case.registration)),
    "retention_months": _retention,
}
"""By metric. One that is absent here is inconclusive."""
