import csv
import io
import json
from datetime import UTC, datetime

import pytest

from facegallery.gallery import backups, held
from facegallery.gallery.access import Role
from facegallery.runtime import recovery
from facegallery.store import archive, audit
from facegallery.store.holds import HeldError
from tests.traces import piece, problems, traces
from tests.web import casework
from tests.web.casework import ok

NAME = "sample-zq-01"


@pytest.fixture
def named(chief, orl):
    """Three subjects, of whom NAME is the third."""
    chief.enrol({f"{it}/1.pgm": orl[it][0] for it in ("sample-01", "sample-02")})
    chief.enrol({f"{NAME}/1.pgm": orl["sample-33"][0]})


def post(who, path, kind, target, **more):
    body = {"kind": kind, "target": target, "reason": "Asked for.", **more}
    return who.api.post(f"/api/v1/{path}", json=body)


def entries(who, **query):
    return ok(who.api.get("/api/v1/audit", query_string={"limit": 1000, **query}))["rows"]


@pytest.mark.both_modes
def test_erasing_a_subject_reaches_into_cases_unless_one_is_held(store, chief, named, orl):
    photo = orl["sample-33"][0]
    case = casework.open_case(chief, reference=f"Re {NAME}", purpose=f"Is it {NAME.title()}?")
    lineup = casework.search(store, chief, case, photo)
    handle = lineup.sheet(chief)["candidates"][0]["handle"]
    ok(lineup.note(chief, handle, notes=f"Like {NAME}."))
    ok(lineup.lock(chief, reasons=f"Not {NAME}."))
    hold = ok(post(chief, "holds", "case", 1, reason="Trial in May"))
    refused = post(chief, "erasures", "subject", 3)
    assert (refused.status_code, refused.json["code"]) == (409, "legal_hold")
    assert "Trial in May" in refused.json["message"]
    ok(chief.api.delete(f"/api/v1/holds/{hold['id']}"))

    receipt = ok(post(chief, "erasures", "subject", 3))

    assert receipt["complete"] and "a probe of case 1" in receipt["notes"][0]
    assert traces(store, NAME, piece(photo)) == [] and problems(store) == []
    assert len(list(store.files.root.glob("*/*"))) == 2
    assert ok(chief.api.get(f"/api/v1{case}"))["purpose"] == "Is it [erased]?"
    assert chief.pages.get(case).status_code == chief.pages.get(lineup.path).status_code == 200
    assert ok(chief.api.get(f"/api/v1/erasures/{receipt['id']}")) == receipt


@pytest.mark.both_modes
def test_a_case_is_erased_with_all_that_is_only_its_own(store, chief, named, orl):
    own, shared = orl["sample-01"][1:3]
    doomed = casework.open_case(chief, requester="unit-zq-4")
    casework.search(store, chief, doomed, own).conclude(chief, reasons="reason-zq")
    for case in (doomed, casework.open_case(chief)):
        casework.add_probe(chief, case, shared)
    receipt = ok(post(chief, "erasures", "case", 1))
    assert "a probe of case 2" in receipt["kept"][0]
    assert traces(store, "unit-zq-4", "reason-zq", piece(own)) == []
    assert len(list(store.files.root.glob("*/*"))) == 4 and problems(store) == []
    assert entries(chief, case=1)[0]["action"] == "erase.case"


def test_every_kind_of_act_is_logged_without_a_name(store, chief, named, orl):
    def logged(act):
        with store.db.read() as connection:
            before = audit.head(connection).id
        answer = act()
        assert answer.status_code < 400, answer.text
        with store.db.read() as connection:
            return [it["action"] for it in audit.entries(connection) if it["id"] > before]

    case = casework.open_case(chief)
    lineup = casework.search(store, chief, case, orl["sample-33"][1])
    assert logged(lambda: chief.search(orl["sample-33"][2])) == ["search"]
    assert logged(lambda: lineup.lock(chief))
    batch = ok(chief.api.get("/api/v1/galleries/default/batches"))["rows"][0]["id"]
    pages = ["/galleries/1", "/subjects/3", "/photos/3/original", "/photos/3/erase", "/audit"]
    pages += [f"/batches/{batch}", "/audit/export", "/subjects/3/retention", case, lineup.path]
    pages += [f"{case}/probes/1", f"{case}/report", f"{case}/bundle"]
    api = ["/galleries/default/subjects", "/subjects/3", "/photos/3", "/photos/3/image", case]
    for client, paths in ((chief.pages, pages), (chief.api, [f"/api/v1{it}" for it in api])):
        for path in paths:
            assert logged(lambda: client.get(path)), path  # noqa: B023
    assert logged(lambda: chief.api.post("/api/v1/backups")) == ["backup.create"]
    assert logged(lambda: post(chief, "erasures", "photo", 3)) == ["erase.photo"]
    log = chief.api.get("/api/v1/audit/export").text
    assert ",enrol," in log and NAME not in log


