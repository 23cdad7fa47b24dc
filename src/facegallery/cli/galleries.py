"""`facegallery galleries`."""

from dataclasses import asdict

import click

from facegallery.cli import output
from facegallery.cli.context import actor, open_runtime
from facegallery.core.options import DEFAULT_MODEL
from facegallery.gallery import galleries as service


@click.group()
def galleries() -> None:
    """List, create and set up galleries."""


@galleries.command("list")
@output.json_option
def list_(as_json: bool) -> None:
    """List the galleries."""
    rows = [asdict(gallery) for gallery in service.every(open_runtime().store)]
    output.listing(rows, ("id", "name", "subject_count", "face_count", "model"), as_json)


@galleries.command()
@click.argument("name")
@click.option("--model", default=DEFAULT_MODEL, show_default=True, help="The embedder.")
def create(name: str, model: str) -> None:
    """Create an empty gallery."""
    from facegallery.features.embedding import load_embedder
    from facegallery.imaging.models.store import ModelStore

    runtime = open_runtime()
    load_embedder(ModelStore(runtime.settings.models), model)
    output.note(f"Created {service.create(runtime.store, actor(), name, model).name}.")


@galleries.command("group-by")
@click.argument("name")
@click.argument("column", required=False)
def group_by(name: str, column: str | None) -> None:
    """Make a metadata COLUMN the class for anthropometry; without one, each subject is a class."""
    service.group_by(open_runtime().store, actor(), name, column)
