"""A search's candidates, the comparison of one, and the conclusion."""

from typing import Any

from flask import Response, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from facegallery.gallery import browsing
from facegallery.gallery.cases import reviews, sheets
from facegallery.web import case_inputs, casework
from facegallery.web.casework import SEARCH
from facegallery.web.context import account, store
from facegallery.web.guard import SEARCHERS, allow
from facegallery.web.pages import WAIT_SECONDS, page_blueprint

blueprint = page_blueprint(__name__)


@blueprint.get(SEARCH)
@allow(*SEARCHERS)
def show(case_id: int, search_no: int) -> str:
    """Show the candidates, blind or ranked, and the reviews."""
    sheet = casework.sheet(case_id, search_no, wait=WAIT_SECONDS)
    ranked = sheet.finding["candidates"] if sheet.finding else []
    records = browsing.records(store(), [it["face_id"] for it in ranked])
    return render_template("cases/search.html", case=sheet.case, sheet=sheet, records=records)


@blueprint.get(f"{SEARCH}/progress")
@allow(*SEARCHERS)
def progress(case_id: int, search_no: int) -> ResponseReturnValue:
    """Say that a search is still running, or nothing once it has ended."""
    ended = sheets.wait(store(), account(), case_id, search_no, WAIT_SECONDS)
    return ("", 204) if ended else render_template("cases/progress.html")


@blueprint.get(f"{SEARCH}/images/<photo>")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.ImageQuery, "query", arg_name="query")
def image(case_id: int, search_no: int, photo: str, query: dict[str, Any]) -> Response:
    """Answer with a view of the probe or of a candidate's photo."""
    return casework.image(case_id, search_no, photo, query)


@blueprint.get(f"{SEARCH}/candidates/<handle>")
@allow(*SEARCHERS)
def comparison(case_id: int, search_no: int, handle: str) -> str:
    """Show the probe beside one candidate."""
    sheet = casework.sheet(case_id, search_no)
    shown: dict[str, Any] = {"sheet": sheet, "entry": sheet.entry(handle), "lip_steps": {}}
    if sheet.options and sheet.options.method.startswith("lips"):
        from facegallery.features.lips.pictures import STEPS

        shown["lip_steps"] = STEPS
    return render_template("cases/comparison.html", case=sheet.case, **shown)


@blueprint.get(f"{SEARCH}/candidates/<handle>/lips/<side>/<step>")
@allow(*SEARCHERS)
def lip(case_id: int, search_no: int, handle: str, side: str, step: str) -> Response:
    """Answer with one of the comparison's pictures of a lip."""
    return casework.lip(case_id, search_no, handle, side, step)


@blueprint.put(f"{SEARCH}/candidates/<handle>")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.Comparison, arg_name="body")
def compare(case_id: int, search_no: int, handle: str, body: dict[str, Any]) -> ResponseReturnValue:
    """Save the checklist, marks and notes."""
    reviews.compare(store(), account(), case_id, search_no, handle, **body)
    return "", 204


@blueprint.post(f"{SEARCH}/start")
@allow(*SEARCHERS)
def start(case_id: int, search_no: int) -> ResponseReturnValue:
    """Take the review that is due."""
    reviews.start(store(), account(), case_id, search_no)
    return _to_search(case_id, search_no)


@blueprint.post(f"{SEARCH}/release")
@allow(*SEARCHERS)
def release(case_id: int, search_no: int) -> ResponseReturnValue:
    """Give up an unfinished review."""
    reviews.release(store(), account(), case_id, search_no)
    flash("The review is released, for somebody else to take.")
    return _to_search(case_id, search_no)


@blueprint.post(f"{SEARCH}/conclusion")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.Conclusion, "form", arg_name="fields")
def lock(case_id: int, search_no: int, fields: dict[str, Any]) -> ResponseReturnValue:
    """Lock the conclusion."""
    reviews.lock(store(), account(), case_id, search_no, **fields)
    flash("Your conclusion is locked.")
    return _to_search(case_id, search_no)


def _to_search(case_id: int, search_no: int) -> ResponseReturnValue:
    return redirect(url_for(".show", case_id=case_id, search_no=search_no), 303)
