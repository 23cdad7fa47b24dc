"""Decides where to look for faces in a photo, cheapest place first, and what to believe."""

import cmath
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from facegallery.core.types import Floats, Pixels
from facegallery.imaging import geometry
from facegallery.imaging.canvas import Canvas
from facegallery.imaging.detectors import Cnn, Detector, Hog, Sighting
from facegallery.imaging.geometry import Square

SMALLEST = 40  # pixels across a face
SURE = 0.8  # a HOG score that other things, and faces at the wrong angle, hardly ever reach

_SURE_IF_SMALL = 1.3  # a small window is tried in many more places, so it is more often fooled
_UNSEEN = -1.0
_QUARTERS = (1j, -1j, -1)
_EIGHTHS = tuple(cmath.rect(1, math.radians(degrees)) for degrees in (45, -45, 135, -135))
_TWELFTHS = tuple(cmath.rect(1, math.radians(degrees)) for degrees in range(30, 360, 30))
_TILE, _OVERLAP = 1024, 128
# The sides of pieces to look at. Each puts one of HOG's windows in its very middle.
_CLOSE, _NEAR = 99, 131

# Does what `map` does with `scan_tile` by HOG, perhaps in other processes: dlib holds the GIL.
Spread = Callable[[Callable[[Pixels], list[Sighting]], Iterable[Pixels]], Iterable[list[Sighting]]]


def scan_tile(detector: Detector, tile: Pixels) -> list[Sighting]:
    """Return all that is worth a closer look in one piece of a photo."""
    return list(detector(tile, detector.faint))


@dataclass(frozen=True, slots=True)
class Detectors:
    """The detectors that a survey uses."""

    first: Detector  # scans the photo
    hog: Hog  # tells which way up a face is, and whether it is seen from the front
    second: Cnn | None  # checks the first, and finds what it cannot see
    spread: Spread = map


