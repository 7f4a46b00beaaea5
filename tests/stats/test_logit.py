import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array

from qa.stats.calibration.logit import ConditionalLogit, Prior


@pytest.mark.parametrize("matrix", [np.array, csr_array])
def test_the_gradient_matches_finite_differences(matrix):
    random = np.random.default_rng(0)
    priors = [Prior(1.0), Prior(0.5, mean=1.0), Prior(2.0)]
    model = ConditionalLogit(matrix(random.normal(size=(11, 3))), [2, 5, 1, 3], [1, 3, 0, 0], priors)
    weights = random.normal(size=3)
    expected = approx_fprime(weights, lambda point: model.loss_and_gradient(point)[0])
    assert model.loss_and_gradient(weights)[1] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("never_negative", "expected"), [(False, np.log(1 / 3)), (True, 0)])
def test_finds_the_log_odds(never_negative, expected):
    design = np.array([[0.0], [1.0]] * 4)
    model = ConditionalLogit(design, [2] * 4, [0, 0, 0, 1], [Prior(1000, never_negative=never_negative)])
    assert model.solve() == pytest.approx([expected], abs=1e-3)
