"""The one way into a batch's source. The readers of packed files load when one is met."""

import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO

from facegallery.core.entries import Entry
from facegallery.core.errors import InvalidInputError
from facegallery.core.names import clean
from facegallery.core.types import Unavailable
from facegallery.sources.files import File, Tree, read_photo, shown
from facegallery.sources.folder import Folder
from facegallery.sources.kinds import Kind, sniff, zip_kind
from facegallery.sources.layout import BUNDLE_SUFFIX, Layout, is_photo, survey
from facegallery.sources.listing import find_tables, listed_files
from facegallery.sources.nist import read_nist
from facegallery.sources.table import TABLE_SUFFIXES, BadHeaderError, Row, open_table

_NAMELESS = "Neither its folder nor its name says whom it shows. Move it to a subject's folder."


@dataclass(frozen=True, slots=True)
class _Scope:
    """A tree, and how the user came to give it."""

    tree: Tree
    subject: str  # for photos that the tree does not name
    name: str = ""  # of the folder or archive; an upload's folder has none that matters
    packed: bool = False  # an upload or an archive
    prefix: str = ""  # what leads to it from the source
    is_archive: bool = False


def read_source(
    source: Path, *, confined: bool = False, subject: str | None = None
) -> Iterator[Entry]:
    """Return the entries of a folder, table, archive, transaction, .npz file or photo.

    They come lazily and always in the same order. A file or row that cannot be read is an entry
    whose content says why.

    Args:
        source: What to read; `docs/batches.md` says how each kind names its subjects.
        confined: For uploads: read nothing outside `source`, or outside its folder if it is a file.
        subject: For photos that the source does not name, instead of their file names.

    Raises:
        InvalidInputError: The source as a whole is missing, empty, damaged, ambiguous or past a
            limit. This call raises it, unless the source changes while it is being read.
    """
    if not os.path.exists(source):  # noqa: PTH110  # Path.exists raises for some faults
        raise InvalidInputError(f"{shown(str(source))} does not exist or cannot be reached.")
    given = clean(subject or "")
    if source.is_dir():
        name = "" if confined else clean(source.resolve().name)
        entries = _tree(_Scope(Folder(source, confined=confined), given, name, packed=confined))
    else:
        folder = Folder(source.parent, confined=confined)
        entries = _single(folder.file(source.name), _Scope(folder, given))
    first = next(entries, None)
    if first is None:
        raise InvalidInputError("There is nothing to read: the batch holds or lists no photos.")
    return map(_printable, chain([first], entries))


def _single(file: File, scope: _Scope) -> Iterator[Entry]:
    """Read a file that is the whole source."""
    with file.open() as stream:
        kind = sniff(stream)
        if kind is Kind.ZIP:
            from facegallery.sources.packing import open_zip

            kind = zip_kind(open_zip(stream).namelist())
        if kind is Kind.WORKBOOK or (kind is Kind.OTHER and not is_photo(file)):
            try:
                table = open_table(stream, scope.subject)
            except InvalidInputError as error:
                meant = kind is Kind.WORKBOOK or file.suffix in TABLE_SUFFIXES
                if meant or isinstance(error, BadHeaderError):
                    raise
            else:
                for row, listed in listed_files(table, scope.tree, ""):
                    yield from _row(row, listed, scope)
                return
    subject = scope.subject or clean(file.stem)
    if kind in (Kind.OTHER, Kind.NIST):
        yield from _file(file, file.path, subject, {})
    else:
        yield from _file(file, file.path, subject, {}, scope, alone=True)


def _tree(scope: _Scope) -> Iterator[Entry]:
    tables, unheaded = find_tables(scope.tree, scope.subject)
    if tables:
        yield from _tabled(scope, tables)
        return
    leading = list(islice(scope.tree.walk(), 2))
    if not leading:
        return
    if len(leading) == 1 and leading[0].suffix in TABLE_SUFFIXES and not leading[0].folders:
        yield from _single(leading[0], scope)
        return
    layout = survey(scope.tree, name=scope.name, packed=scope.packed, subject=scope.subject)
    if unheaded and layout.flat:  # that table was meant to name them
        raise unheaded
    for file in scope.tree.walk():
        yield from _placed(file, scope, layout, alone=len(leading) == 1)


def _placed(file: File, scope: _Scope, layout: Layout, *, alone: bool = False) -> Iterator[Entry]:
    """Read a file whose subject follows from where it lies."""
    subject = layout.subject(file)
    # The folders in an archive might contradict the subject's folder around it.
    within = None if layout.owns(file) else scope
    for entry in _file(file, scope.prefix + file.path, subject, {}, within, alone=alone):
        nameless = not entry.subject and isinstance(entry.content, bytes)
        yield replace(entry, content=Unavailable(_NAMELESS)) if nameless else entry


