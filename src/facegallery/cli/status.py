"""`facegallery status`."""

import socket
from dataclasses import asdict

import click

from facegallery.cli import output
from facegallery.cli.context import open_runtime
from facegallery.gallery.status import Status, current, obstacles


@click.command()
@click.option("--here", is_flag=True, help="Check only this host, as a container's health check.")
@output.json_option
def status(here: bool, as_json: bool) -> None:
    """Show queues, workers and shards. Exits with 1 if anything is wrong."""
    runtime = open_runtime()
    state = current(runtime.store)
    problems = state.problems
    if here or (runtime.broker.embedded and not state.processes):
        problems = obstacles(runtime.store)  # an embedded command needs no other process
        if not here and any(it.running or it.queued or it.held_back for it in state.queues):
            problems.append(
                "Jobs are unfinished and no server is running. Unless a command is still at work "
                "on them, `facegallery serve` or `facegallery batches resume` finishes them."
            )
    if here and not any(it.host == socket.gethostname() for it in state.processes):
        problems.append("No server, worker or shard is running on this host.")
    if not (as_json or here):
        _show(state)
    facts = asdict(state)
    del facts["problems"]
    for process in facts["processes"]:
        del process["timings"]
    output.verdict(problems, "All is well.", as_json, **facts)


def _show(state: Status) -> None:
    processes = [
        {"host": it.host, "pid": it.pid, "serves": ", ".join(sorted(it.roles))}
        for it in state.processes
    ]
    for rows, columns in (
        (list(map(asdict, state.queues)), ["name", "workers", "running", "queued", "held_back"]),
        (list(map(asdict, state.shards)), ["name", "replicas", "asked"]),
        (processes, ["host", "pid", "serves"]),
    ):
        if rows:
            output.listing(rows, columns, as_json=False)
            click.echo()
