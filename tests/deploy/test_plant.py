"""deploy/postgres/ and the documented commands, on a real server."""

import os
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from sqlalchemy import select

from service.plant.config import load_central
from service.store import StoreError, reviews
from service.store.postgres import PostgresDatabase
from service.store.postgres.store import PlantStore
from service.store.tables import defects
from tests import postgres
from tests.service.plant.floor import Mill
from tests.waiting import until

DEPLOY = Path(__file__).parents[2] / "deploy"


def client(server, name, *arguments, **options):
    """As the superuser."""
    login = {"PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "postgres"}
    passwords = dict.fromkeys(("PGPASSWORD", "WIRESIGHT_DATABASE_PASSWORD"), server.password)
    command, environment = [postgres.program(name), *arguments], os.environ | login | passwords
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture(scope="module")
def server():
    server = postgres.shared()
    rules = server.data / "pg_hba.conf"
    before = rules.read_text()
    try:
        client(server, "psql", "--no-psqlrc", input=(DEPLOY / "postgres/setup.sql").read_bytes())
        client(server, "createuser", "--role", "wiresight_station", "line-1")
        server.sql(f"ALTER ROLE \"line-1\" PASSWORD '{server.password}'")
        ours = "host all postgres 127.0.0.1/32 scram-sha-256\n"
        rules.write_text((DEPLOY / "postgres/pg_hba.conf").read_text() + ours)
        server.sql("SELECT pg_reload_conf()")
        until(lambda: "pg_hba.conf" in refusal(server.login("postgres", "line-1"), "SELECT 1"))
        address = load_central(DEPLOY / "plant.toml").database.address
        PlantStore(server.login(address.database, address.user)).close()
        yield server
    finally:
        rules.write_text(before)
        server.sql("SELECT pg_reload_conf()")
        server.sql("DROP DATABASE IF EXISTS wiresight WITH (FORCE)")
        server.sql('DROP ROLE IF EXISTS "line-1", wiresight_station, wiresight')
        until(lambda: not refusal(server.login("postgres"), "SELECT 1"))


def refusal(settings, statement):
    try:
        with closing(PostgresDatabase(settings)) as database, database.write() as connection:
            connection.exec_driver_sql(statement)
    except StoreError as error:
        return str(error)
    return ""


def test_the_servers_settings_are_valid_and_it_listens_on_loopback(server):
    asking = ["-C", "listen_addresses", "-D", server.data, f"--config-file={DEPLOY}/postgres/postgresql.conf"]
    assert client(server, "postgres", *asking) == b"127.0.0.1\n"


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM tokens",
        "INSERT INTO tokens DEFAULT VALUES",
        "DELETE FROM audit",
        "UPDATE reports SET outcome = 'pass'",
        "DELETE FROM alembic_version",
        "DROP TABLE marks",
        "CREATE TABLE more ()",
    ],
)
def test_a_station_has_no_more_rights_than_it_needs(server, statement):
    assert "grant the user its rights" in refusal(server.login("wiresight", "line-1"), statement)


def test_a_station_forwards_with_its_rights_and_fills_a_restored_backup_up(server, tmp_path):
    def held(store):
        with store.database.read() as connection:
            rows = connection.execute(select(defects)).all()
        return {row.id: (row.review_state, store.pictures.read(row.picture, "jpg")) for row in rows}

    with ExitStack() as stack:
        plant = stack.enter_context(closing(PlantStore(server.login("wiresight", "wiresight"))))
        mill = Mill(stack, tmp_path, "line-1", server.login("wiresight", "line-1"))
        mill.alarm("dark", 5)
        mill.send()
        dump, then = client(server, "pg_dump", "--format=custom", "--compress=0", "wiresight"), held(plant)
        mill.wind(2, 40, (15, 30))
        with plant.database.write() as connection:
            reviews.add(connection, [min(then)], "reject")
        mill.send()
        now = held(plant)
        assert held(mill.store) == now != then

        client(server, "dropdb", "--force", "wiresight")
        client(server, "pg_restore", "--create", "--exit-on-error", "--dbname", "postgres", input=dump)
        assert held(plant) == then
        with pytest.raises(StoreError, match="no longer as this station left it"):
            mill.send()
        mill.send()
        assert held(plant) == now
