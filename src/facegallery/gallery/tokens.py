"""API tokens. Each acts as its account, with the roles and galleries that this has now."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, insert, select, update

from facegallery.core.errors import InvalidInputError, NotFoundError
from facegallery.core.limits import MAX_NAME_LENGTH
from facegallery.core.names import clean
from facegallery.gallery.access import Account, load
from facegallery.gallery.credentials import fingerprint, new_secret
from facegallery.store import audit
from facegallery.store.database import allocate
from facegallery.store.store import Store
from facegallery.store.tables.accounts import tokens

MAX_DAYS = 3650
_PREFIX = "fg_"  # lets secret scanners recognise a leaked token
_TOKENS = select(*(column for column in tokens.c if column.name != "fingerprint"))
_BY_SECRET = _TOKENS.where(tokens.c.fingerprint == bindparam("fingerprint"))


@dataclass(frozen=True, slots=True)
class Token:
    """What is known of a token, which is not its secret."""

    id: int
    user_id: int
    label: str
    created: float
    expires: float | None
    revoked: bool

    @property
    def state(self) -> str:
        """One of `active`, `expired` and `revoked`."""
        if self.revoked:
            return "revoked"
        return "active" if self.expires is None or self.expires > time.time() else "expired"


def create(
    store: Store, actor: str, user_id: int, label: str, days: int | None = None
) -> tuple[Token, str]:
    """Return a new token and its secret, which cannot be shown again."""
    label, secret, now = clean(label), _PREFIX + new_secret(), time.time()
    if not 1 <= len(label) <= MAX_NAME_LENGTH:
        raise InvalidInputError(f"A token's label has 1 to {MAX_NAME_LENGTH} characters.")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise InvalidInputError(f"A token lasts from 1 to {MAX_DAYS} days, or until revoked.")
    expires = None if days is None else now + days * 86_400
    with store.db.write() as connection:
        load(connection, user_id)
        token_id = allocate(connection, tokens)[0]
        connection.execute(
            insert(tokens).values(
                (token_id, user_id, label, now, expires, False, fingerprint(secret))
            )
        )
        audit.record(connection, actor, "token.create", token=token_id, user=user_id)
    return Token(token_id, user_id, label, now, expires, False), secret


def every(store: Store, user_id: int | None = None) -> list[Token]:
    """List all tokens, or one account's, newest first."""
    query = _TOKENS if user_id is None else _TOKENS.where(tokens.c.user_id == user_id)
    with store.db.read() as connection:
        return [Token(*row) for row in connection.execute(query.order_by(tokens.c.id.desc()))]


def revoke(store: Store, actor: str, token_id: int, *, user_id: int | None = None) -> None:
    """End a token for good. With `user_id`, it must be that account's."""
    this = update(tokens).where(tokens.c.id == token_id).values(revoked=True)
    if user_id is not None:
        this = this.where(tokens.c.user_id == user_id)
    with store.db.write() as connection:
        if not connection.execute(this).rowcount:
            raise NotFoundError("There is no such token.")
        audit.record(connection, actor, "token.revoke", token=token_id)


def holder(store: Store, secret: str) -> Account | None:
    """Return the account that this secret speaks for, if it still does. Writes nothing."""
    with store.db.read() as connection:
        row = connection.execute(_BY_SECRET, {"fingerprint": fingerprint(secret)}).first()
        if row is None or Token(*row).state != "active":
            return None
        account = load(connection, row.user_id, row.id)
    return None if account.disabled else account


def is_own(store: Store, account: Account, actor: str) -> bool:
    """Say whether an actor is this account, or one of its tokens."""
    if actor == account.actor:
        return True
    with store.db.read() as connection:
        return actor in actors(connection, account.id)


def actors(connection: Connection, user_id: int) -> list[str]:
    """Return every name under which the audit log knows an account."""
    theirs = connection.scalars(select(tokens.c.id).where(tokens.c.user_id == user_id))
    return [f"user:{user_id}", *(f"token:{it}" for it in theirs)]
