"""What a reader can work out from the figures of a page, as linear algebra.

Each figure is an equation in the numbers of applicants of each kind. A count fixes a sum of them, and a rate r says
that its numerator less r times its denominator is 0. A hidden figure can be worked out exactly when its own
equation is a combination of those that are known, so only the left-hand sides matter.
"""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heapify, heappop, heappush

Equation = dict[int, int]
"""The coefficient of each unknown, by its number."""

# Arithmetic modulo a large prime is exact, and its numbers do not grow as fractions would.
_PRIME = 2**61 - 1


def combined(terms: Iterable[tuple[int, Equation]]) -> Equation:
    """The sum of some equations, each times a factor."""
    total: Equation = defaultdict(int)
    for factor, equation in terms:
        for unknown, coefficient in equation.items():
            total[unknown] += factor * coefficient
    return {unknown: coefficient % _PRIME for unknown, coefficient in total.items() if coefficient % _PRIME}


class Knowledge:
    """The equations that a reader has, and the secrets that must not follow from them."""

    def __init__(self, given: Iterable[Equation], secrets: Iterable[Equation]) -> None:
        """A secret that follows from what is given cannot be kept, and is ignored."""
        self._solved: dict[int, Equation] = {}
        """Each known equation, by its highest unknown, whose coefficient is 1."""
        self._secrets: list[Equation] = []
        """What is still unknown of each."""
        self._secrets_with: dict[int, set[int]] = defaultdict(set)
        for equation in given:
            self.learn_if_safe(equation)
        self._secrets = [rest for each in secrets if (rest := self._unknown_part(each))]
        for number, secret in enumerate(self._secrets):
            for unknown in secret:
                self._secrets_with[unknown].add(number)

    def learn_if_safe(self, equation: Equation) -> bool:
        """Adds the equation, unless a secret would then follow."""
        new = self._unknown_part(equation)
        if not new:
            return True
        pivot = max(new)
        inverse = pow(new[pivot], -1, _PRIME)
        new = {unknown: coefficient * inverse % _PRIME for unknown, coefficient in new.items()}
        touched = [number for number in self._secrets_with[pivot] if pivot in self._secrets[number]]
        if any(_is_multiple(self._secrets[number], new, pivot) for number in touched):
            return False
        self._solved[pivot] = new
        for number in touched:
            for unknown in _eliminate(self._secrets[number], new, pivot):
                self._secrets_with[unknown].add(number)
        return True

    def _unknown_part(self, equation: Equation) -> Equation:
        rest = dict(equation)
        highest_first = [-unknown for unknown in rest if unknown in self._solved]
        heapify(highest_first)
        while highest_first:
            pivot = -heappop(highest_first)
            if pivot in rest:
                for unknown in _eliminate(rest, self._solved[pivot], pivot):
                    if unknown in self._solved:
                        heappush(highest_first, -unknown)
        return rest


def _is_multiple(equation: Equation, solved: Equation, pivot: int) -> bool:
    factor = equation[pivot]
    return len(equation) == len(solved) and all(equation.get(it) == factor * solved[it] % _PRIME for it in solved)


def _eliminate(equation: Equation, solved: Equation, pivot: int) -> list[int]:
    """Takes the pivot out of the equation, in place. Returns the unknowns that this brings in."""
    factor, brought_in = equation[pivot], []
    for unknown, coefficient in solved.items():
        before = equation.get(unknown, 0)
        if after := (before - factor * coefficient) % _PRIME:
            equation[unknown] = after
            if not before:
                brought_in.append(unknown)
        else:
            del equation[unknown]
    return brought_in
