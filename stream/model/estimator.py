"""The network as a scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..names import taxon_name
from .labelled import Labelled
from .recipe import Centres, Criterion, Descent, Shape, make_recipe
from .training import train


class RBFClassifier(ClassifierMixin, BaseEstimator):
    """An RBF network of Gaussian nodes. `Recipe` describes the options; None takes that of `preset`.

    After `fit`, `model_` is the `Model`, which also rejects unknown events and can be saved.
    """

    def __init__(
        self,
        preset: str = "default",
        *,
        nodes: int | None = None,
        shape: Shape | None = None,
        centres: Centres | None = None,
        width: float | None = None,
        descent: Descent | None = None,
        criterion: Criterion | None = None,
        theta: float | None = None,
        false_reject: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.preset = preset
        self.nodes = nodes
        self.shape = shape
        self.centres = centres
        self.width = width
        self.descent = descent
        self.criterion = criterion
        self.theta = theta
        self.false_reject = false_reject
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "RBFClassifier":
        options = self.get_params()
        seed = options.pop("random_state")
        recipe = make_recipe(**options)
        X, y = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        channels = getattr(self, "feature_names_in_", [f"x{column}" for column in range(X.shape[1])])
        classes = tuple(taxon_name(str(label)) for label in self.classes_)
        labelled = Labelled(X, tuple(map(str, channels)), labels, classes, np.zeros_like(labels), ("X",))
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        self.model_ = train(labelled, recipe, seed=int(seed))
        self._accepting = self.model_.with_theta(0)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The best known class, never "unknown"."""
        events = self._events(X)
        labels = self._accepting.classify(events).labels
        if len(labels) and labels.min() < 0:
            raise ValueError("Input X contains a value too large for float32.")
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated on held-out events, for classes that are equally common."""
        events = self._events(X)
        return self.model_.probabilities(events)

    def score_samples(self, X: Any) -> np.ndarray:
        """The largest hidden-node output (their sum, under that criterion): higher is more familiar."""
        events = self._events(X)
        return self.model_.classify(events).activation

    def _events(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=_FLOATS, reset=False)


_FLOATS = [np.float64, np.float32]
