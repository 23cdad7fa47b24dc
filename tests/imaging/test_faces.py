from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from skimage import data as pictures

from facegallery.core.errors import InvalidInputError, PhotoError
from facegallery.core.types import Verdict
from facegallery.imaging import align, geometry
from facegallery.imaging.decode import Photo, decode
from facegallery.imaging.detectors import Hog
from facegallery.imaging.faces import FaceFinder
from facegallery.imaging.models.catalogue import MODELS
from facegallery.imaging.models.store import ModelStore, default_folder
from tests import photos

EYES = np.array(photos.PORTRAIT_EYES)


@pytest.fixture(scope="module")
def finder():
    return FaceFinder(ModelStore(default_folder()))


def photo_of(image):
    return Photo.from_pixels(np.asarray(image))


def assert_eyes_at(face, expected):
    found = geometry.apply(face.to_photo, align.eyes(face))
    distance = np.linalg.norm(expected[1] - expected[0])
    assert np.abs(found - expected).max() < 0.12 * distance
    assert face.quality.eye_distance == pytest.approx(distance, rel=0.12)
    assert ((face.box.left, face.box.top) < found.min(axis=0)).all()
    assert (found.max(axis=0) < (face.box.right, face.box.bottom)).all()
    assert face.box.right - face.box.left < 3 * distance


def test_every_sample_has_one_sound_face(finder, orl):
    paths = [path for paths in orl.values() for path in paths]
    assert len(paths) == 248
    for path in paths:
        (face,) = finder.find(decode(path.read_bytes()))
        assert face.quality.verdict in (Verdict.GOOD, Verdict.FAIR), path


@pytest.mark.parametrize("choice", [None, "center", "largest", "1"])
@pytest.mark.parametrize("side", [256, 1401])
def test_a_portrait(finder, choice, side):
    (face,) = finder.find(decode(photos.with_orientation(photos.portrait(side), 6)), choice)
    assert_eyes_at(face, EYES * side)
    assert (face.number, face.prominent, face.quality.verdict) == (1, True, Verdict.GOOD)
    assert face.observed.shape == face.pixels.shape[:2]
    assert np.abs(face.landmarks[[45, 42, 36, 39, 33]] - face.points).max() < 0.03 * len(
        face.pixels
    )


@pytest.mark.parametrize("choice", [None, "center"])
@pytest.mark.parametrize("degrees", [20, -35, 50, 90, 135, 180, -90, -110])
def test_a_face_at_any_angle_comes_out_upright(finder, degrees, choice):
    (face,) = finder.find(
        photo_of(photos.portrait().rotate(-degrees, Image.Resampling.BICUBIC)), choice
    )
    eyes = ((EYES * 256 - 128) @ (1, 1j)) * np.exp(1j * np.radians(degrees)) + 128 + 128j
    assert_eyes_at(face, geometry.as_rows(eyes))
    assert abs((face.quality.roll - 4 - degrees + 180) % 360 - 180) < 4
    across, down = np.diff(align.eyes(face), axis=0)[0]
    assert abs(down) < 0.4 * across


def test_a_face_that_overflows_the_frame(finder):
    (face,) = finder.find(photo_of(photos.portrait(1024).crop((350, 330, 670, 670))))
    assert_eyes_at(face, EYES * 1024 - (350, 330))
    assert not face.observed[0].any()


@pytest.mark.parametrize("size", [(104, 104), (900, 600), (33_000, 110)])
def test_a_face_of_forty_pixels(finder, size):
    corner = (size[0] - 104, size[1] - 104)
    (face,) = finder.find(photo_of(photos.scene(size, (photos.portrait(104), corner))))
    assert_eyes_at(face, EYES * 104 + corner)
    assert face.quality.verdict is Verdict.POOR
    assert "pixels apart" in face.quality.remarks[0]


