"""How templates spell times, numbers and log entries."""

import json

from flask import Flask
from jinja2 import StrictUndefined

from facegallery.core import casework, limits, options
from facegallery.core.results import NOTICE
from facegallery.core.wording import moment, one_in
from facegallery.gallery.credentials import MIN_PASSWORD_LENGTH

_MOST_IDS = 8


def duration(seconds: float) -> str:
    """Spell a length of time, as roughly as an estimate deserves.

    >>> duration(0.2), duration(200), duration(7500)
    ('1 s', '3 min', '2 h 5 min')
    """
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def counted(number: int, noun: str = "") -> str:
    """Spell a count, and its noun if that takes an s.

    >>> counted(1, "face"), counted(2000, "face")
    ('1 face', '2,000 faces')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}" if noun else f"{number:,}"


def score(value: float) -> str:
    """Spell a similarity.

    >>> score(0.6204), score(-0.0002)
    ('0.620', '0.000')
    """
    return f"{value:z.3f}"


def spelt(details: str) -> str:
    """Spell an audit entry's details, and only the start of a long list."""
    try:
        said = json.loads(details).items()
    except (ValueError, AttributeError):  # an altered entry is just what an auditor must see
        return details
    parts = []
    for key, value in said:
        if isinstance(value, list):
            more = len(value) - _MOST_IDS
            value = ", ".join(map(str, value[:_MOST_IDS])) + (f" and {more:,} more" * (more > 0))
        if value not in (None, ""):
            parts.append(f"{key.replace('_', ' ')} {value}")
    return " · ".join(parts)


def install(app: Flask) -> None:
    """Give templates these filters, and the product's limits and choices."""
    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters.update(
        moment=moment, duration=duration, counted=counted, one_in=one_in, score=score, spelt=spelt
    )
    app.jinja_env.globals["casework"] = casework
    app.jinja_env.globals.update(
        NOTICE=NOTICE, MIN_PASSWORD_LENGTH=MIN_PASSWORD_LENGTH, limits=limits, choices=options
    )
