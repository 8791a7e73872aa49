"""`wiresight replay`: what a candidate recipe or model would change in a station's stored records."""

from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from service import plant_time
from service.commands.options import STATION, Config
from service.loading import loading

if TYPE_CHECKING:
    from service.store.defects import Filters

MOST = 2**53


def _moment(text: str) -> datetime:
    try:
        return plant_time.parse(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


Bundle = Annotated[Path | None, typer.Option(metavar="BUNDLE", help="A candidate bundle's folder.")]


def replay(
    config: Config = STATION,
    recipe: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The candidate; the station's recipe file by default.")
    ] = None,
    classifier: Bundle = None,
    segmenter: Bundle = None,
    detector: Bundle = None,
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The recipe to beat; the product's latest by default.")
    ] = None,
    product: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Take the records of this recipe name; repeatable."),
    ] = None,
    roll: Annotated[int | None, typer.Option(min=1, max=MOST, metavar="ID", help="Only this roll.")] = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=_moment, metavar="TIME", help="From then on; with no zone, the plant's."),
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(parser=_moment, metavar="TIME", help="Before then.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, max=MOST, metavar="N", help="The newest N defects and N good frames.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML page with pictures.")
    ] = None,
    provider: Annotated[
        str, typer.Option(help="cpu leaves a GPU to the line; or auto, cuda, tensorrt.")
    ] = "cpu",
) -> None:
    """Try a recipe or model on stored pictures. Exit 0: nothing is worse; 1: something is; 2: no answer."""
    from service import posix

    posix.yield_to_the_line()  # first, since loading is work too
    posix.keep_freed_memory()

    with loading():
        import cv2
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn

        from models.toml_file import read_toml
        from models.training.labels.names import escaped
        from models.training.report.page import check_place
        from service.replaying import document, page, terminal, wording
        from service.replaying.archive import Archive
        from service.replaying.pairing import pair
        from service.replaying.run import Replay
        from service.station import Station

    cv2.setNumThreads(1)
    if report:
        check_place(report, page.KIND)
    station = read_toml(config, Station)
    since, until = (moment and plant_time.in_utc(moment, station.plant.zone) for moment in (since, until))
    if since and until and since > until:
        raise typer.BadParameter("--since lies after --until")
    filters = {"roll_id": roll, "since": since, "until": until}
    archive = Archive(
        station.data_dir, cast("Filters", {key: given for key, given in filters.items() if given})
    )
    bundles = {"classifier": classifier, "segmenter": segmenter, "detector": detector}
    pairing = pair(
        station, recipe, {task: path for task, path in bundles.items() if path}, baseline, product or ()
    )
    with closing(Replay(archive, pairing, provider, station)) as replayed:
        if as_json:
            for piece in document.pieces(replayed, replayed.results(limit)):
                typer.echo(piece, nl=False)
            for line in (*wording.notes(replayed), wording.verdict(replayed)):
                typer.echo(escaped(line), err=True)
        else:
            console, counter = Console(stderr=True), TextColumn("{task.completed:,.0f} records")
            with Progress(
                SpinnerColumn(), counter, console=console, transient=True, disable=not console.is_terminal
            ) as progress:
                for _ in progress.track(replayed.results(limit)):
                    pass
            terminal.print_replay(replayed)
    if report:
        page.save_page(report, replayed)
        typer.echo(f"Report: {escaped(report)}", err=True)
    raise typer.Exit(replayed.exit_code)
