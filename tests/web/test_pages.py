import io
import re

import numpy as np
import pytest
from PIL import Image

from facegallery.core.erasure import Target
from facegallery.gallery import accounts, erasure
from facegallery.gallery.access import Role
from facegallery.imaging import render
from facegallery.store import attachments, jobs
from facegallery.store.files import digest_of
from facegallery.web.pictures import turned
from tests.web.people import png


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_box_turns_with_its_photo(turn):
    pixels = np.zeros((50, 80), np.uint8)
    pixels[5:20, 10:40] = 255
    sighting = {"box": {"left": 10, "top": 5, "right": 40, "bottom": 20}, "size": [80, 50]}
    image = Image.fromarray(pixels).rotate(-turn, expand=True)

    box, *size = turned(sighting, turn)

    assert (tuple(box.values()), tuple(size)) == (image.getbbox(), image.size)


def test_a_sideways_probe_is_shown_upright(chief, enrolled, orl):
    photo = orl["sample-02"][1]
    page = chief.pages.get(f"/searches/{chief.search(png(photo, turn=90)).json['id']}").text
    shown = chief.pages.get(re.search(r'src="([^"]+)" alt="Probe photo', page)[1]).data
    one, other = (np.asarray(Image.open(io.BytesIO(it)).convert("L")) for it in (shown, png(photo)))
    assert np.abs(one.astype(int) - other).mean() < 3


@pytest.mark.parametrize("status", ["unsound", "partial"])
def test_all_that_a_search_could_not_do_is_shown(store, chief, enrolled, orl, status):
    search_id = chief.search(orl["sample-02"][1]).json["id"]
    made = {f"made-{part}": png(orl["sample-02"][0]) for part in ("original", "mask", "repair")}
    roles = {role.removeprefix("made-"): role for role in made}
    texts = {name: f"<b>{name}</b>" for name in ("reason", "pruning", "strangers")}
    repair = {"method": "regem", "seed": 0, "source": "file", "hidden": 0.2, "files": roles}
    with attachments.writing(store, made) as (connection, digests):
        attachments.attach(connection, search_id, digests)
        result = jobs.get(connection, search_id).result
        result["findings"][0].update(texts, status=status, notes=["<b>note</b>"], repair=repair)
        result["findings"][0]["candidates"][0]["stranger_rate"] = 0.01
        jobs.change(connection, search_id, result=result)

    page = chief.pages.get(f"/searches/{search_id}").text

    assert all(f"&lt;b&gt;{name}&lt;" in page for name in (*texts, "note"))
    assert "Generated repair" in page and "about 1 search in 100" in page
    assert ("not a sound lead" in page) == (status == "unsound")
    assert "%" not in re.sub(r"<[^>]*>", "", page)


def test_metadata_is_edited_and_subjects_are_merged(chief, enrolled):
    rows = {"key": ["Site", "site", ""], "value": ["north", "<i>", ""]}
    chief.pages.post("/subjects/1/metadata", data=rows)
    page = chief.pages.post("/subjects/1/merge", data={"into": "sample-02"}, follow_redirects=True)
    assert "&lt;i&gt;; north" in page.text and "2 records" in page.text
    assert chief.pages.get("/subjects/1").status_code == 404


def test_a_thumbnail_is_drawn_once_and_never_outlives_its_photo_or_the_right_to_it(
    store, person, enrolled, monkeypatch
):
    who, drawn, decode = person(Role.EXAMINER), [], render.decode
    monkeypatch.setattr(render, "decode", lambda data: drawn.append(data) or decode(data))
    addresses = re.findall('src="(/pictures/[^"]+)', who.pages.get("/galleries/1").text)
    first, again = ([who.pages.get(it).data for it in addresses] for _ in range(2))
    assert first == again and len(set(first)) == len(drawn) == 5

    store.files.path(digest_of(drawn[0])).unlink()
    assert who.pages.get(addresses[0]).status_code == 404
    erasure.erase(store, "system", Target.SUBJECT, 2, "A test.")
    assert who.pages.get(addresses[1]).status_code == 404
    assert who.pages.get(addresses[2]).data == first[2] and len(drawn) == 6
    accounts.set_access(store, "system", who.account.id, [Role.EXAMINER], [])
    assert who.pages.get(addresses[2]).status_code == 403


def test_a_merge_tells_nothing_of_another_gallery(chief, person, enrolled, orl):
    chief.enrol({"sample-33/1.pgm": orl["sample-33"][0]}, gallery="other")
    pages = person(Role.ENROLLER, galleries=[1]).pages
    for other in (6, 7):
        answer = pages.post("/galleries/1/duplicates/merge", data={"one": 1, "other": other})
        assert answer.status_code == 404


def test_the_next_page_keeps_the_query(chief, enrolled):
    page = chief.pages.get("/galleries/1?starting=sample&limit=3").text
    assert 'href="?starting=sample&amp;limit=3&amp;after=sample-03"' in page


def test_a_gallery_takes_only_a_model_that_is_installed(chief, tmp_path, monkeypatch):
    monkeypatch.setenv("FACEGALLERY_MODELS", str(tmp_path))
    (tmp_path / "custom" / "ours").mkdir(parents=True)
    (tmp_path / "custom" / "ours" / "manifest.toml").touch()

    assert re.findall('<option value="(.*?)"', chief.pages.get("/galleries").text) == [
        "dlib",
        "ours",
    ]
    for model in ("dlb", "sface"):
        wanted = {"name": "new", "model": model}
        assert "dlib, ours" in chief.api.post("/api/v1/galleries", json=wanted).json["message"]
        assert chief.pages.post("/galleries", data=wanted).status_code == 422
    made = chief.api.post("/api/v1/galleries", json={"name": "new", "model": "ours"})
    assert (made.status_code, made.json["model"]) == (201, "ours")
