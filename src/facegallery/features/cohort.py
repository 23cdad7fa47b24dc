"""Embedding scores, normalised against other people in the gallery.

Some faces resemble many people and some resemble few, so a plain cosine means different things for
different faces. Here the cosine is stretched so that strangers average 0, and a score is that less
a share of each face's *crowding*: a soft maximum of a face's similarity to the cohort, which is
a bounded sample of the gallery.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from facegallery.core.types import Floats, Ids, Quality, Verdict

COHORT_SIZE = 2048

_SHARPNESS = 35  # of the soft maximum
# A small cohort is made up with this many people of ordinary crowding.
_PRIOR_PEOPLE = 32
_PRIOR_CROWDING = 0.3
_CROWDING_SHARE = 0.4  # of how far each face's crowding is from the ordinary
_PRIOR_SPREAD = 0.17  # between strangers by dlib's network, the narrowest that we know
_CENTRING = 0.8  # the share of the mean that is taken out
_CENTRING_PEOPLE = 200  # and half of that in a cohort of this size, whose mean is less sure
_RIDGE = 12  # in mean variances; stronger whitening amplifies pose and lighting
_BLOCK = 64  # faces scored at once, so that their weights stay in the processor's cache
_WEIGHTS = {Verdict.GOOD: 1.0, Verdict.FAIR: 1.0, Verdict.POOR: 0.5, Verdict.UNSOUND: 0.05}
_WEIGHT_BY_SHARPNESS = (0.15, 0.45), (0.2, 1.0)


def unit(vectors: Floats) -> Floats:
    """Scale each vector along the last axis to length 1. A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


@dataclass(frozen=True, slots=True, eq=False)
class Cohort:
    """One face each of some of the gallery's subjects, and the map that evens out their spread."""

    centre: Floats  # (dim,)
    whitening: Floats  # (dim, dim)
    members: Floats  # (dim, people), centred, whitened and of length 1
    subjects: Ids  # (people,), ascending
    spread: Floats  # (), 1 less the mean cosine between members

    @classmethod
    def fit(cls, vectors: Floats, subjects: Ids) -> Self:
        """Fit to between 1 and COHORT_SIZE templates (n, dim) and their subjects (n,)."""
        # One face each, so that a subject with many photos does not become a crowd.
        subjects, rows = np.unique(subjects, return_index=True)
        vectors = vectors[rows]
        people, dim = vectors.shape
        mean = vectors.mean(axis=0)
        centre = mean * np.float32(_CENTRING * people / (people + _CENTRING_PEOPLE))
        deviations = (vectors - mean).astype(np.float64)
        variances, axes = np.linalg.eigh(deviations.T @ deviations)
        variances /= max(variances.mean(), 1e-12)
        whitening = axes / np.sqrt(1 + variances / (_RIDGE * (1 + dim / people)))
        whitening = np.ascontiguousarray(whitening, np.float32)
        members = np.ascontiguousarray(unit((vectors - centre) @ whitening).T)
        # The spread of unit vectors is their total variance. The prior counts as four people.
        spread = (members.var(axis=1).sum() * people + 4 * _PRIOR_SPREAD) / (people + 3)
        spread = max(spread, _PRIOR_SPREAD / 2)
        return cls(centre, whitening, members, subjects, np.asarray(spread, np.float32))

    def scores(
        self, probe: Floats, vectors: Floats, subjects: Ids, own: int | None = None
    ) -> Floats:
        """Return the probe's (dim,) similarity to each template (n, dim) of the subjects (n,).

        A score depends on its own pair and on the cohort, never on the rest of the shortlist.
        A probe that is itself enrolled gives its subject as `own`, and is scored as if it were not.
        """
        probe, vectors = (unit((each - self.centre) @ self.whitening) for each in (probe, vectors))
        scores = 1 - (1 - vectors @ probe) / self.spread - _PRIOR_CROWDING
        absent = np.flatnonzero(self.subjects == own)
        columns = np.searchsorted(self.subjects, subjects).clip(max=len(self.subjects) - 1)
        members = self.subjects[columns] == subjects
        totals = np.empty((2, len(vectors)))
        for start in range(0, len(vectors), _BLOCK):
            block = slice(start, start + _BLOCK)
            weights = self._weights(vectors[block])
            weights[:, absent] = 0
            weights[members[block], columns[block][members[block]]] = 0
            totals[0, block] = _total(weights)
        near_probe = self._weights(probe).astype(np.float64)
        near_probe[absent] = 0
        totals[1] = _totals_without(near_probe, np.where(members, columns, -1))
        totals += _PRIOR_PEOPLE * np.exp(_SHARPNESS * _PRIOR_CROWDING)
        crowding = np.log(totals / (len(self.subjects) - members + _PRIOR_PEOPLE)) / _SHARPNESS
        scores -= _CROWDING_SHARE * (crowding - _PRIOR_CROWDING).sum(axis=0)
        return np.asarray(scores, np.float32)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Return what `from_arrays` needs. It holds templates, so erasure must refit it."""
        return {name: getattr(self, name) for name in self.__slots__}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Restore a cohort."""
        return cls(*(arrays[name] for name in cls.__slots__))

    def _weights(self, vectors: Floats) -> Floats:
        slope = _SHARPNESS / self.spread
        exponents = (vectors * slope) @ self.members
        exponents += _SHARPNESS - slope
        return np.exp(exponents, out=exponents)


def _total(weights: NDArray[Any]) -> NDArray[Any]:
    """Sum each row of weights (n, people), which it overwrites."""
    # The nearest member may be the same person under another name, and must not hide the match.
    # The second nearest counts twice instead.
    weights[np.arange(len(weights)), weights.argmax(axis=1)] = 0
    return np.asarray(weights.sum(axis=1) + weights.max(axis=1))


def _totals_without(weights: NDArray[Any], columns: Ids) -> NDArray[Any]:
    """Return the `_total` of one row (people,) less each of these columns in turn; -1 is none."""
    nearest = np.argsort(-weights)[:2]
    rows = np.tile(weights, (1 + len(nearest), 1))
    rows[np.arange(1, len(rows)), nearest] = 0
    whole, *without_nearest = _total(rows)
    totals = whole - np.append(weights, 0)
    totals[nearest] = without_nearest
    return np.asarray(totals[columns])


def pool(vectors: Floats, qualities: Sequence[Quality]) -> Floats:
    """Merge embeddings (n, dim) of one person into one (dim,) of length 1."""
    return unit(weighted_mean(vectors, qualities))


def weighted_mean(rows: NDArray[Any], qualities: Sequence[Quality]) -> Floats:
    """Return the mean (dim,) of one person's templates (n, dim); poor photos count less."""
    weights = np.interp([quality.sharpness for quality in qualities], *_WEIGHT_BY_SHARPNESS)
    weights *= [_WEIGHTS[quality.verdict] for quality in qualities]
    return np.asarray(np.average(rows, axis=0, weights=weights), np.float32)
