import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

from facegallery.core.errors import PhotoError
from facegallery.core.types import Verdict
from facegallery.imaging.decode import decode
from facegallery.imaging.faces import FaceFinder
from facegallery.imaging.models.store import ModelStore, default_folder
from facegallery.imaging.repair import masks, measures
from facegallery.imaging.repair.restore import restore
from tests import photos
from tests.damage import block, eye_bar, mask_file, painted, speckle

FINDER = FaceFinder(ModelStore(default_folder()))
PORTRAIT = photos.portrait()


def largest(photo):
    return FINDER.find(photo, "largest")


def restored(image, kind="PNG", **options):
    (it,), damage = restore(decode(photos.saved(image, kind)), largest, **options)
    return it, damage


def gain(it, damaged, clean):
    """How many decibels the repair is nearer to the clean face than the damaged one is."""
    found = measures.compare(it.face, *(decode(photos.saved(x, "BMP")) for x in (damaged, clean)))
    return found["repair"]["psnr"] - found["original"]["psnr"]


def cut_out(hidden):
    return Image.fromarray(np.dstack([PORTRAIT, ~hidden * np.uint8(255)]))


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("colours", [[0], [255], [0, 255]])
@pytest.mark.parametrize("image", [photos.sample(), photos.portrait(1350)], ids=["92", "1350"])
def test_speckle_is_found_and_filled(image, colours, kind):
    damaged = image
    for seed, colour in enumerate(colours):
        damaged = painted(damaged, speckle(image, 0.2 / len(colours), seed), colour)
    it, damage = restored(damaged, kind)
    assert (it.method, damage.source) == ("inpaint", "detected")
    assert it.hidden == pytest.approx(0.2, abs=0.06)
    assert gain(it, damaged, image) > 4


def test_black_speckle_on_a_white_wall_leaves_the_wall():
    image = ImageOps.expand(photos.sample(), 60, "white")
    hidden = speckle(image, 0.4)
    _, damage = restored(painted(image, hidden))
    assert (damage.hidden == hidden).mean() > 0.999


@pytest.mark.parametrize("method", ["mice", "regem", "missforest", "inpaint"])
def test_each_method_fills_only_the_hidden_pixels_and_marks_them(method):
    image = photos.sample(width=60)
    hidden = speckle(image, 0.2)
    damaged = painted(image, hidden)
    photo = decode(photos.saved(damaged, "PNG"))
    (it,), _ = restore(photo, largest, method, mask=hidden)
    assert it.method == method
    assert gain(it, damaged, image) > 10
    assert (photo.pixels == np.asarray(damaged)).all()
    y, x = np.nonzero(it.face.observed)
    across, down = (it.face.to_photo @ [x, y, np.ones_like(x)]).round().astype(int)
    assert not hidden[down, across].any()
    assert (it.face.pixels[y, x] == photo.pixels[down, across]).all()


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("colour", [0, 255, (40, 110, 200)])
@pytest.mark.parametrize("hidden", [eye_bar(PORTRAIT), block(PORTRAIT, 0.33, 0.5, 0.66, 0.68)])
def test_a_flat_bar_is_found(hidden, colour, kind):
    damaged = painted(PORTRAIT, hidden, colour)
    it, damage = restored(damaged, kind)
    assert damage.hidden[hidden].mean() > 0.98
    assert damage.hidden[:150].sum() < 1.5 * hidden[:150].sum()  # below, black runs into the collar
    assert it.face.quality.verdict in (Verdict.POOR, Verdict.UNSOUND)
    assert gain(it, damaged, PORTRAIT) > 2


def test_only_auto_leaves_a_block_across_the_face_blank_for_the_network():
    barred = painted(PORTRAIT, eye_bar(PORTRAIT), 255)
    it, _ = restored(barred)
    differs = (it.blanked.pixels != it.face.pixels).any(axis=2)
    assert differs.sum() > 0.5 * eye_bar(PORTRAIT).sum()
    assert not it.blanked.pixels[differs].any()
    assert restored(barred, method="prior")[0].blanked is None
    assert restored(PORTRAIT, mask=block(PORTRAIT, 0.46, 0.44, 0.53, 0.52))[0].blanked is None


def test_a_bar_on_a_small_face_in_a_large_photo_is_found():
    scene = photos.scene((1600, 1200), (painted(PORTRAIT, eye_bar(PORTRAIT)), (700, 500)))
    it, _ = restored(scene, "JPEG")
    assert 0.15 < it.hidden < 0.4


