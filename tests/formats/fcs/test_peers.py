"""The reader and the writer against two independent implementations of FCS."""

import json
import os
import subprocess
from pathlib import Path

import flowio
import numpy as np
import pytest

from phytostream.formats import Events, read_events
from phytostream.formats.fcs.writer import write_fcs

# Files that both peers read correctly with no options.
PLAIN = ("attune_nxt", "accuri_c6plus", "cytoflex_s", "fortessa", "facscan_le", "macsquant_fcs20_float")
FCSPARSER = """
import fcsparser, json, numpy, sys
frames = [fcsparser.parse(path, channel_naming="$PnN", dtype="float64")[1] for path in sys.argv[2:]]
numpy.savez(sys.argv[1], *(frame.to_numpy() for frame in frames))
print(json.dumps([list(frame.columns) for frame in frames]))
"""


def with_flowio(paths, _):
    files = [flowio.FlowData(str(path)) for path in paths]
    return [(file.pnn_labels, file.as_array(preprocess=False)) for file in files]


def with_fcsparser(paths, folder):
    default = Path(__file__).parents[3] / ".venv-fcsparser" / "bin" / "python"
    python = Path(os.environ.get("PHYTOSTREAM_FCSPARSER_PYTHON", default))
    if not python.exists():
        pytest.skip("fcsparser needs NumPy 1: set PHYTOSTREAM_FCSPARSER_PYTHON to an interpreter that has it")
    names = subprocess.check_output([python, "-c", FCSPARSER, folder / "values.npz", *paths])
    return list(zip(json.loads(names), np.load(folder / "values.npz").values(), strict=True))


@pytest.mark.parametrize("peer", [with_flowio, with_fcsparser])
def test_a_peer_reads_the_same_from_instruments_files_and_from_ours(data, tmp_path, peer):
    paths = [data / "fcs" / f"{name}.fcs" for name in PLAIN]
    expected = [read_events(path, scale=False) for path in paths]
    values = np.random.default_rng(0).normal(0, 1e7, (100, 2)).astype(np.float32)
    for number, events in enumerate([read_events(paths[0]), Events(values, ("FL 530/30", "Größe"))]):
        write_fcs(path := tmp_path / f"{number}.fcs", events)
        paths.append(path)
        expected.append(events)
    for path, ours, (channels, theirs) in zip(paths, expected, peer(paths, tmp_path), strict=True):
        assert tuple(channels) == ours.channels, path
        assert np.array_equal(theirs, ours.values), path
