import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from acquisition.simulator import Defect, Roll
from service import launch
from service.doctor.network import WANTED_BYTES
from service.station import load_station
from tests import needs
from tests.rig.namespace import isolated
from tests.rig.station import running_station

DEPLOY = Path(__file__).parents[2] / "deploy"
UNIT = (DEPLOY / "wiresight.service").read_text()


def setting(name):
    return re.search(rf"^{name}=(.*)$", UNIT, re.MULTILINE)[1].split()


def analyze(*arguments):
    needs.debian("systemd")
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def calls_in(group):
    names = re.findall(r"^ +([@\w-]+)$", analyze("syscall-filter", group).stdout, re.MULTILINE)
    return {call for name in names for call in (calls_in(name) if name[0] == "@" else [name])}


@pytest.mark.parametrize("name", ["wiresight.service", "wiresight-serve.service"])
def test_the_unit_is_valid_and_confined(tmp_path, name):
    unit = tmp_path / name
    unit.write_text((DEPLOY / name).read_text().replace("/opt/wiresight", sys.prefix))
    verified = analyze("verify", unit)
    assert (verified.returncode, "wiresight" in verified.stderr) == (0, False), verified.stderr
    assert analyze("security", "--offline=true", "--threshold=20", unit).returncode == 0


@isolated
def test_the_sandbox_allows_all_that_a_station_does(tmp_path, monkeypatch):
    needs.debian("strace")
    allowed = calls_in(*setting("SystemCallFilter"))
    assert {"memfd_create", "eventfd2", "setpriority", "prctl", "ioctl"} <= allowed
    unseen = ",".join(f"?{call}" for call in sorted(allowed - {"socket"}))
    trace = tmp_path / "trace"
    strace = ("strace", "-D", "-f", "--seccomp-bpf", "-qq", "-o", trace, "-e", f"trace=!{unseen}")
    monkeypatch.setattr(launch, "COMMAND", (*strace, *launch.COMMAND))
    roll = Roll(defects=[Defect("hole", (10, 22), (15, 27))])
    with running_station(roll, 60, 10, size_px=(512, 384)) as (mako, service):
        mako.pulse(4, 0.1)
        service.wait_for(lambda _: service.get("/api/v1/defects")["items"])
        assert service.stop() == 0
    assert set(re.findall(r"^\d+ +(\w+)\(", trace.read_text(), re.MULTILINE)) == {"socket"}
    assert set(re.findall(r"socket\((AF_\w+)", trace.read_text())) <= set(setting("RestrictAddressFamilies"))


def test_the_other_files_are_read_by_those_they_are_for(tmp_path):
    needs.debian("systemd")
    (tmp_path / "etc").mkdir()
    users = ["systemd-sysusers", "--dry-run", f"--root={tmp_path}", DEPLOY / "sysusers.conf"]
    assert "user 'wiresight'" in subprocess.run(users, capture_output=True, text=True, check=True).stderr
    assert f"net.core.rmem_max = {WANTED_BYTES}\n" in (DEPLOY / "sysctl.conf").read_text()
    shutil.copy(DEPLOY / "recipes/10-mesh.toml", tmp_path / "recipe.toml")
    station, _ = load_station(Path(shutil.copy(DEPLOY / "station.toml", tmp_path)))
    assert station.data_dir == Path("/var/lib", *setting("StateDirectory"))
    assert not station.api.needs_token
