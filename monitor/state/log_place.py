"""Where a model's log is. The ledger has that, so that nobody can show the monitor a healthier log unnoticed."""

import os
import re
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from fairpolicy.core.errors import RefusedError
from fairpolicy.core.messages import Message
from fairpolicy.core.normalise import require_real
from fairpolicy.core.time import to_the_minute
from fairpolicy.ledger.log.location import Location
from fairpolicy.ledger.log.transactions import Reader, Writer
from fairpolicy.registry.requests import NewRecord, submit
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.entry import Record
from fairpolicy.schemas.records.monitoring import LogPlace

_URL = re.compile(r"(?:copy:)?(?P<scheme>[A-Za-z]\w+)[\w+]*://(?P<rest>.*)", re.DOTALL)
_TABLE = re.compile(r'[\w."`]+')


def place_of(data: object, ledger: Location) -> str:
    """With no user, password or option. A query is known by its hash, since it may hold either."""
    if isinstance(data, list | tuple) and data and all(isinstance(each, str | os.PathLike) for each in data):
        return _path(os.path.commonpath([Path(each).absolute().parent for each in data]), ledger)
    if not isinstance(data, str | os.PathLike):
        return "a data frame"
    text = os.fspath(data)
    if text == "-":
        return "standard input"
    if text.startswith("spark:"):
        return f"spark:{_table(text.removeprefix('spark:'))}"
    if not (url := _URL.fullmatch(text)):
        return _path(text, ledger)
    address, _, table = url["rest"].partition("#")
    if url["scheme"] == "sqlite":
        return f"sqlite:///{_path(address.removeprefix('/').partition('?')[0], ledger)}#{_table(table)}"
    # Whatever stands before the last @ may be part of a password.
    address, _, table = url["rest"].rpartition("@")[2].partition("#") if "@" not in address else (address, "", table)
    server = re.split(r"[?;]", address.rpartition("@")[2])[0] if table else "a server"
    return f"{url['scheme'].lower()}://{server}#{_table(table or url['rest'].partition('#')[2])}"


def _table(text: str) -> str:
    text = " ".join(text.split())
    return text if _TABLE.fullmatch(text) else f"the query {sha256(text.encode()).hexdigest()[:12]}"


def _path(text: str, ledger: Location) -> str:
    """A link keeps its own name, since it may lead to each day's file. A project can be moved with its own ledger."""
    path = Path(os.path.abspath(text))  # noqa: PTH100
    if isinstance(ledger.database, Path) and ledger.database.parent.name == ".fairpolicy":
        project = Path(os.path.abspath(ledger.database)).parents[1]  # noqa: PTH100
        path = path.relative_to(project) if path.is_relative_to(project) else path
    return path.as_posix()


def recorded_place(ledger: Reader, model: str) -> tuple[Record, LogPlace] | None:
    record = ledger.latest(kind=kinds.LOG, model=model)
    return (record, record.read(LogPlace)) if record else None


def refuse_another_place(model: str, recorded: LogPlace, place: str) -> None:
    if place != recorded.place:
        cause = (
            "the ledger has the log of {model!q} at {recorded}, and this one is at {place}. If it has moved, run"
            " `fairpolicy monitor set-log`. {@backtest} judges any log, and records nothing"
        )
        raise RefusedError(Message(cause, model=model, recorded=recorded.place, place=place))


def record_place(
    ledger: Writer, model: str, place: str, reason: str | None = None, judge_from: datetime | None = None
) -> Record:
    summary = f"The log is at {place}"
    if reason is not None:
        require_real("a change of log", reason)
        again = f", and is judged again from {to_the_minute(judge_from)} UTC" if judge_from else ""
        summary += f"{again}: {reason}"
    return submit(
        ledger, NewRecord(kinds.LOG, summary, LogPlace(place=place, reason=reason, judge_from=judge_from), model)
    )
