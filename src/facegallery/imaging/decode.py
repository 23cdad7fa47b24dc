"""Turns the bytes of a file into the photo as shown."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from facegallery.core import limits
from facegallery.core.errors import PhotoError
from facegallery.core.types import Mask, Pixels
from facegallery.imaging import colour

# How each format begins. Naming one to Pillow spares it loading the rest, and keeps out those
# that run other programs, as EPS does.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "GIF": rb"GIF8[79]a",
    "PPM": rb"P[1-6]\s+[#\d]",
    "JPEG2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "AVIF": rb"....ftyp(....){0,8}avi[fs]",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)",
}
_TRANSPOSITIONS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_MANY_PIXELS = f"The photo is over the limit of {limits.MAX_PHOTO_PIXELS // 10**6} megapixels."

# Pillow would warn of photos that are well within our limit.
Image.MAX_IMAGE_PIXELS = limits.MAX_PHOTO_PIXELS
# It would also refuse a PNG with over 1 MB of an editor's history or of a colour profile.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY


@dataclass(frozen=True, slots=True, eq=False)
class View:
    """The whole photo as shown, perhaps reduced."""

    pixels: Pixels  # (height, width, 3), sRGB
    observed: Mask | None  # (height, width), False where transparent


class Photo:
    """A photo whose pixels are decoded when first needed, and no larger than needed."""

    def __init__(self, width: int, height: int, source: "View | _File") -> None:
        self.width = width
        self.height = height
        self._source = source
        self._views = [source] if isinstance(source, View) else []

    @classmethod
    def from_pixels(cls, pixels: Pixels, observed: Mask | None = None) -> Self:
        """Wrap RGB pixels of shape (height, width, 3)."""
        return cls(pixels.shape[1], pixels.shape[0], View(np.ascontiguousarray(pixels), observed))

    @property
    def pixels(self) -> Pixels:
        """The full-size pixels, (height, width, 3) in sRGB. Copy them before changing them."""
        return self.view(1).pixels

    @property
    def observed(self) -> Mask | None:
        """False where the photo is transparent, at full size; None if it nowhere is."""
        if isinstance(self._source, _File) and self._source.format == "JPEG":
            return None
        return self.view(1).observed

    def view(self, scale: float) -> View:
        """Return the cheapest view that is at least `scale` times the photo's size."""
        scale = min(scale, 1)
        least = int(self.height * scale), int(self.width * scale)
        fitting = [
            view
            for view in self._views
            if view.pixels.shape[0] >= least[0] and view.pixels.shape[1] >= least[1]
        ]
        if not fitting and isinstance(self._source, _File):
            fitting = [self._source.load(scale)]
            self._views += fitting
        return min(fitting, key=lambda view: view.pixels.size)


def decode(data: bytes) -> Photo:
    """Return the first picture in a file, or raise PhotoError with the reason.

    Damage beyond the header raises PhotoError later, when the pixels are first needed.
    """
    if not data:
        raise PhotoError("The file is empty.")
    if len(data) > limits.MAX_PHOTO_BYTES:
        raise PhotoError(f"The file is over the limit of {limits.MAX_PHOTO_BYTES // 2**20} MiB.")
    file = _File(data)
    return Photo(*file.size, file)


class _File:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.format = _format_of(data)
        with self._explained():
            image = self._open()
            self._orientation = _orientation(image)
        self.size = image.size[::-1] if self._orientation >= 5 else image.size
        self._opened = [image]  # Pillow decodes an opened file only once

    def load(self, scale: float) -> View:
        with self._explained():
            image = self._opened.pop() if self._opened else self._open()
            profile = image.info.get("icc_profile")
            if self.format == "JPEG":
                image.draft(
                    None, (max(1, int(image.width * scale)), max(1, int(image.height * scale)))
                )
            size = image.size
            image.load()
            if image.size != size:
                raise PhotoError(f"The {self.format} file is damaged: it gives two sizes.")
            if self._is_deep_colour(image):
                image = colour.read_deep(self._data)
            if self._orientation in _TRANSPOSITIONS:
                image = image.transpose(_TRANSPOSITIONS[self._orientation])
            pixels = np.asarray(colour.to_srgb(image, profile))
        if pixels.shape[2] == 3:
            return View(pixels, None)
        return View(np.ascontiguousarray(pixels[..., :3]), pixels[..., 3] >= 128)

    def _open(self) -> Image.Image:
        if self.format == "HEIF":
            import pi_heif

            pi_heif.register_heif_opener()
        image = Image.open(io.BytesIO(self._data), formats=[self.format])
        if image.width * image.height > limits.MAX_PHOTO_PIXELS:
            raise PhotoError(_TOO_MANY_PIXELS)
        return image

    def _is_deep_colour(self, image: Image.Image) -> bool:
        """Tell whether most of the picture is in the low bytes of samples, which Pillow drops."""
        if image.mode not in ("RGB", "RGBA"):
            return False
        if self.format == "PNG":
            deep = self._data[24] == 16
        else:
            deep = self.format == "TIFF" and 16 in np.ravel(
                image.getexif().get(ExifTags.Base.BitsPerSample, 1)
            )
        return deep and np.asarray(image)[..., :3].max() < 64

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (PhotoError, MemoryError):
            raise
        except Image.DecompressionBombError as error:
            raise PhotoError(_TOO_MANY_PIXELS) from error
        except Exception as error:  # the decoders raise a dozen kinds on damaged input
            kind = f"The {self.format} file is truncated"
            if "truncated" in str(error).lower():
                raise PhotoError(f"{kind}: the picture's data ends early.") from error
            raise PhotoError(f"{kind}, damaged, or of a variety that cannot be read.") from error


def _format_of(data: bytes) -> str:
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return name
    raise PhotoError(
        "The file is not an image in a format that can be read: "
        "JPEG, PNG, TIFF, WebP, BMP, GIF, PGM, HEIC, AVIF or JPEG 2000."
    )


def _orientation(image: Image.Image) -> int:
    """Return the EXIF orientation that is left for us to apply."""
    if image.format == "TIFF":  # Pillow applies it
        return 1
    if image.format == "PNG":  # the tag may follow the pixels
        image.load()
    with suppress(Exception):  # viewers show a photo whose tags are damaged, so we do too
        tag = image.getexif().get(ExifTags.Base.Orientation)
        if tag in _TRANSPOSITIONS:
            return int(tag)
    return 1
