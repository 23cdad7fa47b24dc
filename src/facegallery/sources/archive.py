"""ZIP and tar archives, read in place: no entry's name is ever a path on disk."""

import bz2
import gzip
import io
import lzma
import posixpath
import stat
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache, partial
from typing import IO, Any

from facegallery.core.errors import InvalidInputError
from facegallery.core.limits import MAX_ARCHIVE_BYTES, MAX_FOLDER_DEPTH, MAX_PHOTO_BYTES
from facegallery.sources import files, packing
from facegallery.sources.files import File, refused
from facegallery.sources.kinds import BZIP2, GZIP, XZ
from facegallery.sources.text import CONSOLE, encoding_of

DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {GZIP: gzip.open, BZIP2: bz2.open, XZ: lzma.open}
_CHUNK = 2**20
_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075


class Archive:
    """The entries of an archive, in the order in which they are stored."""

    def __init__(self, members: Iterable[File], *, sequential: bool) -> None:
        self.sequential = sequential
        self._members = [member for member in members if not _is_litter(member.path)]

    def walk(self) -> Iterator[File]:
        """Yield every entry but litter."""
        return iter(self._members)

    def find(self, path: str) -> File:
        """Return the entry that a table means, whatever the letter case and Unicode form."""
        path = posixpath.normpath(path)
        if files.escapes(path):
            return refused(path, files.OUTSIDE)
        alike = self._by_folded_path.get(files.fold(path), [])
        paths = [member.path for member in alike]
        try:
            return alike[paths.index(files.closest(path, paths))]
        except InvalidInputError as error:
            return refused(path, str(error))

    @cached_property
    def _by_folded_path(self) -> dict[str, list[File]]:
        alike = defaultdict(list)
        for member in self._members:
            alike[files.fold(member.path)].append(member)
        return alike


def zip_archive(archive: zipfile.ZipFile, stream: IO[bytes]) -> Archive:
    """List a ZIP file, refusing one past the limits."""
    packing.check_zip(archive, stream, MAX_ARCHIVE_BYTES)
    members = archive.infolist()
    unmarked = b"\n".join(filter(None, map(_unmarked_name, members)))
    # macOS writes UTF-8 without saying so, and Windows the console's code page.
    encoding = encoding_of(unmarked, CONSOLE)

    def listing() -> Iterator[File]:
        for member in members:
            name = _zip_name(member, encoding)
            if stat.S_ISLNK(member.external_attr >> 16):
                yield refused(name, files.LINK)
            elif not name.endswith(("/", "\\")):
                yield _member(name, partial(_open_zip_member, archive, member))

    return Archive(listing(), sequential=False)


def tar_archive(stream: IO[bytes]) -> Archive:
    """List a tar file, plain or compressed, refusing one that is damaged or past the limits."""
    packed = files.size_of(stream)
    head = stream.read(8)
    stream.seek(0)
    decompress = next((use for magic, use in DECOMPRESSORS.items() if head.startswith(magic)), None)
    plain = decompress(stream) if decompress else stream

    @lru_cache(maxsize=1)  # a table may list a file twice, and going back is slow
    def read(offset: int, size: int) -> bytes:
        plain.seek(offset)
        return plain.read(size)

    def open_member(name: str, offset: int, size: int) -> IO[bytes]:
        def chunks() -> Iterator[bytes]:
            for start in range(0, size, MAX_PHOTO_BYTES):
                yield read(offset + start, min(MAX_PHOTO_BYTES, size - start))

        return _unpack(name, size, chunks())

    def listing() -> Iterator[File]:
        for name, member in _tar_headers(plain, packed):
            if member.issym() or member.islnk():
                yield refused(name, files.LINK)
            elif member.isfile() and not member.issparse():
                offset = member.offset_data
                yield _member(name, partial(open_member, name, offset, member.size), offset)
            elif not member.isdir():
                yield refused(name, files.SPECIAL)

    with packing.unpacking("The tar archive"):
        return Archive(listing(), sequential=plain is not stream)


def _tar_headers(plain: IO[bytes], packed: int) -> Iterator[tuple[str, tarfile.TarInfo]]:
    guarded = packing.ShortReads(plain, _CHUNK)
    entries = 0
    with tarfile.TarFile(fileobj=guarded, encoding="utf-8") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
            if member.size < 0 or archive.offset < member.offset_data:
                raise tarfile.ReadError("negative size")
            entries += 1
            packing.check_unpacked(entries, archive.offset, packed, MAX_ARCHIVE_BYTES)
            yield member.name, member
    # `tarfile` takes a broken or missing header for the end.
    if guarded.last != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it breaks off before its end mark")
    while rest := plain.read(_CHUNK):  # the checksum of a compressed file comes last
        packing.check_unpacked(entries, plain.tell(), packed, MAX_ARCHIVE_BYTES)
        if rest.strip(b"\0"):
            raise tarfile.ReadError("there is data after its end mark")


def _member(name: str, opener: Callable[[], IO[bytes]], position: int = 0) -> File:
    path = posixpath.normpath(name.replace("\\", "/"))
    if files.escapes(path):
        return refused(name, files.OUTSIDE)
    if path.count("/") > MAX_FOLDER_DEPTH:
        return refused(name, files.TOO_DEEP)
    return File(path, opener, position)


def _is_litter(path: str) -> bool:
    *folders, name = path.split("/")
    return files.is_litter(name, folder=False) or any(
        files.is_litter(folder, folder=True) for folder in folders
    )


def _open_zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    packing.check_member(member)

    def chunks() -> Iterator[bytes]:
        with archive.open(member) as stream:
            yield from iter(partial(stream.read, _CHUNK), b"")

    return _unpack(member.filename, member.file_size, chunks())


def _unpack(name: str, size: int, chunks: Iterator[bytes]) -> IO[bytes]:
    """Return a seekable copy of an entry."""
    bulk = name.lower().endswith((".npz", ".csv", ".tsv"))
    files.check_size(size, packing.MAX_NPZ_BYTES if bulk else MAX_PHOTO_BYTES, "The file")
    copy = io.BytesIO() if size <= MAX_PHOTO_BYTES else tempfile.TemporaryFile()  # noqa: SIM115
    with packing.unpacking("The archive's copy of the file"):
        copy.writelines(chunks)
    copy.seek(0)
    return copy


def _zip_name(member: zipfile.ZipInfo, encoding: str) -> str:
    raw = _unmarked_name(member)
    if not raw:
        return member.filename
    # 7-Zip and WinRAR add the name in UTF-8, with a checksum of the name that it replaces.
    extra, start = member.extra, 0
    while start + 4 <= len(extra):
        kind, length = struct.unpack_from("<HH", extra, start)
        body = extra[start + 4 : start + 4 + length]
        if kind == _UNICODE_PATH_FIELD and body[:5] == struct.pack("<BL", 1, zlib.crc32(raw)):
            return body[5:].decode("utf-8", "surrogateescape")
        start += 4 + length
    return raw.decode(encoding, "surrogateescape")


def _unmarked_name(member: zipfile.ZipInfo) -> bytes:
    """Return the bytes of a name whose encoding is in doubt, or none."""
    if member.flag_bits & _UTF8_FLAG or member.orig_filename.isascii():
        return b""
    return member.orig_filename.encode("cp437")
