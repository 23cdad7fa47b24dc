import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from facegallery.core.types import Verdict
from facegallery.features.lips import scoring, template
from facegallery.gallery import erasure, subjects
from facegallery.imaging.decode import decode
from facegallery.pipeline import gather
from facegallery.pipeline.fits import Fits
from facegallery.pipeline.lips import prepare
from facegallery.pipeline.probes import Probe
from facegallery.pipeline.queries import Query
from facegallery.pipeline.replicas import Replicas
from facegallery.pipeline.scans import LocalShard
from facegallery.store import lips as stored
from facegallery.store import templates
from facegallery.store.tables.lips import lip_models, lip_samples
from tests import lips, photos
from tests.steps import ACTOR, enrol, entry, first_photos, names, run_json, search

METHODS = ("lips", "lips-paper")


def models(store, method="lips"):
    with store.db.read() as connection:
        rows = connection.execute(select(lip_models).filter_by(method=method))
        return {row.subject_id: row.data for row in rows}


def subject(store, name):
    return subjects.named(store, "default", name)


def test_subjects_with_lips_and_no_face_are_found_and_strangers_are_rated(store, orl):
    enrol(store, lips.close_ups(range(32)), lips=True)
    enrol(store, first_photos(orl, 2))
    known, stranger = search(store, lips.close_up(7, 1, 0.6), lips.close_up(99), method="lips")
    assert (known["status"], known["searched"], names(known)[0]) == ("partial", 32, "lip-7")
    assert "experimental" in known["notes"][0] and "2 of its 34" in known["reason"]
    first, other = known["candidates"][0], stranger["candidates"][0]
    assert first["scores"].keys() == {"lip-texture", "lip-hmm"}
    assert first["stranger_rate"] < 0.05 < other["stranger_rate"]
    (paper,) = search(store, lips.close_up(7), method="lips-paper", top=32)
    scores = dict(zip(names(paper), (it["score"] for it in paper["candidates"]), strict=True))
    assert len(scores) == 32 and np.isfinite(list(scores.values())).all()
    assert scores["lip-7"] == max(scores.values()) and "experimental" in paper["notes"][0]


def test_a_large_face_gives_a_lip_and_a_small_one_is_refused(store, orl):
    enrol(store, [entry(f"face-{it}", photos.saved(lips.face_with_lip(it))) for it in range(3)])
    probe, small = photos.saved(lips.face_with_lip(2, shot=1)), orl["sample-01"][0]
    found, tiny, nothing = search(
        store, probe, small, photos.saved(photos.faceless()), method="lips"
    )
    assert names(found)[0] == "face-2" and found["faces"]
    assert tiny["status"] == "refused" and "The mouth is" in tiny["reason"]
    assert nothing["status"] == "refused" and "No lower lip" in nothing["reason"]
    mask = np.zeros((lips.SIDE, lips.SIDE), np.uint8)
    x, y = lips.portrait_outline()[:, 20].mean(axis=0).astype(int)
    mask[y - 4 : y + 4, x - 9 : x + 9] = 255
    (filled,) = search(store, probe, mask=photos.saved(Image.fromarray(mask), "PNG"), method="lips")
    assert filled["status"] == "refused" and "filled in" in filled["reason"]


def test_what_is_no_close_up_is_rejected_at_enrolment(store, orl):
    (item,) = enrol(store, first_photos(orl, 1), lips=True)
    assert item.status == "rejected" and "No lower lip" in item.reason


@pytest.mark.parametrize("method", METHODS)
def test_filters_pooling_and_an_empty_gallery(store, orl, method):
    assert "empty" in search(store, lips.close_up(0), method=method)[0]["reason"]
    enrol(
        store, lips.close_ups([0, 1], site="north") + lips.close_ups([2], site="south"), lips=True
    )
    (south,) = search(store, lips.close_up(0), method=method, filters={"site": ["south"]})
    assert (names(south), south["searched"]) == (["lip-2"], 1)
    probes = lips.close_up(1), lips.close_up(1, 2), orl["sample-01"][0]
    (pooled,) = search(store, *probes, method=method, same_person=True)
    assert names(pooled)[0] == "lip-1" and "left out" in pooled["notes"][1]


@pytest.mark.parametrize("method", METHODS)
def test_models_are_kept_until_their_subjects_samples_change(store, method, monkeypatch):
    def searched():
        return search(store, lips.close_up(0), method=method)[0], models(store, method)

    enrol(store, lips.close_ups(range(3)), lips=True)
    one, two, three = (subject(store, f"lip-{it}").id for it in range(3))
    assert models(store, method) == {}
    _, first = searched()
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "train", None)
        assert searched()[1] == first

    (added,) = enrol(store, [entry("lip-0", lips.close_up(8))], lips=True)
    _, second = searched()
    assert [it for it in first if first[it] != second[it]] == [one]

    erasure.erase(store, ACTOR, erasure.Target.PHOTO, added.face_id, "test")
    assert models(store, method).keys() == {two, three}
    assert searched()[1] == first

    subjects.merge(store, ACTOR, two, one)
    finding, merged = searched()
    assert merged.keys() == {one, three} and merged[one] != first[one]
    assert sorted(names(finding)) == ["lip-0", "lip-2"]

    erasure.erase_named(store, ACTOR, "default", "lip-0", "test")
    with store.db.read() as connection:
        assert connection.scalars(select(lip_samples.c.subject_id)).all() == [three]
    assert models(store, method).keys() == {three} and names(searched()[0]) == ["lip-2"]


