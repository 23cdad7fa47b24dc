"""Takes in a batch: stores each original, commits its item, and only then queues the work."""

import math
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from itertools import chain, groupby
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from facegallery.core.batching import batched
from facegallery.core.entries import Entry
from facegallery.core.errors import BusyError, ConflictError, GalleryError, InvalidInputError
from facegallery.core.limits import MAX_OPEN_BATCHES
from facegallery.core.names import clean
from facegallery.core.options import EnrolOptions
from facegallery.core.patience import persist
from facegallery.core.records import Status
from facegallery.core.types import Unavailable
from facegallery.store import audit, bulk, galleries, jobs, subjects
from facegallery.store.files import digest_of
from facegallery.store.items import BATCH, CHUNK, recount, tally
from facegallery.store.jobs import BULK, UNREAD, State
from facegallery.store.store import Store
from facegallery.store.tables.jobs import items
from facegallery.store.tables.jobs import jobs as job_rows

_PHOTOS_IN_CHUNK = 32
# A commit rewrites much of each index that has random keys, however few rows it adds. So the
# commits of a long import grow with it, and those of a short one keep other writers waiting less.
_VECTORS_IN_CHUNK = 4000, 16_000
_VECTOR_DIGEST = 32  # digits; it names no file, and halving it halves two of those indexes
_PHOTOS_IN_SLICE = 16, 128  # the first are few, so that the workers begin soon
_BYTES_IN_SLICE = 32 * 2**20


def submit(
    store: Store,
    actor: str,
    gallery: str,
    entries: Iterable[Entry],
    options: EnrolOptions,
    *,
    source: str,
) -> str:
    """Queue a batch and return its id. From then on, none of it can be lost."""
    intake = Intake(store, actor, gallery, entries, options, source=source)
    intake.run(patience=30)
    return intake.batch_id