def _tabled(scope: _Scope, tables: list[File]) -> Iterator[Entry]:
    """Read what the tables list, then account for every other file."""

    def rows() -> Iterator[tuple[Row, File]]:
        for table in tables:
            with table.open() as stream:
                folder = posixpath.dirname(table.path)
                yield from listed_files(open_table(stream, scope.subject), scope.tree, folder)

    pairs = sorted(rows(), key=lambda pair: pair[1].position) if scope.tree.sequential else rows()
    seen = {table.path for table in tables}
    # A table that only adds metadata to a folder of subjects need not list every photo.
    by_folder = not scope.packed
    confirmed = False
    for row, file in pairs:
        seen.add(file.path)
        if file.found:
            by_folder = by_folder and [row.subject] == [clean(top) for top in file.folders[:1]]
            confirmed = True
        yield from _row(row, file, scope)
    unlisted = Unavailable(f"{shown(tables[0].path)} does not list this file.")
    if len(tables) > 1:
        unlisted = Unavailable("None of the batch's tables lists this file.")
    for file in scope.tree.walk():
        if file.path in seen:
            continue
        if by_folder and confirmed and file.folders:
            yield from _file(file, file.path, clean(file.folders[0]), {})
        else:
            yield Entry(scope.prefix + file.path, "", unlisted)


def _row(row: Row, file: File, scope: _Scope) -> Iterator[Entry]:
    path = scope.prefix + (row.path or f"row {row.number}")
    return _file(file, path, row.subject, row.metadata)


def _file(
    file: File,
    path: str,
    subject: str,
    metadata: Mapping[str, str],
    scope: _Scope | None = None,
    *,
    alone: bool = False,
) -> Iterator[Entry]:
    """Read one file. Only with a scope may it be a batch of its own, naming its own subjects.

    A fault becomes an entry, unless it is that of a batch which is `alone` in its source.
    """
    kind = Kind.OTHER
    try:
        with file.open() as stream:
            kind = sniff(stream)
            if kind is Kind.OTHER:
                yield Entry(path, subject, read_photo(stream), metadata)
            elif kind is Kind.NIST:
                for entry in read_nist(read_photo(stream), path, subject):
                    yield replace(entry, metadata={**entry.metadata, **metadata})
            else:
                yield from _bundle(stream, kind, path, scope, alone=alone)
    except InvalidInputError as error:
        if alone and kind in (Kind.ZIP, Kind.TAR):
            raise
        yield Entry(path, subject, Unavailable(shown(str(error))), metadata)
    except OSError as error:
        reason = Unavailable(f"The file cannot be read: {error.strerror}.")
        yield Entry(path, subject, reason, metadata)


def _bundle(
    stream: IO[bytes], kind: Kind, path: str, scope: _Scope | None, *, alone: bool
) -> Iterator[Entry]:
    """Read an archive or .npz file."""
    from facegallery.sources.archive import tar_archive, zip_archive
    from facegallery.sources.npz import read_npz
    from facegallery.sources.packing import open_zip

    zipped = open_zip(stream) if kind is Kind.ZIP else None
    kind = zip_kind(zipped.namelist()) if zipped else kind
    if kind is Kind.WORKBOOK:
        raise InvalidInputError("This is a workbook, not a photo.")
    if scope is None:
        raise InvalidInputError(
            "An archive or .npz file names its own subjects, so it cannot stand in a subject's "
            "folder or row. Enrol it by itself."
        )
    if zipped and kind is Kind.NPZ:
        entries = read_npz(zipped, stream, path)
    elif scope.is_archive:
        raise InvalidInputError("An archive inside an archive is not opened. Unpack the outer one.")
    else:
        tree = zip_archive(zipped, stream) if zipped else tar_archive(stream)
        name = clean(BUNDLE_SUFFIX.sub("", posixpath.basename(path)))
        prefix = "" if alone else f"{path}/"
        inner = _Scope(tree, scope.subject, name, packed=True, prefix=prefix, is_archive=True)
        entries = _tree(inner)
    first = next(entries, None)
    if first is None:
        raise InvalidInputError("There is nothing to read in the file.")
    yield first
    yield from entries


def _printable(entry: Entry) -> Entry:
    return entry if entry.path.isprintable() else replace(entry, path=shown(entry.path))
