"""The report and the disclosure bundle."""

import csv
import hashlib
import io
import json
import zipfile

import numpy as np
import pytest
from pypdf import PdfReader

from facegallery.core.entries import Entry
from facegallery.core.errors import ModelError, PhotoError
from facegallery.gallery import galleries
from facegallery.gallery.access import Role
from facegallery.gallery.cases import seal
from facegallery.pipeline import search
from tests import steps
from tests.web import casework as work
from tests.web.casework import ok

MARKUP = '<img src="x"/><b>&amp;'
NAMES = [MARKUP, "=1+1", "Žofie Иванова", "李 דן"]


@pytest.fixture
def finished(store, person, orl):
    """A supervisor, and a ranked case with a verified lead and a fruitless search."""
    steps.enrol(store, [steps.entry(it, orl[f"sample-0{n}"][0]) for n, it in enumerate(NAMES, 1)])
    empty = galleries.create(store, "system", "empty").id
    first, second = person(Role.EXAMINER), person(Role.SUPERVISOR)
    case = work.open_case(first, reference=MARKUP, purpose="long " * 1990, gallery_ids=[1, empty])
    ok(second.api.post(f"/api/v1{case}/ranked", json={"reason": "Urgent"}))
    edit_id = work.prepare(first, case, orl["sample-01"][1])
    ok(work.submit(first, case, edit_id, gallery="empty", method="dwt-pca"))
    lineup = work.Lineup(store, case, work.submit(first, case, edit_id))
    names = [it["identity"]["subject"] for it in lineup.sheet(first)["candidates"]]
    lineup.conclude(first, "moderate", names.index(MARKUP), reasons=f"Ears {MARKUP}")
    assert "Preliminary" in text_of(first.api.get(f"/api/v1{case}/report").data)
    assert second.api.get(f"/api/v1{case}/bundle").status_code == 409
    lineup.conclude(second, "moderate", names.index(MARKUP), reasons="x" * 10_000)
    return second, lineup


def text_of(pdf):
    return " ".join(" ".join(it.extract_text() for it in PdfReader(io.BytesIO(pdf)).pages).split())


def test_the_report_is_a_lead_and_keeps_text_as_text(finished):
    who, lineup = finished
    text = text_of(who.pages.get(f"{lineup.case}/report").data)
    for told in (
        "It identifies nobody",
        "Moderate support for a lead: candidate",
        "opened this case for ranked review",
        "Not every review was blind",
        "The gallery is empty",
        "too small to tell",
        "only for the default model",
        "do not apply to search 1",
        "For search 2, read the column “Without detail”",
        f"Ears {MARKUP}",
        "=1+1",
        "Žofie Иванова",
        "[U+674E] [U+05D3][U+05DF]",
        "its Unicode code point",
    ):
        assert told in text
    assert text.split().count("long") == 1990 and "do not apply to search 2" not in text
    handle = lineup.sheet(who)["outcome"]["candidate"]
    for path in (
        "/queue",
        "/search",
        lineup.case,
        lineup.path,
        f"{lineup.path}/candidates/{handle}",
    ):
        page = who.pages.get(path).text
        assert "&lt;img src=&#34;x&#34;/&gt;&lt;b&gt;&amp;amp;" in page and MARKUP not in page


@pytest.mark.both_modes
def test_the_bundle_holds_the_whole_case_and_verifies_with_no_home(
    finished, orl, tmp_path, monkeypatch
):
    who, lineup = finished
    data = who.api.get(f"/api/v1{lineup.case}/bundle").data
    archive = zipfile.ZipFile(io.BytesIO(data))
    assert archive.read("probes/1/original.ppm") == orl["sample-01"][1].read_bytes()
    assert {"report.pdf", "probes/1/edit-1.jpg", "searches/1/search.json"} < {*archive.namelist()}
    photos = {archive.read(it) for it in archive.namelist() if it.startswith("searches/2/photos/")}
    assert photos == {orl[f"sample-0{n}"][0].read_bytes() for n in range(1, 5)}
    search = json.loads(archive.read("searches/2/search.json"))
    assert search["digests"] == lineup.job().result["digests"] != {}
    assert search["options"]["method"] == "fused"
    assert [it["grade"] for it in search["reviews"]] == ["moderate"] * 2
    rows = list(csv.reader(io.StringIO(archive.read("searches/2/candidates.csv").decode())))
    assert rows[1][2] == MARKUP and "'=1+1" in [row[2] for row in rows]
    log = [json.loads(line) for line in archive.read("log.jsonl").splitlines()]
    assert {"case.open", "search", "review.lock", "review.verdicts"} < {it["action"] for it in log}

    digest = hashlib.sha256(data).hexdigest()
    assert digest in who.pages.get(f"{lineup.case}/log").text
    monkeypatch.setenv("FACEGALLERY_HOME", str(tmp_path / "none"))
    path = tmp_path / "bundle.zip"
    path.write_bytes(data)
    assert steps.run_json("verify-bundle", path, "--sha256", digest)[0]["ok"]
    path.write_bytes(data.replace(b"Urgent", b"urgent", 1))
    assert "'case.json' was changed" in steps.run("verify-bundle", path, status=1).stdout
    assert not (tmp_path / "none").exists()

    # Sealed anew, an edited log still fails by its own hashes.
    forged, members = io.BytesIO(), [it for it in archive.namelist() if it != seal.MANIFEST]
    seal.write(
        forged, ((it, archive.read(it).replace(b"case.ranked", b"case.view")) for it in members)
    )
    assert [it.split()[-4:] for it in seal.verify(forged).problems] == [
        ["the", "log", "was", "changed."]
    ]


@pytest.mark.parametrize("fault", [ModelError, PhotoError])
def test_a_search_that_did_not_run_is_not_called_fruitless(
    store, chief, enrolled, orl, monkeypatch, fault
):
    def fail(*_):
        raise fault("The cause.")

    monkeypatch.setattr(search, "read_probe", fail)
    lineup = work.search(store, chief, work.open_case(chief), orl["sample-02"][1])

    assert lineup.sheet(chief)["standing"] == "not searched"
    assert "no candidates" not in chief.pages.get(lineup.case).text
    text = text_of(chief.pages.get(f"{lineup.case}/report").data)
    assert "nobody is ruled out. The cause." in text


def test_none_of_these_does_not_cover_a_candidate_without_a_photo(
    store, person, chief, enrolled, orl
):
    steps.enrol(store, [Entry("old.npz#0", "imported", np.ones(128, np.float32))])
    other = person(Role.EXAMINER)
    case = work.open_case(chief, other)
    edit_id = work.prepare(chief, case, orl["sample-10"][1])
    lineup = work.Lineup(store, case, work.submit(chief, case, edit_id, prune="off"))
    warning = "There is no photo of 1 of the 6 candidates"

    assert warning in chief.pages.get(lineup.path).text
    assert warning in lineup.conclude(chief)["unseen"]
    lineup.conclude(other)
    assert f"without seeing the first. {warning}" in text_of(chief.pages.get(f"{case}/report").data)
