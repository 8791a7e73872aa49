"""`wiresight doctor`: whether this machine and station are set up, and how to mend what is not."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from service.loading import loading

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red", "skip": None}


def doctor(
    config: Annotated[
        Path | None,
        typer.Option(
            "--config", "-c", help="The station's file, or the plant's. Without one, only the machine."
        ),
    ] = None,
    m_per_min: Annotated[
        float | None, typer.Option(min=0.001, max=1000, help="The line's top speed, for overlap and blur.")
    ] = None,
    picture: Annotated[Path | None, typer.Option(help="Save the trial frame as this new PNG file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Check the set-up and say how to mend it. Changes nothing. Exit code 1 if a check fails."""
    with loading():
        from service.doctor import examine
        from service.plant import doctor as plant
        from service.plant.config import is_central

    if m_per_min is not None and not m_per_min > 0:
        raise typer.BadParameter("is not a number", param_hint="--m-per-min")
    central = config if config and is_central(config) else None
    if central and (m_per_min or picture):
        raise typer.BadParameter(
            "--m-per-min and --picture are for a station's file, and this is the plant's"
        )
    checks = []
    for check in plant.examine(central) if central else examine(config, m_per_min, picture):
        checks.append(check)
        if not as_json:
            outcome = typer.style(f"{check.outcome:<5}", COLOURS[check.outcome])
            typer.echo(f"{outcome} {check.name:<15} {check.found}")
            if check.fix:
                typer.echo(f"{'':<17}fix: {check.fix}")
    failed = any(check.outcome == "fail" for check in checks)
    if as_json:
        typer.echo(json.dumps({"ok": not failed, "checks": [asdict(check) for check in checks]}))
    raise typer.Exit(int(failed))
