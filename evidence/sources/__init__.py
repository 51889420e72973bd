"""Where applications are read from. Every command opens its data here."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from fairpolicy.evidence.sources.base import Source
from fairpolicy.evidence.sources.delimited import DelimitedFile
from fairpolicy.evidence.sources.embedded import Frame, ParquetFile
from fairpolicy.schemas.errors import InputError


def open_source(data: object, wanted: Sequence[str]) -> Source:
    """Opens a file or a frame. `wanted` names the columns to be read, which tell a header from a title."""
    if not isinstance(data, str | PathLike):
        return Frame(data)
    path = Path(data)
    try:
        with path.open("rb") as file:
            is_parquet = file.read(4) == b"PAR1"
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from error
    return ParquetFile(path) if is_parquet else DelimitedFile(path, wanted)
