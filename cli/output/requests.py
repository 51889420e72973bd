"""What a command says when it could only ask."""

from fairpolicy.cli.terminal import paragraph


def waiting_lines(request: int, what: str) -> list[str]:
    command = f"fairpolicy approval approve {request}"
    return paragraph(f"WAITING: {what} needs a second person (request {request}), who runs `{command}`.")
