"""`wiresight token`: who may use the API."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from service.access import Role, shell_user
from service.commands.options import STATION, EitherConfig

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from service.store import AnyStore

token = typer.Typer(
    help="Create, list and revoke the API's tokens, also while it runs.", no_args_is_help=True
)


@token.command()
def create(
    name: Annotated[str, typer.Argument(help="The person or program, as the audit log will name them.")],
    role: Annotated[Role, typer.Option(case_sensitive=False, help="What it may do.")] = Role.VIEWER,
    config: EitherConfig = STATION,
) -> None:
    """Print a new token. It cannot be shown again."""
    from service.store import tokens

    with _changing(config) as connection:
        secret = tokens.create(connection, name, role, shell_user())
    typer.echo(secret)
    typer.echo(f"This {role} token is shown only now. Send it as `Authorization: Bearer TOKEN`.", err=True)


@token.command("list")
def list_tokens(
    config: EitherConfig = STATION,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object a line.")] = False,
) -> None:
    """Show every token's name and role, revoked ones too."""
    from rich.console import Console
    from rich.table import Column, Table

    from service.store import tokens

    with closing(_store(config)) as store, store.database.read() as connection:
        rows = tokens.every(connection)
    if as_json:
        for row in rows:
            typer.echo(json.dumps(dict(row), default=lambda moment: moment.isoformat()))
        return
    table = Table(Column("name", overflow="fold"), "role", "created (UTC)", "revoked (UTC)", box=None)
    for row in rows:
        times = (f"{row[key]:%Y-%m-%d %H:%M}" if row[key] else "" for key in ("created", "revoked"))
        table.add_row(row["name"], row["role"], *times)
    Console(markup=False, emoji=False).print(table)


@token.command()
def revoke(
    name: Annotated[str, typer.Argument(help="The token's name.")], config: EitherConfig = STATION
) -> None:
    """End a token for good."""
    from service.store import tokens

    with _changing(config) as connection:
        tokens.revoke(connection, name, shell_user())
        left = len(tokens.callers(connection))
    nobody = " No token is left: a service that needs one answers nobody, and will not start again."
    typer.echo(f"Revoked {name}.{'' if left else nobody}", err=True)


@contextmanager
def _changing(config: Path) -> Iterator["Connection"]:
    from service.access.keyring import FRESH_S

    with closing(_store(config)) as store, store.database.write() as connection:
        yield connection
    time.sleep(FRESH_S)  # so that a running service knows of it by the time the command ends


def _store(config: Path) -> "AnyStore":
    """A broken recipe must not stand in the way of revoking a token, so it is not read."""
    from models.toml_file import read_toml
    from service.plant.config import Central, is_central
    from service.station import Station
    from service.store import Store

    if is_central(config):
        from service.store.postgres.store import PlantStore

        return PlantStore(read_toml(config, Central).database)
    return Store(read_toml(config, Station).data_dir)
