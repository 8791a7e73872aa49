"""What can be checked with no Docker engine."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from service.launch import launch
from service.plant.config import load_central
from tests import needs
from tests.service.running import SIMULATOR, station

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "deploy/Dockerfile").read_text()


def compose(*files):
    needs.debian("docker-compose")
    command = ["docker-compose", *(f"--file={ROOT / 'deploy' / name}" for name in files)]
    environment = os.environ | {"GRAFANA_PASSWORD": "", "WIRESIGHT_DATABASE_PASSWORD": ""}
    text = subprocess.check_output(
        [*command, "--profile=monitoring", "--profile=plant", "config"], env=environment
    )
    return yaml.safe_load(text)["services"]


def refusal(service):
    entrypoint = [word.replace("$$", "$") for word in service["entrypoint"]]
    environment = os.environ | service["environment"]
    return subprocess.run(entrypoint, env=environment, capture_output=True, text=True).stderr


@pytest.mark.parametrize(("target", "overlay"), [("cpu", ()), ("gpu", ("compose.gpu.yaml",))])
def test_compose_is_valid_pinned_and_exposes_nothing(target, overlay):
    services = compose("compose.yaml", *overlay)
    assert services["wiresight"]["build"]["target"] == target
    assert f"FROM runtime AS {target}\n" in DOCKERFILE
    assert all(one["cap_drop"] == ["ALL"] and "ports" not in one for one in services.values())
    assert any(mount.endswith(":/var/backups/wiresight:rw") for mount in services["wiresight"]["volumes"])
    prometheus, grafana = services["prometheus"], services["grafana"]
    assert all("@sha256:" in one["image"] and one["profiles"] for one in (prometheus, grafana))
    assert "--web.listen-address=127.0.0.1:9090" in prometheus["command"]
    assert grafana["environment"]["GF_SERVER_HTTP_ADDR"] == "127.0.0.1"
    assert "set GRAFANA_PASSWORD" in refusal(grafana)
    serve, postgres = services["serve"], services["postgres"]
    assert serve["profiles"] == postgres["profiles"] == ["plant"]
    assert "set WIRESIGHT_DATABASE_PASSWORD" in refusal(postgres)
    api = load_central(ROOT / "deploy/plant.toml").api
    assert serve["environment"]["HEALTH_URL"] == f"http://{api.host}:{api.port}/healthz"


def test_the_build_is_given_what_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    copied = {
        name for names in re.findall(r"^COPY (?!--)(.*) \S+$", DOCKERFILE, re.M) for name in names.split()
    }
    assert copied == {*packages, project["project"]["readme"], "pyproject.toml", "deploy/constraints.txt"}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))


def test_the_health_check_tells_a_running_station_from_a_stopped_one(tmp_path):
    _, *arguments = json.loads(re.search(r"^    CMD (.*)", DOCKERFILE, re.M)[1])

    def healthy(url):
        environment = os.environ | {"HEALTH_URL": f"{url}/healthz"}
        return (
            subprocess.run([sys.executable, *arguments], env=environment, capture_output=True).returncode == 0
        )

    with launch(*station(tmp_path, SIMULATOR)) as service:
        assert healthy(service.url)
    assert not healthy(service.url)