def test_the_other_side_of_the_face_fills_a_patch_better_than_inpainting():
    half = np.asarray(photos.sample(width=184))[:, :92]
    image = Image.fromarray(np.hstack([half, half[:, ::-1]]))
    hidden = block(image, 0.58, 0.38, 0.85, 0.55)
    damaged = painted(image, hidden)
    prior, plain = (restored(damaged, mask=hidden, method=it)[0] for it in ("auto", "inpaint"))
    assert prior.method == "prior"
    assert gain(prior, damaged, image) > gain(plain, damaged, image)


@pytest.mark.parametrize("hidden", [speckle(PORTRAIT, 0.2), eye_bar(PORTRAIT)])
def test_transparency_on_the_face_is_a_mask(hidden):
    it, damage = restored(cut_out(hidden))
    assert damage.source == "transparency"
    assert it.method
    assert damage.hidden[hidden].mean() > 0.99


def undamaged():
    head = Image.new("1", PORTRAIT.size, 1)
    ImageDraw.Draw(head).ellipse((65, 30, 190, 190), 0)
    stripes = np.zeros((256, 256), bool)
    stripes[200:, ::3] = True
    return {
        "plain": PORTRAIT,
        "black border": ImageOps.expand(PORTRAIT.crop((75, 0, 256, 256)), 50),
        "crushed shadows": PORTRAIT.point(lambda level: max(0, 2 * level - 300)),
        "burnt highlights": PORTRAIT.point(lambda level: min(255, level * 3 // 2)),
        "cut-out": cut_out(np.array(head)),
        "bar beside the face": painted(PORTRAIT, block(PORTRAIT, 0.3, 0.7, 0.7, 0.85)),
        "plain backdrop": photos.scene((1100, 1000), (PORTRAIT, (400, 400))),
        "card": ImageOps.expand(photos.scene((1100, 1000), (PORTRAIT, (400, 400))), 60),
        "fence": painted(PORTRAIT, stripes),
        "speckled shirt": painted(PORTRAIT, speckle(PORTRAIT, 0.2) & block(PORTRAIT, 0, 0.8, 1, 1)),
    }


@pytest.mark.parametrize("kind", ["PNG", "WEBP"])
@pytest.mark.parametrize("name", undamaged())
def test_a_photo_without_damage_on_the_face_is_untouched(name, kind):
    image = undamaged()[name]
    it, damage = restored(image, kind)
    (plain,) = largest(decode(photos.saved(image, kind)))
    assert (damage, it.method, it.face.quality) == (None, "", plain.quality)
    assert (it.face.pixels == plain.pixels).all()


def test_a_large_clean_jpeg_is_not_decoded_in_full(monkeypatch):
    photo = decode(photos.saved(photos.portrait(2000)))
    monkeypatch.setattr(type(photo), "pixels", property(lambda _: pytest.fail("decoded in full")))
    assert restore(photo, largest)[1] is None


def test_masks_are_read_in_every_usual_form():
    hidden, photo = eye_bar(PORTRAIT), decode(photos.saved(PORTRAIT))
    black = Image.new("RGB", PORTRAIT.size)
    nearly_opaque = Image.new("RGBA", PORTRAIT.size, (0, 0, 0, 250))
    for data in (
        mask_file(hidden),
        photos.saved(Image.fromarray(hidden.astype(np.uint8)), "PNG"),
        photos.saved(painted(black, hidden, 255), "JPEG"),
        photos.saved(painted(black, hidden, (255, 0, 0)), "BMP"),
        photos.saved(painted(Image.new("RGBA", PORTRAIT.size), hidden, (0, 0, 0, 255)), "PNG"),
        photos.saved(painted(nearly_opaque, hidden, (255,) * 4), "PNG"),
    ):
        assert (masks.read(data, photo) == hidden).all()


def test_faint_paint_is_refused_and_not_taken_for_an_empty_mask():
    photo, sheet = decode(photos.saved(PORTRAIT)), Image.new("RGBA", PORTRAIT.size)
    assert not masks.read(photos.saved(sheet, "PNG"), photo).any()
    faint = painted(sheet, eye_bar(PORTRAIT), (255, 0, 0, 100))
    with pytest.raises(PhotoError, match="more than half transparent"):
        masks.read(photos.saved(faint, "PNG"), photo)


@pytest.mark.parametrize(
    "hidden", [block(PORTRAIT, 0, 0, 1, 1), block(PORTRAIT, 0.3, 0.3, 0.7, 0.66)]
)
@pytest.mark.parametrize("method", ["auto", "mice", "off"])
def test_a_mask_over_nearly_all_of_the_face_is_refused(hidden, method):
    with pytest.raises(PhotoError, match=r"The mask hides \d+% of the face"):
        restored(PORTRAIT, mask=hidden, method=method)
