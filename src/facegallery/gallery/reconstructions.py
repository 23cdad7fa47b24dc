"""Submits 3D reconstructions, reads their answers, and exports their meshes."""

from dataclasses import asdict, dataclass
from typing import Any, cast

from sqlalchemy import select

from facegallery.core.errors import (
    BusyError,
    ConflictError,
    InvalidInputError,
    LimitError,
    NotFoundError,
)
from facegallery.core.limits import MAX_PHOTO_BYTES, MAX_WAITING_SEARCHES
from facegallery.core.reconstruction import (
    FORMATS,
    KIND,
    MESH,
    OTHER,
    PHOTO,
    TEXTURE,
    Original,
    ShapeOptions,
    ShapeResult,
)
from facegallery.core.records import Kind
from facegallery.gallery.subjects import Record
from facegallery.store import attachments, audit, jobs
from facegallery.store.jobs import SEARCH, State
from facegallery.store.store import Store
from facegallery.store.tables.galleries import faces


@dataclass(frozen=True, slots=True)
class Reconstruction:
    """A reconstruction and, once it is done, what it says of its mesh."""

    id: str
    actor: str
    state: str
    ended: bool
    error: str | None
    created: float
    options: ShapeOptions
    photos: dict[str, dict[str, Any]]  # by role, each an `Original` less its data
    result: ShapeResult | None


def enrolled(store: Store, record: Record) -> Original:
    """Return an enrolled photo, with the very face that was enrolled from it."""
    if record.kind != Kind.PHOTO or record.sighting is None:
        raise InvalidInputError("This record has no photo of a face.")
    data = store.files.read(record.digest)
    return Original(data, None, record.sighting["eyes"], record.gallery_id, record.id)


def original_of(store: Store, earlier: Reconstruction) -> Original:
    """Return the photo that an earlier reconstruction was made from."""
    return Original(attachments.read(store, earlier.id, PHOTO), **earlier.photos[PHOTO])


def submit(
    store: Store, actor: str, photo: Original, options: ShapeOptions, other: Original | None = None
) -> str:
    """Queue a reconstruction and return its id. `other` gives a pose to turn the head to.

    Both photos become files of the job, which is how an erasure finds all that was made of them.
    """
    originals = {PHOTO: photo} | ({} if other is None else {OTHER: other})
    if max(len(it.data) for it in originals.values()) > MAX_PHOTO_BYTES:
        raise LimitError(f"A photo is larger than the limit of {MAX_PHOTO_BYTES // 2**20} MiB.")
    photos = {role: asdict(it) for role, it in originals.items()}
    files = {role: about.pop("data") for role, about in photos.items()}
    face_ids = sorted({it.face_id for it in originals.values() if it.face_id is not None})
    with store.db.read() as connection:
        if jobs.count_open(connection, KIND) >= MAX_WAITING_SEARCHES:
            raise BusyError(f"{MAX_WAITING_SEARCHES} reconstructions are waiting. Try again soon.")
    with attachments.writing(store, files) as (connection, digests):
        still_enrolled = connection.scalars(select(faces.c.id).where(faces.c.id.in_(face_ids)))
        if len(still_enrolled.all()) < len(face_ids):
            raise NotFoundError("The photo has just been erased.")
        params = {"options": asdict(options), "photos": photos}
        job_id = store.jobs.create(
            connection, KIND, actor, params, queue=SEARCH, gallery_id=photo.gallery_id
        )
        attachments.attach(connection, job_id, digests)
        audit.record(connection, actor, KIND, job=job_id, faces=face_ids)
    return job_id


def get(store: Store, job_id: str, *, wait: float = 0) -> Reconstruction:
    """Return a reconstruction as it stands, after waiting at most `wait` seconds for its end."""
    with store.db.read() as connection:
        job = jobs.get(connection, job_id, KIND)
    if wait and not job.ended:
        job = store.jobs.wait(job_id, wait)
    if "photos" not in job.params:
        raise NotFoundError("This reconstruction was erased.")
    return Reconstruction(
        id=job.id,
        actor=job.actor,
        state=job.state,
        ended=job.ended,
        error=job.error,
        created=job.created,
        options=ShapeOptions(**job.params["options"]),
        photos=job.params["photos"],
        result=cast(ShapeResult, job.result) if job.state == State.DONE and job.result else None,
    )


def check_format(name: str) -> None:
    """Refuse a file name whose suffix is no mesh format."""
    _, dot, suffix = name.rpartition(".")
    if not dot or suffix.lower() not in FORMATS:
        raise InvalidInputError(f"The file's name must end in .{', .'.join(FORMATS)}.")


def export(
    store: Store, actor: str, done: Reconstruction, name: str, *, neutral: bool
) -> dict[str, bytes]:
    """Return the mesh as the file `name`, followed by any files that belong beside it."""
    from facegallery.features.shape import mesh

    check_format(name)
    if done.result is None:
        raise ConflictError(done.error or "The reconstruction has not finished.")
    remark = (
        f"An estimate, not a measurement. Millimetres. Made by facegallery with the shape model "
        f"{done.result['model']} ({done.result['credit']}), {done.result['fit']} fit"
        f"{', expression taken out' if neutral else ''}."
    )
    stored = mesh.Mesh.decode(attachments.read(store, done.id, MESH))
    texture = attachments.read(store, done.id, TEXTURE)
    files = mesh.export(stored, texture, name, neutral=neutral, remark=remark)
    with store.db.write() as connection:
        details = {"job": done.id, "format": name.rpartition(".")[2].lower(), "neutral": neutral}
        audit.record(connection, actor, "reconstruction.export", case_id=None, **details)
    return files
