"""The way into a case's search: probes, and the case that they are for."""

from typing import Any

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from marshmallow import fields

from facegallery.gallery.cases import files
from facegallery.gallery.cases import probes as case_probes
from facegallery.web import case_inputs, casework, inputs, scope, submissions
from facegallery.web.context import account, store
from facegallery.web.guard import SEARCHERS, allow
from facegallery.web.navigation import Link
from facegallery.web.pages import page_blueprint

blueprint = page_blueprint(__name__)
NAV = [Link("Search", "searches.form", 25, "search", also=("answers",))]
GALLERY_ACTIONS = [Link("Search", "searches.form", 10, "search", "primary")]
_RECENT_CASES = 100


class ProbesForCase(case_inputs.NewProbes):
    """Probes, and the case that they are for."""

    case_id = fields.Integer(required=True, validate=inputs.ID)


class ProbesForNewCase(case_inputs.NewProbes, case_inputs.NewCase):
    """Probes, and the case to open for them."""


@blueprint.get("/search")
@allow(*SEARCHERS)
def form() -> str:
    """Ask for probes and their case."""
    recent = files.page(store(), account(), limit=_RECENT_CASES).rows
    chosen = request.args.get("case_id", type=int)
    if chosen and 0 < chosen < 10**15 and all(case.id != chosen for case in recent):
        recent.append(files.get(store(), account(), chosen))
    return render_template(
        "searches/form.html",
        cases=[case for case in recent if case.worked_by(account())],
        galleries=scope.every_gallery(),
        colleagues=files.colleagues(store()),
    )


@blueprint.post("/search")
@allow(*SEARCHERS)
@blueprint.input(ProbesForCase, "form_and_files", arg_name="probes")
def submit(probes: dict[str, Any]) -> ResponseReturnValue:
    """Add probes to a case, and lead to the first."""
    return _add(probes["case_id"], probes)


@blueprint.post("/search/new-case")
@allow(*SEARCHERS)
@blueprint.input(ProbesForNewCase, "form_and_files", arg_name="probes")
def open_case(probes: dict[str, Any]) -> ResponseReturnValue:
    """Open a case with these probes."""
    # First, since a refused photo would otherwise leave the reference taken.
    case_probes.check([submissions.photo_bytes(file) for file in probes["probes"]])
    record = {name: probes[name] for name in case_inputs.NewCase().fields if name in probes}
    return _add(files.create(store(), account(), **record).id, probes)


def _add(case_id: int, probes: dict[str, Any]) -> ResponseReturnValue:
    first, *others = casework.add_probes(case_id, probes)
    if others:
        flash(f"{len(others) + 1} probes were added. The others wait in the case and your queue.")
    return redirect(url_for("case_probes.show", case_id=case_id, probe_id=first), 303)
