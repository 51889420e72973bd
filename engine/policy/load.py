"""From policy files to a resolved policy. Every path that loads a policy comes through here."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from fairpolicy import policies
from fairpolicy.core.errors import InputError, LimitError, NotFoundError, Problem
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.normalise import name_key
from fairpolicy.core.strict_yaml import Document
from fairpolicy.engine.policy.relaxations import loosenings
from fairpolicy.evidence.metrics.registry import METRICS, unknown_metric
from fairpolicy.schemas.policy import EvidenceEntry, EvidenceNeeds, Loosening, Policy, PolicyFile, Rule, RuleEntry
from fairpolicy.schemas.policy_monitoring import Monitoring

DEFAULT_POLICIES = ("credit-fairness", "credit-governance")
PRODUCTION_POLICY = "credit-production"
SHIPPED_FOLDER = Path(policies.__file__).parent
MOST_EXTENDS = 20

_LIMITS = ("at_least", "at_most")
_BASE_POLICY = "credit-fairness"


class _Layer(NamedTuple):
    document: Document
    file: PolicyFile | None
    """None where the file has mistakes."""


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED_FOLDER.glob("*.yaml"))


def shipped_baseline() -> list[Policy]:
    """What is asked of a release and of production, where a bank says nothing else."""
    return load_policies([*DEFAULT_POLICIES, PRODUCTION_POLICY])


def looser_than_shipped(policies: Sequence[Policy]) -> list[Loosening]:
    """Against each shipped policy with which they share a metric, so one file is not blamed for what another asks."""
    metrics = {rule.metric for policy in policies for rule in policy.rules}
    return loosenings(policies, [it for it in shipped_baseline() if any(rule.metric in metrics for rule in it.rules)])


def load_policies(references: Sequence[str | Path]) -> list[Policy]:
    """Raises the mistakes of all of them at once."""
    loaded: list[Policy] = []
    problems: list[Problem] = []
    for reference in dict.fromkeys(references):
        try:
            loaded.append(load_policy(reference))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return loaded


def load_policy(reference: str | Path) -> Policy:
    """A shipped policy by its name, or a file by its path."""
    if isinstance(reference, str) and not is_policy_file(reference):
        return _shipped(reference)
    return _load(Path(reference))


@cache
def _shipped(name: str) -> Policy:
    return _load(_locate(name))


def _locate(reference: str) -> Path:
    if is_policy_file(reference):
        return Path(reference)
    if reference not in shipped_names():
        hint = f"{suggestion(reference, shipped_names())} A file of your own is named with its .yaml ending."
        raise NotFoundError(f"no policy called {quoted(reference)} is shipped. {hint}")
    return SHIPPED_FOLDER / f"{reference}.yaml"


def load_documents(documents: Sequence[Document]) -> Policy:
    """A policy that is in no file, and then each that it extends, as far as a shipped one. No other file is read."""
    layers = [_Layer(each, each.validate(PolicyFile)) for each in documents]
    last = documents[-1]
    reference = extended_by(last)
    if reference is None:
        return _from_layers(layers, [], isinstance(last.data, dict) and "extends" not in last.data)
    if reference in shipped_names():
        shipped, problems, complete = _read_chain(_locate(reference))
        return _from_layers([*layers, *shipped], problems, complete)
    cause = "which is neither a shipped policy nor the file of one in force"
    last.complain(
        ("extends",), f"it extends {quoted(reference, 200)}, {cause}. {suggestion(reference, shipped_names())}"
    )
    return _from_layers(layers, [], False)


def extended_by(document: Document) -> str | None:
    reference = document.data.get("extends") if isinstance(document.data, dict) else None
    return reference if reference and isinstance(reference, str) else None


def files_of(reference: str) -> list[Path]:
    """A policy's file, and those that it extends, as far as they are the bank's own."""
    layers = _read_chain(Path(reference))[0] if is_policy_file(reference) else []
    own = 1 + sum(is_policy_file(extended_by(each.document) or "") for each in layers)
    return [Path(each.document.file) for each in layers[:own]]


def _load(path: Path) -> Policy:
    return _from_layers(*_read_chain(path))


def _from_layers(layers: list[_Layer], problems: list[Problem], complete: bool) -> Policy:
    rules: dict[str, dict[str, Any]] = {}
    rules_by_layer = []
    for layer in reversed(layers):
        rules = _merge_rules(layer.document, rules, complete)
        rules_by_layer.append(rules)
    if complete and not rules:
        layers[0].document.complain(("rules",), "the policy has no rules, so nothing could fail it")
    problems = [problem for layer in layers for problem in layer.document.problems] + problems
    if problems:
        raise InputError(problems)

    ancestors: list[Policy] = []
    for layer, layer_rules in zip(reversed(layers), rules_by_layer, strict=True):
        assert layer.file is not None
        ancestors.insert(0, _resolve(layer.file, layer_rules, ancestors))
    return ancestors[0].but(looser=loosenings(ancestors[:1], ancestors[1:]))


def _read_chain(path: Path) -> tuple[list[_Layer], list[Problem], bool]:
    """The file and all that it extends, the files that could not be read, and whether the chain is whole."""
    layers: list[_Layer] = []
    paths: list[Path] = []
    while True:
        try:
            document = Document.read(path)
        except InputError as error:
            return layers, error.problems, False
        layers.append(_Layer(document, document.validate(PolicyFile)))
        paths.append(path.resolve())
        if not isinstance(document.data, dict):
            return layers, [], False
        if "extends" not in document.data:
            return layers, [], True
        parent = _parent(document, path, paths)
        if parent is None:
            return layers, [], False
        path = parent


def _parent(document: Document, path: Path, chain: list[Path]) -> Path | None:
    reference = document.data["extends"]
    if not reference or not isinstance(reference, str):
        return None
    try:
        parent = _locate(policy_beside(path, reference))
        if not parent.is_file():
            raise NotFoundError(f"it extends {quoted(parent, 200)}, but there is no such file")
        if parent.resolve() in chain:
            cycle = " extends ".join(each.name for each in [*chain, parent])
            raise InputError(f"the policies extend each other in a cycle: {cycle}")
        if len(chain) > MOST_EXTENDS:
            raise LimitError(f"the chain of `extends` is longer than the limit of {MOST_EXTENDS}")
    except InputError as error:
        document.complain(("extends",), str(error))
        return None
    return parent


def _merge_rules(document: Document, inherited: dict[str, dict[str, Any]], complete: bool) -> dict[str, dict[str, Any]]:
    """Works a file's rules into those it inherits. A rule with one mistake is still checked for others."""
    data = document.data if isinstance(document.data, dict) else {}
    rules = dict(inherited)
    seen: dict[str, int] = {}
    for index, entry in enumerate(data["rules"] if isinstance(data.get("rules"), list) else []):
        if not isinstance(entry, dict):
            continue
        changes = _valid_part(entry)
        if "metric" in changes and changes["metric"] not in METRICS:
            document.complain(("rules", index, "metric"), unknown_metric(changes.pop("metric")))
        rule_id = changes.get("id", f"at line {document.line(('rules', index))}")
        if rule_id in seen:
            document.complain(("rules", index), f"the rule {quoted(rule_id)} is repeated from line {seen[rule_id]}")
        seen.setdefault(rule_id, document.line(("rules", index)))
        rule = dict(inherited.get(rule_id, {}))
        if changes.keys() & _LIMITS:
            # Limits for single attributes stay, unless the rule now holds on the other side of its limit.
            dropped = _LIMITS if changes.keys() & rule.keys() & set(_LIMITS) else (*_LIMITS, "limit_for")
            rule = {key: value for key, value in rule.items() if key not in dropped}
        if "limit_for" in changes:
            both = rule.get("limit_for", {}) | changes["limit_for"]
            changes["limit_for"] = dict({name_key(name): (name, limit) for name, limit in both.items()}.values())
        if changes.keys() & _LIMITS or not rule:
            rule["limit_from"] = data.get("policy")
        rules[rule_id] = rule | changes
        if "metric" not in entry and rule_id not in inherited and complete and "id" in changes:
            hint = f" To change an inherited rule, use its id. {suggestion(rule_id, inherited)}" if inherited else ""
            document.complain(("rules", index), f"the rule {quoted(rule_id)} is new, so it needs a metric.{hint}")
        if "metric" in changes or "metric" not in entry:
            for key, cause in _rule_mistakes(rules[rule_id], entry):
                document.complain(("rules", index, key), cause)
    return rules


