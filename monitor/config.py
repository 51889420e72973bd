"""What is watched, and by which policies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from fairpolicy.core.errors import InputError, SettingError
from fairpolicy.core.formatting import listed, quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.policy.load import PRODUCTION_POLICY, load_policy
from fairpolicy.engine.policy.selection import limits_a_gap, watched_policies
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.tally.settings import require_complete
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.monitor_settings import MonitorSettings
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.policy_monitoring import Monitoring


class WatchedRule(NamedTuple):
    """One rule on one attribute."""

    policy: Policy
    rule: Rule
    name: str
    """The rule's id or, where an earlier policy has another rule of that id, POLICY/ID."""
    attribute: str | None
    obstacle: Note | None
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
    def of(
        cls,
        columns: Columns,
        settings: MonitorSettings,
        required: list[Policy],
        given: list[Policy],
        version: str | None = None,
    ) -> Self:
        """`required` are the policies for a release, and `given` those that are named for the monitor."""
        if not settings.model or not settings.time:
            raise SettingError("name the model and the column of the decision's time: {@model:NAME} {@time:COL}")
        if version and settings.version_column:
            raise SettingError("give {@model_version} or {@version_column}, not both")
        if settings.outcomes and not (settings.id and columns.has_outcomes):
            raise SettingError("{@outcomes} is joined on an id. Give {@id:COL}, and {@good_payer:COL=VALUE}")
        if columns.weight and columns.has_outcomes and not columns.weight_means:
            raise SettingError(
                "a tick is too short to tell what the weights mean. Give {@weight_means:sample} or outcomes"
            )
        require_complete(columns)
        production = [each for each in given or required if each.monitoring] or [load_policy(PRODUCTION_POLICY)]
        if len(production) > 1:
            raise InputError(f"{listed(each.name for each in production)} all say how to monitor. Give one of them")
        if not any(rule.metric == "hours_in_breach" for rule in production[0].rules):
            cause = f"the policy {quoted(production[0].name)} says how to monitor, but has no rule on hours_in_breach"
            raise InputError(f"{cause}. Put `monitoring` in a policy that extends {PRODUCTION_POLICY}")
        watched = watched_policies(required, given)
        if not any(map(limits_a_gap, watched)):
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
    def rules(self) -> list[WatchedRule]:
        watched: list[WatchedRule] = []
        seen: dict[str, Rule] = {}
        for policy in self.watched:
            for rule in filter(_can_fail_on_a_log, policy.rules):
                if seen.get(rule.id) != rule:
                    name = f"{policy.name}/{rule.id}" if rule.id in seen else rule.id
                    seen.setdefault(rule.id, rule)
                    watched += [WatchedRule(policy, rule, name, *each) for each in self._attributes(policy, rule)]
        return watched

    def _attributes(self, policy: Policy, rule: Rule) -> Iterator[tuple[str | None, Note | None]]:
        metric, columns = METRICS[rule.metric], self.columns
        if not metric.is_gap:
            yield None, Note.of("judged-at-release")
            return
        obstacle = None
        if metric.needs_outcomes and not columns.has_outcomes:
            obstacle = Note.of("log-without-outcomes")
        elif "probabilities" in metric.needs and not columns.has_probabilities:
            obstacle = Note.of("log-without-probabilities")
        known = {name_key(name): name for name in columns.attribute_names}
        wanted = {name_key(name): name for name in rule.attributes or [*known.values(), *policy.require_attributes]}
        for key, name in wanted.items():
            yield (known[key], obstacle) if key in known else (name, Note.of("log-without-attribute", name=name))


def _can_fail_on_a_log(rule: Rule) -> bool:
    return rule.limit is not None and METRICS[rule.metric].kind in ("ratio", "difference", "group", "model")
