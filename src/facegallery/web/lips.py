"""Reads a lip comparison for the API and the pages alike. OpenCV loads only when one is viewed."""

from typing import TYPE_CHECKING

from flask import Response

from facegallery.gallery.searches import Search
from facegallery.web import scope
from facegallery.web.context import log, store

if TYPE_CHECKING:
    from facegallery.gallery.lips import Comparison


def comparison(search_id: str, finding: int, rank: int) -> tuple[Search, "Comparison"]:
    """Return a search outside any case and one of its comparisons, and log who saw it."""
    search, found = _find(search_id, finding, rank)
    log("lips.view", job=search.id, face=found.candidate["face_id"])
    return search, found


def picture(search_id: str, finding: int, rank: int, side: str, step: str) -> Response:
    """Answer with one step of one lip, and log who saw it."""
    search, found = _find(search_id, finding, rank)
    png = found.png(side, step)  # first, so that only a step that exists is written to the log
    log("lips.view", job=search.id, face=found.candidate["face_id"], step=step)
    return Response(png, mimetype="image/png")


def _find(search_id: str, finding: int, rank: int) -> tuple[Search, "Comparison"]:
    from facegallery.gallery import lips

    search = scope.search(search_id)
    return search, lips.compare(store(), search, finding, rank)
