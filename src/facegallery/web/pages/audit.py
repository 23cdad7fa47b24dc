"""The audit log."""

from typing import Any

from flask import Response, render_template

from facegallery.gallery import audit_log
from facegallery.web import auditing
from facegallery.web.context import store
from facegallery.web.guard import allow
from facegallery.web.navigation import Link
from facegallery.web.pages import page_blueprint

blueprint = page_blueprint(__name__)
NAV = [Link("Audit log", "audit.index", 70, "list")]


@blueprint.get("/audit")
@allow(*auditing.AUDITORS)
@blueprint.input(auditing.AuditQuery, "query", arg_name="query")
def index(query: dict[str, Any]) -> str:
    """List entries, newest first."""
    return render_template(
        "records/audit.html",
        page=auditing.page(query),
        actions=audit_log.actions(store()),
        wanted={key: it for key, it in query.items() if key not in ("after", "limit")},
    )


@blueprint.get("/audit/export")
@allow(*auditing.AUDITORS)
@blueprint.input(auditing.AuditExport, "query", arg_name="query")
def export(query: dict[str, Any]) -> Response:
    """Download the entries that pass the filters."""
    return auditing.export(query)
