"""The shapes of casework's answers. Times are seconds since 1970, UTC."""

from dataclasses import asdict

from apiflask import Schema
from marshmallow import fields

from facegallery.core.casework import Stage
from facegallery.core.results import NOTICE
from facegallery.gallery.cases.lineups import Standing
from facegallery.web.api import schemas
from facegallery.web.case_inputs import Comparison
from facegallery.web.inputs import about


class Named(Schema):
    """A gallery or an account."""

    id = fields.Integer()
    name = fields.String()


class Made(Schema):
    """Something that a person made."""

    id = fields.Integer()
    created_by = fields.Nested(Named)
    created = fields.Float()


class Case(Made):
    """A request for searches."""

    reference = fields.String()
    requester = fields.String()
    purpose = fields.String()
    legal_basis = fields.String()
    galleries = fields.List(fields.Nested(Named), metadata=about("Those that it may search."))
    members = fields.List(fields.Nested(Named))
    ranked = fields.Float(allow_none=True, metadata=about("When it was opened for ranked review."))
    ranked_by = fields.Nested(Named, allow_none=True)
    ranked_reason = fields.String()
    searches = fields.Integer()
    unfinished = fields.Integer(metadata=about("Searches that are running or under review."))


class Edit(Made):
    """A derivative of a probe: one face stood upright."""

    probe_id = fields.Integer()
    handle = fields.String(metadata=about("Names this photo in a search's images and marks."))
    generated = fields.Boolean(metadata=about("If so, its review can only be inconclusive."))
    face = fields.Integer(allow_none=True)
    eyes = fields.List(fields.List(fields.Float()), allow_none=True)
    pending = fields.Boolean()
    error = fields.String(allow_none=True)
    sighting = fields.Nested(schemas.Sighting, allow_none=True)
    digest = fields.String(allow_none=True, metadata=about("SHA-256 of the derivative's image."))
    suitability = fields.String(allow_none=True)
    remarks = fields.String()
    assessed_by = fields.Nested(Named, allow_none=True)
    assessed = fields.Float(allow_none=True)


# APIFlask registers a shape twice if it meets it nested before it is answered whole.
class ChangedEdit(Edit):
    """An edit that was just made or assessed."""


class Inspection(Schema):
    """The faces that were found in a probe."""

    size = fields.List(fields.Integer())
    faces = fields.List(fields.Nested(schemas.Sighting))
    reason = fields.String(metadata=about("Why there is none."))


class Probe(Made):
    """A photo as it was received."""

    digest = fields.String(allow_none=True, metadata=about("SHA-256; null once it is erased."))
    generated = fields.Boolean()
    pending = fields.Boolean()
    error = fields.String(allow_none=True)
    inspection = fields.Nested(Inspection, allow_none=True)
    edits = fields.List(fields.Nested(Edit))


class Identity(Schema):
    """What a blind review withholds."""

    rank = fields.Integer()
    subject = fields.String(allow_none=True, metadata=about("The name; null once erased."))
    subject_id = fields.Integer(allow_none=True)
    face_id = fields.Integer()
    score = fields.Float(allow_none=True, metadata=about("A similarity, not a probability."))
    scores = fields.Dict(fields.String(), fields.Float())
    stranger_rate = fields.Float(allow_none=True)


class Entry(Schema):
    """A candidate of a case's search."""

    handle = fields.String(metadata=about("Random."))
    label = fields.String(metadata=about("Its letter in the shuffle."))
    erased = fields.Boolean()
    photos = fields.List(fields.String(), metadata=about("Handles."))
    identity = fields.Nested(Identity, allow_none=True, metadata=about("Null until revealed."))


class Noted(Comparison):
    """A comparison as it is on record."""


class Review(Schema):
    """One person's work on a search. Its conclusion is null for who may not see it yet."""

    id = fields.Integer()
    stage = fields.Enum(Stage, by_value=True)
    examiner = fields.Nested(Named)
    created = fields.Float()
    released = fields.Float(allow_none=True)
    locked = fields.Float(allow_none=True)
    blind = fields.Boolean(allow_none=True)
    grade = fields.String(allow_none=True)
    candidate = fields.String(attribute="handle", allow_none=True)
    reasons = fields.String()
    comparisons = fields.Dict(fields.String(), fields.Nested(Noted))


class Filed(Made):
    """A search of a case."""

    gallery = fields.String(allow_none=True)
    standing = fields.Enum(Standing, by_value=True)


class SearchSummary(Filed):
    """Where a search stands."""

    reviewer = fields.Nested(Named, allow_none=True)


class Sheet(Filed):
    """A search, as this account may see it now."""

    notice = fields.String(dump_default=NOTICE)
    due = fields.Enum(Stage, by_value=True, allow_none=True)
    obstacle = fields.String(metadata=about("Why this account may not do the review that is due."))
    unseen = fields.String(metadata=about("A warning, if a candidate's photo is lacking."))
    edits = fields.List(fields.Nested(Edit))
    options = fields.Function(
        lambda sheet: sheet.options and asdict(sheet.options),
        allow_none=True,
        metadata={"type": "object"},
    )
    error = fields.String(allow_none=True)
    digests = fields.Dict(fields.String(), fields.String())
    revealed = fields.Boolean(metadata=about("Whether names, ranks and scores are given."))
    finding = fields.Nested(
        schemas.Finding,
        allow_none=True,
        metadata=about("Its `candidates`, `strangers` and pruning are empty until revealed."),
    )
    candidates = fields.List(fields.Nested(Entry), metadata=about("In a stored random order."))
    reviews = fields.List(fields.Nested(Review))
    outcome = fields.Nested(Review, allow_none=True, metadata=about("The conclusion that stands."))


class Task(Schema):
    """Something that waits for this account."""

    task = fields.String()
    case_id = fields.Integer()
    reference = fields.String()
    since = fields.Float()
    started = fields.Boolean()
    search_id = fields.Integer(allow_none=True)
    probe_id = fields.Integer(allow_none=True)


CasePage = schemas.page_of(Case)
