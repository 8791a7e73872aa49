"""`wiresight teach`: a recipe from good images."""

import json
from pathlib import Path
from typing import Annotated

import typer

from service.commands.options import CameraName
from service.commands.terminal import gather, inert


def teach(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", readable=False, help="5 to 50 good images, or their folders."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where recipe.toml is written.")],
    name: Annotated[str | None, typer.Option(help="The product's name; the folder's by default.")] = None,
    false_alarm_pct: Annotated[float, typer.Option(help="The share of good images that may fail.")] = 1.0,
    mm_per_px: Annotated[
        float | None, typer.Option(help="The images' scale; the station's, or 0.086, by default.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option("--config", "-c", help="A station whose calibration and mesh_moves apply.")
    ] = None,
    camera: CameraName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Learn a product from good images, and write its recipe."""
    from concurrent.futures import ThreadPoolExecutor
    from dataclasses import replace

    from acquisition.images import printable, read_image
    from models.calibration.optics import PLAIN
    from models.findings import Pixels
    from models.recipe import DEFAULT_RECIPE
    from models.teaching import lesson as lessons
    from service import posix
    from service.errors import ServiceError
    from service.line.judge import as_inspected
    from service.station import load_view

    posix.keep_freed_memory()
    station = load_view(config, camera)
    if station and station.mm_per_px and mm_per_px is not None:
        raise ServiceError(f"{config} is calibrated, and its scale stands; leave out --mm-per-px")
    files, complete = gather(paths)
    if not complete:
        raise typer.Exit(2)
    notes, most = [], lessons.MAX_IMAGES
    if len(files) > most:
        notes.append(f"{most} of the {len(files)} images were used, evenly spread")
        files = [files[number * len(files) // most] for number in range(most)]

    def load(path: Path) -> tuple[str, Pixels]:
        pixels = read_image(path)
        try:
            return printable(path), as_inspected(pixels, station) if station else pixels
        except ServiceError as error:
            raise ServiceError(f"{printable(path)}: {error}") from error

    with ThreadPoolExecutor(4) as pool:
        pictures = list(pool.map(load, files))
    scale = station.mm_per_px if station and mm_per_px is None else mm_per_px
    if scale is None:
        scale = DEFAULT_RECIPE.mm_per_px
        notes.append(f"sizes assume {scale:g} mm per pixel; give --mm-per-px or a calibrated --config")
    optics = replace(station.optics, light=()) if station else PLAIN
    name = name if name is not None else printable(Path(out.resolve().name or "taught"))[:200]
    lesson = lessons.teach(pictures, name, scale, false_alarm_pct, optics)
    recipe, notes = out / "recipe.toml", notes + lesson.notes
    if earlier := _write(recipe, lesson.toml.encode()):
        notes.append(f"the recipe that was there is kept as {printable(earlier)}")

    assert lesson.recipe.taught
    images = lesson.recipe.taught.images
    if as_json:
        suspects = [{"source": source, "reason": why} for source, why in lesson.suspects]
        outcome = {"recipe": printable(recipe), "material": lesson.material, "images": images}
        outcome |= {"gauge": bool(lesson.recipe.mesh), "false_alarm_pct": false_alarm_pct}
        typer.echo(json.dumps(outcome | {"suspects": suspects, "notes": notes}))
        return
    for line in (
        f"Taught from {images} images: {lesson.material}",
        *(f"Left out, as it looks defective: {source} ({why})" for source, why in lesson.suspects),
        *(f"Note: {note}" for note in notes),
        f"Wrote {printable(recipe)}, set for a false alarm on about {false_alarm_pct:g}% of good images",
    ):
        typer.echo(inert(line))


def _write(path: Path, content: bytes) -> Path | None:
    """Returns where a different recipe that was there has gone."""
    import itertools
    import shutil

    from service.drafts import drafted
    from service.errors import ServiceError

    earlier = None
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafted(path, content):
            if path.exists() and path.read_bytes() != content:
                names = (path.with_name(f"recipe.{number}.toml") for number in itertools.count(1))
                earlier = shutil.copy2(path, next(name for name in names if not name.exists()))
    except OSError as error:
        raise ServiceError(
            f"cannot write {path}: {error.strerror}; choose another folder for --out"
        ) from error
    return Path(earlier) if earlier else None
