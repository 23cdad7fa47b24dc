"""Cases, their probes and their exports."""

from typing import Any

from apiflask import FileSchema
from flask import Response

from facegallery.gallery.access import Role
from facegallery.gallery.audit_log import Entry
from facegallery.gallery.cases import files, probes, queue
from facegallery.gallery.paging import Page
from facegallery.web import case_inputs, casework, inputs
from facegallery.web.api import api_blueprint, case_schemas, schemas
from facegallery.web.casework import READERS
from facegallery.web.context import account, log, store
from facegallery.web.guard import SEARCHERS, allow

blueprint = api_blueprint(__name__, "Cases")


@blueprint.get("/queue")
@allow(*SEARCHERS)
@blueprint.output(case_schemas.Task(many=True))
def work() -> list[queue.Task]:
    """List what waits for this account, oldest first."""
    return queue.tasks(store(), account())


@blueprint.post("/cases")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.NewCase, arg_name="body")
@blueprint.output(case_schemas.Case, 201)
def create(body: dict[str, Any]) -> files.Case:
    """Open a case."""
    return files.create(store(), account(), **body)


@blueprint.get("/cases")
@allow(*READERS)
@blueprint.input(case_inputs.CaseQuery, "query", arg_name="query")
@blueprint.output(case_schemas.CasePage)
def index(query: dict[str, Any]) -> Page[files.Case]:
    """List cases, newest first."""
    return files.page(store(), account(), **query)


@blueprint.get("/cases/<int:case_id>")
@allow(*READERS)
@blueprint.output(case_schemas.Case)
def show(case_id: int) -> files.Case:
    """Get a case."""
    return casework.case(case_id)


@blueprint.put("/cases/<int:case_id>/access")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.CaseAccess, arg_name="body")
@blueprint.output(case_schemas.Case)
def set_access(case_id: int, body: dict[str, Any]) -> files.Case:
    """Replace a case's team and, as a supervisor, its permitted galleries."""
    return files.set_access(store(), account(), case_id, **body)


@blueprint.post("/cases/<int:case_id>/ranked")
@allow(Role.SUPERVISOR)
@blueprint.input(case_inputs.RankedReview, arg_name="body")
@blueprint.output(case_schemas.Case)
def open_ranked(case_id: int, body: dict[str, Any]) -> files.Case:
    """Open a case for ranked review.

    First examiners then see names, ranks and scores. It is logged, reported and cannot be undone.
    """
    return files.open_ranked(store(), account(), case_id, **body)


@blueprint.get("/cases/<int:case_id>/log")
@allow(*READERS)
@blueprint.input(inputs.Paging, "query", arg_name="query")
@blueprint.output(schemas.AuditEntryPage)
def entries(case_id: int, query: dict[str, Any]) -> Page[Entry]:
    """List a case's entries of the audit log, oldest first."""
    return files.log(store(), account(), case_id, **query)


@blueprint.post("/cases/<int:case_id>/probes")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.NewProbes, "form_and_files", arg_name="form")
@blueprint.output(case_schemas.Probe(many=True), 201)
def add_probes(case_id: int, form: dict[str, Any]) -> list[probes.Probe]:
    """Add probes, and have their faces found. Nothing is searched."""
    ids = casework.add_probes(case_id, form)
    return [probes.get(store(), account(), case_id, it, wait=form["wait"] / len(ids)) for it in ids]


@blueprint.get("/cases/<int:case_id>/probes")
@allow(*SEARCHERS)
@blueprint.output(case_schemas.Probe(many=True))
def list_probes(case_id: int) -> list[probes.Probe]:
    """List a case's probes."""
    found = probes.every(store(), account(), case_id)
    log("case.view", case_id=case_id)
    return found


@blueprint.get("/cases/<int:case_id>/probes/<int:probe_id>")
@allow(*SEARCHERS)
@blueprint.input(inputs.Waiting, "query", arg_name="query")
@blueprint.output(case_schemas.Probe)
def probe(case_id: int, probe_id: int, query: dict[str, Any]) -> probes.Probe:
    """Get a probe with its faces and edits."""
    return casework.probe(case_id, probe_id, wait=query["wait"])


@blueprint.post("/cases/<int:case_id>/probes/<int:probe_id>/edits")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.NewEdit, arg_name="body")
@blueprint.output(case_schemas.ChangedEdit, 201)
def add_edit(case_id: int, probe_id: int, body: dict[str, Any]) -> probes.Edit:
    """Pick a probe's face, or correct its eyes and with them its rotation."""
    edit_id = casework.add_edit(case_id, probe_id, body)
    found = probes.get(store(), account(), case_id, probe_id, wait=body["wait"])
    return next(edit for edit in found.edits if edit.id == edit_id)


@blueprint.post("/cases/<int:case_id>/edits/<int:edit_id>/suitability")
@allow(*SEARCHERS)
@blueprint.input(case_inputs.Assessment, arg_name="body")
@blueprint.output(case_schemas.ChangedEdit)
def assess(case_id: int, edit_id: int, body: dict[str, Any]) -> probes.Edit:
    """Record an edit's suitability, once. It cannot be searched before."""
    return probes.assess(store(), account(), case_id, edit_id, **body)


@blueprint.get("/cases/<int:case_id>/report")
@allow(*SEARCHERS)
@blueprint.output(FileSchema(), content_type="application/pdf")
def report(case_id: int) -> Response:
    """Get the report, unless one of the case's searches is still withheld from this account."""
    return casework.report(case_id)


@blueprint.get("/cases/<int:case_id>/bundle")
@allow(*SEARCHERS)
@blueprint.output(FileSchema(), content_type="application/zip")
def bundle(case_id: int) -> Response:
    """Get the disclosure bundle, on the same terms as the report."""
    return casework.bundle(case_id)
