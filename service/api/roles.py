"""A route names the lowest role that may call it, and is handed the caller's name for the audit log."""

from collections.abc import Iterator
from typing import Annotated

from fastapi import Depends, FastAPI, Request, Security
from fastapi.dependencies.models import Dependant
from fastapi.routing import RouteContext, iter_route_contexts
from fastapi.security import HTTPBearer

from service.access import Caller, Role

READS = ("GET", "HEAD")
# Tells the spec, and so /docs, how to sign in. The guard does the checking, before a body is read.
BEARER = HTTPBearer(
    scheme_name="token",
    description="From `wiresight token create`. A service on loopback needs none, unless it is set to.",
    auto_error=False,
)


class _Needs:
    def __init__(self, role: Role) -> None:
        self.role = role

    async def __call__(self, request: Request, _: Annotated[object, Depends(BEARER)]) -> str:
        caller: Caller = request.state.caller
        return caller.name


Viewer = Annotated[str, Security(_Needs(Role.VIEWER), scopes=[Role.VIEWER.value])]
Operator = Annotated[str, Security(_Needs(Role.OPERATOR), scopes=[Role.OPERATOR.value])]
Qa = Annotated[str, Security(_Needs(Role.QA), scopes=[Role.QA.value])]
Admin = Annotated[str, Security(_Needs(Role.ADMIN), scopes=[Role.ADMIN.value])]


class Roles:
    """What the routes have named."""

    def __init__(self, app: FastAPI) -> None:
        routes = [route for route in iter_route_contexts(app.routes) if route.methods]
        self._routes = [(route.methods or (), route.path_regex, named_role(route)) for route in routes]

    def needed(self, method: str, path: str) -> Role:
        """A change whose route forgot to name a role is an admin's."""
        method = "GET" if method in READS else method
        for methods, pattern, role in self._routes:
            if method in methods and pattern.match(path):
                return role or (Role.VIEWER if method == "GET" else Role.ADMIN)
        return Role.VIEWER  # to be told that there is no such route


def named_role(route: RouteContext) -> Role | None:
    dependant = getattr(route, "dependant", None)
    return max(_named(dependant), key=lambda role: role.rank, default=None) if dependant else None


def _named(dependant: Dependant) -> Iterator[Role]:
    if isinstance(dependant.call, _Needs):
        yield dependant.call.role
    for inner in dependant.dependencies:
        yield from _named(inner)
