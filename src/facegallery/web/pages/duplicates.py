"""Likely duplicates, for a person to merge or keep apart."""

from typing import Any

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from facegallery.gallery import duplicates, subjects
from facegallery.web import inputs, scope, viewing
from facegallery.web.context import actor, store
from facegallery.web.guard import ENROLLERS, allow
from facegallery.web.navigation import Link
from facegallery.web.pages import page_blueprint

blueprint = page_blueprint(__name__)
GALLERY_TABS = [Link("Likely duplicates", "duplicates.show", 40)]
_PATH = "/galleries/<int:gallery_id>/duplicates"


class PairForm(inputs.Form, inputs.Pair):
    """Two subjects, as a page sends them."""


@blueprint.get(_PATH)
@allow(*ENROLLERS)
def show(gallery_id: int) -> str:
    """Show the newest proposals."""
    gallery = scope.gallery(gallery_id)
    report = viewing.duplicate_report(gallery)
    return render_template("galleries/duplicates.html", gallery=gallery, report=report)


@blueprint.get(f"{_PATH}/progress")
@allow(*ENROLLERS)
def progress(gallery_id: int) -> ResponseReturnValue:
    """Say how far the look has come, or nothing once it has ended."""
    report = duplicates.latest(store(), scope.gallery(gallery_id).id)
    if report is None or report.ended:
        return "", 204
    return render_template("galleries/looking.html", report=report)


@blueprint.post(_PATH)
@allow(*ENROLLERS)
def start(gallery_id: int) -> ResponseReturnValue:
    """Look for duplicates."""
    duplicates.start(store(), actor(), scope.gallery(gallery_id).id)
    return _back(gallery_id)


@blueprint.post(f"{_PATH}/merge")
@allow(*ENROLLERS)
@blueprint.input(PairForm, "form", arg_name="pair")
def merge(gallery_id: int, pair: dict[str, Any]) -> ResponseReturnValue:
    """Make one subject part of the other."""
    source, target = scope.subject(pair["one"]), scope.subject(pair["other"])
    subjects.merge(store(), actor(), source.id, target.id)
    flash("The subjects are merged.")
    return _back(gallery_id)


@blueprint.post(f"{_PATH}/apart")
@allow(*ENROLLERS)
@blueprint.input(PairForm, "form", arg_name="pair")
def keep_apart(gallery_id: int, pair: dict[str, Any]) -> ResponseReturnValue:
    """Record that two subjects are different people."""
    duplicates.keep_apart(store(), actor(), scope.gallery(gallery_id).id, **pair)
    flash("These two will not be proposed again.")
    return _back(gallery_id)


def _back(gallery_id: int) -> ResponseReturnValue:
    return redirect(url_for(".show", gallery_id=gallery_id), 303)
