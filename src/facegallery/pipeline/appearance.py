"""Ranks by what faces look like: the embedding, DWT-PCA, or both fused."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from facegallery.core.errors import SpaceMismatchError
from facegallery.core.results import Candidate
from facegallery.core.rows import firsts
from facegallery.core.types import Face, Floats, Ids, Pixels
from facegallery.features import cohort, dwt_pca, fusion
from facegallery.features.detail import Detail
from facegallery.pipeline import proportions_pose, stand_ins
from facegallery.pipeline.fits import BASIS, cohort_recipe, detail_recipe
from facegallery.pipeline.probes import Probe
from facegallery.pipeline.proportions import Pruner
from facegallery.pipeline.ranking import Ranking, Setting
from facegallery.store import templates

_CROPS = str(dwt_pca.SPACE)
# Detail costs more than the embedding and moves a subject only a few places, so it is read for
# this many subjects more than are shown, and never for fewer than the second number.
_IN_REACH, _LEAST_IN_REACH = 12, 32
_NO_MAP = (
    "Some candidates' records hold no detail to re-rank them by. Imported vectors never do; "
    "`facegallery reindex` adds it to photos."
)


@dataclass(frozen=True, slots=True, eq=False)
class _Person:
    """Whom a search is for: one or more faces, and their pooled templates."""

    faces: list[Face]
    space: str  # of the embedding
    embedding: Floats
    map_space: str
    map: Floats | None
    crop: Pixels


def rank(setting: Setting, probes: Sequence[Probe]) -> Ranking:
    """Rank the gallery for one person, given one or more faces of them."""
    faces = [probe.face for probe in probes if probe.face is not None]
    embedder = setting.analyst.embedder(setting.gallery.model)
    space = str(embedder.space)
    if setting.gallery.space not in (None, space):
        raise SpaceMismatchError(str(setting.gallery.space), space)
    setting.digests.update(embedder.digests())
    shown = [it for probe in probes if (it := probe.blanked or probe.face)]
    made = embedder.extract(shown, probe=True, hurry=setting.alone)
    qualities = [face.quality for face in faces]
    person = _Person(
        faces,
        space,
        cohort.pool(made.vectors, qualities),
        str(embedder.map_space),
        None if made.maps is None else cohort.weighted_mean(made.maps, qualities),
        _mean_crop(faces),
    )
    pruner = Pruner(setting, faces)
    by_method = _by_dwt_pca if setting.options.method == "dwt-pca" else _by_embedding
    return pruner.report(by_method(setting, person, pruner))


def _by_embedding(setting: Setting, person: _Person, pruner: Pruner) -> Ranking:
    shortlist, face_ids, subject_ids = pruner.by_embedding(person.space, person.embedding.tobytes())
    score = _embedding_scores(setting, person, face_ids, subject_ids)
    scores = {"embedding": score}
    quality = max((face.quality for face in person.faces), key=lambda it: it.sharpness)
    fused = setting.options.method == "fused"
    if fused and fusion.share(quality):
        scores["dwt-pca"] = _dwt_pca_scores(setting, person.crop, face_ids)
        score = fusion.fuse(score, scores["dwt-pca"], quality)
    detail = setting.fitted(detail_recipe(person.space, person.map_space)) if fused else None
    if detail is not None:
        near = _leading(score, subject_ids, max(setting.options.top + _IN_REACH, _LEAST_IN_REACH))
        face_ids, subject_ids, score = face_ids[near], subject_ids[near], score[near]
        scores = {method: values[near] for method, values in scores.items()}
        scores["detail"] = _bonuses(setting, detail, person, face_ids)
        score = score + detail.completed(scores["detail"], scores["embedding"])
    candidates = setting.best_subjects(face_ids, subject_ids, score, scores)
    if "dwt-pca" not in scores:
        _show(candidates, "dwt-pca", _dwt_pca_scores(setting, person.crop, _ids(candidates)[0]))
    strangers = stand_ins.by_embedding(setting, person.space, person.map_space, detail)
    lacking = detail is not None and any("detail" not in it["scores"] for it in candidates)
    return Ranking(candidates, shortlist, strangers=strangers, notes=(_NO_MAP,) if lacking else ())


def _leading(score: Floats, subject_ids: Ids, count: int) -> Ids:
    """Return the rows that score at least as well as the best face of the `count`th subject."""
    order = np.argsort(-score)
    best = order[firsts(subject_ids[order])]
    if len(best) <= count:
        return order
    return np.flatnonzero(score >= score[best[count - 1]])


def _by_dwt_pca(setting: Setting, person: _Person, pruner: Pruner) -> Ranking:
    redrawn = proportions_pose.from_front(person.faces)
    front = _mean_crop(redrawn) if redrawn else None
    shortlist, face_ids, subject_ids = pruner.by_dwt_pca(
        _CROPS, person.crop.tobytes(), person.space, person.embedding.tobytes(), front
    )
    score = _dwt_pca_scores(setting, person.crop, face_ids)
    if front is not None:
        frontal = ~proportions_pose.turned(setting.connection, face_ids)
        score[frontal] = _dwt_pca_scores(setting, front, face_ids[frontal])
    candidates = setting.best_subjects(face_ids, subject_ids, score, {"dwt-pca": score})
    _show(candidates, "embedding", _embedding_scores(setting, person, *_ids(candidates)))
    notes = () if front is None else (proportions_pose.NOTE,)
    return Ranking(candidates, shortlist, strangers=stand_ins.by_dwt_pca(setting), notes=notes)


def _ids(candidates: Sequence[Candidate]) -> tuple[Ids, Ids]:
    pairs = np.array([(it["face_id"], it["subject_id"]) for it in candidates], np.int64)
    face_ids, subject_ids = pairs.reshape(-1, 2).T
    return face_ids, subject_ids


def _show(candidates: Sequence[Candidate], method: str, scores: Floats) -> None:
    """Add the scores of a method that had no part in the ranking."""
    for candidate, score in zip(candidates, scores.tolist(), strict=True):
        if math.isfinite(score):
            candidate["scores"][method] = round(score, 5)


def _mean_crop(faces: Sequence[Face]) -> Pixels:
    crops = np.stack([dwt_pca.extract(face) for face in faces])
    return np.asarray(crops.mean(axis=0).round(), np.uint8)


def _embedding_scores(setting: Setting, person: _Person, face_ids: Ids, subject_ids: Ids) -> Floats:
    scores = np.full(len(face_ids), np.nan, np.float32)
    rows, data = setting.stored(person.space, face_ids)
    if data and (others := setting.fitted(cohort_recipe(person.space))):
        scores[rows] = others.scores(person.embedding, templates.stack(data), subject_ids[rows])
    return scores


def _bonuses(setting: Setting, detail: Detail, person: _Person, face_ids: Ids) -> Floats:
    bonuses = np.full(len(face_ids), np.nan, np.float32)
    rows, data = setting.stored(person.map_space, face_ids)
    if data and person.map is not None:
        projected = detail.project(np.vstack([person.map, templates.stack(data, np.uint8)]))
        bonuses[rows] = detail.bonuses(projected[0], projected[1:])
    return bonuses


def _dwt_pca_scores(setting: Setting, crop: Pixels, face_ids: Ids) -> Floats:
    scores = np.full(len(face_ids), np.nan, np.float32)
    rows, data = setting.stored(_CROPS, face_ids)
    if data and (basis := setting.fitted(BASIS)):
        vectors = basis.project(templates.stack([crop.tobytes(), *data], np.uint8))
        metric = cast(Literal["l1", "l2"], setting.options.metric)
        scores[rows] = basis.scores(vectors[0], vectors[1:], metric)
    return scores
