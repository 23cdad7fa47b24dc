"""The steps of casework that need more than one call, in the same way for the pages and the API."""

from collections.abc import Mapping
from typing import Any

from flask import Response, send_file

from facegallery.gallery.cases import files, lineups, probes, sheets
from facegallery.web import inputs
from facegallery.web.context import account, log, store
from facegallery.web.downloads import attachment
from facegallery.web.submissions import photo_bytes

READERS = files.WORKERS + files.OVERSEERS
SEARCH = "/cases/<int:case_id>/searches/<int:search_no>"


def case(case_id: int) -> files.Case:
    """Return a case's record, and log the view."""
    found = files.get(store(), account(), case_id)
    log("case.view", case_id=case_id)
    return found


def probe(case_id: int, probe_id: int, *, wait: float = 0) -> probes.Probe:
    """Return a probe, and log the view."""
    found = probes.get(store(), account(), case_id, probe_id, wait=wait)
    log("probe.view", case_id=case_id, probe=probe_id)
    return found


def add_probes(case_id: int, form: Mapping[str, Any]) -> list[int]:
    """Add the photos of a `NewProbes`."""
    photos = [photo_bytes(file) for file in form["probes"]]
    return probes.add(store(), account(), case_id, photos, generated=form["generated"])


def add_edit(case_id: int, probe_id: int, form: Mapping[str, Any]) -> int:
    """Make the edit of a `NewEdit`."""
    eyes = inputs.eye_centres(form)
    return probes.edit(store(), account(), case_id, probe_id, face=form.get("face"), eyes=eyes)


def search(case_id: int, form: Mapping[str, Any]) -> int:
    """Queue the search of a `NewCaseSearch`."""
    mask = photo_bytes(form["mask"]) if "mask" in form else None
    wanted = form["edit_ids"], form["gallery"], inputs.search_options(form)
    return lineups.submit(store(), account(), case_id, *wanted, mask=mask)


def sheet(case_id: int, search_no: int, *, wait: float = 0) -> sheets.Sheet:
    """Return what the account may see of a search, after waiting for its end."""
    if wait:
        sheets.wait(store(), account(), case_id, search_no, wait)
    return sheets.show(store(), account(), case_id, search_no)


def image(case_id: int, search_no: int, photo: str, query: Mapping[str, Any]) -> Response:
    """Answer with a view. Its handles come only from a sheet, whose view was logged."""
    data = sheets.image(store(), account(), case_id, search_no, photo, **query)
    return Response(data, mimetype="image/jpeg")


def lip(case_id: int, search_no: int, handle: str, side: str, step: str) -> Response:
    """Answer with one step of one lip."""
    from facegallery.gallery.cases.lip_steps import picture

    data = picture(store(), account(), case_id, search_no, handle, side, step)
    return Response(data, mimetype="image/png")


def report(case_id: int) -> Response:
    """Answer with the PDF report."""
    from facegallery.gallery.cases.report import export

    return attachment(f"case-{case_id}.pdf", export(store(), account(), case_id), "application/pdf")


def bundle(case_id: int) -> Response:
    """Answer with the disclosure bundle."""
    from facegallery.gallery.cases.bundle import export

    file = export(store(), account(), case_id)
    name = f"case-{case_id}-bundle.zip"
    return send_file(file, "application/zip", as_attachment=True, download_name=name)
