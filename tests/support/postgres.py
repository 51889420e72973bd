"""A real PostgreSQL server for tests and benchmarks, on the loopback address.

In a test module or conftest.py: `from postgres import postgres_server, postgres_url  # noqa: F401`.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest
from running import need


def programs():
    """The folder of PostgreSQL's programs, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


class Server:
    def __init__(self, port, folder):
        self.port = port
        self.folder = folder

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(statement)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def new_schema(self):
        """A URL that sees only an empty schema of its own. Much quicker to make than a database."""
        name = f"test_{uuid.uuid4().hex}"
        self.execute(f"CREATE SCHEMA {name}")
        return f"{self.url()}?options=-csearch_path%3D{name}"


@contextmanager
def running_server(*settings, before_start=None):
    """Each setting is NAME=VALUE. `before_start` runs in the server's process, to set its limits."""
    # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="fairpolicy-postgres-") as folder:
        if user:
            shutil.chown(folder, user["user"])
        data, log = Path(folder, "data"), Path(folder, "log")
        initdb = [programs() / "initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-locale", "--no-sync"], check=True, capture_output=True, cwd=folder, **user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            server = Server(free.getsockname()[1], Path(folder))
        settings = [
            "listen_addresses=127.0.0.1",
            f"port={server.port}",
            "unix_socket_directories=",
            *settings,
        ]
        command = [programs() / "postgres", "-D", data, *(f"--{each}" for each in settings)]
        with log.open("w") as output:
            process = subprocess.Popen(command, stderr=output, cwd=folder, preexec_fn=before_start, **user)
        try:
            _wait_until_ready(server, process, log)
            yield server
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


def _wait_until_ready(server, process, log):
    import psycopg

    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        try:
            return server.execute("SELECT 1")
        except psycopg.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")


@contextmanager
def pgbouncer(server):
    """The URL of a new database behind PgBouncer, in transaction mode."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    need(program, "PgBouncer")
    name = server.new_database().rpartition("/")[2]
    with socket.create_server(("127.0.0.1", 0)) as free:
        pool = Server(free.getsockname()[1], server.folder)
    settings, log = server.folder / f"{name}.ini", server.folder / f"{name}.log"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {pool.port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
        "default_pool_size = 3\n"
    )
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with log.open("w") as output:
        process = subprocess.Popen([program, settings], stderr=output, cwd=server.folder, **user)
    try:
        _wait_until_ready(pool, process, log)
        yield pool.url(name)
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def postgres_server():
    need(programs(), "PostgreSQL")
    with running_server("fsync=off") as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """The URL of an empty place on the server."""
    return postgres_server.new_schema()
