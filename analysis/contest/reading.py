"""Reading the applicants, with the columns of scores that a user brings."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, get_args

import numpy as np

from fairpolicy.analysis.comparison import is_one_sided
from fairpolicy.analysis.contest.entrants import Applicants, Score, only
from fairpolicy.analysis.row_reading import read_rows
from fairpolicy.analysis.rows import Categories, require_settings
from fairpolicy.core.errors import DataError, LimitError, SettingError
from fairpolicy.core.formatting import quoted
from fairpolicy.engine.messages.caveats import notes_on_evidence
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.tally.run import count_applications
from fairpolicy.evidence.validation.label_direction import refuse_backwards
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns, GroupColumn, ScoreMeans, Selection
from fairpolicy.schemas.evidence import Settings
from fairpolicy.schemas.policy import EvidenceNeeds

MOST_SCORE_COLUMNS = 50


class ScoreColumn(NamedTuple):
    column: str
    means: ScoreMeans
    odds: str | None = None
    cutoff: float | None = None


def score_columns(texts: str | Iterable[str] | None, columns: Columns) -> list[ScoreColumn]:
    """From COL[:MEANS][:CUTOFF], or several names with commas. Without MEANS, a score is read as `columns` say."""
    given = [texts] if isinstance(texts, str) else texts or ()
    each_alone = (it for text in given for it in ([text] if ":" in text else Selection.parse(f"_={text}").values))
    found = list(dict.fromkeys(_score_column(text, columns) for text in each_alone))
    if len(found) > MOST_SCORE_COLUMNS:
        raise LimitError(f"{len(found):,} columns of scores are named; the limit is {MOST_SCORE_COLUMNS}")
    return found


def _score_column(text: str, columns: Columns) -> ScoreColumn:
    parts, cutoff, means, odds = [each.strip() for each in text.split(":")], None, columns.score_means, columns.odds
    if len(parts) > 1:
        with suppress(ValueError):
            cutoff = float(parts[-1].replace(",", "."))
            parts.pop()
    for each in get_args(ScoreMeans):
        if len(parts) > 1 and parts[-1].lower() == each:
            parts, means, odds = parts[:-1], each, None
    name = ":".join(parts)
    if means is None:
        raise SettingError(
            "say what the score {name!q} means: {@candidate:{name}:default}, repay, points or risk", name=name
        )
    if cutoff is not None and not (0 <= cutoff <= 1 if means in ("repay", "default") else np.isfinite(cutoff)):
        raise SettingError("the cut-off in {text!q} is out of the score's range", text=text)
    return ScoreColumn(name, means, odds, cutoff)


class Reading(NamedTuple):
    applicants: Applicants
    present: Score | None
    brought: list[Score]
    notes: list[Note]


def read_applicants(
    source: Source,
    columns: Columns,
    needs: EvidenceNeeds,
    brought: Sequence[ScoreColumn],
    features: Sequence[GroupColumn] = (),
    *,
    decisions: bool,
) -> Reading:
    """With `decisions`, the present ones are compared as they are. Without, the present score must decide anew."""
    if columns.count:
        raise SettingError("scores are compared applicant by applicant, so a table with {@count} cannot be used")
    wanted = [*features, *dict.fromkeys(GroupColumn(each.column) for each in brought)]
    require_settings(columns, wanted, decisions=decisions)
    source.require([*columns.names_read, *(each.column for each in wanted)])
    tally = count_applications(source, columns)
    as_given = measure_tally(tally, Settings(columns=columns))
    refuse_backwards(as_given, source.name)
    # One attribute does for these checks, and one without bands needs no query of its own.
    plainest = sorted(columns.groupings, key=lambda each: any(part.edges for part in each.parts))[:1]
    lean = columns.but(groups=[*map(str, plainest)], group_probabilities=[]) if plainest else columns
    for each in brought:
        # Counted like any score, so that a stray value or a score that runs backwards is refused in the same words.
        alone = lean.but(score=each.column, score_means=each.means, odds=each.odds, cutoff=None, by=None)
        refuse_backwards(measure_tally(count_applications(source, alone), Settings(columns=alone)), source.name)
    rows = read_rows(source, columns, tally, wanted)

    def numbers(name: str) -> np.ndarray:
        if isinstance(values := rows.features[name], Categories):
            raise DataError("holds text, where a score should be", source.name, f"column {quoted(name)}")
        return values.astype(float)

    needed = [numbers(each.column) for each in brought] + ([] if decisions or rows.score is None else [rows.score])
    scored = np.ones(len(rows), bool)
    for values in needed:
        scored &= np.isfinite(values)
    if not scored.any():
        raise DataError("has no applicant with all of the scores", source.name)
    rows, notes = only(rows, scored), list(notes_on_evidence(as_given))
    if lacking := int((~scored).sum()):
        notes.append(Note.of("not-scored-by-all", rows=lacking))
    if rows.share < 1:
        notes.append(Note.of("sampled-rows", rows=len(rows), share=rows.share))
    present = None
    if columns.score and columns.score_means and rows.score is not None:
        present = Score(columns.score, rows.score, columns.score_means, columns.odds)
    scores = [Score(each.column, numbers(each.column), each.means, each.odds) for each in brought]
    one_sided = columns.has_decisions and is_one_sided(as_given, needs)
    return Reading(Applicants(rows, columns, tally, needs, one_sided), present, scores, notes)
