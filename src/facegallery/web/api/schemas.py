"""The shapes of the API's answers. Times are seconds since 1970, UTC."""

from typing import Any, cast

from apiflask import Schema
from marshmallow import fields

from facegallery.core.records import Kind, Status
from facegallery.core.types import Verdict
from facegallery.store.jobs import State
from facegallery.web.inputs import about

_WITHHELD = "Null where it could unblind a review that this account may yet do."


def page_of(row: type[Schema]) -> type[Schema]:
    """Return the shape of a `gallery.paging.Page` of these rows."""
    cursor = about("Send it as `after` for the next page; null at the end.")
    shape: dict[str, Any] = {
        "rows": fields.List(fields.Nested(row)),
        "next": fields.String(allow_none=True, metadata=cursor),
    }
    return cast(type[Schema], Schema.from_dict(shape, name=f"{row.__name__}Page"))


def _one_of(values: type[Kind | Status | Verdict | State]) -> fields.String:
    return fields.String(metadata={"enum": [str(value) for value in values]})


class Box(Schema):
    """A rectangle in pixels of the photo as shown, after its EXIF orientation."""

    left = fields.Integer()
    top = fields.Integer()
    right = fields.Integer()
    bottom = fields.Integer()


class Quality(Schema):
    """A face's fitness for comparison."""

    eye_distance = fields.Float(metadata=about("Pixels."))
    yaw = fields.Float(metadata=about("Degrees."))
    pitch = fields.Float(metadata=about("Degrees."))
    roll = fields.Float(metadata=about("Degrees clockwise from upright."))
    sharpness = fields.Float(metadata=about("0 to 1."))
    exposure = fields.Float(metadata=about("0 to 1."))
    verdict = _one_of(Verdict)
    remarks = fields.List(fields.String())


class Sighting(Schema):
    """Where a face is on its photo."""

    number = fields.Integer(metadata=about("From 1, left to right."))
    size = fields.List(fields.Integer(), metadata=about("The photo's width and height."))
    box = fields.Nested(Box)
    eyes = fields.List(fields.List(fields.Float()), metadata=about("Two centres, x then y."))
    quality = fields.Nested(Quality)


class Gallery(Schema):
    """A named set of subjects."""

    id = fields.Integer()
    name = fields.String()
    model = fields.String()
    class_field = fields.String(allow_none=True, metadata=about("Groups subjects for pruning."))
    subject_count = fields.Integer()
    face_count = fields.Integer()
    created = fields.Float()


class Photo(Schema):
    """An enrolled face, lip close-up or imported vector."""

    id = fields.Integer(metadata=about("The `face_id` of candidates and batch results."))
    gallery_id = fields.Integer()
    subject_id = fields.Integer()
    kind = _one_of(Kind)
    digest = fields.String(metadata=about("SHA-256 of the original."))
    path = fields.String()
    sighting = fields.Nested(Sighting, allow_none=True)
    created = fields.Float()


class Subject(Schema):
    """A person, with all that is enrolled of them."""

    id = fields.Integer()
    gallery_id = fields.Integer()
    name = fields.String()
    created = fields.Float()
    metadata = fields.Dict(fields.String(), fields.List(fields.String()))
    photos = fields.List(fields.Nested(Photo), attribute="records")


class Job(Schema):
    """Where a job stands."""

    id = fields.String()
    gallery_id = fields.Integer(allow_none=True)
    state = _one_of(State)
    ended = fields.Boolean()
    error = fields.String(allow_none=True)
    created = fields.Float()


class JobStatus(Job):
    """Where a job of any kind stands."""

    kind = fields.String()
    finished = fields.Float(allow_none=True)


class Batch(Job):
    """An enrolment and its progress."""

    source = fields.String()
    dry_run = fields.Boolean()
    counts = fields.Dict(fields.String(), fields.Integer(), metadata=about("Files by status."))
    total = fields.Integer()
    done = fields.Integer()
    rate = fields.Float(metadata=about("Files a second."))
    seconds_left = fields.Float(allow_none=True)


class Hold(Schema):
    """Why a file waits for a person."""

    faces = fields.List(fields.Nested(Sighting), metadata=about("The faces to choose from."))
    subject_id = fields.Integer(metadata=about("Who already has this photo."))


class Item(Schema):
    """What became of one file of a batch."""

    batch_id = fields.String()
    position = fields.Integer()
    path = fields.String()
    subject = fields.String()
    status = _one_of(Status)
    reason = fields.String()
    hold = fields.Nested(Hold, allow_none=True)
    face_id = fields.Integer(allow_none=True)


class Candidate(Schema):
    """A subject, by its face that is most like the probe."""

    subject = fields.String(allow_none=True, metadata=about("The name; null once erased."))
    subject_id = fields.Integer()
    face_id = fields.Integer()
    score = fields.Float(metadata=about("Higher is more alike. It is not a probability."))
    scores = fields.Dict(fields.String(), fields.Float(), metadata=about("Each method's own."))
    stranger_rate = fields.Float(
        metadata=about("Share of searches for a stranger that would score this high.")
    )


class Repair(Schema):
    """How hidden pixels were filled in. What it made is generated, and is never evidence."""

    method = fields.String()
    seed = fields.Integer()
    source = fields.String(metadata=about("Where the mask came from."))
    hidden = fields.Float(metadata=about("Share of the face."))
    files = fields.Dict(fields.String(), fields.String(), metadata=about("Roles of its images."))


class Finding(Schema):
    """The answer for one face, or the refusal of one file."""

    probes = fields.List(fields.Integer(), metadata=about("Positions among the photos, from 0."))
    status = fields.String(metadata={"enum": ["ok", "refused", "unsound", "partial"]})
    reason = fields.String()
    faces = fields.List(fields.Nested(Sighting))
    searched = fields.Integer(metadata=about("Gallery faces in scope."))
    pruned = fields.Integer()
    pruning = fields.String(metadata=about("What was pruned, or why nothing was."))
    strangers = fields.String(metadata=about("How often a stranger scores as the first does."))
    notes = fields.List(fields.String())
    repair = fields.Nested(Repair, allow_none=True)
    candidates = fields.List(fields.Nested(Candidate))


class Search(Job):
    """A search and, once it is done, its answer."""

    notice = fields.String()
    options = fields.Dict()
    probe_count = fields.Integer()
    findings = fields.List(fields.Nested(Finding))
    digests = fields.Dict(fields.String(), fields.String(), metadata=about("Of models and fits."))


class AuditEntry(Schema):
    """One action, as it was hashed."""

    id = fields.Integer()
    time = fields.String(metadata=about("ISO 8601, UTC."))
    actor = fields.String()
    account = fields.String(allow_none=True, metadata=about("The name of the actor's account."))
    action = fields.String()
    case_id = fields.Integer(allow_none=True)
    details = fields.String(allow_none=True, metadata=about(f"JSON of ids. {_WITHHELD}"))
    previous = fields.String(allow_none=True, metadata=about(_WITHHELD))
    hash = fields.String(allow_none=True, metadata=about(_WITHHELD))


AuditEntryPage = page_of(AuditEntry)
ItemPage = page_of(Item)
