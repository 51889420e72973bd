"""Reading, checking and trying a policy, and adopting it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from fairpolicy.core.errors import NotFoundError, RefusedError
from fairpolicy.core.time import Moment, parse_period, parse_span
from fairpolicy.engine.policy.load import is_policy_file, load_policy, shipped_names
from fairpolicy.project.arguments import Policies, StrPath
from fairpolicy.project.base import ProjectBase, listed_paths

if TYPE_CHECKING:
    from datetime import datetime

    from fairpolicy.engine.policy.policy_set import PolicySet
    from fairpolicy.ledger.log.transactions import Reader
    from fairpolicy.registry.adoptions import Sources
    from fairpolicy.schemas.results.files import StarterFile
    from fairpolicy.schemas.results.policies import Adoption, Explanation, PolicyImpact, PolicyLint, PolicyTestRun

USUAL_TESTS = "policies/tests"


class PolicyMethods(ProjectBase):
    def init(self, folder: StrPath = ".") -> list[StarterFile]:
        """Writes a configuration, a policy with tests, and model documents to edit. Files that are there are kept."""
        from fairpolicy.project.starter import write_starters

        return write_starters(self._path(folder))

    def lint_policy(self, policy: Policies = None) -> PolicyLint:
        """Raises for a mistake, and warns of rules that can never fail or that contradict each other."""
        from fairpolicy.engine.policy.lint import lint
        from fairpolicy.schemas.results.policies import PolicyLint

        names = self._policy_names(policy)
        return PolicyLint(policies=names, warnings=list(map(str, lint(names))))

    def explain_policy(self, policy: Policies = None) -> list[Explanation]:
        """Says in plain sentences what each policy asks, and where each limit comes from."""
        from fairpolicy.engine.policy.explain import explain_policy

        return list(map(explain_policy, self.policies(policy)))

    def test_policy(self, tests: Policies = None, *, policy: StrPath | None = None) -> PolicyTestRun:
        """Runs files of cases, folders of them, or a shipped policy's. `policy` is tried in place of their own."""
        from fairpolicy.engine.policy.tests import find_case_files, run_suites

        if not tests and not self._path(USUAL_TESTS).is_dir():
            raise NotFoundError(
                f"name a file of cases, or put some in {USUAL_TESTS}. `fairpolicy init` writes an example"
            )
        named = [str(it if it in shipped_names() else self._path(it)) for it in listed_paths(tests or USUAL_TESTS)]
        return run_suites(find_case_files(named), self._policy_names(policy)[0] if policy else None)

    def policy_impact(
        self,
        draft: Policies,
        *,
        model: str | None = None,
        since: Moment | None = None,
        only: bool = False,
        progress: Callable[[float], None] = lambda share: None,
    ) -> PolicyImpact:
        """The past verdicts that would differ under what `adopt_policies` would put in force. Records nothing."""
        from fairpolicy.engine.policy.drafts import with_drafts
        from fairpolicy.registry.policy_impact import impact_of_adopting

        drafts, (start, _) = self.policies(draft or []), parse_period(since, None)
        with self.ledger.read() as ledger:
            in_force = self._in_force(ledger, model)
            asked = with_drafts(in_force, drafts, only=only).release
            if any(each.monitoring or each not in asked for each in drafts):
                raise RefusedError(
                    "a policy for production is not judged at release. Try it with `monitor run --backtest`"
                )
            return impact_of_adopting(
                ledger, asked, in_force.release, self._now(), model, named=drafts, since=start, progress=progress
            )

    def adopt_policies(
        self,
        policy: Policies = None,
        *,
        starts: Moment | None = None,
        model: str | None = None,
        reason: str | None = None,
        only: bool = False,
    ) -> Adoption:
        """Puts policies in force for the whole bank, or for one `model`. By default those of the configuration.

        One that is named takes the place of the most alike in force, as a draft does. With `only`, the others of
        its kind are dropped. In a team it is a request.
        """
        from fairpolicy.engine.policy.drafts import with_drafts
        from fairpolicy.engine.policy.policy_set import PolicySet
        from fairpolicy.registry.adoptions import adopt
        from fairpolicy.registry.versions import registrations

        given = PolicySet(self.policies(policy), []) if policy else self._configured_policies(model)
        sources = _read_sources(
            self._policy_names(policy or None) + ([] if policy else self._monitor_policy_names(model))
        )
        start = None if starts is None else parse_span(starts)[0]
        with self.ledger.write() as ledger:
            if model is not None and not ledger.latest(model=model):
                registrations(ledger, model)
            if policy:
                before, kept = self._written_in_force(ledger, model, start)
                given, sources = with_drafts(before, given.release, only=only), [*sources, *kept]
            release = [each for each in given.release if not each.monitoring]
            monitor = given.monitor or [each for each in given.release if each.monitoring]
            policies = PolicySet(release or PolicySet.shipped().release, monitor)
            return adopt(ledger, policies, sources, model=model, starts=start, reason=reason)

    def _written_in_force(
        self, ledger: Reader | None, model: str | None, at: datetime | None = None
    ) -> tuple[PolicySet, Sources]:
        """Those of today or of a day to come, with their files as they were written."""
        from fairpolicy.registry.adoptions import adopted_policies, written_policies

        now = self._now()
        if ledger and (adopted := adopted_policies(ledger, model, max(now, at or now))):
            return adopted, written_policies(ledger, adopted)
        return self._configured_policies(model), _read_sources(
            self._policy_names(None) + self._monitor_policy_names(model)
        )

    def adoptions(self) -> list[Adoption]:
        """The policies that are, were or will be in force, oldest first."""
        from fairpolicy.registry.adoptions import all_adoptions

        with self.ledger.read_if_any() as ledger:
            return all_adoptions(ledger, self._now()) if ledger else []


def _read_sources(references: list[str]) -> Sources:
    from fairpolicy.engine.policy.written import read_chain

    return [(load_policy(each), read_chain(each)) for each in dict.fromkeys(references) if is_policy_file(each)]
