"""A case's searches: submits them, shuffles their candidates, and knows where each stands.

Nothing here hides anything. What a person is shown comes from `sheets`.
"""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert, select, update

from facegallery.core.casework import Mark, Stage
from facegallery.core.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from facegallery.core.limits import MAX_PROBE_PHOTOS
from facegallery.core.names import clean
from facegallery.core.options import SearchOptions
from facegallery.gallery import searches
from facegallery.gallery.access import Account
from facegallery.gallery.cases import files, probes
from facegallery.gallery.cases.files import Named
from facegallery.gallery.cases.probes import Edit
from facegallery.store import jobs
from facegallery.store.database import allocate
from facegallery.store.store import Store
from facegallery.store.tables.cases import (
    case_candidates,
    case_jobs,
    case_reviews,
    case_search_edits,
    case_searches,
)
from facegallery.store.tables.jobs import jobs as job_rows


class Standing(StrEnum):
    """Where a search stands. None of these tells what anybody concluded."""

    SEARCHING = "searching"
    FIRST = "awaiting review"
    VERIFICATION = "awaiting verification"
    SETTLEMENT = "awaiting settlement"
    VERIFIED = "verified"
    SETTLED = "settled"
    FRUITLESS = "no candidates"
    FAILED = "not searched"  # it failed, or its probe was refused, so it rules nobody out
    ERASED = "erased"  # with its gallery, before the reviews were done


_DUE = {Standing[stage.name]: stage for stage in Stage}


@dataclass(frozen=True, slots=True)
class Comparison:
    """What one reviewer noted of one candidate."""

    checklist: dict[str, str]
    marks: list[Mark]
    notes: str


@dataclass(frozen=True, slots=True)
class Review:
    """One person's work on a search, and once it is locked their conclusion."""

    id: int
    stage: Stage
    examiner: Named
    created: float
    released: float | None
    locked: float | None
    blind: bool | None
    grade: str | None
    handle: str | None
    reasons: str
    comparisons: dict[str, Comparison]  # by candidate; filled in by `sheets`


@dataclass(frozen=True, slots=True)
class Lineup:
    """A search of a case."""

    id: int
    case_id: int
    job_id: str
    gallery_id: int
    created_by: Named
    created: float
    standing: Standing
    reviews: list[Review]

    @property
    def due(self) -> Stage | None:
        """The review that it waits for."""
        return _DUE.get(self.standing)

    @property
    def final(self) -> bool:
        """Whether no review of it is still to come."""
        return self.due is None and self.standing is not Standing.SEARCHING

    @property
    def open_review(self) -> Review | None:
        """The review that somebody is working on."""
        unfinished = (it for it in self.reviews if not (it.locked or it.released))
        return next(unfinished, None) if self.due else None

    def review_of(self, account: Account) -> Review | None:
        """Return the review that this person holds or has locked."""
        theirs = (it for it in self.reviews if it.examiner.id == account.id and not it.released)
        return next(theirs, None)

    def lists_to(self, account: Account) -> bool:
        """Say whether this person may see the candidates' faces."""
        return self.final or self.review_of(account) is not None


def submit(
    store: Store,
    account: Account,
    case_id: int,
    edit_ids: Sequence[int],
    gallery: str,
    options: SearchOptions,
    *,
    mask: bytes | None = None,
) -> int:
    """Search for an assessed edit, or for several of one person pooled. Returns the id."""
    edit_ids = list(dict.fromkeys(edit_ids))
    if not 0 < len(edit_ids) <= MAX_PROBE_PHOTOS:
        raise InvalidInputError(f"A search takes from 1 to {MAX_PROBE_PHOTOS} edits of probes.")

    def permitted(connection: Connection) -> int:
        for it in files.load_for_work(connection, account, case_id).galleries:
            if it.name == clean(gallery):
                return it.id
        raise ForbiddenError("This case is not permitted to search that gallery.")

    with store.db.read() as connection:
        permitted(connection)
        edits = [probes.load_edit(connection, case_id, edit_id) for edit_id in edit_ids]
        options = _aimed(connection, case_id, edits, options, masked=mask is not None)
    made: list[int] = []

    def link(connection: Connection, job_id: str) -> None:
        if not all(probes.load_edit(connection, case_id, it).original for it in edit_ids):
            raise ConflictError("The photo has just been erased.")
        made.extend(allocate(connection, case_searches))
        row = {"id": made[0], "case_id": case_id, "job_id": job_id, "shuffled": False}
        row |= {"gallery_id": permitted(connection), **files.stamp(account)}
        connection.execute(insert(case_searches), row)
        connection.execute(insert(case_jobs), {"job_id": job_id, "case_id": case_id})
        pairs = [{"position": place, "edit_id": id_} for place, id_ in enumerate(edit_ids)]
        connection.execute(insert(case_search_edits).values(search_id=made[0]), pairs)

    photos = [store.files.read(edit.original or "") for edit in edits]
    searches.submit(
        store, account.actor, gallery, photos, options, mask=mask, case_id=case_id, link=link
    )
    return made[0]


