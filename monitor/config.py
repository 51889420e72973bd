"""What is watched, and by which policies."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from fairpolicy.core.errors import InputError, SettingError
from fairpolicy.core.formatting import listed, quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.policy.load import PRODUCTION_POLICY
from fairpolicy.engine.policy.policy_set import PolicySet
from fairpolicy.engine.policy.selection import watched_policies
from fairpolicy.engine.rules.fairness import is_skipped
from fairpolicy.engine.rules.production import strictest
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

    @property
    def lacks_attribute(self) -> bool:
        return self.obstacle is not None and self.obstacle.code in ("log-without-attribute", "attribute-not-in-log")

    @property
    def may_roll_back(self) -> bool:
        """A recession miscalibrates every version alike, so a limit that is no gap rolls back only if it says so."""
        return METRICS[self.rule.metric].is_gap or self.rule.roll_back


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
    caveats: Sequence[Note] = ()
    """What the columns ask for and the monitor leaves out."""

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
        require_complete(columns)
        model = settings.model
        caveats = [Note.of("segments-not-watched", by=columns.by)] if columns.by else []
        caveats += [Note.of("only-rows-where", where=columns.where)] if columns.where else []
        # The monitor drops repeats itself, by time, and the two kinds of date are written alike.
        settings = settings.but(id=settings.id or columns.id, date_order=settings.date_order or columns.date_order)
        order = columns.date_order or (settings.date_order if columns.opened else None)
        watched = watched_policies(required, given)
        caveats += [Note.of("rules-not-watched", rules=rules) for rules in [_not_watched(watched, columns)] if rules]
        columns = columns.but(id=None, by=None, date=None, price=None, amount=None, date_order=order)
        if settings.model_column and name_key(settings.model_column) == name_key(settings.version_column):
            raise SettingError("{@model_column} and {@version_column} should name different columns")
        if version and settings.version_column:
            raise SettingError("give {@model_version} or {@version_column}, not both")
        if settings.outcomes and not (settings.id and columns.has_outcomes):
            raise SettingError("{@outcomes} is joined on an id. Give {@id:COL}, and {@good_payer:COL=VALUE}")
        if columns.weight and columns.has_outcomes and not columns.weight_means:
            raise SettingError(
                "a tick is too short to tell what the weights mean. Give {@weight_means:sample} or outcomes"
            )
        production = PolicySet(required, given).production
        if len(production) > 1:
            raise InputError(f"{listed(each.name for each in production)} all say how to monitor. Give one of them")
        if not any(rule.metric == "hours_in_breach" for rule in production[0].rules):
            cause = f"the policy {quoted(production[0].name)} says how to monitor, but has no rule on hours_in_breach"
            raise InputError(f"{cause}. Put `monitoring` in a policy that extends {PRODUCTION_POLICY}")
        if not any(can_fail_on_a_log(rule) for policy in watched for rule in policy.rules):
            raise InputError("no policy has a limit on a figure of the applications, so there is nothing to watch")
        return cls(model, columns, settings, production[0], watched, required, version, caveats)

    @property
    def monitoring(self) -> Monitoring:
        assert self.production.monitoring
        return self.production.monitoring

    @property
    def step(self) -> int:
        """The seconds from one tick to the next."""
        return self.monitoring.tick_minutes * 60

    def strictest(self, metric: str) -> Rule | None:
        return strictest([self.production], metric)

    @cached_property
    def sustained(self) -> Rule:
        rule = self.strictest("hours_in_breach")
        assert rule
        return rule

    @cached_property
    def rules(self) -> list[WatchedRule]:
        return self.rules_for(())

    @property
    def watches_ranking(self) -> bool:
        return any(each.rule.metric == "auc" for each in self.rules)

    def rules_for(self, expected: Collection[str], not_in_log: Collection[str] = ()) -> list[WatchedRule]:
        """`expected` are attributes that must be watched, and `not_in_log` those whose column has gone."""
        watched: list[WatchedRule] = []
        seen: dict[str, Rule] = {}
        for policy in self.watched:
            for rule in filter(can_fail_on_a_log, policy.rules):
                if seen.get(rule.id) != rule:
                    name = f"{policy.name}/{rule.id}" if rule.id in seen else rule.id
                    seen.setdefault(rule.id, rule)
                    for attribute, obstacle in self._attributes(policy, rule, expected):
                        gone = Note.of("attribute-not-in-log", name=attribute) if attribute in not_in_log else None
                        watched.append(
                            WatchedRule(policy, rule.for_attribute(attribute), name, attribute, gone or obstacle)
                        )
        return watched

    def _attributes(
        self, policy: Policy, rule: Rule, expected: Collection[str]
    ) -> Iterator[tuple[str | None, Note | None]]:
        metric, columns = METRICS[rule.metric], self.columns
        obstacle = None
        if metric.needs_outcomes and not columns.has_outcomes:
            obstacle = Note.of("log-without-outcomes")
        elif "probabilities" in metric.needs and not columns.has_probabilities:
            obstacle = Note.of("log-without-probabilities")
        elif rule.metric == "auc" and not columns.score:
            obstacle = Note.of("no-scores")
        if not metric.is_by_attribute:
            yield None, obstacle
            return
        known = {name_key(name): name for name in columns.attribute_names}
        named = rule.attributes or [*known.values(), *policy.require_attributes, *expected]
        for key, name in {name_key(name): name for name in [*named, *rule.limit_for]}.items():
            yield (known[key], obstacle) if key in known else (name, Note.of("log-without-attribute", name=name))


def can_fail_on_a_log(rule: Rule) -> bool:
    metric = METRICS[rule.metric]
    is_watched = metric.kind in ("ratio", "difference", "group", "model") and not metric.is_on_quantities
    return rule.limit is not None and is_watched


def _not_watched(policies: Sequence[Policy], columns: Columns) -> list[str]:
    """The limits on means and overrides, apart from those that would be skipped on such a log anyway."""
    rules = (rule for policy in policies for rule in policy.rules if rule.limit is not None)
    return sorted({it.id for it in rules if METRICS[it.metric].is_on_quantities and not is_skipped(it, columns)})
