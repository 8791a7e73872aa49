"""`wiresight calibrate`: a station's scale, lens distortion and flat field, from a target of known size."""

import datetime
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.commands.options import CameraName

if TYPE_CHECKING:
    from models.calibration.marks import Target

SPACING_RANGE_MM = (0.001, 1000)
TARGET = "The target: give one"


def _size(help: str, metavar: str = "MM") -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar=metavar, help=help, rich_help_panel=TARGET)
    return option


def calibrate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH...]",
            readable=False,
            help="Pictures of the target, or folders of them. With none, the station's source takes them.",
        ),
    ] = None,
    chessboard: Annotated[str | None, _size("A chessboard: the side of a square.")] = None,
    dots: Annotated[str | None, _size("A square grid of dots: from centre to centre.")] = None,
    mesh_pitch: Annotated[str | None, _size("A reference mesh: its pitch, or WARPxWEFT.")] = None,
    mesh_count: Annotated[str | None, _size("A reference mesh: wires per inch, or WARPxWEFT.", "N")] = None,
    config: Annotated[
        Path | None,
        typer.Option(
            "--config", "-c", help="The station file to write to. Without one the section is printed."
        ),
    ] = None,
    camera: CameraName = None,
    flat: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", readable=False, help="Pictures of a white sheet or the bare backlight."),
    ] = None,
    no_flat_field: Annotated[bool, typer.Option("--no-flat-field", help="Leave the light as it is.")] = False,
    shots: Annotated[
        int,
        typer.Option(min=1, max=30, help="Pictures to take; between two, move the target and press Enter."),
    ] = 1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and change nothing.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure scale, lens distortion and flat field from a target of known size. Exit 2 if it is not fit."""
    from acquisition.images import printable
    from models.calibration.measure import measure
    from models.toml_file import ConfigError
    from service import posix
    from service.calibrating import pictures, report, station_file
    from service.doctor import running
    from service.errors import ServiceError
    from service.station import Calibration, load_view

    station = load_view(config, camera)
    sideways = station is not None and station.mesh_moves in ("left", "right")
    target = _target(chessboard, dots, mesh_pitch, mesh_count, sideways)
    if flat and no_flat_field:
        raise typer.BadParameter("has no use with --no-flat-field", param_hint="--flat")
    if paths and shots > 1:
        raise typer.BadParameter(
            "is for the station's source, and has no use with PATH", param_hint="--shots"
        )
    if running.any_line():
        posix.yield_to_the_line()
    sheets = pictures.list_files(flat or [])
    if paths:
        apart = {sheet.resolve() for sheet in sheets}  # their folder may lie in the target's
        files = pictures.list_files(paths)
        taken = pictures.read_files([file for file in files if file.resolve() not in apart] or files)
    elif station:
        taken = pictures.from_source(station, shots, _wait)
    else:
        raise ServiceError(
            "name pictures of the target, or give --config to take them with the station's source"
        )
    measured = measure(taken, target, pictures.read_files(sheets), not no_flat_field)
    if station and station.size_px not in (None, measured.size_px):
        raise ServiceError(
            "the pictures are {}×{} px, and the station's source gives {}×{}; use its own pictures, "
            "not turned or cropped".format(*measured.size_px, *station.size_px or ())
        )

    calibration = Calibration(
        mm_per_px=measured.mm_per_px,
        date=datetime.datetime.now().astimezone().date(),
        size_px=measured.size_px,
        distortion_pct=measured.distortion_pct,
        light=measured.optics.light or None,
    )
    previous, section = station.calibration if station else None, station_file.section(calibration, camera)
    warnings, written, failure = report.warnings(measured, target, station), False, None
    if config and not dry_run:
        try:
            station_file.write(config, calibration, camera)
            written = True
        except ConfigError as error:
            failure = ConfigError(f"{error}; put the section that is printed into it yourself")
    if written and station and running.owned(station.data_dir):
        warnings.append("the running service keeps its old calibration until it is restarted")

    if as_json:
        more = {"date": str(calibration.date), "toml": section, "written": written, "warnings": warnings}
        typer.echo(json.dumps(report.facts(measured, previous) | more))
    else:
        # As comments, so that all of the output can be added to a station file.
        typer.echo("\n".join(f"{'# ' * (not written)}{line}" for line in report.words(measured, previous)))
        typer.echo(f"written to {printable(config or '')}" if written else section.rstrip())
        for warning in warnings:
            typer.echo(f"warning: {warning}", err=True)
    if failure:
        raise failure


def _wait() -> None:
    typer.prompt("Move the target a little, and press Enter", default="", show_default=False, err=True)


def _target(
    chessboard: str | None, dots: str | None, pitch: str | None, count: str | None, sideways: bool
) -> "Target":
    from models.calibration.marks import Target
    from models.recipe import MM_PER_INCH

    options = {"--chessboard": chessboard, "--dots": dots, "--mesh-pitch": pitch, "--mesh-count": count}
    given = [(option, text) for option, text in options.items() if text is not None]
    if len(given) != 1:
        raise typer.BadParameter(
            "say what lies under the camera, and its true size, with one of these. It is never taken from "
            "a recipe, since that would hide a product of the wrong pitch",
            param_hint=", ".join(options),
        )
    ((option, text),), woven = given, chessboard is None and dots is None
    try:
        sizes = [float(part) for part in text.lower().replace("×", "x").split("x", int(woven))]
        sizes = [MM_PER_INCH / size for size in sizes] if count else sizes
    except (ValueError, ZeroDivisionError):
        sizes = [0.0]
    if not all(SPACING_RANGE_MM[0] <= size <= SPACING_RANGE_MM[1] for size in sizes):
        example = "10 or 10x12" if count else "2.54 or 2.54x2.1" if woven else "7.5, one square or step"
        raise typer.BadParameter(
            f"{text!r} is no size; give it with a decimal point and no unit, such as {example}",
            param_hint=option,
        )
    spacing_mm = (sizes[-1], sizes[0]) if sideways else (sizes[0], sizes[-1])
    return Target("reference mesh" if woven else "chessboard" if chessboard else "dot grid", spacing_mm)
