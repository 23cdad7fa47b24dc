"""Blind review, verification and settlement."""

import html
import io
import re

import pytest
from PIL import Image

from facegallery.core.erasure import Target
from facegallery.gallery import erasure, subjects
from facegallery.gallery.access import Role
from facegallery.gallery.cases import sheets
from facegallery.store import attachments
from tests import lips, photos
from tests.web import casework as work
from tests.web.casework import ALIKE, Lineup, ok
from tests.web.people import parts


def tagged(path, scale):
    """Make a JPEG whose size and metadata would give its subject away."""
    saved, exif = io.BytesIO(), Image.Exif()
    exif[0x010E] = "sample-exif"
    image = Image.open(path).resize((92 * scale, 112 * scale))
    image.save(saved, "JPEG", exif=exif, comment="sample-comment")
    return saved.getvalue()


@pytest.fixture(autouse=True)
def _small_views(monkeypatch):
    """These tests fetch every view many times."""
    monkeypatch.setattr(sheets, "FULL", 128)


@pytest.fixture
def team(person):
    """Two examiners. The second has every role, and that must gain them nothing."""
    return person(Role.EXAMINER), person(*Role)


@pytest.fixture
def lineup(store, team, enrolled, orl):
    return work.search(store, team[0], work.open_case(*team), orl["sample-02"][1])


def crawl(who, lineup):
    """Fetch all that the case's pages lead to, and the same from the API."""
    case, job = lineup.case, lineup.job_id
    waiting = ["/queue", "/cases", case, f"/searches/{job}", f"/searches/{job}/progress"]
    waiting += [f"/api/v1{it}" for it in (*waiting, lineup.path, f"/jobs/{job}")]
    waiting += [f"/api/v1{case}/{it}" for it in ("log", "probes", "searches", "report", "bundle")]
    answers = {}
    while waiting:
        if (path := waiting.pop()) not in answers:
            answers[path] = answer = (who.api if "/api/" in path else who.pages).get(path)
            if answer.mimetype == "text/html":
                links = re.findall(
                    r'(?:href|src|address)="(/[^"#]*)', answer.text.partition("<main")[2]
                )
                waiting += [html.unescape(it) for it in links if not it.startswith("/static/")]
    return answers


def assert_blind(who, lineup, *further):
    finding = lineup.job().result["findings"][0]
    secrets = ["sample-", finding["strangers"], "/subjects/", "/photos/", '"rank"', '"score"']
    secrets += [*further, "face_id", "subject_id", "stranger_rate", "A stranger"]
    secrets += filter(None, [finding["pruning"]])
    with lineup.store.db.read() as connection:
        listed = subjects.load(connection, [it["subject_id"] for it in finding["candidates"]])
    secrets += [record.digest for it in listed.values() for record in it.records]
    answers = crawl(who, lineup)
    for path, answer in answers.items():
        told = f"{path} {answer.headers}".encode() + answer.data
        assert [it for it in secrets if it.encode() in told] == [], path
        for score in (it["score"] for it in finding["candidates"]):
            assert not re.search(rf"(?<!\d)({abs(score):.3f}\D|{abs(score)})".encode(), told), path
    return answers


def test_nothing_gives_a_candidate_away_before_the_lock(store, chief, team, orl):
    names = [name for name in orl if len(orl[name]) > 2][:5]
    files = {
        f"{name}/{place}.jpg": tagged(orl[name][place], 2 + number % 3)
        for number, name in enumerate(names)
        for place in (0, 2)
    }
    chief.enrol(files)
    first, second = team
    lineup = work.search(store, first, work.open_case(*team), orl["sample-02"][1])

    answers = assert_blind(first, lineup)
    images = [it for path, it in answers.items() if "candidate=" in path]
    assert len(images) == 2 * len(files)
    # All before the pixels is the same, for thumbnails and for full views.
    assert len({it.data[: it.data.index(b"\xff\xda")] for it in images}) == 2
    varying = ("Content-Length", "Date")
    assert len({tuple(h for h in it.headers if h[0] not in varying) for it in images}) == 1
    assert answers[f"{lineup.case}/report"].status_code == 409

    handle = lineup.sheet(first)["candidates"][3]["handle"]
    ok(lineup.note(first, handle, notes="private-note"))
    locked = ok(lineup.lock(first, "strong", handle, "private-reason"))
    assert {it["identity"]["subject"] for it in locked["candidates"]} == set(names)

    assert_blind(second, lineup, "private-", handle, "Strong support", '"strong"')
    seen = ok(lineup.start(second))
    assert [seen["reviews"][0][it] for it in ("grade", "candidate", "comparisons")] == [
        None,
        None,
        {},
    ]
    answers = assert_blind(second, lineup, "private-", '"grade":"strong"', "lead: candidate")
    assert handle not in answers[f"/api/v1{lineup.case}/log"].text
    assert "private-reason" in str(lineup.conclude(second, "strong", 3))


