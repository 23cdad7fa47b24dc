"""Searches sampled gallery faces as if they were strangers, to learn what a score means."""

from collections.abc import Iterator
from typing import Literal, cast

import numpy as np
from sqlalchemy import Connection

from facegallery.core.rows import firsts
from facegallery.core.types import Floats, Ids
from facegallery.features.cohort import Cohort
from facegallery.features.detail import SAMPLE_SIZE as MAPS
from facegallery.features.detail import Detail
from facegallery.features.dwt_pca import SAMPLE_SIZE, Basis
from facegallery.features.strangers import MIN_PEOPLE, Strangers
from facegallery.pipeline.fits import BASIS, Arrays, Recipe, cohort_recipe, detail_recipe
from facegallery.pipeline.ranking import Setting
from facegallery.store import templates
from facegallery.store.galleries import Gallery

_STAND_INS = 1500
_REFERENCE = 32_768  # faces that they are searched in; a larger gallery's rate is scaled up
_NEAREST = 6  # by plain distance, of which the best after normalisation is nearly always one
_BLOCK = 256
_FOLDS, _DETAIL_FOLDS = 4, 3


def by_embedding(
    setting: Setting, space: str, map_space: str, detail: Detail | None
) -> Strangers | None:
    """Return strangers' best scores under the gallery's present cohort, and its detail if given."""
    cohort = setting.fitted(cohort_recipe(space))
    if cohort is None:
        return None

    def make(connection: Connection, gallery: Gallery) -> Arrays | None:
        face_ids, subjects, data = templates.sample_faces(connection, gallery.id, space, _REFERENCE)
        trials = list(_trials(cohort, templates.stack(data), subjects))
        if detail is not None:
            owners, data = templates.sample(connection, gallery.id, map_space, MAPS)
            maps = templates.stack(data, np.uint8)
            # As with DWT-PCA, a stranger scores higher than a face that was in the fit.
            for fold in range(_DETAIL_FOLDS):
                some = trials[fold::_DETAIL_FOLDS]
                others = ~np.isin(owners, subjects[[rows[0] for rows, _ in some]])
                unseen = Detail.trusting(detail.trust, maps[others], owners[others])
                _add_bonuses(connection, unseen, map_space, face_ids, some)
        best = np.array([scores.max(initial=-np.inf) for _, scores in trials], np.float32)
        return Strangers(np.sort(best), len(subjects)).arrays()

    # The number changes with the scoring, so that rates stored under an older one are not used.
    parent = space if detail is None else detail_recipe(space, map_space).space
    return setting.fitted(Recipe(f"{parent}/strangers-2", make, Strangers.from_arrays))


def by_dwt_pca(setting: Setting) -> Strangers | None:
    """Return strangers' best scores under a basis like the gallery's present one."""
    metric = cast(Literal["l1", "l2"], setting.options.metric)

    def make(connection: Connection, gallery: Gallery) -> Arrays | None:
        subjects, data = templates.sample(connection, gallery.id, BASIS.space, _STAND_INS)
        rows = firsts(subjects)
        if len(rows) < MIN_PEOPLE:
            return None
        crops = templates.stack(data, np.uint8)[rows]
        # A stranger is never among the faces that the basis was fitted on, and for that scores
        # higher. So each quarter of the people is searched among the others, on their basis.
        best = []
        for fold in range(_FOLDS):
            outside = np.arange(len(crops)) % _FOLDS == fold
            basis = Basis.fit(crops[~outside][:SAMPLE_SIZE])
            vectors = basis.project(crops)
            inside = vectors[~outside]
            best += [basis.scores(probe, inside, metric).max() for probe in vectors[outside]]
        return Strangers(np.sort(best), len(inside)).arrays()

    return setting.fitted(Recipe(f"{BASIS.space}/strangers-{metric}", make, Strangers.from_arrays))


def _trials(cohort: Cohort, vectors: Floats, subjects: Ids) -> Iterator[tuple[Ids, Floats]]:
    """Yield each stand-in's row followed by its nearest other people's, and its scores for them."""
    rows = firsts(subjects)[:_STAND_INS]
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        for row, cosines in zip(block, vectors[block] @ vectors.T, strict=True):
            cosines[subjects == subjects[row]] = -np.inf
            near = np.argpartition(-cosines, min(_NEAREST, len(cosines) - 1))[:_NEAREST]
            near = near[np.isfinite(cosines[near])]
            scores = cohort.scores(vectors[row], vectors[near], subjects[near], subjects[row])
            yield np.r_[row, near], scores


def _add_bonuses(
    connection: Connection,
    detail: Detail,
    map_space: str,
    face_ids: Ids,
    trials: list[tuple[Ids, Floats]],
) -> None:
    involved = np.unique(np.concatenate([rows for rows, _ in trials]))
    projected = np.full((len(involved), detail.axes.shape[1]), np.nan, np.float32)
    for start in range(0, len(involved), _BLOCK):
        wanted = face_ids[involved[start : start + _BLOCK]].tolist()
        if maps := templates.of_faces(connection, map_space, wanted):
            places = [start + wanted.index(face_id) for face_id in maps]
            projected[places] = detail.project(templates.stack(list(maps.values()), np.uint8))
    for rows, scores in trials:
        theirs = projected[np.searchsorted(involved, rows)]
        scores += detail.completed(detail.bonuses(theirs[0], theirs[1:]), scores)
