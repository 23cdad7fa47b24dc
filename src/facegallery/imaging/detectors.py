"""The face detectors, each of which looks for faces of one size in one image."""

import cmath
import math
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

import cv2
import dlib
import numpy as np

from facegallery.core.errors import ModelError
from facegallery.core.types import Pixels
from facegallery.imaging import align
from facegallery.imaging.geometry import Square
from facegallery.imaging.models.mmod import Mmod
from facegallery.imaging.models.store import ModelStore

# The HOG filters face front, left and right, then front with a tilt to either side.
_TILTS = [cmath.rect(1, math.radians(degrees)) for degrees in (0, 0, 0, -22, 22)]
_CELL, _WORTH_TRIMMING = 8, 400  # pixels
_REACH = 6  # cells, from a face's eyes and mouth to beyond the edge of its window
_BLANK = 4  # grey levels between neighbouring cells
_YUNET_ZERO = 0.9  # OpenCV's default threshold


@dataclass(frozen=True, slots=True)
class Sighting:
    """A place where a detector sees a face."""

    square: Square
    score: float


class Detector(Protocol):
    """Looks for roughly upright faces. Threads may call at once."""

    window: ClassVar[float]  # the size of face that it is best at
    step: ClassVar[float]  # the ratio between sizes at which to look, so as to miss none
    grey: ClassVar[bool]  # whether it takes a grey image, and not RGB
    faint: ClassVar[float]  # the lowest score that is worth a closer look

    def __call__(self, pixels: Pixels, threshold: float) -> Iterator[Sighting]:
        """Yield what scores above the threshold. Above zero, it is probably a face."""


class Hog:
    """dlib's five linear filters on gradient histograms: quick, but blind to profiles."""

    window: ClassVar[float] = 72
    step: ClassVar[float] = 1.2
    grey: ClassVar[bool] = True
    faint: ClassVar[float] = -0.6

    def __init__(self, models: ModelStore) -> None:
        data = models.prepared(f"hog-1-{dlib.__version__}.svm", _single_scale_hog)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "hog.svm")
            path.write_bytes(data)
            self._filters = dlib.fhog_object_detector(str(path))
        self._lock = threading.Lock()

    def __call__(self, pixels: Pixels, threshold: float) -> Iterator[Sighting]:
        """Yield sightings, best first."""
        corner, part = _trimmed(pixels) if min(pixels.shape) >= _WORTH_TRIMMING else (0, pixels)
        with self._lock:  # the detector keeps its last image
            boxes, scores, filters = self._filters.run(part, 0, threshold)
        for box, score, which in zip(boxes, scores, filters, strict=True):
            centre = corner + complex(box.left() + box.right(), box.top() + box.bottom()) / 2
            yield Sighting(Square(centre, self.window * _TILTS[int(which)]), score)


def _trimmed(grey: Pixels) -> tuple[complex, Pixels]:
    """Return the corner and the pixels of what is left without margins of blank wall or sky.

    The cut follows HOG's own grid of cells, so the scores are those of the whole image.
    """
    cells = align.halve(align.halve(align.halve(grey)))
    contrast = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    # The darker a face, the less contrast it has.
    lively = contrast > np.minimum(cells // 16, _BLANK)
    needed = cv2.dilate(lively.view(np.uint8), np.ones((2 * _REACH + 1,) * 2, np.uint8))
    left, top, width, height = (_CELL * it for it in cv2.boundingRect(needed))
    part = grey[top : top + height + _CELL - 1, left : left + width + _CELL - 1]
    return complex(left, top), np.ascontiguousarray(part)


def _single_scale_hog() -> bytes:
    """Return dlib's built-in detector, which is slow to unpack, with its own pyramid turned off."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hog.svm")
        dlib.get_frontal_face_detector().save(str(path))
        data = path.read_bytes()
    # Python has no setter. The number of levels, 1000, follows the window's 80 by 80.
    window = b"\x01\x50\x01\x50"
    return data.replace(window + b"\x02\xe8\x03", window + b"\x01\x01", 1)


class Cnn:
    """dlib's MMOD network: sees profiles and covered faces, and is seldom fooled."""

    window: ClassVar[float] = 72
    step: ClassVar[float] = 1.3
    grey: ClassVar[bool] = False
    faint: ClassVar[float] = 0

    def __init__(self, models: ModelStore) -> None:
        self._network = Mmod(models)

    def __call__(self, pixels: Pixels, threshold: float) -> Iterator[Sighting]:
        """Yield sightings, best first."""
        boxes, scores = self._network.detect(pixels, threshold)
        for (left, top, right, bottom), score in zip(boxes.tolist(), scores.tolist(), strict=True):
            yield Sighting(Square(complex(left + right, top + bottom) / 2, self.window), score)


class YuNet:
    """OpenCV's YuNet, which sees a wide range of sizes in one pass."""

    window: ClassVar[float] = 60
    step: ClassVar[float] = 3
    grey: ClassVar[bool] = False
    faint: ClassVar[float] = 0

    def __init__(self, models: ModelStore) -> None:
        path = models.path("yunet")
        try:
            self._network = cv2.FaceDetectorYN.create(str(path), "", (320, 320))
        except cv2.error as error:
            raise ModelError(f"{path} is not a YuNet model that OpenCV can load.") from error
        self._lock = threading.Lock()

    def __call__(self, pixels: Pixels, threshold: float) -> Iterator[Sighting]:
        """Yield sightings, best first."""
        with self._lock:
            self._network.setScoreThreshold(_YUNET_ZERO + threshold)
            self._network.setInputSize((pixels.shape[1], pixels.shape[0]))
            _, rows = self._network.detect(np.ascontiguousarray(pixels[..., ::-1]))
        for left, top, width, height, *_, score in [] if rows is None else rows.tolist():
            # Its box is taller than wide, and includes the forehead.
            centre = complex(left + width / 2, top + 0.56 * height)
            yield Sighting(Square(centre, (width * height) ** 0.5 * 0.92), score - _YUNET_ZERO)
