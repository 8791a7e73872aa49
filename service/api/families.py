"""What the metrics of a station and of the plant's service are both made of."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from service.logs import CHILD_PREFIX

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def processes() -> Iterator[Metric]:
    main = psutil.Process()
    memory, files, cpu, started = {}, {}, {}, {}
    for process in (main, *main.children()):
        with suppress(psutil.Error), process.oneshot():  # a child may end at any moment
            name = "main" if process is main else process.name().partition(CHILD_PREFIX)[2]
            if name:
                memory[name], files[name] = process.memory_info().rss, process.num_fds()
                cpu[name], started[name] = sum(process.cpu_times()[:2]), process.create_time()
    yield gauge("process_resident_bytes", "Resident memory, with the shared frames", memory, "process")
    yield gauge("process_open_fds", "Open file descriptors", files, "process")
    yield gauge("process_max_fds", "The limit on each process's", main.rlimit(psutil.RLIMIT_NOFILE)[0])
    yield counter("process_cpu_seconds", "CPU time", cpu, "process")
    yield gauge("process_start_time_seconds", "When it started, in Unix time", started, "process")


def gauge(name: str, meaning: str, values: float | Mapping[str, float], label: str = "") -> Metric:
    return _family(GaugeMetricFamily, name, meaning, values, label)


def counter(name: str, meaning: str, values: float | Mapping[str, float], label: str = "") -> Metric:
    return _family(CounterMetricFamily, name, meaning, values, label)


def _family(
    kind: type[GaugeMetricFamily | CounterMetricFamily],
    name: str,
    meaning: str,
    values: float | Mapping[str, float],
    label: str,
) -> Metric:
    if not isinstance(values, Mapping):
        return kind(f"wiresight_{name}", meaning, values)
    family = kind(f"wiresight_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
