"""A case's own record: why it exists, who works on it, and which galleries it may search."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, true, update

from facegallery.core.casework import MAX_PROSE_LENGTH
from facegallery.core.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    LimitError,
    NotFoundError,
)
from facegallery.core.limits import MAX_NAME_LENGTH
from facegallery.core.names import clean
from facegallery.gallery import access, audit_log
from facegallery.gallery.access import Account, Role
from facegallery.gallery.paging import PAGE_SIZE, Page, cut, fetch_size, position
from facegallery.store import audit, galleries
from facegallery.store.database import allocate
from facegallery.store.store import Store
from facegallery.store.tables.accounts import users
from facegallery.store.tables.cases import case_galleries, case_members, case_searches, cases
from facegallery.store.tables.galleries import galleries as gallery_rows

WORKERS = (Role.EXAMINER, Role.SUPERVISOR)
# These read the record and the log of any case in their galleries, but see no face in it.
OVERSEERS = (Role.ADMINISTRATOR, Role.AUDITOR)


@dataclass(frozen=True, slots=True)
class Named:
    """A gallery or an account."""

    id: int
    name: str


@dataclass(frozen=True, slots=True)
class Case:
    """A request for searches."""

    id: int
    reference: str
    requester: str
    purpose: str
    legal_basis: str
    created_by: Named
    created: float
    ranked_by: Named | None
    ranked: float | None
    ranked_reason: str
    galleries: list[Named]
    members: list[Named]
    searches: int
    unfinished: int  # searches that are running or under review

    def worked_by(self, account: Account) -> bool:
        """Say whether an account that can see this case may also see its faces and work on it."""
        member = any(it.id == account.id for it in self.members)
        return account.holds(Role.SUPERVISOR) or (member and account.holds(Role.EXAMINER))

    def led_by(self, account: Account) -> bool:
        """Say whether such an account may change the team."""
        opener = account.id == self.created_by.id
        return account.holds(Role.SUPERVISOR) or (opener and self.worked_by(account))


def prose(text: str, name: str, *, required: bool = True) -> str:
    """Return typed text as it is stored: with its lines, but no control characters."""
    if len(text) > MAX_PROSE_LENGTH:
        raise LimitError(f"{name} may have at most {MAX_PROSE_LENGTH:,} characters.")
    kept = "\n".join(map(clean, text.splitlines())).strip()
    if required and not kept:
        raise InvalidInputError(f"{name} must be given.")
    return kept


def create(
    store: Store,
    account: Account,
    *,
    reference: str,
    requester: str,
    purpose: str,
    legal_basis: str,
    gallery_ids: Collection[int],
    member_ids: Collection[int] = (),
) -> Case:
    """Open a case. Who opens it is on its team."""
    if not account.holds(*WORKERS):
        raise ForbiddenError("Only an examiner or a supervisor opens a case.")
    reference = clean(reference)
    if not 0 < len(reference) <= MAX_NAME_LENGTH:
        raise InvalidInputError(f"A reference has from 1 to {MAX_NAME_LENGTH} characters.")
    row = {
        "reference": reference,
        "requester": prose(requester, "The requester"),
        "purpose": prose(purpose, "The purpose"),
        "legal_basis": prose(legal_basis, "The legal basis"),
    }
    with store.db.write() as connection:
        if connection.scalar(select(cases.c.id).where(cases.c.reference == reference)):
            raise ConflictError("A case already has this reference. Ask to join its team.")
        case_id = allocate(connection, cases)[0]
        connection.execute(insert(cases), {"id": case_id, **row, **stamp(account)})
        team = {account.id, *member_ids}
        _grant(connection, account, "case.open", case_id, set(gallery_ids), team)
        return load(connection, account, case_id)


def stamp(account: Account) -> dict[str, Any]:
    """Return the columns that say who made a row, and when."""
    return {"created_by": account.id, "created": time.time()}


def set_access(
    store: Store,
    account: Account,
    case_id: int,
    member_ids: Collection[int] = (),
    gallery_ids: Collection[int] = (),
) -> Case:
    """Replace the team, and the permitted galleries if any are given, as only a supervisor may."""
    with store.db.write() as connection:
        case = load(connection, account, case_id)
        if not case.led_by(account):
            raise ForbiddenError("Only a supervisor or who opened the case changes its team.")
        before = {it.id for it in case.galleries}
        after = set(gallery_ids) or before
        if after != before and not account.holds(Role.SUPERVISOR):
            raise ForbiddenError("Only a supervisor changes the permitted galleries.")
        searched = select(case_searches.c.gallery_id).where(case_searches.c.case_id == case_id)
        if (before - after).intersection(connection.scalars(searched)):
            raise ConflictError("A gallery that the case has searched stays on its record.")
        team = set(member_ids) | (set() if account.holds(Role.SUPERVISOR) else {account.id})
        _grant(connection, account, "case.access", case_id, after, team)
        return load(connection, account, case_id)


def open_ranked(store: Store, account: Account, case_id: int, reason: str) -> Case:
    """Let first reviews see names, ranks and scores. It cannot be undone; verifiers stay blind."""
    if not account.holds(Role.SUPERVISOR):
        raise ForbiddenError("Only a supervisor opens a case for ranked review.")
    values = {"ranked_by": account.id, "ranked_reason": prose(reason, "The reason")}
    with store.db.write() as connection:
        if load(connection, account, case_id).ranked:
            raise ConflictError("The case is already open for ranked review.")
        connection.execute(
            update(cases).where(cases.c.id == case_id).values(ranked=time.time(), **values)
        )
        audit.record(connection, account.actor, "case.ranked", case_id=case_id)
        return load(connection, account, case_id)


def get(store: Store, account: Account, case_id: int) -> Case:
    """Return a case whose record this account may read."""
    with store.db.read() as connection:
        return load(connection, account, case_id)


def load(connection: Connection, account: Account, case_id: int) -> Case:
    """Do a `get` inside a transaction."""
    row = connection.execute(select(cases).where(cases.c.id == case_id, visible(account))).first()
    if row is None:
        raise NotFoundError("There is no such case that this account may use.")
    return _case(connection, row)


def load_for_work(connection: Connection, account: Account, case_id: int) -> Case:
    """Return a case whose faces this account may see."""
    case = load(connection, account, case_id)
    if not case.worked_by(account):
        raise ForbiddenError("Only the case's team and supervisors see and work on its faces.")
    return case


def page(
    store: Store,
    account: Account,
    *,
    starting: str = "",
    after: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[Case]:
    """List cases, newest first, or only those whose reference starts with this text."""
    query = select(cases).where(visible(account)).order_by(cases.c.id.desc())
    if prefix := clean(starting):
        query = query.where(cases.c.reference.istartswith(prefix, autoescape=True))
    if after is not None:
        query = query.where(cases.c.id < position(after))
    with store.db.read() as connection:
        rows = connection.execute(query.limit(fetch_size(limit))).all()
        return cut([_case(connection, row) for row in rows], limit, lambda case: case.id)


def visible(account: Account) -> ColumnElement[bool]:
    """Return the condition on `cases` that keeps those whose record an account may read."""
    member = (
        select(case_members.c.case_id)
        .where(case_members.c.case_id == cases.c.id, case_members.c.user_id == account.id)
        .exists()
    ) & account.holds(Role.EXAMINER)
    overseer = account.holds(Role.SUPERVISOR, *OVERSEERS)
    if account.gallery_ids is None:
        return true() if overseer else member
    permitted = select(case_galleries.c.case_id).where(case_galleries.c.case_id == cases.c.id)
    beyond = permitted.where(case_galleries.c.gallery_id.not_in(account.gallery_ids)).exists()
    # A case whose galleries were all erased must not thereby open to every supervisor.
    return ~beyond & ((member | permitted.exists()) if overseer else member)


def colleagues(store: Store) -> list[Named]:
    """List who can be put on a team."""
    with store.db.read() as connection:
        rows = connection.execute(select(users).where(~users.c.disabled).order_by(users.c.name))
        return [Named(row.id, row.name) for row in rows if set(row.roles) & set(WORKERS)]


def person(connection: Connection, user_id: int) -> Named:
    """Name an account. Accounts are never deleted."""
    name = connection.execute(select(users.c.name).where(users.c.id == user_id)).scalar_one()
    return Named(user_id, name)


def log(
    store: Store,
    account: Account,
    case_id: int,
    *,
    after: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[audit_log.Entry]:
    """Return the case's entries of the audit log, oldest first, less what that log withholds."""
    wanted = audit_log.Filter(case=get(store, account, case_id).id)
    return audit_log.page(store, account, wanted, after=after, limit=limit, oldest_first=True)


