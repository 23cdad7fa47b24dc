"""`facegallery reconstruct`."""

import math
from pathlib import Path

import click

from facegallery.cli import files, output
from facegallery.cli.context import actor, open_runtime
from facegallery.cli.enroll import face_option
from facegallery.core.errors import GalleryError, PhotoError
from facegallery.core.names import clean
from facegallery.core.reconstruction import BUILT_IN, FITS, NOTICE, Original, ShapeOptions
from facegallery.gallery import reconstructions
from facegallery.store.jobs import SEARCH


@click.command()
@click.argument("photo")
@files.target_option("The mesh to write: .obj, .ply or .glb.")
@click.option("--neutral", is_flag=True, help="Take the expression out.")
@face_option
@click.option("--model", default=BUILT_IN, show_default=True, help="A shape model's name.")
@click.option(
    "--fit",
    type=click.Choice(FITS, case_sensitive=False),
    default=FITS[0],
    show_default=True,
    help="Whether the model is first adapted to the photo.",
)
@output.json_option
def reconstruct(
    photo: str, target: Path, neutral: bool, face: str | None, model: str, fit: str, as_json: bool
) -> None:
    """Estimate the 3D shape of the face in PHOTO, in millimetres and facing forward.

    An .obj gets a material and a texture beside it, under new names.
    """
    options = ShapeOptions(model, fit)
    reconstructions.check_format(target.name)
    files.check_target(target, photo)
    original, runtime = Original(files.read(photo), face), open_runtime()
    runtime.ensure_workers(SEARCH)
    job_id = reconstructions.submit(runtime.store, actor(), original, options)
    done = reconstructions.get(runtime.store, job_id, wait=math.inf)
    if done.result is None:
        raise PhotoError(f"{clean(photo)}: {done.error or 'The job was cancelled.'}")
    made = reconstructions.export(runtime.store, actor(), done, target.name, neutral=neutral)
    paths = [str(path) for path in _write(target, made)]
    result = done.result
    if as_json:
        about = {"probe": photo, "files": paths, "neutral": neutral, "reconstruction": job_id}
        output.emit({**about, **result, "notice": NOTICE})
        return
    pose = ", ".join(f"{it} {round(result['photo'][it])}" for it in ("yaw", "pitch", "roll"))
    click.echo(f"Wrote {clean(', '.join(paths))}: {result['vertices']:,} vertices.")
    click.echo(f"Shape model: {result['model']} ({result['credit']}), {result['fit']} fit.")
    click.echo("\n".join([f"Pose in the photo, in degrees: {pose}.", *result["notes"], NOTICE]))


def _write(target: Path, made: dict[str, bytes]) -> list[Path]:
    """Write the mesh, which alone may replace a file, after the files that it names."""
    beside = {target.with_name(name): data for name, data in made.items() if name != target.name}
    with files.writing(target) as draft:
        for path, data in beside.items():
            if not path.exists():
                with path.open("xb") as file:
                    file.write(data)
            elif not (path.is_file() and path.read_bytes() == data):
                raise GalleryError(
                    f"{clean(str(path))} holds something else. "
                    "Move it, or give the mesh another name."
                )
        draft.write_bytes(made[target.name])
    return [target, *beside]
