"""Every error is `{"detail": "what was wrong"}`."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from acquisition.images import ImageError
from service.grading.arrival import NotArrived
from service.grading.release import Absorbed, NoSuchRecord
from service.live import LineUnavailable, RecipeRefused
from service.store import StoreError
from service.store.edits import EditRefused, EditUntimely
from service.store.patience import TooWide

MAX_PROBLEMS = 10
STATUS_CODES = {ImageError: 422, TooWide: 422, RecipeRefused: 422, LineUnavailable: 503, StoreError: 503}
STATUS_CODES |= {NoSuchRecord: 404, Absorbed: 409, NotArrived: 409, EditRefused: 422, EditUntimely: 409}


class Problem(BaseModel):
    detail: str


# Spelled out, or FastAPI would declare the errors of a picture's route to be pictures.
_JSON = {"application/json": {"schema": Problem.model_json_schema()}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"content": _JSON, "description": "The request is wrong, too large, not allowed or names nothing"},
    503: {"content": _JSON, "description": "The line or the database is not available now"},
}


def install(app: FastAPI) -> None:
    app.exception_handler(RequestValidationError)(_invalid)
    app.add_exception_handler(ClientDisconnect, lambda *_: _answer(400, "the upload was broken off"))
    for kind, status_code in STATUS_CODES.items():
        app.add_exception_handler(kind, lambda _, error, code=status_code: _answer(code, str(error)))


def _invalid(request: Request, error: RequestValidationError) -> JSONResponse:
    """The input is not echoed: it may be huge, or something that JSON cannot hold."""
    problems = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}"
        for problem in error.errors()[:MAX_PROBLEMS]
    ]
    if isinstance(error.body, bytes):
        problems = ["send the body as JSON, with the header Content-Type: application/json"]
    return _answer(422, "; ".join(problems))


def _answer(status_code: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="backslashreplace").decode()}, status_code)
