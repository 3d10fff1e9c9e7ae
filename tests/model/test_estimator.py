import pickle

import numpy as np
import pandas as pd
from sklearn.utils.estimator_checks import check_estimator

from phytostream import RBFClassifier


def test_passes_scikit_learns_checks():
    results = check_estimator(RBFClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_names_come_from_the_data_and_far_events_still_get_a_class(cultures):
    frame, names = pd.DataFrame(cultures.values, columns=cultures.channels), np.array(cultures.classes)
    rbf = pickle.loads(pickle.dumps(RBFClassifier().fit(frame, names[cultures.labels])))
    assert (rbf.model_.channels, rbf.model_.classes) == (cultures.channels, cultures.classes)
    far = frame * 1e6
    assert rbf.score_samples(far).max() < 1e-6 < np.median(rbf.score_samples(frame))
    np.testing.assert_array_equal(rbf.predict(far), names[rbf.predict_proba(far).argmax(axis=1)])
