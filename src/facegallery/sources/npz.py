"""Ready-made embeddings: an .npz file with the arrays `subjects` and `embeddings`."""

import math
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from facegallery.core.entries import Entry
from facegallery.core.errors import InvalidInputError
from facegallery.core.names import clean
from facegallery.core.types import Unavailable
from facegallery.sources import packing
from facegallery.sources.files import check_size

MAX_COLUMN_ORDER_BYTES = 2**30
_BLOCK_BYTES = 2**20  # also the most that one row may take
_UNUSABLE = Unavailable("The embedding is all zeros, or holds a value that is not a finite number.")


@dataclass(frozen=True, slots=True)
class _Array:
    """An array whose header has been read, and whose values have not."""

    stream: IO[bytes]
    shape: tuple[int, ...]
    by_column: bool
    dtype: np.dtype[Any]

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def blocks(self, rows: int) -> Iterator[NDArray[Any]]:
        starts = range(0, self.shape[0], rows)
        if self.by_column:  # as pandas and transposing leave it: no row is in one piece
            size = self.shape[0] * self.row_bytes
            check_size(size, MAX_COLUMN_ORDER_BYTES, "An array in Fortran order")
            whole = np.frombuffer(self.stream.read(size), self.dtype).reshape(self.shape, order="F")
            yield from (whole[start : start + rows] for start in starts)
        else:
            for _ in starts:
                data = self.stream.read(rows * self.row_bytes)
                yield np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])


def read_npz(archive: zipfile.ZipFile, stream: IO[bytes], path: str) -> Iterator[Entry]:
    """Yield one entry a row, named `path#row` with rows counted from 0 as NumPy does."""
    packing.check_document(archive, stream, packing.MAX_NPZ_BYTES)
    with packing.unpacking("The file"):
        subjects, embeddings = _open(archive, "subjects"), _open(archive, "embeddings")
        _check(subjects, embeddings)
        rows = _BLOCK_BYTES // max(subjects.row_bytes, embeddings.row_bytes)
        number = 0
        for names, block in zip(subjects.blocks(rows), embeddings.blocks(rows), strict=True):
            if (
                names.dtype.kind == "U"
                and names.view(f"{names.dtype.byteorder}u4").max() > sys.maxunicode
            ):
                raise ValueError("a subject is not Unicode text")
            with np.errstate(over="ignore", invalid="ignore"):
                vectors = block.astype(np.float32, order="C")
            usable = np.logical_and(np.isfinite(vectors).all(axis=1), vectors.any(axis=1))
            for name, vector, sound in zip(names.tolist(), vectors, usable, strict=True):
                text = name.decode(errors="surrogateescape") if isinstance(name, bytes) else name
                yield Entry(f"{path}#{number}", clean(str(text)), vector if sound else _UNUSABLE)
                number += 1


def _open(archive: zipfile.ZipFile, name: str) -> _Array:
    if f"{name}.npy" not in archive.namelist():
        raise InvalidInputError(
            f"The file has no array `{name}`. "
            "Save it with numpy.savez(file, subjects=names, embeddings=vectors)."
        )
    stream = archive.open(f"{name}.npy")
    major, _ = npy.read_magic(stream)
    if major != 1:  # NumPy uses the later versions only for records
        raise InvalidInputError(f"The array `{name}` is not a plain array of text or numbers.")
    try:
        array = _Array(stream, *npy.read_array_header_1_0(stream))
    except (SyntaxError, TokenError, TypeError) as error:
        raise ValueError(f"unreadable header of `{name}`") from error
    if array.dtype.hasobject:
        kind = "str" if name == "subjects" else "float"
        raise InvalidInputError(
            f"The array `{name}` holds pickled objects, which could run code. "
            f"Save it as numpy.array(list({name}), dtype={kind})."
        )
    stored = archive.getinfo(f"{name}.npy").file_size - stream.tell()
    if min(array.shape, default=0) < 0 or stored != math.prod(array.shape) * array.dtype.itemsize:
        raise ValueError(f"the length of `{name}` does not fit its shape")
    check_size(array.row_bytes, _BLOCK_BYTES, f"A row of `{name}`")
    return array


def _check(subjects: _Array, embeddings: _Array) -> None:
    if len(subjects.shape) != 1 or subjects.dtype.kind not in "USiu" or not subjects.row_bytes:
        raise InvalidInputError(
            "`subjects` must be one list of names or whole numbers, "
            f"not {subjects.dtype} of shape {subjects.shape}."
        )
    if len(embeddings.shape) != 2 or embeddings.dtype.kind != "f" or not embeddings.row_bytes:
        raise InvalidInputError(
            "`embeddings` must be floating-point numbers of shape (faces, dimensions), "
            f"not {embeddings.dtype} of shape {embeddings.shape}."
        )
    if subjects.shape[0] != embeddings.shape[0]:
        raise InvalidInputError(
            f"The file has {subjects.shape[0]:,} subjects but {embeddings.shape[0]:,} embeddings. "
            "Give one name for each row."
        )
