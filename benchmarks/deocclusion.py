"""Recognition of damaged probes, the imputers against scikit-learn's, false alarms and time.

python -m benchmarks.deocclusion DATA [defaults] [table] [imputers] [alarms] [time]
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np
from PIL import Image

from benchmarks.harness import Home, fresh_home, markdown, rows_of, seconds, write_table
from facegallery.core.errors import PhotoError
from facegallery.core.options import SearchOptions
from facegallery.core.types import Face, Mask, Pixels
from facegallery.features import dwt_pca
from facegallery.features.cohort import COHORT_SIZE, Cohort
from facegallery.gallery import searches
from facegallery.imaging import align, geometry
from facegallery.imaging.decode import Photo, decode
from facegallery.imaging.models.store import ModelStore, default_folder
from facegallery.imaging.repair import damage, measures
from facegallery.imaging.repair.inpaint import inpaint
from facegallery.imaging.repair.methods import IMPUTERS
from facegallery.imaging.samples import orl_photos
from facegallery.pipeline.analysis import Analyst
from facegallery.pipeline.probes import read_probe
from facegallery.pipeline.repairs import AVERAGE_FACE
from facegallery.runtime.runtime import Runtime
from facegallery.runtime.settings import Settings

Rows = list[tuple[Path, str]]

LOSSES = {"10%": 0.1, "20%": 0.2, "50%": 0.5}
# Left, top, right and bottom from between the eyes, in eye distances.
BLOCKS = {"eyes": (-1.05, -0.3, 1.05, 0.3), "lower face": (-1.1, 0.55, 1.1, 2)}
DAMAGES = [*LOSSES, *BLOCKS]
TABLE_PROBES, FOREST_PROBES = 29, 6
ANALYST = Analyst(ModelStore(default_folder()))
FINDER = ANALYST.finder


def london(data: Path) -> tuple[Rows, Rows]:
    return rows_of(data / "london/gallery.csv"), rows_of(data / "london/probes.csv")


def orl() -> tuple[Rows, Rows]:
    people = orl_photos()
    probes = [(path, name) for name, paths in people.items() for path in paths[1:2]]
    return [(paths[0], name) for name, paths in people.items()], probes


def hidden_by(kind: str, pixels: Pixels, seed: int) -> Mask:
    if kind not in BLOCKS:
        return np.random.default_rng(seed).random(pixels.shape[:2]) < LOSSES.get(kind, 0)
    (face,) = FINDER.find(Photo.from_pixels(pixels), "largest")
    eyes = geometry.apply(face.to_photo, align.eyes(face))
    corners = eyes.mean(axis=0) + np.reshape(BLOCKS[kind], (2, 2)) * np.linalg.norm(
        eyes[1] - eyes[0]
    )
    (left, top), (right, bottom) = corners.clip(0).astype(int)
    hidden = np.zeros(pixels.shape[:2], bool)
    hidden[top:bottom, left:right] = True
    return hidden


def damaged(home: Home, probes: Rows, kind: str, scale: float = 1, suffix: str = "png") -> Rows:
    """Write copies of the probes with the hidden pixels black."""
    made = []
    for number, (path, subject) in enumerate(probes):
        pixels = decode(path.read_bytes()).view(scale).pixels
        copy = home.folder / f"{kind}-{scale}-{number}.{suffix}"
        black = pixels * ~hidden_by(kind, pixels, number)[..., None]
        Image.fromarray(black).save(copy, compress_level=1, quality=85)
        made.append((copy, subject))
    return made


@contextmanager
def enrolled(gallery: Rows) -> Iterator[Home]:
    with fresh_home() as home:
        home.run("enroll", write_table(home.folder / "gallery.csv", gallery), "--face", "largest")
        yield home


def rank_one(home: Home, probes: Rows, method: str) -> str:
    rows = home.json("search", *(path for path, _ in probes), "--method", method)
    firsts = {(Path(row["probe"]), it["subject"]) for row in rows for it in row["candidates"][:1]}
    return f"{len(firsts & set(probes)) / len(probes):.1%}"


def defaults(data: Path) -> None:
    """Every smiling probe at full size, with nothing set but the method."""
    gallery, probes = london(data)
    rows = []
    with enrolled(gallery) as home:
        for kind, suffix in (("10%", "png"), ("20%", "png"), ("20%", "jpg")):
            copies = damaged(home, probes, kind, suffix=suffix)
            shares = [rank_one(home, copies, it) for it in ("dwt-pca", "fused")]
            rows.append([f"{kind}, {suffix}", len(probes), *shares])
    markdown(["Black pixels", "Probes", "dwt-pca", "fused"], rows)


class Matchers:
    """Both matchers on one gallery, in memory, so that one repair serves the two."""

    def __init__(self, gallery: Rows) -> None:
        faces = [FINDER.find(decode(path.read_bytes()), "largest")[0] for path, _ in gallery]
        crops = np.stack([dwt_pca.extract(face) for face in faces])
        self._names, self._ids = [name for _, name in gallery], np.arange(len(gallery))
        self._vectors = ANALYST.embedder("dlib").extract(faces).vectors
        self._cohort = Cohort.fit(self._vectors[:COHORT_SIZE], self._ids[:COHORT_SIZE])
        self._basis = dwt_pca.Basis.fit(crops[: dwt_pca.SAMPLE_SIZE])
        self._projected = self._basis.project(crops)
        self._average = AVERAGE_FACE.load({"mean": crops.mean(axis=0, dtype=np.float32)})

    def cell(self, probes: Rows, method: str) -> str:
        """Return both shares of probes whose subject is first. A refusal is a miss."""
        options, right = SearchOptions(face="largest", deocclude=method), np.zeros(2)
        for path, subject in probes:
            with suppress(PhotoError):
                (it,) = read_probe(
                    ANALYST, path.read_bytes(), 0, options, None, lambda: self._average
                )
                crop = self._basis.project(dwt_pca.extract(it.face)[None])[0]
                made = ANALYST.embedder("dlib").extract([it.blanked or it.face], probe=True)
                (vector,) = made.vectors
                scores = (
                    self._basis.scores(crop, self._projected),
                    self._cohort.scores(vector, self._vectors, self._ids),
                )
                right += [self._names[each.argmax()] == subject for each in scores]
        return " / ".join(f"{100 * it / len(probes):.0f}" for it in right)


def table(data: Path) -> None:
    """The paper's table, as DWT-PCA / embedding. Settings were chosen on the other people."""
    for name, (gallery, probes), scale in (("London", london(data), 0.25), ("ORL", orl(), 1)):
        people = [subject for _, subject in gallery[1::2]][:TABLE_PROBES]
        probes = [row for row in probes if row[1] in people]
        matchers = Matchers(gallery)
        with fresh_home() as home:
            clean = matchers.cell(damaged(home, probes, "none", scale), "off")
            print(f"{name}: {len(probes)} probes among {len(gallery)} people; undamaged {clean}\n")
            sets = [damaged(home, probes, kind, scale) for kind in DAMAGES]
            counts = dict.fromkeys(
                ("off", "mice", "regem", "inpaint", "prior", "auto"), len(probes)
            )
            rows = (
                [method, count, *(matchers.cell(copies[:count], method) for copies in sets)]
                for method, count in (counts | {"missforest": FOREST_PROBES}).items()
            )
            markdown(["Method", "Probes", *DAMAGES], rows)


