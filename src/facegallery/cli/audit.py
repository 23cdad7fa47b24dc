"""`facegallery audit`."""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import IO, Any

import click

from facegallery.cli import output
from facegallery.cli.context import actor, open_runtime
from facegallery.cli.kinds import DAY, ID
from facegallery.core.errors import GalleryError
from facegallery.gallery import audit_log
from facegallery.store import audit as log
from facegallery.store import integrity
from facegallery.store.audit import Anchor, Head
from facegallery.store.tables.audit import audit as table


@click.group()
def audit() -> None:
    """Export and verify the audit log."""


@audit.command()
@click.option("-o", "--output", "file", type=click.File("wb"), default="-", help="Write here.")
@click.option("--actor", "who", metavar="WHO", help="An account's name, or such as cli:LOGIN.")
@click.option("--action", help="Such as search or erase.subject.")
@click.option("--case", type=ID, metavar="ID", help="A case's number.")
@click.option("--since", type=DAY, help="The first day, UTC.")
@click.option("--until", type=DAY, help="The last day, UTC.")
@output.json_option
def export(
    file: IO[bytes],
    who: str | None,
    action: str | None,
    case: int | None,
    since: datetime | None,
    until: datetime | None,
    as_json: bool,
) -> None:
    """Print the log, oldest first, as CSV or as JSON Lines that `audit verify` can check."""
    wanted = audit_log.Filter(who, action, case, since and since.date(), until and until.date())
    form = "jsonl" if as_json else "csv"
    store = open_runtime().store
    file.writelines(line.encode() for line in audit_log.export(store, actor(), None, wanted, form))
    # A misspelt action must not read as "it never happened".
    if action and action not in (known := audit_log.actions(store)):
        output.note(f"No entry has the action {action!r}. The log has {', '.join(known)}.")


@audit.command()
def head() -> None:
    """Print the newest entry's id and hash, to be kept where this machine cannot change it."""
    with open_runtime().store.db.read() as connection:
        click.echo(log.head(connection))


def _head(text: str) -> Head:
    if (known := Head.parse(text)) is None:
        raise click.BadParameter("A head is ID:HASH, as `audit head` prints it.")
    return known


@audit.command()
@click.argument("file", type=click.File("rb"), required=False)
@click.option(
    "--head", "heads", multiple=True, type=_head, metavar="ID:HASH", help="An earlier `audit head`."
)
@output.json_option
def verify(file: IO[bytes] | None, heads: tuple[Head, ...], as_json: bool) -> None:
    """Verify the log or, with no home needed, a FILE of all of it as JSON Lines."""
    notes: list[str] = []
    if file is not None:
        problems = list(islice(log.chain_problems(_entries(file), heads), output.MOST_PROBLEMS))
    else:
        store = open_runtime().store
        anchored = Anchor(store.home).read()
        with store.db.read() as connection:
            found = integrity.audit_problems(connection, anchored, heads)
            problems = list(islice(found, output.MOST_PROBLEMS))
            notes = [] if problems else list(log.losses(connection))
    output.verdict(problems, "\n".join(["The audit log is intact.", *notes]), as_json, notes=notes)


def _entries(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    number = 0
    for number, line in enumerate(file, 1):
        try:
            entry = json.loads(line)
            whole = all(column.name in entry for column in table.columns)
            whole = whole and isinstance(entry["id"], int) and isinstance(entry["hash"], str)
        except (ValueError, TypeError, RecursionError):
            whole = False
        if not whole:
            raise GalleryError(
                f"Line {number} is not a whole audit entry, as `audit export --json` writes them."
            )
        yield entry
    if not number:
        raise GalleryError("The file holds no audit entries.")
