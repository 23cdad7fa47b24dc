"""`facegallery enroll`."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from facegallery.cli import output, progress
from facegallery.cli.context import actor, gallery_option, open_runtime
from facegallery.core.errors import ConflictError, GalleryError
from facegallery.core.names import clean
from facegallery.core.options import EnrolOptions
from facegallery.core.records import Status
from facegallery.gallery import batches
from facegallery.gallery.intake import Intake
from facegallery.runtime.runtime import Runtime
from facegallery.sources.read import read_source
from facegallery.sources.spreadsheet import csv_lines
from facegallery.store.jobs import BULK, State
from facegallery.store.store import Store


def _in_a_folder(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> Path | None:
    if path is not None and not (path.exists() or os.access(path.parent, os.W_OK)):
        raise click.BadParameter(f"the folder {str(path.parent)!r} is missing or read-only.")
    return path


face_option = click.option("--face", metavar="F", help="center, largest or a face's number.")
results_option = click.option(
    "--results",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_in_a_folder,
    help="Also write each file's result to this CSV.",
)


@click.command()
@click.argument("source", type=click.Path(path_type=Path))
@gallery_option
@face_option
@click.option("--subject", metavar="NAME", help="Whom photos show if the source does not say.")
@click.option("--lips", is_flag=True, help="The files are lower-lip close-ups.")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and keep nothing.")
@results_option
@output.json_option
def enroll(
    source: Path,
    gallery: str,
    face: str | None,
    subject: str | None,
    lips: bool,
    dry_run: bool,
    results: Path | None,
    as_json: bool,
) -> None:
    """Enrol SOURCE and wait for it. Running it again finishes an interrupted batch.

    SOURCE is a folder of <subject>/<photo>, a table with the columns path and subject, an
    archive, an ANSI/NIST-ITL file or an .npz of embeddings. Without --face, a photo with
    several prominent faces is held for a person to decide.
    """
    options = EnrolOptions(face, lips, dry_run)
    runtime = open_runtime()
    intake = open_batch(runtime.store, source, gallery, options, subject)
    try:
        follow(runtime, intake.batch_id, intake)
        report(runtime.store, intake.batch_id, results, as_json)
    except KeyboardInterrupt:
        if not dry_run:
            output.note("What is enrolled stays. Run the same command again to finish the batch.")
        raise
    finally:
        if dry_run:
            batches.forget_dry_run(runtime.store, intake.batch_id)


def open_batch(
    store: Store, source: Path, gallery: str, options: EnrolOptions, subject: str | None = None
) -> Intake:
    """Open a batch of this source, or take up its unfinished one, for `follow` to run."""
    entries = read_source(source, subject=subject and clean(subject))
    origin = source.resolve()
    return Intake(store, actor(), gallery, entries, options, source=origin.name, origin=str(origin))


def follow(runtime: Runtime, batch_id: str, intake: Intake | None = None) -> None:
    """Show a batch's progress until it ends."""

    def counts() -> tuple[int, int]:
        batch = batches.get(runtime.store, batch_id)
        return batch.done, batch.total

    runtime.ensure_workers(BULK)
    with progress.showing("Enrolling", counts):
        if intake is not None:
            # Another run of the source has taken over, or the batch was stopped. Its end tells.
            with suppress(ConflictError):
                intake.run()
        progress.await_end(runtime.store, batch_id)


def report(store: Store, batch_id: str, results: Path | None, as_json: bool) -> None:
    """Print each file's result, and exit with the status that the batch deserves."""
    batch = batches.get(store, batch_id)
    settled = (row for row in batches.every_result(store, batch_id) if row[2] != Status.PENDING)
    if as_json:
        output.emit_all(dict(zip(batches.RESULT_COLUMNS, row, strict=True)) for row in settled)
    else:
        for path, _, status, reason in settled:
            if reason and status != Status.DUPLICATE:
                click.echo(f"{status}: {path}: {reason}")
    if results is not None:
        lines = csv_lines(batches.RESULT_COLUMNS, batches.every_result(store, batch_id))
        with click.open_file(results, "wb", lazy=True) as file:
            file.writelines(line.encode() for line in lines)
    summary = ", ".join(f"{count:,} {status}" for status, count in batch.counts.items() if count)
    output.note(f"Dry run, nothing was kept: {summary}." if batch.dry_run else f"{summary}.")
    if batch.counts[Status.HELD] and not batch.dry_run:
        output.note("Decide on held photos on the Held page. --face picks among several faces.")
    if batch.ended and batch.state != State.DONE:
        raise GalleryError(batch.error or "The batch was cancelled.")
    if batch.counts[Status.HELD] or batch.counts[Status.REJECTED]:
        sys.exit(output.PARTIAL)
