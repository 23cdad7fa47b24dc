"""What a file is, going by its content."""

from enum import Enum, auto
from typing import IO

from facegallery.core.errors import InvalidInputError
from facegallery.sources import nist

GZIP, BZIP2, XZ = b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0"  # how each compression begins

_ZIP = (b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")
_UNREAD = {
    b"7z\xbc\xaf\x27\x1c": "7z archives are not read. Unpack it, or pack it as ZIP or tar.",
    b"Rar!\x1a\x07": "RAR archives are not read. Unpack it, or pack it as ZIP or tar.",
    b"\x28\xb5\x2f\xfd": "Zstandard archives are not read. Unpack it, or pack it as ZIP or tar.",
    b"\xd0\xcf\x11\xe0": "Old or encrypted Office files are not read. Save tables as xlsx or CSV.",
    b"\x93NUMPY": "A .npy file names nobody. Save `subjects` and `embeddings` in an .npz file.",
}


class Kind(Enum):
    """The readers that a file can be given to."""

    ZIP = auto()
    TAR = auto()
    NIST = auto()
    NPZ = auto()
    WORKBOOK = auto()
    OTHER = auto()  # a photo, a text table, or something for the decoder to refuse


def sniff(stream: IO[bytes]) -> Kind:
    """Return the kind, with ZIP for all that is based on it. Raise for formats we only know."""
    head = stream.read(1024)
    stream.seek(0)
    if head.startswith(_ZIP):
        return Kind.ZIP
    if head.startswith((GZIP, BZIP2, XZ)) or head[257:263] in (b"ustar\0", b"ustar "):
        return Kind.TAR
    if nist.SIGNATURE.match(head):
        return Kind.NIST
    if b"NISTBiometricInformationExchangePackage" in head:
        raise InvalidInputError("ANSI/NIST-ITL XML is not read. Export the traditional encoding.")
    for magic, advice in _UNREAD.items():
        if head.startswith(magic):
            raise InvalidInputError(advice)
    return Kind.OTHER


def zip_kind(names: list[str]) -> Kind:
    """Tell an archive from the formats that are built on ZIP, by the names of its entries."""
    if "xl/workbook.xml" in names:
        return Kind.WORKBOOK
    if "[Content_Types].xml" in names or names[:1] == ["mimetype"]:
        raise InvalidInputError(
            "This office document is not read. Save tables as xlsx or CSV, and photos as files."
        )
    if names and all(name.endswith(".npy") for name in names):
        return Kind.NPZ
    return Kind.ZIP
