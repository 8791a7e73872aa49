"""`wiresight run`: the service."""

from service.commands.options import STATION, Config
from service.loading import loading


def run(config: Config = STATION) -> None:
    """Inspect the line, keep its records and serve the API, until stopped."""
    with loading():
        from service.station import load_station

        station, recipe = load_station(config)

        from service.serve import serve  # second, so that a mistake in the file is reported at once

    serve(station, recipe)
