"""Templates, and the log of their changes that indexes follow."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from facegallery.core.batching import batched
from facegallery.core.types import Ids
from facegallery.store import bulk, galleries, lips, marks
from facegallery.store.tables.galleries import faces, fits, removals, templates

_OF_FACES = select(templates.c.face_id, templates.c.data).where(
    templates.c.space == bindparam("space"),
    templates.c.face_id.in_(bindparam("faces", expanding=True)),
)
_OWNERS = select(faces.c.id, faces.c.subject_id).where(
    faces.c.id.in_(bindparam("faces", expanding=True))
)
_GROUP = 10_000  # well under either database's limit on bound values
_FEW = 30_000


def add(
    connection: Connection,
    gallery_id: int,
    revision: int,
    by_face: Iterable[tuple[int, Mapping[str, bytes]]],
    *,
    appended: bool = False,
) -> None:
    """Store each face's templates, given by space.

    `appended` says that the faces are new, and that this revision changes no older one's metadata.
    """
    marks.add(connection, gallery_id, revision, appended=appended)
    shared = {"gallery_id": gallery_id, "revision": revision}
    face_ids: list[int] = []
    spaces: list[str] = []
    data: list[bytes] = []
    for face_id, by_space in by_face:
        face_ids += [face_id] * len(by_space)
        spaces += by_space
        data += by_space.values()
    bulk.execute(connection, insert(templates), shared, face_id=face_ids, space=spaces, data=data)


def remove_faces(connection: Connection, gallery_id: int, face_ids: Collection[int]) -> None:
    """Delete faces with their templates, and log it so that every index drops them."""
    if not face_ids:
        return
    revision = galleries.advance(connection, gallery_id, faces=-len(face_ids))
    for group in batched(face_ids, _GROUP):
        connection.execute(delete(faces).where(faces.c.id.in_(group)))
    _log_removal(connection, gallery_id, revision, face_ids)


def touch(connection: Connection, gallery_id: int, face_ids: Collection[int]) -> None:
    """Log faces as removed and added again, because their subject is now another."""
    if not face_ids:
        return
    revision = galleries.advance(connection, gallery_id)
    _log_removal(connection, gallery_id, revision, face_ids)
    for group in batched(face_ids, _GROUP):
        theirs = update(templates).where(templates.c.face_id.in_(group))
        connection.execute(theirs.values(revision=revision))


def of_faces(connection: Connection, space: str, face_ids: Sequence[int]) -> dict[int, bytes]:
    """Return the templates that these faces have in a space."""
    return {
        row[0]: row[1]
        for group in batched(face_ids, _GROUP)
        for row in connection.execute(_OF_FACES, {"space": space, "faces": group}).all()
    }


def owners(connection: Connection, face_ids: Sequence[int]) -> dict[int, int]:
    """Return the subject of each of these faces that still exists."""
    return {
        row[0]: row[1]
        for group in batched(face_ids, _GROUP)
        for row in connection.execute(_OWNERS, {"faces": group}).all()
    }


def added_since(
    connection: Connection,
    gallery_id: int,
    space: str,
    revision: int,
    part: tuple[int, int] = (0, 1),
) -> Iterator[tuple[Ids, Ids, list[bytes]]]:
    """Yield the face ids, subject ids and templates that are newer than a revision, in groups.

    `part` (i, n) keeps the subjects whose id leaves the remainder i when divided by n.
    """
    newer = (
        select(templates.c.face_id, faces.c.subject_id, templates.c.data)
        .join_from(templates, faces)
        .where(templates.c.gallery_id == gallery_id, templates.c.space == space)
        .where(templates.c.revision > revision, faces.c.subject_id % part[1] == part[0])
    )
    for rows in connection.execute(newer.execution_options(yield_per=_GROUP)).partitions():
        face_ids, subject_ids, data = zip(*rows, strict=True)
        yield np.array(face_ids, np.int64), np.array(subject_ids, np.int64), list(data)


def removed_since(connection: Connection, gallery_id: int, revision: int) -> Ids:
    """Return the faces that were removed after a revision. Drop them before adding newer ones."""
    newer = select(removals.c.face_id).where(
        removals.c.gallery_id == gallery_id, removals.c.revision > revision
    )
    return np.array(connection.scalars(newer).all(), np.int64)


def changes_since(connection: Connection, gallery_id: int, space: str, revision: int) -> int:
    """Count the templates that were added, and the faces that were removed, after a revision."""
    added = select(func.count()).where(
        templates.c.gallery_id == gallery_id,
        templates.c.space == space,
        templates.c.revision > revision,
    )
    removed = select(func.count()).where(
        removals.c.gallery_id == gallery_id, removals.c.revision > revision
    )
    return sum(connection.scalar(query) or 0 for query in (added, removed))


def sample(
    connection: Connection, gallery_id: int, space: str, size: int
) -> tuple[Ids, list[bytes]]:
    """Return the subjects and templates of the faces that `sample_faces` draws."""
    return sample_faces(connection, gallery_id, space, size)[1:]


def sample_faces(
    connection: Connection, gallery_id: int, space: str, size: int
) -> tuple[Ids, Ids, list[bytes]]:
    """Return the ids, subjects and templates of at most `size` faces.

    Taking the lowest digests is as good as drawing at random, and gives the same sample
    in whatever order the photos were enrolled.
    """
    in_space = select(templates.c.face_id).where(templates.c.space == space)
    theirs = in_space.where(templates.c.gallery_id == gallery_id)
    lowest = select(faces.c.id, faces.c.subject_id).order_by(faces.c.digest).limit(size)
    if connection.scalar(theirs.offset(_FEW).limit(1)) is None:
        # Sorting a few is quicker than looking for them among all the faces that are stored.
        lowest = lowest.where(faces.c.id.in_(theirs)).order_by(faces.c.id)
    else:
        has_it = in_space.where(templates.c.face_id == faces.c.id).exists()
        lowest = lowest.where(faces.c.gallery_id == gallery_id, has_it)
    rows = [tuple(row) for row in connection.execute(lowest)]
    face_ids, subject_ids = np.array(rows, np.int64).reshape(-1, 2).T
    data = of_faces(connection, space, face_ids.tolist())
    return face_ids, subject_ids, [data[face_id] for face_id, _ in rows]


def stack(data: Sequence[bytes], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return one or more templates of one length as the rows of a read-only array."""
    return np.frombuffer(b"".join(data), dtype).reshape(len(data), -1)


def _log_removal(
    connection: Connection, gallery_id: int, revision: int, face_ids: Collection[int]
) -> None:
    shared = {"gallery_id": gallery_id, "revision": revision}
    bulk.execute(connection, insert(removals), shared, face_id=list(face_ids))
    marks.add(connection, gallery_id, revision)
    # A face can be rebuilt from statistics that were fitted on it.
    connection.execute(delete(fits).where(fits.c.gallery_id == gallery_id))
    lips.forget(connection, face_ids)
