"""Re-ranks close candidates by the detail that the embedding leaves out.

Halfway through the network, a face is still a map of its parts. Across a gallery, the leading
principal components of those maps follow the *conditions* of a photo: pose, light and expression.
The later ones, whitened, follow the *parts* themselves. Like parts raise a score. Like conditions
lower it, because they make strangers look alike too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from facegallery.core.rows import firsts
from facegallery.core.types import Floats, Ids, Pixels
from facegallery.features.cohort import unit

SAMPLE_SIZE = 2048
MIN_PEOPLE = 128  # with fewer, the components are mostly noise

_LEVELS = 16  # of a stored map, for each unit of the network's activation
_COMPONENTS, _CONDITIONS = 384, 20
_OF_PARTS, _OF_CONDITIONS = 0.4, -0.06
_TRUST_BY_PEOPLE = (MIN_PEOPLE, 512, SAMPLE_SIZE), (0.25, 0.7, 1.0)
# The mean bonus of a pair rises by this much with its embedding score, from this score on.
_USUAL_SLOPE, _USUAL_FROM = 0.4, 0.22


def pack(views: Floats) -> Pixels:
    """Return the mean of several views' maps (views, ...) as the bytes that are stored."""
    return np.asarray((views.mean(axis=0) * _LEVELS).round().clip(0, 255), np.uint8).ravel()


@dataclass(frozen=True, slots=True, eq=False)
class Detail:
    """The whitened principal components of one map each of some of the gallery's subjects."""

    mean: Floats  # (size,)
    axes: Floats  # (size, components)
    trust: Floats  # (), from 0 to 1

    @classmethod
    def fit(cls, maps: Pixels, subjects: Ids) -> Self | None:
        """Fit to at most SAMPLE_SIZE maps (n, size); None if they show too few people."""
        people = len(np.unique(subjects))
        if people < MIN_PEOPLE:
            return None
        trust = np.asarray(np.interp(people, *_TRUST_BY_PEOPLE), np.float32)
        return cls.trusting(trust, maps, subjects)

    @classmethod
    def trusting(cls, trust: Floats, maps: Pixels, subjects: Ids) -> Self:
        """Fit to the maps of at least two people, with the trust that another fit has."""
        rows = maps[firsts(subjects)].astype(np.float32)
        mean = rows.mean(axis=0)
        rows -= mean
        gram, count = rows @ rows.T, min(_COMPONENTS, len(rows) // 2)
        # One step of subspace iteration ranks as well as the exact components, in a quarter of
        # the time (Halko, Martinsson and Tropp, 2011).
        span = np.linalg.qr(gram @ gram[:, : count + 64]).Q
        squares, left = np.linalg.eigh(span.T @ gram @ span)
        squares, left = squares[: -count - 1 : -1], span @ left[:, : -count - 1 : -1]
        # Copies of a few photos leave components without variance, which must not be blown up.
        axes = rows.T @ (left / np.maximum(squares, 1e-4 * squares[0] + 1))
        return cls(mean, axes, trust)

    def project(self, maps: Pixels | Floats) -> Floats:
        """Return the conditions and the parts of maps (n, size) side by side, each of length 1."""
        both = np.hsplit((maps - self.mean) @ self.axes, [_CONDITIONS])
        return np.hstack([unit(each) for each in both])

    def bonuses(self, probe: Floats, projected: Floats) -> Floats:
        """Return what to add to the probe's score against each of the projected maps (n,)."""
        weights = np.where(np.arange(len(probe)) < _CONDITIONS, _OF_CONDITIONS, _OF_PARTS)
        return np.asarray(self.trust * (projected @ (probe * weights)), np.float32)

    def completed(self, bonuses: Floats, embedding: Floats) -> Floats:
        """Replace each NaN by the bonus that is usual at that embedding score.

        So a record without a map, such as an imported vector, is neither favoured nor held back.
        """
        usual = self.trust * _USUAL_SLOPE * np.maximum(embedding - _USUAL_FROM, 0)
        return np.asarray(np.where(np.isnan(bonuses), usual, bonuses), np.float32)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return what `from_arrays` needs. It derives from faces, so erasure must refit it."""
        return {name: getattr(self, name) for name in self.__slots__}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Restore the components."""
        return cls(*(arrays[name] for name in cls.__slots__))
