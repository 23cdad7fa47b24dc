"""Measures anthropometry, pruning by it, and the corrections for pose.

Run as `python -m benchmarks.pruning DATA [PART...]`, where a part is:

- `searches`: `facegallery evaluate` with the shipped constants, against `--prune off`.
- `held-out`: the features alone. Half of the people fit the calibration and the shape model, and
  the other half's probes are searched among everybody; then the halves swap.
- `scale`: the time of a scan over a million synthetic faces.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import shape_model
from benchmarks.harness import fresh_home, markdown, rows_of, seconds, write_table
from benchmarks.proportions import Faces, calibrate, faces_in, photo_sets
from facegallery.core.types import Face
from facegallery.features import dwt_pca, frontal
from facegallery.features.anthropometry import classes, ratios, template
from facegallery.features.anthropometry.table import Block, Table
from facegallery.features.anthropometry.template import Calibration
from facegallery.features.embedding import load_embedder
from facegallery.features.shape.fit import fit
from facegallery.features.shape.model import unpack
from facegallery.imaging.models.store import ModelStore, default_folder
from facegallery.imaging.samples import orl_photos

Encode = Callable[[Face], np.ndarray | None]


def searches(data: Path) -> None:
    london, orl, rows = data / "london", orl_photos().items(), []
    with tempfile.TemporaryDirectory() as folder, fresh_home() as home:
        firsts = write_table(Path(folder, "a.csv"), [(paths[0], who) for who, paths in orl])
        others = [(path, who) for who, paths in orl for path in paths[1:]]
        mated = [row for row in rows_of(data.resolve() / "lfw/probes.csv") if row[1]]
        trials = {
            "London, smiling": (london / "gallery.csv", london / "probes.csv"),
            "London, turned": (london / "gallery.csv", london / "turned.csv"),
            "ORL": (firsts, write_table(Path(folder, "b.csv"), others)),
            "LFW": (data / "lfw/gallery.csv", write_table(Path(folder, "c.csv"), mated)),
        }
        for name, tables in trials.items():
            for method in ("dwt-pca", "fused"):
                (got,) = home.json("evaluate", *tables, "--face", "center", "--method", method)
                lost = f"{got['true_matches_lost']} of {got['mated']:,}"
                figures = f"{got['share_pruned']:.2%}", lost, f"{got['rank_1']:.1%}"
                rows.append((name, method, *figures, f"{got['seconds_saved']:.2f}"))
    markdown(("Probes", "Method", "Pruned", "True matches lost", "Rank 1", "Seconds saved"), rows)


def of_fitted_head(shapes: tuple, face: Face) -> object:
    """Read the ratios off the 3D fit, facing forward and without its expression."""
    if not isinstance(reading := ratios.read(face), ratios.Reading):
        return reading
    front = fit(*shapes, face.landmarks).neutral[:, :2] * (1, -1)
    return replace(reading, ratios=ratios.ratios_of(ratios.level(front)))


def with_fitted_pose(shapes: tuple, face: Face) -> object:
    """Take yaw and pitch from the 3D fit."""
    pose = fit(*shapes, face.landmarks).pose
    return ratios.read(replace(face, quality=replace(face.quality, yaw=pose.yaw, pitch=pose.pitch)))


def encoder(read: Callable[[Face], object], calibration: Calibration) -> Encode:
    def encode(face: Face) -> np.ndarray | None:
        reading = read(face)
        if not isinstance(reading, ratios.Reading):
            return None
        return template.encode(reading, face.quality.verdict, calibration).template

    return encode


def outcomes(gallery: Faces, probes: Faces, encode: Encode, reach: np.ndarray) -> Iterator[list]:
    """Yield for each probe: three hits at rank 1, the share pruned, and whether its mate was."""
    enrolled = [(who, it) for who, face in gallery if (it := encode(face)) is not None]
    names, stored = np.array([who for who, _ in enrolled]), np.array([it for _, it in enrolled]).T
    block = Block.fit(np.arange(len(names)), np.arange(len(names)), stored)
    for who, face in probes:
        if (probe := encode(face)) is None:
            yield [0, 0, 0, 0, 0]
            continue
        one_set, two_sets = classes.distances(probe, stored)
        measure = classes.scores(probe, stored, block.own, reach)
        hits = [names[it.argmax()] == who for it in (measure, -one_set, -two_sets)]
        unlike = block.dissimilar(probe)
        yield [*hits, unlike.sum() / len(gallery), unlike[names == who].any()]


def dwt_ranks(gallery: Faces, probes: Faces, view: Callable[[Face], Face | None]) -> list[int]:
    """Return each mate's rank from 0. As in a search, turned gallery faces get the plain probe."""
    crops = np.array([dwt_pca.extract(face) for _, face in gallery])
    basis = dwt_pca.Basis.fit(crops[: dwt_pca.SAMPLE_SIZE])
    vectors, names, ranks = basis.project(crops), [who for who, _ in gallery], []
    turned = [abs(face.quality.yaw) > frontal.TURNED for _, face in gallery]
    for who, face in probes:
        views = basis.project(np.array([dwt_pca.extract(it) for it in (face, view(face) or face)]))
        scores = np.where(turned, *(basis.scores(it, vectors) for it in views))
        ranks.append(int((scores > scores[names.index(who)]).sum()))
    return ranks


