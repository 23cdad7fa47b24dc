"""Finds the lips that are nearest to a probe, within one shard.

A query's template is those of all the photos of one person, end to end.
"""

import threading

import numpy as np

from facegallery.core.rows import firsts
from facegallery.core.types import Floats, Ids
from facegallery.features.lips import scoring, template, texture
from facegallery.features.lips.hmm import Models
from facegallery.index.vectors import VectorIndex
from facegallery.pipeline import lips_models
from facegallery.pipeline.queries import Query, Shortlist
from facegallery.pipeline.scope import Scope


def scan_textures(scope: Scope, query: Query) -> Shortlist:
    """Shortlist by the distance under the best of the probe's shifts and stretches."""
    index = scope.replicas.current(
        scope.connection,
        scope.gallery,
        scoring.BEST,
        query.space,
        lambda: VectorIndex("l2"),
        lambda data: np.stack([texture.vector(each) for each in template.textures(data)]),
    )
    moved = np.concatenate([texture.queries(each) for each in template.textures([query.template])])
    found = [index.search(vector, query.count, scope.among) for vector in moved]
    face_ids, distances = (np.concatenate(each) for each in zip(*found, strict=True))
    return _nearest(face_ids, distances, query.count, index.count(scope.among))


def scan_hmms(scope: Scope, query: Query) -> Shortlist:
    """Score every subject's HMM in one pass. A distance is a log-likelihood, negated."""
    roll = scope.replicas.current(
        scope.connection,
        scope.gallery,
        scoring.PAPER,
        query.space,
        _Roll,
        lambda data: template.observations(data).astype(np.float32),
    )
    faces, models = roll.trained(scope)
    if models is None:
        return Shortlist(np.empty(0, np.int64), np.empty(0, np.float32), searched=0)
    _, places = np.unique(faces["subject"], return_inverse=True)
    distances = -scoring.hmm_scores(scoring.PAPER, models, [query.template])[places]
    # A subject's faces share one score, so the one with the most symbols alike stands for them.
    unlike = (faces["seen"] != template.observations([query.template])[0]).sum(axis=1)
    rows = np.lexsort((faces["id"], unlike))
    if scope.among is not None:
        rows = rows[np.isin(faces["id"][rows], scope.among)]
    chosen = rows[np.unique(places[rows], return_index=True)[1]]
    return _nearest(faces["id"][chosen], distances[chosen], query.count, len(rows))


def _nearest(face_ids: Ids, distances: Floats, count: int, searched: int) -> Shortlist:
    """Keep the nearest entry of each face, and of those the `count` nearest."""
    order = np.lexsort((face_ids, distances))
    kept = order[firsts(face_ids[order])][:count]
    return Shortlist(face_ids[kept], distances[kept], searched)


class _Roll:
    """A shard's lips and, once they are wanted, their subjects' HMMs as one batch."""

    _FACE = np.dtype([("id", "i8"), ("subject", "i8"), ("seen", "u1", template.CODEBOOK.segments)])

    def __init__(self) -> None:
        self._faces = np.empty(0, self._FACE)
        self._packed: dict[int, bytes] = {}
        self._models: Models | None = None
        self._lock = threading.Lock()

    def add(self, face_ids: Ids, subject_ids: Ids, vectors: Floats) -> None:
        new = np.empty(len(face_ids), self._FACE)
        new["id"], new["subject"], new["seen"] = face_ids, subject_ids, vectors
        with self._lock:
            self._faces = np.concatenate([self._faces, new])
            self._outdate(subject_ids)

    def remove(self, face_ids: Ids) -> None:
        with self._lock:
            gone = np.isin(self._faces["id"], face_ids)
            self._outdate(self._faces["subject"][gone])
            self._faces = self._faces[~gone]

    def trained(self, scope: Scope) -> tuple[np.ndarray, Models | None]:
        """Return the faces, and the HMMs in the order of their subjects' ids."""
        with self._lock:
            if self._models is None and len(self._faces):
                subject_ids = np.unique(self._faces["subject"]).tolist()
                lacking = [it for it in subject_ids if it not in self._packed]
                # A new snapshot, since another search may have brought this roll past the scope's.
                with scope.store.db.read() as connection:
                    self._packed |= lips_models.current(
                        scope.store, connection, scoring.PAPER, lacking
                    )
                # Whoever has no model now was erased or merged a moment ago.
                self._faces = self._faces[np.isin(self._faces["subject"], list(self._packed))]
                if packed := [self._packed[it] for it in subject_ids if it in self._packed]:
                    self._models = scoring.gather(scoring.PAPER, packed)
            return self._faces, self._models

    def _outdate(self, subject_ids: Ids) -> None:
        for subject_id in subject_ids.tolist():
            self._packed.pop(subject_id, None)
            self._models = None
