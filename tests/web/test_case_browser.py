"""A case from the request to the report, in Chromium, as each role."""

from playwright.sync_api import expect

from facegallery.core.casework import COMPONENTS
from facegallery.gallery.access import Role
from facegallery.gallery.cases import seal
from tests.web import casework as work
from tests.web.people import png
from tests.web.test_browser import HOSTILE, drop, press


def lock(page, grade, candidate="Nobody"):
    page.get_by_label(grade).check()
    page.locator("select[name=candidate]").select_option(label=candidate)
    page.get_by_label("Reasons").fill(f"Compared. {HOSTILE}")
    press(page, "Lock the conclusion")
    expect(page.get_by_text("Your conclusion is locked.")).to_be_visible()


def boxes(page):
    return [it.get_attribute("viewBox") for it in page.locator(".pane > svg").all()]


def test_a_case_passes_through_every_role(browse, inspect, person, chief, orl, tmp_path):
    names = [name for name in orl if len(orl[name]) > 2][:5]
    chief.enrol({f"{name}/{n}.pgm": orl[name][n] for name in names for n in (0, 2)})
    first, second, supervisor = (person(it) for it in (*[Role.EXAMINER] * 2, Role.SUPERVISOR))
    (tmp_path / "probe.png").write_bytes(png(orl["sample-04"][1], orl["sample-02"][1]))

    page = browse(first)
    press(page, "New search", "link")
    drop(page, tmp_path / "probe.png")
    for label in ("Reference", "Requester", "Purpose", "Legal basis"):
        page.get_by_label(label).fill(f"{label} {HOSTILE}")
    page.get_by_label(second.name).check()
    inspect(page, "case-search-form")
    press(page, "Find the faces")
    press(page, "Pick face 2")
    expect(page.get_by_text("Edit 1: face 2")).to_be_visible()
    page.get_by_label("Suitable for comparison").check()
    press(page, "Record suitability")
    expect(page.get_by_role("button", name="Search")).to_be_visible()
    inspect(page, "case-probe")
    press(page, "Search")
    expect(page.get_by_text("First review, blind.")).to_be_visible()
    expect(page.get_by_label("None of these")).to_be_visible()
    inspect(page, "case-blind")

    press(page, "Candidate A", "link")
    expect(page.get_by_role("application", name="Candidate A")).to_be_focused()
    page.keyboard.press("]")
    candidate = page.get_by_role("application", name="Candidate B")
    expect(candidate).to_be_focused()
    for key in ("+", "+", "ArrowLeft", "g", "m"):
        page.keyboard.press(key)
    assert boxes(page)[0] == boxes(page)[1] != "0 0 1 1"
    before = boxes(page)
    candidate.drag_to(candidate, target_position={"x": 100, "y": 100})
    assert boxes(page)[0] == boxes(page)[1] != before[0]
    press(page, "Mark by click")
    page.get_by_role("application", name="Probe").click()
    for name in COMPONENTS.values():
        page.get_by_label(f"{name}: similar", exact=True).check()
    page.get_by_label("Notes").fill(HOSTILE)
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    inspect(page, "case-comparison")
    for key in ("l", "+", "p", "e"):
        candidate.press(key)
    assert boxes(page)[0] != boxes(page)[1]
    expect(page.get_by_role("button", name="B, photo 2")).to_have_attribute("aria-pressed", "true")
    assert candidate.locator("image").get_attribute("href").endswith("view=whole")
    page.get_by_label("Ears: not visible").check()
    press(page, "Conclude", "link")  # at once, so the last change is saved on the way out
    lock(page, "Moderate support", "Candidate B")
    expect(page.locator(".candidates li:first-child .name")).to_have_text("sample-02")
    inspect(page, "case-revealed")

    page = browse(second)
    inspect(page, "case-queue")
    press(page, "Verification", "link")
    press(page, "Start the verification")
    expect(page.get_by_text("Verification, blind.")).to_be_visible()
    expect(page.get_by_text("Withheld from you")).to_be_visible()
    lock(page, "None of these")

    page = browse(supervisor)
    press(page, "Settlement", "link")
    press(page, "Start the settlement")
    expect(page.get_by_text("Moderate support for a lead: candidate B")).to_be_visible()
    inspect(page, "case-settlement")
    press(page, "Candidate B", "link")
    expect(page.locator("dt:text('Not visible') + dd")).to_have_text("ears")
    page.wait_for_load_state()  # the button is there before its script is
    press(page, "Show 2 marks")
    expect(page.locator(".marks circle")).to_have_count(2)
    press(page, "Conclude", "link")
    lock(page, "Inconclusive")
    press(page, "Reference", "link")
    page.get_by_text("Ranked review", exact=True).click()
    page.get_by_text("Change access").click()
    inspect(page, "case")
    page.get_by_label("Reason").fill("Urgent.")
    press(page, "Open for ranked review")
    expect(page.get_by_text("Reason: Urgent.")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Disclosure bundle", "link")
    with download.value.path().open("rb") as file:
        assert seal.verify(file).problems == []

    for role in (Role.AUDITOR, Role.ADMINISTRATOR):
        page = browse(person(role))
        page.goto("/cases")
        press(page, "Reference", "link")
        expect(page.get_by_text("settled")).to_be_visible()
        expect(page.get_by_role("main").locator("img")).to_have_count(0)
    press(page, "Log", "link")
    expect(page.get_by_text("case.open")).to_be_visible()
    inspect(page, "case-log")
    assert browse(person(Role.ENROLLER)).goto("/cases").status == 403


def test_eyes_and_a_mask_are_placed_on_a_turned_photo(browse, inspect, chief, enrolled, orl):
    case = work.open_case(chief)
    probe = work.add_probe(chief, case, png(orl["sample-03"][1], turn=90))
    page = browse(chief)
    page.goto(f"{case}/probes/{probe['id']}")
    page.get_by_text("Correct the eyes").click()
    photo = page.locator("[data-eyes]")
    side = photo.bounding_box()["width"]
    # The page stands the photo upright, 264 by 304 pixels in the middle of a square.
    for x in (100, 164):
        photo.click(position={"x": (20 + x) / 304 * side, "y": 144 / 304 * side})
    inspect(page, "case-eyes")
    press(page, "Use these eyes")
    expect(page.get_by_text("eyes placed by the examiner")).to_be_visible()
    (edit,) = work.ok(chief.api.get(f"/api/v1{case}/probes/{probe['id']}"))["edits"]
    for placed, meant in zip(edit["eyes"], [(144, 164), (144, 100)], strict=True):
        assert abs(complex(*placed) - complex(*meant)) < 2

    page.get_by_label("Suitable for comparison").check()
    press(page, "Record suitability")
    page.locator(".brush summary").click()
    canvas = page.locator(".brush canvas")
    side = canvas.bounding_box()["width"]
    canvas.click(position={"x": 132 / 264 * side, "y": 215 / 264 * side})
    expect(page.get_by_text("The painted mask will be sent")).to_be_visible()
    inspect(page, "case-brush")
    press(page, "Search")
    page.get_by_text("Hidden pixels were generated").click()
    expect(page.get_by_alt_text("Generated repair")).to_be_visible()
    for path in ("/cases", "/cases/new", "/search"):
        page.goto(path)
        inspect(page, f"case{path.replace('/', '-')}")
