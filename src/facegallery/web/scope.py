"""Finds what an address names. What the account may not reach is answered as missing."""

from facegallery.core.errors import ForbiddenError, NotFoundError
from facegallery.core.names import clean
from facegallery.gallery import batches, galleries, searches, subjects, tokens
from facegallery.gallery.access import Role
from facegallery.store import galleries as gallery_rows
from facegallery.store import jobs
from facegallery.store.galleries import Gallery
from facegallery.web.context import account, store


def every_gallery() -> list[Gallery]:
    """List the galleries that the account reaches, by name."""
    return [it for it in galleries.every(store()) if account().reaches(it.id)]


def gallery(gallery_id: int | None) -> Gallery:
    """Return a gallery by its id."""
    _check(gallery_id, "gallery")
    with store().db.read() as connection:
        return gallery_rows.get(connection, gallery_id)


def gallery_named(name: str) -> Gallery:
    """Return a gallery by its name."""
    for found in every_gallery():
        if found.name == clean(name):
            return found
    raise NotFoundError(f"There is no gallery named {clean(name)!r} that this account may use.")


def gallery_name(name: str) -> str:
    """Pass a name to a service that may create its gallery, as only unlimited accounts may."""
    return name if account().reaches(None) else gallery_named(name).name


def subject(subject_id: int) -> subjects.Subject:
    """Return a subject."""
    found = subjects.get(store(), subject_id)
    _check(found.gallery_id, "subject")
    return found


def record(face_id: int) -> subjects.Record:
    """Return an enrolled photo, lip close-up or vector."""
    found = subjects.record(store(), face_id)
    _check(found.gallery_id, "photo")
    return found


def batch(batch_id: str) -> batches.Batch:
    """Return a batch."""
    found = batches.get(store(), batch_id)
    _check(found.gallery_id, "batch")
    return found


def job(job_id: str, kind: str | None = None) -> jobs.Job:
    """Return a job. Its `result` is not for everybody who may know its state."""
    with store().db.read() as connection:
        found = jobs.get(connection, job_id, kind)
    if found.gallery_id is not None or not tokens.is_own(store(), account(), found.actor):
        _check(found.gallery_id, kind or "job")
    return found


def search(search_id: str, *, wait: float = 0) -> searches.Search:
    """Return a search outside any case, to who made it or to a supervisor."""
    found = searches.get(store(), search_id)
    _check(found.gallery_id, "search")
    if found.case_id is not None:
        raise ForbiddenError("This search belongs to a case, and is shown only there.")
    check_maker(found.actor, "search")
    return searches.get(store(), search_id, wait=wait) if wait and not found.ended else found


def check_maker(actor: str, what: str) -> None:
    """Refuse what this actor made to anybody else, but for supervisors."""
    if not (account().holds(Role.SUPERVISOR) or tokens.is_own(store(), account(), actor)):
        raise ForbiddenError(f"A {what} is shown only to who made it, and to supervisors.")


def _check(gallery_id: int | None, what: str) -> None:
    if not account().reaches(gallery_id):
        raise NotFoundError(f"There is no such {what} that this account may use.")
