"""Reading small files within a size limit, and writing files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairpolicy.core.errors import LimitError, ReadError, WriteError

MEGABYTE = 1_000_000
_OUR_ENDINGS = (".json", ".yaml", ".html", ".md")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise ReadError(f"cannot be read: {error.strerror}", path) from error
    if len(content) > most:
        raise LimitError(f"is larger than the limit of {most / MEGABYTE:g} MB", path)
    return content


def encoding_of(content: bytes, file: object) -> str:
    """Which of UTF-8, UTF-16 and Windows-1252 some text was saved in."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=9)
    possible = {name for match in matches for name in match.could_be_from_charset}
    if not possible:
        raise ReadError("is not text in UTF-8, UTF-16 or Windows-1252", file)
    # Windows-1252 can decode nearly anything, but text in it is next to never valid UTF-8.
    return min(possible, key=_ENCODINGS.index)


def decode(content: bytes, file: object) -> str:
    # Loading the detector costs a tenth of a check, and ASCII has no need of it.
    return content.decode("ascii" if content.isascii() else encoding_of(content, file)).removeprefix("\ufeff")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch file that takes the place of `path` only if the block completes."""
    if path.exists() and not path.is_file():
        raise WriteError("cannot be written: it is not a regular file", path)
    target = path.resolve()
    scratch = target.with_name(f".{target.name}.{os.urandom(4).hex()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(f"cannot be written: {error.strerror}", path) from error


@contextmanager
def new_files(folder: Path) -> Iterator[Path]:
    """Yields a scratch folder whose files move into `folder` if the block completes and none would replace another."""
    import filecmp

    from fairpolicy.core.scratch import remove_abandoned, scratch_folder

    try:
        parent = folder.resolve().parent
        parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned(parent)
        with scratch_folder(folder if folder.is_dir() else parent) as scratch:
            yield scratch
            moves = {made: folder / made.name for made in sorted(scratch.iterdir())}
            for made, target in moves.items():
                if target.exists() and not filecmp.cmp(made, target, shallow=False):
                    raise WriteError("exists, and would be lost. Write to another folder", target)
            folder.mkdir(exist_ok=True)
            for made, target in moves.items():
                made.replace(target)
    except OSError as error:
        raise WriteError(f"cannot be written: {error.strerror}", folder) from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def refuse_overwriting(output: Path, *inputs: str | Path) -> None:
    """An input may also be given as book.xlsx#Sheet or sqlite:///bank.db#table, or be a folder of data files."""
    if not output.exists():
        return
    for each in map(str, inputs):
        bare = each.rpartition(":///")[2]
        # os.path says no, where pathlib raises, for a text that cannot be a path.
        paths = [Path(name) for name in (each, bare.partition("#")[0], bare.rpartition("#")[0]) if os.path.exists(name)]  # noqa: PTH110
        is_within = output.suffix not in _OUR_ENDINGS and any(
            output.resolve().is_relative_to(path.resolve()) for path in paths
        )
        if is_within or any(map(output.samefile, paths)):
            raise WriteError("is an input of this command, and would be lost. Write to another file", output)
