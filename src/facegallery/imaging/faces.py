"""Finds the faces in a photo, places their landmarks and judges them."""

import cmath
import math
from dataclasses import replace

import cv2
import numpy as np

from facegallery.core.errors import InvalidInputError, PhotoError
from facegallery.core.types import Box, Face, Floats, Pixels
from facegallery.imaging import align, geometry, quality
from facegallery.imaging.canvas import Canvas
from facegallery.imaging.decode import Photo
from facegallery.imaging.detectors import Cnn, Hog, Sighting, YuNet
from facegallery.imaging.geometry import Points, Square
from facegallery.imaging.landmarks import Predictor
from facegallery.imaging.models.network import Once
from facegallery.imaging.models.store import ModelStore
from facegallery.imaging.quality import Fit
from facegallery.imaging.survey import SMALLEST, SURE, Detectors, Spread, Survey, scan_tile

DETECTORS = {"dlib": "dlib-mmod", "yunet": "yunet"}  # and the model that each needs

_FIVE, _SIXTY_EIGHT = "dlib-landmarks-5", "dlib-landmarks-68"
_PROMINENT = 0.55  # of the largest face's width
_NUDGES = (0.07, -0.07, 0.07j, -0.07j)
_MEAN = np.full((1, 3), 1 / 3, np.float32)  # the grey that the landmark models were trained on
_ENOUGH = 150  # pixels across a face; one twice as large is halved
_SURROUND = 2.2  # the side of `Face.pixels`, in faces


