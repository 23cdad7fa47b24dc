"""Jobs and their leases. The broker only carries hints; these rows say what must be done.

A job goes queued, running, then done or failed. A parent is receiving while its chunks are
added and waiting while they run, a few at a time; then it is queued for its own last step.
"""

import secrets
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from facegallery.core.errors import NotFoundError
from facegallery.core.limits import LEASE_SECONDS
from facegallery.core.patience import Repeater, persist
from facegallery.core.protocols import JobQueue
from facegallery.store.database import Database, after_commit
from facegallery.store.tables.jobs import jobs

BULK, SEARCH = "bulk", "search"
UNREAD = "The source was not read to its end."
_MAX_ATTEMPTS = 4


class State(StrEnum):
    """Where a job stands."""

    RECEIVING = "receiving"
    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


ENDED = (State.DONE, State.FAILED, State.CANCELLED)
OPEN = tuple(state for state in State if state not in ENDED)
_SENT = (State.QUEUED, State.RUNNING)


class JobGoneError(Exception):
    """The job was finished, cancelled or erased meanwhile, so this write must roll back."""


@dataclass(frozen=True, slots=True)
class Job:
    """A row of the jobs table."""

    id: str
    kind: str
    queue: str
    state: str
    gallery_id: int | None
    parent_id: str | None
    actor: str
    params: dict[str, Any]
    result: dict[str, Any]
    error: str | None
    attempts: int
    deadline: float
    created: float
    finished: float | None

    @property
    def ended(self) -> bool:
        """Whether nothing more will happen to it unless somebody resumes it."""
        return self.state in ENDED


_GET = select(jobs).where(jobs.c.id == bindparam("job"))
_SET = update(jobs).where(jobs.c.id == bindparam("job"))
_IF_RUNNING = (jobs.c.id == bindparam("job"), jobs.c.state == State.RUNNING)
_END = update(jobs).where(*_IF_RUNNING)
_END_CHUNK = delete(jobs).where(*_IF_RUNNING)
_CLAIM = (
    _SET.where(jobs.c.state == State.QUEUED)
    .values(state=State.RUNNING, attempts=jobs.c.attempts + 1, deadline=bindparam("until"))
    .returning(jobs)
)
_CHUNKS_SENT = select(func.count()).where(
    jobs.c.parent_id == bindparam("job"), jobs.c.state.in_(_SENT)
)
_CHUNKS_NEXT = (
    select(jobs.c.id)
    .where(jobs.c.parent_id == bindparam("job"), jobs.c.state == State.WAITING)
    .order_by(jobs.c.created)
    .limit(bindparam("room"))
)


def get(connection: Connection, job_id: str, kind: str | None = None) -> Job:
    """Return a job, which must be of this kind if one is given."""
    row = connection.execute(_GET, {"job": job_id}).first() if job_id.isalnum() else None
    if row is None or kind not in (None, row.kind):
        raise NotFoundError(f"There is no such {kind or 'job'}.")
    return Job(*row)


def change(connection: Connection, job_id: str, **values: Any) -> None:
    """Set columns of a job."""
    connection.execute(_SET, {"job": job_id, **values})


def count_open(connection: Connection, kind: str) -> int:
    """Count the jobs of a kind that have not ended."""
    # The concatenation keeps the planner on the index of states, where open jobs are few.
    open_ = select(func.count()).where(jobs.c.state.in_(OPEN), jobs.c.kind + "" == kind)
    return connection.scalar(open_) or 0


