"""Public vectors, and other people's implementations of the same formats."""

import json
import os
import shutil
import struct
import subprocess
from base64 import b64decode
from datetime import UTC, datetime
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st
from ledgers import add_notes, save, succeed, unzip
from running import need, shared

from fairpolicy.ledger.crypto.dsse import Envelope, signed_bytes
from fairpolicy.ledger.crypto.merkle import Frontier, Tree, is_included, leaf_hash
from fairpolicy.ledger.crypto.signed_note import Checkpoint, SignedNote, Signer, VerifierKey
from fairpolicy.ledger.log.records import seal
from fairpolicy.schemas.records.entry import Entry

SIGNER = Signer("example.com/log", Ed25519PrivateKey.from_private_bytes(bytes(32)))
GO_PATH = Path("/usr/share/gocode")


def vector(name):
    return json.loads(shared(f"vectors/{name}").read_text())


def vector_leaves():
    return [leaf_hash(bytes.fromhex(each)) for each in vector("rfc6962/roots.json")["leaves_hex"]]


def root_of(leaves):
    tree = Frontier()
    for leaf in leaves:
        tree.add(leaf)
    return tree.root()


def proof_of(case):
    return [b64decode(each) for each in case["proof"] or ()]


def test_roots():
    roots = [root_of(vector_leaves()[:size]).hex() for size in range(9)]
    assert roots == vector("rfc6962/roots.json")["roots_hex_by_size"]


def test_inclusion_proofs_are_judged_as_the_vectors_say():
    cases = vector("rfc6962/inclusion.json")
    assert len(cases) == 98
    for case in cases:
        leaf, root = b64decode(case["leafHash"]), b64decode(case["root"])
        accepted = is_included(leaf, case["leafIdx"], case["treeSize"], proof_of(case), root)
        assert accepted != case["wantErr"], case["file"]


def test_inclusion_proofs_are_made_as_the_vectors_have_them():
    cases = [each for each in vector("rfc6962/inclusion.json") if each["desc"] == "happy path"]
    assert len(cases) >= 5
    for case in cases:
        assert Tree(vector_leaves()[: case["treeSize"]]).inclusion_proof(case["leafIdx"]) == proof_of(case)


@given(st.integers(1, 70))
def test_a_proof_holds_at_its_own_index_alone(size):
    leaves = [leaf_hash(bytes([number])) for number in range(size)]
    tree, root = Tree(leaves), root_of(leaves)
    for index, leaf in enumerate(leaves):
        proof = tree.inclusion_proof(index)
        assert [at for at in range(size + 1) if is_included(leaf, at, size, proof, root)] == [index]


def test_earlier_roots_are_judged_as_the_consistency_vectors_say():
    """A verifier always has every leaf, and takes no consistency proof. So of the bad cases, those
    apply whose proof is the right one and whose size or root is wrong."""
    leaves, cases = vector_leaves(), vector("rfc6962/consistency.json")
    sound = {Path(each["file"]).parent: each for each in cases if each["desc"] == "happy path"}
    outcomes = []
    for case in cases:
        right = sound.get(Path(case["file"]).parent)
        if right and proof_of(case) == proof_of(right) and case["desc"] != "empty proof":
            ends = [(case[f"size{end}"], b64decode(case[f"root{end}"])) for end in (1, 2)]
            outcomes.append(all(size <= 8 and root_of(leaves[:size]) == root for size, root in ends))
            assert outcomes[-1] != case["wantErr"], case["file"]
    assert (outcomes.count(True), outcomes.count(False)) == (5, 32)


def test_signed_note():
    key = VerifierKey.parse(shared("vectors/signed-note/c2sp-example.vkey").read_text().strip())
    text = shared("vectors/signed-note/c2sp-example.note").read_text("utf-8")
    assert SignedNote.parse(text).is_signed_by(key)
    assert str(SignedNote.parse(text)) == text
    assert not SignedNote.parse(text.replace("message", "massage")).is_signed_by(key)


