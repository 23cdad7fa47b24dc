"""Puts a home's records back to a backup, in one write that also repeats the later erasures.

If the home's log has the backup's last entry, the home is a later state of the backup. It then
keeps its log, accounts, holds and retention dates, so that a restore undoes no revocation, and its
record of who has seen a search's ranks, so that nobody becomes blind again.
"""

import json
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, delete, func, insert, select, update

from facegallery.core.batching import batched
from facegallery.core.erasure import Target
from facegallery.core.errors import ConflictError, GalleryError, TransientError
from facegallery.gallery import erasure
from facegallery.store import audit, galleries, holds, marks
from facegallery.store.archive import Archive, tables
from facegallery.store.audit import Head
from facegallery.store.erasure import ledger, purge
from facegallery.store.erasure.ledger import Order
from facegallery.store.files import named
from facegallery.store.holds import LABELS, HeldError, Hold
from facegallery.store.store import Store
from facegallery.store.tables import metadata
from facegallery.store.tables.accounts import user_galleries
from facegallery.store.tables.audit import audit as log
from facegallery.store.tables.audit import protected
from facegallery.store.tables.base import counters
from facegallery.store.tables.cases import (
    case_comparisons,
    case_edits,
    case_probes,
    case_reviews,
    case_searches,
    case_unblindings,
    cases,
)
from facegallery.store.tables.erasures import erasures
from facegallery.store.tables.galleries import faces

_STAYING = {"users", "tokens", "sessions", "setup_secrets", "holds", "retention"}
_LOGS = "replaced-logs"


@dataclass(slots=True)
class Restored:
    """What a restore did."""

    backup_created: float
    subjects: int = 0
    photos: int = 0
    erasures_repeated: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    complete: bool = True  # no file is missing, and the disk is clear of what was erased


def continues(store: Store, archive: Archive) -> bool:
    """Say whether this home is a later state of the backup."""
    with store.db.read() as connection:
        return audit.has(connection, _head(archive))


def restore(store: Store, actor: str, archive: Archive, more: Iterable[Order] = ()) -> Restored:
    """Restore a backup. `more` are the erasures of a ledger that is kept elsewhere."""
    done = Restored(archive.manifest.created, notes=list(archive.manifest.problems))
    done.complete = not done.notes
    with store.db.write() as connection:
        later = audit.has(connection, _head(archive))
        receipts = {it.id: it._asdict() for it in connection.execute(select(erasures))}
        held = {hold: _extent(connection, hold) for hold in holds.every(connection)}
        issued = {name: last for name, last in connection.execute(select(counters))}  # noqa: C416
        _replace_tables(connection, archive, later)
        _check_holds(connection, held)
        _advance_counters(connection, issued, later)
        if not (later and protected(connection) and _sound(connection)):
            _replace_log(store, connection, archive, later, done)
        follows = str(audit.head(connection))
        audit.record(connection, actor, audit.RESTORE, backup=_head(archive).id, follows=follows)
        known = ledger.ids(store.home / ledger.FOLDER)
        for order in {it.id: it for it in (*archive.orders(), *more)}.values():
            if order.id not in known:
                ledger.append(store.home, order)
        done.erasures_repeated = _repeat_erasures(store, connection, receipts, later)
        holds.forget_gone(connection)
        _restore_files(store, connection, archive)
        for gallery in galleries.every(connection):
            # A new mark tells every running index that what it followed is no longer the truth.
            marks.add(connection, gallery.id, galleries.advance(connection, gallery.id))
            done.subjects += gallery.subject_count
            done.photos += gallery.face_count
        purge.snapshots(store, None)
    if not later:
        done.notes.append(
            "The home had no later records. Check accounts, tokens, holds and retention dates "
            "before serving: they are as they were at the backup."
        )
        _set_files_aside(store, done)
    try:
        purge.files(store)
        if not erasure.finish(store):
            purge.database(store.db)
    except TransientError as error:
        done.notes.append(f"{error} Run `facegallery erase --finish` later.")
        done.complete = False
    return done


def new_folder(parent: Path) -> Path:
    """Make a private folder that is named after this moment."""
    folder = parent / f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700)
    return folder


def save_log(home: Path, entries: Iterable[Mapping[Any, Any]]) -> Path:
    """Keep a log that is about to be replaced, as JSON Lines."""
    path = new_folder(home / _LOGS) / "audit.jsonl"
    with path.open("w") as file:
        file.writelines(f"{json.dumps(dict(entry), default=repr)}\n" for entry in entries)
    return path


def _head(archive: Archive) -> Head:
    return Head.parse(archive.manifest.audit_head) or Head(0, audit.GENESIS)


def _load(connection: Connection, table: Table, rows: Iterable[dict[str, Any]]) -> None:
    for group in batched(rows, 2000):
        connection.execute(insert(table), group)


