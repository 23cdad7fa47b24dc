"""Browses subjects and their photos, edits their metadata and merges them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select, update

from facegallery.core.errors import ConflictError, InvalidInputError, NotFoundError
from facegallery.core.names import clean, field_name
from facegallery.core.records import Sighting
from facegallery.gallery.paging import PAGE_SIZE, Page, cut, fetch_size
from facegallery.store import audit, galleries, holds, subjects, templates
from facegallery.store.store import Store
from facegallery.store.tables.cases import case_candidates
from facegallery.store.tables.galleries import faces, subject_fields
from facegallery.store.tables.galleries import subjects as subject_rows


@dataclass(frozen=True, slots=True)
class Record:
    """An enrolled face, lip close-up or imported vector: a row of the faces table."""

    id: int
    gallery_id: int
    subject_id: int
    kind: str
    digest: str
    path: str
    sighting: Sighting | None
    created: float


@dataclass(frozen=True, slots=True)
class Subject:
    """A person, with all that is enrolled of them."""

    id: int
    gallery_id: int
    name: str
    created: float
    metadata: dict[str, list[str]]
    records: list[Record]


def page(
    store: Store,
    gallery_id: int,
    *,
    starting: str = "",
    after: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[Subject]:
    """List a gallery's subjects by name, or only those whose name starts with this text."""
    name = subject_rows.c.name
    query = select(subject_rows.c.id).where(subject_rows.c.gallery_id == gallery_id)
    if prefix := clean(starting):
        query = query.where(name >= prefix, name < prefix + "\U0010ffff")
    if after is not None:
        query = query.where(name > clean(after))
    with store.db.read() as connection:
        ids = connection.scalars(query.order_by(name).limit(fetch_size(limit))).all()
        found = load(connection, ids)
    return cut([found[id_] for id_ in ids], limit, lambda subject: subject.name)


def get(store: Store, subject_id: int) -> Subject:
    """Return the subject with this id."""
    with store.db.read() as connection:
        return _one(connection, subject_id)


def named(store: Store, gallery: str, name: str) -> Subject:
    """Return the subject with this name."""
    with store.db.read() as connection:
        gallery_id = galleries.named(connection, gallery).id
        for subject_id in subjects.ids_of(connection, gallery_id, [clean(name)]).values():
            return _one(connection, subject_id)
    raise NotFoundError(f"The gallery {gallery!r} has no subject named {clean(name)!r}.")


def record(store: Store, face_id: int) -> Record:
    """Return one enrolled record."""
    with store.db.read() as connection:
        row = connection.execute(select(faces).where(faces.c.id == face_id)).first()
    if row is None:
        raise NotFoundError("There is no such photo; it may have been erased.")
    return Record(*row)


def load(connection: Connection, subject_ids: Collection[int]) -> dict[int, Subject]:
    """Return those of the subjects that exist, by id."""
    fields = subjects.fields_of(connection, subject_ids)
    rows = connection.execute(select(subject_rows).where(subject_rows.c.id.in_(subject_ids)))
    found = {
        row.id: Subject(row.id, row.gallery_id, row.name, row.created, fields[row.id], [])
        for row in rows
    }
    theirs = select(faces).where(faces.c.subject_id.in_(subject_ids)).order_by(faces.c.id)
    for row in connection.execute(theirs):
        found[row.subject_id].records.append(Record(*row))
    return found


def set_metadata(
    store: Store, actor: str, subject_id: int, metadata: Mapping[str, Sequence[str]]
) -> Subject:
    """Replace a subject's metadata."""
    pairs = [(field_name(key), clean(value)) for key in metadata for value in metadata[key]]
    with store.db.write() as connection:
        subject = _one(connection, subject_id)
        longest = dict(sorted(pairs, key=lambda pair: len(pair[1])))
        if objection := subjects.objection(subject.name, longest):
            raise InvalidInputError(objection)
        connection.execute(delete(subject_fields).where(subject_fields.c.subject_id == subject_id))
        triples = [(subject_id, key, value) for key, value in pairs if key and value]
        subjects.add_fields(connection, subject.gallery_id, triples)
        galleries.advance(connection, subject.gallery_id)
        audit.record(connection, actor, "subject.change", subject=subject_id)
        return _one(connection, subject_id)


def merge(store: Store, actor: str, source_id: int, target_id: int) -> Subject:
    """Give one subject's photos and metadata to another, and delete the first."""
    with store.db.write() as connection:
        absorb(connection, actor, source_id, target_id)
        return _one(connection, target_id)


def absorb(connection: Connection, actor: str, source_id: int, target_id: int) -> None:
    """Do a `merge` inside a write. The lost name stays as the metadata `merged from`."""
    source, target = _one(connection, source_id), _one(connection, target_id)
    if source.id == target.id or source.gallery_id != target.gallery_id:
        raise ConflictError("Only two different subjects of one gallery can be merged.")
    shared = {it.digest for it in target.records}
    twice = [it.id for it in source.records if it.digest in shared]
    templates.remove_faces(connection, source.gallery_id, twice)
    moved = update(faces).where(faces.c.subject_id == source.id).values(subject_id=target.id)
    connection.execute(moved)
    # A case may know its candidate by a face that was just dropped.
    listed = update(case_candidates).where(case_candidates.c.subject_id == source.id)
    connection.execute(listed.values(subject_id=target.id))
    pairs = [(key, value) for key, values in source.metadata.items() for value in values]
    pairs.append(("merged from", source.name))
    subjects.add_fields(connection, target.gallery_id, [(target.id, *pair) for pair in pairs])
    connection.execute(delete(subject_rows).where(subject_rows.c.id == source.id))
    holds.follow_merge(connection, source.id, target.id)
    galleries.advance(connection, source.gallery_id, subjects=-1)
    templates.touch(connection, source.gallery_id, [it.id for it in source.records])
    audit.record(connection, actor, "subject.merge", subject=source.id, into=target.id)


def _one(connection: Connection, subject_id: int) -> Subject:
    for subject in load(connection, [subject_id]).values():
        return subject
    raise NotFoundError("There is no such subject; it may have been erased.")
