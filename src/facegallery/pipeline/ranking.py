"""What every method does alike: ask the shards for enough faces, and rank them by subject."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from sqlalchemy import Connection

from facegallery.core.options import SearchOptions
from facegallery.core.results import Candidate
from facegallery.core.rows import firsts
from facegallery.core.types import Floats, Ids
from facegallery.features.strangers import Strangers
from facegallery.pipeline.analysis import Analyst
from facegallery.pipeline.fits import Fits, Recipe, T
from facegallery.pipeline.queries import Query, Shard, Shortlist
from facegallery.store import subjects, templates
from facegallery.store.galleries import Gallery
from facegallery.store.store import Store

# Scoring in full reorders the nearest faces, so more are fetched than are shown.
_SHORTLIST = 200


@dataclass(frozen=True, slots=True)
class Ranking:
    """One method's answer for one person."""

    candidates: list[Candidate]
    shortlist: Shortlist
    pruned: int = 0
    pruning: str = ""
    strangers: Strangers | None = None  # under the same scoring
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Setting:
    """What one search works with. It sees one snapshot of the gallery."""

    store: Store
    connection: Connection  # a read
    gallery: Gallery
    options: SearchOptions
    analyst: Analyst
    fits: Fits
    shard: Shard
    alone: bool = False  # the job has one photo, so somebody is probably waiting for it
    digests: dict[str, str] = field(default_factory=dict)  # of all that the answer depends on

    def fitted(self, recipe: Recipe[T]) -> T | None:
        """Return the gallery's statistics, and note which version was used."""
        fitted = self.fits.get(self.connection, self.gallery, recipe)
        if fitted is None:
            return None
        self.digests[f"fit {recipe.space}"] = fitted.digest
        return fitted.value

    def nearest(
        self,
        method: str,
        space: str,
        template: bytes,
        proportions: bytes | None = None,
        least: int = _SHORTLIST,
    ) -> tuple[Shortlist, Ids, Ids]:
        """Return a shortlist with enough subjects, and those of its faces and their subjects.

        Faces that this snapshot does not have, being newer or erased, are left out.
        """
        options = self.options
        count = max(least, 3 * options.top)
        query = Query(
            self.gallery.id,
            method,
            space,
            template,
            count,
            options.filters,
            options.metric,
            proportions,
        )
        while True:
            shortlist = self.shard.shortlist(query)
            nearest = shortlist.face_ids.tolist()
            owners = templates.owners(self.connection, nearest)
            if len(nearest) < query.count or len(set(owners.values())) >= 2 * options.top:
                face_ids = [face_id for face_id in nearest if face_id in owners]
                subject_ids = [owners[face_id] for face_id in face_ids]
                return shortlist, np.array(face_ids, np.int64), np.array(subject_ids, np.int64)
            query = replace(query, count=4 * query.count)

    def stored(self, space: str, face_ids: Ids) -> tuple[list[int], list[bytes]]:
        """Return the rows of those faces that have a template in a space, and the templates."""
        wanted = face_ids.tolist()
        found = templates.of_faces(self.connection, space, wanted)
        rows = [row for row, face_id in enumerate(wanted) if face_id in found]
        return rows, [found[wanted[row]] for row in rows]

    def best_subjects(
        self, face_ids: Ids, subject_ids: Ids, score: Floats, scores: Mapping[str, Floats]
    ) -> list[Candidate]:
        """Rank subjects by their best face. NaN in `scores` is a method that could not score."""
        rounded = np.round(score.astype(float), 5)
        order = np.lexsort((face_ids, -rounded))
        best = order[firsts(subject_ids[order])]
        top = self.options.top
        if len(set(rounded[best[: top + 1]])) < len(best[: top + 1]):
            # Ids follow the order in which workers finished, so ties are broken by name.
            names = subjects.names_of(self.connection, subject_ids[best].tolist())
            best = best[
                np.lexsort(
                    (np.array([names[it] for it in subject_ids[best].tolist()]), -rounded[best])
                )
            ]
        return [
            Candidate(
                subject_id=int(subject_ids[row]),
                face_id=int(face_ids[row]),
                score=float(rounded[row]),
                scores={
                    method: round(float(values[row]), 5)
                    for method, values in scores.items()
                    if np.isfinite(values[row])
                },
            )
            for row in best[:top]
        ]