class FaceFinder:
    """The one way from a photo to its faces. Models load on first use; threads may share it."""

    def __init__(self, models: ModelStore, detector: str = "dlib", spread: Spread = map) -> None:
        if detector not in DETECTORS:
            raise InvalidInputError(f"Choose a detector from: {', '.join(DETECTORS)}.")
        self._models = models
        self._detector = detector
        self._spread = spread
        self._detectors = Once(self._load_detectors)
        self._five = Once(lambda: Predictor.load(models, _FIVE))
        self._sixty_eight = Once(lambda: Predictor.load(models, _SIXTY_EIGHT))
        self._has_sixty_eight = Once(lambda: models.has(_SIXTY_EIGHT))
        self._digests = Once(self._read_digests)

    def digests(self) -> dict[str, str]:
        """Return the SHA-256 of each model file in use, by the file's name."""
        return dict(self._digests())

    def _read_digests(self) -> dict[str, str]:
        names = [DETECTORS[self._detector], _FIVE]
        if self._has_sixty_eight():
            names.append(_SIXTY_EIGHT)
        return {self._models.path(name).name: self._models.digest(name) for name in names}

    def warm(self) -> None:
        """Load now what every photo needs, so that the first one does not wait for it."""
        self._detectors()
        self._five()
        if self._has_sixty_eight():
            self._sixty_eight()

    def find(
        self, photo: Photo, choice: str | None = None, *, thorough: bool = False
    ) -> list[Face]:
        """Return the faces from left to right, or raise PhotoError if there is none.

        Args:
            photo: Where to look.
            choice: "center", "largest", or a number from a thorough search, for that face alone.
            thorough: Also look for faces much smaller than the largest.
        """
        canvas = Canvas(photo)
        survey = Survey(canvas, self._detectors())
        if choice == "center":
            found = [central] if (central := survey.central()) else []
        elif choice == "largest" or (choice is None and not thorough):
            found = survey.main_faces(0.6)
        elif choice is None or choice.isdecimal():
            found = survey.everyone()
        else:
            raise InvalidInputError("Choose a face by center, largest or its number.")
        if not found:
            raise PhotoError(
                f"There is no face in the photo, or none that is {SMALLEST} pixels wide."
            )

        found.sort(key=lambda seen: (seen.square.centre.real, seen.square.centre.imag))
        numbered = dict(enumerate(found, 1))
        largest = max(seen.square.size for seen in found)
        if choice is not None and choice.isdecimal():
            numbered = {n: seen for n, seen in numbered.items() if str(n) == choice.lstrip("0")}
            if not numbered:
                raise PhotoError(f"The photo has no face number {choice}; it has {len(found)}.")
        elif choice == "largest":
            # A detector knows sizes only to a fifth. Landmarks tell close rivals apart.
            rivals = (
                self._face(canvas, seen, n)
                for n, seen in numbered.items()
                if seen.square.size > 0.65 * largest
            )
            return [max(rivals, key=lambda face: _area(face.box))]
        return [
            replace(self._face(canvas, seen, n), prominent=seen.square.size >= _PROMINENT * largest)
            for n, seen in numbered.items()
        ]

    def at(self, photo: Photo, eyes: Floats) -> Face:
        """Return the face whose eyes an examiner has marked, at whatever angle.

        Args:
            photo: The photo.
            eyes: Shape (2, 2): the centre of the eye that is on the left once the face is
                upright, then that of the other.
        """
        eyes = np.asarray(eyes, np.float32)
        if eyes.shape != (2, 2) or not ((eyes >= 0) & (eyes <= (photo.width, photo.height))).all():
            raise InvalidInputError("Mark two eyes, both inside the photo.")
        if np.linalg.norm(eyes[1] - eyes[0]) < 4:
            raise InvalidInputError("The two eyes must be at least 4 pixels apart.")
        canvas = Canvas(photo)
        average = align.eye_centres(geometry.as_rows(self._five().start))
        square = Square(0.5 + 0.5j, 1).mapped(geometry.fit_similarity(average, eyes))
        return self._face(canvas, Survey(canvas, self._detectors()).rate(square), 1, eyes)

    def scan(self, tile: Pixels) -> list[Sighting]:
        """Do one piece of another finder's work, for its `spread`."""
        return scan_tile(self._detectors().hog, tile)

    def _load_detectors(self) -> Detectors:
        # Callers fill the cores with photos. OpenCV's own threads would only contend with them.
        cv2.setNumThreads(1)
        hog = Hog(self._models)
        if self._detector == "yunet":
            return Detectors(YuNet(self._models), hog, None)
        return Detectors(hog, hog, Cnn(self._models), self._spread)

    def _face(
        self, canvas: Canvas, seen: Sighting, number: int, eyes: Floats | None = None
    ) -> Face:
        pixels, to_photo = _surroundings(canvas, seen.square)
        from_photo = geometry.invert(to_photo)
        grey = np.asarray(cv2.transform(pixels, _MEAN), np.uint8)
        square = seen.square.mapped(from_photo)
        points, fit = self._place(grey, square, seen.score)
        if eyes is not None:
            marked = geometry.apply(from_photo, eyes)
            rows = geometry.as_rows(points)
            rows[:4] += (marked - align.eye_centres(rows))[[1, 1, 0, 0]]
            points = rows.view(np.complex64)[:, 0]
        if fit is not Fit.PROFILE:
            placed = self._five().square_for(points)
            # A turned face's points huddle together, though it is no smaller.
            square = Square(placed.centre, placed.axis * max(1, 0.85 * square.size / placed.size))
        landmarks = self._sixty_eight()(grey, square) if self._has_sixty_eight() else None
        observed = canvas.observed(from_photo, len(pixels))
        turn = complex(to_photo[0, 0], to_photo[1, 0])
        return Face(
            number=number,
            box=_box(square.mapped(to_photo), canvas),
            prominent=True,
            pixels=pixels,
            observed=observed,
            to_photo=to_photo,
            points=geometry.as_rows(points),
            landmarks=None if landmarks is None else geometry.as_rows(landmarks),
            quality=quality.assess(
                grey, observed, square, points, landmarks, to_photo=turn, fit=fit
            ),
        )

    def _place(self, grey: Pixels, square: Square, score: float) -> tuple[Points, Fit]:
        """Place the five points. They come out even where there are no eyes, so test them."""
        predictor = self._five()
        points, fit = predictor(grey, square), Fit.FIRM
        if score < SURE:
            nudged = (Square(square.centre + square.axis * by, square.axis) for by in _NUDGES)
            tries = np.array([points, *(predictor(grey, each) for each in nudged)])
            points = np.median(tries.view(np.float32), axis=0).view(np.complex64)
            wander = float(np.abs(tries - points).mean()) / square.size
            fit = quality.judge_fit(grey, square, points, score=score, wander=wander)
        if fit is Fit.FIRM:
            # A second round starts from the face's own size and tilt, not the detector's.
            points = predictor(grey, predictor.square_for(points))
        return points, fit


def _surroundings(canvas: Canvas, square: Square) -> tuple[Pixels, Floats]:
    """Return the upright part of the photo around a face, and the map from it to the photo."""
    source, to_photo = canvas.level(max(0, math.floor(math.log2(square.size / _ENOUGH))))
    square = square.mapped(geometry.invert(to_photo))
    turn = geometry.nearest_quarter(square.axis)
    # Whole pixels and quarter turns copy the pixels as they are, where others would blur them.
    if abs(cmath.phase(square.axis / turn)) > math.radians(10):
        turn = square.axis / square.size
    half = round(_SURROUND * square.size / 2)
    centre = complex(round(square.centre.real), round(square.centre.imag))
    matrix = geometry.similarity(1 / turn, centre, complex(half, half))
    pixels = align.resample(source, matrix, 2 * half)
    return pixels, geometry.compose(to_photo, geometry.invert(matrix))


def _box(square: Square, canvas: Canvas) -> Box:
    x, y, half = square.centre.real, square.centre.imag, square.size / 2
    left = min(max(round(x - half), 0), canvas.width - 1)
    top = min(max(round(y - half), 0), canvas.height - 1)
    right = max(min(round(x + half), canvas.width), left + 1)
    return Box(left, top, right, max(min(round(y + half), canvas.height), top + 1))


def _area(box: Box) -> int:
    return (box.right - box.left) * (box.bottom - box.top)
