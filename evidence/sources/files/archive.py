"""A file of applications inside a ZIP archive."""

import shutil
import zlib
from pathlib import PurePosixPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from fairpolicy.core.errors import NotFoundError, ReadError
from fairpolicy.core.formatting import listed, quoted, suggestion
from fairpolicy.evidence.sources.files.file_scan import ZIP, Stored, path_of
from fairpolicy.evidence.sources.files.folders import is_passed_over
from fairpolicy.evidence.sources.files.temp_copy import TempCopy, refuse_past_limit

_PARTS_OF_A_WORKBOOK = {"[Content_Types].xml", "mimetype"}
_ENCRYPTED = 1
_PACKED_OTHERWISE = "is a ZIP archive that is packed in a way that cannot be read. Unpack it first"


def unpacked(name: str, stored: Stored, chosen: str | None) -> tuple[str, TempCopy] | None:
    """The name and a copy of the file that is chosen, or else of the only one. None for a workbook, also a ZIP file."""
    try:
        with ZipFile(path_of(stored)) as archive:
            if _PARTS_OF_A_WORKBOOK.intersection(archive.namelist()):
                refuse_past_limit(sum(each.file_size for each in archive.infolist()), name)
                return None
            member, copy = _choose_member(archive, name, chosen), TempCopy(name)
            if member.flag_bits & _ENCRYPTED:
                raise ReadError("is a ZIP archive with a password. Unpack it first", name)
            # zipfile unpacks the other methods with no bound on memory, whatever size the archive states.
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise ReadError(_PACKED_OTHERWISE, name)
            refuse_past_limit(member.file_size, name)
            with archive.open(member) as packed, copy.writing() as file:
                shutil.copyfileobj(packed, file)
        _refuse_inner_archive(name, member.filename, copy)
    except (BadZipFile, EOFError, UnicodeDecodeError, zlib.error):
        raise ReadError("is a ZIP archive or a workbook that is damaged or cut short", name) from None
    except NotImplementedError:
        raise ReadError(_PACKED_OTHERWISE, name) from None
    return member.filename, copy


def _refuse_inner_archive(name: str, member: str, copy: TempCopy) -> None:
    with copy.path.open("rb") as file:
        if file.read(len(ZIP)) == ZIP:
            with ZipFile(file) as inner:
                if not _PARTS_OF_A_WORKBOOK.intersection(inner.namelist()):
                    raise ReadError(f"holds {quoted(member)}, which is a ZIP archive too. Unpack that first", name)


def _choose_member(archive: ZipFile, name: str, chosen: str | None) -> ZipInfo:
    members = {
        each.filename: each
        for each in archive.infolist()
        if each.file_size and not any(map(is_passed_over, PurePosixPath(each.filename).parts))
    }
    if not members:
        raise ReadError("holds no file of applications", name)
    if chosen is not None and chosen not in members:
        raise NotFoundError(f"holds no file {quoted(chosen)}. {suggestion(chosen, members)}", name)
    first = next(iter(members))
    if chosen is None and len(members) > 1:
        remedy = f"Name one after a #, as in {name}#{first}, or unpack them into a folder"
        raise ReadError(f"holds the files {listed(members)}. {remedy}", name)
    return members[chosen or first]
