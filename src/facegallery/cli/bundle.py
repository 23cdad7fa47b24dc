"""`facegallery verify-bundle`."""

from pathlib import Path

import click

from facegallery.cli import output
from facegallery.gallery.cases import seal


@click.command()
@click.argument("bundle", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--sha256", metavar="DIGEST", help="The digest that the laboratory's log holds.")
@output.json_option
def verify_bundle(bundle: Path, sha256: str | None, as_json: bool) -> None:
    """Verify that no byte of a disclosure BUNDLE has changed. It needs no home or network."""
    with bundle.open("rb") as file:
        found = seal.verify(file, sha256)
    sound = f"The bundle is intact: {found.files:,} files.\nSHA-256: {found.sha256}"
    if sha256 is None:
        sound += "\nTo show who made it, check that digest against the laboratory's log."
    if found.problems and not as_json:
        click.echo(f"SHA-256: {found.sha256}")
    output.verdict(found.problems, sound, as_json, sha256=found.sha256, files=found.files)
