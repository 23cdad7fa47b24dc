"""The audit log."""

from typing import Any

from apiflask import FileSchema
from flask import Response

from facegallery.gallery.audit_log import Entry
from facegallery.gallery.paging import Page
from facegallery.web import auditing
from facegallery.web.api import api_blueprint, schemas
from facegallery.web.guard import allow

blueprint = api_blueprint(__name__, "Audit")


@blueprint.get("/audit")
@allow(*auditing.AUDITORS)
@blueprint.input(auditing.AuditQuery, "query", arg_name="query")
@blueprint.output(schemas.AuditEntryPage)
def index(query: dict[str, Any]) -> Page[Entry]:
    """List entries, newest first."""
    return auditing.page(query)


@blueprint.get("/audit/export")
@allow(*auditing.AUDITORS)
@blueprint.input(auditing.AuditExport, "query", arg_name="query")
@blueprint.output(FileSchema(), content_type="text/csv")
def export(query: dict[str, Any]) -> Response:
    """Download entries, oldest first, as CSV or JSON Lines."""
    return auditing.export(query)
