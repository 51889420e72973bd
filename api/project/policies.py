"""Reading, checking and trying a policy, and adopting it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from fairpolicy.core.errors import NotFoundError
from fairpolicy.core.files import read_bytes
from fairpolicy.core.strict_yaml import MOST_BYTES
from fairpolicy.core.time import Moment, parse_period, parse_span
from fairpolicy.engine.policy.load import is_policy_file, shipped_names
from fairpolicy.project.arguments import Policies, StrPath
from fairpolicy.project.base import ProjectBase, listed_paths

if TYPE_CHECKING:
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
        progress: Callable[[float], None] = lambda share: None,
    ) -> PolicyImpact:
        """Judges the ledger's past evidence by a draft, and lists the verdicts that would change. Records nothing."""
        from fairpolicy.registry.policy_impact import impact_of

        drafts, (start, _) = self.policies(draft or []), parse_period(since, None)
        with self.ledger.read() as ledger:
            return impact_of(ledger, drafts, self._required(ledger, model), model, start, progress)

    def adopt_policies(
        self,
        policy: Policies = None,
        *,
        starts: Moment | None = None,
        model: str | None = None,
        reason: str | None = None,
    ) -> Adoption:
        """Puts policies in force for the whole bank, or for one `model`. By default those of the configuration.

        Those that are named replace the ones for a release, the one for production, or both. In a team it is a request.
        """
        from fairpolicy.engine.policy.policy_set import PolicySet
        from fairpolicy.registry.adoptions import adopt
        from fairpolicy.registry.versions import registrations

        names = self._policy_names(policy or None) + ([] if policy else self._monitor_policy_names(model))
        files = [Path(each) for each in dict.fromkeys(names) if is_policy_file(each)]
        given = PolicySet(self.policies(policy), []) if policy else self._configured_policies(model)
        release = [each for each in given.release if not each.monitoring]
        monitor = given.monitor or [each for each in given.release if each.monitoring]
        sources = {
            f"written-{number}-{file.name[-100:]}": read_bytes(file, MOST_BYTES) for number, file in enumerate(files, 1)
        }
        start = None if starts is None else parse_span(starts)[0]
        with self.ledger.write() as ledger:
            if model is not None and not ledger.latest(model=model):
                registrations(ledger, model)
            if policy and not (release and monitor):
                before = self._in_force(ledger, model)
                release, monitor = release or before.release, monitor or before.monitor
            policies = PolicySet(release or PolicySet.shipped().release, monitor)
            return adopt(ledger, policies, sources, model=model, starts=start, reason=reason)

    def adoptions(self) -> list[Adoption]:
        """The policies that are, were or will be in force, oldest first."""
        from fairpolicy.registry.adoptions import all_adoptions

        with self.ledger.read_if_any() as ledger:
            return all_adoptions(ledger, self._now()) if ledger else []
