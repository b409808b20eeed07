import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import cosine_similarity

from kreinopt.errors import InputError
from kreinopt.kernels import HitProfiles

RANDOM = np.random.default_rng(0)
_UPPER = np.triu(RANDOM.uniform(20, 60, (14, 14)) * (RANDOM.random((14, 14)) < 0.3), 1)
BITS = _UPPER + _UPPER.T + np.diag(RANDOM.uniform(80, 400, 14))


def test_it_is_the_formula_on_the_training_samples_hits():
    weights = np.where(BITS > 0, 1 / (1 + 2 ** ((35 - BITS) / 3)), 0)[:, :10]
    sums = weights[:10].sum(axis=1)
    profiles = weights @ np.diag(1 / sums) @ weights[:10] @ np.diag(sums**-0.5)
    expected, step = cosine_similarity(profiles, profiles[:10]), HitProfiles(35, 3)
    assert_allclose(step.fit_transform(BITS[:10, :10]), expected[:10], atol=1e-12)
    assert_allclose(step.transform(BITS[10:, :10]), expected[10:], atol=1e-12)


def test_a_sample_without_any_hit_is_like_no_other():
    assert not HitProfiles().fit(BITS).transform(np.zeros((1, 14))).any()


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="symmetric"):
        HitProfiles().fit(np.triu(BITS))
    with pytest.raises(InputError, match="softness"):
        HitProfiles(softness=0).fit(BITS)
