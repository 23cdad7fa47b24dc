"""`facegallery duplicates`."""

import click

from facegallery.cli import output, progress
from facegallery.cli.context import actor, gallery_option, open_runtime
from facegallery.gallery import duplicates as service
from facegallery.gallery import galleries


@click.command()
@gallery_option
@output.json_option
def duplicates(gallery: str, as_json: bool) -> None:
    """List pairs of subjects that may be one person. Nothing is merged."""
    runtime = open_runtime()
    gallery_id = galleries.named(runtime.store, gallery).id
    progress.follow_pass(runtime, service.start(runtime.store, actor(), gallery_id), "Comparing")
    report = service.latest(runtime.store, gallery_id)
    assert report is not None
    rows = [
        {"subject": it.subjects[0].name, "other": it.subjects[1].name, "score": it.score}
        for it in report.proposals
    ]
    output.listing(rows, ("subject", "other", "score"), as_json)
    if not rows:
        output.note("No pair of subjects is alike enough to propose.")
    if report.capped:
        output.note("There are more pairs than these. Settle them, then look again.")
