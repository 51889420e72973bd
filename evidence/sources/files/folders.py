"""Which files of a folder hold applications, and the columns that the names of folders hold."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from fairpolicy.evidence.sources.files.tables import live_files

# What is not listed here is read, and refused if it holds no applications: no file is passed over in silence.
_NOT_DATA = (".md", ".yaml", ".yml", ".html", ".pdf", ".sha256", ".crc", ".tmp", ".part")
_OF_A_TABLE = {"_delta_log", ".hoodie", "metadata"}


def is_passed_over(name: str) -> bool:
    return name.startswith((".", "_", "~$")) or name.lower().endswith(_NOT_DATA)


def files_in(folder: Path, *, is_top: bool = True) -> list[Path]:
    """The files of applications in a folder and below it, in the order of their names."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    may_be_table = is_top or any(entry.name in _OF_A_TABLE for entry in entries)
    if may_be_table and (live := live_files(folder, is_top=is_top)) is not None:
        return live
    found = []
    for entry in entries:
        if is_passed_over(entry.name):
            continue
        if entry.is_dir():
            found += files_in(folder / entry.name, is_top=False)
        elif entry.stat().st_size and not _is_our_own(entry):
            found.append(folder / entry.name)
    return found


def _is_our_own(entry: os.DirEntry[str]) -> bool:
    if not entry.name.endswith(".json"):
        return False
    with Path(entry).open("rb") as file:
        return b'"format": "fairpolicy-' in file.read(200)


def partitions_of(path: str) -> Iterator[tuple[str, str | None]]:
    """Spark and Hive keep a column in the names of folders, such as sex=female."""
    for folder in path.split(os.sep)[:-1]:  # noqa: PTH206 (pathlib is slow for thousands of files)
        name, equals, value = folder.partition("=")
        if equals:
            yield name, None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
