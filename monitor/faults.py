"""One model's error does not stop the others."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from fairpolicy.core.errors import InputError, Problem
from fairpolicy.schemas.results.monitoring import MonitorRun

T = TypeVar("T")
R = TypeVar("R")


class Faults:
    """The errors that were put aside, to be told once the rest is done."""

    def __init__(self) -> None:
        self.errors: list[InputError] = []

    def each(self, step: Callable[[T], R], models: Iterable[T]) -> list[R]:
        """What a step gives for the models that it works for. Raises if there is none."""
        done = []
        for model in models:
            try:
                done.append(step(model))
            except InputError as error:
                self.errors.append(error)
        if not done:
            problems = self._problems()
            raise self.errors[0] if len(problems) == len(self.errors[0].problems) else InputError(problems)
        return done

    def told_in(self, run: MonitorRun) -> MonitorRun:
        return run.but(log_problems=[*run.log_problems, *self._problems()])

    def _problems(self) -> list[Problem]:
        """A fault in a setting that models share is told once."""
        return InputError(problem for error in self.errors for problem in error.problems).problems
