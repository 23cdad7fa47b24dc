"""Subjects and their metadata."""

import hashlib
import time
from collections.abc import Collection, Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select

from facegallery.core.errors import InvalidInputError
from facegallery.core.limits import MAX_METADATA_FIELDS, MAX_METADATA_LENGTH, MAX_NAME_LENGTH
from facegallery.core.names import clean, field_name
from facegallery.store import bulk
from facegallery.store.database import allocate
from facegallery.store.tables.galleries import faces, subject_fields, subjects

_FOLDED_LENGTH = 200
_BY_FACE = (
    select(faces.c.id, subjects.c.id, subjects.c.name)
    .join_from(faces, subjects)
    .where(faces.c.id.in_(bindparam("faces", expanding=True)))
)


def fold(value: str) -> str:
    """Return what filters compare: free of letter case, and short enough to index."""
    folded = clean(value).casefold()
    return folded if len(folded) <= _FOLDED_LENGTH else hashlib.sha256(folded.encode()).hexdigest()


def objection(name: str, fields: Mapping[str, str]) -> str:
    """Say why a subject cannot have this name or metadata; empty if it can."""
    if not name:
        return "No subject is named for this file."
    if max(len(name), *map(len, fields), 0) > MAX_NAME_LENGTH:
        return f"A subject's or column's name is longer than {MAX_NAME_LENGTH} characters."
    if len(fields) > MAX_METADATA_FIELDS:
        return f"There are more than {MAX_METADATA_FIELDS} metadata columns."
    for key, value in fields.items():
        if len(value) > MAX_METADATA_LENGTH:
            return f"The value of `{key}` is longer than {MAX_METADATA_LENGTH} characters."
    return ""


def ids_of(connection: Connection, gallery_id: int, names: Collection[str]) -> dict[str, int]:
    """Return the ids of those names that the gallery has."""
    rows = select(subjects.c.name, subjects.c.id).where(
        subjects.c.gallery_id == gallery_id, subjects.c.name.in_(names)
    )
    return {name: subject_id for name, subject_id in connection.execute(rows)}  # noqa: C416


def names_of(connection: Connection, subject_ids: Collection[int]) -> dict[int, str]:
    """Return the names of those subjects that still exist."""
    rows = select(subjects.c.id, subjects.c.name).where(subjects.c.id.in_(subject_ids))
    return {subject_id: name for subject_id, name in connection.execute(rows)}  # noqa: C416


def names_by_face(connection: Connection, face_ids: Collection[int]) -> dict[int, tuple[int, str]]:
    """Return the id and name of the subject that each face has now, after any merge."""
    rows = connection.execute(_BY_FACE, {"faces": face_ids})
    return {face_id: (subject_id, name) for face_id, subject_id, name in rows}


def add(connection: Connection, gallery_id: int, names: Sequence[str]) -> dict[str, int]:
    """Create subjects under names that are free. The caller counts them on the gallery."""
    if not names:
        return {}
    ids = dict(zip(names, allocate(connection, subjects, len(names)), strict=True))
    shared = {"gallery_id": gallery_id, "created": time.time()}
    bulk.execute(connection, insert(subjects), shared, id=list(ids.values()), name=list(ids))
    return ids


def fields_of(
    connection: Connection, subject_ids: Collection[int]
) -> dict[int, dict[str, list[str]]]:
    """Return each subject's metadata, with every value that a column was given."""
    found: dict[int, dict[str, list[str]]] = {subject_id: {} for subject_id in subject_ids}
    columns = subject_fields.c
    rows = select(columns.subject_id, columns.key, columns.value)
    for subject_id, key, value in sorted(
        connection.execute(rows.where(columns.subject_id.in_(subject_ids)))
    ):
        found[subject_id].setdefault(key, []).append(value)
    return found


def add_fields(
    connection: Connection, gallery_id: int, values: Iterable[tuple[int, str, str]]
) -> set[int]:
    """Add (subject id, column, value) triples that are new, and return the subjects that gained."""
    wanted = set(values)
    if not wanted:
        return set()
    known = fields_of(connection, {subject_id for subject_id, _, _ in wanted})
    new = [(id_, key, value) for id_, key, value in wanted if value not in known[id_].get(key, ())]
    rows = [
        {"subject_id": id_, "key": key, "value": value, "folded": fold(value)}
        for id_, key, value in sorted(new)
    ]
    if rows:
        connection.execute(insert(subject_fields).values(gallery_id=gallery_id), rows)
    return {id_ for id_, _, _ in new}


def matching(
    connection: Connection,
    gallery_id: int,
    filters: Mapping[str, Sequence[str]],
    *,
    few: bool = False,
) -> list[ColumnElement[bool]]:
    """Return conditions on `faces` that keep those whose subject passes every filter.

    With `few`, they are tested face by face, for a query that has only a few to test.
    """
    conditions: list[ColumnElement[bool]] = []
    for key, values in filters.items():
        in_column = select(subject_fields.c.subject_id).where(
            subject_fields.c.gallery_id == gallery_id, subject_fields.c.key == field_name(key)
        )
        # A misspelt column must not read as "nobody similar".
        if connection.scalar(in_column.limit(1)) is None:
            raise InvalidInputError(f"No subject of this gallery has the column {clean(key)!r}.")
        passing = in_column.where(subject_fields.c.folded.in_([fold(value) for value in values]))
        own = passing.where(subject_fields.c.subject_id == faces.c.subject_id)
        conditions.append(own.exists() if few else faces.c.subject_id.in_(passing))
    return conditions
