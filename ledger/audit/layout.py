"""The files of an export, which is a ZIP archive, and the limits past which none is written or read."""

import re

from fairpolicy.core.files import MEGABYTE

RECORDS = "records.jsonl"
"""Each line is the signed bytes of one record."""
SIGNATURES = "signatures.jsonl"
"""Line for line, the record's index, its signature and, in a partial export, its inclusion proof."""
LEAVES = "leaves.txt"
"""In a partial export, the hash of every record of the ledger, so that any checkpoint can be checked."""
CHECKPOINT = "checkpoint.txt"
SPREADSHEET = "records.csv"
INSTRUCTIONS = "README.txt"
MANIFEST = "manifest.dsse.json"
STORED = "files/"
INDEX, PAGES = "index.html", "pages/"
POLICIES = "policies.json"
"""By model, those that were configured when the export was made. Absent where all are adopted, and so recorded."""

MOST_BYTES = 20_000 * MEGABYTE
"""Of all files together, unpacked."""
MOST_FILES = 500_000
MOST_MANIFEST_BYTES = 150 * MEGABYTE
LIMITS = f"the limit of {MOST_BYTES // MEGABYTE // 1000} GB unpacked, or of {MOST_FILES:,} files"

_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,8}\Z")


def stored_path(name: str, digest: str) -> str:
    """Where an export keeps a record's file: under its hash, with an ending by which it can be opened."""
    suffix = _SUFFIX.search(name)
    return f"{STORED}{digest}{suffix[0].lower() if suffix else ''}"
