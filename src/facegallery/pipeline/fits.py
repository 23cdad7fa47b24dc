"""Statistics that are fitted on a bounded sample of a gallery, and refitted as it changes."""

import hashlib
import io
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, delete, insert, select

from facegallery.features import cohort, detail, dwt_pca
from facegallery.store import galleries, templates
from facegallery.store.galleries import Gallery
from facegallery.store.store import Store
from facegallery.store.tables.galleries import fits

T = TypeVar("T")
Arrays = Mapping[str, NDArray[Any]]

# The growth after which the end of a batch refits, and after which a search does so itself.
_DUE, _OVERDUE = 1.1, 2.0
_THIS = (fits.c.gallery_id == bindparam("gallery"), fits.c.space == bindparam("space"))
_STAMP = select(fits.c.digest, fits.c.face_count).where(*_THIS)
_DATA = select(fits.c.data).where(*_THIS)


@dataclass(frozen=True, slots=True)
class Recipe(Generic[T]):
    """How to make one kind of statistics, and read them back."""

    space: str  # under which they are stored; refitting them drops any under `space/...`
    make: Callable[[Connection, Gallery], Arrays | None]  # None if there is nothing to fit on
    load: Callable[[Arrays], T]


@dataclass(frozen=True, slots=True)
class Fitted(Generic[T]):
    """Statistics, and the digest that names this version of them."""

    digest: str
    value: T


def cohort_recipe(space: str) -> Recipe[cohort.Cohort]:
    """Return the recipe of the faces against which embedding scores are normalised."""

    def make(connection: Connection, gallery: Gallery) -> Arrays | None:
        owners, data = templates.sample(connection, gallery.id, space, cohort.COHORT_SIZE)
        return cohort.Cohort.fit(templates.stack(data), owners).arrays() if data else None

    return Recipe(space, make, cohort.Cohort.from_arrays)


def detail_recipe(space: str, map_space: str) -> Recipe[detail.Detail]:
    """Return the recipe of the components that re-rank; they are dropped with the cohort."""

    def make(connection: Connection, gallery: Gallery) -> Arrays | None:
        if gallery.subject_count < detail.MIN_PEOPLE:
            return None
        owners, data = templates.sample(connection, gallery.id, map_space, detail.SAMPLE_SIZE)
        fitted = detail.Detail.fit(templates.stack(data, np.uint8), owners) if data else None
        return None if fitted is None else fitted.arrays()

    return Recipe(f"{space}/detail", make, detail.Detail.from_arrays)


def _make_basis(connection: Connection, gallery: Gallery) -> Arrays | None:
    _, data = templates.sample(connection, gallery.id, str(dwt_pca.SPACE), dwt_pca.SAMPLE_SIZE)
    return dwt_pca.Basis.fit(templates.stack(data, np.uint8)).arrays() if data else None


BASIS = Recipe(str(dwt_pca.SPACE), _make_basis, dwt_pca.Basis.from_arrays)


class Fits:
    """Keeps each gallery's statistics current, in SQL and in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[tuple[int, str], Fitted[Any]] = {}
        self._fitted_at: dict[tuple[int, str], Gallery] = {}
        self._fitting: dict[tuple[int, str], threading.Lock] = {}

    def get(
        self, connection: Connection, gallery: Gallery, recipe: Recipe[T], growth: float = _OVERDUE
    ) -> Fitted[T] | None:
        """Return the statistics, fitting them first if they are missing or outgrown.

        `connection` is a read. While one caller refits, the others go on with the old ones.
        """
        key = (gallery.id, recipe.space)
        this = {"gallery": gallery.id, "space": recipe.space}
        stamp = connection.execute(_STAMP, this).first()
        if stamp is None or gallery.face_count > stamp.face_count * growth:
            lock = self._fitting.setdefault(key, threading.Lock())
            if lock.acquire(blocking=stamp is None):
                try:
                    # A snapshot does not show what was fitted since it began.
                    if self._fitted_at.get(key) == gallery:
                        return self._loaded[key]
                    return self._fit(connection, gallery, recipe)
                finally:
                    lock.release()
        assert stamp is not None
        known = self._loaded.get(key)
        if known is None or known.digest != stamp.digest:
            known = self._load(key, recipe, stamp.digest, connection.scalars(_DATA, this).one())
        return known

    def refresh(self, gallery_id: int) -> None:
        """Refit what is due, so that the next search does not have to."""
        with self._store.db.read() as connection:
            gallery = galleries.get(connection, gallery_id)
            if gallery.space is not None:
                self.get(connection, gallery, cohort_recipe(gallery.space), _DUE)
                self.get(connection, gallery, BASIS, _DUE)

    def _fit(self, connection: Connection, gallery: Gallery, recipe: Recipe[T]) -> Fitted[T] | None:
        arrays = recipe.make(connection, gallery)
        if arrays is None:
            # Those in memory may be of faces that have since been erased.
            self._fitted_at.pop((gallery.id, recipe.space), None)
            self._loaded.pop((gallery.id, recipe.space), None)
            return None
        buffer = io.BytesIO()
        np.savez(buffer, allow_pickle=False, **arrays)
        data = buffer.getvalue()
        digest = hashlib.sha256(data).hexdigest()[:16]
        this = {"gallery": gallery.id, "space": recipe.space}
        with self._store.db.write() as writer:
            galleries.get(writer, gallery.id)
            # Statistics of a face that was erased meanwhile must not be stored.
            if not templates.removed_since(writer, gallery.id, gallery.revision).size:
                derived = fits.c.space.startswith(f"{recipe.space}/", autoescape=True)
                writer.execute(delete(fits).where(_THIS[0], _THIS[1] | derived), this)
                row = {"digest": digest, "face_count": gallery.face_count, "data": data}
                writer.execute(
                    insert(fits), {"gallery_id": gallery.id, "space": recipe.space, **row}
                )
        fitted = self._load((gallery.id, recipe.space), recipe, digest, data)
        self._fitted_at[gallery.id, recipe.space] = gallery
        return fitted

    def _load(self, key: tuple[int, str], recipe: Recipe[T], digest: str, data: bytes) -> Fitted[T]:
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            fitted = self._loaded[key] = Fitted(digest, recipe.load(dict(arrays)))
        return fitted