def blocks(data: Path) -> None:
    """Blocks in a large gallery, on LFW people who had no part in choosing what `auto` does."""
    matchers = Matchers(rows_of(data / "lfw/gallery.csv"))
    mated = {name: path for path, name in rows_of(data / "lfw/probes.csv") if name}
    probes = [(path, name) for name, path in mated.items() if zlib.crc32(name.encode()) & 1][:200]
    with fresh_home() as home:
        sets = [damaged(home, probes, kind) for kind in BLOCKS]
        methods = ("off", "inpaint", "prior", "auto")
        rows = ([it, *(matchers.cell(copies, it) for copies in sets)] for it in methods)
        markdown(["Method", *BLOCKS], rows)


def imputers(_: Path) -> None:
    """Each method alone, on four whole ORL photos."""
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    def theirs(values: np.ndarray, hidden: Mask, seed: int) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # that it has not converged
            table = np.where(hidden, np.nan, values.astype(float))
            return IterativeImputer(random_state=seed).fit_transform(table)

    every = {"IterativeImputer": theirs, **IMPUTERS}
    every["inpaint"] = lambda values, hidden, _: inpaint(values.astype(np.uint8), hidden)
    faces = [np.asarray(Image.open(path)) for path, _ in orl()[0][1:9:2]]
    rows = [
        ["none", "the clean photos", *_mean([measures.measure(it) for it in faces]), "", "", ""]
    ]
    for kind in ("10%", "20%"):
        for name, impute in every.items():
            found = []
            for number, face in enumerate(faces):
                hidden, start = hidden_by(kind, face, number), process_time()
                made = impute((face * ~hidden).astype(np.float32), hidden, 0)
                spent = 1000 * (process_time() - start)
                made = made.round().clip(0, 255).astype(np.uint8)
                found.append(measures.measure(made, face) | {"ms": spent})
            rows.append([kind, name, *_mean(found)])
    markdown(["Loss", "Method", "Entropy", "Contrast", "AMBE", "PSNR, dB", "CPU ms"], rows)