def test_a_checkpoint_with_a_short_root_is_refused():
    with pytest.raises(ValueError, match="root hash"):
        Checkpoint.parse(str(Checkpoint.sign(1, b"twelve bytes", SIGNER)))


def signed_body(value):
    now = datetime(2026, 1, 1, tzinfo=UTC)
    fields = dict.fromkeys(Entry.model_fields) | {"recorded_at": now, "event_at": now, "body": {"v": value}}
    entry = seal(Entry.model_construct(**fields), SIGNER).entry
    return entry.partition(b'"body":{"v":')[2].rpartition(b'},"event_at"')[0]


def test_records_are_canonical_json():
    inputs = sorted(shared("vectors/jcs/input").iterdir())
    assert len(inputs) == 6
    for path in inputs:
        assert signed_body(json.loads(path.read_bytes())) == shared(f"vectors/jcs/output/{path.name}").read_bytes()
    for line in shared("vectors/jcs/numbers.csv").read_text().split():
        bits, spelt = line.split(",")
        assert signed_body(*struct.unpack(">d", bytes.fromhex(bits.zfill(16)))) == spelt.encode()


def test_dsse_signed_bytes():
    example = vector("dsse/hello-world.json")
    envelope = Envelope.parse(json.dumps(example["envelope"]).encode())
    assert signed_bytes(envelope.payload_type, envelope.payload) == example["pae"].encode()


def test_securesystemslib_verifies_the_manifest(database):
    from securesystemslib.dsse import Envelope as TheirEnvelope
    from securesystemslib.exceptions import VerificationError
    from securesystemslib.signer import SSlibKey

    add_notes(2)
    succeed("ledger", "export", "-o", "audit.zip")
    _, key_id, public = succeed("ledger", "key").stdout.strip().split("+", 2)
    key = SSlibKey(key_id, "ed25519", "ed25519", {"public": b64decode(public)[1:].hex()})
    files = unzip()
    envelope = TheirEnvelope.from_dict(json.loads(files.pop("manifest.dsse.json")))
    assert list(envelope.verify([key], 1)) == [key_id]
    statement = json.loads(envelope.payload)
    assert envelope.payload_type == "application/vnd.in-toto+json"
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert {each["name"] for each in statement["subject"]} == set(files)
    envelope.payload += b" "
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)


@pytest.fixture(scope="session")
def go_verifier(tmp_path_factory):
    need(shutil.which("go") and (GO_PATH / "src/golang.org/x/mod").exists(), "Go and golang-golang-x-mod-dev")
    folder = tmp_path_factory.mktemp("go")
    settings = os.environ | {"GO111MODULE": "off", "GOPATH": str(GO_PATH), "GOCACHE": str(folder / "cache")}
    source = Path(__file__).with_name("sumdb_verifier.go")
    subprocess.run(["go", "build", "-o", folder / "verifier", source], env=settings, check=True)
    return folder / "verifier"


def test_go_verifies_the_checkpoint_and_the_proofs(database, go_verifier):
    def go(*arguments):
        return subprocess.run([go_verifier, *arguments], capture_output=True, text=True)

    add_notes(6, model="other")
    add_notes(4)
    save("key.txt", "ledger", "key")
    save("printed.txt", "ledger", "checkpoint")
    for folder, scope in (("whole", ()), ("partial", ("--model", "scorecard"))):
        succeed("ledger", "export", "-o", "audit.zip", *scope)
        shutil.unpack_archive("audit.zip", folder)
        assert Path(folder, "checkpoint.txt").read_bytes() == Path("printed.txt").read_bytes()
    assert go("key.txt", "whole").stdout == "11 of 11\n"
    assert go("key.txt", "partial").stdout == "5 of 11\n"
    for folder in ("whole", "partial"):
        records = Path(folder, "records.jsonl")
        records.write_bytes(records.read_bytes().replace(b"1.5", b"1.6"))
        assert go("key.txt", folder).returncode != 0
