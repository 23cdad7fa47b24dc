"""Linear models of face shape, and how a landmark detector errs."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from facegallery.core.reconstruction import BUILT_IN
from facegallery.core.types import Floats, Ids
from facegallery.features.shape.pose import MIRROR, Doubles

_FLIP = (2 * MIRROR[:, None] + (0, 1)).ravel()
_SIGN = np.tile((-1.0, 1.0), 68)


@dataclass(frozen=True, slots=True, eq=False)
class Errors:
    """How far found landmarks lie from their points on the head, in levelled millimetres.

    On a turned head the detector follows the outline, not the hidden jaw, so its errors are
    biased and move together. Vectors hold x then y of each of the 68 points.
    """

    front: Doubles  # (136, 136), their covariance on a frontal view
    side: Doubles  # (136, 136), what a turn of `yaw` adds to it
    bias: Doubles  # (136,), their mean at `yaw`
    yaw: float  # degrees, positive
    axes: Doubles  # (136, 136), rows that make `front` the identity and `side` diagonal
    spreads: Doubles  # (136,), that diagonal

    @classmethod
    def of(cls, front: Doubles, side: Doubles, bias: Doubles, yaw: float) -> Self:
        """Prepare errors for quick use at any yaw."""
        whiten = np.linalg.inv(np.linalg.cholesky(front))
        spreads, vectors = np.linalg.eigh(whiten @ side @ whiten.T)
        return cls(front, side, bias, yaw, vectors.T @ whiten, spreads.clip(0))

    @classmethod
    def even(cls, millimetres: float) -> Self:
        """Return independent errors of one size at every pose, as of exact or marked points."""
        return cls.of(np.eye(136) * millimetres**2, np.zeros((136, 136)), np.zeros(136), 45)

    def at(self, yaw: float) -> tuple[Doubles, Doubles]:
        """Return the bias at this yaw, and a matrix that makes the errors standard normal."""
        share = self._share(yaw)
        bias, whiten = self.bias * share, self.axes / np.sqrt(1 + share * self.spreads)[:, None]
        return (bias, whiten) if yaw >= 0 else (bias[_FLIP] * _SIGN, whiten[:, _FLIP] * _SIGN)

    def variances(self, yaw: float) -> Doubles:
        """Return the variance of each coordinate at this yaw, as (68, 2)."""
        variances = np.diag(self.front) + self._share(yaw) * np.diag(self.side)
        return np.reshape(variances if yaw >= 0 else variances[_FLIP], (68, 2))

    def _share(self, yaw: float) -> float:
        # An outline leaves its place on the skin with the square of the turn.
        return (math.sin(math.radians(yaw)) / math.sin(math.radians(self.yaw))) ** 2


@dataclass(frozen=True, slots=True, eq=False)
class ShapeModel:
    """A face is the mean, plus standard normal amounts of each mode, plus an expression."""

    name: str
    mean: Doubles  # (vertices, 3)
    modes: Doubles  # (modes, vertices, 3), one standard deviation each
    expressions: Doubles  # (expressions, vertices, 3), likewise; there may be none
    triangles: Ids  # (triangles, 3), anticlockwise from outside
    landmarks: Ids  # (68,), vertices in iBUG order
    one_way: bool = False  # True when an expression cannot be negative, as a blend shape cannot
    offsets: Doubles | float = 0.0  # (68, 3), from those vertices to what the detector finds

    def shape(self, identity: Doubles, expression: Doubles | None = None) -> Doubles:
        """Return the vertices of one face, neutral unless it is given an expression."""
        vertices = self.mean + np.tensordot(identity, self.modes, 1)
        if expression is None:
            return vertices
        return vertices + np.tensordot(expression, self.expressions, 1)

    def sparse(self) -> Self:
        """Return the model of the 68 landmarks alone, which is all that a fit needs."""
        return replace(
            self,
            mean=self.mean[self.landmarks] + self.offsets,
            offsets=0.0,
            modes=self.modes[:, self.landmarks],
            expressions=self.expressions[:, self.landmarks],
            triangles=self.triangles[:0],
            landmarks=np.arange(68),
        )


def principal_modes(deviations: Doubles, freedom: int) -> Doubles:
    """Return orthogonal modes, largest first, whose squares sum to the covariance.

    Args:
        deviations: Shape (n, ...), each sample less the mean.
        freedom: The covariance's divisor.
    """
    rows = deviations.reshape(len(deviations), -1)
    # Samples are far fewer than coordinates, so their small Gram matrix is the quick way.
    values, vectors = np.linalg.eigh(rows @ rows.T)
    kept = vectors[:, values > 1e-12 * values[-1]][:, ::-1]
    return np.asarray(kept.T @ rows / math.sqrt(freedom)).reshape(-1, *deviations.shape[1:])


def spline_terms(places: Floats, anchors: Ids) -> Doubles:
    """Return the terms (n, anchors + 3) of a flat thin-plate spline at places (n, 2)."""
    points = places.astype(np.float64) @ (1, 1j)
    gaps = np.abs(points[:, None] - points[anchors])
    return np.asarray(np.c_[gaps**2 * np.log(gaps.clip(1e-9)), np.ones(len(points)), places])


def unpack(arrays: Mapping[str, NDArray[Any]]) -> tuple[ShapeModel, Errors]:
    """Expand the built-in model, whose modes are kept for the landmarks alone."""
    mean = arrays["mean"].astype(np.float64)
    spread = spline_terms(arrays["unrolled"], arrays["anchors"]) @ arrays["spline"]
    modes, expressions = spread @ arrays["modes"], spread @ arrays["expressions"]
    triangles = arrays["triangles"].astype(np.int64)
    front, side, bias = (arrays[key].astype(np.float64) for key in ("front", "side", "bias"))
    return (
        ShapeModel(BUILT_IN, mean, modes, expressions, triangles, np.arange(68)),
        Errors.of(front, side, bias, float(arrays["yaw"])),
    )


@cache
def built_in() -> tuple[ShapeModel, Errors]:
    """Return the model that ships with the package, and the 68-point detector's errors."""
    return unpack(np.load(io.BytesIO(built_in_bytes()), allow_pickle=False))


def built_in_bytes() -> bytes:
    """Return the built-in model's file."""
    return resources.files("facegallery.features.shape").joinpath("built_in.npz").read_bytes()
