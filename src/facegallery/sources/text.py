"""Text whose encoding nobody wrote down."""

from collections.abc import Sequence

# A list of names is too little to tell similar code pages apart: with Windows-1250 among them,
# most Western tables are misread. So each script has one.
WINDOWS = ("utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "cp1251", "cp932")
CONSOLE = ("cp850", "cp866")


def encoding_of(sample: bytes, among: Sequence[str] = WINDOWS) -> str:
    """Return the codec that reads the sample best."""
    # The library ranks by how natural the text looks, and so can pass over sound UTF-8.
    if b"\0" not in sample and sample.decode(errors="ignore").encode() == sample:
        return "utf_8"
    from charset_normalizer import from_bytes  # slow to import

    best = from_bytes(sample, cp_isolation=list(among), preemptive_behaviour=False).best()
    return best.encoding if best else "utf_8"
