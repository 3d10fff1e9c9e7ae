import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
import yaml

from phytostream.pipeline.config import load_config
from tests.report.browser import HOSTILE
from tests.web.ship import fetch, get_json, model, started, wait_for, write_samples

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "grafana/phytostream.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def metric_names(text):
    return set(re.findall(r"\bphytostream_\w+", text))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A live `run` that has counted a few files, with a bloom threshold that they pass."""
    folder = tmp_path_factory.mktemp("run")
    model().save(folder / "ship.model")
    write_samples(folder / "files", range(4))
    (folder / "ship.toml").write_text(f"""
        model = "ship.model"
        store = "store"
        watch = ["files"]
        settle = "1s"
        bloom_cells_per_ml = {{ "{HOSTILE}" = 0.001 }}
    """)
    with started(folder, "run", "--config", folder / "ship.toml") as (_, url):
        wait_for(lambda: b"\nphytostream_cells_per_ml{" in fetch(f"{url}metrics").read())
        yield url


@pytest.fixture(scope="module")
def prometheus(run, tmp_path_factory):
    """Asks a real Prometheus, which has our configuration but a faster clock and the run's port."""
    folder = shutil.copytree(DEPLOY / "prometheus", tmp_path_factory.mktemp("prometheus") / "etc")
    config, log = folder / "prometheus.yml", folder / "log.txt"
    config.write_text(config.read_text().replace("127.0.0.1:8765", urlsplit(run).netloc).replace("15s", "2s"))
    command = [program("prometheus"), f"--config.file={config}", f"--storage.tsdb.path={folder / 'data'}"]
    with (
        log.open("w") as stderr,
        subprocess.Popen([*command, "--web.listen-address=127.0.0.1:0"], stderr=stderr) as server,
    ):
        try:
            wait_for(lambda: "Server is ready" in log.read_text())
            address = re.search(r"127\.0\.0\.1:[1-9]\d*", log.read_text())[0]

            def query(expression):
                answer = get_json(f"http://{address}/api/v1/query?{urlencode({'query': expression})}")
                assert answer["status"] == "success", answer
                return answer["data"]["result"]

            wait_for(lambda: query("up == 1"))
            yield query
        finally:
            server.kill()


@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(arguments):
    command = [program("promtool"), *arguments.split()]
    done = subprocess.run(command, cwd=DEPLOY / "prometheus", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_unit_test_in_which_it_fires():
    tests = yaml.safe_load((DEPLOY / "prometheus/alerts.test.yml").read_text())["tests"]
    fired = {case["alertname"] for test in tests for case in test["alert_rule_test"] if case["exp_alerts"]}
    assert fired == {rule["alert"] for rule in RULES}


def test_prometheus_scrapes_every_metric_that_the_rules_and_grafana_use(prometheus):
    used = metric_names(" ".join([*QUERIES, *(rule["expr"] for rule in RULES)]))
    assert len(used) > 10
    assert used <= {series["metric"]["__name__"] for series in prometheus('{job="phytostream"}')}


def test_every_grafana_query_finds_data(prometheus):
    for expression in QUERIES:
        assert wait_for(lambda expression=expression: prometheus(expression), 60)


def test_a_bloom_in_a_live_run_reaches_its_alert(prometheus):
    (alert,) = wait_for(lambda: prometheus('ALERTS{alertname="PhytostreamBloom"}'))
    assert alert["metric"]["taxon"] == HOSTILE


def test_the_manual_lists_exactly_the_metrics_that_a_run_has(run):
    families = re.findall(r"^# TYPE (phytostream_\w+)", fetch(f"{run}metrics").read().decode(), re.MULTILINE)
    documented = metric_names((ROOT / "docs/dashboard.md").read_text())
    assert {name for name in families if not name.endswith("_created")} == documented


def test_the_ship_configuration_loads_with_every_optional_line_on_or_off(tmp_path):
    text = (DEPLOY / "ship.toml").read_text()
    (tmp_path / "all.toml").write_text(re.sub(r'^# (?=(\w+|".+") = )', "", text, flags=re.MULTILINE))
    plain, full = load_config(DEPLOY / "ship.toml"), load_config(tmp_path / "all.toml")
    assert (plain.underway, full.underway) == (None, Path("/mnt/underway/underway.csv"))
    scraped = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"][0]
    assert scraped["static_configs"][0]["targets"] == [plain.http]


def test_the_container_files_name_only_pinned_images_and_files_that_exist():
    services = yaml.safe_load((DEPLOY / "compose.yml").read_text())["services"].values()
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    images = [service["image"] for service in services] + re.findall(r"FROM (\S+)", dockerfile)
    assert [image for image in images if not re.search(r":v?\d+\.\d+", image)] == []
    mounts = [mount.partition(":")[0] for service in services for mount in service["volumes"]]
    paths = [DEPLOY / mount for mount in mounts if mount.startswith("./")]
    paths += [ROOT / name for line in re.findall(r"COPY ([^-].*) \S+", dockerfile) for name in line.split()]
    assert [path for path in paths if not path.exists()] == []
