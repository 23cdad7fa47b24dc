"""Cases, who may use them, and their probes."""

import hashlib
import io

import numpy as np
from PIL import Image

from facegallery.gallery import accounts, erasure, galleries, searches
from facegallery.gallery.access import Role
from tests import photos
from tests.traces import piece, traces
from tests.web import casework as work
from tests.web.casework import Lineup, ok
from tests.web.people import parts, png
from tests.web.test_access import ask, requests


def test_a_case_is_closed_to_who_is_not_on_its_team(app, store, person, enrolled, orl):
    examiner = person(Role.EXAMINER)
    case = work.open_case(examiner)
    lineup = work.search(store, examiner, case, orl["sample-02"][1])
    sheet = lineup.sheet(examiner)
    known = {"handle": sheet["candidates"][0]["handle"], "photo": sheet["edits"][0]["handle"]}
    ours = ("cases.", "case_", "api_cases.", "api_case_")
    routes = [
        (route, method, path)
        for route, method, path in requests(app, **known)
        if "case_id" in route.arguments and route.endpoint.startswith(ours)
    ]
    assert all(ask(examiner, "GET", it).status_code < 410 for _, way, it in routes if way == "GET")
    for outsider in (person(Role.EXAMINER), person(Role.SUPERVISOR, Role.AUDITOR, galleries=[])):
        assert ok(outsider.api.get("/api/v1/cases"))["rows"] == work.tasks(outsider) == []
        for route, method, path in routes:
            refusals = (404,) if method == "GET" else (403, 404, 422)
            assert ask(outsider, method, path).status_code in refusals, route
        assert lineup.lock(outsider).status_code == 404

    # A second role opens the record, and still no face.
    overseer = person(Role.AUDITOR, Role.ADMINISTRATOR, Role.EXAMINER)
    shown = {
        it for _, way, it in routes if way == "GET" and ask(overseer, way, it).status_code < 400
    }
    record = {case, f"{case}/log"}
    assert shown == record | {f"/api/v1{it}" for it in (*record, f"{case}/searches")}
    assert "/pictures/" not in overseer.pages.get(case).text

    accounts.set_access(store, "system", examiner.account.id, [Role.EXAMINER], [])
    assert examiner.api.get(lineup.api).status_code == 404


def test_a_case_states_its_grounds_and_keeps_to_its_galleries(store, person, chief, enrolled, orl):
    other = galleries.create(store, "system", "other").id
    examiner, limited = person(Role.EXAMINER), person(Role.EXAMINER, galleries=[other])
    record = {"reference": "A", "requester": "B", "purpose": "C", "legal_basis": "D"}
    record["gallery_ids"] = [1]
    for name in record:
        blank = [] if name == "gallery_ids" else " \n"
        assert examiner.api.post("/api/v1/cases", json=record | {name: blank}).status_code == 422
    assert limited.api.post("/api/v1/cases", json=record).status_code == 404
    with_limited = record | {"member_ids": [limited.account.id]}
    assert examiner.api.post("/api/v1/cases", json=with_limited).status_code == 422
    case = work.open_case(examiner, **record)
    assert examiner.api.post("/api/v1/cases", json=record).status_code == 409

    edit_id = work.prepare(examiner, case, orl["sample-02"][1])
    assert work.submit(examiner, case, edit_id, gallery="other").status_code == 403
    wider = {"member_ids": [examiner.account.id], "gallery_ids": [1, other]}
    assert examiner.api.put(f"/api/v1{case}/access", json=wider).status_code == 403
    ok(chief.api.put(f"/api/v1{case}/access", json=wider))
    empty = ok(work.submit(examiner, case, edit_id, gallery="other"))
    assert empty["standing"] == "no candidates" and "empty" in empty["finding"]["reason"]
    assert chief.api.put(f"/api/v1{case}/access", json={"gallery_ids": [1]}).status_code == 409
    assert work.submit(examiner, work.open_case(examiner), edit_id).status_code == 404


def test_the_pages_search_only_within_a_case(chief, enrolled, orl):
    def send(path, photo=orl["sample-02"][1], **fields):
        return chief.pages.post(path, data={"probes": parts({"probe": photo}), **fields})

    assert send("/search", gallery="default").status_code == 422
    record = {"reference": "A", "requester": "B", "purpose": "C", "legal_basis": "D"}
    assert send("/search/new-case", b"no photo", gallery_ids=1, **record).status_code == 422
    assert send("/search/new-case", gallery_ids=1, **record).location == "/cases/1/probes/1"
    assert send("/search", case_id=1).location == "/cases/1/probes/2"
    assert work.tasks(chief) == ["Assess and search a probe"] * 2


