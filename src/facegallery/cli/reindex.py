"""`facegallery reindex`."""

import sys

import click

from facegallery.cli import output, progress
from facegallery.cli.context import actor, gallery_option, open_runtime
from facegallery.core.errors import ConflictError
from facegallery.features.embedding import load_embedder
from facegallery.gallery import galleries
from facegallery.gallery import reindex as service
from facegallery.imaging.models.store import ModelStore


@click.command()
@gallery_option
@click.option("--model", metavar="NAME", help="The new embedder; by default, the gallery's own.")
@click.option("--leave-vectors", is_flag=True, help="Go on although some records have no photo.")
@output.json_option
def reindex(gallery: str, model: str | None, leave_vectors: bool, as_json: bool) -> None:
    """Make a gallery's missing templates from its originals, and switch to a model.

    Searches go on with the old model until the switch. Running it again finishes an
    interrupted reindex.
    """
    runtime = open_runtime()
    found = galleries.named(runtime.store, gallery)
    model = model or found.model
    space = str(load_embedder(ModelStore(runtime.settings.models), model).space)
    stranded = service.stranded(runtime.store, found.id, space)
    if stranded:
        rows = [{"subject": subject, "path": path} for subject, path in stranded]
        output.listing(rows, ("subject", "path"), as_json)
        if not leave_vectors:
            raise ConflictError(
                f"These {len(rows):,} records have no photo, so {model} could not search them. "
                "Enrol their photos, or add --leave-vectors to keep them stored but unsearched."
            )
    job_id = service.start(runtime.store, actor(), found.id, model, leave_vectors=leave_vectors)
    progress.follow_pass(runtime, job_id, "Reindexing")
    outcome = "is up to date, and still uses" if model == found.model else "now uses"
    output.note(f"The gallery {found.name} {outcome} {model}.")
    sys.exit(output.PARTIAL if stranded else 0)