def test_a_small_face_in_fifty_megapixels(finder):
    scene = photos.scene((8660, 5774), (photos.portrait(500), (7000, 900)))
    (face,) = finder.find(decode(photos.saved(scene)))
    assert_eyes_at(face, EYES * 500 + (7000, 900))


def test_a_small_sideways_face_in_a_scene(finder):
    scene = photos.scene((1200, 900), (photos.portrait().rotate(90), (800, 100)))
    (face,) = finder.find(photo_of(scene))
    assert face.quality.roll == pytest.approx(-86, abs=4)


def test_a_group_is_numbered_from_the_left_whatever_the_choice(finder):
    widths = (48, 150, 190)
    photo = photo_of(
        photos.side_by_side(*(photos.sample(n, 0, w) for n, w in enumerate(widths, 1)))
    )
    faces = finder.find(photo, thorough=True)
    assert [(face.number, face.prominent) for face in faces] == [(1, False), (2, True), (3, True)]
    for face in faces:
        assert finder.find(photo, str(face.number))[0].box == face.box
    assert sum(face.prominent for face in finder.find(photo)) == 2
    assert finder.find(photo, "largest")[0].box.left == pytest.approx(faces[2].box.left, abs=8)
    assert finder.find(photo, "center")[0].box.left == pytest.approx(faces[1].box.left, abs=8)
    with pytest.raises(PhotoError, match="no face number 4; it has 3"):
        finder.find(photo, "4")
    with pytest.raises(InvalidInputError):
        finder.find(photo, "left")


@pytest.mark.parametrize("degrees", [85, -85])
def test_a_profile_is_unsound(finder, degrees):
    (face,) = finder.find(photo_of(photos.turned(degrees)))
    assert face.quality.verdict is Verdict.UNSOUND
    assert "profile" in face.quality.remarks[0]


def test_a_bystander_is_not_taken_for_a_subject_in_profile(finder):
    scene = photos.scene(
        (420, 256), (photos.turned(85), (0, 0)), (photos.sample(width=52), (330, 60))
    )
    subject, bystander = finder.find(photo_of(scene))
    assert (subject.prominent, subject.quality.verdict) == (True, Verdict.UNSOUND)
    assert not bystander.prominent


def test_a_profile_close_beside_a_frontal_face_is_noticed(finder):
    halves = (image.crop((48, 20, 208, 220)) for image in (photos.portrait(), photos.turned(85)))
    faces = finder.find(photo_of(photos.side_by_side(*halves)))
    assert [face.quality.verdict for face in faces] == [Verdict.GOOD, Verdict.UNSOUND]


@pytest.mark.parametrize("degrees", [45, -45])
def test_a_three_quarter_view_is_fair(finder, degrees):
    (face,) = finder.find(photo_of(photos.turned(degrees)))
    assert face.quality.verdict is Verdict.FAIR
    assert 0.5 < face.quality.yaw / degrees < 1.2


def test_a_masked_face_is_not_taken_for_a_profile(finder):
    image = photos.portrait()
    ImageDraw.Draw(image).rounded_rectangle((86, 124, 166, 176), 18, fill=(160, 195, 225))
    (face,) = finder.find(photo_of(image))
    assert face.quality.verdict is not Verdict.UNSOUND


