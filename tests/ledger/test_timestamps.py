"""Against OpenSSL as the authority, behind a server on loopback."""

import logging
import shutil
import subprocess
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from ledgers import add_notes, succeed, verify, words, write_ledger
from running import need, run

from fairpolicy.ledger.crypto import timestamps

SETTINGS = """
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = authority.pem
signer_key = authority.key
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
"""
PINS = ("--key", "key.txt", "--checkpoint", "checkpoint.txt")


def openssl(folder, arguments, given=None):
    return subprocess.run(["openssl", *arguments.split()], cwd=folder, input=given, capture_output=True, check=True)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    need(shutil.which("openssl"), "openssl")
    folder, new = tmp_path_factory.mktemp("authority"), "req -x509 -newkey ec -pkeyopt group:P-256 -nodes"
    (folder / "tsa.cnf").write_text(SETTINGS)
    for name in ("root", "other"):
        openssl(folder, f"{new} -subj /CN=root -keyout {name}.key -out {name}.pem")
    purpose = "-addext extendedKeyUsage=critical,timeStamping -addext basicConstraints=CA:FALSE"
    openssl(
        folder, f"{new} -subj /CN=tsa -keyout authority.key -out authority.pem -CA root.pem -CAkey root.key {purpose}"
    )
    return folder


@pytest.fixture
def authority(certificates):
    """What it does depends on the path."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            query = self.rfile.read(int(self.headers["Content-Length"]))
            server.seen.append((self.path, self.headers["Authorization"]))
            if self.path == "/replayed":
                query = openssl(certificates, "ts -query -data root.pem -sha256 -cert").stdout
            elif self.path == "/refusing":
                query = openssl(certificates, "ts -query -data root.pem -sha512").stdout
            (certificates / "query").write_bytes(query)
            reply = openssl(certificates, "ts -reply -config tsa.cnf -queryfile query").stdout
            reply = {"/page": b"<html>", "/huge": b"0" * 200_000}.get(self.path, reply)
            self.send_response({"/moved": 307, "/down": 503}.get(self.path, 200))
            self.send_header("Location", "/")
            self.end_headers()
            with suppress(OSError):
                for _ in range(20 * (self.path == "/dripping")):
                    self.wfile.write(b"0")
                    time.sleep(0.1)
                self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://bank:s3cret@127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        add_notes(2)
        succeed("ledger", "key", "-o", "key.txt")
        yield server
        server.shutdown()


def stamp(authority):
    succeed("ledger", "checkpoint", "--timestamp", authority.url, "-o", "checkpoint.txt")


def test_a_stamp_verifies_offline_on_the_ledger_and_an_export(authority, certificates, caplog):
    caplog.set_level(logging.DEBUG)
    stamp(authority)
    assert authority.seen == [("/", f"Basic {b64encode(b'bank:s3cret').decode()}")]
    assert "127.0.0.1" not in caplog.text + Path("checkpoint.txt").read_text()
    add_notes(1)
    succeed("ledger", "export", "-o", "audit.zip")
    openssl(certificates, "x509 -in root.pem -outform DER -out root.cer")
    for export, root in (((), "root.pem"), (("audit.zip",), "root.cer")):
        found = verify(*export, *PINS, "--authority", certificates / root)
        assert found["outcome"] == "pass"
        assert f"the first 3 records existed by {datetime.now(UTC):%Y-%m}" in found["notes"][-1]
    assert "was not checked" in verify(*PINS)["notes"][-1]

    # As the document says that OpenSSL can check it.
    lines = Path("checkpoint.txt").read_text().splitlines(keepends=True)
    Path("text").write_text("".join(lines[:3]))
    Path("reply").write_bytes(b64decode(lines[-1].split()[2])[4:])
    openssl(Path(), f"ts -verify -data text -in reply -CAfile {certificates / 'root.pem'}")


def test_a_stamp_of_another_authority_or_checkpoint_fails(authority, certificates):
    stamp(authority)
    assert "not by an authority" in verify(*PINS, "--authority", certificates / "other.pem")["message"]
    *note, line = Path("checkpoint.txt").read_text().splitlines(keepends=True)
    content, trusted = b64decode(line.split()[2]), ("--authority", certificates / "root.pem")
    year = content.index(f"{datetime.now(UTC):%Y%m}".encode())
    for changed in (content[:year] + b"2001" + content[year + 4 :], content[:-9], content[:4]):
        Path("checkpoint.txt").write_text("".join(note) + f"\u2014 rfc3161 {b64encode(changed).decode()}\n")
        assert verify(*PINS, *trusted)["outcome"] == "fail"
    add_notes(1)
    succeed("ledger", "checkpoint", "-o", "checkpoint.txt")
    assert "no checkpoint that has a timestamp" in words(run("ledger", "verify", *PINS, *trusted))
    Path("checkpoint.txt").write_text(Path("checkpoint.txt").read_text() + line)
    assert verify(*PINS, *trusted)["outcome"] == "fail"
    assert "is not a certificate" in words(run("ledger", "verify", *PINS, "--authority", "key.txt"))


@pytest.mark.parametrize(("before", "after", "bad"), [(60, 0, 3), (0, -60, 4), (5, -5, None), (-60, 60, None)])
def test_times_that_a_stamp_contradicts(authority, certificates, before, after, bad):
    def write(minutes):
        with write_ledger(at=datetime.now(UTC) + timedelta(minutes=minutes)) as ledger:
            ledger.append("note", "A note")

    write(before)
    stamp(authority)
    write(after)
    found = verify(*PINS, "--authority", certificates / "root.pem")
    assert (found["outcome"], found["first_bad_record"]) == ("fail" if bad else "pass", bad)
    assert [each.split()[1] for each in found["false_times"]] == [str(bad)] * bool(bad)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/moved", "307, a redirect"),
        ("/down", "answered 503"),
        ("/page", "did not answer with an RFC 3161"),
        ("/huge", "more than the limit"),
        ("/replayed", "another request"),
        ("/refusing", "refused"),
        ("/dripping", "did not answer within"),
        ("/a b", "could not be reached"),
        ("x", "should be an http"),
    ],
)
def test_without_a_stamp_nothing_is_written_and_the_url_is_not_told(authority, path, cause, monkeypatch):
    monkeypatch.setattr(timestamps, "DEADLINE_SECONDS", 0.5 if path == "/dripping" else 20)
    result = run("ledger", "checkpoint", "--timestamp", authority.url + path, "-o", "checkpoint.txt")
    assert (result.exit_code, cause in words(result), Path("checkpoint.txt").exists()) == (2, True, False), (
        result.output
    )
    assert len(authority.seen) <= 1
    assert "s3cret" not in result.output
    assert "127.0.0.1" not in result.output


@pytest.mark.parametrize("command", ["key", "checkpoint"])
def test_no_key_or_ledger_is_written_over(command):
    add_notes(1)
    succeed("ledger", "key", "--rotate-to", "next.pem")
    for file in ("next.pem", ".fairpolicy/ledger.db"):
        before = Path(file).read_bytes()
        assert "Write to another" in (said := words(run("ledger", command, "-o", file))) or "overwritten" in said
        assert Path(file).read_bytes() == before
