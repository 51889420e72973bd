"""All that a bank asks of a model: at a release, and in production."""

from typing import NamedTuple

from fairpolicy.engine.policy.load import DEFAULT_POLICIES, PRODUCTION_POLICY, load_policies
from fairpolicy.engine.policy.relaxations import loosenings
from fairpolicy.engine.policy.selection import watched_policies, with_rules
from fairpolicy.schemas.policy import Loosening, Policy


class PolicySet(NamedTuple):
    release: list[Policy]
    monitor: list[Policy]
    """Those that are named for the monitor. There may be none."""

    @classmethod
    def shipped(cls) -> "PolicySet":
        return cls(load_policies(DEFAULT_POLICIES), load_policies([PRODUCTION_POLICY]))

    @property
    def adoption(self) -> int | None:
        """Its record. Policies that are only configured have none."""
        return self.release[0].adopted_in

    @property
    def production(self) -> list[Policy]:
        """Those that say how to monitor. There should be one."""
        return [each for each in self.monitor or self.release if each.monitoring] or load_policies([PRODUCTION_POLICY])

    @property
    def watched(self) -> list[Policy]:
        """With only the rules that a log can breach."""
        return with_rules(watched_policies(*self), lambda metric: metric.is_measured and metric.kind != "support")

    def looser_than(self, other: "PolicySet") -> list[Loosening]:
        found = [*loosenings(self.release, other.release), *loosenings(self.production, other.production)]
        for each in loosenings(self.watched, other.watched):
            if each not in found:
                found.append(each.but(change=f"in production, {each.change}"))
        return found
