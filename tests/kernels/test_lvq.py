import numpy as np

from phytostream.kernels.lvq import lvq


def test_an_event_attracts_its_own_centre_and_repels_another():
    centres = np.array([[0, 10]], np.float32)
    events, labels = np.array([[1], [1], [2], [9]], np.float32), np.array([0, 0, 1, 0])
    lvq(centres, np.array([0, 1]), events, labels, 0.1)
    first = 0.1 + 0.075 * 0.9
    # The second centre has attracted nothing yet, so the last event does not repel it.
    np.testing.assert_allclose(centres, [[first - 0.05 * (2 - first), 10]], rtol=1e-5)
