import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import dlib
import numpy as np
import pytest
from skimage import data

from facegallery.core.errors import InvalidInputError, ModelError
from facegallery.features import dwt_pca
from facegallery.features.cohort import Cohort, unit
from facegallery.features.embedding import dlib_views, load_embedder
from facegallery.features.fusion import fuse
from facegallery.imaging import align
from facegallery.imaging.decode import Photo, decode
from facegallery.imaging.faces import FaceFinder
from facegallery.imaging.models.catalogue import ModelFile
from facegallery.imaging.models.manifest import custom_folder
from facegallery.imaging.models.store import ModelStore, default_folder
from tests.embedders import projection, write_embedder, write_network

MODELS = ModelStore(default_folder())


@pytest.fixture(scope="module")
def finder():
    return FaceFinder(MODELS)


@pytest.fixture(scope="module")
def embedder():
    return load_embedder(MODELS)


@pytest.fixture(scope="module")
def portrait(finder):
    return finder.find(Photo.from_pixels(data.astronaut()), "largest")[0]


@pytest.fixture(scope="module")
def people(finder, orl):
    """Each subject's first face, the other faces, and the row of each one's mate."""
    faces = [[finder.find(decode(p.read_bytes()), "center")[0] for p in ps] for ps in orl.values()]
    mates, probes = zip(
        *[(n, face) for n, own in enumerate(faces) for face in own[1:]], strict=True
    )
    return [own[0] for own in faces], probes, np.array(mates)


def dlib_shape(points):
    rounded = [dlib.point(*point) for point in np.rint(points).astype(int).tolist()]
    return dlib.full_object_detection(dlib.rectangle(), rounded)


def test_one_photo_each_finds_the_sample_people(embedder, people):
    gallery, probes, mates = people
    vectors, ids = embedder.extract(gallery).vectors, np.arange(len(gallery))
    cohort = Cohort.fit(vectors, ids)
    embedding = np.array(
        [cohort.scores(p, vectors, ids) for p in embedder.extract(probes, probe=True).vectors]
    )
    crops = np.stack([dwt_pca.extract(face) for face in gallery])
    basis = dwt_pca.Basis.fit(crops)
    projected = basis.project(np.stack([dwt_pca.extract(face) for face in probes]))
    wavelet = np.array([basis.scores(probe, basis.project(crops), "l1") for probe in projected])
    fused = [
        fuse(e, w, face.quality) for e, w, face in zip(embedding, wavelet, probes, strict=True)
    ]

    rates = [np.mean(np.argmax(scores, axis=1) == mates) for scores in (fused, embedding, wavelet)]
    assert rates[0] >= rates[1] >= 0.98
    assert rates[2] >= 0.65


def test_a_template_depends_on_neither_batch_nor_thread(embedder, people):
    faces = people[0][:8]
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(lambda face: embedder.extract([face]), faces))
    for together in (embedder.extract(faces), embedder.extract(faces, hurry=True)):
        np.testing.assert_array_equal(together.vectors, np.vstack([it.vectors for it in alone]))
        np.testing.assert_array_equal(together.maps, np.vstack([it.maps for it in alone]))
        np.testing.assert_allclose(np.linalg.norm(together.vectors, axis=1), 1, atol=1e-6)
    assert embedder.extract([]).vectors.shape == (0, 128)


def test_the_second_view_is_dlibs_chip_from_68_landmarks_mirrored(portrait):
    expected = dlib.get_face_chip(portrait.pixels, dlib_shape(portrait.landmarks))[:, ::-1]
    assert np.abs(dlib_views(portrait, False)[1].astype(int) - expected).mean() < 3


def test_the_68_landmarks_are_optional(embedder, portrait):
    with_them, without = embedder.extract([portrait, replace(portrait, landmarks=None)]).vectors
    assert np.linalg.norm(with_them - without) < 0.1


def test_dlibs_own_vector_is_adopted_into_the_same_space(embedder, portrait):
    oracle = dlib.face_recognition_model_v1(str(MODELS.path("dlib-resnet")))
    raw = np.array([oracle.compute_face_descriptor(portrait.pixels, dlib_shape(portrait.points))])
    assert np.linalg.norm(embedder.adopt(raw) - embedder.extract([portrait]).vectors) < 0.15


@pytest.mark.parametrize(
    "raw", [np.ones((2, 512)), np.ones(128), np.zeros((1, 128)), np.full((1, 128), np.nan)]
)
def test_unusable_vectors_are_not_adopted(embedder, raw):
    with pytest.raises(InvalidInputError):
        embedder.adopt(raw)


@pytest.mark.parametrize("name", ["sface", "nonesuch", "../custom"])
def test_a_missing_model_is_never_replaced_by_another(tmp_path, name):
    with pytest.raises(ModelError, match=r"models (get|import)"):
        load_embedder(ModelStore(tmp_path), name)


def block_means(crop):
    return cv2.resize(crop, (7, 7), interpolation=cv2.INTER_AREA).transpose(2, 0, 1).ravel()


@pytest.mark.parametrize(
    ("settings", "layout", "prepare"),
    [
        ("", "NCHW", lambda rgb: rgb / 127.5 - 1),
        ('layout = "NHWC"', "NHWC", lambda rgb: rgb / 127.5 - 1),
        (
            'channels = "BGR"\nmean = [10, 50, 90]\nstd = [1, 2, 4]',
            "NCHW",
            lambda rgb: (rgb[..., ::-1] - (10, 50, 90)) / (1, 2, 4),
        ),
    ],
)
def test_an_imported_embedder_is_fed_as_described(tmp_path, portrait, settings, layout, prepare):
    models = ModelStore(tmp_path)
    write_embedder(custom_folder(models) / "small", settings, layout=layout)
    crop = align.warp(portrait, align.ARCFACE_POINTS, 112).astype(float)
    views = [block_means(prepare(view)) @ projection() for view in (crop, crop[:, ::-1])]
    found = load_embedder(models, "small").extract([portrait, portrait]).vectors
    np.testing.assert_allclose(found, [unit(unit(np.array(views)).sum(axis=0))] * 2, atol=1e-4)


def test_the_sface_preset_agrees_with_opencvs_own_wrapper(tmp_path, portrait):
    path = tmp_path / "sface.onnx"
    write_network(path, weights=np.random.default_rng(1).standard_normal((147, 128), np.float32))
    file = ModelFile(path.name, "", (hashlib.sha256(path.read_bytes()).hexdigest(),))
    models = ModelStore(tmp_path, [replace(MODELS.model("sface"), files=(file,))])

    oracle = cv2.FaceRecognizerSF.create(str(path), "")
    row = np.r_[np.zeros(4), align.five_points(portrait).ravel(), 1].astype(np.float32)
    crop = oracle.alignCrop(portrait.pixels[..., ::-1].copy(), row[None])
    views = np.vstack([oracle.feature(view).copy() for view in (crop, cv2.flip(crop, 1))])
    found = load_embedder(models, "sface").extract([portrait]).vectors[0]
    np.testing.assert_allclose(found, unit(unit(views).sum(axis=0)), atol=1e-3)


def test_a_space_covers_weights_and_preprocessing_but_not_the_name(tmp_path):
    models = ModelStore(tmp_path)

    def space(name, **changes):
        write_embedder(custom_folder(models) / name, **changes)
        return load_embedder(models, name).space

    assert space("a") == space("b")
    assert len({space("a"), space("c", seed=1), space("d", settings="mean = 0")}) == 3
