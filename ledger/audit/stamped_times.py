"""The times that records give, against the timestamps of an auditor's checkpoints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from fairpolicy.core.errors import ReadError, SettingError
from fairpolicy.core.files import MEGABYTE, decode, read_bytes
from fairpolicy.core.formatting import counted
from fairpolicy.core.time import readable
from fairpolicy.ledger.crypto.signed_note import Checkpoint
from fairpolicy.ledger.log.checkpoints import stamps_of
from fairpolicy.ledger.log.records import BrokenError
from fairpolicy.schemas.records.entry import Record

LEEWAY = timedelta(minutes=10)
"""For clocks that differ, and for what is written while a checkpoint is being made."""


@dataclass
class _Contradiction:
    first: Record
    count: int = 0


class StampedTimes:
    """It is fed the records in order."""

    def __init__(self, checkpoints: Sequence[Checkpoint], authorities: Sequence[bytes]) -> None:
        stamps = [(each, stamp) for each in checkpoints for stamp in stamps_of(each)]
        self._unchecked = bool(stamps) and not authorities
        self._times: list[tuple[int, datetime | None]] = []
        """The size of each stamped checkpoint, and its time if the stamp is sound."""
        self._found: dict[tuple[int, datetime, bool], _Contradiction] = {}
        if authorities:
            from fairpolicy.ledger.crypto.timestamps import stamped_time

            if not stamps:
                raise SettingError("an authority was given, but no checkpoint that has a timestamp")
            self._times = [(it.size, stamped_time(stamp, it.note.text.encode(), authorities)) for it, stamp in stamps]

    def add(self, record: Record) -> None:
        for size, time in self._times:
            is_covered = record.index < size
            if time and (record.recorded_at - time if is_covered else time - record.recorded_at) > LEEWAY:
                self._found.setdefault((size, time, is_covered), _Contradiction(record)).count += 1

    @property
    def first_contradicted(self) -> int | None:
        return min((each.first.index for each in self._found.values()), default=None)

    def notes(self) -> Iterator[str]:
        """Raises BrokenError for a stamp that is not sound."""
        if self._unchecked:
            yield "A checkpoint has a timestamp, which was not checked: no authority's certificate was given."
        for size, time in self._times:
            if time is None:
                cause = f"the timestamp on the checkpoint of {size:,} records is not of that checkpoint,"
                raise BrokenError(f"{cause} or not by an authority whose root certificate was given")
            yield f"By the authority's timestamp, the first {counted(size, 'record')} existed by {readable(time)} UTC."

    def contradictions(self) -> list[str]:
        found = []
        for (_, time, is_covered), each in self._found.items():
            said = f"Record {each.first.index} says that it was written at {readable(each.first.recorded_at)} UTC, but"
            cause = (
                f"it existed by {readable(time)} UTC."
                if is_covered
                else f"the checkpoint stamped at {readable(time)} UTC does not hold it. It was backdated, or an old"
                " checkpoint was stamped."
            )
            found.append(f"{said} {cause}" + f" The same goes for {each.count - 1:,} more." * (each.count > 1))
        return found


def read_authorities(path: Path) -> list[bytes]:
    """The certificates in a PEM or DER file."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    content = read_bytes(path, MEGABYTE)
    try:
        if content.startswith(b"\x30\x82"):
            certificates = [x509.load_der_x509_certificate(content)]
        else:
            certificates = x509.load_pem_x509_certificates(decode(content, path).encode())
    except (ValueError, x509.InvalidVersion) as error:
        raise ReadError("is not a certificate, in PEM or DER", path) from error
    return [each.public_bytes(Encoding.DER) for each in certificates]
