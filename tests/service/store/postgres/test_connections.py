import signal
from contextlib import closing

import pytest
import trustme
from sqlalchemy import func, insert, select, text
from sqlalchemy.exc import IntegrityError

from service.records import RollDetails
from service.settings.database import PASSWORD
from service.store import StoreError, rolls, tables
from service.store.files import DiskFull
from service.store.postgres import PostgresDatabase, connections
from service.store.postgres.store import PlantStore
from tests import postgres
from tests.waiting import until


def refusal(settings, **changes):
    with closing(PostgresDatabase(settings.model_copy(update=changes))) as database:
        try:
            return database.check()
        except StoreError as error:
            return str(error)


def test_a_read_is_one_moment_and_a_write_is_whole(plant):
    count = select(func.count()).select_from(tables.rolls)
    with plant.database.read() as before:
        assert before.scalar(count) == 0
        with plant.database.write() as connection:
            rolls.open_next(connection, RollDetails())
        assert before.scalar(count) == 0
    with pytest.raises(IntegrityError), plant.database.write() as connection:  # noqa: PT012
        rolls.open_next(connection, RollDetails())
        connection.execute(insert(tables.rolls))
    with plant.database.read() as connection:
        assert connection.scalar(count) == 1


def test_text_sorts_as_in_sqlite_and_a_nul_is_kept_as_its_symbol(plant, server):
    names = ["a-b", "B", "ab", "a b", "线", "é", "Z", "a\0b"]
    with plant.database.write() as connection:
        for name in names:
            rolls.open_next(connection, RollDetails(name=name))
        found = connection.scalars(select(tables.rolls.c.name).order_by(tables.rolls.c.name)).all()
        assert connection.scalar(select(tables.rolls.c.id).filter_by(name="a\0b")) == len(names)
        assert connection.scalar(text("SELECT 'a' < 'B'")), "the server's own order must differ"
    assert found == sorted(name.replace("\0", "␀") for name in names)
    by_locale = (
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'"
        " AND data_type = 'text' AND collation_name IS DISTINCT FROM 'C'"
    )
    assert server.sql(by_locale, plant.database.settings.address.database) == []


def test_each_refusal_names_its_cause(server, settings, tmp_path, monkeypatch):
    assert "make the database" in refusal(server.login("none"))
    assert "No such file" in refusal(settings, password_file=tmp_path / "none")
    (tmp_path / "wide").write_text("hunter2", encoding="utf-16")
    assert "save it as UTF-8" in refusal(settings, password_file=tmp_path / "wide")
    assert "check the user in url, and the password" in refusal(settings, password_file=None)
    monkeypatch.setenv(PASSWORD, "hunter2")
    wrong = refusal(settings, password_file=None)
    assert ("password authentication failed" in wrong, "hunter2" in wrong) == (True, False)
    monkeypatch.setenv(PASSWORD, server.password)
    assert refusal(settings, password_file=None) is None
    server.sql("CREATE DATABASE shut")
    server.sql("REVOKE ALL ON DATABASE shut FROM PUBLIC")
    assert "needs the role wiresight_station" in refusal(server.login("shut"))
    server.sql("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0")
    assert "its encoding is LATIN1" in refusal(server.login("latin"))


@pytest.mark.parametrize(
    ("statement", "kind", "cause"),
    [
        ("DO $$ BEGIN RAISE disk_full; END $$", DiskFull, "disk is full"),
        ("SELECT pg_sleep(60)", StoreError, "statement timeout; the server is too busy"),
        ("SELECT * FROM tomorrow", StoreError, "`wiresight serve` of this release"),
    ],
)
def test_a_failed_statement_names_its_cause(server, statement, kind, cause):
    with closing(PostgresDatabase(server.login("postgres"), statement_s=0.5)) as database:
        with pytest.raises(kind, match=cause), database.write() as connection:
            connection.exec_driver_sql(statement)
        database.check()


def test_it_outlasts_a_stop_a_kill_and_a_freeze(server, plant, monkeypatch):
    for end in (server.stop, server.kill):
        end()
        try:
            with pytest.raises(StoreError, match="check that the server is running"):
                plant.check()
        finally:
            server.start()
        plant.check()
    monkeypatch.setattr(connections, "PING_S", 0.1)
    monkeypatch.setattr(connections, "CONNECT_S", 2)  # libpq's least
    server.signal(signal.SIGSTOP)
    try:
        with pytest.raises(StoreError, match="timeout expired"):
            plant.check()
    finally:
        server.signal(signal.SIGCONT)
    plant.check()


def test_tls_checks_the_authority_and_the_name(server, settings, tmp_path):
    assert "turn on ssl at the server" in refusal(settings, tls=True)
    ours, other = trustme.CA(), trustme.CA()
    ours.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    other.cert_pem.write_to_path(other_ca := tmp_path / "other.pem")
    ours.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        own := server.folder / "own.pem"
    )
    own.chmod(0o600)
    server.give(own)
    try:
        for key, value in {"ssl_cert_file": own, "ssl_key_file": own, "ssl": "on"}.items():
            server.sql(f"ALTER SYSTEM SET {key} = '{value}'")
        server.sql("SELECT pg_reload_conf()")
        until(lambda: refusal(settings, tls_ca=ca) is None)
        by_name = settings.url.replace("127.0.0.1", "localhost")
        for changes in {"tls": True}, {"tls_ca": other_ca}, {"tls_ca": ca, "url": by_name}:
            assert "tls_ca must hold the authority" in refusal(settings, **changes)
    finally:
        server.sql("ALTER SYSTEM RESET ALL")
        server.sql("SELECT pg_reload_conf()")


def test_a_newer_schema_is_refused_also_by_a_copy_that_runs(plant, settings):
    postgres.shared().sql("UPDATE alembic_version SET version_num = '9999'", settings.address.database)
    for attempt in (plant.check, lambda: PlantStore(settings)):
        with pytest.raises(StoreError, match=r"newer Wiresight \(schema 9999"):
            attempt()
