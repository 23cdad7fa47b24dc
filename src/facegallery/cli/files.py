"""The photo that a command reads, and the file that it writes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from facegallery.core.errors import GalleryError, InvalidInputError, PhotoError
from facegallery.core.names import clean
from facegallery.core.types import Unavailable
from facegallery.gallery.series import read_photo
from facegallery.imaging.models.store import replacing

F = TypeVar("F", bound=Callable[..., Any])


def target_option(text: str) -> Callable[[F], F]:
    """Return the option `-o`, which the command receives as `target`."""
    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option("-o", "--output", "target", required=True, type=kind, help=text)


def read(path: str) -> bytes:
    """Return a photo's bytes, or raise why it cannot be read."""
    if isinstance(data := read_photo(Path(path)), Unavailable):
        raise PhotoError(f"{clean(path)}: {data.reason}")
    return data


def check_folder(folder: Path) -> None:
    """Refuse a folder that does not exist."""
    if not folder.is_dir():
        raise InvalidInputError(f"There is no folder {clean(str(folder))}.")


def check_target(target: Path, *inputs: str | None) -> None:
    """Refuse a target that is in no folder, or is one of the command's own inputs."""
    check_folder(target.parent)
    if target.exists() and any(it and Path(it).exists() and target.samefile(it) for it in inputs):
        raise InvalidInputError("The output never replaces an original. Give it another name.")


@contextmanager
def writing(target: Path) -> Iterator[Path]:
    """Yield a path to write, which replaces the target if the block succeeds."""
    try:
        with replacing(target) as draft:
            yield draft
    except OSError as error:
        raise GalleryError(f"{clean(str(target))} cannot be written: {error.strerror}.") from error
