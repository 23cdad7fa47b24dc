"""Ranks by the grooves of the lower lip."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from facegallery.core.errors import PhotoError
from facegallery.core.results import Candidate
from facegallery.core.rows import firsts
from facegallery.core.types import Ids, Unavailable, Verdict
from facegallery.features.lips import reading, scoring, template
from facegallery.features.lips.lip import Lip
from facegallery.features.lips.template import SPACE
from facegallery.features.strangers import MIN_PEOPLE, Strangers
from facegallery.pipeline import lips_models
from facegallery.pipeline.fits import Arrays, Recipe
from facegallery.pipeline.probes import Probe
from facegallery.pipeline.ranking import Ranking, Setting
from facegallery.store import lips, templates
from facegallery.store.galleries import Gallery

EXPERIMENTAL = (
    "Lip comparison is experimental. It was measured on a few dozen people, each photographed at "
    "one sitting, and is not a validated forensic method."
)
_WEAK = (
    "The paper's method keeps four symbols of a lip, so many subjects share a score. On photos of "
    "whole faces it ranked no better than chance."
)
_SHORTLIST = 1000  # the index cannot bend a lip, so it ranks less surely than it does faces
_RESCORED = 100  # subjects whose HMMs are consulted, at least
_STAND_INS = 128


def prepare(probes: Sequence[Probe], position: int) -> list[Probe]:
    """Settle whether a photo shows faces or is a close-up, and attach each lip as a file."""
    found = [(probe, _lip_of(probe)) for probe in probes]
    if probes[0].face is not None and not any(_is_sure(*each) for each in found):
        # A detector may see a face in the folds of a close-up.
        close_up = Probe(probes[0].photo, None, None)
        if isinstance(lip := _lip_of(close_up), Lip):
            found = [(close_up, lip)]
    prepared = []
    for probe, lip in found:
        role = template.probe_role(position, probe.face.number if probe.face else 0)
        files = {role: lip.to_png()} if isinstance(lip, Lip) else {}
        prepared.append(replace(probe, files=probe.files | files))
    return prepared


def rank(setting: Setting, probes: Sequence[Probe]) -> Ranking:
    """Rank the gallery for one person, given one or more photos of their lip."""
    found = [_lip_of(probe) for probe in probes]
    ours = [template.extract(each) for each in found if isinstance(each, Lip)]
    reasons = [each.reason for each in found if isinstance(each, Unavailable)]
    if not ours:
        raise PhotoError(" ".join(dict.fromkeys(reasons)))
    notes = [EXPERIMENTAL, *(f"A photo was left out of the pooled probe. {it}" for it in reasons)]
    method = setting.options.method
    setting.digests["lip templates"] = SPACE
    shortlist, face_ids, subject_ids = setting.nearest(
        method, SPACE, b"".join(ours), least=_SHORTLIST
    )
    if not face_ids.size:
        return Ranking([], shortlist, notes=tuple(notes))
    if method == scoring.PAPER:
        notes.append(_WEAK)
        score = -shortlist.distances[np.isin(shortlist.face_ids, face_ids)]
        candidates = setting.best_subjects(face_ids, subject_ids, score, {"lip-hmm": score})
    else:
        candidates = _rescored(setting, ours, face_ids, subject_ids)
    return Ranking(candidates, shortlist, strangers=_strangers(setting), notes=tuple(notes))


def _lip_of(probe: Probe) -> Lip | Unavailable:
    if probe.face is not None:
        return reading.from_face(probe.photo, probe.face)
    lip = reading.from_close_up(probe.photo)
    return lip if isinstance(lip, Lip) else Unavailable(f"No face was found. {lip.reason}")


def _is_sure(probe: Probe, lip: Lip | Unavailable) -> bool:
    """Tell whether a face is too convincing to be a detector's mistake."""
    if probe.face is None or probe.face.quality.verdict is Verdict.UNSOUND:
        return False
    return isinstance(lip, Lip) or probe.face.quality.verdict is not Verdict.POOR


def _rescored(
    setting: Setting, ours: list[bytes], face_ids: Ids, subject_ids: Ids
) -> list[Candidate]:
    """Compare textures over the shortlist, then add the HMMs of the subjects that lead."""
    rows, data = setting.stored(SPACE, face_ids)
    if not data:
        return []
    textures = scoring.texture_scores(data, ours)
    order = np.argsort(-textures, kind="stable")
    best = order[firsts(subject_ids[rows][order])[: max(_RESCORED, 2 * setting.options.top)]]
    face_ids, subject_ids, textures = face_ids[rows][best], subject_ids[rows][best], textures[best]
    wanted = subject_ids.tolist()
    packed = lips_models.current(setting.store, setting.connection, scoring.BEST, wanted)
    models = scoring.gather(scoring.BEST, [packed[it] for it in wanted])
    hmms = scoring.hmm_scores(scoring.BEST, models, ours)
    scores = {"lip-texture": textures, "lip-hmm": hmms}
    return setting.best_subjects(face_ids, subject_ids, scoring.combine(textures, hmms), scores)


def _strangers(setting: Setting) -> Strangers | None:
    method = setting.options.method
    # Lips may be a small share of a gallery, so refits go by their number and not the faces'.
    size = lips.count(setting.connection, setting.gallery.id, SPACE, _STAND_INS)
    if size < MIN_PEOPLE:
        return None

    def make(connection: Connection, gallery: Gallery) -> Arrays:
        owners, data = templates.sample(connection, gallery.id, SPACE, _STAND_INS)
        panel = scoring.Panel(method, data)
        return Strangers.fit(owners, lambda row: panel.scores(data[row])).arrays()

    name = f"{SPACE} {method} {size.bit_length()}"
    return setting.fitted(Recipe(name, make, Strangers.from_arrays))
