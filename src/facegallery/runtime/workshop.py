"""Wires the handlers of jobs to the workers of one process."""

import logging
import threading
import time
from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import TYPE_CHECKING

from facegallery.core.errors import GalleryError, TransientError
from facegallery.core.patience import Repeater, persist
from facegallery.imaging.models.store import ModelStore
from facegallery.pipeline.analysis import Analyst
from facegallery.pipeline.fits import Fits
from facegallery.pipeline.processes import Processes
from facegallery.pipeline.runner import Runner
from facegallery.pipeline.screening import screen
from facegallery.runtime.handlers import create_handlers
from facegallery.runtime.settings import Settings
from facegallery.store import roster
from facegallery.store.jobs import BULK, SEARCH
from facegallery.store.roster import Slice
from facegallery.store.store import Store
from facegallery.tasks.broker import Broker
from facegallery.tasks.worker import Worker

if TYPE_CHECKING:
    from facegallery.pipeline.queries import Shard
    from facegallery.tasks.questions import Questions

_CATCH_UP_SECONDS = 30
_log = logging.getLogger(__name__)


class Workshop:
    """The workers of this process, their models and indexes, and the sweeper."""

    def __init__(self, settings: Settings, store: Store, broker: Broker) -> None:
        self._settings, self._store, self._broker = settings, store, broker
        self._processes = Processes(settings.cores, settings.models, settings.detector)
        models = ModelStore(settings.models)
        self._analyst = Analyst(models, settings.detector, self._processes.spread)
        self._fits = Fits(store)
        handlers = create_handlers(
            store, self._analyst, self._processes, self._fits, lambda: self.shard
        )
        self._runner = Runner(store, handlers, partial(screen, store, self._processes))
        self.workers: dict[str, Worker] = {}
        self._local: dict[Slice, Shard] = {}
        self._lock = threading.Lock()
        self._everything = False
        self._no_sweep_until = 0.0
        self._repeaters = [Repeater(store.jobs.lease / 8, self._keep_leases)]

    def start(self, queues: Collection[str], *, everything: bool) -> None:
        """Start a worker for each of these queues that has none."""
        cores = self._settings.cores
        for queue in set(queues) - set(self.workers):
            # Bulk threads mostly wait for the analysis processes; a spare one commits meanwhile.
            threads = 2 + cores // 8 if queue == BULK else max(2, cores)
            self.workers[queue] = Worker(self._broker, queue, threads, self._handler(queue))
        if everything:
            self._everything = True
            if self._broker.embedded:
                self._store.jobs.sweep(fresh=True)

    def warm(self, queues: Collection[str]) -> None:
        """Load the models and indexes that these queues need, and keep the indexes current."""
        from facegallery.pipeline.warming import warm_indexes, warm_models

        slices = list(filter(None, map(Slice.of_queue, queues)))
        if SEARCH in queues and not self._settings.shard_count:
            slices.append(Slice(1, 0))
        steps = [partial(warm_indexes, self._store, self._held(it)) for it in slices]
        self._repeaters += [Repeater(_CATCH_UP_SECONDS, step) for step in steps]
        if SEARCH in queues:
            self._processes.lending = self._settings.cores > 1
            steps.append(partial(warm_models, self._store, self._analyst))
        for step in steps:
            try:
                persist(step)
            except GalleryError as error:  # each job that meets it will say so too
                _log.warning("%s", error)

    def stop(self) -> None:
        """Finish running searches, and hand unfinished chunks back."""
        for worker in self.workers.values():
            worker.close()
        self._processes.close()
        for worker in self.workers.values():
            worker.join()
        for repeater in self._repeaters:
            repeater.stop()

    @cached_property
    def shard(self) -> "Shard":
        """What answers queries for the whole of every gallery."""
        if not (parts := self._settings.shard_count):
            return self._held(Slice(1, 0))
        from facegallery.pipeline.gather import Gatherer

        return Gatherer(self._store, self._questions.ask, parts, self._settings.shard_seconds)

    @cached_property
    def _questions(self) -> "Questions":
        from facegallery.tasks.questions import Questions

        return Questions(self._broker)

    def _held(self, held: Slice) -> "Shard":
        # Enrolment never pays for the import of FAISS.
        from facegallery.pipeline.replicas import Replicas
        from facegallery.pipeline.scans import LocalShard

        with self._lock:
            if held not in self._local:
                replicas = Replicas(self._store, held.part, held.parts)
                self._repeaters.append(Repeater(60, replicas.tidy))
                self._local[held] = LocalShard(self._store, self._fits, replicas)
            return self._local[held]

    def _handler(self, queue: str) -> Callable[[str], None]:
        if (held := Slice.of_queue(queue)) is None:
            return self._runner.run
        from facegallery.pipeline.gather import answer

        return partial(self._questions.reply, queue, partial(answer, self._held(held)))

    def _keep_leases(self) -> None:
        jobs = self._store.jobs
        try:
            self._runner.renew_leases()
            if not self._broker.embedded:
                with self._store.db.read() as connection:
                    jobs.window = max(
                        self._settings.window, 2 * roster.threads(connection).get(BULK, 0)
                    )
        except TransientError:
            # Nobody could renew meanwhile, so give the living time to before judging them.
            self._no_sweep_until = time.monotonic() + jobs.lease / 2
            raise
        if time.monotonic() >= self._no_sweep_until:
            jobs.sweep(None if self._everything else jobs.awaited)
