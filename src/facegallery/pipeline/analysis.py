"""From a photo to its templates. It knows no SQL, so that analysis processes start quickly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from facegallery.core.errors import PhotoError
from facegallery.core.records import Kind, Sighting, sight
from facegallery.core.types import Face, Unavailable
from facegallery.features import dwt_pca
from facegallery.features.anthropometry import template as proportions
from facegallery.features.embedding import Embedder, load_embedder
from facegallery.features.lips import MIN_EYE_DISTANCE
from facegallery.imaging.decode import Photo, decode
from facegallery.imaging.faces import FaceFinder
from facegallery.imaging.models.store import ModelStore
from facegallery.imaging.survey import Spread


@dataclass(frozen=True, slots=True)
class Request:
    """One stored original to analyse for enrolment."""

    path: Path
    model: str
    choice: str | None = None
    eyes: Sequence[Sequence[float]] | None = None  # of a face that was chosen earlier
    lips: bool = False


@dataclass(frozen=True, slots=True)
class Extracted:
    """What is stored of one face."""

    kind: Kind
    sighting: Sighting | None
    templates: dict[str, bytes]  # by space


@dataclass(frozen=True, slots=True)
class Crowded:
    """A photo with several prominent faces, for a person to choose from."""

    faces: list[Sighting]


Outcome = Extracted | Crowded | Unavailable


class Analyst:
    """Holds the models, each loaded on first use. Safe to share between threads."""

    def __init__(self, models: ModelStore, detector: str = "dlib", spread: Spread = map) -> None:
        self.models = models
        self.finder = FaceFinder(models, detector, spread)
        self.embedder = cache(self._load_embedder)

    def for_enrolment(self, requests: Sequence[Request]) -> list[Outcome]:
        """Analyse a few photos. A fault of a photo is its outcome; a fault of ours is raised.

        Each step is taken for all of them in turn, which keeps its model in the processor's cache.
        """
        read = [self._read(request) for request in requests]
        for model in {request.model for request in requests}:
            found = [
                (face, outcome)
                for request, (outcome, face) in zip(requests, read, strict=True)
                if request.model == model and face is not None and isinstance(outcome, Extracted)
            ]
            made = self._templates([face for face, _ in found], model)
            for (_, outcome), templates in zip(found, made, strict=True):
                outcome.templates.update(templates)
        return [outcome for outcome, _ in read]

    def _read(self, request: Request) -> tuple[Outcome, Face | None]:
        """Do all that needs the whole photo, and return the face if one is to be enrolled."""
        try:
            photo = decode(request.path.read_bytes())
            if request.lips:
                return Extracted(Kind.LIPS, None, _lip_templates(photo, None)), None
            faces = self._wanted(photo, request)
            sightings = [sight(face, photo.width, photo.height) for face in faces]
            if len(faces) > 1:
                return Crowded(sightings), None
            large = faces[0].quality.eye_distance >= MIN_EYE_DISTANCE
            lips = _lip_templates(photo, faces[0]) if large else {}
            return Extracted(Kind.PHOTO, sightings[0], lips), faces[0]
        except PhotoError as error:
            return Unavailable(str(error)), None
        except FileNotFoundError:
            return Unavailable("The original is missing from the store. Enrol it again."), None

    def _wanted(self, photo: Photo, request: Request) -> list[Face]:
        if request.eyes is None:
            found = self.finder.find(photo, request.choice)
            return found if request.choice else [face for face in found if face.prominent]
        eyes = np.array(request.eyes, np.float32)
        try:
            found = self.finder.find(photo)
        except PhotoError:
            found = []
        # The detector's own alignment is preferred, as that is what probes get.
        for face in found:
            drift = np.array(sight(face, photo.width, photo.height)["eyes"]) - eyes
            if np.abs(drift).max() < np.linalg.norm(eyes[0] - eyes[1]) / 4:
                return [face]
        return [self.finder.at(photo, eyes)]

    def _templates(self, faces: Sequence[Face], model: str) -> Iterator[dict[str, bytes]]:
        embedder = self.embedder(model)
        made = embedder.extract(faces)
        for row, face in enumerate(faces):
            maps = {} if made.maps is None else {str(embedder.map_space): made.maps[row].tobytes()}
            yield {
                str(embedder.space): made.vectors[row].tobytes(),
                **maps,
                str(dwt_pca.SPACE): dwt_pca.extract(face).tobytes(),
                **proportions.stored(face),
            }

    def _load_embedder(self, model: str) -> Embedder:
        return load_embedder(self.models, model)


def _lip_templates(photo: Photo, face: Face | None) -> dict[str, bytes]:
    # Photos that are too small for lips never pay for the import.
    from facegallery.pipeline import lips_enrolment

    if face is None:
        return lips_enrolment.of_close_up(photo)
    return lips_enrolment.of_face(photo, face)
