"""3D reconstructions, with a viewer that turns the head."""

from typing import Any

from flask import Response, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from marshmallow import fields

from facegallery.core.errors import NotFoundError
from facegallery.core.reconstruction import FITS, FORMATS, MESH, NOTICE, OTHER, PHOTO, TEXTURE
from facegallery.core.records import Kind
from facegallery.core.types import Box
from facegallery.gallery import browsing
from facegallery.store import attachments
from facegallery.web import inputs, pictures, reconstructing, viewing
from facegallery.web.context import store
from facegallery.web.guard import SEARCHERS, allow
from facegallery.web.navigation import Link
from facegallery.web.pages import WAIT_SECONDS, page_blueprint

blueprint = page_blueprint(__name__)
NAV = [Link("3D shape", "reconstructions.form", 27, "cube")]
PHOTO_ACTIONS = [
    Link("3D shape", "reconstructions.form", 40, "cube", when=lambda it: it.kind == Kind.PHOTO)
]
_MADE = {MESH: "application/json", TEXTURE: "image/jpeg"}


class Start(inputs.Form):
    """The enrolled photo that the form opens on, if any."""

    face_id = fields.Integer(validate=inputs.ID)


@blueprint.get("/reconstruct")
@allow(*SEARCHERS)
@blueprint.input(Start, "query", arg_name="query")
def form(query: dict[str, Any]) -> str:
    """Ask for a photo and options."""
    from facegallery.imaging.models import shapes
    from facegallery.imaging.models.store import ModelStore, default_folder

    return render_template(
        "reconstructions/form.html",
        record=viewing.record(query["face_id"]) if query else None,
        models=shapes.names(ModelStore(default_folder())),
        fits=FITS,
        caution=NOTICE,
    )


@blueprint.post("/reconstruct")
@allow(*SEARCHERS)
@blueprint.input(reconstructing.ReconstructionForm, "form_and_files", arg_name="given")
def submit(given: dict[str, Any]) -> ResponseReturnValue:
    """Queue a reconstruction."""
    return redirect(url_for(".show", job_id=reconstructing.submit(given)), 303)


@blueprint.get("/reconstructions/<job_id>")
@allow(*SEARCHERS)
def show(job_id: str) -> str:
    """Show the head beside its photo, and beside the other photo if there is one."""
    found = reconstructing.view(job_id, wait=WAIT_SECONDS)
    return render_template(
        "reconstructions/show.html", found=found, formats=FORMATS, caution=NOTICE
    )


@blueprint.get("/reconstructions/<job_id>/progress")
@allow(*SEARCHERS)
def progress(job_id: str) -> ResponseReturnValue:
    """Say that a reconstruction is still running, or nothing once it has ended."""
    found = reconstructing.find(job_id, wait=WAIT_SECONDS)
    if found.ended:
        return "", 204
    return render_template("reconstructions/progress.html", found=found)


@blueprint.get("/reconstructions/<job_id>/parts/<part>")
@allow(*SEARCHERS)
def part(job_id: str, part: str) -> Response:
    """Answer with what the viewer shows: the mesh, its texture, or the face of either photo."""
    if part not in (*_MADE, "photo", "other"):
        raise NotFoundError("A reconstruction has no such part.")
    found = reconstructing.view(job_id, part=part)
    if part in _MADE:
        return Response(attachments.read(store(), found.id, part), mimetype=_MADE[part])
    view = found.result and found.result["photo" if part == "photo" else "other"]
    digest = browsing.job_files(store(), found.id).get(PHOTO if part == "photo" else OTHER)
    if not (view and digest):
        raise NotFoundError("This reconstruction has no such photo.")
    face = view["face"]
    return pictures.jpeg(digest, side=900, box=Box(**face["box"]), turn=pictures.turn_of(face))


@blueprint.get("/reconstructions/<job_id>/mesh")
@allow(*SEARCHERS)
@blueprint.input(reconstructing.ExportQuery, "query", arg_name="query")
def mesh(job_id: str, query: dict[str, Any]) -> Response:
    """Export the mesh."""
    return reconstructing.download(job_id, query)
