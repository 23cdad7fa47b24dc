import io
import zipfile
from dataclasses import fields

import pytest
from PIL import Image
from sqlalchemy import select

from facegallery.core.options import SearchOptions
from facegallery.gallery import searches
from facegallery.gallery.access import Role
from facegallery.store.tables.audit import audit
from facegallery.web import inputs
from facegallery.web.api import schemas
from tests.web.people import png

API = "/api/v1"


def results(who, batch):
    rows = who.api.get(f"{API}/batches/{batch['id']}/results").json["rows"]
    return {row["path"]: (row["subject"], row["status"]) for row in rows}


def actions(store):
    with store.db.read() as connection:
        return connection.scalars(select(audit.c.action).order_by(audit.c.id)).all()


def test_one_request_searches_what_one_request_enrolled(store, chief, enrolled, orl):
    name = list(orl)[2]
    assert enrolled["counts"]["enrolled"] == 5
    before = actions(store)

    answer = chief.search(orl[name][1], b"text", top=3)

    found, refused = answer.json["findings"]
    assert [it["subject"] for it in found["candidates"]][::3] == [name]
    assert refused["status"] == "refused"
    assert schemas.Search().validate(answer.json) == {}
    assert actions(store) == [*before, "search"]
    assert chief.api.get(answer.location).json == answer.json
    assert list(store.scratch.glob("upload-*")) == []


def test_the_form_takes_every_search_option():
    taken = {*inputs.SearchForm().fields, "filters"}
    assert {it.name for it in fields(SearchOptions)} <= taken


def test_bad_searches_name_their_cause(chief, enrolled):
    for fault, cause in (
        ({"top": 0}, "top must be"),
        ({"top": "many"}, "top: Not a valid integer"),
        ({"filters": "site=north"}, "filters: Unknown field"),
        ({"filter": "site=north"}, "has the column"),
        ({"eyes": "1,2,3"}, "eyes:"),
        ({"mask": "not a file"}, "mask:"),
    ):
        answer = chief.search(b"photo", **fault)
        assert (answer.status_code, answer.json["code"]) == (422, "invalid_input")
        assert cause in answer.json["message"]


def test_full_queues_answer_busy(chief, monkeypatch):
    monkeypatch.setattr(searches, "MAX_WAITING_SEARCHES", 0)
    answer = chief.search(b"photo")
    assert (answer.status_code, answer.json["code"]) == (503, "busy")
    assert int(answer.headers["Retry-After"]) > 0


def test_tables_archives_and_namesakes_are_enrolled(chief, orl):
    photos = orl["sample-01"]
    table = b"path,subject,site\r\npics\\a.pgm,=1+1,north\r\n"
    batch = chief.enrol({"list.csv": table, "pics/a.pgm": photos[0]}, metadata="unit=7")
    assert list(results(chief, batch).values()) == [("=1+1", "enrolled")]
    assert ",'=1+1," in chief.api.get(f"{API}/batches/{batch['id']}/results.csv").text
    assert chief.api.get(f"{API}/subjects/1").json["metadata"] == {"site": ["north"], "unit": ["7"]}

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.write(photos[1], "김 José/1.pgm")
    batch = chief.enrol({"batch.zip": packed.getvalue()})
    assert list(results(chief, batch).values()) == [("김 José", "enrolled")]

    batch = chief.enrol([("a.pgm", photos[2]), ("a.pgm", photos[3])], subject="001")
    assert list(results(chief, batch).values()) == [("001", "enrolled")] * 2


def test_an_upload_stays_inside_its_batch(store, chief, orl):
    photo = orl["sample-01"][0]
    batch = chief.enrol({"../../out.pgm": photo, "x" * 300: photo, "sample-01.pgm": photo})
    assert (batch["counts"]["enrolled"], batch["counts"]["rejected"]) == (1, 2)
    assert list(store.home.rglob("out.pgm")) == []


def test_thousands_of_files_arrive_whole(chief):
    batch = chief.enrol({f"s{n}/1.jpg": b"%d" % n for n in range(1100)}, wait=0, dry_run=True)
    assert batch["total"] == 1100


def test_subjects_page_and_photos_are_logged(store, chief, enrolled, orl):
    listing = f"{API}/galleries/default/subjects"
    first = chief.api.get(listing, query_string={"limit": 3}).json
    rest = chief.api.get(listing, query_string={"after": first["next"]}).json
    assert [it["name"] for it in first["rows"] + rest["rows"]] == list(orl)[:5]
    photo = f"{API}/photos/{first['rows'][0]['photos'][0]['id']}"
    assert chief.api.get(f"{photo}/original").data == orl["sample-01"][0].read_bytes()
    assert Image.open(io.BytesIO(chief.api.get(f"{photo}/image?side=56").data)).size == (46, 56)
    assert actions(store)[-3:] == ["subject.list", "photo.export", "photo.view"]


