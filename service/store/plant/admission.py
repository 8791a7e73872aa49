"""Who a station is to the plant, and whether the two still have one past.

Each batch leaves a new token on both sides. Another token at the plant means that one of them has gone back
in time, or that a second machine has sent in between.
"""

import hashlib
import secrets
import socket
import time
import uuid
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Integer, Row, func, insert, literal, or_, select, update

from service.store import Store, StoreError, audit, locks, outbox, schema
from service.store.plant import landing, losses, place
from service.store.plant.place import Place
from service.store.tables import stations

_SENDER = 0x57530010  # an advisory lock that lasts as long as the station's connection
LINGER_S = 1.0  # the server ends a closed connection a moment later
CODE = 8  # characters of the token


class NotAdmitted(StoreError):
    """Going on would mix two stations' records. Only a person can say which is meant."""


@dataclass(frozen=True, slots=True)
class Sender:
    name: str
    plant: dict[str, Any]  # as JSON
    outfit: dict[str, Any]
    take_over: str | None = None


def admit(plant: Connection, store: Store, sender: Sender) -> tuple[str, Place, str | None]:
    """Returns the station's id at the plant, its place there, and news for the log."""
    check_schema(plant)
    with store.database.read() as station:
        identity, (done, sent) = outbox.station_id(station), place.load(station)
        restore = next((act["id"] for act in audit.page(station, "data.restore", None, 1)), 0)
    row = _find(plant, identity, sender.name)
    claim(plant, station_id := row.id if row else identity, row.name if row else sender.name)
    locks.stations(plant, [station_id])
    if row and row != _find(plant, identity, sender.name):
        raise NotAdmitted(_rival(row.name))
    if row and row.token == sent.token:
        done = sent
    start, news = done, None
    if row is None:
        fresh = {
            "id": identity,
            "name": sender.name,
            "heard": func.now(),
            "plant": sender.plant,
            "waiting": 0,
        }
        plant.execute(insert(stations).values(fresh))
        start, news = done.from_the_start(), "it does not know this station, so every record is sent"
    else:
        _check_claim(row, store, sender, identity, done, restored=restore > done.audited)
        if row.identity != identity:
            start, news = done.from_the_start(), f"this data_dir takes the place of the earlier {row.name}"
            losses.reconcile(plant, store, row, since=0)
        elif row.batch < done.batch:
            start, news = done.from_the_start(), "it has lost records, so every record is sent again"
            losses.reconcile(plant, store, row, since=None)
        elif row.token != done.token:
            news = "it has records that this data_dir has lost, and keeps them"
            losses.reconcile(plant, store, row, since=done.batch)
    start = replace(
        start, batch=max(done.batch, row.batch if row else 0) + 1, token=new_token(store), audited=restore
    )
    with store.database.write() as station:
        place.save(station, done, start)
    facts = {"name": sender.name, "identity": identity, "plant": sender.plant, "outfit": sender.outfit}
    plant.execute(
        update(stations).filter_by(id=station_id).values(batch=start.batch, token=start.token, **facts)
    )
    if start.in_history:
        landing.expect(plant, station_id)
    return station_id, start, news


def claim(plant: Connection, station_id: str, name: str) -> None:
    """For each transaction, since the connection may be a new one."""
    key = literal(zlib.crc32(station_id.encode()) >> 1, Integer)
    until_s = time.monotonic() + LINGER_S
    while not plant.scalar(select(func.pg_try_advisory_lock(literal(_SENDER, Integer), key))):
        if time.monotonic() > until_s:
            raise NotAdmitted(_rival(name))
        time.sleep(LINGER_S / 20)


def new_token(store: Store) -> str:
    return f"{secrets.token_hex(8)}-{_home(store.data_dir)}"


@cache
def _home(data_dir: Path) -> str:
    """Tells an older copy that was put back in its place from a copy that runs somewhere else."""
    return hashlib.sha256(
        repr((socket.gethostname(), uuid.getnode(), data_dir.resolve())).encode()
    ).hexdigest()[:16]


def check_schema(plant: Connection) -> None:
    """A later schema is fine: it only adds to this one."""
    if (found := schema.revision_of(plant)) is None:
        raise StoreError("the plant's database has no tables yet; start `wiresight serve` on it")
    if found < (own := schema.revisions()[-1]):
        raise StoreError(
            f"the plant's database has schema {found}, and this station needs {own}; upgrade the plant"
        )


def _find(plant: Connection, identity: str, name: str) -> Row[Any] | None:
    facts = select(*stations.c["id", "name", "identity", "batch", "token", "turn_shifts"])
    rows = plant.execute(
        facts.where(or_(stations.c.name == name, stations.c.identity == identity, stations.c.id == identity))
    ).all()
    if len(rows) > 1:
        own = next(row.name for row in rows if row.name != name)
        raise NotAdmitted(
            f'the name "{name}" is another station\'s, and this data_dir is "{own}"; correct forward.name'
        )
    return rows[0] if rows else None


def _check_claim(
    row: Row[Any], store: Store, sender: Sender, identity: str, done: Place, *, restored: bool
) -> None:
    token = row.token or row.id
    if sender.take_over == token[:CODE]:
        return
    consent = f'add take_over = "{token[:CODE]}" to [forward] and restart'
    if row.name != sender.name:
        raise NotAdmitted(
            f'this data_dir is the plant\'s "{row.name}", not "{sender.name}". A copy for another '
            f"line needs an empty data_dir. To rename the station, {consent}"
        )
    if row.identity != identity:
        raise NotAdmitted(
            f'the name "{row.name}" belongs to another data_dir; give this station a name of its own. '
            f"If it replaces that one, {consent}"
        )
    ahead = token != done.token and row.batch >= done.batch
    if ahead and not (restored or token.endswith(_home(store.data_dir))):
        raise NotAdmitted(
            f'another copy of this data_dir has forwarded as "{row.name}". A copy for another line '
            f"needs an empty data_dir and its own name. If this one is to go on instead, {consent}"
        )


def _rival(name: str) -> str:
    return f'another machine is forwarding as "{name}" now; each needs its own name and its own data_dir'
