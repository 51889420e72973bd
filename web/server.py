"""Starting the console: who may get in, and the server."""

import logging
import socket
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import waitress
from flask import Flask

from fairpolicy.core.errors import RefusedError, SettingError
from fairpolicy.project import Project
from fairpolicy.web.app import LOOPBACK, create_app
from fairpolicy.web.demo import demo_roles
from fairpolicy.web.errors import MOST_UPLOAD_BYTES
from fairpolicy.web.openid import Provider, add_openid
from fairpolicy.web.sessions import ProjectMaker, Sessions

_THREADS = 8


class Console(NamedTuple):
    app: Flask
    links: dict[str, str]
    """Each signs in once, as the person whom its key names."""


def personal_console(url: str, make_project: ProjectMaker) -> Console:
    return _with_links(url, Sessions({}), [make_project])


def demo_console(url: str, folder: Path) -> Console:
    roles = demo_roles(folder)
    return _with_links(url, Sessions(roles), [*roles.values()])


def _with_links(url: str, sessions: Sessions, people: list[ProjectMaker]) -> Console:
    links = {}
    for make_project in people:
        person = make_project().acting()
        links[f"{person.name} ({person.role})" if person.role else person.name] = url + sessions.new_link(make_project)
    return Console(create_app(url, sessions), links)


def team_console(url: str, provider: Provider, make_project: Callable[..., Project]) -> Console:
    """The project's own key is the console's. No link signs in here."""
    for setting, given in (("url", url), ("issuer", provider.issuer)):
        try:
            address = urlsplit(given)
            _ = address.port  # only reading it checks it
        except ValueError as error:
            raise SettingError(f"{{@{setting}}} is not a URL") from error
        schemes = ("https", "http") if address.hostname in LOOPBACK else ("https",)
        if not address.hostname or address.scheme not in schemes:
            raise SettingError(f"{{@{setting}}} should start with https://, since sessions and secrets go to it")
    if urlsplit(url)[2:] != ("", "", ""):
        raise SettingError("{@url} should have no path: the console needs a host name of its own")
    project = make_project()
    team, key = project.people(), project.person_key()
    if team.team_since is None or not any(each.role == "console" and each.key == key for each in team.people):
        raise RefusedError(
            "signing people in takes a team's ledger, and a FAIRPOLICY_PERSON_KEY that is enrolled there with the role"
            f" console. Enrol this one: `fairpolicy people add Console --role console --key {key}`"
        )
    app = create_app(url, Sessions({}))
    add_openid(app, provider, url, lambda name: make_project(signed_in=name))
    return Console(app, {})


def listen(host: str, port: int, *, has_provider: bool) -> tuple[socket.socket, str]:
    """The socket, and its URL. Port 0 is any that is free."""
    if host not in LOOPBACK and not has_provider:
        raise SettingError("the console listens beyond this machine only if people sign in: give {@issuer:URL}")
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        cause = "cannot listen on {host}, port {port}: {cause}. Give another {@port:N} or {@host}"
        raise SettingError(cause, host=host, port=port, cause=error.strerror) from error
    return listener, f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"


def serve(app: Flask, listener: socket.socket, url: str) -> None:
    """Until it is interrupted. Waitress keeps no access log."""
    # It would warn of every request that has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=400,
        url_scheme=urlsplit(url).scheme,
        ident=None,
        # Up to twice the limit, the application refuses an upload with a page of its own.
        max_request_body_size=2 * MOST_UPLOAD_BYTES,
    ).run()
