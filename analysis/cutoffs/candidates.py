"""The cut-offs that are worth putting before the engine."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairpolicy.analysis.cutoffs.constraints import Constraint
from fairpolicy.analysis.cutoffs.optimiser import best_common, best_per_group, fairest_common
from fairpolicy.analysis.cutoffs.score_histogram import Flags, Floats, Histograms, Indexes, ScoreHistogram
from fairpolicy.core.errors import SettingError
from fairpolicy.schemas.results.remediation import Objective, Request

_SLACKS = (0.005, 0.01, 0.02, 0.04, 0.08, 0.16)


class Proposal(NamedTuple):
    place: int
    """The index of the common cut-off."""
    own_places: tuple[tuple[int, int], ...] = ()
    """Each group that has a cut-off of its own, with that cut-off."""

    def approves(self, cells: ScoreHistogram) -> Flags:
        own = dict(self.own_places)
        places = np.array([own.get(group, self.place) for group in range(cells.deciding_group.max() + 1)])
        return np.asarray(cells.place <= places[cells.deciding_group])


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
        self, histograms: Histograms, limits: Sequence[Constraint], objective: Objective, request: Request
    ) -> None:
        self._histograms, self._limits, self._objective, self._request = histograms, limits, objective, request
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

    def common(self, margin: float) -> Proposal | None:
        """The best cut-off that keeps every limit with this margin."""
        place = best_common(self._worth(None)[0], self._limits, self.offered, margin)
        return None if place is None else Proposal(place)

    def nearest_common(self) -> Iterator[Proposal]:
        yield Proposal(fairest_common(self._limits, self.offered))

    def per_group(self, margin: float, slack: float = 0) -> Proposal | None:
        """Only that attribute's limits steer it. Whoever is in no compared group gets the common
        cut-off that approves as many in all, so that withholding one's group is neither punished nor rewarded."""
        attribute = self._request.per_group
        cells, worth = self._histograms[attribute], self._worth(attribute)
        limits = [each for each in self._limits if each.target.attribute == attribute]
        own = sorted({int(group) for each in limits for group in each.groups}) or list(range(len(cells.names)))
        approvals = cells.running(cells.applicants)[own]

        def proposal(places: Indexes) -> Proposal:
            approved = approvals[np.arange(len(own)), places[own]].sum()
            shared = int(np.abs(approvals.sum(axis=0) - approved).argmin())
            return Proposal(shared, tuple((group, int(places[group])) for group in own))

        # Only if the best is to approve nearly everyone, or no one, is each group held to the range.
        for offered in (np.ones(worth.shape, dtype=bool), self._offered(attribute)):
            offered[np.setdiff1d(np.arange(len(worth)), own)] = True
            places, complete = best_per_group(worth, limits, offered, margin, slack)
            self.cut_short |= not complete
            if places is None or not own:
                break
            approved = proposal(places).approves(cells)
            if self._in_range(np.array(cells.applicants[approved].sum() / cells.applicants.sum())):
                return proposal(places)
        return None

    def nearest_per_group(self) -> Iterator[Proposal]:
        return filter(None, (self.per_group(0, slack) for slack in (0, *_SLACKS)))

    def _worth(self, attribute: str | None) -> Floats:
        cells = self._histograms[attribute]
        return cells.running(gains(cells, self._objective, self._request))

    def _offered(self, attribute: str | None) -> Flags:
        cells = self._histograms[attribute]
        approved = cells.running(cells.applicants)
        return self._in_range(approved / np.where(approved[:, -1:] > 0, approved[:, -1:], np.inf))

    def _in_range(self, rates: Floats) -> Flags:
        return (rates >= self._request.approve_at_least) & (rates <= self._request.approve_at_most)
