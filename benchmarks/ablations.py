"""What each step of the embedding and DWT-PCA methods adds to accuracy.

Run as `python -m benchmarks.ablations DATA`. It calls the features directly and scores whole
galleries, with no store or index. LFW's people are split by a hash of their folder's name: settings
were chosen on the first half, and the second is held out. Both are searched against everybody.
"""

import csv
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import held_out
from facegallery.core.errors import PhotoError
from facegallery.core.types import Floats
from facegallery.features import detail, dwt_pca
from facegallery.features.cohort import COHORT_SIZE, Cohort, pool, unit
from facegallery.features.embedding import dlib_views
from facegallery.features.fusion import fuse
from facegallery.imaging.decode import Photo, decode
from facegallery.imaging.faces import FaceFinder
from facegallery.imaging.models import resnet
from facegallery.imaging.models.store import ModelStore, default_folder
from facegallery.imaging.samples import orl_photos

Rows = list[tuple[Path, str]]  # each photo and its subject; a stranger has none

# Positions among a probe's views.
PLAIN, MIRRORED, ENROLLED, FOUR, EIGHT = [0], [0, 4], [0, 5], [0, 1, 4, 5], list(range(8))
BLURRED_EYES = 7
HALVES = {"first": False, "held out": True, "all": None}


@dataclass
class Photos:
    """What was extracted from the photos that have a face."""

    paths: np.ndarray
    subjects: np.ndarray
    held_out: np.ndarray
    views: np.ndarray  # (n, 8, 128)
    floats: np.ndarray  # (n, 2, 128), the enrolled views in float32
    maps: np.ndarray  # (n, 3, size), of the enrolled views, of four and of eight
    crops: np.ndarray
    qualities: np.ndarray
    refused: list  # the subject and half of each other photo

    def templates(self, views: list[int]) -> Floats:
        """Average these views."""
        return unit(unit(self.views[:, views]).mean(axis=1))


