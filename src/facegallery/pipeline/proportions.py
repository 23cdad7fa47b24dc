"""Ranks by facial proportions, and prunes the other methods' searches by them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from facegallery.core.errors import PhotoError
from facegallery.core.results import Candidate
from facegallery.core.types import Face, Floats, Ids, Mask, Pixels, Unavailable
from facegallery.features.anthropometry import classes, template
from facegallery.features.anthropometry.table import Block, Groups
from facegallery.features.anthropometry.template import SLACK, Proportions
from facegallery.features.strangers import Strangers
from facegallery.pipeline.fits import Arrays, Recipe
from facegallery.pipeline.probes import Probe
from facegallery.pipeline.proportions_classes import SPACE, grouping, groups_name, of_subjects
from facegallery.pipeline.queries import Query, Shortlist
from facegallery.pipeline.ranking import Ranking, Setting
from facegallery.store import templates
from facegallery.store.galleries import Gallery

CAUTION = (
    "Proportions in a photo change with pose, lens and expression, and many people share them. "
    "They may narrow a search, but are not evidence of identity."
)

_STAND_INS = 600
# With more slack than this, too little of a fused shortlist goes to repay reading its ratios.
_FUSED_SLACK = 8
# What the embedding spares from pruning. In a fused search: at least so many of its nearest
# subjects, and any face within this share of the shortlist's last (squared) distance.
_SPARED_SUBJECTS, _SPARED_DISTANCE = 20, 0.7
# Before an L1 scan: the nearest twentieth of the faces, within these bounds.
_SPARED_FACES = 3, 100


def rank(setting: Setting, probes: Sequence[Probe]) -> Ranking:
    """Rank the gallery by the probe's measure of belonging to each class."""
    found = _measure([probe.face for probe in probes if probe.face is not None])
    if isinstance(found, Unavailable):
        raise PhotoError(f"The face's proportions cannot be measured: {found.reason}.")
    probe, groups = found.template, _groups(setting)
    shortlist, _, subject_ids = setting.nearest("anthropometry", SPACE, probe.tobytes())
    block = of_subjects(setting.connection, subject_ids)
    one_set, two_sets = classes.distances(probe, block.templates)
    score = block.scores(probe, groups)
    scores = {"anthropometry": score, "one-set": 1 - one_set, "two-set": 1 - two_sets}
    notes = [CAUTION]
    if found.doubt:
        notes.append(f"The probe's proportions are unreliable, owing to {found.doubt}.")
    if groups:
        notes.append(f"Subjects with the same {setting.gallery.class_field} form one class.")
    return Ranking(
        setting.best_subjects(block.face_ids, block.subject_ids, score, scores),
        shortlist,
        pruning="Nothing was pruned: every face was ranked by its proportions.",
        strangers=_strangers(setting, groups),
        notes=tuple(notes),
    )