def _valid_part(entry: dict[str, Any]) -> dict[str, Any]:
    try:
        return _as_written(RuleEntry.model_validate(entry))
    except ValidationError as error:
        wrong = {detail["loc"][0] for detail in error.errors() if detail["loc"]}
    kept = {key: value for key, value in entry.items() if key not in wrong}
    valid = _as_written(RuleEntry.model_validate({"id": "unnamed"} | kept))
    return {key: valid[key] for key in kept}


def _as_written(entry: RuleEntry) -> dict[str, Any]:
    """A key that is written with its default, such as `roll_back: false`, still replaces what is inherited."""
    return {key: getattr(entry, key) for key in entry.model_fields_set}


def _rule_mistakes(rule: dict[str, Any], entry: dict[str, Any]) -> list[tuple[str, str]]:
    if "metric" not in rule:
        return []
    name, metric = rule["metric"], METRICS[rule["metric"]]
    mistakes = []
    if all(key in rule for key in _LIMITS):
        return [("at_most", "a rule has one limit, at_least or at_most. For a range, write two rules")]
    for key in (key for key in _LIMITS if key in rule):
        limit = rule[key]
        if key not in metric.limits:
            allowed = f"its limit is written {metric.limits[0]}" if metric.limits else "it has no limit"
            mistakes.append((key, f"{name} does not take {key}: {allowed}"))
        elif cause := metric.out_of_range(name, limit):
            mistakes.append((key, f"the limit {cause}"))
    needs_limit = metric.limits and (metric.kind == "support" or not metric.is_measured)
    if needs_limit and not (rule.keys() | entry.keys()) & set(_LIMITS):
        mistakes.append(("metric", f"{name} needs a limit: {metric.limits[0]}"))
    for key in ("attributes", "limit_for"):
        if key in rule and not metric.is_by_attribute:
            mistakes.append((key, f"{name} is about the whole model, so it takes no {key}"))
    for key in ("prohibited", "needs_legal_sign_off"):
        if key in entry and name != "prohibited_inputs":
            mistakes.append((key, f"only a rule on prohibited_inputs takes {key}"))
    if rule.get("skip_if_absent") and not metric.is_on_quantities:
        mistakes.append(("skip_if_absent", "only a rule on a score, a price, an amount or overrides can be skipped"))
    return mistakes + [("limit_for", cause) for cause in _own_limit_mistakes(rule)]


