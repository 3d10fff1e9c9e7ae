"""Write the kept example of the store's current format, from simulated data. Never replace an older one.

Run it as `python -m tests.store.make_example`.
"""

import json
import sqlite3
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from phytostream import simulation
from phytostream.database.connection import DATABASE, FORMAT_VERSION
from phytostream.model.recipe import Recipe
from phytostream.model.training import train
from phytostream.pipeline.config import Config
from phytostream.pipeline.run import run
from phytostream.simulation.cruise import Cruise
from phytostream.simulation.files import write_cruise

if __name__ == "__main__":
    example = Path(__file__).with_name(f"example-v{FORMAT_VERSION}")
    example.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        train(simulation.cultures(species=5, events=200), Recipe(nodes=2)).save(folder / "model")
        files, log, _ = write_cruise(Cruise(samples=3, rate=1.5, species=5), folder / "cruise")
        summary = run(Config(model=folder / "model", store=folder / "store", replay=[files], underway=log))
        with closing(sqlite3.connect(folder / "store" / DATABASE, isolation_level=None)) as database:
            for table, column in (("streams", "path"), ("files", "path"), ("underway", "log")):
                database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, '')", (scratch,))
            database.execute("VACUUM INTO ?", (str(example / DATABASE),))
    counts = Counter(summary.counts, unknown=summary.unknown, invalid=summary.invalid)
    (example / "counts.json").write_text(json.dumps(counts, indent=2) + "\n")
