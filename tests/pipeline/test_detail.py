import weakref

import numpy as np
import pytest
from sqlalchemy import delete, select

from facegallery.gallery import galleries, reindex
from facegallery.pipeline.fits import Fits, detail_recipe
from facegallery.runtime.runtime import Runtime
from facegallery.runtime.settings import Settings
from facegallery.store import templates as stored
from facegallery.store.tables.galleries import fits, templates
from tests.steps import ACTOR, enrol, entry, finish, names, search


def fill(store, orl, gallery):
    """Enrol four photos of each sample person, each under a name of its own."""
    entries = [entry(f"{name}.{n}", path) for name in orl for n, path in enumerate(orl[name][:4])]
    enrol(store, entries, gallery, face="center")
    return galleries.named(store, gallery)


@pytest.fixture(scope="module")
def store(tmp_path_factory, orl, mode):
    with Runtime(Settings.load(mode(tmp_path_factory.mktemp("home")))) as opened:
        opened.work(everything=True)
        fill(opened.store, orl, "default")
        yield opened.store


def test_the_default_score_is_the_embeddings_plus_the_detail(store, orl):
    (finding,) = search(store, orl["sample-05"][7], top=20)

    parts = [it["scores"] for it in finding["candidates"]]
    scores = [it["score"] for it in finding["candidates"]]
    assert scores == pytest.approx([it["embedding"] + it["detail"] for it in parts], abs=1e-4)
    assert scores == sorted(scores, reverse=True)
    assert {name.split(".")[0] for name in names(finding)[:4]} == {"sample-05"}
    assert np.mean([it["detail"] for it in parts[:4]]) > np.mean([it["detail"] for it in parts[4:]])


def test_the_embedding_method_is_not_re_ranked(store, orl):
    (finding,) = search(store, orl["sample-05"][7], method="embedding")
    assert all(it["score"] == it["scores"]["embedding"] for it in finding["candidates"])
    assert not any("detail" in it["scores"] for it in finding["candidates"])


def test_a_longer_list_begins_with_the_shorter_one(store, orl):
    for name in list(orl)[::5]:
        (short,), (long,) = (search(store, orl[name][-1], top=top) for top in (5, 100))
        assert len(names(long)) == 100
        assert names(long)[:5] == names(short)


def test_an_imported_vector_gets_a_usual_bonus_in_place_of_its_own(store, orl):
    gallery = fill(store, orl, "mixed")
    (before,) = search(store, orl["sample-05"][0], gallery="mixed")
    best = before["candidates"][0]
    with store.db.read() as connection:
        (vector,) = stored.of_faces(connection, gallery.space, [best["face_id"]]).values()
    enrol(store, [entry("imported", np.frombuffer(vector, np.float32))], "mixed")

    (after,) = search(store, orl["sample-05"][0], gallery="mixed")

    imported = after["candidates"][names(after).index("imported")]
    assert (after["status"], "detail" in imported["scores"]) == ("ok", False)
    assert (before["notes"], "no detail" in after["notes"][0]) == ([], True)
    assert imported["scores"]["embedding"] < imported["score"] < best["score"]


def test_a_gallery_without_maps_is_searched_whole_and_a_reindex_adds_them(store, orl):
    gallery, probe = fill(store, orl, "older"), orl["sample-05"][6]
    (expected,) = search(store, probe, gallery="older")
    with store.db.write() as connection:
        maps = (templates.c.gallery_id == gallery.id, templates.c.space.startswith("detail"))
        assert connection.execute(delete(templates).where(*maps)).rowcount == gallery.face_count
        connection.execute(delete(fits).where(fits.c.gallery_id == gallery.id))
    enrol(store, [entry("vector", np.ones(128, np.float32))], "older")

    (bare,) = search(store, probe, gallery="older")
    finish(store, reindex.start(store, ACTOR, gallery.id, "dlib"))
    (again,) = search(store, probe, gallery="older")

    assert (bare["status"], "detail" in bare["candidates"][0]["scores"]) == ("ok", False)
    assert names(again)[:4] == names(expected)[:4]
    assert again["candidates"][0]["scores"]["detail"] == pytest.approx(
        expected["candidates"][0]["scores"]["detail"], abs=0.01
    )


def test_components_leave_memory_when_too_few_people_remain(store, orl):
    gallery, kept = fill(store, orl, "dwindling"), Fits(store)
    recipe = detail_recipe(gallery.space, gallery.space.replace("embedding", "detail"))
    with store.db.read() as connection:
        axes = weakref.ref(kept.get(connection, gallery, recipe).value.axes)
        face_ids, _, _ = stored.sample_faces(connection, gallery.id, gallery.space, 100)
    with store.db.write() as connection:
        stored.remove_faces(connection, gallery.id, face_ids.tolist())
    with store.db.read() as connection:
        assert kept.get(connection, galleries.named(store, "dwindling"), recipe) is None
    assert axes() is None


def test_removing_a_face_drops_the_components_that_were_fitted_on_it(store, orl):
    gallery = fill(store, orl, "shrinking")
    (finding,) = search(store, orl["sample-05"][7], gallery="shrinking")
    fitted = select(fits.c.space).where(
        fits.c.gallery_id == gallery.id, fits.c.space.contains("detail")
    )
    with store.db.write() as connection:
        assert connection.scalars(fitted).all()
        stored.remove_faces(connection, gallery.id, [finding["candidates"][0]["face_id"]])
        assert not connection.scalars(fitted).all()

    (after,) = search(store, orl["sample-05"][7], gallery="shrinking")
    assert names(finding)[0] not in names(after)
    assert "detail" in after["candidates"][0]["scores"]
