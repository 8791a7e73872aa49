"""The `wiresight` command."""

import os
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from service.commands.backup import backup
from service.commands.bench import bench
from service.commands.calibrate import calibrate
from service.commands.demo import demo
from service.commands.doctor import doctor
from service.commands.evaluate import evaluate
from service.commands.inspect import inspect
from service.commands.replay import replay
from service.commands.restore import restore
from service.commands.run import run
from service.commands.serve import serve
from service.commands.teach import teach
from service.commands.token import token
from service.commands.train import train
from service.errors import is_for_users


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if not is_for_users(error):
                raise
            typer.echo(error, err=True)
            raise typer.Exit(2) from error


app = typer.Typer(cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    demo,
    run,
    serve,
    inspect,
    teach,
    replay,
    doctor,
    calibrate,
    bench,
    backup,
    restore,
    train,
    evaluate,
):
    app.command()(command)
app.add_typer(token, name="token")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"wiresight {version('wiresight')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Inline inspection of woven wire mesh."""
    # Before NumPy loads. Its matrices here are small, and a pool of spinning threads would starve the line.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
