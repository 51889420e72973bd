"""The whole metric layer in one call."""

from fairpolicy.evidence.holdout.confirm import confirm_held_out
from fairpolicy.evidence.sources import open_source
from fairpolicy.evidence.sources.base import Progress
from fairpolicy.evidence.tally.query import columns_read
from fairpolicy.evidence.tally.run import count_applications, require_complete
from fairpolicy.evidence.validation.label_direction import refuse_backwards
from fairpolicy.schemas.evidence import Evidence, ModelIdentity, Settings
from fairpolicy.schemas.split import Split


def build_evidence(
    data: object, settings: Settings, model: ModelIdentity, progress: Progress | None = None, split: Split | None = None
) -> Evidence:
    require_complete(settings.columns)
    source = open_source(data, columns_read(settings.columns) + ([split.id_column] if split else []))
    source.progress = progress
    identity = source.identify()
    # NumPy loads on one core while the file is hashed on another.
    from fairpolicy.evidence.measure import measure_tally

    tally = count_applications(source, settings.columns, settings.bins)
    evidence = measure_tally(tally, settings, identity(), model)
    refuse_backwards(evidence, source.name)
    return confirm_held_out(evidence, source, split) if split else evidence
