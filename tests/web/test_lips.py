import io
import json

import pytest
from PIL import Image
from playwright.sync_api import expect

from facegallery.core.options import SearchOptions
from facegallery.gallery import erasure, searches
from facegallery.gallery.access import Role
from tests import lips, photos
from tests.steps import ACTOR, finish


@pytest.fixture
def search(chief):
    chief.enrol({f"lip-{it}/1.png": lips.close_up(it) for it in range(3)}, lips=True)
    return chief.search(lips.close_up(1, 1, 0.7), method="lips").json


def test_the_api_gives_both_lips_and_each_step(chief, search):
    address = f"/api/v1/searches/{search['id']}/lips/1/1"
    found = chief.api.get(address).json
    assert found["candidate"]["subject"] == "lip-1" and "experimental" in found["notes"][0]
    assert [side["name"] for side in found["sides"]] == ["probe-0", "candidate"]
    for side in found["sides"]:
        assert sum(it["lines"] for it in side["segments"]) == len(side["angles"]) > 0
        for step in found["steps"]:
            picture = chief.api.get(f"{address}/{side['name']}/{step}")
            assert Image.open(io.BytesIO(picture.data)).width == 640
    for missing in ("0/1", "2/1", "1/0", "1/4", "1/1/probe-1/lip", "1/1/candidate/other"):
        assert chief.api.get(f"{address[:-3]}{missing}").status_code == 404
    views = chief.api.get("/api/v1/audit?action=lips.view&limit=1000").json["rows"]
    logged = [json.loads(it["details"]).get("step") for it in reversed(views)]
    assert logged == [None, *found["steps"] * 2]


def test_each_face_of_a_photo_and_each_pooled_photo_has_its_own_lip(chief, search):
    pair = photos.saved(photos.side_by_side(lips.face_with_lip(0), lips.face_with_lip(2)))
    address = f"/api/v1/searches/{chief.search(pair, method='lips').json['id']}/lips"
    one, other = (chief.api.get(f"{address}/{it}/1/probe-0/lip") for it in (1, 2))
    assert one.status_code == other.status_code == 200 and one.data != other.data
    pooled = chief.search(lips.close_up(1), lips.close_up(1, 3), method="lips", same_person=True)
    sides = chief.api.get(f"/api/v1/searches/{pooled.json['id']}/lips/1/1").json["sides"]
    assert [side["name"] for side in sides] == ["probe-0", "probe-1", "candidate"]


def test_lips_are_shown_only_to_who_may_see_the_search_and_until_erased(
    store, chief, person, search
):
    def statuses(who, search_id):
        paths = [f"/searches/{search_id}/lips/1/1{more}" for more in ("", "/candidate/lip")]
        answers = [(who.pages.get(it), who.api.get(f"/api/v1{it}")) for it in paths]
        return {answer.status_code for pair in answers for answer in pair}

    assert statuses(chief, search["id"]) == {200}
    assert statuses(person(Role.EXAMINER), search["id"]) == {403}
    assert statuses(person(Role.SUPERVISOR, galleries=[]), search["id"]) == {404}
    probes, options = [lips.close_up(1)], SearchOptions(method="lips")
    in_case = searches.submit(store, chief.account.actor, "default", probes, options, case_id=1)
    assert finish(store, in_case).state == "done" and statuses(chief, in_case) == {403}
    erasure.erase_named(store, ACTOR, "default", "lip-1", "test")
    answer = chief.api.get(f"/api/v1/searches/{search['id']}/lips/1/1")
    assert answer.status_code == 404 or answer.json["candidate"]["subject"] != "lip-1"


def test_an_examiner_goes_from_a_candidate_to_both_lips(chief, search, browse, inspect):
    page = browse(chief)
    page.goto(f"/searches/{search['id']}")
    inspect(page, "lip-candidates")
    page.get_by_role("link", name="Compare lips").first.click()
    expect(page.get_by_role("heading", name="Beside lip-1")).to_be_visible()
    expect(page.get_by_text("Lip comparison is experimental")).to_be_visible()
    inspect(page, "lips")
    widths = page.locator(".lips img").evaluate_all("all => all.map(it => it.naturalWidth)")
    assert widths == [640] * 26
    page.get_by_role("link", name="Next candidate").click()
    expect(page.get_by_role("heading", name="Lips of candidate 2")).to_be_visible()
