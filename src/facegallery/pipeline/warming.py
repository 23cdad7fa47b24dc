"""Loads, before the first search comes, what it would wait for."""

from contextlib import suppress

import numpy as np
from sqlalchemy import select

from facegallery.core.errors import NotFoundError, PhotoError
from facegallery.core.options import DEFAULT_MODEL
from facegallery.imaging.decode import decode
from facegallery.pipeline.analysis import Analyst
from facegallery.pipeline.queries import Query, Shard
from facegallery.store import galleries
from facegallery.store.store import Store
from facegallery.store.tables.galleries import templates

_BLANK = b"P5 160 160 255\n" + bytes([128]) * 160**2
_EYES = np.array([[55, 65], [105, 65]], np.float32)


def warm_models(store: Store, analyst: Analyst) -> None:
    """Load the detector, the landmarks and each gallery's embedder."""
    with store.db.read() as connection:
        models = {gallery.model for gallery in galleries.every(connection)}
    for model in models or [DEFAULT_MODEL]:
        analyst.embedder(model).warm()
    photo = decode(_BLANK)
    with suppress(PhotoError):
        analyst.finder.at(photo, _EYES)
    with suppress(PhotoError):
        analyst.finder.find(photo)


def warm_indexes(store: Store, shard: Shard) -> None:
    """Bring each gallery's index of embeddings up to date."""
    queries = []
    with store.db.read() as connection:
        for it in galleries.every(connection):
            theirs = (templates.c.gallery_id == it.id, templates.c.space == it.space)
            if template := connection.scalar(select(templates.c.data).where(*theirs).limit(1)):
                queries.append(Query(it.id, "embedding", str(it.space), template, 1, {}))
    for query in queries:
        with suppress(NotFoundError):
            shard.shortlist(query)
