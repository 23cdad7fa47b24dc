"""The audit log."""

from typing import Any

from apiflask import FileSchema
from flask import Response

from facegallery.gallery.audit_log import Entry
from facegallery.gallery.paging import Page
from facegallery.web import records
from facegallery.web.api import api_blueprint, schemas
from facegallery.web.guard import allow

blueprint = api_blueprint(__name__, "Audit")


@blueprint.get("/audit")
@allow(*records.AUDITORS)
@blueprint.input(records.AuditQuery, "query", arg_name="query")
@blueprint.output(schemas.AuditEntryPage)
def index(query: dict[str, Any]) -> Page[Entry]:
    """List entries, newest first."""
    return records.audit_page(query)


@blueprint.get("/audit/export")
@allow(*records.AUDITORS)
@blueprint.input(records.AuditExport, "query", arg_name="query")
@blueprint.output(FileSchema(), content_type="text/csv")
def export(query: dict[str, Any]) -> Response:
    """Download entries, oldest first, as CSV or JSON Lines."""
    return records.audit_export(query)