def _replace_tables(connection: Connection, archive: Archive, later: bool) -> None:
    grants = [row._asdict() for row in connection.execute(select(user_galleries))]
    unblinded = set(connection.execute(select(case_unblindings)))
    staying = {log.name, "workers", *(_STAYING if later else ())}
    for table in reversed(metadata.sorted_tables):
        if table.name not in staying:
            connection.execute(delete(table))
    for table in tables():
        if later and table is user_galleries:
            there = {gallery.id for gallery in galleries.every(connection)}
            _load(connection, table, (it for it in grants if it["gallery_id"] in there))
        elif table.name not in staying:
            _load(connection, table, archive.rows(table))
    if later:
        searches = set(connection.scalars(select(case_searches.c.id)))
        since = unblinded.difference(connection.execute(select(case_unblindings)))
        rows = ({"search_id": it, "user_id": user} for it, user in since if it in searches)
        _load(connection, case_unblindings, rows)


def _extent(connection: Connection, hold: Hold) -> list[float]:
    """Return figures that rise whenever the held thing gains a record."""
    owner = LABELS[Target(hold.kind)].table
    queries: list[Any] = [select(owner.c.id).where(owner.c.id == hold.target)]
    if hold.kind == Target.CASE:
        own = (case_probes.c.id, case_edits.c.id, case_edits.c.assessed, case_searches.c.id)
        steps = (case_reviews.c.id, case_reviews.c.released, case_reviews.c.locked)
        searches = select(case_searches.c.id).filter_by(case_id=hold.target)
        reviewed = case_reviews.c.search_id.in_(searches)
        queries += [
            select(cases.c.ranked).filter_by(id=hold.target),
            *(select(func.max(it)).where(it.table.c.case_id == hold.target) for it in own),
            *(select(func.max(it)).where(reviewed) for it in steps),
            select(func.count()).select_from(case_comparisons.join(case_reviews)).where(reviewed),
        ]
    else:
        queries.append(
            select(func.max(faces.c.id)).where(faces.c[f"{hold.kind}_id"] == hold.target)
        )
    return [connection.scalar(query) or 0 for query in queries]


def _check_holds(connection: Connection, held: Mapping[Hold, list[float]]) -> None:
    for hold, before in held.items():
        if any(now < was for now, was in zip(_extent(connection, hold), before, strict=True)):
            raise HeldError(
                f"Nothing was restored: the backup lacks records that are held. {hold} "
                "Restore into another home, or release the hold."
            )


def _advance_counters(connection: Connection, issued: Mapping[str, int], later: bool) -> None:
    # If the records are lost, so is the last id that was given out. The clock is past any.
    floor = 0 if later else int(time.time()) * 1000
    last = {name: last for name, last in connection.execute(select(counters))}  # noqa: C416
    for name, table in metadata.tables.items():
        if table is not log and "id" in table.c and table.c.id.autoincrement is False:
            last[name] = max(last.get(name, 0), issued.get(name, 0), floor)
    connection.execute(delete(counters))
    _load(connection, counters, ({"name": name, "last": it} for name, it in last.items()))


def _sound(connection: Connection) -> bool:
    return not list(audit.chain_problems(audit.entries(connection)))


def _replace_log(
    store: Store, connection: Connection, archive: Archive, later: bool, done: Restored
) -> None:
    saved = save_log(store.home, audit.entries(connection)) if audit.head(connection).id else None
    log.drop(connection)
    log.create(connection)
    _load(connection, log, archive.rows(log))
    if saved:
        done.notes.append(f"The home's own audit log is kept in {saved}.")
    if saved and later:
        last = _head(archive).id
        with saved.open() as lines:
            _load(connection, log, (it for it in map(json.loads, lines) if it["id"] > last))


def _repeat_erasures(
    store: Store, connection: Connection, receipts: Mapping[str, dict[str, Any]], later: bool
) -> list[str]:
    orders = erasure.outstanding(store, connection)
    for order in orders:
        erasure.carry_out(store, connection, order, erasure.REPEATED, heed_holds=False)
    for order in orders:
        if first := receipts.get(order.id):
            this = update(erasures).where(erasures.c.id == order.id)
            connection.execute(this.values(first | {"finished": None}))
    if later and (lost := receipts.keys() - set(connection.scalars(select(erasures.c.id)))):
        raise ConflictError(
            f"Nothing was restored: erasure {min(lost)} is missing from the ledger, and would be "
            "undone. Give a copy of the ledger with --ledger."
        )
    return [order.id for order in orders]


def _restore_files(store: Store, connection: Connection, archive: Archive) -> None:
    for group in batched(archive.digests(), 32):
        lacking = {}
        for digest in named(connection, group):  # what was erased again is never written
            try:
                store.files.read(digest)
            except GalleryError:
                lacking[digest] = archive.file(digest)
                store.files.path(digest).unlink(missing_ok=True)
        store.files.put(lacking)


def _set_files_aside(store: Store, done: Restored) -> None:
    """Keep the photos that the lost records named, since nothing else may be left of them."""
    erased = {it for order in ledger.read(store.home / ledger.FOLDER) for it in order.digests}
    with store.db.write() as connection:
        if orphans := store.files.strays(connection)[0] - erased:
            folder = new_folder(store.home / purge.SET_ASIDE)
            for digest in orphans:
                store.files.path(digest).replace(folder / digest)
            done.notes.append(
                f"{len(orphans):,} stored files are not in the backup. They are in {folder}, "
                "until the next erasure deletes it."
            )
