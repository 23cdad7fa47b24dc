"""`facegallery serve`."""

import socket
from functools import partial

import click

from facegallery.cli import output
from facegallery.cli.context import open_runtime
from facegallery.core.patience import persist
from facegallery.gallery.accounts import setup_link
from facegallery.runtime import logs, serving
from facegallery.runtime.runtime import Runtime
from facegallery.runtime.settings import Settings

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 takes a free one.",
)


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@port_option
@click.option(
    "--processes",
    type=click.IntRange(1, 256),
    help="Web processes, where there is a broker. [default: one for each core, up to 4]",
)
def serve(host: str, port: int, processes: int | None) -> None:
    """Serve the pages and the API and, in embedded mode, run the workers."""
    settings = Settings.load()
    logs.configure(settings.log_level)
    if settings.broker_url is None:
        run_server(open_runtime(settings), host, port)
        return
    listener = serving.listen(host, port)
    with persist(lambda: Runtime(settings)) as runtime:
        _announce(runtime, host, listener)
    serving.serve_forked(settings, listener, processes or min(settings.cores, 4))


def run_server(runtime: Runtime, host: str, port: int) -> None:
    """Serve in embedded mode until interrupted."""
    listener = serving.listen(host, port)
    serving.serve_embedded(runtime, listener, partial(_announce, runtime, host, listener))


def _announce(runtime: Runtime, host: str, listener: socket.socket) -> None:
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    link = setup_link(runtime.store)
    output.note(f"Serving on {address}")
    if link:
        output.note(f"Create the first administrator at {address}{link}")
