"""Nearest neighbours among one set of vectors: exact while it is small, then by way of codes."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from facegallery.core.types import Floats, Ids, Mask
from facegallery.index.codes import MAX_DIM, Codes
from facegallery.index.rows import Rows, distances

FAST_FROM = 20_000  # vectors; docs/scale.md has the times on either side

_POOL = 4  # rows that are measured exactly, for each that is asked for
_SPARE = 200
_SELECTIONS = 8
_log = logging.getLogger(__name__)


class _Selection:
    """The rows that a search may return."""

    def __init__(self, mask: Mask, among: Ids | None) -> None:
        self.mask = mask
        self.count = int(np.count_nonzero(mask))
        self._among = among  # kept alive, so that no other array gets its `id`

    @cached_property
    def bitmap(self) -> NDArray[np.uint8] | None:
        return None if self.count == len(self.mask) else np.packbits(self.mask, bitorder="little")

    @cached_property
    def rows(self) -> Ids:
        return np.flatnonzero(self.mask)


@dataclass(frozen=True, slots=True, eq=False)
class _State:
    rows: Rows = field(default_factory=Rows)
    codes: Codes | None = None  # the rows after them are scanned exactly
    numbering: int = 0  # rises when rows move
    selections: dict[int, _Selection] = field(default_factory=dict, init=False)

    def select(self, among: Ids | None) -> _Selection:
        selection = self.selections.get(id(among))
        if selection is None:
            alive = self.rows.alive
            mask = alive if among is None else alive & np.isin(self.rows.ids, among)
            selection = _Selection(mask, among)
            if among is None or (among.flags.owndata and not among.flags.writeable):
                if len(self.selections) >= _SELECTIONS:
                    self.selections.clear()
                self.selections[id(among)] = selection
        return selection


class VectorIndex:
    """Vectors by face id, searched under L1 or L2. Safe to share between threads.

    A search reads one version and takes no lock. From `fast_from` vectors on, a thread encodes
    them while searches go on. Distances are always exact; the codes only choose what to measure.
    """

    def __init__(self, metric: str, fast_from: int = FAST_FROM) -> None:
        self._metric, self._fast_from = metric, fast_from
        self._state = self._next = _State()  # what searches see, and what changes build on
        self._changing = threading.RLock()
        self._depth = 0
        self._encoding = threading.Lock()
        self._searched = False

    @contextmanager
    def together(self) -> Iterator[None]:
        """Let searches see the changes in this block all at once, at its end."""
        with self._changing:
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
            if not self._depth:
                self._state = self._next

    def add(self, face_ids: Ids, subject_ids: Ids, vectors: Floats) -> None:
        """Add vectors of shape (n, dim) under ids that it does not hold."""
        with self.together():
            self._next = replace(self._next, rows=self._next.rows.added(face_ids, vectors))

    def remove(self, face_ids: Ids) -> None:
        """Drop those of the ids that it holds."""
        with self.together():
            state = self._next
            rows = state.rows.without(face_ids)
            if rows.dead and (rows.size < self._fast_from or rows.dead > rows.size // 4):
                self._next = _State(rows.compacted(), None, state.numbering + 1)
            else:
                self._next = replace(state, rows=rows)

    def ids(self) -> Ids:
        """Return the ids of all the vectors that it holds."""
        rows = self._state.rows
        return rows.ids[rows.alive]

    def count(self, among: Ids | None = None) -> int:
        """Count the vectors that it holds, or those of them with these ids."""
        return self._state.select(among).count

    def search(self, vector: Floats, count: int, among: Ids | None = None) -> tuple[Ids, Floats]:
        """Return the ids and distances (squared, for L2) of the nearest vectors, nearest first.

        Ties go to the lower id. A read-only `among` is looked up once for each version.
        """
        state = self._state
        # A command that asks once is better off without the codes.
        if self._searched and self._behind(state) and not self._encoding.locked():
            # Not a daemon: Python aborts if it ends while a thread is inside FAISS.
            threading.Thread(target=self._encode_aside, name="encoder", daemon=False).start()
        self._searched = True
        selection = state.select(among)
        if not (selection.count and count):
            return np.empty(0, np.int64), np.empty(0, np.float32)
        vector = np.ascontiguousarray(vector, np.float32)
        if vector.shape != state.rows.blocks[0].shape[1:]:
            raise ValueError(f"A probe of shape {vector.shape} does not fit this index.")
        rows, found = self._by_codes(state, selection, vector, count) or self._exactly(
            state.rows, selection, vector, count
        )
        return state.rows.ids[rows], found

    def encode(self) -> None:
        """Bring the codes up to date now, where searches would have it done in the background."""
        with self._encoding:
            state = self._state
            if not self._behind(state):
                return
            rows, codes = state.rows, state.codes
            if codes is None or rows.size >= 1.5 * codes.fitted_on:
                codes = Codes.of(self._metric, rows)
            else:
                codes = codes.extended(rows)
            with self.together():
                if self._next.numbering == state.numbering:
                    self._next = replace(self._next, codes=codes)

    def _encode_aside(self) -> None:
        try:
            self.encode()
        except MemoryError:
            _log.warning("There is no memory for an index's codes, so its searches are slower.")

    def _behind(self, state: _State) -> bool:
        size = state.rows.size
        if not size or size < self._fast_from or state.rows.blocks[0].shape[1] > MAX_DIM:
            return False
        return state.codes is None or size - state.codes.size > max(size // 256, size**0.5)

    def _by_codes(
        self, state: _State, selection: _Selection, vector: Floats, count: int
    ) -> tuple[Ids, Floats] | None:
        """Measure the rows that the codes favour; None if measuring all is no more work."""
        rows, codes = state.rows, state.codes
        if codes is None or selection.count < rows.size // 16:
            return None
        newest = codes.size + np.flatnonzero(selection.mask[codes.size :])
        pool = _POOL * count + _SPARE
        while 4 * pool < selection.count:
            favoured = codes.nearest(vector, pool, selection.bitmap)
            ranks = favoured.argsort()
            chosen = np.concatenate([favoured[ranks], newest])
            found = distances(self._metric, vector, rows.pick(chosen))
            best = _best(found, rows.ids[chosen], count)
            # If many winners barely made the pool, others missed it: the codes cannot tell
            # these vectors apart, as with a crowd of near copies.
            winners = ranks[found[: len(ranks)] <= found[best].max(initial=0)]
            if len(favoured) == pool and np.count_nonzero(winners >= pool // 2) <= count // 50:
                return chosen[best], found[best]
            pool *= 4
        return None

    def _exactly(
        self, rows: Rows, selection: _Selection, vector: Floats, count: int
    ) -> tuple[Ids, Floats]:
        if selection.count < rows.size // 4:
            found = distances(self._metric, vector, rows.pick(selection.rows))
            best = _best(found, rows.ids[selection.rows], count)
            return selection.rows[best], found[best]
        found = distances(self._metric, vector, rows.span())
        if selection.count < rows.size:
            found[~selection.mask] = np.inf
        best = _best(found, rows.ids, min(count, selection.count))
        return best, found[best]


def _best(found: Floats, ids: Ids, count: int) -> Ids:
    """Return the places of the least distances, in order."""
    if not found.size:
        return np.empty(0, np.int64)
    last = min(count, len(found)) - 1
    near = np.flatnonzero(found <= np.partition(found, last)[last])
    return near[np.lexsort((ids[near], found[near]))[:count]]
