"""The whole metric layer in one call."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from fairpolicy.core.errors import SettingError
from fairpolicy.evidence.equal_count_bins import in_equal_count_bins
from fairpolicy.evidence.holdout.confirm import confirm_held_out
from fairpolicy.evidence.holdout.ids import fingerprint_ids
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.sources.base import Progress
from fairpolicy.evidence.tally.query import FINE_BINS
from fairpolicy.evidence.tally.run import OnRare, count_applications
from fairpolicy.evidence.tally.selection import with_usual_id
from fairpolicy.evidence.tally.settings import require_complete
from fairpolicy.evidence.validation.label_direction import refuse_backwards
from fairpolicy.schemas.evidence import Evidence, ModelIdentity, Settings
from fairpolicy.schemas.split import Split


def build_evidence(
    data: object,
    settings: Settings,
    model: ModelIdentity,
    progress: Progress | None = None,
    split: Split | None = None,
    *,
    usual_id: str | None = None,
    on_rare: OnRare | None = None,
) -> Evidence:
    """Where the columns name no id, that of the split serves, or else `usual_id` if the data has such a column."""
    columns = settings.columns
    require_complete(columns)
    source = open_source(data, columns.names_read + ([split.id_column] if split else []), columns.column_names)
    source.progress = progress
    identity = source.identify()
    # NumPy loads while DuckDB starts, which leaves a core idle. An error waits for it, or a later fork would hang.
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(import_module, "fairpolicy.evidence.metrics.random_draws")
        ids = fingerprint_ids(source, split.id_column) if split else None
        if split and ids != split.held_out.ids_sha256 and not columns.count:
            columns, ids = (
                columns.but(id=columns.id or split.id_column),
                fingerprint_ids(source, split.id_column, once=True),
            )
        elif not split:
            columns = with_usual_id(columns, source, usual_id)
        among = int(split.training.counts.rows + split.held_out.counts.rows) if split else 0
        tally = count_applications(source, columns, settings.bins, on_rare, among)
    from fairpolicy.evidence.measure import measure_tally

    settings = settings.but(columns=columns)
    evidence = measure_tally(tally, settings, identity(), model)
    refuse_backwards(evidence, source.name)
    if settings.equal_count_bins:
        if not evidence.overall.reliability:
            raise SettingError("{@equal_count_bins} needs outcomes, and a score that gives probabilities")
        # The edges are not known until all scores are, and bins this fine would slow every tally.
        fine = count_applications(source, columns.but(by=None), FINE_BINS, among=among)
        evidence = evidence.but(equal_count_bins=in_equal_count_bins(fine, settings.bins))
    if split is None:
        return evidence
    # The manifest counts all rows and outcomes, and so must what is set against it.
    unselected = columns.but(where=[], booked=None, opened=None, matures_after=None)
    whole = (
        evidence
        if unselected == columns
        else measure_tally(count_applications(source, unselected.but(by=None), among=among), settings)
    )
    confirm_held_out(whole, ids, split, source.name)
    return evidence.but(data=evidence.data.but(held_out_of=split.sha256))
