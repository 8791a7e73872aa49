"""Whether the API may listen, and how safely."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from sqlalchemy import Connection, inspect

from service.access.tls import Tls
from service.doctor.check import Check
from service.errors import ServiceError
from service.loopback import is_loopback
from service.settings.api import Api
from service.store import StoreError, tokens


def access(api: Api, read: Callable[[], AbstractContextManager[Connection]]) -> Check:
    tls = None
    if api.tls_certificate and api.tls_key:
        try:
            tls = Tls(api.tls_certificate, api.tls_key)
        except ServiceError as error:
            return Check("access", "fail", str(error), "Mend tls_certificate and tls_key under [api]")
        tls.renew()
    with suppress(StoreError), read() as connection:  # the database has its own check
        if api.needs_token and not (
            inspect(connection).has_table(tokens.tokens.name) and tokens.callers(connection)
        ):
            fix = "Run `wiresight token create NAME --role admin` with the same --config"
            return Check("access", "fail", "the API needs a token, and has no live one", fix)
    if tls and tls.conditions:
        return Check(
            "access", "warn", tls.conditions[0].message, "Replace the certificate's and the key's files"
        )
    if not (tls or is_loopback(api.host)):
        fix = "Set tls_certificate and tls_key under [api]"
        return Check("access", "warn", "tokens cross the network in clear text", fix)
    needs = "with tokens" if api.needs_token else "with no token"
    return Check("access", "ok", f"{'https' if tls else 'http'} on {api.host} port {api.port}, {needs}")