def test_the_face_is_picked_and_judged_before_any_search(store, chief, enrolled, orl):
    case, photo = work.open_case(chief), png(orl["sample-02"][1], orl["sample-04"][1])
    probe = work.add_probe(chief, case, photo)
    assert probe["digest"] == hashlib.sha256(photo).hexdigest()
    assert [face["number"] for face in probe["inspection"]["faces"]] == [1, 2]
    for choice in ({}, {"face": 3}, {"eyes": "5,5,6,6"}, {"eyes": "5,5,9000,6"}):
        assert work.edit(chief, case, probe, **choice).status_code == 422
    first, second = (ok(work.edit(chief, case, probe, face=n))["id"] for n in (1, 2))
    assert "suitability before" in work.submit(chief, case, second).json["message"]
    assert work.assess(chief, case, first, "unsuitable").status_code == 422
    ok(work.assess(chief, case, first, "unsuitable", remarks="Too dark."))
    assert work.assess(chief, case, first).status_code == 409
    assert work.submit(chief, case, first).status_code == 409
    ok(work.assess(chief, case, second))

    sheet = Lineup(store, case, work.submit(chief, case, second)).conclude(chief)
    assert sheet["finding"]["candidates"][0]["subject"] == "sample-04"
    assert "too small to tell" in sheet["finding"]["strangers"]
    actions = [it["action"] for it in ok(chief.api.get(f"/api/v1{case}/log"))["rows"]]
    assert actions[:7] == [
        "case.open",
        "probe.add",
        *["probe.edit"] * 2,
        *["probe.assess"] * 2,
        "search",
    ]


def test_placed_eyes_stand_a_turned_face_upright(store, chief, enrolled, orl):
    case, path = work.open_case(chief), orl["sample-03"][1]
    upright = ok(work.edit(chief, case, work.add_probe(chief, case, png(path)), face=1))
    # A quarter turn anticlockwise takes (x, y) of a sheet 264 wide to (y, 263 - x).
    eyes = ",".join(f"{y},{263 - x}" for x, y in upright["sighting"]["eyes"])
    turned = ok(work.edit(chief, case, work.add_probe(chief, case, png(path, turn=90)), eyes=eyes))
    before, after = (
        np.asarray(Image.open(io.BytesIO(store.files.read(it["digest"]))), float)
        for it in (upright, turned)
    )
    assert np.abs(before - after).mean() < 1 < before.std()
    ok(work.assess(chief, case, turned["id"]))
    sheet = Lineup(store, case, work.submit(chief, case, turned["id"])).conclude(chief)
    assert sheet["finding"]["candidates"][0]["subject"] == "sample-03"


def test_a_speckled_probe_is_seen_as_its_search_sees_it(store, chief, enrolled, orl):
    pixels = np.array(Image.open(io.BytesIO(png(orl["sample-02"][1]))))
    chance = np.random.default_rng(1).random(pixels.shape)
    pixels[chance < 0.2], pixels[chance > 0.8] = 0, 255
    photo = photos.saved(Image.fromarray(pixels), "PNG")
    sheet = work.search(store, chief, work.open_case(chief), photo).conclude(chief)
    assert sheet["finding"]["faces"] == [sheet["edits"][0]["sighting"]]
    assert sheet["finding"]["candidates"][0]["subject"] == "sample-02"


def test_photos_of_one_person_pool_only_where_the_face_is_certain(store, chief, enrolled, orl):
    case = work.open_case(chief)
    own = [work.prepare(chief, case, path) for path in orl["sample-02"][1:3]]
    group = work.prepare(chief, case, png(orl["sample-02"][3], orl["sample-04"][1]))
    assert work.submit(chief, case, own[0], group).status_code == 422
    sheet = Lineup(store, case, work.submit(chief, case, *own)).conclude(chief)
    assert len(sheet["edits"]) == len(sheet["finding"]["faces"]) == 2
    assert sheet["finding"]["candidates"][0]["subject"] == "sample-02"


def test_a_photo_with_no_face_says_so_and_is_searched_only_by_its_lips(chief, enrolled):
    case, blank = work.open_case(chief), io.BytesIO()
    Image.new("L", (200, 200), 90).save(blank, "PNG")
    probe = work.add_probe(chief, case, blank.getvalue())
    assert "There is no face" in chief.pages.get(f"{case}/probes/{probe['id']}").text
    whole = ok(work.edit(chief, case, probe))["id"]
    ok(work.assess(chief, case, whole))
    assert "only by its lips" in work.submit(chief, case, whole).json["message"]


def test_a_probe_that_cannot_be_read_does_not_wait_in_the_queue(chief, enrolled):
    whole = photos.saved(photos.portrait(400))
    probe = work.add_probe(chief, work.open_case(chief), whole[: len(whole) // 2])
    assert "truncated" in probe["error"] and work.tasks(chief) == []


def test_a_search_does_not_bring_back_a_probe_that_is_erased_meanwhile(
    store, chief, enrolled, orl, monkeypatch
):
    case, photo, submit = work.open_case(chief), orl["sample-02"][1], searches.submit
    edit_id = work.prepare(chief, case, photo)

    def erase_first(*args, **more):
        erasure.erase_file(store, "system", photo.read_bytes(), "A test.")
        return submit(*args, **more)

    monkeypatch.setattr(searches, "submit", erase_first)
    assert work.submit(chief, case, edit_id).status_code == 409
    assert traces(store, piece(photo)) == []
