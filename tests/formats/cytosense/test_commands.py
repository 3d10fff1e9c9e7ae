import json

import numpy as np
import pytest

from phytostream.formats import read_events
from tests.formats.cytosense.build import simulate_pulses, write_cyz


def test_one_model_serves_a_cyz_and_its_export(cli, tmp_path):
    dim = simulate_pulses(400, seed=1, brightness=(60, 80))
    bright = simulate_pulses(400, seed=2, brightness=(160, 180))
    write_cyz(tmp_path / "dim.cyz", dim[:300])
    write_cyz(tmp_path / "bright.cyz", bright[:300])
    model = tmp_path / "lake.model"
    cli(
        "train", tmp_path / "dim.cyz", tmp_path / "bright.cyz", "--channels", "*Total,FWS Length", "-o", model
    )

    native = tmp_path / "water.cyz"
    write_cyz(native, dim[300:] + bright[350:])
    events = read_events(native)
    export = tmp_path / "water_Listmode.csv"
    np.savetxt(export, events.values, "%.4g", ",", header=",".join(events.channels), comments="")
    from_native, from_export = json.loads(cli("classify", model, native, export, "--json").stdout)
    assert from_native["counts"] == pytest.approx({"dim": 100, "bright": 50}, rel=0.15)
    assert from_export["counts"] == pytest.approx(from_native["counts"], abs=1)
