"""`facegallery retention`."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from datetime import UTC, datetime
from functools import wraps
from typing import Any

import click

from facegallery.cli import output
from facegallery.cli.context import actor, gallery_option, open_runtime
from facegallery.cli.kinds import DAY, ID
from facegallery.cli.receipts import report
from facegallery.core.erasure import Target
from facegallery.gallery import galleries, subjects
from facegallery.gallery import retention as service
from facegallery.store.store import Store


@click.group()
def retention() -> None:
    """Set legal holds and retention dates."""


def _on_a_target(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command name a subject, case or gallery, and hand it the store, kind and id."""

    @click.argument("subject", required=False)
    @gallery_option
    @click.option("--case", metavar="REFERENCE", help="A case, instead of a subject.")
    @click.option("--whole-gallery", metavar="NAME", help="A gallery, instead of a subject.")
    @wraps(command)
    def found(
        subject: str | None, gallery: str, case: str | None, whole_gallery: str | None, **more: Any
    ) -> None:
        if sum(it is not None for it in (subject, case, whole_gallery)) != 1:
            raise click.UsageError("Give one of SUBJECT, --case and --whole-gallery.")
        store = open_runtime().store
        if subject is not None:
            command(store, Target.SUBJECT, subjects.named(store, gallery, subject).id, **more)
        elif case is not None:
            command(store, Target.CASE, service.case_named(store, case), **more)
        else:
            command(store, Target.GALLERY, galleries.named(store, whole_gallery or "").id, **more)

    return found


@retention.command()
@_on_a_target
@click.option("--reason", required=True, metavar="TEXT", help="Shown to whoever tries to erase.")
@output.json_option
def hold(store: Store, kind: Target, target: int, reason: str, as_json: bool) -> None:
    """Place a legal hold, which blocks erasure until it is released."""
    placed = service.hold(store, actor(), kind, target, reason)
    output.listing([asdict(placed)], ("id", "kind", "target", "reason"), as_json)


@retention.command()
@click.argument("hold_id", metavar="HOLD", type=ID)
def release(hold_id: int) -> None:
    """Release the hold with this number."""
    service.release(open_runtime().store, actor(), hold_id)
    output.note(f"Hold {hold_id} is released.")


@retention.command("set")
@_on_a_target
@click.option("--until", type=DAY, help="The last day to keep it, UTC.")
@click.option("--clear", is_flag=True, help="Keep it until somebody erases it.")
def set_(store: Store, kind: Target, target: int, until: datetime | None, clear: bool) -> None:
    """Set the day after which it is erased, with nobody asked again."""
    if (until is not None) == clear:
        raise click.UsageError("Give either --until or --clear.")
    service.keep_until(store, actor(), kind, target, until and until.date())
    if until and until.date() < datetime.now(UTC).date():
        output.note("That day has passed, so it will be erased at the next expiry.")
    elif until:
        output.note(f"After {until.date()} it will be erased without asking, unless it is held.")


@retention.command("list")
@output.json_option
def list_(as_json: bool) -> None:
    """List all that is held or has a date."""
    rows = [asdict(it) for it in service.every(open_runtime().store)]
    for row in [] if as_json else rows:
        row["until"] = row["until"] or ""
        row["holds"] = "; ".join(f"{it['id']}: {it['reason']}" for it in row["holds"])
    output.listing(rows, ("kind", "name", "until", "holds"), as_json)


@retention.command()
@output.json_option
def expire(as_json: bool) -> None:
    """Erase all that has passed its date and is not held. A server does this every hour."""
    done = service.expire(open_runtime().store, actor())
    for why in done.blocked:
        output.note(why)
    report(done.receipts, as_json)
    sys.exit(output.PARTIAL if done.blocked else 0)