@pytest.mark.parametrize(
    ("spoil", "remark"),
    [
        (lambda image: image.filter(ImageFilter.GaussianBlur(3)), "blurred"),
        (lambda image: image.point(lambda value: value // 7), "underexposed"),
        (lambda image: image.point(lambda value: value * 1.6), "overexposed"),
    ],
)
def test_a_spoilt_photo_says_what_is_wrong(finder, spoil, remark):
    (face,) = finder.find(photo_of(spoil(photos.portrait())))
    assert face.quality.verdict in (Verdict.FAIR, Verdict.POOR)
    assert remark in face.quality.remarks[0]


def test_transparency_reaches_the_face(finder):
    image = photos.portrait().convert("RGBA")
    ImageDraw.Draw(image).rectangle((0, 145, 256, 256), fill=(0, 0, 0, 0))
    (face,) = finder.find(decode(photos.saved(image.rotate(90), "PNG")))
    seen = align.chip_observed(face)
    assert seen[:90].all()
    assert not seen[125:].any()
    assert "transparent" in " ".join(face.quality.remarks)


@pytest.mark.parametrize("name", ["chelsea", "coins", "coffee", "gravel"])
def test_no_face_is_invented(finder, name):
    image = Image.fromarray(getattr(pictures, name)()).convert("RGB")
    image.thumbnail((320, 320))
    with pytest.raises(PhotoError, match="no face"):
        finder.find(photo_of(image), thorough=True)


@pytest.mark.parametrize("size", [(1, 1), (3000, 1), (2, 3000), (39, 39)])
@pytest.mark.parametrize("choice", [None, "center"])
def test_slivers_have_no_face(finder, size, choice):
    with pytest.raises(PhotoError, match="no face"):
        finder.find(decode(photos.saved(photos.scene(size))), choice)


def test_marked_eyes_are_kept_exactly(finder):
    eyes = (256 - EYES * 256).astype(np.float32)
    face = finder.at(photo_of(photos.portrait().rotate(180)), eyes)
    assert geometry.apply(face.to_photo, align.eyes(face)) == pytest.approx(eyes, abs=0.01)
    assert face.quality.verdict is Verdict.GOOD


def test_eyes_marked_on_nothing_are_not_a_good_face(finder):
    face = finder.at(photo_of(photos.faceless()), np.array([[40, 50], [80, 50]]))
    assert face.quality.verdict in (Verdict.POOR, Verdict.UNSOUND)


@pytest.mark.parametrize(
    "eyes", [[[5, 5], [5, 5]], [[5, 5], [999, 5]], [[5, 5], [np.nan, 5]], [[5, 5]]]
)
def test_impossible_eyes_are_refused(finder, eyes):
    with pytest.raises(InvalidInputError):
        finder.at(photo_of(photos.portrait()), np.array(eyes))


def test_the_68_point_model_is_optional(finder):
    def absent(model):
        return replace(model, files=[replace(model.files[0], name="absent", installed=None)])

    catalogue = [absent(model) if model.name == "dlib-landmarks-68" else model for model in MODELS]
    without = FaceFinder(ModelStore(default_folder(), catalogue))
    (face,), (full,) = (each.find(photo_of(photos.portrait())) for each in (without, finder))
    assert face.landmarks is None
    assert face.quality.verdict is Verdict.GOOD
    assert (align.chip(face) == align.chip(full)).all()
    assert np.abs(align.five_points(face) - align.five_points(full)).max() < 15  # she smiles
    assert len(without.digests()) == len(finder.digests()) - 1


def test_threads_get_the_answers_of_one(finder):
    images = [photos.sample(subject, width=80 + 9 * subject) for subject in range(1, 5)] * 3
    shared = FaceFinder(ModelStore(default_folder()))
    with ThreadPoolExecutor(4) as pool:
        boxes = list(pool.map(lambda image: shared.find(photo_of(image))[0].box, images))
    assert boxes == [finder.find(photo_of(image))[0].box for image in images]


@pytest.mark.parametrize(("wall", "gain", "lift"), [(200, 1, 0), (10, 0.08, 0), (240, 0.12, 215)])
def test_trimming_a_blank_wall_changes_no_detection(wall, gain, lift):
    hog, rng = Hog(ModelStore(default_folder())), np.random.default_rng(wall)
    face = np.asarray(photos.portrait(200).convert("L")) * gain + lift
    for top, left in rng.integers(0, 500, (5, 2)):
        grey = np.full((700, 700), wall, np.uint8)
        assert not list(hog(grey, 0))
        grey[top : top + 200, left : left + 200] = face
        _, whole, _ = hog._filters.run(grey, 0, 0)
        assert whole
        assert [seen.score for seen in hog(grey, 0)] == pytest.approx(list(whole), abs=1e-4)