class Intake:
    """A batch that exists, and whose source `run` will read. Workers start on it meanwhile.

    `source` is a label for people. With `origin`, which identifies the source, an unfinished
    batch from the same one is taken up instead of starting another.
    """

    def __init__(
        self,
        store: Store,
        actor: str,
        gallery: str,
        entries: Iterable[Entry],
        options: EnrolOptions,
        *,
        source: str,
        origin: str | None = None,
    ) -> None:
        self._store, self._actor = store, actor
        stream = iter(entries)
        # A source that cannot be read at all fails here, and leaves nothing behind.
        first = next(stream, None)
        if first is None:
            raise InvalidInputError("There is nothing to enrol: the source holds no files.")
        self._entries = chain([first], stream)
        self._settled: Counter[int] = Counter()
        self._position = 0
        self._params = {
            "options": asdict(options),
            "source": clean(source),
            "origin": origin and digest_of(origin.encode(errors="backslashreplace")),
            "intake": secrets.token_hex(8),
            "whole": False,  # whether the source was read to its end
        }
        with store.db.write() as connection:
            found = galleries.find(connection, gallery)
            if found is None and not options.dry_run:
                found = galleries.add(connection, actor, gallery)
            self._gallery_id = found.id if found else None
            self.batch_id = self._reopen(connection) or self._open(connection)

    def run(self, patience: float = math.inf) -> None:
        """Read the source to its end. If it breaks off, what was read is still enrolled.

        A full disk or a database that is down is waited for, `patience` seconds at a time.
        """
        error = None
        with self._store.jobs.receiving(self.batch_id):
            try:
                for entries in _slices(self._entries):
                    self._add(entries, patience)
            except ConflictError:
                raise
            except GalleryError as broken:
                error = f"{UNREAD} {broken}"
            persist(partial(self._close, error), patience)

    def _close(self, error: str | None) -> None:
        with self._store.db.write() as connection:
            self._check_mine(connection)
            jobs.change(connection, self.batch_id, params={**self._params, "whole": not error})
            self._store.jobs.resume(connection, self.batch_id, error)

    def _open(self, connection: Connection) -> str:
        if jobs.count_open(connection, BATCH) >= MAX_OPEN_BATCHES:
            raise BusyError(f"{MAX_OPEN_BATCHES} batches are already waiting. Try again later.")
        batch_id = self._store.jobs.create(
            connection,
            BATCH,
            self._actor,
            self._params,
            queue=BULK,
            gallery_id=self._gallery_id,
            state=State.RECEIVING,
        )
        audit.record(
            connection, self._actor, "batch.submit", job=batch_id, gallery=self._gallery_id
        )
        return batch_id

    def _reopen(self, connection: Connection) -> str | None:
        if self._params["origin"] is None:
            return None
        unfinished = select(job_rows.c.id, job_rows.c.params).where(
            job_rows.c.kind == BATCH,
            job_rows.c.gallery_id == self._gallery_id,
            job_rows.c.state != State.DONE,
        )
        for batch_id, params in connection.execute(unfinished).all():
            if all(params[key] == self._params[key] for key in ("origin", "options")):
                self._take_over(connection, batch_id)
                return str(batch_id)
        return None

    def _take_over(self, connection: Connection, batch_id: str) -> None:
        # The source may have been corrected since, so only what was settled is kept.
        mine = items.c.batch_id == batch_id
        connection.execute(delete(job_rows).where(job_rows.c.parent_id == batch_id))
        unsettled = items.c.status.in_([Status.PENDING, Status.REJECTED])
        connection.execute(delete(items).where(mine, unsettled))
        kept = select(items.c.path, items.c.subject, items.c.digest).where(mine)
        self._settled.update(hash(tuple(row)) for row in connection.execute(kept))
        self._position = connection.scalar(select(func.max(items.c.position)).where(mine)) or 0
        recount(connection, batch_id)
        self._store.jobs.receive(
            connection, batch_id, params=self._params, error=None, finished=None
        )
        audit.record(connection, self._actor, "batch.resume", job=batch_id)

    def _check_mine(self, connection: Connection) -> None:
        batch = jobs.get(connection, self.batch_id)
        if batch.params["intake"] != self._params["intake"]:
            raise ConflictError("Another run of the same source has taken this batch over.")
        if batch.state in (State.CANCELLED, State.FAILED):
            raise ConflictError(batch.error or "The batch was cancelled.")

    def _add(self, entries: list[Entry], patience: float) -> None:
        rows, files = [], {}
        for entry in entries:
            row = _row(entry)
            key = hash((row["path"], row["subject"], row["digest"]))
            if self._settled.get(key):
                self._settled[key] -= 1
                continue
            self._position += 1
            row["position"] = self._position
            rows.append(row)
            if row["digest"] and isinstance(entry.content, bytes):
                files[row["digest"]] = entry.content
        if rows:
            persist(partial(self._commit, rows, files), patience)

    def _commit(self, rows: list[dict[str, Any]], files: dict[str, bytes]) -> None:
        self._store.files.put(files)
        first = (items.c.batch_id == self.batch_id, items.c.position == rows[0]["position"])
        with self._store.db.write() as connection, bulk.roomy(connection, len(rows)):
            self._check_mine(connection)
            if connection.scalar(select(items.c.position).where(*first)):
                return  # an earlier try committed, though its connection broke
            self._store.files.confirm(files)
            self._mark_repeats(connection, rows)
            columns = {name: [row[name] for row in rows] for name in rows[0]}
            bulk.execute(connection, insert(items), {"batch_id": self.batch_id}, **columns)
            tally(connection, self.batch_id, Counter(row["status"] for row in rows))
            self._queue(connection, rows)

    def _mark_repeats(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        known = select(items.c.digest, items.c.batch_id).where(
            items.c.digest.in_({row["digest"] for row in rows})
        )
        seen = {digest for digest, batch in connection.execute(known) if batch == self.batch_id}
        for row in rows:
            row["repeat"] = row["digest"] in seen
            seen.add(row["digest"])

    def _queue(self, connection: Connection, rows: list[dict[str, Any]]) -> None:
        work = (row for row in rows if row["status"] == Status.PENDING and not row["repeat"])
        for photos, run in groupby(work, key=lambda row: row["vector"] is None):
            for chunk in batched(run, _PHOTOS_IN_CHUNK if photos else _VECTORS_IN_CHUNK[1]):
                span = {"first": chunk[0]["position"], "last": chunk[-1]["position"]}
                self._store.jobs.create(
                    connection,
                    CHUNK,
                    self._actor,
                    {"batch": self.batch_id, **span},
                    queue=BULK,
                    parent_id=self.batch_id,
                    state=State.WAITING,
                )
        self._store.jobs.receive(connection, self.batch_id)
        self._store.jobs.feed(connection, self.batch_id)


def _row(entry: Entry) -> dict[str, Any]:
    content = entry.content
    reason = subjects.objection(entry.subject, entry.metadata)
    digest = vector = None
    if isinstance(content, Unavailable):
        reason = content.reason
    elif not reason and isinstance(content, bytes):
        digest = digest_of(content)
    elif not reason and not isinstance(content, bytes):
        vector = content.tobytes()
        digest = digest_of(vector)[:_VECTOR_DIGEST]
    return {
        "path": entry.path if entry.path.isprintable() else clean(entry.path),
        "subject": entry.subject,
        "fields": None if reason else dict(entry.metadata) or None,
        "digest": digest,
        "vector": vector,
        "status": Status.REJECTED if reason else Status.PENDING,
        "reason": reason if reason.isprintable() else clean(reason),
    }


def _slices(entries: Iterator[Entry]) -> Iterator[list[Entry]]:
    """Group entries into what one commit takes, and hand over the rest before an error."""
    group: list[Entry] = []
    photos = size = 0
    most, most_photos = _VECTORS_IN_CHUNK[0], _PHOTOS_IN_SLICE[0]
    try:
        for entry in entries:
            group.append(entry)
            if isinstance(entry.content, bytes):
                photos, size = photos + 1, size + len(entry.content)
            elif not isinstance(entry.content, Unavailable):
                size += entry.content.nbytes
            full = photos >= most_photos or len(group) >= most
            if full or size >= _BYTES_IN_SLICE:
                yield group
                most = min(most + len(group) // 8, _VECTORS_IN_CHUNK[1])
                most_photos = min(2 * most_photos, _PHOTOS_IN_SLICE[1])
                group, photos, size = [], 0, 0
    except GalleryError:
        yield group
        raise
    yield group
