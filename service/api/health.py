"""The line's status, and the probes for a process supervisor.

None of them needs a thread, so they answer while every thread waits for the database.
"""

from fastapi import APIRouter, HTTPException, Request

from service.api.errors import RESPONSES
from service.api.inputs import TheLine
from service.status import Status

router = APIRouter(tags=["line"])
probes = APIRouter(tags=["line"])


@router.get("/status")
async def status(line: TheLine) -> Status:
    """What the line is doing now."""
    return line.status()


@probes.get("/healthz")
async def alive() -> dict[str, bool]:
    """Answers while the service runs."""
    return {"alive": True}


@probes.get("/readyz", responses={503: RESPONSES[503]})
async def ready(request: Request, line: TheLine) -> dict[str, bool]:
    """200 while a frame would be inspected and its findings kept. A stranger is not told why not."""
    now = line.status()
    if not now.ready:
        why = ": ".join(filter(None, (now.state, now.reason, now.storage.error)))
        raise HTTPException(503, why if request.state.caller else "not ready")
    return {"ready": True}
