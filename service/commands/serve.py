"""`wiresight serve`: the plant's service."""

from pathlib import Path
from typing import Annotated

import typer

from service.loading import loading


def serve(
    config: Annotated[Path, typer.Option("--config", "-c", help="The plant's file.")] = Path("plant.toml"),
) -> None:
    """Serve the API and the console over the plant's PostgreSQL, with no camera, until stopped."""
    with loading():
        from service.plant.config import load_central

        central = load_central(config)

        from service.plant import serve as service  # second, so that a mistake in the file shows at once

    service.serve(central)
