"""`wiresight inspect`: verdicts for image files."""

import json
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.commands.options import CameraName
from service.commands.terminal import gather, inert, tell

if TYPE_CHECKING:
    from models.findings import Pixels
    from service.image_result import ImageResult

ALL_PASS, NOT_ALL_PASS, TROUBLE = 0, 1, 2
DECODED_TOGETHER = 4
COLOURS = {"pass": "green", "fail": "red", "uninspectable": "yellow"}


def inspect(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", readable=False, help="Images, or folders with their subfolders."),
    ],
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The product's recipe; 10-mesh by default.")
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option("--config", "-c", help="A station whose calibration, mesh_moves and recipe file apply."),
    ] = None,
    camera: CameraName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each image.")] = False,
    provider: Annotated[str, typer.Option(help="Where the nets run: auto, cpu, cuda or tensorrt.")] = "auto",
    heat: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each image here, under its anomaly heat map.")
    ] = None,
) -> None:
    """Inspect images. Exit 0: all pass; 1: some do not; 2: bad usage or an unreadable file."""
    import cv2

    from acquisition.images import ImageError, printable
    from models.calibration.optics import PLAIN
    from models.cascade import Cascade
    from models.recipe import load_recipe
    from service import posix
    from service.commands.overlays import Overlays
    from service.errors import ServiceError
    from service.image_result import ImageResult
    from service.line.judge import upright
    from service.station import load_view

    posix.keep_freed_memory()
    cv2.setNumThreads(1)  # the gauge's arrays are too small to share out, and the nets need a core
    files, complete = gather(paths)
    exit_code = ALL_PASS if complete else TROUBLE
    station = load_view(config, camera)
    product = load_recipe(recipe or station.recipe, station.mm_per_px) if station else load_recipe(recipe)
    with closing(Cascade(product, provider, station.optics if station else PLAIN)) as cascade:
        overlays = Overlays(heat, files) if heat else None
        for warning in cascade.warnings:
            tell(f"warning: {warning}")
        for path, decoding in _decoded(files):
            try:
                pixels = upright(decoding.result(), station.mesh_moves if station else "up")
                inspection = cascade.inspect(pixels)
                result = ImageResult.of(printable(path), inspection)
            except Exception as error:  # one odd picture must not cost the rest their verdicts
                named = isinstance(error, ImageError)
                tell(f"error: {error}" if named else f"error: {printable(path)}: not inspected: {error!r}")
                exit_code = TROUBLE
                continue
            more: dict[str, str | None] = {"heat": None} if overlays else {}
            try:
                if overlays and (written := overlays.write(path, pixels, inspection.heat)):
                    more["heat"] = printable(written)
                elif overlays:
                    why = result.reason or "the recipe has no anomaly stage"
                    tell(f"warning: {result.source}: no heat map: {why}")
            except ServiceError as error:
                tell(f"error: {error}")
                exit_code = TROUBLE
            typer.echo(_json(result, more) if as_json else _words(result, more.get("heat")))
            exit_code = max(exit_code, ALL_PASS if result.verdict == "pass" else NOT_ALL_PASS)
    raise typer.Exit(exit_code)


def _decoded(files: list[Path]) -> Iterator[tuple[Path, "Future[Pixels]"]]:
    """A few files at a time, on all cores. Decoding beside an inspection would halve the speed of both."""
    from acquisition.images import read_image

    with ThreadPoolExecutor(DECODED_TOGETHER) as pool:
        for first in range(0, len(files), DECODED_TOGETHER):
            batch = [
                (path, pool.submit(read_image, path)) for path in files[first : first + DECODED_TOGETHER]
            ]
            wait([decoding for _, decoding in batch])
            yield from batch


def _json(result: "ImageResult", more: dict[str, str | None]) -> str:
    """ASCII, so that the line is the same in any locale."""
    return json.dumps(result.model_dump(mode="json", by_alias=True) | more)


def _words(result: "ImageResult", heat: str | None) -> str:
    verdict = typer.style(result.verdict.upper(), fg=COLOURS[result.verdict], bold=True)
    facts = [result.reason] if result.reason else []
    if mesh := result.mesh:
        facts.append(f"pitch {mesh.warp_pitch_mm:.3f} x {mesh.weft_pitch_mm:.3f} mm")
        facts.append(f"aperture {mesh.warp_aperture_mm:.3f} x {mesh.weft_aperture_mm:.3f} mm")
    if result.verdict != "uninspectable":
        facts.append("seen x {}-{} px".format(*result.seen_px))
    lines = [f"{verdict}  {inert(result.source)}  {', '.join(facts)}".rstrip()]
    for defect in result.defects:
        x0, y0, x1, y1 = defect.box_px
        notes = [f"{defect.label} at x {x0}-{x1}, y {y0}-{y1} px", defect.detail]
        if defect.needs_review:
            notes.append(f"needs review (gauge: {defect.gauge_label}, classifier: {defect.net_label})")
        lines.append(f"      {'; '.join(filter(None, notes))}")
    if heat:
        lines.append(f"      heat map: {inert(heat)}")
    return "\n".join(lines)
