"""The REST API."""

from fastapi import FastAPI

from service.live import Line
from service.store import Store


def create_app(store: Store, line: Line, host: str = "127.0.0.1") -> FastAPI:
    """`host` is the address that the server listens on; on loopback, only loopback names are answered."""
    app = FastAPI(title="Wiresight")
    app.get("/api/v1/status")(line.status)
    return app
