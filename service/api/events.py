"""The event stream."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Request
from fastapi.responses import StreamingResponse

from service.api.inputs import NoQuery
from service.events.feed import Feed

MAX_STREAMS = 64  # a quarter of the connections: a stream never gives way to a newcomer
HEADERS = {"cache-control": "no-store", "x-accel-buffering": "no"}  # nginx would gather events otherwise

router = APIRouter(tags=["line"])


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


async def _take_a_place(request: Request) -> AsyncIterator[Feed]:
    """Held until the stream ends or the client has gone."""
    feed: Feed = request.app.state.feed
    if feed.streams >= MAX_STREAMS:
        raise HTTPException(429, f"{MAX_STREAMS} event streams are open; close one", {"retry-after": "5"})
    with feed.place():
        yield feed


@router.get("/events", response_class=EventStream)
async def stream_events(
    request: Request,
    feed: Annotated[Feed, Depends(_take_a_place)],
    _: NoQuery,
    last_event_id: Annotated[str | None, Header(description="The last `id` received, to resume")] = None,
) -> EventStream:
    """Server-sent events, without end, so this page cannot show them.

    `status`, `defect`, `roll`, `alarm` and `recipe` carry the whole record, as its own route gives it.
    `ready` opens a stream. `reset` says that changes were missed: load again what you show.
    The plant's service sends no records, but a `reset` every 5 s.
    """

    async def admitted() -> bool:
        try:
            await request.state.admit()
        except HTTPException:
            return False
        return True

    return EventStream(await feed.open(last_event_id, admitted), headers=HEADERS)