def test_held_files_and_duplicates_are_settled(chief, enrolled, orl):
    batch = chief.enrol({"alias/1.pgm": orl["sample-01"][0]})
    (item,) = chief.api.get(f"{API}/galleries/default/held").json["rows"]
    path = f"{API}/batches/{batch['id']}/results/{item['position']}"
    assert chief.api.get(f"{path}/image").mimetype == "image/jpeg"
    assert "Keep apart" in chief.pages.get("/galleries/1/held").text
    chief.api.post(f"{path}/decision", json={"decision": "keep-apart"})
    while results(chief, batch)["alias/1.pgm"][1] == "pending":
        pass
    job = chief.api.post(f"{API}/galleries/default/duplicates").json
    assert chief.api.get(f"{API}/jobs/{job['id']}?wait=60").json["state"] == "done"
    one, other = chief.api.get(f"{API}/galleries/default/duplicates").json["proposals"][0][
        "subjects"
    ]
    assert {one["name"], other["name"]} == {"alias", "sample-01"}
    assert "Merge, keeping this name" in chief.pages.get("/galleries/1/duplicates").text
    merged = chief.api.post(f"{API}/subjects/{one['id']}/merge", json={"into": other["id"]})
    assert merged.json["metadata"] == {"merged from": [one["name"]]}


def test_subjects_that_are_kept_apart_are_not_proposed_again(chief, enrolled, orl):
    chief.enrol({"alias/2.pgm": png(orl["sample-01"][0])})
    chief.enrol({"stranger/1.pgm": orl["sample-33"][0]}, gallery="other")
    path = f"{API}/galleries/default/duplicates"

    def proposed():
        chief.api.get(f"{API}/jobs/{chief.api.post(path).json['id']}?wait=60")
        return [
            {it["id"] for it in two["subjects"]} for two in chief.api.get(path).json["proposals"]
        ]

    assert {1, 6} in proposed()
    for other, status in ((1, 422), (7, 422), (99, 422), (6, 204)):
        assert (
            chief.api.post(f"{path}/apart", json={"one": 1, "other": other}).status_code == status
        )
    assert {1, 6} not in proposed()


class TestWithoutWorkers:
    @pytest.fixture
    def store(self, idle_runtime):
        return idle_runtime.store

    def test_a_batch_is_cancelled_and_resumed(self, idle_runtime, chief, orl):
        path = f"/batches/{chief.enrol({'a/1.pgm': orl['sample-01'][0]}, wait=0)['id']}"
        assert "0 of 1 file" in chief.pages.get(f"{path}/progress").text
        assert chief.api.post(f"{API}{path}/cancel").json["state"] == "cancelled"
        assert "Resume batch" in chief.pages.get(path).text
        chief.pages.post(f"{path}/resume")
        idle_runtime.work(everything=True)
        assert chief.api.get(f"{API}{path}?wait=60").json["counts"]["enrolled"] == 1


def test_searches_are_private_and_those_of_cases_are_refused(store, person, chief, enrolled):
    maker = person(Role.EXAMINER)
    own = maker.search(b"photo").json["id"]
    assert maker.pages.get(f"/searches/{own}").status_code == 200
    assert chief.api.get(f"{API}/searches/{own}").status_code == 200
    assert person(Role.EXAMINER).api.get(f"{API}/searches/{own}").status_code == 403
    blind = searches.submit(
        store, chief.account.actor, "default", [b"x"], SearchOptions(), case_id=1
    )
    assert chief.pages.get(f"/searches/{blind}").status_code == 403
    for path in ("", "/images/probe-0"):
        assert chief.api.get(f"{API}/searches/{blind}{path}").status_code == 403


def test_the_page_says_when_nobody_was_searched(chief, orl):
    address = f"/searches/{chief.search(png(orl['sample-01'][0]), face='').json['id']}"
    assert "The gallery is empty" in chief.pages.get(address).text


@pytest.mark.filterwarnings("error")
def test_the_document_describes_every_operation(app):
    spec = app.test_client().get(f"{API}/openapi.json").json
    routes = [it for it in app.url_map.iter_rules() if it.rule.startswith(API)]
    described = [it for path in spec["paths"].values() for it in path.values()]
    assert len(described) == len(routes)
    assert all(it["x-roles"] or it["security"] == [] for it in described)
    # A shape that is nested before it is answered whole is registered twice, under a number.
    assert [name for name in spec["components"]["schemas"] if name[-1].isdigit()] == []
