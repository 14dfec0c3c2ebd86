import numpy as np
from scipy.stats import ortho_group
from sklearn.metrics.pairwise import cosine_similarity

from sweeper.stats.similarity import distances


def test_distance_is_that_of_the_whole_scaled_matrices():
    random = np.random.default_rng(0)
    spaces = [random.normal(size=(30, width)) for width in (4, 16, 64)]
    cosines = [cosine_similarity(space) for space in spaces]
    scaled = [(matrix - matrix.min()) / np.ptp(matrix) for matrix in cosines]
    expected = [[np.abs(a - b).mean() for b in scaled] for a in scaled]
    np.testing.assert_allclose(distances(spaces), expected)


def test_turning_and_stretching_change_nothing():
    space = np.random.default_rng(0).normal(size=(30, 8))
    assert distances([space, 7 * space @ ortho_group.rvs(8, random_state=0)])[0, 1] < 1e-12


def test_degenerate_spaces_have_a_distance():
    # Scaled, these are all ones and the identity: they differ in 6 of 9 places.
    np.testing.assert_allclose(distances([np.ones((3, 1)), np.zeros((3, 2))])[0, 1], 6 / 9)
