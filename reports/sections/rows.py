"""Which rows were measured, and which were left out."""

from collections.abc import Iterator

from fairpolicy.core.formatting import count
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.messages.caveats import notes_on_evidence
from fairpolicy.reports.render.blocks import Block, Paragraph, Table, TableColumn
from fairpolicy.reports.suppression.figures import TOO_FEW, too_few
from fairpolicy.schemas.evidence import REPEATS, Evidence


def selection(evidence: Evidence) -> Iterator[Block]:
    """At the top of a page, so that nobody takes it to be about all of the data."""
    sentences = [in_words(each) for each in notes_on_evidence(evidence) if each.code == "only-where"]
    if evidence.settings.columns.id and _has_repeats(evidence):
        sentences.append("An applicant with several rows counts once, so the other rows are left out.")
    if sentences:
        yield Paragraph(" ".join(sentences), "notice")


def _has_repeats(evidence: Evidence) -> bool:
    return any(each.reason == REPEATS for each in evidence.rows.left_out)


def rows_used(evidence: Evidence) -> Table:
    def amount(rows: float) -> str:
        return TOO_FEW if too_few(rows) else count(rows)

    rows = evidence.rows
    lines = [["Read", amount(rows.read)], *([f"Left out: {each.reason}", amount(each.rows)] for each in rows.left_out)]
    columns = [TableColumn("Rows", "text"), TableColumn("Number")]
    note = "" if rows.left_out else "No row was left out."
    return Table("Rows read and used", columns, lines, ["Used", amount(rows.used)], note, "narrow")
