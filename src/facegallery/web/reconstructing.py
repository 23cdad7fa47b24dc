"""What the API and the pages share of 3D reconstruction: its form, who sees it, and its files."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

from flask import Response
from marshmallow import fields

from facegallery.core.errors import InvalidInputError
from facegallery.core.reconstruction import BUILT_IN, FITS, FORMATS, KIND, Original, ShapeOptions
from facegallery.gallery import reconstructions
from facegallery.gallery.reconstructions import Reconstruction
from facegallery.web import inputs, scope, submissions
from facegallery.web.context import actor, log, store
from facegallery.web.downloads import attachment
from facegallery.web.inputs import ID, about, upload

_FACE = "`center`, `largest` or a number; needed if `{}` has several prominent faces."


class ReconstructionForm(inputs.Waiting):
    """A photo to reconstruct, and perhaps another whose pose the head can be turned to."""

    photo = upload("The photo. Send this, `face_id` or `earlier`.")
    face = fields.String(metadata=about(_FACE.format("photo")))
    face_id = fields.Integer(validate=ID, metadata=about("An enrolled photo."))
    earlier = fields.String(metadata=about("A reconstruction, whose photo is used again."))
    other = upload("A photo whose pose is wanted.")
    other_face = fields.String(metadata=about(_FACE.format("other")))
    other_face_id = fields.Integer(validate=ID, metadata=about("An enrolled photo, as `other`."))
    model = fields.String(load_default=BUILT_IN, metadata=about("The shape model."))
    fit = fields.String(
        load_default=FITS[0],
        metadata=about("Whether the model is first adapted to the photo.", enum=list(FITS)),
    )


class ExportQuery(inputs.Form):
    """Which file."""

    format = fields.String(
        load_default="glb",
        metadata=about("`obj` comes in a ZIP with its material and texture.", enum=list(FORMATS)),
    )
    neutral = fields.Boolean(load_default=False, metadata=about("Take the expression out."))


def submit(form: Mapping[str, Any]) -> str:
    """Queue the reconstruction of a `ReconstructionForm`, and return its id."""
    options = ShapeOptions(form["model"], form["fit"])
    if len(form.keys() & {"photo", "face_id", "earlier"}) != 1:
        raise InvalidInputError("A reconstruction needs exactly one photo.")
    if form.keys() >= {"other", "other_face_id"}:
        raise InvalidInputError("Give one other photo, not two.")
    photo = _original(form, "photo", "face") or reconstructions.original_of(
        store(), find(form["earlier"])
    )
    other = _original(form, "other", "other_face")
    return reconstructions.submit(store(), actor(), photo, options, other)


def find(job_id: str, *, wait: float = 0) -> Reconstruction:
    """Return a reconstruction, to who made it or to a supervisor, if they reach its photos."""
    scope.job(job_id, KIND)
    found = reconstructions.get(store(), job_id)
    for photo in found.photos.values():
        if photo["gallery_id"] is not None:
            scope.gallery(photo["gallery_id"])
    scope.check_maker(found.actor, "reconstruction")
    return reconstructions.get(store(), job_id, wait=wait) if wait and not found.ended else found


def view(job_id: str, *, wait: float = 0, **ids: Any) -> Reconstruction:
    """Return a reconstruction, and log that it was seen."""
    found = find(job_id, wait=wait)
    if found.result is not None:
        log("reconstruction.view", job=found.id, **ids)
    return found


def download(job_id: str, query: Mapping[str, Any]) -> Response:
    """Answer with the file that an `ExportQuery` asks for."""
    found, neutral = find(job_id), query["neutral"]
    if query["format"] not in FORMATS:
        raise InvalidInputError(f"format must be one of {', '.join(FORMATS)}.")
    stem = f"estimate-{found.id}{'-neutral' if neutral else ''}"
    name = f"{stem}.{query['format']}"
    files = reconstructions.export(store(), actor(), found, name, neutral=neutral)
    if len(files) == 1:
        return attachment(name, files[name], "application/octet-stream")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, data in files.items():
            archive.writestr(member, data)
    return attachment(f"{stem}.zip", packed.getvalue(), "application/octet-stream")


def _original(form: Mapping[str, Any], file: str, face: str) -> Original | None:
    if file in form:
        return Original(submissions.photo_bytes(form[file]), form.get(face))
    if f"{face}_id" in form:
        return reconstructions.enrolled(store(), scope.record(form[f"{face}_id"]))
    return None
