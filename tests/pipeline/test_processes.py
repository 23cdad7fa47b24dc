import multiprocessing

import numpy as np
import pytest

from facegallery.imaging.decode import Photo
from facegallery.imaging.faces import FaceFinder
from facegallery.imaging.models.store import ModelStore, default_folder
from facegallery.pipeline.analysis import Analyst, Extracted, Request
from facegallery.pipeline.processes import Processes
from tests import photos

MODELS = ModelStore(default_folder())


@pytest.fixture
def processes():
    pool = Processes(2, MODELS.folder, "dlib")
    pool.lending = True
    yield pool
    pool.close()


@pytest.fixture(scope="module")
def crowd():
    small = [(photos.sample(n, width=56), (500 + 170 * n, 190 * n)) for n in (1, 2, 3)]
    return Photo.from_pixels(
        np.asarray(photos.scene((1200, 800), (photos.portrait(500), (0, 0)), *small))
    )


def boxes(photo, *spread):
    return [face.box for face in FaceFinder(MODELS, "dlib", *spread).find(photo, thorough=True)]


def tiles(count):
    grey = np.asarray(photos.portrait(200).convert("L"))
    return [np.roll(grey, 8 * n, axis=1) for n in range(count)]


def test_other_processes_find_the_same_faces(processes, crowd):
    def never_here(_, pieces):
        return processes.spread(lambda _: pytest.fail("A tile was scanned here."), pieces)

    assert len(boxes(crowd)) == 4
    assert boxes(crowd, never_here) == boxes(crowd)


@pytest.mark.parametrize("fault", ["killed", "closed"])
def test_no_tile_is_lost_when_the_pool_fails_midway(processes, fault):
    here, others = FaceFinder(MODELS).scan, set(multiprocessing.active_children())

    def failing():
        for number, tile in enumerate(tiles(8)):
            if number == 3 and fault == "closed":
                processes.close()
            elif number == 3:
                for child in set(multiprocessing.active_children()) - others:
                    child.kill()
            yield tile

    expected = list(map(here, tiles(8)))
    assert any(expected)
    assert list(processes.spread(here, failing())) == expected


def test_a_photos_outcome_does_not_depend_on_its_group(processes, orl, tmp_path):
    (tmp_path / "junk").write_bytes(b"junk")
    paths = [own[0] for own in orl.values()]
    # A folder in a file's place is a fault that the analysis does not expect.
    paths[3:3] = [tmp_path / "junk", tmp_path / "missing", tmp_path]
    paths[12:12] = [tmp_path / "junk"]
    requests, alone = [Request(path, "dlib", "center") for path in paths], Analyst(MODELS)

    outcomes = processes.analyse(requests)

    assert "could not be analysed" in outcomes.pop(5).reason
    del requests[5]
    assert outcomes == [alone.for_enrolment([request])[0] for request in requests]
    assert sum(isinstance(it, Extracted) for it in outcomes) == len(orl)