def test_order_and_handles_are_unrelated_to_rank(store, chief, enrolled, orl):
    case = work.open_case(chief)
    edit_id = work.prepare(chief, case, orl["sample-02"][1])
    by_place, by_handle, handles = set(), set(), set()
    for _ in range(12):
        lineup = Lineup(store, case, work.submit(chief, case, edit_id))
        blind = [it["handle"] for it in lineup.sheet(chief)["candidates"]]
        listed = lineup.conclude(chief)["candidates"]
        assert [it["handle"] for it in listed] == blind
        ranks = {it["handle"]: it["identity"]["rank"] for it in listed}
        by_place.add(tuple(ranks.values()))
        by_handle.add(tuple(ranks[it] for it in sorted(ranks)))
        handles.update(key for it in listed for key in (it["handle"], *it["photos"]))
    # Of 120 orders, twelve fair draws give five or fewer less than once in 10**9 times.
    assert len(by_place) > 5 and len(by_handle) > 5 and len(handles) == 12 * 10


def test_a_conclusion_needs_its_grounds_and_then_never_changes(lineup, team):
    first, second = team
    entry, other = lineup.sheet(first)["candidates"][:2]
    handle = entry["handle"]
    assert lineup.lock(first, "strong").status_code == 422
    assert lineup.lock(first, "none", handle).status_code == 422
    assert lineup.lock(first, reasons=" ").status_code == 422
    assert lineup.lock(first, "strong", "unknown").status_code == 404
    assert lineup.note(first, handle, {"eyes": "identical"}).status_code == 422
    mark = {"photo": entry["photos"][0], "view": "level", "x": 0.5, "y": 0}
    for wrong in ({"photo": other["photos"][0]}, {"photo": "repair"}, {"x": 2}):
        assert lineup.note(first, handle, marks=[mark | wrong]).status_code == 422
    for checklist in ({"eyes": "similar"}, dict.fromkeys(ALIKE, "not_visible")):
        ok(lineup.note(first, handle, checklist, marks=[mark]))
        assert "checklist" in lineup.lock(first, "limited", handle).json["message"]
    assert lineup.lock(second).status_code == lineup.start(second).status_code == 409
    lineup.conclude(first, "limited", 0)
    assert lineup.lock(first).status_code == lineup.note(first, handle).status_code == 409
    assert first.api.delete(f"{lineup.api}/review").status_code == 409


def test_a_supervisor_who_has_not_reviewed_settles_a_disagreement(lineup, team, person):
    first, second = team
    supervisor = person(Role.SUPERVISOR)
    queues = lambda: [work.tasks(it) for it in (first, second, supervisor)]  # noqa: E731
    assert queues() == [["First review"], [], []]
    assert lineup.conclude(first, "moderate", 0)["outcome"] is None
    assert queues() == [[], ["Verification"], []]
    assert lineup.start(first).status_code == 403
    assert lineup.conclude(second, "moderate", 1)["standing"] == "awaiting settlement"
    assert queues() == [[], [], ["Settlement"]]
    assert lineup.start(first).status_code == lineup.start(second).status_code == 403

    assert [it["grade"] for it in ok(lineup.start(supervisor))["reviews"]][:2] == ["moderate"] * 2
    assert_blind(supervisor, lineup)
    settled = lineup.conclude(supervisor, "inconclusive")
    assert (settled["standing"], settled["outcome"]["grade"]) == ("settled", "inconclusive")
    assert queues() == [[], [], []]


def test_ranked_review_is_logged_and_opens_nothing_to_the_verifier(lineup, team):
    first, second = team
    ranked = f"/api/v1{lineup.case}/ranked"
    assert first.api.post(ranked, json={"reason": "Urgent."}).status_code == 403
    ok(second.api.post(ranked, json={"reason": "Urgent."}))
    assert "sample-02" in first.pages.get(lineup.path).text
    assert_blind(second, lineup)
    lineup.conclude(first)
    ok(lineup.start(second))
    assert_blind(second, lineup)
    assert [it["blind"] for it in lineup.conclude(second)["reviews"]] == [False, True]
    assert "case.ranked" in second.pages.get(f"{lineup.case}/log").text


@pytest.mark.both_modes
def test_no_detour_lets_one_person_review_twice(store, lineup, team, person, orl):
    first, second = team
    # Taking the first review and giving it back.
    ok(second.api.delete(f"{lineup.api}/review"))
    ok(lineup.start(second))
    ok(second.api.delete(f"{lineup.api}/review"))
    lineup.conclude(first)
    assert lineup.start(second).status_code == 403
    assert work.tasks(first) == ["Add an examiner to the team"]

    # Searching for the same photo in a case of one's own, during the verification.
    third = person(*Role)
    ok(lineup.start(third))
    work.search(store, third, work.open_case(third), orl["sample-02"][1]).conclude(third)
    assert lineup.lock(third).status_code == 403

    # Searching for it with a token, outside any case.
    fourth = person(*Role)
    ok(fourth.api.delete(f"{lineup.api}/review"))
    ok(fourth.search(orl["sample-02"][1]))
    assert lineup.start(fourth).status_code == 403


