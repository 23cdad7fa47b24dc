"""Reads and exports the audit log, in the same way for the pages and the API."""

from collections.abc import Mapping
from dataclasses import fields as parts_of
from typing import Any

from flask import Response
from marshmallow import fields, validate

from facegallery.gallery import audit_log
from facegallery.gallery.access import Role
from facegallery.gallery.paging import Page
from facegallery.web import inputs
from facegallery.web.context import account, actor, log, store
from facegallery.web.downloads import attachment

AUDITORS = (Role.AUDITOR,)


class AuditFilter(inputs.Form):
    """Which entries."""

    actor = fields.String(metadata=inputs.about("An account's name, or an actor as logged."))
    action = fields.String(metadata=inputs.about("Such as `search` or `erase.subject`."))
    case = fields.Integer(validate=inputs.ID, metadata=inputs.about("A case's id."))
    since = fields.Date(metadata=inputs.about("The first day, UTC."))
    until = fields.Date(metadata=inputs.about("The last day, UTC."))


class AuditQuery(AuditFilter, inputs.Paging):
    """Which page of entries."""


class AuditExport(AuditFilter):
    """Which entries, in what form."""

    format = fields.String(load_default="csv", validate=validate.OneOf(audit_log.FORMATS))


def page(query: Mapping[str, Any]) -> Page[audit_log.Entry]:
    """Return the entries that an `AuditQuery` asks for."""
    paging = {"after": query.get("after"), "limit": query["limit"]}
    found = audit_log.page(store(), account(), _filter(query), **paging)
    if found.rows:
        log("audit.view", first=found.rows[-1].id, last=found.rows[0].id)
    return found


def export(query: Mapping[str, Any]) -> Response:
    """Stream the entries that an `AuditExport` asks for."""
    form = query["format"]
    lines = audit_log.export(store(), actor(), account(), _filter(query), form)
    return attachment(f"audit.{form}", lines, "text/csv" if form == "csv" else "application/jsonl")


def _filter(query: Mapping[str, Any]) -> audit_log.Filter:
    return audit_log.Filter(*(query.get(it.name) for it in parts_of(audit_log.Filter)))
