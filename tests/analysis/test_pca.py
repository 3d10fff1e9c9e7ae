import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from phytostream.analysis import principal_components, sammon
from phytostream.analysis.options import Pca


@pytest.mark.parametrize("rows", [64, 5])
def test_components_are_scikit_learns_of_the_autoscaled_table(analyse, biofilms, rows):
    result = analyse(Pca(), biofilms.head(rows))
    reference = PCA(3)
    scores = reference.fit_transform(scale(biofilms[:rows, 1:].to_numpy())) * np.sqrt(1 - 1 / rows)
    np.testing.assert_allclose(result["explained_variance"][:3], reference.explained_variance_ratio_)
    np.testing.assert_allclose(result["loadings"], reference.components_.T, atol=1e-9)
    np.testing.assert_allclose(result["scores"], scores, atol=1e-9)


def test_sammons_stress_is_as_defined_and_below_that_of_the_components(rng):
    X = rng.standard_normal((40, 5))

    def stress(points):
        return np.sum((pdist(X) - pdist(points)) ** 2 / pdist(X)) / pdist(X).sum()

    points, reported = sammon(X)
    assert reported == pytest.approx(stress(points))
    assert reported < 0.7 * stress(principal_components(X).scores[:, :2])


def test_duplicate_samples_in_a_plane_map_without_stress(rng):
    X = rng.standard_normal((10, 2)) @ rng.standard_normal((2, 5))
    assert sammon(np.vstack([X, X]))[1] < 1e-12


def test_a_long_table_scores_every_row_and_maps_some(analyse, rng):
    result = analyse(Pca(), pl.DataFrame(rng.standard_normal((43_200, 3))))
    assert (len(result["scores"]), len(result["sammon"]["points"])) == (43_200, 500)
    assert "a random 500 of the 43,200" in result["notes"][-1]
