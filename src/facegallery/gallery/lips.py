"""The two lips behind a candidate of a lip search, read from what the search itself used."""

import fnmatch
from dataclasses import dataclass
from math import isnan

from facegallery.core.errors import NotFoundError
from facegallery.core.results import Candidate
from facegallery.features.lips import chain, pictures, texture
from facegallery.features.lips.lip import Lip
from facegallery.features.lips.template import CODEBOOK, PICTURE_SPACE, probe_role
from facegallery.gallery.searches import Search
from facegallery.store import attachments, templates
from facegallery.store.store import Store

CANDIDATE = "candidate"


@dataclass(frozen=True, slots=True)
class Segment:
    """What the paper's chain found in one part of a lip."""

    lines: int
    mean_angle: float | None  # degrees; None without a line
    observation: int


@dataclass(frozen=True, slots=True)
class Side:
    """One lip of a comparison, and what was measured of it."""

    name: str  # CANDIDATE, or `probe-0` and on
    sharpness: float
    angles: list[float]  # of each line
    segments: list[Segment]


@dataclass(frozen=True, slots=True)
class Comparison:
    """A finding's lips, of which a pooled probe has several, and then one candidate's."""

    rank: int
    candidate: Candidate
    lips: dict[str, Lip]  # by the name of the side

    @property
    def sides(self) -> list[Side]:
        """The measurements of each lip."""
        return [_measure(name, lip) for name, lip in self.lips.items()]

    def png(self, side: str, step: str) -> bytes:
        """Return the picture of one step of one lip."""
        if side not in self.lips or step not in pictures.STEPS:
            raise NotFoundError(
                f"The sides are {', '.join(self.lips)}, and the steps {', '.join(pictures.STEPS)}."
            )
        return pictures.png(self.lips[side], step)


def compare(store: Store, search: Search, finding: int, rank: int) -> Comparison:
    """Return the lips of a finding and of its candidate at a rank. Both count from 1.

    The caller checks who may see the search, and logs the view.
    """
    found = search.findings[finding - 1] if 1 <= finding <= len(search.findings) else None
    if found is None or not 1 <= rank <= len(found["candidates"]):
        raise NotFoundError("This search has no such candidate.")
    if not search.options.method.startswith("lips"):
        raise NotFoundError("This search did not compare lips.")
    candidate = found["candidates"][rank - 1]
    # A photo that is searched alone may have several faces. One that is pooled has one lip.
    number = (
        found["faces"][0]["number"] if len(found["probes"]) == len(found["faces"]) == 1 else "*"
    )
    with store.db.read() as connection:
        files = attachments.of_job(connection, search.id)
        stored = templates.of_faces(connection, PICTURE_SPACE, [candidate["face_id"]])
    pngs = {
        f"probe-{position}": store.files.read(files[role])
        for position in found["probes"]
        if f"probe-{position}" in files
        for role in fnmatch.filter(files, probe_role(position, number))
    }
    if not (pngs and stored):
        raise NotFoundError("A photo of this comparison has been erased.")
    pngs[CANDIDATE] = stored[candidate["face_id"]]
    return Comparison(rank, candidate, {name: Lip.from_png(it) for name, it in pngs.items()})


def _measure(name: str, lip: Lip) -> Side:
    traced = chain.trace(lip)
    angles, counts = CODEBOOK.measure(traced)
    segments = [
        Segment(count, None if isnan(angle) else round(angle, 1), observation)
        for angle, count, observation in zip(
            angles.tolist(), counts.tolist(), CODEBOOK.observe(traced).tolist(), strict=True
        )
    ]
    sharpness = round(texture.sharpness(texture.unwarp(lip)), 2)
    return Side(name, sharpness, traced.angles.astype(float).round(1).tolist(), segments)
