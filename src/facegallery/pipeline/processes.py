"""Analyses bulk photos, and scans large probes, in other processes, one for each core.

Threads would not fill the cores, since dlib holds the GIL. Processes also yield the cores
to searches, and a file that crashes or hangs a decoder takes only one of them down.
"""

import faulthandler
import logging
import multiprocessing
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from facegallery.core.batching import batched
from facegallery.core.errors import GalleryError, TransientError

if TYPE_CHECKING:
    from facegallery.core.types import Pixels
    from facegallery.imaging.detectors import Sighting
    from facegallery.pipeline.analysis import Analyst, Outcome, Request

T = TypeVar("T")
U = TypeVar("U")
CRASHED = "Reading this file crashed or hung its worker."
_SECONDS_FOR_A_CALL, _SECONDS_FOR_A_TILE = 300, 10
_MOST_IN_A_CALL = 8  # more would save little, and leave cores idle at a batch's end
_log = logging.getLogger(__name__)


def prestart(*modules: str) -> "multiprocessing.context.BaseContext":
    """Start importing the analysis libraries, once for all processes, beside our own start-up."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    forkserver.set_forkserver_preload(["facegallery.pipeline.analysis", __name__, *modules])
    forkserver.ensure_running()
    return multiprocessing.get_context("forkserver")


class Processes:
    """A pool of analysis processes that starts on first use and outlives their deaths."""

    def __init__(self, count: int, models: Path, detector: str) -> None:
        self._count, self._setup = count, (models, detector)
        self._lock, self._alone = threading.Lock(), threading.Lock()
        self._pool: ProcessPoolExecutor | None = None
        self._closed = False
        self._bulk: list[None] = []  # one for each `analyse` that is running
        self.lending = False  # whether to `spread`; one search would not repay the pool's start

    def analyse(self, requests: Sequence["Request"]) -> list["Outcome"]:
        """Return each request's outcome, in order."""
        size = min(_MOST_IN_A_CALL, len(requests) // (2 * self._count) or 1)
        futures = [self._submit(_analyse, group) for group in batched(requests, size)]
        outcomes: list[Outcome] = []
        self._bulk.append(None)
        try:
            for future in futures:
                try:
                    outcomes += future.result()
                except BrokenExecutor:
                    outcomes += self.analyse_alone(requests[len(outcomes) :])
                    break
        except CancelledError:
            raise TransientError("The worker is shutting down.") from None
        finally:
            self._bulk.pop()
            for future in futures:
                future.cancel()
        return outcomes

    def spread(
        self, here: Callable[["Pixels"], list["Sighting"]], tiles: Iterable["Pixels"]
    ) -> Iterator[list["Sighting"]]:
        """Scan tiles in the pool, or `here` if they would wait behind a batch or the pool fails."""
        sent: deque[tuple[Pixels, Future[list[Sighting]] | None]] = deque()

        def collect() -> list["Sighting"]:
            tile, future = sent.popleft()
            if future is not None:
                with suppress(BrokenExecutor, CancelledError, TimeoutError):
                    return future.result(_SECONDS_FOR_A_TILE)
            return here(tile)

        for tile in tiles:
            future = None
            if self.lending and not self._bulk:
                with suppress(TransientError, OSError):
                    future = self._submit(_scan, tile)
            sent.append((tile, future))
            if len(sent) > 2 * self._count:
                yield collect()
        while sent:
            yield collect()

    def close(self) -> None:
        """Drop the work that has not begun, and end the processes."""
        with self._lock:
            self._closed = True
            if self._pool is not None:
                self._pool.shutdown(cancel_futures=True)

    def _submit(self, work: Callable[[Path, str, T], U], given: T) -> "Future[U]":
        with self._lock:
            if self._closed:
                raise TransientError("The worker is shutting down.")
            if self._pool is not None:
                try:
                    return self._pool.submit(work, *self._setup, given)
                except BrokenExecutor:
                    self._pool.shutdown(wait=False)
            self._pool = _new_pool(self._count)
            return self._pool.submit(work, *self._setup, given)

    def analyse_alone(self, requests: Sequence["Request"]) -> list["Outcome"]:
        """Find the file that killed a process: a death fails every file in a shared pool."""
        from facegallery.core.types import Unavailable

        outcomes: list[Outcome] = []
        deaths = 0
        with self._alone:
            while len(outcomes) < len(requests):
                with _new_pool(1) as pool:
                    try:
                        for request in requests[len(outcomes) :]:
                            outcomes += pool.submit(_analyse, *self._setup, [request]).result()
                            deaths = 0
                    except BrokenExecutor:
                        deaths += 1
                # One death may be another's doing, such as a kill for lack of memory.
                if deaths == 2:
                    outcomes.append(Unavailable(CRASHED))
                    deaths = 0
        return outcomes


def _new_pool(count: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(count, mp_context=prestart(), initializer=_settle_in)


def _settle_in() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    if hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)


@cache
def analyst_of(models: Path, detector: str) -> "Analyst":
    """Return this process's own analyst, which the processes that it forks inherit."""
    from facegallery.imaging.models.store import ModelStore
    from facegallery.pipeline.analysis import Analyst

    return Analyst(ModelStore(models), detector)


def _scan(models: Path, detector: str, tile: "Pixels") -> list["Sighting"]:
    return analyst_of(models, detector).finder.scan(tile)


def _analyse(models: Path, detector: str, group: Sequence["Request"]) -> list["Outcome"]:
    faulthandler.dump_traceback_later(_SECONDS_FOR_A_CALL, exit=True)
    try:
        return _guarded(analyst_of(models, detector), group)
    finally:
        faulthandler.cancel_dump_traceback_later()


def _guarded(analyst: "Analyst", group: Sequence["Request"]) -> list["Outcome"]:
    from facegallery.core.types import Unavailable

    try:
        return analyst.for_enrolment(group)
    except GalleryError:
        raise
    except Exception as error:
        if len(group) > 1:
            return [_guarded(analyst, [request])[0] for request in group]
        # The error's own words may quote the file, so only its place is logged.
        place = "".join(traceback.format_tb(error.__traceback__))
        _log.error("%s in the analysis of a photo:\n%s", type(error).__name__, place)
        return [Unavailable(f"This file could not be analysed ({type(error).__name__}).")]
