import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import radiosim
from radiosim import InputError
from tests.matching.examples import corridor, scans

QUERY = scans([-45, -65], [-56, -54])


@pytest.mark.parametrize(
    "spec",
    [
        "sklearn(LinearRegression)",
        "sklearn.linear_model:LinearRegression",
        "sklearn(SVR, kernel=linear, epsilon=0, C=100)",
        LinearRegression,
        make_pipeline(StandardScaler(), LinearRegression()),
    ],
    ids=str,
)
def test_a_regressor_gives_positions_floors_and_labels(spec):
    found = radiosim.fit(corridor(floor=np.arange(10) // 5), spec).locate(QUERY)
    assert_allclose(found.x, [2.5, 8], atol=1e-3)
    assert (found.floor.tolist(), found.label.tolist()) == ([0, 1], ["near", "far"])


@pytest.mark.parametrize(("classes", "x"), [("label", 7), ("place", 8)])
def test_a_classifier_answers_with_the_middle_of_its_class(classes, x):
    spec = f"sklearn(KNeighborsClassifier, n_neighbors=1, classes={classes})"
    found = radiosim.fit(corridor(), spec).locate(QUERY)
    assert (found.x[1], found.label[1]) == (x, "far")


def test_a_stock_estimator_follows_the_seed_and_loads_unaided(tmp_path):
    forest = RandomForestRegressor(n_estimators=3)
    first, other = (radiosim.fit(corridor(), forest, seed=seed) for seed in (1, 2))
    first.save(tmp_path / "m")
    assert_array_equal(radiosim.locate(tmp_path / "m", QUERY).x, first.locate(QUERY).x)
    assert (other.locate(QUERY).x != first.locate(QUERY).x).any()
    assert not hasattr(forest, "estimators_")


def test_any_other_estimator_is_named_again_to_load(tmp_path):
    pipeline = make_pipeline(StandardScaler(), SVR())
    model = radiosim.fit(corridor(), pipeline)
    model.save(tmp_path / "m")
    with pytest.raises(InputError, match="name it again"):
        radiosim.load_model(tmp_path / "m")
    assert_array_equal(radiosim.locate(tmp_path / "m", QUERY, pipeline).x, model.locate(QUERY).x)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("sklearn(RandomForestRegresor)", "did you mean 'RandomForestRegressor'"),
        ("sklearn('json.JSONDecoder')", "has no estimator"),
        ("sklearn(SVC, kernal=rbf)", "did you mean 'kernel'"),
        ("sklearn(SVC, C=-1)", "'C' parameter"),
        ("sklearn(KNeighborsRegressor, n_neighbors=50)", "n_neighbors"),
        ("sklearn(VotingRegressor)", "build it in Python"),
        (KMeans(), "neither a regressor nor a classifier"),
    ],
    ids=str,
)
def test_a_bad_estimator_is_refused_with_its_cause(spec, message):
    with pytest.raises(InputError, match=message):
        radiosim.fit(corridor(), spec)
