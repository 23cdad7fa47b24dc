from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from facegallery.core.errors import PhotoError
from facegallery.features.shape.fit import fit
from facegallery.features.shape.model import Errors, built_in
from facegallery.features.shape.pose import MIRROR, Pose
from facegallery.features.shape.training import aligned, distance
from tests.shapes import heads

MODEL = built_in()[0].sparse()
EXACT = Errors.even(0.02)


def quick_fit(landmarks, seen=None):
    return fit(*built_in(), landmarks, seen=seen)


def photograph(points, yaw, pitch, roll, scale):
    """An independent camera: x right and y up, until the photo's y is turned down."""
    turned = Rotation.from_euler("yxz", [yaw, -pitch, -roll], degrees=True).apply(points)
    return turned[:, :2] * (scale, -scale) + (400, 300)


def test_the_built_in_model_is_a_life_sized_face_that_looks_forward():
    model = built_in()[0]
    mean = model.mean
    assert len(mean) >= 1000 and set(model.triangles.ravel()) == set(range(len(mean)))
    assert mean[42:48, 0].mean() - mean[36:42, 0].mean() == pytest.approx(63, abs=1)
    assert mean[:, 2].max() - mean[30, 2] < 1 and mean[27, 1] > mean[30, 1] > mean[8, 1]
    np.testing.assert_allclose(mean[MIRROR] * (-1, 1, 1), mean[:68], atol=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_pose_shape_and_expression_are_recovered(seed):
    rng = np.random.default_rng(seed)
    identity, expression = (rng.standard_normal(len(it)) for it in (MODEL.modes, MODEL.expressions))
    angles = rng.uniform((-50, -25, -179), (50, 25, 179))
    photo = photograph(MODEL.shape(identity, expression), *angles, scale=rng.uniform(0.3, 9))

    found = fit(MODEL, EXACT, photo)

    assert (found.pose.yaw, found.pose.pitch, found.pose.roll) == pytest.approx(angles, abs=1)
    truth = MODEL.shape(identity)
    assert distance(aligned(found.neutral, truth), truth) < 0.3 * distance(MODEL.mean, truth)
    assert np.abs(found.pose.project(found.points) - photo).mean() < 0.1 * found.pose.scale


def test_with_a_known_frontal_pose_it_is_the_papers_equation_13():
    model = replace(MODEL, expressions=MODEL.expressions[:0])
    target = heads(model, 1)[0, :, :2] + np.random.default_rng(3).normal(0, 1, (68, 2))
    deviations = np.linalg.norm(model.modes, axis=(1, 2))
    vectors = (model.modes[..., :2].reshape(-1, 136) / deviations[:, None]).T
    alpha = np.linalg.inv(vectors.T @ vectors + 2**2 * np.diag(deviations**-2.0)) @ (
        vectors.T @ (target - model.mean[:, :2]).ravel()
    )
    found = fit(model, Errors.even(2), target * (1, -1), pose=Pose(0, 0))
    np.testing.assert_allclose(found.identity * deviations, alpha, atol=1e-8)


def test_blend_shapes_are_never_negative_and_otherwise_the_best():
    model, count = replace(MODEL, one_way=True), len(MODEL.modes)
    target = MODEL.shape(np.zeros(count), np.resize([1.5, -1.5], len(MODEL.expressions)))[:, :2]
    basis = np.r_[model.modes, model.expressions][..., :2].reshape(-1, 136)
    lowest = np.where(np.arange(len(basis)) < count, -np.inf, 0)
    wanted = np.r_[(target - model.mean[:, :2]).ravel(), np.zeros(len(basis))]
    best = lsq_linear(np.r_[basis.T, np.eye(len(basis))], wanted, (lowest, np.inf), "bvls").x

    found = fit(model, Errors.even(1), target * (1, -1), pose=Pose(0, 0))

    assert (best[count:] == 0).any()
    np.testing.assert_allclose(np.r_[found.identity, found.expression], best, atol=1e-7)


def test_a_mirrored_photo_gives_the_mirrored_head():
    photo = photograph(heads(MODEL, 1)[0], 35, 5, 10, 2)
    one, other = quick_fit(photo), quick_fit(photo[MIRROR] * (-1, 1))
    assert one.pose.yaw == pytest.approx(-other.pose.yaw, abs=0.01)
    np.testing.assert_allclose(one.neutral, other.neutral[MIRROR] * (-1, 1, 1), atol=0.02)


def test_hidden_landmarks_have_no_say():
    photo, seen = photograph(heads(MODEL, 1)[0], 10, 0, 0, 2), np.arange(68) < 48
    wild = np.where(seen[:, None], photo, 5000)
    np.testing.assert_allclose(
        quick_fit(wild, seen).neutral, quick_fit(photo, seen).neutral, atol=0.01
    )
    with pytest.raises(PhotoError, match="Too little"):
        quick_fit(photo, np.arange(68) < 10)
    with pytest.raises(PhotoError):
        quick_fit(np.zeros((68, 2)))
