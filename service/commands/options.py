"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Config = Annotated[Path, typer.Option("--config", "-c", help="The station's file.")]
EitherConfig = Annotated[Path, typer.Option("--config", "-c", help="The station's file, or the plant's.")]
CameraName = Annotated[
    str | None, typer.Option(metavar="NAME", help="Whose pictures, if the station has several cameras.")
]
STATION = Path("station.toml")
