"""Prints the receipts of erasures."""

import sys
from collections.abc import Sequence
from dataclasses import asdict

import click

from facegallery.cli import output
from facegallery.core.wording import moment
from facegallery.gallery.erasure import Receipt


def report(receipts: Sequence[Receipt], as_json: bool) -> None:
    """Print receipts, and exit with status 3 unless all are complete."""
    for receipt in receipts:
        show(receipt, as_json)
    if not receipts:
        output.note("There was nothing to erase.")
    if not all(receipt.complete for receipt in receipts):
        sys.exit(output.PARTIAL)


def show(receipt: Receipt, as_json: bool) -> None:
    """Print one receipt."""
    if as_json:
        output.emit({**asdict(receipt), "complete": receipt.complete})
        return
    counts = ", ".join(f"{what.replace('_', ' ')} {n:,}" for what, n in receipt.erased.items())
    lines = [
        f"Erasure {receipt.id}: {receipt.kind} {receipt.target or ''}".rstrip(),
        f"By: {receipt.actor}, at {moment(receipt.created)}",
        f"Reason: {receipt.reason}",
        f"Erased: {counts or 'nothing was left'}",
        *(f"Kept: {sentence}" for sentence in receipt.kept),
        *(f"Note: {sentence}" for sentence in receipt.notes),
    ]
    click.echo("\n  ".join(lines))
