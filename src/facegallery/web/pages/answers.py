"""The ranked answers of searches made outside any case."""

from flask import render_template
from flask.typing import ResponseReturnValue

from facegallery.gallery import browsing
from facegallery.web import scope, viewing
from facegallery.web.context import store
from facegallery.web.guard import SEARCHERS, allow
from facegallery.web.pages import WAIT_SECONDS, page_blueprint

blueprint = page_blueprint(__name__)


@blueprint.get("/searches/<search_id>")
@allow(*SEARCHERS)
def show(search_id: str) -> str:
    """Show each face's candidates beside it."""
    search = viewing.search(search_id, wait=WAIT_SECONDS)
    face_ids = {it["face_id"] for finding in search.findings for it in finding["candidates"]}
    return render_template(
        "searches/show.html",
        search=search,
        gallery=scope.gallery(search.gallery_id),
        files=browsing.job_files(store(), search.id),
        records=browsing.records(store(), face_ids),
    )


@blueprint.get("/searches/<search_id>/progress")
@allow(*SEARCHERS)
def progress(search_id: str) -> ResponseReturnValue:
    """Say that a search is still running, or nothing once it has ended."""
    search = scope.search(search_id, wait=WAIT_SECONDS)
    return ("", 204) if search.ended else render_template("searches/progress.html", search=search)
