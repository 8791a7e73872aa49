"""The start of the plant's service."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.features.timing import Line, used_s
from service.launch import launch
from tests import postgres


def lines(folder: Path) -> Iterator[Line]:
    with closing(postgres.Server()) as server:
        config = folder / "plant.toml"
        config.write_text(f"[database]\n{postgres.keys(server.create(migrated=False))}[api]\nport = 0\n")
        for name in ("serve, until it answers, on an empty database", "serve, the second time"):
            with launch("serve", "--config", config) as service:
                yield name, 1000 * used_s(service), None
