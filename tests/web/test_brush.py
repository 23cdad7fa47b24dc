import numpy as np
import pytest
from flask import render_template_string
from playwright.sync_api import expect

from facegallery.imaging.decode import decode
from facegallery.imaging.repair import masks
from tests import photos
from tests.damage import painted, speckle

PHOTO = photos.portrait(400).crop((0, 0, 400, 300))
PAGE = """{% extends "shell.html" %}{% block body %}
{% import "macros/forms.html" as forms %}{% import "macros/brush.html" as brush %}
<main><form>{{ forms.input("mask", "Mask", type="file") }}
{{ brush.brush("/stored", size, turn) }}</form></main>
{% endblock %}"""


@pytest.fixture
def sheet(app, browse):
    """Open a form with the brush, under the real content policy."""

    def open_form(turn):
        with app.test_request_context():
            html = render_template_string(PAGE, size=PHOTO.size, turn=turn)
        name = "Content-Security-Policy"
        headers = {name: app.test_client().get("/sign-in").headers[name]}
        page = browse()
        page.route(
            "**/form", lambda it: it.fulfill(body=html, headers=headers, content_type="text/html")
        )
        turned = photos.saved(PHOTO.resize((200, 150)).rotate(-turn, expand=True))
        page.route("**/stored", lambda it: it.fulfill(body=turned, content_type="image/jpeg"))
        page.goto("/form")
        return page

    return open_form


def stroke(page, start, end):
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    for (x, y), then in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        then()


def sent(page):
    """The mask that the form would send, as a search reads it."""
    expect(page.locator(".brush:not([data-objection])")).to_contain_text("will be sent")
    read = "async (input) => [...new Uint8Array(await input.files[0].arrayBuffer())]"
    data = bytes(page.locator("[name=mask]").evaluate(read))
    return masks.read(data, decode(photos.saved(PHOTO)))


def middle(mask):
    return np.argwhere(mask).mean(axis=0)[::-1] / PHOTO.size


def test_it_paints_erases_and_undoes(sheet, inspect):
    page = sheet(turn=0)
    page.get_by_text("Paint over").click()
    stroke(page, (0.3, 0.5), (0.7, 0.5))
    first = sent(page)
    assert middle(first) == pytest.approx((0.5, 0.5), abs=0.01)
    inspect(page, "brush")
    page.get_by_role("button", name="Eraser").click()
    stroke(page, (0.5, 0.3), (0.5, 0.7))
    assert sent(page)[150, [150, 200, 250]].tolist() == [True, False, True]
    page.get_by_role("button", name="Undo").click()
    assert (sent(page) == first).all()


def test_a_reduced_and_turned_picture_gives_a_mask_of_the_original(sheet):
    page = sheet(turn=90)
    page.get_by_text("Paint over").click()
    stroke(page, (0.2, 0.1), (0.2, 0.1))
    assert middle(sent(page)) == pytest.approx((0.1, 0.8), abs=0.01)
    page.get_by_role("button", name="Clear the mask").click()
    page.locator("canvas").press("Shift+ArrowRight")
    assert middle(sent(page)) == pytest.approx((0.1, 0.79), abs=0.01)


def test_the_search_page_shows_original_mask_and_repair(browse, inspect, chief, enrolled):
    face = photos.sample(2, 1, 184)
    search = chief.search(photos.saved(painted(face, speckle(face, 0.2)), "PNG")).json
    page = browse(chief)
    page.goto(f"/searches/{search['id']}")
    expect(page.locator(".triptych figcaption")).to_have_text(
        ["Original", "Mask", "Repair generated"]
    )
    page.wait_for_load_state()
    widths = page.locator(".triptych img").evaluate_all("(all) => all.map((it) => it.naturalWidth)")
    assert min(widths) > 100
    inspect(page, "repair")
