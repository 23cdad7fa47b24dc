"""The `models` commands."""

import sys
from collections.abc import Iterable
from dataclasses import asdict
from itertools import chain
from pathlib import Path

import click

from facegallery.cli.output import PARTIAL, emit, json_option
from facegallery.core.names import clean
from facegallery.features.shape import install as shapes
from facegallery.imaging.models import install
from facegallery.imaging.models.catalogue import MODELS
from facegallery.imaging.models.shapes import ICT
from facegallery.imaging.models.store import ModelStore, default_folder


@click.group()
def models() -> None:
    """Fetch, import and list the weights that facegallery runs."""


@models.command("list")
@json_option
def list_(as_json: bool) -> None:
    """Show each model, whether it is on this machine, and its licence."""
    store = ModelStore(default_folder())
    if not as_json:
        click.echo(f"Models folder: {store.folder}\n")
    for status in install.inventory(store) + shapes.inventory(store):
        _show(status, as_json)


@models.command()
@click.argument(
    "names", nargs=-1, metavar="[NAME]...", type=click.Choice([*(it.name for it in MODELS), ICT])
)
@json_option
def get(names: tuple[str, ...], as_json: bool) -> None:
    """Download the named models from their makers; without names, dlib's default pack.

    No other command downloads anything. Models that are already here are left alone.
    """
    store = ModelStore(default_folder())
    wanted = names or [model.name for model in MODELS if model.default]
    progress = sys.stderr.isatty()
    statuses = (
        (shapes if name == ICT else install).fetch(store, name, progress=progress)
        for name in wanted
    )
    _report(store, statuses, as_json)


@models.command("import")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@json_option
def import_(folder: Path, as_json: bool) -> None:
    """Copy models in from FOLDER, with no network.

    It may hold the makers' files, packed as .bz2 or not; ONNX embedders, each in a folder with its
    manifest.toml; ICT-FaceKit; and folders of registered meshes, each with its landmarks.txt.
    A model of your own takes its folder's name.
    """
    store = ModelStore(default_folder())
    found = list(shapes.import_folder(store, folder))
    _report(store, chain(found, install.import_folder(store, folder, required=not found)), as_json)


def _report(store: ModelStore, statuses: Iterable[install.Status], as_json: bool) -> None:
    failed = []
    for status in statuses:
        _show(status, as_json)
        failed.append(status.status == "failed")
    install.prepare(store)
    if any(failed):
        sys.exit(1 if all(failed) else PARTIAL)


def _show(status: install.Status, as_json: bool) -> None:
    if as_json:
        emit(asdict(status))
        return
    click.echo(f"{clean(status.name):<18} {status.status:<9} {status.purpose}".rstrip())
    if status.licence:
        credit = f" ({status.credit})" if status.credit else ""
        click.echo(f"    Licence: {clean(status.licence)}{credit}")
    if status.reason and status.status != "missing":
        click.echo(f"    {clean(status.reason)}")
