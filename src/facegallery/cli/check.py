"""`facegallery check`."""

from collections.abc import Iterable, Iterator
from itertools import islice

import click
from sqlalchemy.exc import DatabaseError

from facegallery.cli import output
from facegallery.cli.context import open_runtime
from facegallery.core.errors import GalleryError
from facegallery.pipeline.check import index_problems
from facegallery.store import galleries, integrity
from facegallery.store.audit import Anchor


@click.command()
@output.json_option
def check(as_json: bool) -> None:
    """Verify that records, files, index and audit log agree. It changes nothing."""
    subjects = photos = 0

    def inspect() -> Iterator[str]:
        nonlocal subjects, photos
        runtime = open_runtime()
        store = runtime.store
        anchored = Anchor(store.home).read()
        with store.db.read() as connection:
            every = galleries.every(connection)
            subjects = sum(gallery.subject_count for gallery in every)
            photos = sum(gallery.face_count for gallery in every)
            parts = (
                integrity.database_problems(store, connection),
                integrity.audit_problems(connection, anchored),
                integrity.erasure_problems(store, connection),
                integrity.file_problems(store, connection),
                index_problems(connection, runtime.workshop.shard),
            )
            for part in parts:
                yield from islice(_guarded(part), output.MOST_PROBLEMS)

    problems = list(_guarded(inspect()))
    sound = f"All is well: {subjects:,} subjects, {photos:,} photos."
    output.verdict(problems, sound, as_json, subjects=subjects, photos=photos)


def _guarded(problems: Iterable[str]) -> Iterator[str]:
    """Report damage that stops a check as one more problem."""
    try:
        yield from problems
    except DatabaseError as error:
        yield f"The database cannot be read: {str(error.orig).splitlines()[0]}."
    except GalleryError as error:
        yield str(error)
