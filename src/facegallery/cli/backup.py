"""`facegallery backup` and `facegallery restore`."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

import click

from facegallery.cli import files, output
from facegallery.cli.asking import confirm
from facegallery.cli.context import actor, open_runtime
from facegallery.core.errors import InvalidInputError
from facegallery.core.wording import moment
from facegallery.gallery import backups
from facegallery.runtime import recovery
from facegallery.runtime.settings import Settings
from facegallery.store import archive
from facegallery.store.erasure import ledger


@click.command()
@click.argument("given", metavar="PATH", type=click.Path())
@output.json_option
def backup(given: str, as_json: bool) -> None:
    """Write all records and photos to the new file PATH, or to a dated file in that folder.

    The server may go on running. The file is not encrypted: keep it as safe as the home.
    """
    path = Path(given)
    if given.endswith(("/", os.sep)):
        files.check_folder(path)
    path = path / backups.file_name() if path.is_dir() else path
    made = backups.save(open_runtime().store, actor(), path)
    if as_json:
        output.emit({"path": str(path), **asdict(made)})
    else:
        click.echo(f"{path}: {made.rows['subjects']:,} subjects, {made.files:,} files.")
    for problem in made.problems:
        output.note(f"Left out: {problem}")
    sys.exit(output.PARTIAL if made.problems else 0)


@click.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--ledger",
    "elsewhere",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A copy of another home's folder `erasures`, whose erasures are repeated too.",
)
@click.option("--verify", is_flag=True, help="Only check the backup.")
@click.option("--yes", is_flag=True, help="Do not ask before replacing the home's records.")
@output.json_option
def restore(path: Path, elsewhere: Path | None, verify: bool, yes: bool, as_json: bool) -> None:
    """Put the home back to the backup PATH, and repeat the erasures made since."""
    more = ledger.read(elsewhere) if elsewhere else []
    if elsewhere and not more:
        raise InvalidInputError(f"{elsewhere} holds no erasures. Give a home's folder `erasures`.")
    settings = Settings.load()
    with archive.opened(path) as opened:
        when = moment(opened.manifest.created)
        if verify:
            if as_json:
                output.emit(asdict(opened.manifest))
            output.note(f"The backup of {when} is sound.")
            return
        if not yes and (settings.database_url or any(settings.home.glob("*"))):
            confirm(
                f"Put {settings.home} back to {when}? All enrolments and casework since are lost."
            )
        done = recovery.restore(settings, actor(), opened, more)
    if as_json:
        output.emit(asdict(done))
    else:
        click.echo(
            f"Restored to {when}: {done.subjects:,} subjects, {done.photos:,} photos. "
            f"Erasures repeated: {len(done.erasures_repeated):,}."
        )
    for note in done.notes:
        output.note(note)
    sys.exit(0 if done.complete else output.PARTIAL)
