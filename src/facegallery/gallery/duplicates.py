"""Proposals that two subjects may be one person. Only a person merges them."""

from dataclasses import dataclass

from facegallery.core.errors import InvalidInputError, NotFoundError
from facegallery.gallery.subjects import Subject, load
from facegallery.store import audit, galleries, jobs, passes, subjects
from facegallery.store.passes import DUPLICATES
from facegallery.store.store import Store


@dataclass(frozen=True, slots=True)
class Proposal:
    """Two subjects, and the face of each that is most like the other."""

    subjects: tuple[Subject, Subject]
    face_ids: tuple[int, int]
    score: float


@dataclass(frozen=True, slots=True)
class Report:
    """The newest look for duplicates in a gallery."""

    id: str
    state: str
    ended: bool
    error: str | None
    created: float
    done: int  # faces
    total: int
    capped: bool  # more pairs were found than are kept; settle these and look again
    proposals: list[Proposal]  # most alike first, less those merged or kept apart since


def start(store: Store, actor: str, gallery_id: int) -> str:
    """Queue a look for duplicates, unless one is running, and return its id."""
    with store.db.write() as connection:
        galleries.get(connection, gallery_id)
        before = passes.latest(connection, DUPLICATES, gallery_id)
        if before is not None and not before.ended:
            return before.id
        job_id = passes.start(store.jobs, connection, DUPLICATES, actor, gallery_id, {})
        jobs.change(connection, job_id, params={"apart": before.params["apart"] if before else []})
        audit.record(connection, actor, "duplicates.find", job=job_id, gallery=gallery_id)
    return job_id


def latest(store: Store, gallery_id: int) -> Report | None:
    """Return the newest report, or None if nobody has looked yet."""
    with store.db.read() as connection:
        job = passes.latest(connection, DUPLICATES, gallery_id)
        if job is None:
            return None
        pairs = job.result.get("pairs", [])
        owners = subjects.names_by_face(connection, [face for _, *two in pairs for face in two])
        people = load(connection, {subject_id for subject_id, _ in owners.values()})
    settled = {frozenset(pair) for pair in job.params["apart"]}
    proposals = []
    for score, one, other in pairs:
        both = [owners[face][0] for face in (one, other) if face in owners]
        if len(set(both)) == 2 and frozenset(both) not in settled:
            settled.add(frozenset(both))
            proposals.append(Proposal((people[both[0]], people[both[1]]), (one, other), score))
    return Report(
        id=job.id,
        state=job.state,
        ended=job.ended,
        error=job.error,
        created=job.created,
        done=job.result["done"],
        total=job.result["total"],
        capped=job.result.get("capped", False),
        proposals=proposals,
    )


def keep_apart(store: Store, actor: str, gallery_id: int, one: int, other: int) -> None:
    """Record that two subjects are different people, so that they are not proposed again."""
    with store.db.write() as connection:
        job = passes.latest(connection, DUPLICATES, gallery_id)
        if job is None:
            raise NotFoundError("Nobody has looked for duplicates in this gallery.")
        if [it.gallery_id for it in load(connection, {one, other}).values()] != [gallery_id] * 2:
            raise InvalidInputError(
                "Only two different subjects of this gallery can be kept apart."
            )
        jobs.change(connection, job.id, params={"apart": [*job.params["apart"], [one, other]]})
        audit.record(connection, actor, "duplicates.keep_apart", subjects=[one, other])