def _grant(
    connection: Connection,
    account: Account,
    action: str,
    case_id: int,
    gallery_ids: set[int],
    member_ids: set[int],
) -> None:
    if not gallery_ids:
        raise InvalidInputError("Choose at least one gallery that the case may search.")
    for gallery_id in gallery_ids:
        if not account.reaches(gallery_id):
            raise NotFoundError("There is no such gallery that this account may use.")
        galleries.get(connection, gallery_id)
    for member in (access.load(connection, user_id) for user_id in member_ids):
        if not (member.holds(*WORKERS) and all(map(member.reaches, gallery_ids))):
            raise InvalidInputError(
                f"{member.name} is not an examiner or supervisor with access to these galleries."
            )
    for table, column, ids in (
        (case_galleries, "gallery_id", gallery_ids),
        (case_members, "user_id", member_ids),
    ):
        connection.execute(delete(table).where(table.c.case_id == case_id))
        for id_ in ids:
            connection.execute(insert(table), {"case_id": case_id, column: id_})
    granted = {"galleries": sorted(gallery_ids), "users": sorted(member_ids)}
    audit.record(connection, account.actor, action, case_id=case_id, **granted)


def _case(connection: Connection, row: Row[Any]) -> Case:
    lists = {
        name: [
            Named(*pair)
            for pair in connection.execute(
                select(table.c.id, table.c.name)
                .join_from(link, table)
                .where(link.c.case_id == row.id)
                .order_by(table.c.name)
            )
        ]
        for name, link, table in (
            ("galleries", case_galleries, gallery_rows),
            ("members", case_members, users),
        )
    }
    counts = select(func.count(), func.count(case_searches.c.closed))
    searches, closed = connection.execute(counts.where(case_searches.c.case_id == row.id)).one()
    values: dict[str, Any] = row._asdict() | lists
    values["created_by"] = person(connection, row.created_by)
    values["ranked_by"] = row.ranked_by and person(connection, row.ranked_by)
    return Case(**values, searches=searches, unfinished=searches - closed)
