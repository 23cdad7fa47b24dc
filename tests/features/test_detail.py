import io

import numpy as np
import pytest
from sklearn.decomposition import PCA

from facegallery.features.detail import MIN_PEOPLE, Detail, pack

SIZE = 512


def photos(rng, people):
    """Maps in which the conditions vary far more than the people do."""
    basis = np.random.default_rng(0).standard_normal((20, SIZE))
    noise = rng.standard_normal(people.shape)
    maps = 128 + 6 * rng.standard_normal((len(people), 20)) @ basis + 4 * people + noise
    return maps.clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module", params=range(3))
def world(request):
    rng = np.random.default_rng(request.param)
    people = rng.standard_normal((300, SIZE))
    gallery = photos(rng, people)
    return Detail.fit(gallery, np.arange(300)), gallery, photos(rng, people)


def test_the_parts_find_people_whom_the_conditions_hide(world):
    detail, gallery, probes = world
    projected = detail.project(gallery)
    firsts = [detail.bonuses(probe, projected).argmax() for probe in detail.project(probes)]
    plain = [np.linalg.norm(gallery - probe, axis=1).argmin() for probe in probes.astype(float)]
    assert np.mean(firsts == np.arange(300)) > 0.9
    assert np.mean(plain == np.arange(300)) < 0.1


def test_the_conditions_are_scikit_learns_whitened_components(world):
    detail, gallery, probes = world
    theirs = PCA(20, whiten=True, svd_solver="full").fit(gallery).transform(probes)
    theirs /= np.linalg.norm(theirs, axis=1, keepdims=True)
    ours = detail.project(probes)[:, :20]
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=0.01)


def test_a_bonus_is_symmetric_bounded_and_survives_saving(world):
    detail, gallery, _ = world
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **detail.arrays())
    restored = Detail.from_arrays(np.load(io.BytesIO(file.getvalue())))
    projected = restored.project(gallery[:40])
    bonuses = np.array([detail.bonuses(each, detail.project(gallery[:40])) for each in projected])
    np.testing.assert_allclose(bonuses, bonuses.T, atol=1e-6)
    assert np.abs(bonuses).max() <= 0.46 * detail.trust


def test_many_photos_of_few_people_give_no_detail():
    maps = np.random.default_rng(0).integers(0, 255, (500, SIZE), np.uint8)
    assert Detail.fit(maps, np.arange(500) % (MIN_PEOPLE - 1)) is None


@pytest.mark.parametrize("distinct", [1, 3])
def test_copies_under_many_names_give_finite_bonuses(distinct):
    maps = np.random.default_rng(0).integers(0, 255, (distinct + 1, SIZE), np.uint8)
    detail = Detail.fit(maps[np.arange(200) % distinct], np.arange(200))
    projected = detail.project(maps)
    assert np.isfinite(detail.bonuses(projected[-1], projected)).all()


def test_a_map_saturates_and_never_wraps():
    assert pack(np.array([[0.0, 1, 500], [0, 2, 500]], np.float32)).tolist() == [0, 24, 255]
