"""fairpolicy serve"""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fairpolicy.cli.options import ConfigOption
from fairpolicy.cli.terminal import new_app, paragraph, show
from fairpolicy.core.errors import InputError, SettingError
from fairpolicy.project import Project

app = new_app()

SECRET = "FAIRPOLICY_CLIENT_SECRET"


@app.command()
def serve(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = 8340,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Any but this machine's own needs --issuer.")
    ] = "127.0.0.1",
    issuer: Annotated[
        str | None, typer.Option(metavar="URL", help="Sign a team's people in at this OpenID Connect provider.")
    ] = None,
    client_id: Annotated[
        str | None, typer.Option(metavar="ID", help=f"The console's, at the provider. Its secret is in {SECRET}.")
    ] = None,
    claim: Annotated[str, typer.Option(metavar="NAME", help="The claim that holds a sign-in name.")] = "email",
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="With --issuer: the address at which people reach it.")
    ] = None,
    demo: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Open what `fairpolicy demo` left, with a link for each role.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Open the console for compliance officers and approvers in a browser."""
    try:
        from fairpolicy.web import server
        from fairpolicy.web.openid import Provider
    except ModuleNotFoundError as error:
        raise InputError("the console needs: pip install 'fairpolicy[web]'") from error

    if issuer and (demo or not client_id or not os.environ.get(SECRET)):
        raise SettingError(f"{{@issuer}} goes with {{@client_id:ID}} and a secret in {SECRET}, and not with {{@demo}}")
    if not issuer and (url or client_id):
        raise SettingError("{@url} and {@client_id} are for a team that signs in: give {@issuer:URL} too")
    listener, own_url = server.listen(host, port, has_provider=bool(issuer))
    with listener:
        url, make_project = (url or own_url).rstrip("/"), partial(Project, config=config)
        if issuer:
            provider = Provider(issuer, client_id or "", os.environ[SECRET], claim)
            console = server.team_console(url, provider, make_project)
        else:
            console = server.demo_console(url, demo) if demo else server.personal_console(url, make_project)
        lines = [f"The console is at {url}. Stop it with Ctrl+C."]
        for person, link in console.links.items():
            lines += ["", *paragraph(f"This link signs in once, as {person}:"), f"  {link}"]
        show(lines)
        server.serve(console.app, listener, url)
