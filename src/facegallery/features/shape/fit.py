"""Fits pose, identity and expression to 68 landmarks.

References: Maghari, Venkat, Liao and Belaton, "Reconstructing 3D face shapes from single 2D images
using an adaptive deformation model", equation 13. The paper takes a frontal view and one weight for
all landmarks. Here the pose is fitted too, and the weights come from the detector's own errors.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facegallery.core.errors import PhotoError
from facegallery.core.types import Mask
from facegallery.features.shape.model import Errors, ShapeModel
from facegallery.features.shape.pose import Doubles, Pose

FEWEST_LANDMARKS = 30

_ROUNDS = 20
_SETTLED = 1e-3  # radians
_POSE = 6  # yaw, pitch, scale, roll, and two of position


@dataclass(frozen=True, slots=True, eq=False)
class Fit:
    """The most probable head under one photo's landmarks."""

    pose: Pose
    identity: Doubles  # (modes,), in standard deviations
    expression: Doubles  # (expressions,)
    neutral: Doubles  # (68, 3), the landmarks facing forward with the expression taken out
    points: Doubles  # (68, 3), with the expression
    misfit: Doubles  # (68, 2), levelled millimetres that the model leaves unexplained


def fit(
    model: ShapeModel,
    errors: Errors,
    landmarks: ArrayLike,
    *,
    seen: Mask | None = None,
    pose: Pose | None = None,
) -> Fit:
    """Return the regularised least-squares fit, by Gauss-Newton steps.

    Args:
        model: The shapes to choose from.
        errors: How far to trust each landmark.
        landmarks: Shape (68, 2), in pixels.
        seen: Shape (68,), False for a landmark that is hidden and must have no say.
        pose: The pose, if it is known.
    """
    found = np.asarray(landmarks, np.float64)
    seen = np.ones(68, bool) if seen is None else seen
    if seen.sum() < FEWEST_LANDMARKS or not np.ptp(found[seen], axis=0).all():
        raise PhotoError("Too little of the face is visible to estimate its shape.")
    sparse = model.sparse()
    basis = np.concatenate([sparse.modes, sparse.expressions])
    count = len(sparse.modes)
    # A hidden landmark is given unknowns of its own, which soak up whatever it says.
    slack = np.eye(136)[np.repeat(~seen, 2)]
    known, pose = pose is not None, pose or _first_pose(sparse.mean[seen], found[seen])
    points = sparse.mean
    for _ in range(_ROUNDS):
        bias, whiten = errors.at(pose.yaw)
        view = pose.rotation[:2].T
        moves = np.empty((0, 136)) if known else _pose_moves(pose, points)
        design = np.concatenate([(basis @ view).reshape(-1, 136), moves, slack]) @ whiten.T
        target = whiten @ ((pose.level(found) - sparse.mean @ view).ravel() - bias)
        signed = range(count, len(basis) if model.one_way else count)
        solution = _solve(design, target, priors=len(basis), positive=signed)
        amounts, step = solution[: len(basis)], solution[len(basis) :][:_POSE]
        points = sparse.shape(amounts[:count], amounts[count:])
        if known:
            break
        pose = _moved(pose, step)
        if np.abs(step[:4]).max() < _SETTLED:
            break
    misfit = (
        pose.level(found) - points @ pose.rotation[:2].T - errors.at(pose.yaw)[0].reshape(-1, 2)
    )
    identity, expression = amounts[:count], amounts[count:]
    return Fit(pose, identity, expression, sparse.shape(identity), points, misfit * seen[:, None])


def _solve(design: Doubles, target: Doubles, *, priors: int, positive: range) -> Doubles:
    """Solve with a standard normal prior on the first unknowns, some of which are not negative."""
    normal, right = design @ design.T, design @ target
    normal[np.diag_indices(priors)] += 1
    if not positive:
        return np.asarray(np.linalg.solve(normal, right), np.float64)
    from scipy.optimize import nnls

    # With the bounded unknowns last, the Cholesky factor's corner poses their problem alone.
    order = np.r_[np.setdiff1d(np.arange(len(right)), positive), positive]
    root = np.linalg.cholesky(normal[np.ix_(order, order)])
    turned, corner = np.linalg.solve(root, right[order]), slice(-len(positive), None)
    bounded = nnls(root[corner, corner].T, turned[corner])[0]
    turned[corner] = root[corner, corner].T @ bounded
    return np.asarray(np.linalg.solve(root.T, turned)[order.argsort()], np.float64)


def _first_pose(points: Doubles, found: Doubles) -> Pose:
    """Align the mean face by Procrustes analysis, at whichever of a few turns suits it best."""
    target = found @ (1, 1j)
    tries = []
    for yaw in (0, -20, 20, -40, 40):
        source = Pose(yaw, 0).project(points) @ (1, 1j)
        spread = source - source.mean()
        factor = complex(np.vdot(spread, target) / np.vdot(spread, spread))
        origin = complex(target.mean() - factor * source.mean())
        gap = np.abs(source * factor + origin - target).sum()
        tries.append((gap, Pose.placed(yaw, 0, factor, origin)))
    return min(tries, key=lambda each: each[0])[1]


def _pose_moves(pose: Pose, points: Doubles) -> Doubles:
    """Return how the levelled landmarks move with each part of the pose, as (6, 136)."""
    rotation = pose.rotation
    x, y, z = rotation @ points.T
    moves = np.zeros((_POSE, 2, 68))
    moves[0] = rotation[:2] @ (points[:, ::-1] * (1, 0, -1)).T
    moves[1, 1], moves[2], moves[3], moves[4, 0], moves[5, 1] = -z, (x, y), (-y, x), 1, 1
    return moves.transpose(0, 2, 1).reshape(_POSE, 136)


def _moved(pose: Pose, step: Doubles) -> Pose:
    yaw, pitch, scale, roll, x, y = step.tolist()
    return Pose.placed(
        min(max(pose.yaw + math.degrees(yaw), -80), 80),
        min(max(pose.pitch + math.degrees(pitch), -60), 60),
        pose.factor * complex(1 + scale, roll),
        pose.origin + pose.factor * complex(x, y),
    )
