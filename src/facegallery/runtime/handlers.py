"""Which code runs each kind of job."""

from collections.abc import Callable
from functools import cache

from facegallery.core.casework import INSPECTION
from facegallery.core.reconstruction import KIND as RECONSTRUCTION
from facegallery.pipeline.analysis import Analyst
from facegallery.pipeline.duplicates import Duplicates
from facegallery.pipeline.enrolment import Enrolment
from facegallery.pipeline.fits import Fits
from facegallery.pipeline.processes import Processes
from facegallery.pipeline.queries import Shard
from facegallery.pipeline.reindex import Reindex
from facegallery.pipeline.runner import Handler
from facegallery.store.items import BATCH, CHUNK
from facegallery.store.jobs import SEARCH, Job
from facegallery.store.passes import DUPLICATES, REINDEX, chunk_kind
from facegallery.store.store import Store


def create_handlers(
    store: Store, analyst: Analyst, processes: Processes, fits: Fits, shard: Callable[[], Shard]
) -> dict[str, Handler]:
    """Return the handlers by kind. `shard` is called only by jobs that need the index."""
    enrolment = Enrolment(store, analyst, processes, fits)
    reindex = Reindex(store, analyst, processes, fits)

    @cache
    def search() -> Handler:
        # Enrolment never pays for the import of what only searches use.
        from facegallery.pipeline.search import Searcher

        return Searcher(store, analyst, fits, shard()).run

    def duplicates() -> Duplicates:
        return Duplicates(store, fits, shard())

    def inspect(job: Job) -> None:
        from facegallery.pipeline import inspection

        inspection.inspect(store, analyst, job)

    def reconstruct(job: Job) -> None:
        from facegallery.pipeline import reconstruction

        reconstruction.run(store, analyst.finder, analyst.models, job)

    return {
        RECONSTRUCTION: reconstruct,
        DUPLICATES: lambda job: duplicates().finish(job),
        chunk_kind(DUPLICATES): lambda job: duplicates().run_chunk(job),
        INSPECTION: inspect,
        BATCH: enrolment.finish_batch,
        CHUNK: enrolment.run_chunk,
        REINDEX: reindex.finish,
        chunk_kind(REINDEX): reindex.run_chunk,
        SEARCH: lambda job: search()(job),
    }
