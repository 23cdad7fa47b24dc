"""What commands print, and how they end."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import click

from facegallery.core.batching import batched
from facegallery.core.names import clean

PARTIAL = 3  # the exit status when some items were refused or the answer is partial
MOST_PROBLEMS = 1000  # that a check lists of one kind

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")


def emit(row: Any) -> None:
    """Print one line of JSON."""
    click.echo(json.dumps(row))


def emit_all(rows: Iterable[Any]) -> None:
    """Print many lines of JSON, with few writes."""
    for group in batched(rows, 1000):
        click.echo("\n".join(map(json.dumps, group)))


def note(text: str) -> None:
    """Tell the user something on standard error, where it cannot spoil piped output."""
    click.echo(text, err=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Users' text cannot move the cursor."""
    lines = [list(header), *(list(map(_cell, row)) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return clean(str(value))


def listing(rows: Sequence[dict[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    """Print whole rows as JSON, or these columns of them as a table."""
    if as_json:
        emit_all(rows)
    else:
        table(columns, ([row[column] for column in columns] for row in rows))


def verdict(problems: Sequence[str], sound: str, as_json: bool, **facts: Any) -> NoReturn:
    """End a check: print its problems and exit with status 1, or else say that all is sound."""
    if as_json:
        emit({"ok": not problems, **facts, "problems": problems})
    else:
        click.echo("\n".join(problems) or sound)
    sys.exit(1 if problems else 0)
