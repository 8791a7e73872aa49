"""Runs the link that the station's file asks for, or ends the one that it no longer does."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from service.alarms import Condition, Watch
from service.alarms.events import Events
from service.line.supervisor import Supervisor
from service.station import Station
from service.store import Store, StoreError
from service.store.plant import place

UNSENT = (
    "[forward] was removed while records waited. They are kept, and the plant gets them once it is put back"
)


@contextmanager
def forwarding(store: Store, supervisor: Supervisor, station: Station) -> Iterator[Watch]:
    if station.forward is None:
        yield dismiss(store).conditions
        return
    from service.forward.link import Link  # psycopg, which no other station needs

    with closing(Link(store, supervisor, station, station.forward)) as link:
        supervisor.annotators.append(link.annotate)
        yield link.conditions


def dismiss(store: Store) -> Events:
    events = Events()
    with suppress(StoreError):  # the next start tries again
        with store.database.read() as connection:
            if not place.enrolled(connection):
                return events
        with store.database.write() as connection:
            if place.dismiss(connection):
                events.add(Condition("forward_unsent", "warning", UNSENT))
    return events
