"""Erasure, holds and backup, in the same way for the pages and the API."""

from collections.abc import Mapping
from typing import Any

from flask import Response, send_file
from marshmallow import fields, validate

from facegallery.core.erasure import KEEPABLE, Target
from facegallery.gallery import backups, erasure, retention
from facegallery.gallery.access import Role
from facegallery.gallery.cases import files
from facegallery.gallery.paging import Page
from facegallery.store.holds import Hold
from facegallery.web import inputs, scope
from facegallery.web.context import account, actor, log, store

ERASERS = (Role.ADMINISTRATOR,)  # they also set dates, since a date erases
HOLDERS = (Role.ADMINISTRATOR, Role.SUPERVISOR)
RECEIPT_READERS = (Role.ADMINISTRATOR, Role.AUDITOR)


class _Kept(inputs.Form):
    kind = fields.String(required=True, validate=validate.OneOf(list(map(str, KEEPABLE))))
    target = fields.Integer(required=True, validate=inputs.ID, metadata=inputs.about("Its id."))


class NewHold(_Kept):
    """What to hold, and why."""

    reason = fields.String(required=True)


class NewDate(_Kept):
    """What to keep, and for how long."""

    until = fields.Date(
        load_default=None, metadata=inputs.about("The last day, UTC. Without one, it is kept.")
    )


class NewErasure(NewHold):
    """What to erase, and why."""

    kind = fields.String(
        required=True, validate=validate.OneOf([str(it) for it in Target if it != Target.FILE])
    )


def terms(kind: str, target: int) -> retention.Terms:
    """Return the holds on a thing that the account reaches, and its date."""
    found = retention.terms(store(), _reached(kind, target), target)
    log("retention.view", case_id=target if kind == Target.CASE else None, **{kind: target})
    return found


def terms_page(query: Mapping[str, Any]) -> Page[retention.Terms]:
    """Return a page of all that is held or has a date."""
    page = retention.page(store(), **query)
    if subjects := [it.target for it in page.rows if it.kind == Target.SUBJECT]:
        log("retention.view", subjects=subjects)
    return page


def hold(form: Mapping[str, Any]) -> Hold:
    """Place the hold of a `NewHold`."""
    kind = _reached(form["kind"], form["target"])
    return retention.hold(store(), actor(), kind, form["target"], form["reason"])


def release(hold_id: int) -> Hold:
    """Release a hold on something that the account reaches."""
    ended = retention.get_hold(store(), hold_id)
    _reached(ended.kind, ended.target)
    retention.release(store(), actor(), hold_id)
    return ended


def keep_until(form: Mapping[str, Any]) -> retention.Terms:
    """Set the date of a `NewDate`."""
    kind = _reached(form["kind"], form["target"])
    return retention.keep_until(store(), actor(), kind, form["target"], form["until"])


def erase(form: Mapping[str, Any]) -> erasure.Receipt:
    """Carry out a `NewErasure`."""
    kind = _reached(form["kind"], form["target"])
    return erasure.erase(store(), actor(), kind, form["target"], form["reason"])


def backup() -> Response:
    """Answer with a new backup."""
    file, manifest = backups.spool(store(), actor())
    name = backups.file_name()
    if manifest.problems:
        name = name.replace(".zip", "-incomplete.zip")
    return send_file(file, "application/zip", as_attachment=True, download_name=name)


def _reached(kind: str, target: int) -> Target:
    if kind == Target.CASE:
        files.get(store(), account(), target)
    else:
        finders = {"subject": scope.subject, "photo": scope.record, "gallery": scope.gallery}
        finders[kind](target)
    return Target(kind)
