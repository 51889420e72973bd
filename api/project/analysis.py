"""Looking for a fairer way to decide, and pricing it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from fairpolicy.core.errors import SettingError
from fairpolicy.core.validation_errors import validated
from fairpolicy.project.arguments import Amount, Bundle, ColumnSettings, Policies, Several, StrPath
from fairpolicy.project.base import ProjectBase

if TYPE_CHECKING:
    from fairpolicy.analyses import Comparison, Remedies
    from fairpolicy.schemas.results import comparison
    from fairpolicy.schemas.results.remediation import Reweighing


class AnalysisMethods(ProjectBase):
    def remediate(
        self,
        data: object = None,
        *,
        policy: Policies = None,
        gain: Amount = None,
        loss: Amount = None,
        per_group: str | None = None,
        margin: Amount = None,
        approve_at_least: Amount = None,
        approve_at_most: Amount = None,
        seed: int | None = None,
        output: StrPath | None = None,
        choose: int | None = None,
        progress: Callable[[float], None] | None = None,
        **columns: Unpack[ColumnSettings],
    ) -> Remedies:
        """Searches for less discriminatory cut-offs. `data` and `columns` are as for `measure`.

        `per_group` also tries a cut-off for each group of that attribute, which is legally risky. `output` gets
        the candidate numbered `choose` or else the best, unless that fails.
        """
        from fairpolicy.analyses import Remedies
        from fairpolicy.analysis.cutoffs.run import find_remedies
        from fairpolicy.analysis.mitigation import refuse_losing
        from fairpolicy.analysis.profit import stakes_of
        from fairpolicy.evidence.sources import open_source
        from fairpolicy.evidence.tally.selection import with_usual_id
        from fairpolicy.schemas.results.remediation import Request

        data, named = self._data_and_columns(data, columns)
        if path := None if output is None else self._output(output, data, *self._policy_names(policy)):
            refuse_losing(path)
        asked = {"stakes": stakes_of(gain, loss), "per_group": per_group, "margin": margin}
        limits = {"approve_at_least": approve_at_least, "approve_at_most": approve_at_most, "seed": seed}
        request, policies = validated(Request, asked | limits), self.policies(policy)
        source = open_source(data, named.names_read, named.column_names)
        source.progress, named = progress, with_usual_id(named, source, self._usual_id)
        remedies = Remedies.model_construct(**vars(find_remedies(source, named, policies, request)))
        if remedies.chosen(choose) and path:
            remedies.save_mitigation(path, choose)
        return remedies

    def training_weights(
        self,
        data: object,
        *,
        output: StrPath | None = None,
        progress: Callable[[float], None] | None = None,
        **columns: Unpack[ColumnSettings],
    ) -> Reweighing:
        """The weight for each group and outcome under which the two are independent. `output` gets the mitigation."""
        from fairpolicy.analysis.mitigation import of_weights, save_mitigation
        from fairpolicy.analysis.reweighing import find_weights, training_columns
        from fairpolicy.evidence.sources import open_source
        from fairpolicy.evidence.tally.selection import with_usual_id

        data, named = self._data_and_columns(data, columns)
        path, named = None if output is None else self._output(output, data), training_columns(named)
        source = open_source(data, named.names_read, named.column_names)
        source.progress, named = progress, with_usual_id(named, source, self._usual_id)
        reweighing = find_weights(source, named)
        if path:
            save_mitigation(of_weights(reweighing), path)
        return reweighing

    def compare(
        self,
        before: Bundle,
        after: Bundle,
        *,
        gain: Amount = None,
        loss: Amount = None,
        policy: Policies = None,
        output: StrPath | None = None,
    ) -> Comparison:
        """Sets two bundles side by side. The policies say when outcomes are too one-sided for a figure."""
        return self.compare_all(before, [after], gain=gain, loss=loss, policy=policy, output=output)[0]

    def compare_all(
        self,
        before: Bundle,
        candidates: Sequence[Bundle],
        *,
        gain: Amount = None,
        loss: Amount = None,
        policy: Policies = None,
        output: StrPath | None = None,
    ) -> list[Comparison]:
        """Sets each of several bundles beside the same earlier one."""
        from fairpolicy.analysis.comparison import compare_evidence
        from fairpolicy.analysis.profit import stakes_of
        from fairpolicy.engine.policy.selection import strictest_needs
        from fairpolicy.evidence.metrics.summary import with_newer_gaps

        bundles, needs, stakes = [before, *candidates], strictest_needs(self.policies(policy)), stakes_of(gain, loss)
        first, *others = (with_newer_gaps(self._bundle(each)) for each in bundles)
        compared = [compare_evidence(first, each, needs, stakes) for each in others]
        return _saved(compared, None if output is None else self._output(output, *map(self._data, bundles)))

    def compare_scores(
        self,
        data: object,
        *,
        candidate: Several = None,
        gain: Amount = None,
        loss: Amount = None,
        policy: Policies = None,
        output: StrPath | None = None,
        **columns: Unpack[ColumnSettings],
    ) -> list[Comparison]:
        """Sets other scores of the same applicants beside the present decisions, with paired intervals.

        Each entry of `candidate` is COL[:MEANS][:CUTOFF]. Without a cut-off, it approves as many as are approved now.
        """
        from fairpolicy.analysis.contest.comparing import compare_scores
        from fairpolicy.analysis.contest.reading import score_columns
        from fairpolicy.analysis.profit import stakes_of
        from fairpolicy.engine.policy.selection import strictest_needs
        from fairpolicy.evidence.sources import open_source
        from fairpolicy.evidence.tally.selection import with_usual_id

        data, named = self._data_and_columns(data, columns)
        path, others = None if output is None else self._output(output, data), score_columns(candidate, named)
        # Without a present score, these only say how to read the candidates.
        named = named if named.score else named.but(score_means=None, odds=None)
        source = open_source(data, [*named.names_read, *(each.column for each in others)], named.column_names)
        named, needs = with_usual_id(named, source, self._usual_id), strictest_needs(self.policies(policy))
        return _saved(compare_scores(source, named, others, needs, stakes_of(gain, loss)), path)


def _saved(compared: Sequence[comparison.Comparison], path: Path | None) -> list[Comparison]:
    from fairpolicy.analyses import Comparison

    comparisons = [Comparison.model_construct(**vars(each)) for each in compared]
    if path and len(comparisons) != 1:
        raise SettingError("{@output} takes the trade-off of one candidate, and {count} are given", count=len(compared))
    if path:
        comparisons[0].save_mitigation(path)
    return comparisons