def _mean(rows: list[dict[str, float]]) -> list[str]:
    return [f"{np.mean([row[name] for row in rows]):.2f}" for name in rows[0]]


def alarms(data: Path) -> None:
    """What `auto` does to photos without damage."""
    sets = {
        "LFW probes": ([path for path, _ in rows_of(data / "lfw/probes.csv")], "center"),
        "London": (sorted(data.glob("london/*/*.jpg")), "largest"),
        "ORL": ([path for paths in orl_photos().values() for path in paths], "largest"),
        "ordinary": (sorted(data.glob("ordinary/*")), "largest"),
    }
    rows = []
    for name, (paths, choice) in sets.items():
        touched, twice, added = [], 0, []
        for path in paths:
            looks: list[float] = []
            with suppress(PhotoError):
                photo = decode(path.read_bytes())
                photo.view(640 / max(photo.width, photo.height))
                start = process_time()
                _, found = damage.detected(photo, partial(_timed_find, choice, looks))
                added.append(1000 * (process_time() - start - sum(looks)))
                touched += [str(path)] if found else []
                twice += len(looks) > 1
        print(*touched, file=sys.stderr)
        rows.append([name, len(added), len(touched), twice, f"{np.median(added):.2f}"])
    markdown(["Photos", "With a face", "Repaired", "Looked at twice", "Added CPU ms"], rows)


def _timed_find(choice: str, times: list[float], photo: Photo) -> list[Face]:
    start = process_time()
    try:
        return FINDER.find(photo, choice)
    finally:
        times.append(process_time() - start)


def time(data: Path) -> None:
    """Whole searches in a warm process, with default settings: median milliseconds."""
    rows, kinds = [], ["none", "20%", *BLOCKS]
    for name, (gallery, probes) in (("London", london(data)), ("ORL", orl())):
        with enrolled(gallery) as home, Runtime(Settings.load(home.environment)) as runtime:
            runtime.work(everything=True)

            def search(path: Path) -> None:
                store = runtime.store
                job = searches.submit(
                    store, "benchmark", "default", [path.read_bytes()], SearchOptions()
                )
                searches.get(store, job, wait=60)

            for suffix in ("png", "jpg"):
                sets = [damaged(home, probes[:9], kind, suffix=suffix) for kind in kinds]
                times = [
                    np.median([seconds(partial(search, it)) for it, _ in each]) for each in sets
                ]
                cells = (f"{1000 * it:.0f} ({it / times[0]:.1f}x)" for it in times)
                rows.append([f"{name}, {suffix}", *cells])
    markdown(["Photos", *kinds], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (defaults, table, blocks, imputers, alarms, time)}
    for wanted in sys.argv[2:] or parts:
        parts[wanted](Path(sys.argv[1]))
