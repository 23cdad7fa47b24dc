"""Reads and exports the audit log, without unblinding a reader who may yet review a case."""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, fields, replace
from datetime import UTC, date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from facegallery.core.names import clean
from facegallery.gallery.access import Account, Role
from facegallery.gallery.paging import PAGE_SIZE, Page, cut, fetch_size, position
from facegallery.sources.spreadsheet import csv_lines
from facegallery.store import audit
from facegallery.store.store import Store
from facegallery.store.tables.accounts import tokens, users
from facegallery.store.tables.audit import audit as log
from facegallery.store.tables.cases import case_searches

FORMATS = ("csv", "jsonl")
_OF_PEOPLE = re.compile(r'"(subjects?|faces?|target)":')
_AT_A_TIME = 5000


@dataclass(frozen=True, slots=True)
class Filter:
    """Which entries."""

    actor: str | None = None  # as logged, or an account's name, which takes in its tokens
    action: str | None = None
    case: int | None = None
    since: date | None = None
    until: date | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """An entry as it was hashed. What is None has been withheld from this reader."""

    id: int
    time: str
    actor: str
    action: str
    case_id: int | None
    details: str | None
    previous: str | None
    hash: str | None
    account: str | None  # the name of the actor's account; no part of the hash


class _Reading:
    """Turns rows into what one reader may see. None reads from the command line, and sees all."""

    def __init__(self, connection: Connection, reader: Account | None) -> None:
        self.names = _account_names(connection)
        self._reader = reader
        self._cases: set[int] = set()
        self._since = ""
        if reader is not None and reader.holds(Role.EXAMINER, Role.SUPERVISOR):
            columns = case_searches.c
            open_ = select(columns.case_id, columns.created).where(columns.closed.is_(None))
            if searches := connection.execute(open_).all():
                self._cases = {it.case_id for it in searches}
                first = datetime.fromtimestamp(min(it.created for it in searches), UTC)
                self._since = first.isoformat(timespec="milliseconds")

    def entry(self, row: Row[Any]) -> Entry:
        entry = Entry(**row._asdict(), account=self.names.get(row.actor))
        if self._reader is None or not self._cases or row.time < self._since:
            return entry
        # Whom a colleague looked up after concluding tells as much as the conclusion.
        telling = row.case_id in self._cases if row.case_id else _OF_PEOPLE.search(row.details)
        hidden = telling and entry.account != self._reader.name
        # With the hashes, a withheld id could be found by trying them all.
        return replace(entry, details=None if hidden else row.details, previous=None, hash=None)


def page(
    store: Store,
    reader: Account | None,
    wanted: Filter,
    *,
    after: str | None = None,
    limit: int = PAGE_SIZE,
    oldest_first: bool = False,
) -> Page[Entry]:
    """List entries, newest first unless told otherwise."""
    query = select(log).order_by(log.c.id if oldest_first else log.c.id.desc())
    query = query.limit(fetch_size(limit))
    if after is not None:
        last = position(after)
        query = query.where(log.c.id > last if oldest_first else log.c.id < last)
    with store.db.read() as connection:
        reading = _Reading(connection, reader)
        rows = connection.execute(query.where(*_conditions(connection, wanted, reading)))
        return cut([reading.entry(row) for row in rows], limit, lambda entry: entry.id)


def actions(store: Store) -> list[str]:
    """List the actions that occur, by stepping through their index."""
    found = [""]
    with store.db.read() as connection:
        first = select(func.min(log.c.action))
        while action := connection.scalar(first.where(log.c.action > found[-1])):
            found.append(action)
    return found[1:]


def export(
    store: Store, actor: str, reader: Account | None, wanted: Filter, form: str
) -> Iterator[str]:
    """Log an export, and return its lines, oldest first. `form` is one of `FORMATS`."""
    with store.db.write() as connection:
        last = audit.record(connection, actor, "audit.export", format=form)
    entries = _entries(store, reader, wanted, last)
    if form == "csv":
        return csv_lines([column.name for column in fields(Entry)], map(astuple, entries))
    return (f"{json.dumps(asdict(entry))}\n" for entry in entries)


def _entries(store: Store, reader: Account | None, wanted: Filter, last: int) -> Iterator[Entry]:
    with store.db.read() as connection:
        reading = _Reading(connection, reader)
        which = (*_conditions(connection, wanted, reading), log.c.id <= last)
    query = select(log).where(*which).order_by(log.c.id).limit(_AT_A_TIME)
    seen = 0
    while True:
        # Short reads, so that a slow download does not keep an erasure waiting.
        with store.db.read() as connection:
            rows = connection.execute(query.where(log.c.id > seen)).all()
        if not rows:
            return
        yield from map(reading.entry, rows)
        seen = rows[-1].id


def _conditions(
    connection: Connection, wanted: Filter, reading: _Reading
) -> list[ColumnElement[bool]]:
    found: list[ColumnElement[bool]] = []
    if actor := clean(wanted.actor or ""):
        theirs = [it for it, name in reading.names.items() if name == actor.casefold()]
        found.append(log.c.actor.in_(theirs or [actor]))
    if wanted.action:
        found.append(log.c.action == clean(wanted.action))
    if wanted.case is not None:
        found.append(log.c.case_id == wanted.case)
    if wanted.since or wanted.until:
        days = log.c.time.between(str(wanted.since or date.min), f"{wanted.until or date.max}T24")
        # Ids follow time, so their bounds let every index skip to these days.
        ids = connection.execute(select(func.min(log.c.id), func.max(log.c.id)).where(days)).one()
        found += [log.c.id.between(ids[0] or 0, ids[1] or 0), days]
    return found


def _account_names(connection: Connection) -> dict[str, str]:
    of_users = connection.execute(select(users.c.id, users.c.name))
    names = {f"user:{id_}": name for id_, name in of_users}
    of_tokens = connection.execute(select(tokens.c.id, users.c.name).join_from(tokens, users))
    return names | {f"token:{id_}": name for id_, name in of_tokens}
