"""What commands ask the user."""

import sys
from contextlib import redirect_stdout

import click


def confirm(question: str) -> None:
    """End the command unless the user agrees."""
    # Click writes part of a prompt to standard output even when told not to.
    with redirect_stdout(sys.stderr):
        click.confirm(question, abort=True, err=True)


def new_password() -> str:
    """Ask twice on a terminal, or else read a line."""
    # Never an option: other users of a machine can read a command's arguments.
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline().rstrip("\r\n")
