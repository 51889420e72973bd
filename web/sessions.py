"""Who is signed in. Sessions live in this process: a cookie holds only a random name for one."""

import secrets
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from flask import current_app, g, session

from fairpolicy.project import Project
from fairpolicy.project.console import Acting

IDLE_SECONDS = 3600
MOST_SECONDS = 12 * 3600

ProjectMaker = Callable[[], Project]
"""Gives a project that acts as one person."""


class Submission(NamedTuple):
    """A form that was carried out."""

    content: str
    led_to: str
    last_event: int


@dataclass
class Session:
    make_project: ProjectMaker
    person: Acting
    started: float
    last_seen: float
    posting: threading.Lock = field(default_factory=threading.Lock)
    submissions: dict[str, Submission] = field(default_factory=dict)
    """By the name of the form, oldest first."""


class Sessions:
    def __init__(self, demo_roles: Mapping[str, ProjectMaker], clock: Callable[[], float] = time.time) -> None:
        self.demo_roles, self._clock = demo_roles, clock
        self._open: dict[str, Session] = {}
        self._links: dict[str, tuple[ProjectMaker, float, bool]] = {}

    def new_link(self, make_project: ProjectMaker) -> str:
        """The path of a link that signs in once."""
        token = secrets.token_urlsafe(24)
        self._links[token] = (make_project, self._clock(), make_project().acting().ledger_records > 0)
        return f"/sign-in?token={token}"

    def start_by_link(self, token: str) -> bool:
        """The link is not used up while the ledger is down."""
        make_project, made, had_ledger = self._links.get(token, (None, 0, False))
        if make_project is None or self._clock() - made > MOST_SECONDS:
            return False
        if had_ledger:
            # One that has gone would otherwise pass for a new one, which has no roles.
            make_project().retention()
        person = make_project().acting()
        if self._links.pop(token, None) is None:
            return False
        self.start(make_project, person)
        return True

    def start(self, make_project: ProjectMaker, person: Acting) -> None:
        self.end()
        for name, each in list(self._open.items()):
            if self._has_expired(each):
                self._open.pop(name, None)
        session["name"] = secrets.token_urlsafe(24)
        self._open[session["name"]] = Session(make_project, person, self._clock(), self._clock())

    def current(self) -> Session | None:
        found = self._open.get(session.get("name", ""))
        if found is None or self._has_expired(found):
            return None
        found.last_seen = self._clock()
        return found

    def end(self) -> None:
        self._open.pop(session.get("name", ""), None)
        session.clear()

    def _has_expired(self, each: Session) -> bool:
        return self._clock() > min(each.last_seen + IDLE_SECONDS, each.started + MOST_SECONDS)


def sessions() -> Sessions:
    return cast("Sessions", current_app.extensions["sessions"])


def project() -> Project:
    """It acts as whoever made this request."""
    return cast("Project", g.project)
