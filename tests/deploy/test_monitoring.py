"""The rules and the dashboard, against Prometheus's own tool and the running service."""

import json
import re
import subprocess
from pathlib import Path

import httpx2
import yaml
from prometheus_client.parser import text_string_to_metric_families

from service.launch import launch
from tests import needs
from tests.service.running import SIMULATOR, child, more_frames, raised, station

DEPLOY = Path(__file__).parents[2] / "deploy"
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "grafana/dashboards/wiresight.json").read_text())["panels"]
QUERIES = [
    target["expr"].replace("$__rate_interval", "4m").replace("$station", "a")
    for panel in PANELS
    for target in panel["targets"]
]


def promtool(*arguments, text=None):
    needs.debian("prometheus")
    ended = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    return ended.returncode and ended.stdout + ended.stderr


def test_the_configuration_is_valid_and_every_rule_passes_a_test():
    tests = Path(__file__).with_name("alerts_test.yml")
    assert not promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")
    assert not promtool("test", "rules", tests)
    assert set(re.findall(r'alertname="(\w+)"', tests.read_text())) == {rule["alert"] for rule in RULES}


def test_every_panels_query_parses(tmp_path):
    rules = [{"record": f"panel{number}", "expr": query} for number, query in enumerate(QUERIES)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    assert not promtool("check", "rules", tmp_path / "rules.yml")


def test_what_rules_panels_and_docs_name_is_served(tmp_path):
    no_server = f'[forward]\nname = "line-1"\nurl = "postgresql://line-1@/plant?host={tmp_path}"'
    with launch(*station(tmp_path, f"{SIMULATOR}\n{no_server}")) as service:
        more_frames(service)
        service.wait_for(lambda _: service.get("/api/v1/rolls/1")["length_mm"])
        child(service, "source").kill()
        raised(service, "source_down")
        scrapes = [httpx2.get(f"{service.url}/metrics", trust_env=False).text]
        more_frames(service)
        scrapes.append(httpx2.get(f"{service.url}/metrics", trust_env=False).text)
        assert all(json.loads(line)["message"] for line in service.log.split("\n")[:-1])
    assert not promtool("check", "metrics", text=scrapes[0])
    families = [family for text in scrapes for family in text_string_to_metric_families(text)]
    samples = [sample for family in families for sample in family.samples]
    served = {sample.name for sample in samples} | {"wiresight_alarms_active"} & {f.name for f in families}
    queries = " ".join([*(rule["expr"] for rule in RULES), *QUERIES])
    assert set(re.findall(r"wiresight_\w+", queries)) <= served
    page = (DEPLOY.parent / "docs/monitoring.md").read_text()
    assert [family.name for family in families if family.name.removeprefix("wiresight_") not in page] == []
    for name in ("wiresight_process_resident_bytes", "wiresight_process_open_fds"):
        processes = {sample.labels["process"] for sample in samples if sample.name == name and sample.value}
        assert processes == {"main", "source", "inspection"}
    assert 'wiresight_restarts_total{process="source"} 1.0' in scrapes[1]
    assert not panels_without_data(samples, tmp_path)


def panels_without_data(samples, folder):
    """Prometheus's engine runs each query over the served series, each rising steadily from zero."""
    series = {}
    for sample in samples:
        labels = ",".join(f'{name}="{value}"' for name, value in (sample.labels | {"instance": "a"}).items())
        rising = sample.name.endswith(("_total", "_bucket"))
        series[f"{sample.name}{{{labels}}}"] = f"0+{sample.value:f}x5" if rising else f"{sample.value:f}+0x5"
    series['wiresight_alarms_active{instance="a"}'] = "1+0x5"  # the real one may have cleared already
    answered = {"eval_time": "5m", "exp_samples": [{"labels": "{}", "value": 1}]}
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": f"count({query}) > bool 0"} | answered for query in QUERIES],
    }
    (folder / "panels.yml").write_text(json.dumps({"tests": [test]}))
    return promtool("test", "rules", folder / "panels.yml")
