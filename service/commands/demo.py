"""`wiresight demo`: the whole service on a simulated line."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from service.loading import loading


def demo(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The API's port; 0 takes a free one.")] = 8000,
    data_dir: Annotated[
        Path | None, typer.Option(help="Keep the records here; by default none stay.")
    ] = None,
) -> None:
    """Run the whole service on a simulated line, with a few simulated rolls of history."""
    with loading():
        from service.demo import run_demo

    with TemporaryDirectory(prefix="wiresight-demo-") as scratch:
        run_demo(data_dir or Path(scratch), port)
