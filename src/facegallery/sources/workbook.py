"""The cells of an xlsx workbook, as text."""

import datetime
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import IO, Any

from facegallery.core.errors import InvalidInputError
from facegallery.core.limits import MAX_TABLE_BYTES

Rows = Callable[[], Iterator[tuple[int, list[str]]]]  # each call starts over; numbered from 1

_MAX_SHEET_ROWS = 2**20
_EXACT_BELOW = 10**15  # a spreadsheet keeps 15 digits and turns the rest into zeros
_FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|(0)|([- ()/])|(\[[^\]]*\]|_.)|(.)')


def sheets(stream: IO[bytes]) -> dict[str, Rows]:
    """Return the visible sheets by title."""
    import openpyxl  # slow to import

    from facegallery.sources import packing

    packing.check_document(packing.open_zip(stream), stream, MAX_TABLE_BYTES)
    with _parsing():
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    return {
        sheet.title: partial(_rows, sheet)
        for sheet in book.worksheets
        if sheet.sheet_state == "visible"
    }


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets through whatever bad XML happens to cause
        raise InvalidInputError("The workbook is damaged. Save it again, or as CSV.") from error


# These are about styles and extensions that openpyxl would lose in saving, which we never do.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
    with _parsing():
        rows = enumerate(sheet.iter_rows(), 1)
        for number, cells in islice(rows, _MAX_SHEET_ROWS):
            yield number, [_text(cell) for cell in cells]
        if next(rows, None):
            raise ValueError("more rows than a sheet can have")


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if not isinstance(value, int | float):
        return str(value)
    if abs(value) >= _EXACT_BELOW:
        return f"{value:.14E}"
    if value != int(value):
        return f"{value:.15g}"
    return _whole_number(int(value), cell.number_format)


def _whole_number(value: int, number_format: str) -> str:
    """Show a number as a format of zeros and fixed text does, since these spell identifiers.

    >>> _whole_number(7, "000"), _whole_number(1234, '"K"000-00'), _whole_number(7, "0.00")
    ('007', 'K012-34', '7')
    """
    tokens = _FORMAT_TOKEN.findall(number_format.partition(";")[0])
    places = sum(bool(token[2]) for token in tokens)
    if value < 0 or not places or any(token[5] for token in tokens):
        return str(value)
    digits = str(value).zfill(places)
    spare = len(digits) - places  # the first zero takes the digits that have no place
    fill = iter([digits[: spare + 1], *digits[spare + 1 :]])
    return "".join(
        next(fill) if zero else quoted + escaped + plain
        for quoted, escaped, zero, plain, _, _ in tokens
    )
