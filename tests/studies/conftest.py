import numpy as np
import pytest

from phytostream.model.labelled import Labelled

CHANNELS = ("Red", "Orange", "Noise")
# Only Red parts Ehux from Syn, only Orange parts Crypto from Syn, and Noise parts nothing.
CENTRES = {"Crypto": (0, 8, 0), "Diatom": (8, 8, 0), "Ehux": (8, 0, 0), "Syn": (0, 0, 0)}


@pytest.fixture(scope="session")
def cultures():
    """Log-normal clusters, well apart. `drift` moves each file's events together, along Noise."""

    def make(species=tuple(CENTRES), files=1, events=100, seed=0, drift=0):
        rng = np.random.default_rng(seed)
        file = np.repeat(np.arange(len(species) * files), events)
        logs = np.array([CENTRES[name] for name in species])[file // files] + rng.normal(size=(len(file), 3))
        logs[:, 2] += drift * file
        names = tuple(f"{number}.fcs" for number in range(file[-1] + 1))
        return Labelled(
            np.exp(logs / 4 + 5).astype(np.float32), CHANNELS, file // files, species, file, names
        )

    return make