@pytest.mark.both_modes
def test_the_log_is_filtered_paged_and_exported(store, chief, person, named):
    auditor, today = person(Role.AUDITOR), datetime.now(UTC).date()
    with store.db.write() as connection:
        audit.record(connection, "=cmd()", "search", case_id=7)
    assert [it["actor"] for it in entries(auditor, case=7, since=today)] == ["=cmd()"]
    assert entries(auditor, until="2001-01-01") == []
    own = entries(auditor, actor=chief.name.upper())
    assert {it["actor"] for it in own} == {"user:1", "token:1"}
    first = ok(auditor.api.get("/api/v1/audit?action=enrol&limit=1"))
    assert first["rows"] + entries(auditor, action="enrol", after=first["next"]) == entries(
        auditor, action="enrol"
    )
    table = list(csv.DictReader(io.StringIO(auditor.api.get("/api/v1/audit/export?case=7").text)))
    assert table[0]["actor"] == "'=cmd()"
    lines = auditor.api.get("/api/v1/audit/export?format=jsonl").text.splitlines()
    assert len(lines) > 10 and list(audit.chain_problems(map(json.loads, lines))) == []
    assert auditor.api.get("/api/v1/audit?since=soon").status_code == 422


def test_the_log_does_not_unblind_a_second_examiner(store, person, named, orl):
    first, second = person(Role.EXAMINER), person(Role.EXAMINER, Role.AUDITOR)
    lineup = casework.search(store, first, casework.open_case(first, second), orl["sample-33"][1])
    lineup.conclude(first, "strong", 0)
    ok(first.api.get("/api/v1/subjects/3"))
    seen = entries(second, actor=first.name)
    assert [it["details"] for it in seen[:3]] == [None] * 3 and seen[0]["hash"] is None
    assert "withheld" in second.pages.get("/audit").text
    assert '\\"subject\\":3' not in second.api.get("/api/v1/audit/export?format=jsonl").text
    assert all(it["details"] for it in entries(person(Role.AUDITOR)))
    lineup.conclude(second, "strong", 0)
    assert all(it["details"] for it in entries(second))


def test_a_cases_own_log_withholds_what_the_audit_log_does(store, person, named, orl):
    first, second = person(Role.EXAMINER), person(Role.EXAMINER)
    case, quiet = casework.open_case(first, second), casework.open_case(first, second)
    earlier, later = (casework.search(store, first, case, it) for it in orl["sample-33"][1:3])
    earlier.conclude(first, "strong", 0)
    earlier.conclude(person(Role.SUPERVISOR), "strong", 0)
    casework.prepare(first, quiet, orl["sample-33"][1])

    def log(path):
        return ok(second.api.get(f"/api/v1{path}/log?limit=1000"))["rows"]

    # Opening the finished search would be recorded as an end to this reader's blindness.
    table = second.pages.get(f"{case}/log").text.partition("<tbody")[2]
    assert "withheld" in table and "strong" not in table + str(log(case))
    assert log(case)[-1]["hash"] is None
    start = ok(second.api.get(f"/api/v1{case}/log?limit=2"))
    rest = ok(second.api.get(f"/api/v1{case}/log?limit=1000&after={start['next']}"))
    assert start["rows"] + rest["rows"] == log(case)
    assert all(it["details"] for it in log(quiet))
    later.conclude(first)
    later.conclude(second)
    assert "strong" in str(log(case)) and all(it["hash"] for it in log(case))


def test_a_held_case_keeps_a_candidate_that_was_merged(store, chief, named, orl):
    batch = chief.enrol({"alias/1.pgm": orl["sample-33"][0]})
    store.jobs.wait(held.resolve(store, "system", batch["id"], 1, "keep-apart"), 60)
    chief.enrol({"alias/2.pgm": orl["sample-33"][2]})
    chief.api.put("/api/v1/subjects/3/metadata", json={"metadata": {"site": ["north"]}})
    case = casework.open_case(chief)
    lineup = casework.search(store, chief, case, orl["sample-33"][1], filter="site=north")
    lineup.conclude(chief, "strong", 0)
    ok(post(chief, "holds", "case", 1))

    # The merge drops the very face that was found, since the other subject has that photo too.
    ok(chief.api.post("/api/v1/subjects/3/merge", json={"into": 4}))

    (entry,) = lineup.sheet(chief)["candidates"]
    assert (entry["identity"]["subject"], len(entry["photos"])) == ("alias", 2)
    page = chief.pages.get(lineup.path).text
    assert "rased since" not in page and "dropped in a merge" in page
    assert post(chief, "erasures", "subject", 4).json["code"] == "legal_hold"


