"""Training weights under which the outcome is independent of the group (Kamiran and Calders, 2012)."""

import numpy as np

from fairpolicy.evidence.counting import count_applications
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally import reading_order
from fairpolicy.evidence.totals import BAD, GOOD, Totals, among
from fairpolicy.remediation.cells import Floats
from fairpolicy.schemas.columns import Columns, Grouping
from fairpolicy.schemas.errors import InputError, Problem, quoted
from fairpolicy.schemas.remediation import Reweighing, Weight

_OUTCOMES = {"good": GOOD, "bad": BAD}


def kamiran_calders(counts: Floats) -> Floats:
    """From counts by group and outcome: the count to expect if the two were independent, over the count seen.

    The last row is for those whose group is not known. They count in the totals, and keep a weight of 1.
    """
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / counts.sum()
    weights: Floats = expected / np.where(counts > 0, counts, np.nan)
    weights[-1] = 1
    return weights


def training_columns(columns: Columns) -> Columns:
    """Several attributes are crossed. Training data has no decision, so the outcome stands in for one."""
    if not columns.has_outcomes:
        raise InputError("reweighing needs the outcome: give --good-payer COL=VALUE")
    if columns.group_probabilities:
        raise InputError("reweighing needs each applicant's group, not its probability: give --group COL")
    parts = {part.column: part for grouping in columns.groupings for part in grouping.parts}
    crossed = [Grouping(tuple(parts.values()))] if len(columns.groups) > 1 else []
    return columns.but(
        approved=columns.good_payer,
        declined=columns.bad_payer,
        score=None,
        score_means=None,
        cutoff=None,
        weight_means="sample" if columns.weight else None,
        groups=[_spelt(each) for each in crossed] or columns.groups,
    )


def _spelt(grouping: Grouping) -> str:
    parts = (f"{column}:{','.join(map(repr, edges))}" if edges else column for column, edges in grouping.parts)
    return "+".join('"' + each.replace('"', '""') + '"' for each in parts)


def find_weights(source: Source, columns: Columns) -> Reweighing:
    """`columns` are those that `training_columns` gives."""
    identity = source.identify()
    try:
        tally = count_applications(source, columns)
    except InputError as error:
        raise InputError(map(_about_outcomes, error.problems)) from None
    [(attribute, groups)] = tally.attributes.items()
    names = sorted(filter(None, groups), key=reading_order)
    totals = [Totals.of(groups[name].cells() if name in groups else []) for name in (*names, None)]
    counts = np.array([[among(each.weight, kinds) for kinds in _OUTCOMES.values()] for each in totals], dtype=float)
    if len(names) < 2 or not counts.sum(axis=0).all():
        raise InputError("reweighing needs at least two groups, and both good and bad payers", source.name)

    weights, notes = [], []
    for name, each, row in zip(names, totals, kamiran_calders(counts), strict=False):
        for (outcome, kinds), weight in zip(_OUTCOMES.items(), row, strict=True):
            if np.isnan(weight):
                notes.append(f"{quoted(name)} has no {outcome} payer, so no weight can balance it.")
            else:
                cell = {"group": name, "outcome": outcome, "applicants": among(each.rows, kinds), "weight": weight}
                weights.append(Weight.model_validate(cell))
    if unknown := sum(totals[-1].rows):
        notes.append(f"{attribute} is not known for {unknown:,.0f} applicants, who keep a weight of 1.")
    if tally.left_out:
        notes.append("Rows with no outcome are left out.")
    return Reweighing(data=identity(), attribute=attribute, weights=weights, notes=notes)


def _about_outcomes(problem: Problem) -> Problem:
    cause = problem.cause.replace("--approved", "--good-payer").replace("--declined", "--bad-payer")
    if cause.startswith("has no application with a decision"):
        cause = "has no application with an outcome"
    return problem._replace(cause=cause)
