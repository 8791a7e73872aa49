"""A real PostgreSQL on loopback. Its locale and time zone are awkward on purpose."""

import atexit
import functools
import itertools
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from service.settings.database import DatabaseSettings
from service.store.postgres.store import PlantStore
from tests import needs
from tests.waiting import until

OWNER = "plant"  # owns the databases, and is no superuser
SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "dynamic_shared_memory_type": "mmap",  # in its folder, so that a kill leaves nothing elsewhere
    "timezone": "Asia/Shanghai",
    "datestyle": "SQL, DMY",
}
QUICK = {"fsync": "off", "full_page_writes": "off", "shared_buffers": "16MB", "autovacuum": "off"}


def program(name):
    needs.debian("postgresql")
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: int(path.parts[-3]))


class Server:
    """`durable` gives PostgreSQL's own defaults, fsync among them. `settings` are postgresql.conf's."""

    def __init__(self, *, durable=False, **settings):
        initdb = program("initdb")
        self.settings = SETTINGS | ({} if durable else QUICK) | settings
        self.folder = Path(tempfile.mkdtemp(prefix="wiresight-postgres-"))
        self.data, self.password_file = self.folder / "data", self.folder / "password"
        self.password, self._process, self._numbers = secrets.token_hex(12), None, itertools.count(1)
        self._user = {"user": "postgres", "group": "postgres", "extra_groups": []} if not os.geteuid() else {}
        self._template = None
        atexit.register(self.close)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.password_file.write_text(self.password)
        self.give(self.folder, self.password_file)
        options = [
            "--no-sync",
            "--username=postgres",
            "--auth=scram-sha-256",
            f"--pwfile={self.password_file}",
        ]
        locale = ["--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US"]
        command = [initdb, *options, *locale, self.data]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd="/", **self._user)
        self.start()
        self.sql(f"CREATE ROLE {OWNER} LOGIN PASSWORD '{self.password}'")

    def give(self, *paths):
        """To the user that the server runs as, which may not be root."""
        for path in paths if self._user else ():
            shutil.chown(path, "postgres", "postgres")

    def start(self):
        """Always on the same port."""
        options = [f"--{key}={value}" for key, value in (self.settings | {"port": self.port}).items()]
        with (self.folder / "log").open("ab") as log:
            command = [program("postgres"), "-D", self.data, *options]
            self._process = subprocess.Popen(command, stdout=log, stderr=log, cwd="/", **self._user)
        until(self._ready)

    def stop(self):
        """In good order, cutting off its clients."""
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def kill(self):
        family = self.signal(signal.SIGKILL)
        self._process.wait()
        for process in family[1:]:
            with suppress(psutil.NoSuchProcess):
                until(lambda process=process: process.status() == psutil.STATUS_ZOMBIE)
        segment = (self.data / "postmaster.pid").read_text().splitlines()[6].split()[1]
        subprocess.run(["ipcrm", "--shmem-id", segment], check=True)

    def signal(self, number):
        """To all its processes, which it returns. SIGSTOP freezes the server, and SIGCONT thaws it."""
        first = psutil.Process(self._process.pid)
        first.suspend()  # so that it starts no more
        family = [first, *first.children()]
        for process in reversed(family):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return family

    def sql(self, statement, database="postgres"):
        """As the superuser. Returns the rows, if any."""
        login = {"user": "postgres", "password": self.password, "dbname": database, "sslmode": "disable"}
        with psycopg.connect(host="127.0.0.1", port=self.port, autocommit=True, **login) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def login(self, database, user=OWNER):
        url = f"postgresql://{user}@127.0.0.1:{self.port}/{database}"
        return DatabaseSettings(url=url, password_file=self.password_file)

    def create(self, *, migrated=True):
        """A new database's settings."""
        if migrated and not self._template:
            PlantStore(empty := self.create(migrated=False)).close()
            self._template = empty.address.database
        name, template = f"plant_{next(self._numbers)}", self._template if migrated else "template0"
        self.sql(f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE {template} STRATEGY file_copy")
        return self.login(name)

    @contextmanager
    def database(self, *, migrated=True):
        settings = self.create(migrated=migrated)
        try:
            yield settings
        finally:
            self.sql(f"DROP DATABASE {settings.address.database} WITH (FORCE)")

    def close(self):
        if self._process and self._process.poll() is None:
            self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _ready(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with suppress(FileNotFoundError):
            lines = (self.data / "postmaster.pid").read_text().split("\n")
            return lines[0] == str(self._process.pid) and "ready" in "".join(lines[7:])


@functools.cache
def shared():
    """The one server of this process, which ends with it. A test that stops it must start it again."""
    return Server()


def keys(settings):
    """The lines for [database] or [forward]."""
    return f'url = "{settings.url}"\npassword_file = "{settings.password_file}"\n'
