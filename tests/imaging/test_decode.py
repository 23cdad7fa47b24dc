import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from facegallery.core import limits
from facegallery.core.errors import PhotoError
from facegallery.imaging.decode import decode
from tests import photos

FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "PPM", "HEIF", "AVIF", "JPEG2000"]


@pytest.fixture(scope="module")
def image():
    return photos.portrait(160).crop((20, 0, 140, 160))


def assert_shows(data, expected, tolerance=6):
    photo = decode(data)
    assert (photo.width, photo.height) == expected.size
    assert photo.pixels.dtype == np.uint8
    difference = photo.pixels.astype(int) - np.asarray(expected.convert("RGB"))
    assert np.abs(difference).mean() <= tolerance
    assert photo.observed is None


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_is_known_by_its_content(image, kind):
    assert_shows(photos.saved(image, kind), image)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(image, kind, orientation):
    assert_shows(photos.with_orientation(image, orientation, kind), image)


@pytest.mark.parametrize("exif", [b"Exif\0\0rubbish", b"Exif\0\0MM\0*\xff\xff\xff\xff"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_damaged_tags_do_not_lose_the_photo(image, exif):
    assert_shows(photos.saved(image, exif=exif), image)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("CMYK", "JPEG"),
        ("CMYK", "TIFF"),
        ("L", "JPEG"),
        ("L", "PPM"),
        ("P", "PNG"),
        ("1", "PNG"),
        ("RGBA", "PNG"),
        ("LA", "PNG"),
        ("YCbCr", "TIFF"),
        ("LAB", "TIFF"),
    ],
)
def test_colour_modes(image, mode, kind):
    stored = image.convert(mode)
    assert_shows(photos.saved(stored, kind), stored)


def test_a_phone_photo_with_a_second_picture_shows_the_first(image):
    assert_shows(
        photos.saved(image, "MPO", save_all=True, append_images=[photos.faceless()]), image
    )


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("extension", [".png", ".tif"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_deep_files_use_the_depth_of_their_data(image, bits, extension, mode):
    shown = image.convert(mode)
    samples = np.rint(np.asarray(shown) / 255 * (2**bits - 1)).astype(np.uint16)
    data = cv2.imencode(extension, samples[..., ::-1] if mode == "RGB" else samples)[1].tobytes()
    assert_shows(data, shown, tolerance=0.5)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_deep_big_endian_tiff_is_turned_too(image, mode):
    shown, file = image.convert(mode), io.BytesIO()
    stored = np.rot90(np.asarray(shown)).astype(np.uint16) * 16
    tifffile.imwrite(file, stored, byteorder=">", extratags=[(274, "H", 1, 6, True)])
    assert_shows(file.getvalue(), shown, tolerance=1)


def test_floating_point_and_deep_pgm(image):
    grey = image.convert("L")
    values = np.asarray(grey)
    assert_shows(photos.saved(Image.fromarray(values / np.float32(255)), "TIFF"), grey, 0)
    pgm = b"P5 120 160 4095\n" + (values.astype(np.uint16) * 16).astype(">u2").tobytes()
    assert_shows(pgm, grey, 1)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_colour_profile_is_applied(image, kind):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    stored = Image.fromarray(np.asarray(image)[..., ::-1])
    assert_shows(photos.saved(stored, kind, icc_profile=swapped), image)


def test_a_broken_profile_is_passed_over(image):
    assert_shows(photos.saved(image, icc_profile=b"not a profile"), image)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP", "GIF"])
def test_what_is_transparent_is_neither_shown_nor_observed(image, kind):
    pixels = np.array(image.convert("RGBA"))
    pixels[:40, :, 3] = 0
    photo = decode(photos.saved(Image.fromarray(pixels), kind))
    assert not photo.observed[:40].any()
    assert photo.observed[40:].all()
    assert (photo.pixels[:40] == 128).all()


def test_a_reduced_jpeg_is_the_same_picture():
    large = photos.portrait(1200).crop((0, 0, 800, 1200))
    photo = decode(photos.with_orientation(large, 6))
    small = photo.view(0.25).pixels
    assert np.abs(small.astype(int) - np.asarray(large.reduce(4))).mean() < 3
    assert photo.pixels.shape == (1200, 800, 3)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0.05, 0.5, 0.95])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_truncated_files_are_refused(image, kind, share):
    data = photos.saved(image, kind)
    with pytest.raises(PhotoError, match="truncated"):
        decode(data[: int(len(data) * share)]).view(0.25)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "empty"),
        (b"path,subject\n", "not an image"),
        (b"BMI of each subject, by year\n", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not an image"),
        (b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom", "not an image"),
    ],
)
def test_other_files_are_refused_with_the_cause(data, reason):
    with pytest.raises(PhotoError, match=reason):
        decode(data)


@pytest.mark.parametrize("side", [15_000, 60_000])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_from_the_header(image, side):
    data = bytearray(photos.saved(image, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(PhotoError, match="limit of 210 megapixels"):
        decode(bytes(data))


def test_too_many_bytes_are_refused():
    with pytest.raises(PhotoError, match="limit of 200 MiB"):
        decode(bytes(limits.MAX_PHOTO_BYTES + 1))


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.filterwarnings("ignore")
def test_damage_gives_a_photo_or_a_refusal(kind):
    random = np.random.default_rng(1)
    whole = np.frombuffer(photos.saved(photos.portrait(32), kind), np.uint8)
    for _ in range(30):
        data = whole.copy()
        data[random.integers(30, len(data), 3)] = random.integers(0, 256, 3)
        try:
            photo = decode(data.tobytes())
            assert photo.pixels.shape == (photo.height, photo.width, 3)
        except PhotoError as error:
            assert str(error).startswith("The ")


def test_rendering_loads_no_vision_library():
    code = "import sys, facegallery.imaging.render; print({'cv2', 'dlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_png_with_a_long_editing_history_is_read(image):
    notes, file = PngImagePlugin.PngInfo(), io.BytesIO()
    notes.add_itxt("XML:com.adobe.xmp", "<step/>" * 500_000, zip=True)
    image.save(file, "PNG", pnginfo=notes)
    assert_shows(file.getvalue(), image)
