"""Guards for everything that comes compressed: archives, workbooks and .npz files."""

import io
import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from facegallery.core.errors import InvalidInputError, LimitError
from facegallery.core.limits import MAX_ARCHIVE_ENTRIES
from facegallery.sources.files import check_size, size_of

# Photos hardly compress, so only a bomb swells this much.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 256 * 2**20
MAX_ZIP_INDEX_BYTES = 256 * 2**20
MAX_NPZ_BYTES = 32 * 2**30

_DAMAGE = (
    EOFError,
    NotImplementedError,
    OSError,
    OverflowError,
    RecursionError,
    ValueError,
    lzma.LZMAError,
    struct.error,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def unpacking(what: str) -> Iterator[None]:
    """Turn the many ways in which unpacking fails into one error."""
    try:
        yield
    except _DAMAGE as error:
        raise InvalidInputError(f"{what} is damaged or cut short ({error}).") from error


class ShortReads(io.BufferedIOBase):
    """Keeps a parser from loading a header of whatever length the file claims."""

    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self._stream = stream
        self._limit = limit
        self.last = b""  # the start of the latest read

    def read(self, size: int | None = -1) -> bytes:
        """Read at most the limit."""
        size = -1 if size is None else size
        check_size(size, self._limit, "The archive's list of contents")
        data = self._stream.read(size if size >= 0 else self._limit)
        self.last = data[: tarfile.BLOCKSIZE]
        return data

    def seek(self, offset: int, whence: int = 0) -> int:
        """Move the underlying stream."""
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        """Return the place in the underlying stream."""
        return self._stream.tell()

    def seekable(self) -> bool:
        """Return True."""
        return True


def open_zip(stream: IO[bytes]) -> zipfile.ZipFile:
    """Read the list of contents of a ZIP file. The stream stays the caller's to close."""
    with unpacking("The file"):
        return zipfile.ZipFile(ShortReads(stream, MAX_ZIP_INDEX_BYTES))


def check_unpacked(entries: int, unpacked: int, packed: int, limit: int) -> None:
    """Refuse an archive with too many entries, or too many bytes once unpacked."""
    if entries > MAX_ARCHIVE_ENTRIES:
        raise LimitError(
            f"The archive is past the limit of {MAX_ARCHIVE_ENTRIES:,} entries. Split it."
        )
    check_size(unpacked, limit, "Unpacked, the file")
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed):
        raise LimitError(f"The file unpacks past the limit of {MAX_EXPANSION} times its size.")


def check_zip(archive: zipfile.ZipFile, stream: IO[bytes], limit: int) -> None:
    """Apply the limits to a ZIP file; `zipfile` holds each entry to the size it declares."""
    members = archive.infolist()
    check_unpacked(len(members), sum(m.file_size for m in members), size_of(stream), limit)


def check_member(member: zipfile.ZipInfo) -> None:
    """Refuse a ZIP entry that cannot be unpacked in bounded memory, or at all."""
    if member.flag_bits & 1:
        raise InvalidInputError("The file is encrypted. Unpack the archive with its password.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInputError("The file is not compressed with Deflate. Unpack the archive.")


def check_document(archive: zipfile.ZipFile, stream: IO[bytes], limit: int) -> None:
    """Refuse a ZIP-based file unless all of it can be unpacked, intact and within the limit."""
    check_zip(archive, stream, limit)
    for member in archive.infolist():
        check_member(member)
    with unpacking("The file"):
        if broken := archive.testzip():
            raise zipfile.BadZipFile(f"wrong checksum of {broken}")