def held_out(data: Path) -> None:
    sets, sittings = photo_sets(data), shape_model.sittings(data / "london")
    firsts = list(dict(reversed(sets["orl"])).items())
    others = [(who, face) for who, face in sets["orl"] if all(face is not it for _, it in firsts)]
    trials = {
        "London, smiling": (sets["gallery"], sets["probes"]),
        "London, smiling, eyes 44 px apart": (sets["gallery"], sets["probes 300"]),
        "London, turned": (sets["gallery"], sets["turned"]),
        "ORL": (firsts, others),
    }
    results, ranks = defaultdict(list), defaultdict(list)
    for half in (0, 1):
        fitted_on = {who for who, _ in sets["gallery"][half::2] + firsts[half::2]}
        training = {
            name: [it for it in faces if it[0] in fitted_on] for name, faces in sets.items()
        }
        shapes = unpack(shape_model.learn(sittings[half::2]))
        head, pose = (partial(read, shapes) for read in (of_fitted_head, with_fitted_pose))
        corrections = {
            "none": (ratios.read, calibrate(training, correct=False)),
            "regression, as shipped": (ratios.read, calibrate(training)),
            "regression on the 3D pose": (pose, calibrate(training, pose)),
            "ratios of the 3D head": (head, calibrate(training, head, correct=False)),
        }
        for name, (gallery, everyone) in trials.items():
            probes = [it for it in everyone if it[0] not in fitted_on]
            for correction, (read, known) in corrections.items():
                found = outcomes(gallery, probes, encoder(read, known), known.reach)
                results[name, correction] += found
            if name in ("London, turned", "ORL"):
                _compare_views(
                    ranks, name, gallery, probes, partial(frontal.frontalised, shapes=shapes)
                )

    gallery = faces_in(rows_of(data / "lfw/gallery.csv"))
    enrolled = {who for who, _ in gallery}
    probes = faces_in(row for row in rows_of(data / "lfw/probes.csv") if row[1] in enrolled)
    shipped = template.CALIBRATION
    found = outcomes(gallery, probes, encoder(ratios.read, shipped), shipped.reach)
    results["LFW", "as shipped"] += found
    stress = _as_if_large(gallery, probes)
    _compare_views(ranks, "LFW", gallery, probes, frontal.frontalised)

    markdown(
        ("Probes", "Correction", "Measure", "One set", "Two sets", "Pruned", "Mates pruned"),
        [
            (*key, *(f"{it:.1%}" for it in np.mean(rows, axis=0)[:4]), _count(rows))
            for key, rows in results.items()
        ],
    )
    markdown(("LFW as if large and sharp: pruned", "Mates pruned", "Not spared"), [stress])
    markdown(
        ("Turned probes", "View", "Probes", "Rank 1", "Rank 10"),
        [
            (*key, len(found), *(f"{np.mean(np.array(found) < top):.1%}" for top in (1, 10)))
            for key, found in ranks.items()
        ],
    )


def _as_if_large(gallery: Faces, probes: Faces) -> tuple[str, str, int]:
    """Give uncontrolled photos a studio's tolerances, and see what the embedding saves."""
    encode = encoder(ratios.read, template.CALIBRATION)
    embedder = load_embedder(ModelStore(default_folder()), "dlib")

    def measured(faces: Faces) -> Iterator[tuple]:
        for who, face in faces:
            large = replace(face, quality=replace(face.quality, eye_distance=200, sharpness=0.9))
            if (found := encode(large)) is not None:
                yield who, found, embedder.extract([face]).vectors[0]

    names, stored, vectors = map(np.array, zip(*measured(gallery), strict=True))
    block, rows = Block.fit(np.arange(len(names)), np.arange(len(names)), stored.T), []
    for who, probe, vector in measured(probes):
        unlike, cosines, mate = block.dissimilar(probe), vectors @ vector, names == who
        lost = unlike[mate].any()
        rows.append([unlike.mean(), lost and (cosines > cosines[mate]).sum() >= 100, lost])
    return f"{np.mean(rows, axis=0)[0]:.1%}", _count(rows), sum(row[1] for row in rows)


def _compare_views(ranks: dict, name: str, gallery: Faces, probes: Faces, view: Callable) -> None:
    turned = [it for it in probes if abs(it[1].quality.yaw) > frontal.TURNED]
    ranks[name, "as taken"] += dwt_ranks(gallery, turned, lambda _: None)
    ranks[name, "frontalised"] += dwt_ranks(gallery, turned, view)


def _count(rows: list[list]) -> str:
    return f"{sum(row[-1] for row in rows)} of {len(rows):,}"


def scale(_: Path, size: int = 1_000_000) -> None:
    rng = np.random.default_rng(0)
    stored = np.zeros((size + 1, template.SLACK + 1), np.float16)
    stored[:, template.RATIOS] = rng.normal(0.5, 0.1, (size + 1, ratios.COUNT))
    stored[:, template.DEVIATIONS] = 0.025
    ids, probe, table = np.arange(size + 1), stored[0], Table()

    def add(rows: slice) -> None:
        table.add(ids[rows], ids[rows], stored[rows])
        table.scan(lambda block: block.face_ids)

    steps = {
        "Fit every class": seconds(lambda: add(slice(size))),
        "Add one face": seconds(lambda: add(slice(size, None))),
        "Remove one face": seconds(lambda: table.remove(ids[:1])),
        "Prune": seconds(lambda: table.scan(lambda block: block.dissimilar(probe)), 5),
        "Rank": seconds(lambda: table.scan(lambda block: block.scores(probe)), 5),
    }
    markdown((f"{size:,} faces", "ms"), [(step, f"{1e3 * it:.0f}") for step, it in steps.items()])


PARTS = {"searches": searches, "held-out": held_out, "scale": scale}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
