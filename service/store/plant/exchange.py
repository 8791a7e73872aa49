"""One station's dealings with the plant, a batch at a time.

The station notes where a batch will take it, and the plant commits the batch together with that place's
token. So after a kill of either, at any moment, the token says whether the batch got there.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, func, select, update

from service.store import Store, StoreError, locks
from service.store.plant import admission, delivery, landing, packing, place, words
from service.store.plant.admission import Sender
from service.store.plant.landing import Origin
from service.store.plant.parcel import Keys, Parcel
from service.store.plant.place import Place
from service.store.postgres import PostgresDatabase
from service.store.tables import rolls, stations

MOST_RECORDS, MOST_BYTES = 2000, 8 << 20  # in a batch; one record may be larger
FEW = 32  # a batch that is small enough to be searched for a refused record
RETRY_S = 30.0  # for refused records
COUNT_S, COUNT_SHARE = 1.0, 0.02  # between two counts of the backlog; the most of the time that they take

log = logging.getLogger(__name__)


class Exchange:
    """For one thread. Methods raise `StoreError`, after which they may be called again.

    `settled` waits for the last records of closed rolls to be stored, and says whether they are.
    """

    def __init__(
        self,
        store: Store,
        database: PostgresDatabase,
        sender: Sender,
        settled: Callable[[], bool] = lambda: True,
    ) -> None:
        self._store, self._database, self._sender, self._settled = store, database, sender, settled
        with store.database.write() as station:
            place.enrol(station)
            self._done = self._saved = place.load(station)[0]
        self._station_id: str | None = None
        self._settled_under: int | None = None  # the roll that was open
        self._retry_s = self._count_s = 0.0
        self.limit = FEW
        self.waiting = self.sent = self.refused = 0
        self.refusal: str | None = None
        self.ahead_s = 0.0  # the station's clock, of the database's

    def drain(self) -> None:
        while self.step():
            pass

    def step(self, status: dict[str, Any] | None = None) -> bool:
        """True if more waits."""
        try:
            return self._step(status)
        except delivery.Refusal:
            self.limit = max(self.limit // 4, FEW)
            return True
        except BaseException:
            if self._station_id:  # the batch may be too large for the network, and would be so each time
                self.limit = max(self.limit // 4, 1)
            self._station_id = None
            self._database.close()  # which frees the station's name, if this machine has no right to it
            raise

    def count(self) -> None:
        if (began_s := time.monotonic()) >= self._count_s:
            with self._store.database.read() as station:
                self.waiting = packing.waiting(station, self._done)
            self._count_s = began_s + max(COUNT_S, (time.monotonic() - began_s) / COUNT_SHARE)

    def _step(self, status: dict[str, Any] | None) -> bool:
        station_id = self._station_id or self._admit()
        with self._at_plant(station_id) as (plant, _):
            heard = words.waiting(plant, station_id)
            retry = self.refused and time.monotonic() >= self._retry_s
            again = dict(delivery.some_refused(plant, station_id, FEW)) if retry else {}
        if heard.reviews or heard.holds:
            with self._store.database.write() as station:
                words.take(station, heard)
        holds = {roll["station_roll_id"]: roll["held"] for roll in heard.holds}
        again["plant.roll"] = [*again.get("plant.roll", ()), *map(str, holds)]
        parcel, after, at_end, whole = self._pack(again)
        if after != self._done:
            after = replace(after, batch=after.batch + 1, token=admission.new_token(self._store))
        self._save(after)
        self.count()
        left = 0 if at_end else max(self.waiting - len(parcel.records), 1)
        with self._at_plant(station_id, writing=True) as (plant, shifts):
            words.confirm(plant, heard)
            origin = Origin(station_id, self._store, after.batch, shifts, holds)
            delivery.deliver(plant, origin, parcel, search=self.limit <= FEW)
            if whole:
                landing.arrive(plant, station_id)
            refusals = delivery.refusals(plant, station_id)
            news = {
                "heard": func.clock_timestamp(),
                "waiting": left,
                "batch": after.batch,
                "token": after.token,
            }
            plant.execute(
                update(stations)
                .filter_by(id=station_id)
                .values(news | ({"status": status} if status else {}))
            )
        if refusals[0] > self.refused or (retry and at_end and refusals[0] == self.refused):
            self._retry_s = time.monotonic() + RETRY_S
        self._done, self.waiting, (self.refused, self.refusal) = after, left, refusals
        self.sent += len(parcel.records)
        if not at_end:
            fitting = self.limit * MOST_BYTES // max(parcel.size_bytes, 1)
            self.limit = max(min(2 * self.limit, fitting, MOST_RECORDS), 1)
        return not at_end or heard.full or bool(self.refused and time.monotonic() >= self._retry_s)

    def rest(self) -> None:
        """Before a stop. Otherwise the next step notes that the last batch got there."""
        self._save(self._done)

    def _admit(self) -> str:
        with self._database.write() as plant:
            station_id, start, news = admission.admit(plant, self._store, self._sender)
            self.refused, self.refusal = delivery.refusals(plant, station_id)
        if news:
            log.info("%s: %s", self._database.name, news)
        self._station_id, self._done, self._retry_s, self._count_s = station_id, start, 0.0, 0.0
        return station_id

    @contextmanager
    def _at_plant(self, station_id: str, *, writing: bool = False) -> Iterator[tuple[Connection, Any]]:
        """Always as a writer, so that a station needs one connection."""
        with self._database.write() as plant:
            admission.claim(plant, station_id, self._sender.name)
            if writing:
                locks.stations(plant, [station_id])
            facts = select(*stations.c["token", "turn_shifts"], func.clock_timestamp().label("now"))
            asked_s, row = time.time(), plant.execute(facts.where(stations.c.id == station_id)).first()
            if row is None or row.token != self._done.token:
                raise StoreError(
                    f"{self._database.name} is no longer as this station left it; it looks again"
                )
            there_s = row.now.timestamp()  # a slow answer is no wrong clock
            self.ahead_s = min(max(there_s, asked_s), time.time()) - there_s
            yield plant, row.turn_shifts or []

    def _pack(self, again: Keys) -> tuple[Parcel, Place, bool, bool]:
        """Lastly whether it leaves nothing behind, and whether closed rolls are also stored in full."""
        open_roll = select(func.max(rolls.c.id)).where(rolls.c.closed.is_(None))
        with self._store.database.read() as station:
            under = station.scalar(open_roll)
        if under != self._settled_under and self._settled():
            self._settled_under = under
        while True:
            with self._store.database.read() as station:
                parcel, after, at_end = packing.pack(station, self._done, self.limit, again)
                if parcel.size_bytes <= 2 * MOST_BYTES or self.limit == 1:
                    return parcel, after, at_end, at_end and station.scalar(open_roll) == self._settled_under
            self.limit = max(min(self.limit, len(parcel.records)) * MOST_BYTES // parcel.size_bytes, 1)

    def _save(self, sent: Place) -> None:
        if not (self._saved == self._done == sent):
            with self._store.database.write() as station:
                place.save(station, self._done, sent)
            self._saved = self._done
