"""Face embeddings: one unit vector for each face, averaged over several views of it."""

import cmath
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np

from facegallery.core.batching import batched
from facegallery.core.errors import InvalidInputError
from facegallery.core.types import Face, Floats, Pixels, Space
from facegallery.features import detail
from facegallery.features.cohort import unit
from facegallery.imaging import align, geometry
from facegallery.imaging.models import resnet
from facegallery.imaging.models.custom import DescribedNetwork
from facegallery.imaging.models.manifest import Manifest, find_embedder
from facegallery.imaging.models.network import Once
from facegallery.imaging.models.store import ModelStore, short_digest

DEFAULT_MODEL = "dlib"

# Raise this when a change to the views or their averaging makes old templates incomparable.
_RECIPE = 1
_FACES_AT_ONCE = 8
_MIDDLE = complex(1, 1) * (resnet.CHIP - 1) / 2
_CLOSER, _FARTHER = (geometry.similarity(zoom, _MIDDLE, _MIDDLE) for zoom in (1.05, 0.95))


# From views of a face to their vectors and, if the network gives them, their maps.
_Run = Callable[[Pixels], list[Floats]]


@dataclass(frozen=True, slots=True, eq=False)
class Embedded:
    """What a network makes of some faces."""

    vectors: Floats  # (n, dim)
    maps: Pixels | None  # (n, size), for `features.detail`; only the default network has them


class Embedder:
    """Makes templates with one network, which is loaded on first use. Thread-safe.

    Templates have length 1 and are compared by L2 distance.
    """

    def __init__(
        self,
        space: Space,
        dim: int,
        digests: dict[str, str],
        views: Callable[[Face, bool], list[Pixels]],
        load: Callable[[], _Run],
    ) -> None:
        self.space = space
        self.map_space = Space("detail", space.digest)
        self.dim = dim
        self._digests = digests
        self._views = views
        self._network = Once(load)
        self._second_core = ThreadPoolExecutor(thread_name_prefix="views")

    def extract(
        self, faces: Sequence[Face], *, probe: bool = False, hurry: bool = False
    ) -> Embedded:
        """Return the faces' templates, each independent of the others. A probe gets more views.

        `hurry` spreads the views over two cores. That answers one photo sooner, and many later.
        """
        run = self._on_two_cores if hurry else self._network()
        vectors, maps = [np.empty((0, self.dim), np.float32)], []
        for group in batched(faces, _FACES_AT_ONCE):
            outputs = run(np.stack([view for face in group for view in self._views(face, probe)]))
            raw, *hidden = (each.reshape(len(group), -1, *each.shape[1:]) for each in outputs)
            vectors.append(unit(raw).mean(axis=1))
            maps += [detail.pack(views) for each in hidden for views in each]
        return Embedded(unit(np.vstack(vectors)), np.stack(maps) if maps else None)

    def _on_two_cores(self, views: Pixels) -> list[Floats]:
        network, half = self._network(), len(views) // 2
        if not half:
            return network(views)
        second = self._second_core.submit(network, views[half:])
        halves = zip(network(views[:half]), second.result(), strict=True)
        return [np.concatenate(each) for each in halves]

    def adopt(self, raw: Floats) -> Floats:
        """Turn the network's raw vectors (n, dim), made elsewhere, into templates."""
        if raw.ndim != 2 or raw.shape[1] != self.dim:
            raise InvalidInputError(
                f"This gallery's model makes vectors of {self.dim} numbers, but these have the "
                f"shape {raw.shape}."
            )
        if not (np.isfinite(raw).all() and raw.any(axis=1).all()):
            raise InvalidInputError("A vector is zero or holds a value that is not finite.")
        # Dividing first keeps the squares of very large or small values in range.
        return unit(raw / np.abs(raw).max(axis=1, keepdims=True))

    def digests(self) -> dict[str, str]:
        """Return the SHA-256 of each model file, by its name."""
        return dict(self._digests)

    def warm(self) -> None:
        """Load and self-test the network now, so that the first face does not wait for it."""
        self._network()


def load_embedder(models: ModelStore, name: str = DEFAULT_MODEL) -> Embedder:
    """Return "dlib", "sface", "auraface" or an imported embedder, or raise ModelError."""
    if name in (DEFAULT_MODEL, "dlib-resnet"):
        digest = models.digest("dlib-resnet")
        return Embedder(
            Space("embedding", short_digest(digest, _RECIPE)),
            resnet.DIM,
            {models.path("dlib-resnet").name: digest},
            dlib_views,
            lambda: resnet.fastest_network(models).outputs,
        )
    manifest, path = find_embedder(models, name)
    digest = models.file_digest(path)
    return Embedder(
        Space("embedding", short_digest(digest, _RECIPE, manifest.preprocessing())),
        manifest.dim,
        {path.name: digest},
        lambda face, _probe: _described_views(manifest, face),
        lambda: _vectors_only(DescribedNetwork(manifest, path)),
    )


def dlib_views(face: Face, probe: bool) -> list[Pixels]:
    """Return the chips whose vectors are averaged: two to enrol, eight for a probe.

    The two landmark models err differently, so a chip from each says more than a chip and its own
    mirror image. Without the 68 landmarks, both come from the five.
    """
    by_five = align.chip_matrix(face)
    by_all = by_five if face.landmarks is None else _landmark_matrix(face.landmarks)
    matrices = [by_five, by_all]
    if probe:
        matrices += [geometry.compose(_FARTHER, by_five), geometry.compose(_CLOSER, by_all)]
    chips = [align.resample(face.pixels, matrix, resnet.CHIP) for matrix in matrices]
    return [*chips, *map(_mirror, chips)] if probe else [chips[0], _mirror(chips[1])]


def _landmark_matrix(landmarks: Floats) -> Floats:
    """Return the map to the chip that dlib cuts by 68 landmarks."""
    import dlib  # slow to import, and naming a space does not need it

    fine = 16  # dlib's points are whole numbers
    points = [dlib.point(x, y) for x, y in np.rint(landmarks * fine).astype(int).tolist()]
    details = dlib.get_face_chip_details(
        dlib.full_object_detection(dlib.rectangle(), points), resnet.CHIP, 0.25
    )
    box = details.rect
    centre = complex(box.left() + box.right(), box.top() + box.bottom()) / (2 * fine)
    factor = cmath.rect(resnet.CHIP * fine / box.width(), -details.angle)
    return geometry.similarity(factor, centre, _MIDDLE)


def _mirror(crop: Pixels) -> Pixels:
    return np.asarray(cv2.flip(crop, 1), np.uint8)


def _vectors_only(network: DescribedNetwork) -> _Run:
    return lambda views: [network(views)]


def _described_views(manifest: Manifest, face: Face) -> list[Pixels]:
    targets = manifest.points or align.ARCFACE_POINTS * (manifest.size / 112)
    crop = align.warp(face, targets, manifest.size)
    return [crop, _mirror(crop)] if manifest.mirror else [crop]
