import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from phytostream.ingest.rules import FileRules
from phytostream.jobs import managing, submitting
from phytostream.jobs.queue import connect
from phytostream.model.recipe import Recipe
from phytostream.model.training import train
from phytostream.simulation import cultures
from phytostream.simulation.cruise import Cruise
from phytostream.simulation.files import write_cruise

PASSWORD = "t0p@s3cret"


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    monkeypatch.delenv("PHYTOSTREAM_QUEUE", raising=False)
    monkeypatch.setenv("PGPASSWORD", "")  # so that it is put back after `connect` has set it


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "five.model"
    train(cultures(5, 100), Recipe(nodes=1, descent="none")).save(path)
    return path


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Twelve files of 45 s, so that most windows of 60 s hold parts of two."""
    folder = tmp_path_factory.mktemp("cruise") / "archive"
    write_cruise(Cruise(samples=12, seconds=45, rate=30, species=5), folder)
    return folder


@pytest.fixture
def reclassify(model_file, archive):
    """Submit the archive's first files, and return the jobs' ids."""

    def submit(address, store, files=1):
        paths = sorted(archive.iterdir())[:files]
        tasks = submitting.reclassification(address, model_file, paths, store, None, FileRules())
        managing.submit(address, tasks)
        return list(tasks)

    return submit


@pytest.fixture
def started():
    """The commands in the background, none of which outlives the test."""
    processes = []
    yield processes
    for process in processes:
        process.kill()
        process.wait()
        process.stderr.close()


@pytest.fixture
def wait_for(started):
    """Poll until a condition gives something true, and return that."""

    def wait(condition):
        deadline = time.monotonic() + 120
        while not (result := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            for process in started:
                assert process.poll() != 1, process.stderr.read()
            time.sleep(0.1)
        return result

    return wait


@pytest.fixture
def reaches(wait_for):
    """Wait until that many of a queue's jobs have a status, and return them."""

    def wait(address, status, count=1):
        with connect(address) as queue:
            return wait_for(lambda: len(jobs := queue.jobs(status)) >= count and jobs)

    return wait


class Process(subprocess.Popen):
    def children(self):
        stats = {int(path.parent.name): _read(path) for path in Path("/proc").glob("[0-9]*/stat")}
        return [pid for pid, stat in stats.items() if stat.rpartition(")")[2].split()[1:2] == [str(self.pid)]]


def _read(path):
    try:
        return path.read_text()
    except OSError:  # the process has ended
        return ""


@pytest.fixture
def start(started):
    """Start a command in the background, with its queue in the environment."""

    def launch(*arguments, queue=""):
        command = [sys.executable, "-m", "phytostream", *map(str, arguments)]
        environment = {**os.environ, "PHYTOSTREAM_QUEUE": str(queue)}
        started.append(Process(command, env=environment, stderr=subprocess.PIPE, text=True))
        return started[-1]

    return launch


@pytest.fixture(scope="session")
def postgres():
    """The URL, less a database's name, of a throw-away cluster on loopback that asks for a password."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    if not found:
        pytest.skip("no PostgreSQL: install it, as with `apt-get install postgresql`")
    binaries = Path(found[0]).parent
    user = "postgres" if os.getuid() == 0 else None  # the server refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are closed to other users
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)

        def run(program, *arguments):
            command = [binaries / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb", "--username=ann", "--auth=scram-sha-256", "--pwfile=password", "--no-sync", "-E", "UTF8"
        )
        settings = f"-p {port} -h 127.0.0.1 -k '' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", settings)
        try:
            yield f"postgresql://ann:{PASSWORD.replace('@', '%40')}@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")
