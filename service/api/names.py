"""A name that nothing bears is an error, with a guess at what was meant."""

from collections.abc import Iterable
from difflib import get_close_matches

from fastapi import HTTPException
from sqlalchemy import Connection, select

from service.store.tables import stations


def station_id(connection: Connection, name: str) -> str:
    known = {row.name: row.id for row in connection.execute(select(*stations.c["name", "id"]))}
    if name in known:
        return str(known[name])
    if connection.dialect.name == "sqlite":
        raise HTTPException(422, "station: a station holds only its own records; leave this filter out")
    raise unknown(f"station: no station has the name {name!r}", name, known)


def unknown(problem: str, name: str, known: Iterable[str]) -> HTTPException:
    spellings = {other.casefold(): other for other in known}
    guesses = get_close_matches(name.casefold(), spellings, 1)
    return HTTPException(422, problem + "".join(f"; did you mean {spellings[guess]!r}?" for guess in guesses))
