"""dlib's face recognition ResNet, in 8-bit integers wherever the processor computes them well."""

import json
import logging
from pathlib import Path

import numpy as np

from facegallery.core.types import Pixels
from facegallery.imaging.models.network import Network
from facegallery.imaging.models.store import ModelStore, short_digest

CHIP = 150
DIM = 128
RANGES = Path(__file__).with_name("resnet_ranges.json")  # from benchmarks/calibrate.py
MAX_DRIFT = 0.08  # from the float result, where 0.6 separates people

_GRAPH_VERSION = 3  # raise it when the conversion or the test chips change

_log = logging.getLogger(__name__)


def float_network(models: ModelStore) -> Network:
    """Return the network in float32: chips (n, 150, 150, 3) to dlib's vectors (n, 128)."""
    return Network(_graph(models, None))


def byte_network(models: ModelStore) -> Network:
    """Return the same network in 8 bits, untested."""
    return Network(_graph(models, RANGES.read_text()))


def drift(models: ModelStore, network: Network) -> float:
    """Return the network's largest distance from the float results on the test chips."""
    chips = _test_chips()
    name = f"resnet-answers-{short_digest(models.digest('dlib-resnet'), _GRAPH_VERSION)}"
    answers = models.prepared(name, lambda: float_network(models)(chips).tobytes())
    errors = network(chips) - np.frombuffer(answers, np.float32).reshape(-1, DIM)
    return float(np.linalg.norm(errors, axis=1).max())


def fastest_network(models: ModelStore) -> Network:
    """Return the 8-bit network if it passes the self-test here, or else the float one.

    Without VNNI, x86 processors sum pairs of 8-bit products in 16 bits, which can saturate.
    """
    network = byte_network(models)
    found = drift(models, network)
    if found <= MAX_DRIFT:
        return network
    _log.info("8-bit inference drifts by %.3f on this processor, so float32 is used.", found)
    return float_network(models)


def _graph(models: ModelStore, ranges: str | None) -> bytes:
    def convert() -> bytes:
        from facegallery.imaging.models import dlib_file, graphs

        graph = graphs.FloatGraph() if ranges is None else graphs.ByteGraph(json.loads(ranges))
        outputs = graphs.resnet(graph, dlib_file.read_layers(models.path("dlib-resnet")))
        return graph.serialise(outputs, CHIP)

    key = short_digest(models.digest("dlib-resnet"), _GRAPH_VERSION, ranges)
    return models.prepared(f"resnet-{key}", convert)


def _test_chips() -> Pixels:
    """Draw a dark and a bright face of soft blobs. Bright pixels are the first to saturate."""
    y, x = np.ogrid[:CHIP, :CHIP]
    shade = np.full((CHIP, CHIP), 0.2)
    for centre_x, centre_y, width, height, weight in (
        (75, 75, 55, 70, 0.8),
        (49, 47, 10, 5, -0.5),
        (101, 47, 10, 5, -0.5),
        (75, 82, 9, 4, -0.3),
        (75, 104, 20, 5, -0.4),
    ):
        shade += weight * np.exp(-(((x - centre_x) / width) ** 4) - ((y - centre_y) / height) ** 4)
    tones = np.array([[140, 100, 80], [255, 225, 205]])
    return np.asarray(shade.clip(0, 1)[..., None] * tones[:, None, None], np.uint8)
