"""Saying what a file is, where it cannot be read as text."""

import codecs
import re

from fairpolicy.evidence.sources.files.file_scan import GZIP, OLD_WORKBOOK, PARQUET, SAS, SAS_TRANSPORT, ZIP

_CONTROL = re.compile(b"[\x01-\x08\x0e-\x19]")
_SAVE_AS_UTF8 = "Convert it to UTF-8, or export it so"
_ARCHIVES = {
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): "a bzip2",
    (b"\xfd7zXZ\0",): "an xz",
    (b"\x28\xb5\x2f\xfd",): "a Zstandard",
    (b"7z\xbc\xaf\x27\x1c",): "a 7-Zip",
    (b"Rar!\x1a\x07",): "a RAR",
}
_TAR, _TAR_AT = (b"ustar\0", b"ustar  \0"), 257


def why_not_text(head: bytes) -> str | None:
    """None if a file that begins so, once gzip is undone, may be text in an encoding that is read."""
    if head.startswith((GZIP, OLD_WORKBOOK, PARQUET, SAS, SAS_TRANSPORT, ZIP)):
        return "is a gzip file that holds no text, but a file of another kind. Unpack it first"
    kind = next((name for starts, name in _ARCHIVES.items() if head.startswith(starts)), None)
    if kind or head.startswith(_TAR, _TAR_AT):
        return f"is {kind or 'a tar'} archive, which is not read. Unpack it first"
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return f"is text in UTF-32. {_SAVE_AS_UTF8}"
    if head.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return None
    if not head.isascii() and _is_ebcdic(head[:4096]):
        return f"is text in EBCDIC, as mainframes write it, and does not say in which code page. {_SAVE_AS_UTF8}"
    if b"\0" in head and _is_binary(head.lstrip(b"\0")):
        return "is not text in UTF-8, UTF-16 or Windows-1252, nor a Parquet, Excel, SAS, gzip or ZIP file"
    return None


def _is_ebcdic(head: bytes) -> bool:
    """Its code pages agree on letters, digits and spaces. The spaces, commas and digits of ASCII are its controls."""
    text = re.sub("[\0\t\n\r\x85\x8e]", "", head.decode("cp037"))
    usual, unusual = len(re.findall("[A-Za-z0-9 ]", text)), len(re.findall("[^ -~]", text))
    return 2 * usual > len(text) > 20 * unusual


def _is_binary(head: bytes) -> bool:
    """Or UTF-16 without its mark, which has a NUL beside every letter."""
    return len(_CONTROL.findall(head)) > len(head) // 100 or not any(head[1:16:2])
