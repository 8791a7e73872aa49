"""Two stations' records, and what forwards them to a plant."""

from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from service.grading.outfit import Outfit
from service.records import Entry, RollDetails
from service.station import Station
from service.status import Status
from service.store import Store, alarms
from service.store.alarms import AlarmRecord
from service.store.plant.admission import Sender
from service.store.plant.exchange import Exchange
from service.store.postgres import PostgresDatabase
from tests.service.api.graded import choose
from tests.service.entries import defect, evidence, stretch

RULES = {"line-1": "[grade]\ngrades = { A = 25 }\n", "line-2": "[grade]\ngrades = { A = 5, B = 50 }\n"}


class Mill:
    """A station whose roll 1 is closed, with 10 m by 0.1 m and two holes, and whose roll 2 is open."""

    def __init__(self, stack, folder, name, database, **plant):
        self.name = name
        self.store = stack.enter_context(closing(Store(folder / name)))
        self.station = Station(data_dir=folder / name, source={"kind": "simulator"}, plant=plant)
        sender = Sender(
            name, *(part.model_dump(mode="json") for part in (self.station.plant, Outfit.of(self.station)))
        )
        self._exchange = Exchange(
            self.store, stack.enter_context(closing(PostgresDatabase(database))), sender
        )
        self._setup = choose(self.store, RULES.get(name, ""))
        self.wind(self.store.open_roll(RollDetails(name=f"{name}/R1", lot="L7")), 100, (20, 80))
        self.wind(self.store.open_roll(RollDetails(name=f"{name}/R2")), 20, (15,))

    def wind(self, roll_id, stretches, holes):
        now, own = datetime.now(UTC), f"{self.name}.{roll_id}."
        changes = {"setup": self._setup, "started": now, "ended": now, "across_mm": (0.0, 100.0)}
        seen = [stretch(number, id=f"{own}s{number}", **changes) for number in range(stretches)]
        found = [replace(defect(n), id=f"{own}d{n}", first_seen=now, last_seen=now) for n in holes]
        pictures = {one.id: self.store.pictures.save(roll_id, evidence()) for one in found}
        self.store.commit(Entry(roll_id, 100.0 * stretches, False, tuple(found), tuple(seen)), pictures)

    def alarm(self, kind, minutes_ago, *, active=False):
        raised = datetime.now(UTC) - timedelta(minutes=minutes_ago)
        facts = f"{self.name}.a{minutes_ago}", kind, "", "fault", f"{kind} on {self.name}", 2, 0.0, raised
        with self.store.database.write() as connection:
            alarms.write(connection, [record := AlarmRecord(*facts, cleared=None if active else raised)])
        return record

    def send(self, state="inspecting", **more):
        status = Status(state=state, **{"roll_id": 2, "position_mm": 2000.0, "recipe": "sieve"} | more)
        self._exchange.drain()
        self._exchange.step(status.model_dump(mode="json"))


class Floor(ExitStack):
    """line-2 cuts a metre after its camera, and grades by other rules."""

    def __init__(self, folder, database):
        super().__init__()
        self.one = Mill(self, folder, "line-1", database, line="Loom 1")
        self.two = Mill(self, folder, "line-2", database, line="织机 2", camera_to_cutter_mm=1000)
        for mill, minutes_ago in (self.one, 30), (self.one, 10), (self.two, 20):
            mill.alarm("dark", minutes_ago)
        self.two.send()  # first, so that no plant id is its station's on line-1
        self.one.send()
