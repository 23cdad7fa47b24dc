"""`facegallery demo`."""

import os
from dataclasses import replace

import click
import platformdirs

from facegallery.cli import demo_cases, output, search
from facegallery.cli.context import actor, open_runtime
from facegallery.cli.enroll import follow
from facegallery.cli.serve import port_option, run_server
from facegallery.core.entries import Entry
from facegallery.core.options import DEFAULT_GALLERY, EnrolOptions, SearchOptions
from facegallery.core.results import NOTICE
from facegallery.gallery.intake import Intake
from facegallery.imaging.samples import orl_photos
from facegallery.runtime.settings import Settings


@click.command()
@click.option("--no-serve", is_flag=True, help="Stop after printing the candidates.")
@port_option
def demo(no_serve: bool, port: int) -> None:
    """Enrol the sample photos in a demo home, search, print the candidates and serve two cases."""
    photos = orl_photos()
    settings = Settings.load()
    # Never the real home: sample faces and demo accounts must not mix with casework.
    chosen = os.environ.get("FACEGALLERY_HOME", "").strip()
    home = settings.home / "demo" if chosen else platformdirs.user_data_path("facegallery-demo")
    runtime = open_runtime(replace(settings, home=home, database_url=None, broker_url=None))
    output.note(f"The demo home is {home}. Sample faces: AT&T Laboratories Cambridge.")

    entries = (
        Entry(f"{subject}/{path.name}", subject, path.read_bytes(), {"collection": "ORL"})
        for subject, paths in photos.items()
        for path in paths[:2]
    )
    options = EnrolOptions()
    intake = Intake(runtime.store, actor(), DEFAULT_GALLERY, entries, options, source="samples")
    follow(runtime, intake.batch_id, intake)

    probe = photos["sample-05"][-1]
    for answer in search.answers(runtime, DEFAULT_GALLERY, [probe], SearchOptions(top=5)):
        search.show(["Another photo of sample-05"], answer.finding)
    click.echo(NOTICE)

    passwords = demo_cases.renew_accounts(runtime.store, actor())
    demo_cases.prepare(runtime.store, photos)
    click.echo("\nDEMO-001 is a finished case, and DEMO-002 awaits review by examiner-a.")
    if not no_serve:
        click.echo("Sign in with any of these accounts. Each run makes new passwords.\n")
        output.table(["name", "password"], passwords.items())
        click.echo("\nCtrl-C stops the server.")
        run_server(runtime, "127.0.0.1", port)
