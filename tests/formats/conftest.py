import numpy as np
import pytest


def build_fcs(data, parameters, keywords=(), version="3.0", delimiter="/", raw=""):
    """A data set put together by hand. `parameters` are (name, bits, range), and None removes a keyword."""
    record = sum(-(-bits // 8) for _, bits, _ in parameters)
    pairs = {"$PAR": len(parameters), "$TOT": len(data) // record, "$MODE": "L"}
    pairs |= {"$DATATYPE": "I", "$BYTEORD": "1,2,3,4", "$BEGINDATA": 1001, "$ENDDATA": 1000 + len(data)}
    for n, (name, bits, top) in enumerate(parameters, 1):
        pairs |= {f"$P{n}N": name, f"$P{n}B": bits, f"$P{n}R": top}
    pairs |= dict(keywords)
    words = [str(word) for pair in pairs.items() if pair[1] is not None for word in pair]
    text = (delimiter + delimiter.join(words) + delimiter + raw).encode("latin-1")
    offsets = (58, 57 + len(text), 1001, 1000 + len(data), 0, 0)
    return (f"FCS{version}    ".encode() + b"%8d" * 6 % offsets + text).ljust(1001) + data


@pytest.fixture(scope="session")
def fcs_bytes():
    return build_fcs


@pytest.fixture
def timed_fcs(save):
    """A file whose only channel is Time."""

    def write(ticks, top=1024, **keywords):
        keywords = {f"${key}": value for key, value in keywords.items()}
        return save(build_fcs(np.array(ticks, "<u4").tobytes(), [("Time", 32, top)], keywords), "timed.fcs")

    return write
