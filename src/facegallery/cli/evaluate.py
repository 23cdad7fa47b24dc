"""`facegallery evaluate`."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from facegallery.cli import output, progress, search
from facegallery.cli.context import actor, open_runtime
from facegallery.cli.enroll import follow, open_batch
from facegallery.core.errors import GalleryError, InvalidInputError
from facegallery.core.names import field_name
from facegallery.core.options import DEFAULT_GALLERY, DEFAULT_MODEL, EnrolOptions, SearchOptions
from facegallery.core.records import Status
from facegallery.gallery import batches, galleries
from facegallery.pipeline.rates import FPIRS, RANKS, summarise
from facegallery.runtime.evaluation import Run, pruning_figures, run_probes
from facegallery.runtime.runtime import Runtime
from facegallery.runtime.settings import Settings
from facegallery.sources.read import read_source
from facegallery.store.jobs import SEARCH


@click.command()
@click.argument("gallery", type=click.Path(path_type=Path))
@click.argument("probes", type=click.Path(path_type=Path))
@search.method_option
@click.option("--face", default="largest", show_default=True, help="Or center, or a number.")
@click.option("--model", default=DEFAULT_MODEL, show_default=True, help="The embedder.")
@search.metric_option
@search.prune_option
@search.deocclude_option
@click.option("--by", metavar="COLUMN", help="Also give the rates for each value of this column.")
@click.option(
    "--plots",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    help="Write the CMC and DET curves into this folder.",
)
@output.json_option
def evaluate(
    gallery: Path,
    probes: Path,
    model: str,
    by: str | None,
    plots: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Enrol GALLERY in a throw-away home, search PROBES, and give the error rates.

    Both are tables with the columns path and subject. A probe with an empty subject is a
    stranger. A photo that is refused counts as a miss.
    """
    options = SearchOptions(top=max(RANKS), **settings)
    column = field_name(by or "")
    total = _count_probes(probes, column)
    home = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    alone = replace(Settings.load(), home=Path(home), database_url=None, broker_url=None)
    runtime = open_runtime(alone)
    galleries.create(runtime.store, actor(), DEFAULT_GALLERY, model)
    intake = open_batch(runtime.store, gallery, DEFAULT_GALLERY, EnrolOptions(options.face))
    follow(runtime, intake.batch_id, intake)
    batch = batches.get(runtime.store, intake.batch_id)
    if batch.error:
        raise GalleryError(batch.error)

    run = _search(runtime, probes, options, total)
    listed = {subject for _, subject, _, _ in batches.every_result(runtime.store, batch.id)}
    if absent := [it.person for it in run.trials if it.person and it.person not in listed]:
        output.note(
            f"Probes whose subject the gallery does not list count as misses: {len(absent):,}, "
            f"such as {absent[0]!r}. Leave a stranger's subject empty."
        )
    whole = _search(runtime, probes, replace(options, prune="off"), total) if run.pruned else run
    groups = run.by(column) if column else {}
    figures = {
        "method": options.method,
        "enrolled": batch.counts[Status.ENROLLED],
        "not_enrolled": batch.counts[Status.HELD] + batch.counts[Status.REJECTED],
        **summarise(run.trials),
        **pruning_figures(run, whole),
        "seconds": run.seconds,
        "groups": {name: summarise(trials) for name, trials in groups.items()},
    }
    if plots is not None:
        from facegallery.pipeline.plots import draw

        for path in draw({"all probes": run.trials, **groups}, plots):
            output.note(f"Wrote {path}")
    if as_json:
        output.emit(figures)
    else:
        _show(figures)


def _count_probes(probes: Path, column: str) -> int:
    """Read the probes once, so that a fault in them shows before the long enrolment."""
    has_column = [column in entry.metadata for entry in read_source(probes)]
    if column and not any(has_column):
        raise InvalidInputError(f"The probes have no column {column!r}.")
    return len(has_column)


def _search(runtime: Runtime, probes: Path, options: SearchOptions, total: int) -> Run:
    runtime.ensure_workers(SEARCH)
    done: list[None] = []
    with progress.showing("Searching", lambda: (len(done), total)):
        return run_probes(runtime.store, probes, options, lambda: done.append(None))


def _show(figures: dict[str, Any]) -> None:
    groups = {"all probes": figures, **figures["groups"]}
    rates = {f"rank {rank}": f"rank_{rank}" for rank in RANKS}
    rates |= {f"FNIR at {fpir:.1%} FPIR": f"fnir_at_fpir_{fpir}" for fpir in FPIRS}
    rows = [
        [name, *(group[name] for group in groups.values())]
        for name in ("mated", "strangers", "refused")
    ]
    rows += [[name, *(_rate(it, key) for it in groups.values())] for name, key in rates.items()]
    click.echo(
        f"{figures['method']}: {figures['enrolled']:,} photos enrolled, "
        f"{figures['not_enrolled']:,} held or rejected. 95% intervals are in brackets."
    )
    output.table(["", *groups], rows)
    if figures["share_pruned"]:
        saved = figures["seconds_saved"]
        click.echo(
            f"Pruning dropped {figures['share_pruned']:.2%} of the gallery, "
            f"lost {figures['true_matches_lost']} true matches "
            f"and {'saved' if saved >= 0 else 'cost'} {abs(saved):.2f} s."
        )


def _rate(figures: dict[str, Any], key: str) -> str:
    if figures[key] is None:
        return "too few probes"
    low, high = figures[f"{key}_interval"]
    return f"{figures[key]:.1%} ({low:.1%} to {high:.1%})"