def test_who_has_seen_the_ranks_of_a_like_search_is_not_called_blind(store, lineup, team, orl):
    first, _ = team
    later = work.search(store, first, lineup.case, orl["sample-02"][2])
    assert lineup.conclude(first)["reviews"][0]["blind"]
    assert "was not blind" in first.pages.get(later.path).text
    assert not later.conclude(first)["reviews"][0]["blind"]


def test_who_was_shown_a_colleagues_search_of_the_photo_is_not_called_blind(
    lineup, team, chief, orl
):
    first, second = team
    outside = chief.search(orl["sample-02"][1]).json["id"]
    unrelated = ok(first.search(orl["sample-03"][1]))["id"]
    assert "sample-03" in first.pages.get(f"/searches/{unrelated}").text
    lineup.conclude(first)
    assert "sample-02" in second.pages.get(f"/searches/{outside}").text
    assert [it["blind"] for it in lineup.conclude(second)["reviews"]] == [True, False]


def test_a_list_of_one_gives_away_who_is_first(store, lineup, team, orl):
    first, _ = team
    work.search(store, first, lineup.case, orl["sample-02"][1], top=20)
    assert "was not blind" not in first.pages.get(lineup.path).text
    work.search(store, first, lineup.case, orl["sample-02"][1], top=1)
    assert not lineup.conclude(first)["reviews"][0]["blind"]


def test_lips_are_compared_step_by_step_and_as_blind(store, chief):
    chief.enrol({f"sample-{it}/1.png": lips.close_up(it) for it in range(2)}, lips=True)
    case = work.open_case(chief)
    whole = ok(work.edit(chief, case, work.add_probe(chief, case, lips.close_up(1, 1, 0.7))))["id"]
    ok(work.assess(chief, case, whole))
    lineup = Lineup(store, case, work.submit(chief, case, whole, method="lips"))
    steps = [it for path, it in assert_blind(chief, lineup).items() if "/lips/" in path]
    assert {(it.status_code, it.mimetype) for it in steps} == {(200, "image/png")}
    assert lineup.conclude(chief)["finding"]["candidates"][0]["subject"] == "sample-1"


def test_a_repair_helps_the_search_and_is_never_compared(store, chief, enrolled, orl):
    case, mask = work.open_case(chief), Image.new("L", (92, 112))
    mask.paste(255, (30, 75, 60, 90))
    edit_id = work.prepare(chief, case, orl["sample-02"][1])
    plain = Lineup(store, case, work.submit(chief, case, edit_id))
    masked = work.submit(chief, case, edit_id, mask=parts({"mask": photos.saved(mask)}))
    repaired = Lineup(store, case, masked)
    assert_blind(chief, repaired)
    one, other = (chief.api.get(f"{it.api}/images/probe-{edit_id}") for it in (plain, repaired))
    assert one.status_code == 200 and one.data == other.data
    role = repaired.sheet(chief)["finding"]["repair"]["files"]["repair"]
    assert chief.api.get(f"{repaired.api}/images/{role}").status_code == 404
    assert work.add_probe(chief, case, attachments.read(store, repaired.job_id, role))["generated"]


def test_a_generated_image_supports_no_conclusion(store, chief, enrolled, orl):
    # The second time, nobody says that it is generated.
    for declared in ({"generated": "true"}, {}):
        case = work.open_case(chief)
        edit_id = work.prepare(chief, case, orl["sample-02"][1], **declared)
        lineup = Lineup(store, case, work.submit(chief, case, edit_id))
        assert lineup.sheet(chief)["edits"][0]["generated"]
        handle = lineup.sheet(chief)["candidates"][0]["handle"]
        ok(lineup.note(chief, handle))
        for refused in (lineup.lock(chief, "limited", handle), lineup.lock(chief, "none")):
            assert "generated image" in refused.json["message"]
        ok(lineup.lock(chief, "inconclusive"))


def test_a_case_still_works_as_its_candidate_probe_and_gallery_are_erased(store, lineup, team, orl):
    first, second = team
    listed = lineup.conclude(first, "strong", 2)["candidates"][2]["identity"]
    erasure.erase(store, "system", Target.SUBJECT, listed["subject_id"], "A test.")
    gone = ok(lineup.start(second))["candidates"][2]
    assert (gone["erased"], gone["photos"]) == (True, [])
    ok(lineup.note(second, gone["handle"]))
    assert "no photo" in lineup.lock(second, "strong", gone["handle"]).json["message"]
    assert "erased since this search" in first.pages.get(lineup.path).text

    def still_works():
        answers = crawl(first, lineup)
        for path, answer in answers.items():
            assert answer.status_code < 500 and listed["subject"].encode() not in answer.data, path
        return (
            answers[f"{lineup.case}/bundle"].status_code == answers[lineup.path].status_code == 200
        )

    assert still_works()
    erasure.erase_file(store, "system", orl["sample-02"][1].read_bytes(), "A test.")
    assert "probe has been erased" in lineup.lock(second).json["message"]
    assert still_works()
    erasure.erase(store, "system", Target.GALLERY, 1, "A test.")
    assert lineup.sheet(second)["standing"] == "erased" and work.tasks(second) == []
    assert still_works()
