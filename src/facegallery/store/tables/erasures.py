"""Legal holds, retention dates and what was erased.

A `kind` is a `core.erasure.Target`, and a `target` the id of such a thing.
"""

from sqlalchemy import JSON, Column, Double, Index, String, Table, Text

from facegallery.store.tables.base import Id, id_column, metadata

holds = Table(
    "holds",
    metadata,
    id_column(),
    Column("kind", String(16), nullable=False),
    Column("target", Id, nullable=False),
    Column("reason", Text, nullable=False, info={"prose": True}),
    Column("actor", Text, nullable=False),
    Column("created", Double, nullable=False),
    Index(None, "kind", "target"),
)

retention = Table(
    "retention",
    metadata,
    Column("kind", String(16), primary_key=True),
    Column("target", Id, primary_key=True),
    Column("until", String(10), nullable=False, index=True),  # the last day kept: ISO 8601, UTC
)

# The receipts. `store.erasure.ledger` keeps what is needed to repeat each, outside the database.
erasures = Table(
    "erasures",
    metadata,
    Column("id", String(16), primary_key=True),
    Column("kind", String(16), nullable=False),
    Column("target", Id),
    Column("reason", Text, nullable=False, info={"prose": True}),
    Column("actor", Text, nullable=False),
    Column("created", Double, nullable=False, index=True),
    Column("erased", JSON, nullable=False),  # counts, by what was counted
    Column("kept", JSON, nullable=False),  # sentences: what remains, and why
    Column("notes", JSON, nullable=False),
    Column("finished", Double, index=True),  # when the last byte was gone from the disk
)
