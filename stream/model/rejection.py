"""Setting θ from events that the fit did not see."""

import numpy as np


def choose_thresholds(
    familiarity: np.ndarray, truth: np.ndarray, classes: int, false_reject: float
) -> tuple[float, np.ndarray]:
    """The θ that rejects `false_reject` of the events, and the θ of each class.

    One θ for all is best at catching novel taxa, so a class leaves it only as far as it takes to keep its own
    rejections between half and one and a half times the target, give or take the error of counting them.
    """
    if not false_reject or not len(truth):
        return 0.0, np.zeros(classes)
    limits = np.tile([0.0, np.inf], (classes, 1))
    for label in np.unique(truth):
        own = familiarity[truth == label]
        leeway = np.clip((classes - 2) / 2, 0, 0.5) * false_reject + np.sqrt(false_reject / len(own))
        limits[label] = np.quantile(own, np.clip([false_reject - leeway, false_reject + leeway], 0, 1))
        limits[label, 0] *= leeway < false_reject
    # An event is rejected once the common θ passes `passed`.
    low, high = limits[truth].T
    passed = np.where(familiarity < low, 0, np.where(familiarity >= high, familiarity.max(), familiarity))
    theta = float(np.quantile(passed, false_reject, method="weibull"))
    return theta, np.clip(theta, limits[:, 0], limits[:, 1])
