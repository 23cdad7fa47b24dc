"""`facegallery erase`."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import IO

import click

from facegallery.cli import output
from facegallery.cli.asking import confirm
from facegallery.cli.context import actor, gallery_option, open_runtime
from facegallery.cli.kinds import ID
from facegallery.cli.receipts import report, show
from facegallery.core.erasure import Target, checked_reason
from facegallery.core.errors import TransientError
from facegallery.core.limits import MAX_PHOTO_BYTES
from facegallery.gallery import erasure, galleries, retention
from facegallery.gallery.erasure import Receipt


@click.command()
@click.argument("subject", required=False)
@gallery_option
@click.option("--photo", type=ID, metavar="ID", help="One enrolled photo.")
@click.option(
    "--file", type=click.File("rb"), help="Every copy of this file, enrolled or searched."
)
@click.option("--case", metavar="REFERENCE", help="A case, with its probes and searches.")
@click.option("--whole-gallery", metavar="NAME", help="A gallery, with all that is in it.")
@click.option("--reason", metavar="TEXT", help="Why. It is kept on the receipt. Required.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@click.option("--finish", is_flag=True, help="Finish the erasures that were interrupted.")
@click.option("--receipts", is_flag=True, help="Print the receipts of past erasures.")
@output.json_option
def erase(
    subject: str | None,
    gallery: str,
    photo: int | None,
    file: IO[bytes] | None,
    case: str | None,
    whole_gallery: str | None,
    reason: str | None,
    yes: bool,
    finish: bool,
    receipts: bool,
    as_json: bool,
) -> None:
    """Erase SUBJECT, or a photo, case or gallery, for good, and print the receipt.

    The exit status is 3 if something had to stay, such as a photo that another subject has too.
    """
    choices = (subject, photo, file, case, whole_gallery, finish or None, receipts or None)
    if sum(choice is not None for choice in choices) != 1:
        raise click.UsageError(
            "Give one of SUBJECT, --photo, --file, --case, --whole-gallery, --finish, --receipts."
        )
    if receipts:
        for receipt in erasure.every(open_runtime().store):
            show(receipt, as_json)
        return
    if finish:
        report(erasure.finish(open_runtime().store), as_json)
        return
    if reason is None:
        raise click.UsageError("Missing option '--reason'.")
    checked_reason(reason)
    store = open_runtime().store
    with suppress(TransientError):  # whoever runs a killed erasure again means it to be finished
        for earlier in erasure.finish(store):
            output.note(f"The interrupted erasure {earlier.id} is now finished.")
    by_id = partial(erasure.erase, store, actor())
    act: Callable[[str], Receipt]
    if subject is not None:
        what = f"the subject {subject!r} of the gallery {gallery!r}"
        act = partial(erasure.erase_named, store, actor(), gallery, subject)
    elif photo is not None:
        what, act = f"photo {photo}", partial(by_id, Target.PHOTO, photo)
    elif file is not None:
        what = f"every copy of {file.name}"
        act = partial(erasure.erase_file, store, actor(), file.read(MAX_PHOTO_BYTES + 1))
    elif case is not None:
        what = f"the case {case!r}"
        act = partial(by_id, Target.CASE, retention.case_named(store, case))
    else:
        whole = galleries.named(store, whole_gallery or "")
        what = f"the gallery {whole.name!r} and its {whole.subject_count:,} subjects"
        act = partial(by_id, Target.GALLERY, whole.id)
    if not yes:
        confirm(f"Erase {what}? This cannot be undone.")
    report([act(reason)], as_json)
