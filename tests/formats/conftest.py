import numpy as np
import pytest


@pytest.fixture
def timed_fcs(save, fcs_bytes):
    """A file whose only channel is Time."""

    def write(ticks, top=1024, **keywords):
        keywords = {f"${key}": value for key, value in keywords.items()}
        return save(fcs_bytes(np.array(ticks, "<u4").tobytes(), [("Time", 32, top)], keywords), "timed.fcs")

    return write
