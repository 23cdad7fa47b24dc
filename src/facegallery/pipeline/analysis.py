"""From a photo to its templates. It knows no SQL, so that analysis processes start quickly."""

from collections.abc import Sequence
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

    def for_enrolment(self, request: Request) -> Outcome:
        """Analyse a photo. A fault of the photo is an outcome; a fault of ours is raised."""
        try:
            photo = decode(request.path.read_bytes())
            if request.lips:
                return Extracted(Kind.LIPS, None, _lip_templates(photo, None))
            faces = self._wanted(photo, request)
            sightings = [sight(face, photo.width, photo.height) for face in faces]
            if len(faces) > 1:
                return Crowded(sightings)
            templates = self._templates(faces[0], request.model)
            if faces[0].quality.eye_distance >= MIN_EYE_DISTANCE:
                templates |= _lip_templates(photo, faces[0])
            return Extracted(Kind.PHOTO, sightings[0], templates)
        except PhotoError as error:
            return Unavailable(str(error))
        except FileNotFoundError:
            return Unavailable("The original is missing from the store. Enrol it again.")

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

    def _templates(self, face: Face, model: str) -> dict[str, bytes]:
        embedder = self.embedder(model)
        made = embedder.extract([face])
        return {
            str(embedder.space): made.vectors.tobytes(),
            **({} if made.maps is None else {str(embedder.map_space): made.maps.tobytes()}),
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