def catch_up(store: Store) -> None:
    """Shuffle the searches that have ended, and close those with nothing to review."""
    columns = case_searches.c
    behind = (
        select(columns.id, columns.job_id, columns.created_by, job_rows.c.state)
        .outerjoin_from(case_searches, job_rows, job_rows.c.id == columns.job_id)
        .where(
            columns.closed.is_(None),
            job_rows.c.id.is_(None) | (~columns.shuffled & job_rows.c.state.in_(jobs.ENDED)),
        )
    )
    with store.db.read() as connection:
        if connection.execute(behind.limit(1)).first() is None:
            return
    with store.db.write() as connection:
        for row in connection.execute(behind).all():
            values: dict[str, Any] = {"shuffled": True}
            if row.state == jobs.State.DONE and _shuffle(connection, row.id, row.job_id):
                begin(connection, row.id, Stage.FIRST, row.created_by)
            else:
                values["closed"] = time.time()
            connection.execute(update(case_searches).where(columns.id == row.id).values(values))


def begin(connection: Connection, search_id: int, stage: Stage, user_id: int) -> int:
    """Give a person a review, and return its id."""
    review_id = allocate(connection, case_reviews)[0]
    row = {"id": review_id, "search_id": search_id, "stage": stage, "user_id": user_id}
    connection.execute(insert(case_reviews), {**row, "created": time.time()})
    return review_id


def find(connection: Connection, *which: ColumnElement[bool]) -> list[Lineup]:
    """List searches, oldest first, for a caller that has checked access."""
    query = select(case_searches, job_rows.c.state).where(*which).order_by(case_searches.c.id)
    query = query.outerjoin_from(case_searches, job_rows, job_rows.c.id == case_searches.c.job_id)
    found = []
    for row in connection.execute(query).all():
        reviews = _reviews(connection, row.id)
        standing = _standing(reviews, shuffled=row.shuffled, erased=row.state is None)
        if standing is Standing.FRUITLESS and _failed(jobs.get(connection, row.job_id)):
            standing = Standing.FAILED
        by = files.person(connection, row.created_by)
        ids = row.id, row.case_id, row.job_id, row.gallery_id
        found.append(Lineup(*ids, by, row.created, standing, reviews))
    return found


def load(connection: Connection, case_id: int, search_id: int) -> Lineup:
    """Return one search, for a caller that has checked access."""
    columns = case_searches.c
    for lineup in find(connection, columns.case_id == case_id, columns.id == search_id):
        return lineup
    raise NotFoundError("This case has no such search.")


def edits_of(connection: Connection, lineup: Lineup) -> list[Edit]:
    """Return what was searched for."""
    columns = case_search_edits.c
    ids = select(columns.edit_id).where(columns.search_id == lineup.id).order_by(columns.position)
    return [
        probes.load_edit(connection, lineup.case_id, it) for it in connection.scalars(ids).all()
    ]


def _aimed(
    connection: Connection, case_id: int, edits: list[Edit], options: SearchOptions, *, masked: bool
) -> SearchOptions:
    """Return options under which the search reads just the faces that were assessed."""
    for edit in edits:
        if not edit.searchable:
            unfit = "It was recorded as unsuitable, so it is not searched."
            early = "Record the probe's suitability before you search."
            raise ConflictError(edit.error or (unfit if edit.suitability else early))
        if edit.sighting is None and not options.method.startswith("lips"):
            raise InvalidInputError("A photo with no face can be searched only by its lips.")
    if len(edits) == 1:
        face, eyes, sighting = edits[0].face, edits[0].eyes, edits[0].sighting
        # Another repair than the inspection's can find other faces, and so number them otherwise.
        if face and sighting and (masked or options.deocclude == "off"):
            face, eyes = None, sighting["eyes"]
        return replace(options, face=str(face) if face else None, eyes=eyes, same_person=False)
    for edit in edits:
        inspection = probes.load(connection, case_id, edit.probe_id).inspection
        wanted = [edit.face] if edit.sighting else []
        if inspection is None or inspection["prominent"] != wanted:
            raise InvalidInputError(
                "Only a photo's one prominent face, as it was detected, can be pooled with others."
            )
    return replace(options, face=None, eyes=None, same_person=True)


def _shuffle(connection: Connection, search_id: int, job_id: str) -> bool:
    # A case searches for one person, whose finding follows any refusals of pooled photos.
    candidates = jobs.get(connection, job_id).result["findings"][-1]["candidates"]
    ranked = list(enumerate(candidates, 1))
    secrets.SystemRandom().shuffle(ranked)
    rows = [
        {"handle": secrets.token_hex(12), "secret": secrets.token_hex(16), "place": place}
        | {"rank": rank, "face_id": it["face_id"], "subject_id": it["subject_id"]}
        for place, (rank, it) in enumerate(ranked)
    ]
    if rows:
        connection.execute(insert(case_candidates).values(search_id=search_id), rows)
    return bool(rows)


def _failed(job: jobs.Job) -> bool:
    return job.state != jobs.State.DONE or job.result["findings"][-1]["status"] == "refused"


def _reviews(connection: Connection, search_id: int) -> list[Review]:
    query = select(case_reviews).where(case_reviews.c.search_id == search_id).order_by("id")
    found = []
    for row in connection.execute(query).all():
        values: dict[str, Any] = row._asdict() | {"stage": Stage(row.stage), "comparisons": {}}
        del values["search_id"]
        found.append(Review(examiner=files.person(connection, values.pop("user_id")), **values))
    return found


def _standing(reviews: list[Review], *, shuffled: bool, erased: bool) -> Standing:
    said = [(it.grade, it.handle) for it in reviews if it.locked]
    if len(said) == len(Stage):
        return Standing.SETTLED
    if len(said) == 2 and said[0] == said[1]:
        return Standing.VERIFIED
    if erased:
        return Standing.ERASED
    if not reviews:
        return Standing.FRUITLESS if shuffled else Standing.SEARCHING
    return list(_DUE)[len(said)]