def _own_limit_mistakes(rule: dict[str, Any]) -> Iterator[str]:
    for attribute, limit in rule.get("limit_for", {}).items():
        if not rule.keys() & set(_LIMITS):
            yield "limit_for needs a limit for the other attributes too: at_least or at_most"
        elif "attributes" in rule and name_key(attribute) not in map(name_key, rule["attributes"]):
            yield f"the rule has a limit for {quoted(attribute)}, which is not among its attributes"
        elif cause := METRICS[rule["metric"]].out_of_range(rule["metric"], limit):
            yield f"for {quoted(attribute)}, the limit {cause}"


def _resolve(file: PolicyFile, rules: dict[str, dict[str, Any]], ancestors: list[Policy]) -> Policy:
    parent = ancestors[0] if ancestors else None
    required = [*(parent.require_attributes if parent else []), *file.require_attributes]
    # A file that others extend may have no rules of its own; the chain as a whole was checked for some.
    return Policy.model_construct(
        format_version=2,
        name=file.policy,
        version=file.version,
        title=file.title,
        extends=[each.name for each in ancestors],
        require_attributes=list(dict.fromkeys(required)),
        evidence=_evidence_needs(file.evidence, parent),
        monitoring=_monitoring(file, rules, parent),
        rules=[Rule.model_construct(**rule) for rule in rules.values()],
        looser=[],
    )


def _monitoring(file: PolicyFile, rules: dict[str, dict[str, Any]], parent: Policy | None) -> Monitoring | None:
    stated = {key: value for key, value in file.monitoring or () if value is not None}
    inherited = parent.monitoring if parent else None
    if stated and Monitoring.model_fields.keys() <= stated.keys():
        return Monitoring.model_construct(**stated)
    if inherited is None and (stated or any(METRICS[rule["metric"]].kind == "production" for rule in rules.values())):
        inherited = _shipped(PRODUCTION_POLICY).monitoring
    return inherited.but(**stated) if inherited else None


def _evidence_needs(entry: EvidenceEntry, parent: Policy | None) -> EvidenceNeeds:
    stated = {key: value for key, value in entry if value is not None}
    if parent is None and EvidenceNeeds.model_fields.keys() <= {
        *stated,
        "set_aside",
        "reference_groups",
        "may_be_favoured",
    }:
        return EvidenceNeeds.model_construct(**{"set_aside": [], **stated})
    # A policy that stands alone still needs evidence, and the shipped one says how much.
    return (parent or _shipped(_BASE_POLICY)).evidence.but(**stated)


def policy_beside(file: Path, reference: str) -> str:
    """A policy that a file names, as seen from the current folder."""
    return str(file.parent / reference) if is_policy_file(reference) else reference


def is_policy_file(reference: str) -> bool:
    """A bare name always means a shipped policy, so no local file can stand in for one."""
    return any(mark in reference for mark in "./\\")
