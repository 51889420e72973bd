"""The figures by group within each segment, such as a product."""

from collections.abc import Callable, Iterable, Iterator

from fairpolicy.core.formatting import counted
from fairpolicy.reports.context.release import ReleaseContext
from fairpolicy.reports.render.blocks import Block, Heading, Paragraph, Table
from fairpolicy.reports.sections import groups
from fairpolicy.reports.suppression.figures import TOO_FEW
from fairpolicy.reports.suppression.redacted_view import RedactedEvidence
from fairpolicy.schemas.evidence import Evidence


def title(evidence: Evidence) -> str:
    column = evidence.settings.columns.segment_column
    return f"Segments by {column.column}" if column else "Segments"


def by_segment(release: ReleaseContext) -> Iterator[Block]:
    def blocks(shown: RedactedEvidence) -> Iterator[Block]:
        yield from groups.decisions(shown)
        yield from groups.outcomes(shown, release.needs)
        yield from groups.calibration(shown, release.needs)
        yield from groups.support(shown, release.policies)

    return _each_segment(release, blocks)


def composition(release: ReleaseContext) -> Iterator[Block]:
    return _each_segment(
        release,
        lambda shown: groups.support(shown, release.policies) if shown.has_outcomes else groups.decisions(shown),
    )


def _each_segment(release: ReleaseContext, blocks: Callable[[RedactedEvidence], Iterable[Block]]) -> Iterator[Block]:
    """Only the tables: the page has explained them already."""
    segments = release.shown.segments
    large = {name: each for name, each in segments.items() if not each.everybody.is_small}
    for name, shown in large.items():
        yield Heading(f"Segment: {name}")
        yield from (each for each in blocks(shown) if isinstance(each, Table))
    if small := len(segments) - len(large):
        yield Paragraph(f"Not shown or named: {counted(small, 'segment')} of {TOO_FEW} applicants.", "aside")
