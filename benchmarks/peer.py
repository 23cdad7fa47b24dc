"""Accuracy and speed beside `face_recognition`, in one run on the same cores.

Run as `python -m benchmarks.peer DATA PEER_PYTHON`; docs/benchmarks.md says how to set the peer up.
"""

import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from benchmarks.harness import fresh_home, held_out, markdown, rows_of, seconds, write_table
from facegallery.imaging.samples import orl_photos
from facegallery.pipeline.rates import Trial, summarise

ROUNDS = 5
FNIR = "fnir_at_fpir_0.01"


def peer(python: str, job: str, paths: Sequence[Path]) -> tuple[float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        listing, out = Path(folder, "paths.txt"), Path(folder, "out.npy")
        listing.write_text("\n".join(map(str, paths)))
        script = Path(__file__).with_name("peer_side.py")
        printed = subprocess.check_output([python, "-W", "ignore", script, job, listing, out])
        return float(printed), np.load(out) if out.exists() else np.empty(0)


def peer_trials(
    gallery: np.ndarray, names: Sequence[str], probes: np.ndarray, people: Sequence[str]
) -> list[Trial]:
    trials = []
    for encoding, person in zip(probes, people, strict=True):
        scores = np.nan_to_num(-np.linalg.norm(gallery - encoding, axis=1), nan=-np.inf)
        mate = scores[names.index(person)] if person else -np.inf
        rank = 1 + int((scores > mate).sum()) if np.isfinite(mate) else math.inf
        trials.append(Trial(person, bool(np.isnan(encoding[0])), rank, mate, scores.max()))
    return trials


def enrolment_seconds(table: Path, *options: str) -> float:
    with fresh_home() as home:
        return seconds(lambda: home.run("enroll", table, *options))


@contextmanager
def warm_server(data: Path) -> Iterator[Callable[..., float]]:
    """Yield what gives the median time of searches through the API, in 10,000 enrolled photos."""
    rows = rows_of(data / "lfw/gallery.csv")
    with fresh_home() as home:
        # A byte after its end makes another file of the same photo.
        copies = []
        for number in range(10_000):
            copy = home.folder / f"{number}.jpg"
            copy.write_bytes(rows[number % len(rows)][0].read_bytes() + b"%d" % number)
            copies.append((copy, f"subject-{number}"))
        home.run("enroll", write_table(home.folder / "all.csv", copies), "--face", "center")
        client = home.client()
        with home.serving() as address:

            def search(photo: bytes, options: dict[str, str]) -> None:
                answer = client.post(
                    f"{address}/api/v1/galleries/default/searches",
                    data={"wait": 30, **options},
                    files={"probes": ("probe.jpg", photo)},
                )
                assert answer.json()["state"] == "done"

            yield lambda probes, **options: statistics.median(
                seconds(partial(search, it.read_bytes(), options)) for it in probes
            )


def main(data: Path, python: str) -> None:
    rows = []

    def timed(measure: str, rounds: Sequence[tuple[float, float]]) -> None:
        """Record pairs of our time and the peer's. They take turns, as a host's speed drifts."""
        ours, theirs = np.median(rounds, axis=0)
        ratios = sorted(other / mine for mine, other in rounds)
        ratio = f"{theirs / ours:.2f}x faster ({ratios[0]:.1f} to {ratios[-1]:.1f})"
        rows.append((measure, f"{ours:.3g} s", f"{theirs:.3g} s", ratio))

    with fresh_home() as home:
        home.run("demo", "--no-serve")  # prepares the models, which happens once on a machine
    paths, names = zip(*rows_of(data / "lfw/gallery.csv"), strict=True)
    probes, people = zip(*rows_of(data / "lfw/probes.csv"), strict=True)
    for name, options in (("LFW", ["--face", "center"]), ("London", [])):
        table = data / name.lower() / "gallery.csv"
        photos = [path for path, _ in rows_of(table)]
        rounds = [
            (enrolment_seconds(table, *options), peer(python, "encode", photos)[0])
            for _ in range(ROUNDS)
        ]
        timed(f"Enrol {name}, {len(photos):,} photos", rounds)
    large = [path for path, _ in rows_of(data / "london/probes.csv")]
    with warm_server(data) as searching:
        for name, photos, options in (
            ("250 px, the centre face", probes[:500], {"face": "center"}),
            ("1350 px, every face", large, {}),
        ):
            parts = [photos[start::ROUNDS] for start in range(ROUNDS)]
            rounds = [(searching(it, **options), peer(python, "search", it)[0]) for it in parts]
            timed(f"One warm search: {name}", rounds)

    gallery = peer(python, "encode", paths)[1]
    trials = peer_trials(gallery, names, peer(python, "encode", probes)[1], people)
    with fresh_home() as home:
        for part, chosen in (("LFW", [True] * len(probes)), ("Held out", [*map(held_out, probes)])):
            listed = compress(zip(probes, people, strict=True), chosen)
            tables = data / "lfw/gallery.csv", write_table(home.folder / "probes.csv", listed)
            (figures,) = home.json("evaluate", *tables, "--face", "center")
            print(part, figures, end="\n\n")
            theirs = summarise(list(compress(trials, chosen)))
            for measure, mine, other in (
                ("misses at rank 1", 1 - figures["rank_1"], 1 - theirs["rank_1"]),
                ("FNIR at 1% FPIR", figures[FNIR], theirs[FNIR]),
            ):
                ratio = f"{mine / other:.3f} of the peer's"
                rows.append((f"{part}: {measure}", f"{mine:.1%}", f"{other:.1%}", ratio))
        markdown(("Measure", "facegallery", "Peer", "Ratio"), rows)

        orl = orl_photos()
        first = write_table(home.folder / "g.csv", [(it[0], name) for name, it in orl.items()])
        rest = write_table(home.folder / "p.csv", [(p, n) for n in orl for p in orl[n][1:]])
        sets = {
            "ORL, one photo each": (first, rest),
            "London, smiling": (data / "london/gallery.csv", data / "london/probes.csv"),
            "London, three-quarter": (data / "london/gallery.csv", data / "london/turned.csv"),
        }
        methods = ("fused", "embedding", "dwt-pca")
        markdown(
            ("Rank 1", *methods),
            [
                [name]
                + [
                    f"{home.json('evaluate', *two, '--method', it)[0]['rank_1']:.1%}"
                    for it in methods
                ]
                for name, two in sets.items()
            ],
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), sys.argv[2])
