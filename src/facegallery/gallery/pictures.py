"""Draws stored photos, and keeps the small pictures in memory. None is ever written to disk."""

from collections.abc import Callable, Hashable
from functools import lru_cache

from sqlalchemy import func, select

from facegallery.store.files import Files
from facegallery.store.store import Store
from facegallery.store.tables.erasures import erasures

_LARGEST_KEPT = 384  # pixels of a side
_MOST_KEPT = 1000
_LAST_ERASURE = select(func.max(erasures.c.created))

Draw = Callable[..., bytes]


def drawn(store: Store, digest: str, draw: Draw, *, side: int, **how: Hashable) -> bytes:
    """Return what `draw` makes of a stored file. The caller checks access, every time."""
    if side > _LARGEST_KEPT or not store.files.path(digest).exists():
        return draw(store.files.read(digest), side=side, **how)
    with store.db.read() as connection:
        last_erasure = connection.scalar(_LAST_ERASURE)
    return _kept(store.files, last_erasure)(digest, draw, side=side, **how)


@lru_cache(maxsize=1)
def _kept(files: Files, last_erasure: float | None) -> Draw:
    """Return a cache. An erasure, by whichever process, has it replaced with an empty one."""
    return lru_cache(_MOST_KEPT)(lambda digest, draw, **how: draw(files.read(digest), **how))
