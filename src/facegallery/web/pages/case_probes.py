"""One probe: picking its face, judging it, and searching for it."""

from typing import Any

from flask import redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from facegallery.gallery.cases import files, probes
from facegallery.web import case_inputs, casework, scope
from facegallery.web.context import account, store
from facegallery.web.guard import SEARCHERS, allow
from facegallery.web.pages import WAIT_SECONDS, page_blueprint

blueprint = page_blueprint(__name__)
_PROBE = "/cases/<int:case_id>/probes/<int:probe_id>"


@blueprint.get(_PROBE)
@allow(*SEARCHERS)
def show(case_id: int, probe_id: int) -> str:
    """Show a probe's faces and edits, and nothing of any gallery."""
    probe = casework.probe(case_id, probe_id, wait=WAIT_SECONDS)
    case = files.get(store(), account(), case_id)
    others = [it for it in probes.every(store(), account(), case_id) if it.id != probe_id]
    return render_template(
        "cases/probe.html",
        case=case,
        probe=probe,
        poolable=[edit for it in others for edit in it.edits if edit.searchable],
        galleries=[scope.gallery(it.id) for it in case.galleries],
    )


@blueprint.get(f"{_PROBE}/progress")
@allow(*SEARCHERS)
def progress(case_id: int, probe_id: int) -> ResponseReturnValue:
    """Say that a worker is still at it, or nothing once it is done."""
    probe = probes.get(store(), account(), case_id, probe_id, wait=WAIT_SECONDS)
    return render_template("cases/progress.html") if probe.busy else ("", 204)


@blueprint.post(f"{_PROBE}/edits")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.NewEdit, "form", arg_name="fields")
def add_edit(case_id: int, probe_id: int, fields: dict[str, Any]) -> ResponseReturnValue:
    """Pick a face, or place the eyes."""
    return _to_edit(case_id, probe_id, casework.add_edit(case_id, probe_id, fields))


@blueprint.post("/cases/<int:case_id>/edits/<int:edit_id>/suitability")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.Assessment, "form", arg_name="fields")
def assess(case_id: int, edit_id: int, fields: dict[str, Any]) -> ResponseReturnValue:
    """Record an edit's suitability."""
    edit = probes.assess(store(), account(), case_id, edit_id, **fields)
    return _to_edit(case_id, edit.probe_id, edit_id)


@blueprint.post("/cases/<int:case_id>/searches")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.NewCaseSearch, "form_and_files", arg_name="fields")
def search(case_id: int, fields: dict[str, Any]) -> ResponseReturnValue:
    """Search for an edit."""
    search_no = casework.search(case_id, fields)
    return redirect(url_for("case_reviews.show", case_id=case_id, search_no=search_no), 303)


def _to_edit(case_id: int, probe_id: int, edit_id: int) -> ResponseReturnValue:
    place = f"edit-{edit_id}"
    return redirect(url_for(".show", case_id=case_id, probe_id=probe_id, _anchor=place), 303)
