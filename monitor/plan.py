"""What is watched, and by which policies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from fairpolicy.engine.loading import DEFAULT_POLICIES, PRODUCTION_POLICY, load_policies, load_policy
from fairpolicy.evidence.counting import require_complete
from fairpolicy.schemas.catalog import MEASURES, METRICS
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.configuration import Configuration
from fairpolicy.schemas.errors import InputError, listed, quoted
from fairpolicy.schemas.monitor_settings import MonitorSettings
from fairpolicy.schemas.policy import Monitoring, Policy, Rule
from fairpolicy.schemas.spelling import name_key

_PAIRS = ("ratio", "difference")


class Subject(NamedTuple):
    """One rule on one attribute."""

    policy: Policy
    rule: Rule
    name: str
    """The rule's id or, where an earlier policy has another rule of that id, POLICY/ID."""
    attribute: str | None
    obstacle: str | None
    """Why no log with these columns could measure it."""


@dataclass(frozen=True)
class Plan:
    model: str
    columns: Columns
    settings: MonitorSettings
    production: Policy
    watched: Sequence[Policy]
    required: Sequence[Policy]
    """What a version must meet for a rollback to go to it."""
    version: str | None = None
    """That of the whole log, if one is given."""

    @classmethod
    def of(cls, configuration: Configuration, version: str | None = None) -> Self:
        settings, columns = configuration.monitor or MonitorSettings(), configuration.columns
        if not settings.model or not settings.time:
            raise InputError("name the model and the column of the decision's time: --model NAME --time COL")
        if version and settings.version_column:
            raise InputError("give --model-version or --version-column, not both")
        if settings.outcomes and not (settings.id and columns.has_outcomes):
            raise InputError("--outcomes is joined on an id. Give --id COL, and --good-payer COL=VALUE")
        if columns.weight and columns.has_outcomes and not columns.weight_means:
            raise InputError(
                "a tick is too short to tell what the weights mean. Give --weight-means sample or outcomes"
            )
        require_complete(columns)

        required = load_policies(configuration.policies or DEFAULT_POLICIES)
        given = load_policies(settings.policies or [])
        production = [each for each in given or required if each.monitoring] or [load_policy(PRODUCTION_POLICY)]
        if len(production) > 1:
            raise InputError(f"{listed(each.name for each in production)} all say how to monitor. Give one of them")
        if not any(rule.metric == "hours_in_breach" for rule in production[0].rules):
            cause = f"the policy {quoted(production[0].name)} says how to monitor, but has no rule on hours_in_breach"
            raise InputError(f"{cause}. Put `monitoring` in a policy that extends {PRODUCTION_POLICY}")
        watched = given if any(map(_has_fairness_rules, given)) else required
        if not any(map(_has_fairness_rules, watched)):
            raise InputError("no policy has a limit on a gap between groups, so there is nothing to watch")
        return cls(settings.model, columns, settings, production[0], watched, required, version)

    @property
    def monitoring(self) -> Monitoring:
        assert self.production.monitoring
        return self.production.monitoring

    @property
    def step(self) -> int:
        """The seconds from one tick to the next."""
        return self.monitoring.tick_minutes * 60

    def strictest(self, metric: str) -> Rule | None:
        rules = [rule for rule in self.production.rules if rule.metric == metric]
        return min(rules, key=lambda rule: (rule.warning, rule.at_most), default=None)

    @cached_property
    def sustained(self) -> Rule:
        rule = self.strictest("hours_in_breach")
        assert rule
        return rule

    @cached_property
    def subjects(self) -> list[Subject]:
        subjects: list[Subject] = []
        seen: dict[str, Rule] = {}
        for policy in self.watched:
            for rule in filter(_can_fail_on_a_log, policy.rules):
                if seen.get(rule.id) != rule:
                    name = f"{policy.name}/{rule.id}" if rule.id in seen else rule.id
                    seen.setdefault(rule.id, rule)
                    subjects += [Subject(policy, rule, name, *each) for each in self._attributes(policy, rule)]
        return subjects

    def _attributes(self, policy: Policy, rule: Rule) -> Iterator[tuple[str | None, str | None]]:
        metric, columns = METRICS[rule.metric], self.columns
        if metric.kind not in _PAIRS:
            yield None, "The monitor watches gaps between groups. This rule is judged at release."
            return
        needs = {MEASURES[measure].needs for measure in metric.measures}
        obstacle = None
        if needs != {"decisions"} and not columns.has_outcomes:
            obstacle = "No outcome is given. Give --good-payer COL=VALUE, in the log or in --outcomes FILE."
        elif "probabilities" in needs and not columns.has_probabilities:
            obstacle = "No probability is given. Give --score COL with --score-means repay or default."
        known = {name_key(name): name for name in columns.attribute_names}
        wanted = {name_key(name): name for name in rule.attributes or [*known.values(), *policy.require_attributes]}
        for key, name in wanted.items():
            yield (
                (known[key], obstacle) if key in known else (name, f"It is not among the groups. Give --group {name}.")
            )


def _can_fail_on_a_log(rule: Rule) -> bool:
    return rule.limit is not None and METRICS[rule.metric].kind in (*_PAIRS, "group", "model")


def _has_fairness_rules(policy: Policy) -> bool:
    return any(rule.limit is not None and METRICS[rule.metric].kind in _PAIRS for rule in policy.rules)
