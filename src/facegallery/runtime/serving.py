"""The two web servers: waitress beside the embedded workers, and gunicorn with a broker."""

import errno
import signal
import socket
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flask import Flask

from facegallery.core.errors import GalleryError
from facegallery.core.limits import MAX_UPLOAD_BYTES
from facegallery.core.patience import persist
from facegallery.runtime.runtime import Runtime
from facegallery.runtime.settings import Settings
from facegallery.store.jobs import SEARCH
from facegallery.store.roster import WEB
from facegallery.web import observing
from facegallery.web.app import create_app

_THREADS = 16
_GRACE_SECONDS = 30


def listen(host: str, port: int) -> socket.socket:
    """Take an address, before anything slow is started."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = error.strerror
        if error.errno == errno.EADDRINUSE:
            cause = "another program does, perhaps the demo. Stop it, or choose another --port"
        raise GalleryError(f"Cannot listen on {host}:{port}: {cause}.") from error


def serve_embedded(runtime: Runtime, listener: socket.socket, ready: Callable[[], None]) -> None:
    """Run the workers and serve, all in this process, until it is told to stop."""
    from waitress.server import create_server

    from facegallery.pipeline.processes import prestart

    prestart()  # its socket must not go into the scratch folder, whose path may be too long
    server = create_server(
        _application(runtime),
        sockets=[listener],
        threads=_THREADS,
        max_request_body_size=MAX_UPLOAD_BYTES,
        clear_untrusted_proxy_headers=not runtime.settings.behind_proxy,  # the app reads them
    )
    runtime.work(everything=True)
    runtime.keep_house()
    threading.Thread(target=runtime.workshop.warm, args=[[SEARCH]], daemon=True).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    ready()
    server.run()
    # waitress gives the requests that it has begun only five seconds.
    server.task_dispatcher.shutdown(timeout=_GRACE_SECONDS)


def serve_forked(settings: Settings, listener: socket.socket, processes: int) -> None:
    """Serve from several processes until told to stop. This one must hold no connection."""
    from gunicorn.app.base import BaseApplication

    opened: list[Runtime] = []

    def close(_server: Any, _worker: Any) -> None:
        while opened:
            opened.pop().close()

    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": processes,
        "worker_class": "gthread",
        "threads": _THREADS,
        "graceful_timeout": _GRACE_SECONDS,
        "worker_exit": close,
        "worker_tmp_dir": "/dev/shm" if Path("/dev/shm").is_dir() else None,
        "forwarded_allow_ips": "",  # the app alone decides whether to trust a proxy
        "limit_request_line": 8190,
        "control_socket_disable": True,
        "loglevel": "warning",
    }

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)
            self.cfg.set("logger_class", _logger_class())

        def load(self) -> Flask:
            # gunicorn stops for good when a process fails to start, as in a database's restart.
            opened.append(persist(lambda: Runtime(settings)))
            return _application(opened[0])

    Server().run()


def _logger_class() -> type:
    from gunicorn.glogging import Logger

    class ToRoot(Logger):  # type: ignore[misc]
        def setup(self, cfg: Any) -> None:
            self.error_log.propagate = True  # to the one handler, which leaves paths out

    return ToRoot


def _application(runtime: Runtime) -> Flask:
    settings = runtime.settings
    # Both servers and Flask spool large bodies, and an erasure looks only inside the home.
    tempfile.tempdir = str(runtime.store.scratch)
    storage = "memory://"
    if url := settings.broker_url:
        storage = f"{url}{'&' if '?' in url else '?'}socket_connect_timeout=1&socket_timeout=1"
    app = create_app(runtime.store, behind_proxy=settings.behind_proxy, rate_limit_storage=storage)
    observing.install(app)
    runtime.heartbeat.take({WEB: _THREADS})
    return app
