"""Evidence and verdicts as a notebook sees them."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

from pydantic import Field, InstanceOf
from pydantic.json_schema import SkipJsonSchema

from fairpolicy.core.errors import Problem
from fairpolicy.core.escaping import printable
from fairpolicy.core.files import write_text
from fairpolicy.core.formatting import counted
from fairpolicy.core.messages import as_argument
from fairpolicy.engine.messages import verdict as summary
from fairpolicy.engine.messages.findings import findings
from fairpolicy.engine.messages.headline import headline
from fairpolicy.evidence.bundle import evidence_json, read_evidence
from fairpolicy.evidence.metrics.registry import MEASURES
from fairpolicy.schemas import evidence, verdict
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.results.rare_value import RareValue
from fairpolicy.schemas.verdict import HasOutcome

if TYPE_CHECKING:
    import pandas as pd


def _frame(rows: list[dict[str, Any]], index: list[str], columns: list[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=index + columns).set_index(index)


def _ends(interval: tuple[float, float] | None) -> dict[str, float]:
    return {"low": interval[0], "high": interval[1]} if interval else {}


class Evidence(evidence.Evidence):
    """An evidence bundle, with its figures as frames."""

    rare_values: SkipJsonSchema[list[RareValue]] = Field(default=[], exclude=True)
    """Where the data has the labels that are stored as "rare value 1" and so on. The file does not keep this."""
    not_held_out: SkipJsonSchema[InstanceOf[Problem] | None] = Field(default=None, exclude=True)
    """Why the data is not the held-out side of the version's registered split. The file does not keep this."""

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        return cast(Self, cls.model_construct(**vars(read_evidence(Path(path)))))

    def save(self, path: str | PathLike[str]) -> None:
        write_text(Path(path), evidence_json(self))

    @property
    def by_group(self) -> "pd.DataFrame":
        """Counts and metrics, by attribute and group. A metric that cannot be computed is NaN."""
        rows = [
            {"attribute": attribute.name, "group": group.name, "ece_noise_floor": group.ece_noise_floor}
            | vars(group.counts)
            | {measure: figure.value for measure, figure in group.metrics.items()}
            for attribute in self.attributes
            for group in attribute.groups
        ]
        columns = [*evidence.Counts.model_fields, *MEASURES, "ece_noise_floor"]
        return _frame(rows, ["attribute", "group"], columns).astype({"ece_noise_floor": float})

    @property
    def intervals(self) -> "pd.DataFrame":
        """Each group's metrics with their 95% intervals."""
        rows = [
            {"attribute": attribute.name, "group": group.name, "metric": name, "value": each.value}
            | _ends(each.interval)
            for attribute in self.attributes
            for group in attribute.groups
            for name, each in group.metrics.items()
        ]
        return _frame(rows, ["attribute", "group", "metric"], ["value", "low", "high"])

    @property
    def gaps(self) -> "pd.DataFrame":
        """Each attribute's gaps, with their 95% intervals and worst pairs."""
        rows = [
            {"attribute": attribute.name, "metric": name, "value": gap.value}
            | _ends(gap.interval)
            | {"disadvantaged": gap.groups[0], "compared_with": gap.groups[1]}
            for attribute in self.attributes
            for name, gap in attribute.gaps.items()
        ]
        return _frame(rows, ["attribute", "metric"], ["value", "low", "high", "disadvantaged", "compared_with"])

    def __repr__(self) -> str:
        names = ", ".join(attribute.name for attribute in self.attributes)
        opening = f"Evidence on {counted(self.rows.used, 'applicant')} from {self.data.source}, by {names}"
        return "\n".join(map(printable, [opening, *(each.text(as_argument) for each in self.rare_values)]))

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from html import escape

        figures = self.by_group.dropna(axis="columns", how="all").round(3)
        return f"<p>{escape(repr(self))}</p>{figures.to_html(na_rep='')}"


class Verdict(HasOutcome, verdict.Verdict):
    """A verdict. It is true only if it is a pass."""

    record: SkipJsonSchema[int | None] = Field(default=None, exclude=True)
    """Its number in the ledger, if it was recorded."""
    columns: SkipJsonSchema[Columns | None] = Field(default=None, exclude=True)
    """Those with which its evidence was measured."""

    @property
    def _in_python(self) -> verdict.Verdict:
        return summary.reworded(self, as_argument)

    @property
    def by_rule(self) -> "pd.DataFrame":
        """The results, by rule and attribute and, where the evidence has segments, by segment."""
        rows = [
            vars(it) | _ends(it.interval) | {"attribute": it.attribute or "", "segment": it.segment or ""}
            for it in self._in_python.results
        ]
        columns = ["outcome", "value", "limit", "low", "high", "marginal", "warning", "groups", "message"]
        columns += ["linear_value"] * any(each.linear_value is not None for each in self.results)
        return _frame(rows, ["rule", "attribute"] + ["segment"] * any(each.segment for each in self.results), columns)

    def _sentences(self) -> list[str]:
        explained = [
            f"{heading}: {each.names}. {each.text}"
            for heading, entries in findings(self, as_argument).items()
            for each in entries
        ]
        opening = f"{self.outcome.upper()}: {headline(self)} {summary.against_policies(self)}"
        return [opening, *explained, *summary.loosening_sentences(self), *self._in_python.notes]

    def __repr__(self) -> str:
        return "\n".join(map(printable, self._sentences()))

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from html import escape

        opening, *rest = map(escape, self._sentences())
        rows = [dict(zip(summary.RESULT_HEADER, each, strict=True)) for each in summary.result_rows(self)]
        results = _frame(rows, list(summary.RESULT_HEADER[:2]), list(summary.RESULT_HEADER[2:]))
        return f"<p><b>{opening}</b></p><ul>{''.join(f'<li>{each}</li>' for each in rest)}</ul>{results.to_html()}"
