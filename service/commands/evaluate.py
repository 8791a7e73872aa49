"""`wiresight evaluate`: an exported bundle's scores on labelled pictures."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer


def evaluate(
    bundle: Annotated[Path, typer.Argument(help="The bundle's folder.")],
    data: Annotated[Path, typer.Option(help="Class folders, or images/ and masks/.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    pitch_px: Annotated[
        float | None, typer.Option(min=4, max=1000, help="For a mesh net; measured by default.")
    ] = None,
    provider: Annotated[str, typer.Option(help="auto, cuda, tensorrt or cpu.")] = "auto",
) -> None:
    """Score a bundle on labelled pictures."""
    from models.bundle import load_bundle
    from models.training import evaluate as evaluation

    scores = evaluation.evaluate(load_bundle(bundle), data, pitch_px, provider)
    if as_json:
        typer.echo(json.dumps(scores))
    else:
        _print_tables(scores)


def _print_tables(scores: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table

    console, summary = Console(markup=False), Table(show_header=False, box=None)
    for name, value in scores.items():
        if not isinstance(value, list):
            shown = f"{value:.4f}" if isinstance(value, float) else "n/a" if value is None else str(value)
            summary.add_row(name, shown)
    console.print(summary)
    if "confusion" in scores:
        confusion = Table("true \\ named", *scores["classes"])
        for name, row in zip(scores["classes"], scores["confusion"], strict=True):
            confusion.add_row(name, *map(str, row))
        console.print(confusion)
