"""Answers with files to save."""

from collections.abc import Iterable

from flask import Response

from facegallery.gallery import batches
from facegallery.sources.spreadsheet import csv_lines
from facegallery.web import scope
from facegallery.web.context import log, store


def attachment(name: str, body: bytes | Iterable[str], mimetype: str) -> Response:
    """Answer with bytes or a stream of lines, to be saved under this name. The caller logs it."""
    response = Response(body, mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def batch_results(batch_id: str) -> Response:
    """Export what became of each file of a batch."""
    batch = scope.batch(batch_id)
    log("batch.export", job=batch.id)
    lines = csv_lines(batches.RESULT_COLUMNS, batches.every_result(store(), batch.id))
    return attachment(f"batch-{batch.id}.csv", lines, "text/csv")
