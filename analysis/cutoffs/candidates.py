"""The cut-offs that are worth putting before the engine. They are fitted to one half of the applicants."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from fairpolicy.analysis.cutoffs.constraints import Constraint
from fairpolicy.analysis.cutoffs.optimiser import best_common, best_per_group, fairest_common
from fairpolicy.analysis.cutoffs.score_histogram import Flags, Floats, Indexes, ScoreHistogram
from fairpolicy.core.errors import SettingError
from fairpolicy.schemas.results.remediation import Objective, Request

T = TypeVar("T")

_SLACKS = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16)


class Proposal(NamedTuple):
    place: int
    """The index of the common cut-off."""
    margin: float | None
    attribute: str | None = None
    own_places: tuple[tuple[int, int], ...] = ()
    """Each group that has a cut-off of its own, with that cut-off."""

    def approves(self, cells: ScoreHistogram) -> Flags:
        if self.attribute is None:
            return cells.place <= self.place
        places = np.full(len(cells.names[self.attribute]) + 1, self.place)
        for group, place in self.own_places:
            places[group] = place
        return np.asarray(cells.place <= places[cells.groups[self.attribute]])


def gains(cells: ScoreHistogram, objective: Objective, request: Request) -> Floats:
    """What is won by approving each cell, in place of declining it."""
    if objective == "changed":
        return np.asarray(np.where(cells.was_approved, 1, -1) * cells.applicants)
    if objective == "strictness":
        return np.asarray(-cells.applicants)
    good, bad = (request.stakes.gain, -request.stakes.loss) if request.stakes else (1, -1)
    return np.asarray(np.array([good, bad, 0])[cells.outcome] * cells.sums[1])


class Proposer:
    def __init__(
        self,
        fitted: ScoreHistogram,
        whole: ScoreHistogram,
        limits: Sequence[Constraint],
        objective: Objective,
        request: Request,
    ) -> None:
        self._fitted, self._whole, self._limits, self._request = fitted, whole, limits, request
        self._gains = gains(fitted, objective, request)
        self.cut_short = False

    @cached_property
    def offered(self) -> Flags:
        """The common cut-offs that approve neither nearly everyone nor nearly no one."""
        offered: Flags = self._offered(None)[0]
        if not offered.any():
            shares = f"{self._request.approve_at_least:.0%} and {self._request.approve_at_most:.0%}"
            raise SettingError(
                "no cut-off approves between {shares} of applicants: the score has too few different values."
                " Check {@score}, or widen {@approve_at_least} and {@approve_at_most}",
                shares=shares,
            )
        return offered

    def _best_common(self, margin: float) -> int | None:
        return best_common(self._fitted.running(self._gains, None)[0], self._limits, self.offered, margin)

    def common(self) -> Iterator[Proposal]:
        for place, margin in self._by_margin(self._best_common):
            yield Proposal(place, margin)

    def common_after(self, failed: float) -> Iterator[Proposal]:
        """Small steps up from a margin that was not enough. A whole standard error more can cost far too much."""
        for margin in (failed + 0.25, failed + 0.5, failed + 0.75):
            if (place := self._best_common(margin)) is not None:
                yield Proposal(place, margin)

    def fairest(self) -> Proposal:
        return Proposal(fairest_common(self._limits, self.offered), None)

    def per_group(self, attribute: str) -> Iterator[Proposal]:
        """Only this attribute's limits steer it. Whoever is in no compared group gets the common
        cut-off that approves as many in all, so that withholding one's group is neither punished nor rewarded."""
        limits = [each for each in self._limits if each.target.attribute == attribute]
        worth = self._fitted.running(self._gains, attribute)
        own = sorted({int(group) for each in limits for group in each.groups}) or list(range(len(worth) - 1))
        approvals = self._fitted.running(self._fitted.applicants, attribute)[own]
        weights = self._whole.applicants

        def proposal(places: Indexes, margin: float | None) -> Proposal:
            approved = approvals[np.arange(len(own)), places[own]].sum()
            shared = int(np.abs(approvals.sum(axis=0) - approved).argmin())
            return Proposal(shared, margin, attribute, tuple((group, int(places[group])) for group in own))

        def find(margin: float, slack: float = 0) -> Indexes | None:
            # Only if the best is to approve nearly everyone, or no one, is each group held to the range.
            for offered in (np.ones(worth.shape, dtype=bool), self._offered(attribute)):
                offered[np.setdiff1d(np.arange(len(worth)), own)] = True
                places, complete = best_per_group(worth, limits, offered, margin, slack)
                self.cut_short |= not complete
                if places is None:
                    break
                approved = proposal(places, margin).approves(self._whole)
                if self._in_range(np.array(weights[approved].sum() / weights.sum())):
                    return places
            return None

        found = [proposal(places, margin) for places, margin in self._by_margin(find)]
        misses = (proposal(places, None) for slack in _SLACKS if (places := find(0, slack)) is not None)
        yield from found or filter(None, [next(misses, None)])

    def _by_margin(self, find: Callable[[float], T | None]) -> Iterator[tuple[T, float]]:
        """The best with the margin asked for, then safer ones. Less margin only if there is no other way."""
        asked = self._request.margin
        for margin in dict.fromkeys((asked, asked / 2, 0)):
            if (found := find(margin)) is not None:
                yield found, margin
                break
        if found is not None and margin == asked:
            for margin in (asked + 1, asked + 2):
                if (found := find(margin)) is None:
                    break
                yield found, margin

    def _offered(self, attribute: str | None) -> Flags:
        approved = self._whole.running(self._whole.applicants, attribute)
        return self._in_range(approved / np.where(approved[:, -1:] > 0, approved[:, -1:], np.inf))

    def _in_range(self, rates: Floats) -> Flags:
        return (rates >= self._request.approve_at_least) & (rates <= self._request.approve_at_most)
