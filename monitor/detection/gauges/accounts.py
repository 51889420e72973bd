"""Running accounts (CUSUM) of the approvals by which a group falls short of what a limit allows. No I/O.

At each tick, a group b and a reference a, with n applicants and the rate r, add

    na nb / (na + nb) x (factor x ra - rb - allowance - slack)

to a slow account, which has no slack, and to a fast one. An account starts again when it falls to 0, or to a full
account below its peak. A group is in breach when the fullest of its accounts is full, and at a new peak.

Balances are whole thousandths, so that where a run stops cannot change them.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fairpolicy.monitor.detection.running_totals import Floats, Positions
from fairpolicy.schemas.records.monitoring import Account

THOUSANDTHS = 1000
SLOW, FAST = 0, 1
SLACK = (0, 0.3)
"""By speed, as a share of the room that the limit leaves."""
SIZE = (0.74, 0.28)
"""By speed, in units of (standard errors squared) x variance / room. At 6, 80% approved and 0.10, that is 56 and 21."""


class Entries(NamedTuple):
    """For one group, by speed, tick and reference: what each tick adds, and the balance that is full."""

    amounts: Floats
    full: Floats


class Breach(NamedTuple):
    """A group whose fullest account is full, and at a new peak."""

    onset: int
    group: int
    reference: int


class GroupAccounts:
    """One group's accounts against every reference, through a run of ticks."""

    def __init__(self, group: int, entries: Entries, starts: Positions, opening: dict[tuple[int, int], Account]):
        """`starts` has the time at which each tick's period begins. `opening` is by speed and reference."""
        self._group, self._entries, self._starts, self._opening = group, entries, starts, opening
        self._histories: dict[tuple[int, int], list[Account]] = {}
        totals = entries.amounts.cumsum(axis=1)
        for (speed, reference), account in opening.items():
            totals[speed, :, reference] += account.balance
        # An account that starts again only at 0 is never lower than the true one, and needs no loop.
        self._at_most = totals - np.minimum.accumulate(np.minimum(totals, 0), axis=1)

    def history(self, speed: int, reference: int) -> list[Account]:
        """After each tick."""
        if (speed, reference) not in self._histories:
            self._histories[speed, reference] = list(self._follow(speed, reference, 0, len(self._starts)))
        return self._histories[speed, reference]

    def after(self, tick: int) -> dict[tuple[int, int], Account]:
        """Those above 0."""
        found = {}
        for speed, reference in np.argwhere(self._at_most[:, tick] > 0).tolist():
            empty = np.flatnonzero(self._at_most[speed, :tick, reference] == 0)
            *_, account = self._follow(speed, reference, int(empty[-1]) + 1 if len(empty) else 0, tick + 1)
            if account.balance:
                found[speed, reference] = account
        return found

    def breaches(self) -> Iterator[tuple[int, Breach]]:
        """Each with its tick."""
        amounts, full = self._entries
        candidates: dict[int, list[tuple[int, int]]] = {}
        for speed, tick, reference in np.argwhere(self._at_most >= full).tolist():
            candidates.setdefault(tick, []).append((speed, reference))
        for tick, keys in candidates.items():
            share, speed, reference = max(
                (self.history(speed, reference)[tick].balance / full[speed, tick, reference], speed, reference)
                for speed, reference in keys
            )
            history = self.history(speed, reference)
            account, before = history[tick], history[tick - 1] if tick else self._opening.get((speed, reference))
            if share >= 1 and amounts[speed, tick, reference] > 0 and account.balance > (before.peak if before else 0):
                yield tick, Breach(account.onset, self._group, reference)

    def _follow(self, speed: int, reference: int, first: int, end: int) -> Iterable[Account]:
        amounts, full = (each[speed, first:end, reference].tolist() for each in self._entries)
        opening = Account() if first else self._opening.get((speed, reference), Account())
        return follow(opening, amounts, full, self._starts[first:end].tolist())


def days_running(amounts: list[float], full: float, allowed: int) -> int:
    """For how many whole days an account of their `amounts` has run, if it was full `allowed` days ago and has grown.

    Healthy hours cannot start such an account again, however busy they are. Otherwise 0.
    """
    accounts = list(follow(Account(), amounts, [full] * len(amounts), list(range(len(amounts)))))
    if len(accounts) <= allowed:
        return 0
    then, before, now = accounts[-1 - allowed], accounts[-2], accounts[-1]
    has_grown = then.balance >= full and now.balance > before.peak and now.onset == then.onset
    return len(accounts) - now.onset if has_grown else 0


def follow(opening: Account, amounts: list[float], full: list[float], starts: list[int]) -> Iterator[Account]:
    """The account after each tick."""
    account = opening
    empty = Account()
    for amount, size, start in zip(amounts, full, starts, strict=True):
        balance = account.balance + int(amount)
        if balance <= 0 or (amount < 0 and balance <= account.peak - size):
            account = empty
        else:
            account = Account(balance, max(account.peak, balance), account.onset if account.balance else start)
        yield account