def restore(runtime, path):
    with archive.opened(path) as opened:
        recovery.restore(runtime.settings, "system", opened, ())


@pytest.mark.both_modes
def test_a_restore_takes_no_step_of_casework_from_a_held_case(runtime, chief, named, orl, tmp_path):
    case = casework.open_case(chief)
    lineup = casework.search(runtime.store, chief, case, orl["sample-33"][1])
    handle = lineup.sheet(chief)["candidates"][0]["handle"]
    ok(post(chief, "holds", "case", 1))
    steps = (
        lambda: casework.edit(chief, case, {"id": 1}, face=1),
        lambda: casework.assess(chief, case, 2),
        lambda: lineup.note(chief, handle),
        lambda: chief.api.delete(f"{lineup.api}/review"),
        lambda: lineup.start(chief),
        lambda: chief.api.post(f"/api/v1{case}/ranked", json={"reason": "Urgent."}),
        lambda: lineup.lock(chief),
    )
    for number, step in enumerate(steps):
        backups.save(runtime.store, "system", tmp_path / f"{number}.zip")
        ok(step())
        with pytest.raises(HeldError):
            restore(runtime, tmp_path / f"{number}.zip")
    backups.save(runtime.store, "system", tmp_path / "whole.zip")
    restore(runtime, tmp_path / "whole.zip")
    assert lineup.sheet(chief)["standing"] == "awaiting verification"


@pytest.mark.both_modes
def test_a_restore_makes_nobody_blind_again(runtime, chief, named, orl, tmp_path):
    lineup, other = (
        casework.search(runtime.store, chief, casework.open_case(chief), it)
        for it in orl["sample-33"][1:3]
    )
    other.conclude(chief)
    backups.save(runtime.store, "system", tmp_path / "backup.zip")
    assert lineup.conclude(chief)["reviews"][0]["blind"]
    casework.search(runtime.store, chief, lineup.case, orl["sample-33"][3]).conclude(chief)
    restore(runtime, tmp_path / "backup.zip")
    assert not lineup.conclude(chief)["reviews"][0]["blind"]


def test_a_supervisor_holds_only_what_they_reach(chief, person, named):
    outsider = person(Role.SUPERVISOR, galleries=[])
    hold = ok(post(chief, "holds", "gallery", 1))
    assert post(outsider, "holds", "subject", 1).status_code == 404
    assert outsider.api.delete(f"/api/v1/holds/{hold['id']}").status_code == 404
    for body in ([], "text", None):
        assert chief.api.post("/api/v1/erasures", json=body).status_code in (400, 422)


def test_an_administrator_holds_erases_and_backs_up(browse, inspect, chief, named, tmp_path):
    page = browse(chief)
    page.goto("/subjects/3")
    page.get_by_role("link", name="Hold or erase").click()
    page.get_by_label("Reason for a new hold").fill("<b>Appeal 12</b>")
    page.get_by_role("button", name="Place hold").click()
    page.get_by_text("The hold is in force.").wait_for()
    page.get_by_label("Keep until").fill("2999-01-31")
    page.get_by_role("button", name="Save date").click()
    page.get_by_text("erased after 2999-01-31").wait_for()
    page.get_by_label("Reason for erasing").fill(f"{NAME} asked")
    page.get_by_role("button", name="Erase this subject").click()
    page.get_by_text("Legal hold 1 is on subject 3: <b>Appeal 12</b>").wait_for()
    inspect(page, "records-terms")
    for path in ("/photos/3/erase", "/retention"):
        page.goto(path)
        inspect(page, f"records-{path.rpartition('/')[2]}")
    page.get_by_role("link", name=NAME).click()
    page.get_by_role("button", name="Release hold 1").click()
    page.get_by_text("The hold is released.").wait_for()
    page.get_by_label("Reason for erasing").fill(f"{NAME} asked")
    page.get_by_role("button", name="Erase this subject").click()
    page.get_by_text("[erased] asked").wait_for()
    inspect(page, "records-receipt")
    for path in ("/erasures", "/audit", "/backups"):
        page.goto(path)
        inspect(page, f"records-{path[1:]}")
    with page.expect_download() as download:
        page.get_by_role("button", name="Make and download").click()
    download.value.save_as(tmp_path / "backup.zip")
    with archive.opened(tmp_path / "backup.zip") as opened:
        assert opened.manifest.files == 2
