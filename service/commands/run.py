"""`wiresight run`: the service."""

from pathlib import Path
from typing import Annotated

import typer


def run(
    config: Annotated[Path, typer.Option("--config", "-c", help="The station's file.")] = Path(
        "station.toml"
    ),
) -> None:
    """Inspect the line, keep its records and serve the API, until stopped."""
    from service.station import load_station

    station, recipe = load_station(config)

    from service.serve import serve  # second, so that a mistake in the file is reported at once

    serve(station, recipe)
