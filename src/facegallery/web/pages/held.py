"""Files that enrolment left for a person to decide."""

from typing import Any

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from facegallery.gallery import browsing, held
from facegallery.web import inputs, scope, viewing
from facegallery.web.context import actor, store
from facegallery.web.guard import ENROLLERS, allow
from facegallery.web.navigation import Link
from facegallery.web.pages import WAIT_SECONDS, page_blueprint

blueprint = page_blueprint(__name__)
GALLERY_TABS = [Link("Held files", "held.index", 30)]


class DecisionForm(inputs.Form, inputs.Decision):
    """A decision, as a page sends it."""


@blueprint.get("/galleries/<int:gallery_id>/held")
@allow(*ENROLLERS)
@blueprint.input(inputs.Paging, "query", arg_name="query")
def index(gallery_id: int, query: dict[str, Any]) -> str:
    """Show each held file with its choices."""
    gallery = scope.gallery(gallery_id)
    page = viewing.held_page(gallery, query)
    holders = browsing.subjects_by_id(store(), viewing.holders(page))
    return render_template("galleries/held.html", gallery=gallery, page=page, holders=holders)


@blueprint.post("/batches/<batch_id>/held/<int(max=2000000000):position>")
@allow(*ENROLLERS)
@blueprint.input(DecisionForm, "form", arg_name="form")
def decide(batch_id: str, position: int, form: dict[str, Any]) -> ResponseReturnValue:
    """Settle a held file."""
    batch = scope.batch(batch_id)
    if job_id := held.resolve(store(), actor(), batch.id, position, **form):
        store().jobs.wait(job_id, WAIT_SECONDS)
    status = held.get(store(), batch.id, position).status
    flash(f"The decision is recorded, and the file is now {status}.")
    return redirect(url_for(".index", gallery_id=batch.gallery_id), 303)
