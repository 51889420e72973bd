"""Reading a split's manifest."""

from pathlib import Path

from fairpolicy.core.files import MEGABYTE, read_bytes
from fairpolicy.core.strict_json import parse_versioned
from fairpolicy.schemas.split import MANIFEST_FILE, Split


def read_split(path: Path) -> Split:
    """From a manifest, or from the folder that holds it."""
    path = path / MANIFEST_FILE if path.is_dir() else path
    return parse_versioned(read_bytes(path, 10 * MEGABYTE), path, Split, "a split's manifest", "fairpolicy split")