class Survey:
    """One search for faces in one photo. What it returns carries the HOG score."""

    def __init__(self, canvas: Canvas, detectors: Detectors) -> None:
        self._canvas = canvas
        self._detectors = detectors
        self._faces: list[Sighting] = []
        self._faint: list[Sighting] = []
        self._next_size: dict[tuple[Detector, complex], float] = {}

    def central(self) -> Sighting | None:
        """Return the face nearest to the photo's centre, or None if there is no face."""
        if self._detectors.second is not None:
            self._probe_centre(self._detectors.first)
            if not self._faces:
                self._probe_centre(self._detectors.second)
        faces = self._faces or self.main_faces(0.25)
        return min(
            faces, key=lambda face: abs(face.square.centre - self._canvas.centre), default=None
        )

    def main_faces(self, share: float) -> list[Sighting]:
        """Return at least the faces that are `share` as wide as the largest."""
        return self._complete(share, pixels=100_000)

    def everyone(self) -> list[Sighting]:
        """Return the faces down to a twentieth of the largest one's width."""
        self._complete(1 / 20, pixels=1_000_000)
        self._review(above=-0.2)
        return self._faces

    def rate(self, square: Square) -> Sighting:
        """Return the square with the HOG score of the face in it."""
        return Sighting(square, self._best(self._detectors.hog, _sizes(square), _CLOSE).score)

    def _complete(self, share: float, pixels: int) -> list[Sighting]:
        self._find_any()
        if not self._faces:
            return []
        first, second = self._detectors.first, self._detectors.second
        lead = max(self._faces, key=lambda face: face.square.size).square
        turn = geometry.nearest_quarter(lead.axis)
        turns = [turn]
        if abs(cmath.phase(lead.axis / turn)) > math.radians(30):
            turns.append(lead.axis / lead.size)
        for each in turns:
            self._sweep(first, each, share=share)
        aside = abs(((lead.centre - self._canvas.centre) / turn).real) > 0.4 * lead.size
        # Beside a portrait there is no room for a rival. Elsewhere the subject may be in
        # profile or lying down, and the face found so far a bystander's.
        if aside or max(self._canvas.width, self._canvas.height) > 4.5 * lead.size:
            rival = max(share, 0.6)
            for other in (1, *_QUARTERS):
                self._sweep(first, other, share=rival, pixels=pixels)
            if second is not None:
                self._sweep(second, turn, share=rival, pixels=pixels)
        return self._faces

    def _find_any(self) -> None:
        """Look in ever more costly ways until one gives a face."""
        first, second = self._detectors.first, self._detectors.second
        for pixels in (2e5, 8e5, 32e5, 128e5, 512e5, math.inf):
            passes: list[tuple[Detector, complex, float]] = [(first, 1, pixels)]
            passes += [(first, turn, min(pixels / 3, 16e6)) for turn in _QUARTERS]
            passes += [(first, turn, min(pixels / 3, 2e6)) for turn in _EIGHTHS]
            if second is not None:
                passes.append((second, 1, min(pixels / 2, 2e6)))
                passes += [(second, turn, min(pixels / 8, 1e5)) for turn in _QUARTERS]
            for detector, turn, limit in passes:
                self._sweep(detector, turn, share=1, pixels=limit)
                if self._faces:
                    return
            self._review(above=-1)
            if self._faces:
                return

    def _sweep(
        self, detector: Detector, turn: complex, *, share: float, pixels: float = math.inf
    ) -> None:
        """Go on from large faces to small ones, while the scaled photo has at most `pixels`."""
        area = self._canvas.width * self._canvas.height
        size = self._next_size.get((detector, turn)) or self._first_size(detector)
        doubts: list[Sighting] = []
        while area * (detector.window / size) ** 2 <= pixels:
            largest = max((face.square.size for face in self._faces), default=0)
            smallest = max(SMALLEST, share * largest) if largest else 0.85 * SMALLEST
            if size * detector.step**0.5 < smallest:
                break
            # A doubt waits one step, since the next size may settle it for nothing.
            earlier, doubts = doubts, self._take(detector, self._scan(detector, size * turn))
            self._examine(detector, earlier)
            size /= detector.step
        self._examine(detector, doubts)
        self._next_size[detector, turn] = size

    def _probe_centre(self, detector: Detector) -> None:
        """Look only for a face that covers the centre, starting at the size of a portrait's."""
        centre, first = self._canvas.centre, self._first_size(detector)
        sizes = [first / detector.step**n for n in range(round(math.log(12, detector.step)))]
        doubts: list[Sighting] = []
        for size in sorted(sizes, key=lambda size: abs(math.log(3 * size / first))):
            if size < SMALLEST:
                continue
            seen = self._look(detector, Square(centre, size), _NEAR, 0)
            covering = (each for each in seen if abs(each.square.centre - centre) < 0.4 * size)
            doubts += self._take(detector, covering)
            if self._faces:
                return
        self._examine(detector, doubts)

    def _first_size(self, detector: Detector) -> float:
        """Return the size of a face that overflows the frame a little."""
        steps = math.log(
            1.3 * min(self._canvas.width, self._canvas.height) / detector.window, detector.step
        )
        return float(detector.window * detector.step ** math.floor(steps))

    def _scan(self, detector: Detector, axis: complex) -> Iterator[Sighting]:
        """Look for faces of one size and angle all over the photo, a tile at a time."""
        canvas, factor = self._canvas, detector.window / axis
        along, across = abs(factor.real), abs(factor.imag)
        width = max(_CLOSE, round(canvas.width * along + canvas.height * across) + 16)
        height = max(_CLOSE, round(canvas.width * across + canvas.height * along) + 16)
        pieces: list[tuple[Floats, tuple[int, int]]] = []
        for top, left in itertools.product(
            range(0, max(height - _OVERLAP, 1), _TILE - _OVERLAP),
            range(0, max(width - _OVERLAP, 1), _TILE - _OVERLAP),
        ):
            middle = complex((width - 1) / 2 - left, (height - 1) / 2 - top)
            matrix = geometry.similarity(factor, canvas.centre, middle)
            pieces.append((matrix, (min(_TILE, width - left), min(_TILE, height - top))))
        tiles = (canvas.cut(*piece, grey=detector.grey) for piece in pieces)
        shared = len(pieces) > 1 and detector is self._detectors.hog
        spread: Spread = self._detectors.spread if shared else map
        found = spread(partial(scan_tile, detector), tiles)
        for (matrix, _), sightings in zip(pieces, found, strict=True):
            for seen in sightings:
                square = seen.square.mapped(geometry.invert(matrix))
                if (
                    0 <= square.centre.real < canvas.width
                    and 0 <= square.centre.imag < canvas.height
                ):
                    yield Sighting(square, seen.score)

    def _take(self, detector: Detector, sightings: Iterable[Sighting]) -> list[Sighting]:
        """Keep the sure sightings, put the faint ones by, and return the doubtful rest."""
        doubts = []
        for seen in sightings:
            if detector is self._detectors.hog and self._is_sure(seen):
                self._keep(seen)
            elif seen.score > 0:
                doubts.append(seen)
            else:
                self._faint.append(seen)
        return doubts

    def _review(self, *, above: float) -> None:
        faint, self._faint = self._faint, []
        self._examine(self._detectors.hog, [seen for seen in faint if seen.score > above])

    def _examine(self, detector: Detector, doubts: list[Sighting]) -> None:
        for seen in sorted(doubts, key=lambda seen: -seen.score):
            if any(seen.square.overlaps(face.square) for face in self._faces):
                continue
            by_hog = detector is self._detectors.hog
            face = self._right_way_up(seen if by_hog else Sighting(seen.square, _UNSEEN))
            if not by_hog or self._is_sure(face) or self._is_confirmed(face):
                self._keep(face)

    def _right_way_up(self, seen: Sighting) -> Sighting:
        """Look closer, and at every angle: a detector also answers, weakly, to a turned face."""
        hog, square = self._detectors.hog, seen.square
        best = max(seen, self._best(hog, _sizes(square), _CLOSE), key=lambda each: each.score)
        # A face that HOG sees at the same angle as one already found is the right way up.
        if best.score < SURE and not (self._faces and best.score > -0.3):
            turns = [Square(square.centre, square.axis * turn) for turn in _TWELFTHS]
            turned = self._best(hog, turns, _NEAR)
            turned = self._best(hog, _sizes(turned.square), _CLOSE)
            if turned.score > max(0.3, best.score + 0.4) and turned.square.overlaps(square):
                return turned
        return best if best.score > -0.3 else Sighting(square, best.score)

    def _is_confirmed(self, face: Sighting) -> bool:
        second = self._detectors.second
        # Even a covered face seldom scores below this, while other things score under -1.
        return second is not None and any(
            self._best(second, [square], _NEAR).score > -0.7 for square in _sizes(face.square)
        )

    def _is_sure(self, seen: Sighting) -> bool:
        small = 8 * seen.square.size < max(self._canvas.width, self._canvas.height)
        return seen.score >= (_SURE_IF_SMALL if small else SURE)

    def _keep(self, face: Sighting) -> None:
        rivals = [other for other in self._faces if other.square.overlaps(face.square)]
        if all(face.score > other.score for other in rivals):
            for other in rivals:
                self._faces.remove(other)
            self._faces.append(face)

    def _look(
        self, detector: Detector, square: Square, side: int, threshold: float
    ) -> list[Sighting]:
        pixels, to_photo = self._canvas.around(square, detector.window, side, grey=detector.grey)
        found = detector(pixels, threshold)
        return [Sighting(seen.square.mapped(to_photo), seen.score) for seen in found]

    def _best(self, detector: Detector, squares: list[Square], side: int) -> Sighting:
        near = (
            seen
            for square in squares
            for seen in self._look(detector, square, side, _UNSEEN)
            if seen.square.overlaps(square)
        )
        return max(near, key=lambda seen: seen.score, default=Sighting(squares[0], _UNSEEN))


def _sizes(square: Square) -> list[Square]:
    return [Square(square.centre, square.axis * factor) for factor in (1, 0.87, 1.15, 1.3)]