def test_a_model_whose_sample_went_during_training_is_not_stored(store):
    items = enrol(store, [entry("a", lips.close_up(it)) for it in (0, 1)], lips=True)
    owner = subject(store, "a")
    with store.db.write() as connection:
        samples = stored.samples_of(connection, template.SPACE, [owner.id])
        templates.remove_faces(connection, owner.gallery_id, [items[0].face_id])
        stored.save(connection, "lips", template.SPACE, samples, {owner.id: b"stale"})
    assert models(store) == {}


def test_three_shards_answer_as_one(store):
    again = [entry(f"lip-{it}", lips.close_up(it, 5)) for it in range(4)]
    items = enrol(store, lips.close_ups(range(10)) + again, lips=True)
    gallery_id = subject(store, "lip-0").gallery_id
    with store.db.read() as connection:
        (probe,) = templates.of_faces(connection, template.SPACE, [items[3].face_id]).values()
    for method in METHODS:
        query = Query(gallery_id, method, template.SPACE, probe, 6, {})
        whole, *parts = (
            LocalShard(store, Fits(store), Replicas(store, *part)).shortlist(query)
            for part in ((0, 1), (0, 3), (1, 3), (2, 3))
        )
        merged = gather.merge(parts, query.count)
        assert merged.face_ids.tolist() == whole.face_ids.tolist()
        assert merged.distances == pytest.approx(whole.distances, abs=1e-5)
        assert merged.searched == whole.searched == 14


def test_enrolment_imports_only_what_its_photo_needs(orl, tmp_path):
    (tmp_path / "large.jpg").write_bytes(photos.saved(lips.face_with_lip(0)))
    script = """
import os, sys, pathlib
from facegallery.pipeline.analysis import Analyst, ModelStore, Request
from facegallery.runtime.settings import Settings
analyst = Analyst(ModelStore(Settings.load(os.environ).models))
for path in sys.argv[1:]:
    analyst.for_enrolment([Request(pathlib.Path(path), "dlib")])
    wanted = ("facegallery.features.lips.lip", "hmmlearn", "skimage", "scipy", "sklearn")
    print([name for name in wanted if name in sys.modules])
"""
    command = [sys.executable, "-c", script, orl["sample-01"][0], tmp_path / "large.jpg"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["[]", "['facegallery.features.lips.lip']"]


def test_a_search_whose_models_are_stored_does_not_import_the_trainer(store, tmp_path):
    enrol(store, lips.close_ups(range(32)), lips=True)
    (tmp_path / "probe.png").write_bytes(lips.close_up(7))
    search(store, lips.close_up(7), method="lips")
    command = [sys.executable, "-X", "importtime", "-m", "facegallery", "search", "--method=lips"]
    done = subprocess.run([*command, tmp_path / "probe.png"], capture_output=True, text=True)
    assert "lip-7" in done.stdout and "lips.training" in done.stderr
    assert "hmmlearn" not in done.stderr and "sklearn" not in done.stderr


def test_the_command_line_enrols_and_searches_close_ups(tmp_path):
    for person in range(3):
        (tmp_path / "lips" / f"lip-{person}").mkdir(parents=True)
        (tmp_path / "lips" / f"lip-{person}" / "1.png").write_bytes(lips.close_up(person))
    (tmp_path / "probe.png").write_bytes(lips.close_up(1, 1, 0.5))
    assert {it["status"] for it in run_json("enroll", tmp_path / "lips", "--lips")} == {"enrolled"}
    (row,) = run_json("search", tmp_path / "probe.png", "--method", "lips")
    assert row["candidates"][0]["subject"] == "lip-1" and "experimental" in row["notes"][0]
    assert run_json("check")[0]["ok"]


def test_a_face_that_is_seen_in_a_close_up_gives_way_to_the_lip():
    photo, small = lips.found(photos.sample())
    doubtful = replace(small, quality=replace(small.quality, verdict=Verdict.POOR))
    (false,) = prepare([Probe(decode(lips.close_up(0)), doubtful, None)] * 2, 3)
    assert false.face is None and list(false.files) == ["lip-3-0"]
    (real,) = prepare([Probe(photo, doubtful, None)], 3)
    assert real.face is doubtful and not real.files