class Jobs:
    """Moves jobs between their states, and sends each after the commit that queues it."""

    def __init__(
        self, database: Database, queue: JobQueue, window: int, lease: float = LEASE_SECONDS
    ) -> None:
        self._database = database
        self.queue = queue
        self.window = window  # chunks of one parent that are sent at a time
        self.lease = lease  # seconds of silence after which a worker is taken for dead
        self._resend, self._receive = lease / 4, lease * 2
        self.awaited: frozenset[str] = frozenset()  # what a command's own sweeper looks after

    def create(
        self,
        connection: Connection,
        kind: str,
        actor: str,
        params: Mapping[str, Any],
        *,
        queue: str,
        gallery_id: int | None = None,
        parent_id: str | None = None,
        state: State = State.QUEUED,
    ) -> str:
        """Add a job. A parent starts as RECEIVING, and its chunks as WAITING."""
        job_id, now = secrets.token_hex(8), time.time()
        patience = self._receive if state is State.RECEIVING else self._resend
        row = {"id": job_id, "kind": kind, "queue": queue, "state": state, "actor": actor}
        owners = {"gallery_id": gallery_id, "parent_id": parent_id}
        times = {"attempts": 0, "deadline": now + patience, "created": now}
        connection.execute(insert(jobs), {**row, **owners, **times, "params": params, "result": {}})
        if state is State.QUEUED:
            after_commit(connection, partial(self.queue.send, job_id, queue))
        return job_id

    def claim(self, job_id: str) -> Job | None:
        """Take the lease of a queued job; None if this message is a repeat."""
        with self._database.write() as connection:
            until = time.time() + self.lease
            row = connection.execute(_CLAIM, {"job": job_id, "until": until}).first()
        return None if row is None else Job(**row._asdict())

    def renew(self, job_ids: Collection[str]) -> None:
        """Extend the leases of jobs that are still being worked on."""
        with self._database.write() as connection:
            mine = update(jobs).where(jobs.c.id.in_(job_ids), jobs.c.state == State.RUNNING)
            connection.execute(mine.values(deadline=time.time() + self.lease))

    def finish(
        self, connection: Connection, job: Job, result: Mapping[str, Any] | None = None
    ) -> None:
        """End a job in the write that holds its effects, so that they happen exactly once."""
        if job.parent_id is not None:
            ended = connection.execute(_END_CHUNK, {"job": job.id})
        else:
            # A parent whose source broke off has kept that error until now.
            values = {"state": State.FAILED if job.error else State.DONE, "finished": time.time()}
            kept = {} if result is None else {"result": result}
            ended = connection.execute(_END, {"job": job.id, **values, **kept})
        if not ended.rowcount:
            raise JobGoneError
        if job.parent_id is not None:
            self.feed(connection, job.parent_id)

    def postpone(self, job: Job) -> None:
        """Give a job back for the sweeper to send again, without counting this attempt."""
        values = {"attempts": job.attempts - 1, "deadline": time.time() + self._resend}
        with self._database.write() as connection:
            connection.execute(_END, {"job": job.id, "state": State.QUEUED, **values})

    def stop(
        self, connection: Connection, job_id: str, state: State, error: str | None = None
    ) -> None:
        """End an open job as FAILED or CANCELLED. Its chunks are kept for `resume`."""
        ending = _SET.where(jobs.c.state.in_(OPEN)).values(
            state=state, finished=time.time(), error=func.coalesce(error, jobs.c.error)
        )
        connection.execute(ending, {"job": job_id})
        self._recall(connection, job_id)

    def resume(self, connection: Connection, job_id: str, error: str | None = None) -> None:
        """Let a parent run to its end; with `error`, that end is a failure."""
        change(connection, job_id, state=State.WAITING, error=error, finished=None, attempts=0)
        self.feed(connection, job_id)

    def receive(self, connection: Connection, job_id: str, **values: Any) -> None:
        """Note that a parent's chunks are still being added."""
        deadline = time.time() + self._receive
        change(connection, job_id, state=State.RECEIVING, deadline=deadline, **values)

    @contextmanager
    def receiving(self, job_id: str) -> Iterator[None]:
        """Tell the sweepers that a parent's source is still being read, however slowly."""

        def renew() -> None:
            mine = _SET.where(jobs.c.state == State.RECEIVING)
            with self._database.write() as connection:
                connection.execute(mine, {"job": job_id, "deadline": time.time() + self._receive})

        renewing = Repeater(self.lease / 8, renew)
        try:
            yield
        finally:
            renewing.stop()

    def feed(self, connection: Connection, parent_id: str) -> None:
        """Send a parent's next chunks, or the parent itself once they are all done."""
        parent = get(connection, parent_id)
        if parent.state not in (State.RECEIVING, State.WAITING):
            return
        sent = connection.scalar(_CHUNKS_SENT, {"job": parent_id}) or 0
        room = {"job": parent_id, "room": max(0, self.window - sent)}
        chunks = connection.scalars(_CHUNKS_NEXT, room).all()
        for chunk_id in chunks:
            self._enqueue(connection, chunk_id, parent.queue)
        if not (sent or chunks) and parent.state == State.WAITING:
            self._enqueue(connection, parent_id, parent.queue)

    def sweep(self, only: Collection[str] | None = None, *, fresh: bool = False) -> None:
        """Send again what a dead worker or the broker lost.

        `only` limits it to these jobs and their chunks. `fresh` says that the broker has just
        started, so that no queued job has a message.
        """
        now = time.time()
        sent = select(jobs.c.id, jobs.c.queue, jobs.c.state, jobs.c.deadline).where(
            jobs.c.state.in_([State.RECEIVING, *_SENT])
        )
        if only is not None:
            sent = sent.where(jobs.c.id.in_(only) | jobs.c.parent_id.in_(only))
        with self._database.read() as connection:
            rows = connection.execute(sent).all()
        late = [it for it in rows if it.deadline < now or (fresh and it.state == State.QUEUED)]
        queued = Counter(row.queue for row in rows if row.state == State.QUEUED)
        messages = {queue: self.queue.length(queue) for queue in {row.queue for row in late}}
        # While a queue holds messages, a queued job's own may be among them. But a queue that
        # is never empty must not hide a loss for ever.
        lost = [
            row
            for row in late
            if row.state != State.QUEUED
            or not messages[row.queue]
            or (messages[row.queue] < queued[row.queue] and row.deadline < now - self.lease)
        ]
        if lost:
            with self._database.write() as connection:
                unchanged = set(connection.execute(sent))
                for row in lost:
                    if row in unchanged:
                        self._recover(connection, get(connection, row.id))

    def wait(self, job_id: str, timeout: float) -> Job:
        """Return the job once it has ended, or as it stands after `timeout` seconds."""
        start = time.monotonic()
        self.awaited = frozenset([job_id])
        while True:
            seen = self._database.commits
            job = persist(partial(self._look, job_id), start + timeout - time.monotonic())
            waited = time.monotonic() - start
            if job.ended or waited >= timeout:
                return job
            # Another process gives no signal, so ask at a tenth of the time waited so far.
            pause = max(waited / 10, 0.05 if self._database.embedded else 0.005)
            self._database.await_commit(seen, min(pause, 0.25, timeout - waited))

    def _look(self, job_id: str) -> Job:
        with self._database.read() as connection:
            return get(connection, job_id)

    def _recover(self, connection: Connection, job: Job) -> None:
        if job.state == State.RECEIVING:
            self.resume(connection, job.id, f"{UNREAD} Submit it again.")
        elif job.state == State.RUNNING and job.attempts >= _MAX_ATTEMPTS:
            error = f"Its worker stopped without an answer {job.attempts} times."
            self.stop(connection, job.parent_id or job.id, State.FAILED, error)
        elif job.state in _SENT:
            self._enqueue(connection, job.id, job.queue)

    def _enqueue(self, connection: Connection, job_id: str, queue: str) -> None:
        change(connection, job_id, state=State.QUEUED, deadline=time.time() + self._resend)
        after_commit(connection, partial(self.queue.send, job_id, queue))

    def _recall(self, connection: Connection, parent_id: str) -> None:
        sent = update(jobs).where(jobs.c.parent_id == parent_id, jobs.c.state.in_(_SENT))
        connection.execute(sent.values(state=State.WAITING, attempts=0))
