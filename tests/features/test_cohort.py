import io
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from facegallery.core.types import Quality, Verdict
from facegallery.features.cohort import Cohort, pool, unit


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def people(rng, count, shared=2.0):
    """Vectors that share a large common part, as dlib's do."""
    return unit(shared + rng.standard_normal((count, 64)))


def another_photo(rng, vectors):
    return unit(vectors + 0.03 * rng.standard_normal(vectors.shape))


@pytest.mark.parametrize("count", [1, 2, 3, 150, 300])
def test_scores_follow_the_documented_formula(rng, count):
    vectors, ids = people(rng, count + 5), rng.permutation(count + 5) * 7
    cohort = Cohort.fit(vectors[:count], ids[:count])
    probe = another_photo(rng, vectors[0])
    mapped = unit((np.vstack([probe, vectors]) - cohort.centre) @ cohort.whitening).astype(float)

    def stretched(cosine):
        return 1 - (1 - cosine) / float(cohort.spread)

    def crowding(vector, subject):
        others = sorted(mapped[1 : count + 1][ids[:count] != subject] @ vector)
        others = [stretched(cosine) for cosine in others]
        terms = others[:-1] + others[-2:-1] + [0.3] * 32
        return (logsumexp(35 * np.array(terms)) - np.log(len(others) + 32)) / 35

    expected = [
        stretched(mapped[0] @ face)
        - 0.06
        - 0.4 * (crowding(mapped[0], subject) + crowding(face, subject))
        for face, subject in zip(mapped[1:], ids, strict=True)
    ]
    np.testing.assert_allclose(cohort.scores(probe, vectors, ids), expected, atol=1e-5)


@pytest.mark.parametrize("shared", [0, 2])
@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_one_threshold_parts_mates_from_strangers_in_any_gallery(rng, count, shared):
    vectors, ids = people(rng, count, shared), np.arange(count)
    cohort = Cohort.fit(vectors, ids)
    mates = np.array([cohort.scores(p, vectors, ids) for p in another_photo(rng, vectors)])
    strangers = [cohort.scores(p, vectors, ids) for p in people(rng, 100, shared)]
    assert mates.argmax(axis=1).tolist() == ids.tolist()
    assert mates.diagonal().min() > np.max(strangers) + 0.1


def test_more_photos_of_a_subject_do_not_count_against_it(rng):
    vectors, ids = people(rng, 30), np.arange(30)
    extra = another_photo(rng, vectors[[0] * 500])
    crowded = Cohort.fit(np.vstack([vectors, extra]), np.r_[ids, [0] * 500])
    probe = another_photo(rng, vectors[0])
    expected = Cohort.fit(vectors, ids).scores(probe, vectors, ids)
    np.testing.assert_array_equal(crowded.scores(probe, vectors, ids), expected)


def test_a_person_enrolled_under_two_names_is_found_under_both(rng):
    vectors, ids = people(rng, 300), np.arange(300)
    probe = another_photo(rng, vectors[0])
    alone = Cohort.fit(vectors, ids).scores(probe, vectors, ids)[0]
    vectors[1] = vectors[0]
    scores = Cohort.fit(vectors, ids).scores(probe, vectors, ids)
    np.testing.assert_allclose(scores[:2], alone, atol=0.02)


def test_a_gallery_of_one_face_under_many_names_has_finite_scores(rng):
    vectors, ids = people(rng, 1)[[0] * 300], np.arange(300)
    scores = Cohort.fit(vectors, ids).scores(vectors[0], vectors, ids)
    assert np.isfinite(scores).all()


def test_a_score_survives_saving_and_ignores_the_rest_of_the_shortlist(rng):
    vectors, ids = people(rng, 100), np.arange(100)
    cohort, file = Cohort.fit(vectors, ids), io.BytesIO()
    np.savez(file, allow_pickle=False, **cohort.arrays())
    restored = Cohort.from_arrays(np.load(io.BytesIO(file.getvalue())))
    some = restored.scores(vectors[3], vectors[70:73], ids[70:73])
    np.testing.assert_allclose(some, cohort.scores(vectors[3], vectors, ids)[70:73], atol=1e-6)
    assert restored.scores(vectors[3], vectors[:0], ids[:0]).shape == (0,)


def test_pooling_trusts_the_better_photo():
    good, unsound = (Quality(60, 0, 0, 0, 1, 0.5, each) for each in (Verdict.GOOD, Verdict.UNSOUND))
    vectors = np.eye(2, dtype=np.float32)
    np.testing.assert_allclose(pool(vectors, [unsound, unsound]), [0.5**0.5] * 2, rtol=1e-6)
    assert pool(vectors, [good, unsound])[0] > 0.99
    assert pool(vectors, [replace(good, sharpness=0.2), good])[1] > 0.9
