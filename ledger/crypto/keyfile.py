"""The file that holds the signing key: unencrypted PKCS #8 in PEM, for its owner's eyes only."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from fairpolicy.core.errors import ReadError, WriteError
from fairpolicy.core.files import MEGABYTE, read_bytes


def read_key(path: Path) -> Ed25519PrivateKey:
    content = read_bytes(path, MEGABYTE)
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = serialization.load_pem_private_key(content, password=None)
        if isinstance(key, Ed25519PrivateKey):
            return key
    raise ReadError("is not a signing key: it should be an unencrypted Ed25519 private key in PEM", path)


def read_or_make_key(path: Path) -> Ed25519PrivateKey:
    try:
        if not path.exists():
            _make_key(path)
    except OSError as error:
        raise WriteError(f"the signing key cannot be written: {error.strerror}", path) from error
    return read_key(path)


def _make_key(path: Path) -> None:
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The file appears whole, with mode 0600. A link never replaces, so of two racing makers one wins.
    descriptor, scratch = mkstemp(dir=path.parent, prefix=".new-key-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(pem)
            file.flush()
            os.fsync(descriptor)
        with suppress(FileExistsError):
            os.link(scratch, path)
    finally:
        Path(scratch).unlink()
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
