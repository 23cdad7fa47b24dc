"""Vectors in the order of their arrival, and exact distances to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from facegallery.core.types import Floats, Ids, Mask

# Growing copies at most one block, so memory never doubles.
BLOCK = 2**17
_METRICS = {"l1": faiss.METRIC_L1, "l2": faiss.METRIC_L2}


@dataclass(frozen=True, slots=True, eq=False)
class Rows:
    """A version that never changes, so that it is read without a lock.

    Later versions share its arrays and write past `size`. Derive only from the newest one.
    """

    size: int = 0
    dead: int = 0  # removed rows, which keep their place until `compacted`
    blocks: tuple[Floats, ...] = ()  # (BLOCK, dim) each; the last may be shorter
    _ids: Ids = field(default_factory=lambda: np.empty(0, np.int64))
    _alive: Mask = field(default_factory=lambda: np.empty(0, np.bool_))

    @property
    def ids(self) -> Ids:
        """Each row's face id. A dead row may have the id of a living one."""
        return self._ids[: self.size]

    @property
    def alive(self) -> Mask:
        """Whether each row is still wanted."""
        return self._alive[: self.size]

    def added(self, ids: Ids, vectors: Floats) -> Self:
        """Return the version with these vectors (n, dim) at its end."""
        blocks, size, rest = list(self.blocks), self.size, vectors
        while len(rest):
            used = size % BLOCK
            part, rest = rest[: BLOCK - used], rest[BLOCK - used :]
            if not used:
                blocks.append(np.empty((BLOCK if blocks else 0, part.shape[1]), np.float32))
            blocks[-1] = _extended(blocks[-1], used, part, BLOCK)
            size += len(part)
        return replace(
            self,
            size=size,
            blocks=tuple(blocks),
            _ids=_extended(self._ids, self.size, ids, 2 * size),
            _alive=_extended(self._alive, self.size, np.ones(len(ids), np.bool_), 2 * size),
        )

    def without(self, ids: Ids) -> Self:
        """Return the version in which these ids are dead."""
        alive = self.alive & ~np.isin(self.ids, ids)
        return replace(self, dead=self.size - int(np.count_nonzero(alive)), _alive=alive)

    def compacted(self) -> Self:
        """Return a copy with no dead rows."""
        kept = type(self)()
        living = np.flatnonzero(self.alive)
        for start in range(0, len(living), BLOCK):
            rows = living[start : start + BLOCK]
            kept = kept.added(self.ids[rows], np.concatenate(list(self.pick(rows))))
        return kept

    def span(self, start: int = 0) -> Iterator[Floats]:
        """Yield the vectors from a row on, in pieces and without copying them."""
        for number in range(start // BLOCK, len(self.blocks)):
            first = number * BLOCK
            yield self.blocks[number][max(start - first, 0) : self.size - first]

    def pick(self, rows: Ids) -> Iterator[Floats]:
        """Yield the vectors of these ascending rows, in pieces."""
        ends = np.searchsorted(rows, BLOCK * np.arange(len(self.blocks) + 1)).tolist()
        for number, block in enumerate(self.blocks):
            yield block.take(rows[ends[number] : ends[number + 1]] - number * BLOCK, axis=0)


def distances(metric: str, vector: Floats, pieces: Iterator[Floats]) -> Floats:
    """Return the distance (squared, for L2) from a contiguous vector to each row of the pieces."""
    found = [np.empty(0, np.float32)]
    for piece in filter(len, pieces):
        found.append(np.empty(len(piece), np.float32))
        # Unlike `pairwise_distances`, this subtracts before it squares, so a pair has the same
        # distance in whatever piece or shard it is met.
        faiss.pairwise_extra_distances(  # type: ignore[attr-defined]
            len(vector),
            1,
            faiss.swig_ptr(vector),
            len(piece),
            faiss.swig_ptr(piece),
            _METRICS[metric],
            0,
            faiss.swig_ptr(found[-1]),
        )
    return np.concatenate(found)


def _extended(array: NDArray[Any], used: int, new: NDArray[Any], most: int) -> NDArray[Any]:
    """Write after the first `used` rows: in place if there is room, or else in a larger copy."""
    end = used + len(new)
    if end > len(array):
        larger = np.empty((min(2 * end, most), *array.shape[1:]), array.dtype)
        larger[:used] = array[:used]
        array = larger
    array[used:end] = new
    return array
