"""Shows stored photos.

A page logs what it shows, then gives each picture an address that is signed for that account
and soon expires. So no picture is reached without an entry, and a thumbnail costs no write.
"""

from dataclasses import asdict, astuple
from typing import cast

from flask import Flask, Response, current_app, url_for
from itsdangerous import BadData, URLSafeTimedSerializer

from facegallery.core.errors import ForbiddenError, NotFoundError
from facegallery.core.records import BoxRecord, Kind, Sighting
from facegallery.core.types import Box
from facegallery.gallery.pictures import drawn
from facegallery.gallery.subjects import Record
from facegallery.web.context import account, store
from facegallery.web.downloads import attachment

MAX_SIDE = 4096
_ADDRESS_SECONDS = 3600


def turn_of(sighting: Sighting | None) -> int:
    """Return the quarter turns clockwise, in degrees, that stand a face upright."""
    return 0 if sighting is None else -round(sighting["quality"]["roll"] / 90) * 90 % 360


def turned(sighting: Sighting, turn: int) -> tuple[BoxRecord, int, int]:
    """Return a face's box, and its photo's width and height, after a clockwise turn."""
    box, (width, height) = Box(**sighting["box"]), sighting["size"]
    for _ in range(turn // 90):
        box = Box(height - box.bottom, box.left, height - box.top, box.right)
        width, height = height, width
    return cast(BoxRecord, asdict(box)), width, height


def jpeg(digest: str, *, side: int, box: Box | None = None, turn: int = 0) -> Response:
    """Answer with a stored photo, free of metadata. The caller checks access and logs."""
    from facegallery.imaging.render import render

    data = drawn(store(), digest, render, side=min(side, MAX_SIDE), box=box, turn=turn)
    return Response(data, mimetype="image/jpeg")


def original(record: Record) -> Response:
    """Answer with an enrolled file, byte for byte. The caller checks access and logs."""
    # Never shown in place: the bytes are a stranger's, and might also read as a page.
    suffix = record.path.rpartition(".")[2].lower()
    plain = suffix.isascii() and suffix.isalnum() and len(suffix) <= 4
    name = f"photo-{record.id}.{suffix if plain else 'bin'}"
    return attachment(name, store().files.read(digest_of(record)), "application/octet-stream")


def digest_of(record: Record) -> str:
    """Return the digest of a record's photo, if it has one."""
    if record.kind == Kind.VECTOR:
        raise NotFoundError("This record was imported as an embedding, and has no photo.")
    return record.digest


def address(
    digest: str,
    gallery_id: int | None,
    sighting: Sighting | None = None,
    *,
    side: int = 320,
    whole: bool = False,
) -> str:
    """Return where this account can fetch a photo: upright, and cut to the face unless `whole`.

    The digest can be read from the address, so a blind review needs a route of its own.
    """
    box = None if whole or sighting is None else astuple(Box(**sighting["box"]))
    ticket = _signer().dumps([digest, gallery_id, side, box, turn_of(sighting)])
    return url_for("pictures.show", ticket=ticket)


def redeem(ticket: str) -> Response:
    """Answer with the picture whose `address` this was."""
    try:
        digest, gallery_id, side, box, turn = _signer().loads(ticket, max_age=_ADDRESS_SECONDS)
    except BadData:
        raise ForbiddenError("This picture's address has expired. Reload its page.") from None
    if not account().reaches(gallery_id):
        raise ForbiddenError("This account no longer reaches that gallery.")
    return jpeg(digest, side=side, box=box and Box(*box), turn=turn)


def install(app: Flask) -> None:
    """Give templates what they need to show a photo."""
    app.jinja_env.globals.update(picture=address, turn_of=turn_of, turned=turned)


def _signer() -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(current_app.config["SECRET_KEY"], f"picture:{account().id}")
