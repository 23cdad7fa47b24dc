"""The list of cases, and one case."""

from typing import Any

from flask import Response, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from facegallery.gallery.access import Role
from facegallery.gallery.cases import files, probes, queue
from facegallery.web import case_inputs, casework, inputs, scope
from facegallery.web.casework import READERS
from facegallery.web.context import account, store
from facegallery.web.guard import SEARCHERS, allow
from facegallery.web.navigation import Link
from facegallery.web.pages import page_blueprint

blueprint = page_blueprint(__name__)
NAV = [Link("Cases", "cases.index", 22, "case", also=("case_probes", "case_reviews"))]


@blueprint.get("/cases")
@allow(*READERS)
@blueprint.input(case_inputs.CaseQuery, "query", arg_name="query")
def index(query: dict[str, Any]) -> str:
    """List the cases that the account may read."""
    return render_template("cases/index.html", page=files.page(store(), account(), **query))


@blueprint.get("/cases/new")
@allow(*SEARCHERS)
def form() -> str:
    """Ask what a new case is for."""
    choices = {"galleries": scope.every_gallery(), "colleagues": files.colleagues(store())}
    return render_template("cases/form.html", **choices)


@blueprint.post("/cases")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.NewCase, "form", arg_name="fields")
def create(fields: dict[str, Any]) -> ResponseReturnValue:
    """Open a case."""
    return _to_case(files.create(store(), account(), **fields).id)


@blueprint.get("/cases/<int:case_id>")
@allow(*READERS)
def show(case_id: int) -> str:
    """Show a case's record and searches, and to who works on it the probes."""
    searches = queue.summaries(store(), account(), case_id)
    case = casework.case(case_id)
    working = case.worked_by(account())
    return render_template(
        "cases/show.html",
        case=case,
        working=working,
        searches=searches,
        probes=probes.every(store(), account(), case_id) if working else [],
        galleries=scope.every_gallery(),
        colleagues=files.colleagues(store()),
    )


@blueprint.post("/cases/<int:case_id>/access")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.CaseAccess, "form", arg_name="fields")
def set_access(case_id: int, fields: dict[str, Any]) -> ResponseReturnValue:
    """Replace the team and the permitted galleries."""
    files.set_access(store(), account(), case_id, **fields)
    flash("The case's access is saved.")
    return _to_case(case_id)


@blueprint.post("/cases/<int:case_id>/ranked")
@allow(Role.SUPERVISOR)
@blueprint.input(case_inputs.RankedReview, "form", arg_name="fields")
def open_ranked(case_id: int, fields: dict[str, Any]) -> ResponseReturnValue:
    """Open a case for ranked review."""
    files.open_ranked(store(), account(), case_id, **fields)
    return _to_case(case_id)


@blueprint.get("/cases/<int:case_id>/log")
@allow(*READERS)
@blueprint.input(inputs.Paging, "query", arg_name="query")
def entries(case_id: int, query: dict[str, Any]) -> str:
    """Show a case's entries of the audit log."""
    case = files.get(store(), account(), case_id)
    page = files.log(store(), account(), case_id, **query)
    return render_template("cases/log.html", case=case, page=page)


@blueprint.get("/cases/<int:case_id>/report")
@allow(*SEARCHERS)
def report(case_id: int) -> Response:
    """Download the report."""
    return casework.report(case_id)


@blueprint.get("/cases/<int:case_id>/bundle")
@allow(*SEARCHERS)
def bundle(case_id: int) -> Response:
    """Download the disclosure bundle."""
    return casework.bundle(case_id)


def _to_case(case_id: int) -> ResponseReturnValue:
    return redirect(url_for(".show", case_id=case_id), 303)