def blurred(photo: Photo, factor: float) -> Photo:
    """Shrink the photo by this factor and enlarge it again."""
    small = cv2.resize(photo.pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    size = photo.width, photo.height
    return Photo.from_pixels(cv2.resize(small, size, interpolation=cv2.INTER_CUBIC))


def analyse(rows: Rows, blur: float | None = None) -> Photos:
    models = ModelStore(default_folder())
    finder = FaceFinder(models)
    fast, exact = resnet.byte_network(models), resnet.float_network(models)
    found, refused = [], []
    for path, subject in rows:
        label = subject, held_out(path)
        photo = decode(path.read_bytes())
        try:
            (face,) = finder.find(blurred(photo, blur) if blur else photo, "center")
        except PhotoError:
            refused.append(label)
            continue
        views = np.stack(dlib_views(face, True))
        vectors, hidden = fast.outputs(views)
        maps = [detail.pack(hidden[each]) for each in (ENROLLED, FOUR, EIGHT)]
        features = vectors, exact(views[ENROLLED]), maps, dwt_pca.extract(face), face.quality
        found.append((str(path), *label, *features))
    return Photos(*map(np.array, zip(*found, strict=True)), refused)


@dataclass
class Trial:
    """A gallery of one photo a subject, and its probes."""

    gallery: Photos
    probes: Photos

    def normalised(self, gallery: Floats, probes: Floats) -> Floats:
        """Score every pair against the cohort."""
        ids = np.arange(len(gallery))
        cohort = Cohort.fit(gallery[:COHORT_SIZE], ids[:COHORT_SIZE])
        scores = np.full((len(probes), len(gallery)), -1, np.float32)
        for row, probe in zip(scores, probes, strict=True):
            near = np.argsort(-(gallery @ probe))[:200]
            row[near] = cohort.scores(probe, gallery[near], near)
        return scores

    def with_views(self, gallery: list[int], probe: list[int]) -> Floats:
        """Score with these views on each side."""
        return self.normalised(self.gallery.templates(gallery), self.probes.templates(probe))

    @cached_property
    def default(self) -> Floats:
        """The scores of the embedding as shipped."""
        return self.with_views(ENROLLED, EIGHT)

    def dwt(self, metric: str) -> Floats:
        """Score by DWT-PCA."""
        basis = dwt_pca.Basis.fit(self.gallery.crops[: dwt_pca.SAMPLE_SIZE])
        gallery, probes = basis.project(self.gallery.crops), basis.project(self.probes.crops)
        return np.array([basis.scores(probe, gallery, metric) for probe in probes])

    def bonuses(self, probe: list[int] = EIGHT) -> Floats:
        """Return what detail adds to every pair; nothing in a gallery that is too small."""
        sample = self.gallery.maps[: detail.SAMPLE_SIZE, 0]
        fitted = detail.Detail.fit(sample, np.arange(len(sample)))
        if fitted is None:
            return np.zeros_like(self.default)
        gallery = fitted.project(self.gallery.maps[:, 0])
        probes = fitted.project(self.probes.maps[:, (ENROLLED, FOUR, EIGHT).index(probe)])
        return np.array([fitted.bonuses(each, gallery) for each in probes])

    def fused(self) -> Floats:
        """Score by the default method."""
        rows = zip(self.default, self.dwt("l1"), self.probes.qualities, strict=True)
        return np.array([np.where(row[0] > -1, fuse(*row), -1) for row in rows]) + self.bonuses()

    def rates(self, scores: Floats, half: bool | None = None) -> list[float]:
        """Return the rank-1 misses and FNIR at 1% FPIR in percent; a refusal is a miss."""
        chosen = np.ones(len(scores), bool) if half is None else self.probes.held_out == half
        subjects, top = self.probes.subjects[chosen], scores[chosen].max(axis=1)
        right = self.gallery.subjects[scores[chosen].argmax(axis=1)] == subjects
        refused = sum(bool(name) and half in (None, side) for name, side in self.probes.refused)
        mated = (subjects != "").sum() + refused
        strangers = np.sort(top[subjects == ""])[::-1]
        threshold = strangers[len(strangers) // 100] if len(strangers) else -np.inf
        return [100 * (1 - found.sum() / mated) for found in (right, right & (top > threshold))]


def steps(trial: Trial) -> Iterator[tuple[str, Floats]]:
    gallery, probes = trial.gallery, trial.probes
    raw, raw_probes = gallery.views[:, 0], probes.views[:, 0]
    distances = (raw**2).sum(1) + (raw_probes**2).sum(1)[:, None] - 2 * raw_probes @ raw.T
    yield "One chip, L2 distance", -distances
    yield "Length 1", probes.templates(PLAIN) @ gallery.templates(PLAIN).T
    yield "Mirror image", probes.templates(MIRRORED) @ gallery.templates(MIRRORED).T
    yield "Cohort", trial.with_views(MIRRORED, MIRRORED)
    yield "Mirror image aligned on 68 landmarks", trial.with_views(ENROLLED, ENROLLED)
    yield "Four views of the probe", trial.with_views(ENROLLED, FOUR)
    yield "**Eight views of the probe**", trial.default
    floats = unit(unit(gallery.floats).mean(axis=1))
    yield "Same, gallery in float32", trial.normalised(floats, probes.templates(EIGHT))
    yield "Same, gallery of one plain chip", trial.with_views(PLAIN, EIGHT)
    by_l1 = trial.dwt("l1")
    yield "Detail", trial.default + trial.bonuses()
    yield "Same, four views", trial.with_views(ENROLLED, FOUR) + trial.bonuses(FOUR)
    yield "Fused", trial.fused()
    yield "Fused at a fixed share of 0.2", 0.8 * trial.default + 0.2 * by_l1
    yield "DWT-PCA, L1", by_l1
    yield "DWT-PCA, L2", trial.dwt("l2")


def pooling(trial: Trial, blurry: Trial) -> None:
    """Search each pair of a held-out person's probes as one, also with the second blurred."""
    one, gallery = trial.probes, trial.gallery.templates(ENROLLED)
    print("\n| Second photo | First alone | Plain mean | Weighted |\n|---|---|---|---|")
    for name, two in (("As it is", one), ("Blurred", blurry.probes)):
        same = (one.subjects[:, None] == two.subjects) & (one.paths[:, None] != two.paths)
        first, second = np.nonzero(same & (two.subjects != "") & two.held_out)
        vectors = np.stack([one.templates(EIGHT)[first], two.templates(EIGHT)[second]], axis=1)
        qualities = np.column_stack([one.qualities[first], two.qualities[second]])
        cells = []
        for pooled in vectors[:, 0], unit(vectors.sum(1)), list(map(pool, vectors, qualities)):
            best = trial.gallery.subjects[trial.normalised(gallery, pooled).argmax(axis=1)]
            cells.append(f"{100 * np.mean(best != one.subjects[first]):.1f}")
        print(f"| {name} | {' | '.join(cells)} |")


def small_galleries(trial: Trial) -> None:
    """Pool the genuine and stranger scores of many small galleries of held-out people."""
    gallery, probes = trial.gallery.templates(ENROLLED), trial.probes.templates(EIGHT)
    rng = np.random.default_rng(0)
    mates = np.argwhere(trial.probes.subjects[:, None] == trial.gallery.subjects)
    mates = mates[trial.probes.held_out[mates[:, 0]]]
    strangers = probes[trial.probes.subjects == ""]
    print("\n| People | Median mate | Median stranger's best | FNIR | FNIR by plain cosine |")
    print("|---|---|---|---|---|")
    for size in (1, 2, 5, 50):
        rows = []
        for probe, mate in mates:
            others = rng.choice(np.delete(np.arange(len(gallery)), mate), size - 1, replace=False)
            ids = np.r_[mate, others]
            cohort = Cohort.fit(gallery[ids], ids)
            for vector in (probes[probe], *rng.choice(strangers, 5)):
                rows.append([cohort.scores(vector, gallery[ids], ids), gallery[ids] @ vector])
        scores = np.array(rows).reshape(len(mates), 6, 2, size)
        genuine, best = scores[:, 0, :, 0], scores[:, 1:].max(axis=3).reshape(-1, 2)
        misses = 100 * (genuine <= np.quantile(best, 0.99, axis=0)).mean(axis=0)
        medians = f"{np.median(genuine[:, 0]):.2f} | {np.median(best[:, 0]):.2f}"
        print(f"| {size} | {medians} | {misses[0]:.1f} | {misses[1]:.1f} |")


def load(data: Path) -> tuple[dict[str, Trial], dict[str, Trial]]:
    """Return the trials, and the same with blurred probes."""

    def table(name: str) -> Rows:
        with (data / name).open(newline="") as file:
            return [((data / name).parent / r["path"], r["subject"]) for r in csv.DictReader(file)]

    orl = orl_photos().items()
    first = [(paths[0], subject) for subject, paths in orl]
    rest = [(path, subject) for subject, paths in orl for path in paths[1:]]
    london = analyse(table("london/gallery.csv"))
    sets = {
        "LFW": (analyse(table("lfw/gallery.csv")), table("lfw/probes.csv")),
        "ORL": (analyse(first), rest),
        "London smiling": (london, table("london/probes.csv")),
        "London turned": (london, table("london/turned.csv")),
    }
    trials, blurry = {}, {}
    for name, (gallery, rows) in sets.items():
        trials[name] = Trial(gallery, analyse(rows))
        eyes = np.median([quality.eye_distance for quality in trials[name].probes.qualities])
        blurry[name] = Trial(gallery, analyse(rows, BLURRED_EYES / eyes))
    return trials, blurry


def fusion(blurry: dict[str, Trial]) -> None:
    print(
        f"\n| Probes with {BLURRED_EYES} px between the eyes | Embedding | Fused |\n|---|---|---|"
    )
    for name, trial in blurry.items():
        alone, fused = (trial.rates(each) for each in (trial.default, trial.fused()))
        print(f"| {name}, misses | {alone[0]:.1f} | {fused[0]:.1f} |")
    lfw = blurry["LFW"]
    for name, half in HALVES.items():
        alone, fused = (lfw.rates(each, half) for each in (lfw.default, lfw.fused()))
        print(f"| LFW {name}, FNIR | {alone[1]:.1f} | {fused[1]:.1f} |")


def report(trials: dict[str, Trial], blurry: dict[str, Trial]) -> None:
    lfw, *others = trials.values()
    halves = [f"{figure}, {half}" for half in HALVES for figure in ("Misses", "FNIR")]
    header = ["Step", *halves, *list(trials)[1:]]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for (name, scores), *rest in zip(*map(steps, trials.values()), strict=True):
        figures = [rate for half in HALVES.values() for rate in lfw.rates(scores, half)]
        figures += [trial.rates(each)[0] for trial, (_, each) in zip(others, rest, strict=True)]
        print(f"| {name} | " + " | ".join(f"{figure:.1f}" for figure in figures) + " |")
    fusion(blurry)
    pooling(lfw, blurry["LFW"])
    small_galleries(lfw)
    drift = np.linalg.norm(lfw.probes.views[:, ENROLLED] - lfw.probes.floats, axis=2)
    print(f"\n8-bit drift: median {np.median(drift):.3f}, 99th {np.quantile(drift, 0.99):.3f}")


if __name__ == "__main__":
    report(*load(Path(sys.argv[1])))
