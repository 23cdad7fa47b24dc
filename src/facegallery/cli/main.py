"""The `facegallery` command. Each subcommand is imported only when it is run."""

import atexit
import gc
import logging
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from facegallery.core.errors import GalleryError, InvalidInputError

# Name: the module and its command, and the line that --help shows.
COMMANDS = {
    "demo": ("demo:demo", "Enrol the sample photos, search, and serve the pages."),
    "serve": ("serve:serve", "Serve the pages and the API."),
    "enroll": ("enroll:enroll", "Enrol a folder, table, archive or transaction."),
    "search": ("search:search", "Search a gallery for the faces in photos."),
    "evaluate": ("evaluate:evaluate", "Measure error rates on labelled photos."),
    "galleries": ("galleries:galleries", "List, create and set up galleries."),
    "batches": ("batches:batches", "List, cancel and resume batches."),
    "duplicates": ("duplicates:duplicates", "Propose subjects that may be one person."),
    "reindex": ("reindex:reindex", "Switch a gallery to another model."),
    "models": ("models:models", "List, download and import models."),
    "users": ("users:users", "Manage accounts."),
    "tokens": ("users:tokens", "Manage API tokens."),
    "reconstruct": ("reconstruct:reconstruct", "Estimate a 3D face from one photo."),
    "repair": ("repair:repair", "Fill in the hidden pixels of a face, as generated."),
    "erase": ("erase:erase", "Erase a subject, photo, case or gallery for good."),
    "retention": ("retention:retention", "Set legal holds and retention dates."),
    "backup": ("backup:backup", "Back up a running installation."),
    "restore": ("backup:restore", "Restore a backup, and apply the erasures made since."),
    "audit": ("audit:audit", "Export the audit log."),
    "verify-bundle": ("bundle:verify_bundle", "Verify a disclosure bundle, offline."),
    "worker": ("worker:worker", "Run a worker for the bulk or search queue."),
    "shard": ("worker:shard", "Serve one slice of the index."),
    "move": ("move:move", "Move an embedded home to PostgreSQL."),
    "status": ("status:status", "Show queues, workers and shards."),
    "check": ("check:check", "Verify that records, files, index and audit log agree."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name in ("enroll", "evaluate", "demo"):
            processes = import_module("facegallery.pipeline.processes")
            processes.prestart(__name__, "facegallery.runtime.preload")
        module, attribute = COMMANDS[cmd_name][0].split(":")
        command: click.Command = getattr(import_module(f"facegallery.cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GalleryError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InvalidInputError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="facegallery")
def cli() -> None:
    """Search face and lip galleries for leads that an expert then compares.

    Exit status: 0 done, 3 done but some items were refused or the answer is partial,
    2 wrong usage, 1 failed.
    """


def main() -> None:
    """Run the command line."""
    # Jobs fill the cores, so the libraries' own thread pools would only contend with them.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    if sys.stderr is None:  # the caller closed it
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
        os.set_inheritable(sys.stderr.fileno(), True)
    os.umask(os.umask(0) | 0o007)
    # The default makes the collector walk every imported object many times during start-up.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and again at the exit, only to free what the system frees anyway
    # Searches leave and retake the GIL hundreds of times, and by default wait up to 5 ms for it.
    sys.setswitchinterval(0.0005)
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s: %(message)s")
    cli()