class Pruner:
    """Finds one search's shortlist by appearance, without the faces of clearly other proportions.

    Whatever the ratios say, a face that the embedding supports is kept.
    """

    def __init__(self, setting: Setting, faces: Sequence[Face]) -> None:
        self._setting = setting
        self._found = _measure(faces)
        self._block: Block | None = None  # holds every subject that can become a candidate
        self._pruned = 0
        self._pruning = ""
        if why := self._why_not():
            self._pruning = f"Nothing was pruned: {why}."

    def by_embedding(self, space: str, embedding: bytes) -> tuple[Shortlist, Ids, Ids]:
        """Return what `Setting.nearest` does, less the pruned part of the shortlist's tail."""
        shortlist, face_ids, subject_ids = self._setting.nearest("embedding", space, embedding)
        if self._pruning or not face_ids.size:
            return shortlist, face_ids, subject_ids
        doubtful = ~_supported(shortlist, face_ids, subject_ids, self._setting.options.top)
        if not doubtful.any():
            self._pruning = "Nothing was pruned: the embedding supports every face on the list."
            return shortlist, face_ids, subject_ids
        kept = ~(doubtful & np.isin(face_ids, self._dissimilar(subject_ids)))
        self._note(len(kept) - int(kept.sum()), f"the {len(kept):,} nearest faces")
        return shortlist, face_ids[kept], subject_ids[kept]

    def by_dwt_pca(
        self, crops: str, crop: bytes, space: str, embedding: bytes, front: Pixels | None = None
    ) -> tuple[Shortlist, Ids, Ids]:
        """Return what `Setting.nearest` does, having pruned before the L1 scan.

        `front` is a turned probe's frontalised crop, whose nearest faces are added.
        """
        setting, found = self._setting, self._found
        ratios = None
        if isinstance(found, Proportions) and not self._pruning:
            ratios = found.template.tobytes()
        shortlist, face_ids, subject_ids = setting.nearest("dwt-pca", crops, crop, ratios)
        if front is not None:
            second, more, theirs = setting.nearest("dwt-pca", crops, front.tobytes(), ratios)
            face_ids, firsts = np.unique(np.concatenate([face_ids, more]), return_index=True)
            subject_ids = np.concatenate([subject_ids, theirs])[firsts]
            shortlist = second if second.missing else shortlist
        if ratios is None:
            return shortlist, face_ids, subject_ids
        pruned = shortlist.pruned
        if pruned:
            count = int(np.clip(shortlist.searched // 20, *_SPARED_FACES))
            query = Query(
                setting.gallery.id, "embedding", space, embedding, count, setting.options.filters
            )
            nearest = setting.shard.shortlist(query).face_ids.tolist()
            owners = templates.owners(setting.connection, nearest)
            theirs = np.array(list(owners.values()), np.int64)
            unlike = self._dissimilar(np.concatenate([subject_ids, theirs]))
            spared = np.setdiff1d(np.intersect1d(unlike, list(owners)), face_ids).tolist()
            face_ids = np.array([*face_ids, *spared], np.int64)
            subject_ids = np.array([*subject_ids, *map(owners.get, spared)], np.int64)
            pruned = max(pruned - len(spared), 0)
        self._note(pruned, f"the {shortlist.searched:,} faces")
        return shortlist, face_ids, subject_ids

    def report(self, ranking: Ranking) -> Ranking:
        """Say what was pruned, and give each candidate its score by proportions."""
        self._score(ranking.candidates)
        return replace(ranking, pruned=self._pruned, pruning=self._pruning)

    def _why_not(self) -> str:
        if self._setting.options.prune == "off":
            return "pruning was switched off"
        if self._setting.options.method == "embedding":
            return "this method uses the embedding alone"
        if isinstance(self._found, Unavailable):
            return f"the probe's proportions cannot be measured, as {self._found.reason}"
        if self._found.doubt:
            return f"the probe's proportions cannot be trusted, owing to {self._found.doubt}"
        if self._setting.options.method == "fused" and self._found.template[SLACK] > _FUSED_SLACK:
            return "the probe's size, pose or expression leaves its proportions too uncertain"
        return ""

    def _dissimilar(self, subject_ids: Ids) -> Ids:
        assert isinstance(self._found, Proportions)
        block = self._block = of_subjects(self._setting.connection, subject_ids)
        return block.face_ids[block.dissimilar(self._found.template, _groups(self._setting))]

    def _note(self, pruned: int, among: str) -> None:
        self._pruned = pruned
        self._pruning = (
            f"{pruned:,} of {among} {'was' if pruned == 1 else 'were'} pruned for clearly "
            "different proportions. Search with pruning off to include them."
            if pruned
            else f"Nothing was pruned: none of {among} could be ruled out by its proportions."
        )

    def _score(self, candidates: Sequence[Candidate]) -> None:
        if isinstance(self._found, Unavailable) or not candidates:
            return
        subject_ids = np.array([it["subject_id"] for it in candidates], np.int64)
        block = self._block or of_subjects(self._setting.connection, subject_ids)
        scores = block.scores(self._found.template, _groups(self._setting))
        by_face = dict(zip(block.face_ids.tolist(), scores.tolist(), strict=True))
        for candidate in candidates:
            if candidate["face_id"] in by_face:
                candidate["scores"]["anthropometry"] = round(by_face[candidate["face_id"]], 5)


def _measure(faces: Sequence[Face]) -> Proportions | Unavailable:
    """Measure one person's faces, and pool those that can be trusted, or else all."""
    results = [template.extract(face) for face in faces]
    found = [it for it in results if isinstance(it, Proportions)]
    found = [it for it in found if np.isfinite(it.template[SLACK])] or found
    if len(found) > 1:
        pooled = classes.pool(np.stack([it.template for it in found], axis=1))
        return Proportions(pooled, found[0].doubt)
    return (found or results)[0]


def _supported(shortlist: Shortlist, face_ids: Ids, subject_ids: Ids, top: int) -> Mask:
    """Return which faces the embedding keeps. They are always enough to fill the list."""
    if not face_ids.size:
        return np.empty(0, bool)
    nearest = list(dict.fromkeys(subject_ids.tolist()))[: max(top, _SPARED_SUBJECTS)]
    close = shortlist.distances <= _SPARED_DISTANCE * shortlist.distances[-1]
    # Both lists are nearest first, and the second lacks only faces that have just changed.
    return np.asarray(np.isin(subject_ids, nearest) | (np.arange(len(face_ids)) < close.sum()))


def _groups(setting: Setting) -> Groups | None:
    fitted = grouping(setting.fits, setting.connection, setting.gallery)
    if fitted is None:
        return None
    setting.digests[f"fit {groups_name(setting.gallery)}"] = fitted.digest
    return fitted.value.groups


def _strangers(setting: Setting, groups: Groups | None) -> Strangers | None:
    def make(connection: Connection, gallery: Gallery) -> Arrays | None:
        subject_ids, data = templates.sample(connection, gallery.id, SPACE, _STAND_INS)
        if not data:
            return None
        block = Block.fit(np.arange(len(data)), subject_ids, template.unpack(data))

        def scores(row: int) -> Floats:
            return block.scores(block.templates[:, row], groups)

        return Strangers.fit(subject_ids, scores).arrays()

    # Under the groups' name, they are dropped whenever the groups are fitted again.
    parent = groups_name(setting.gallery) if groups else SPACE
    return setting.fitted(Recipe(f"{parent}/strangers", make, Strangers.from_arrays))
