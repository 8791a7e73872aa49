"""How to reach the plant's PostgreSQL: a plant's [database] section, and part of a station's [forward]."""

import re
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import model_validator

from models.toml_file import RelativePath
from service.loopback import is_loopback
from service.settings.api import address_or_name
from service.settings.tls import TlsClient

PASSWORD = "WIRESIGHT_DATABASE_PASSWORD"
PORT = 5432
FORM = 'write url = "postgresql://user@host/database", or "postgresql://user@host:5432/database"'
NO_SECRETS = (
    "takes no password, since this file gets copied: leave it out of url, and put it in a file named by "
    f"password_file, or in {PASSWORD}"
)
_WITH_PASSWORD = re.compile(r"//[^@]*:.*@|password\s*=", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Address:
    user: str
    host: str  # or the folder of the server's socket
    port: int
    database: str

    @property
    def local(self) -> bool:
        return self.host.startswith("/") or is_loopback(self.host)

    def __str__(self) -> str:
        return f"{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/{self.database}"


class DatabaseSettings(TlsClient):
    section: ClassVar[str] = "database"  # as errors name it

    url: str
    password_file: RelativePath | None = None

    @property
    def address(self) -> Address:
        return _address(self.url)

    @property
    def encrypted(self) -> bool:
        if self.tls is not None:
            return self.tls
        return bool(self.tls_ca or self.tls_certificate) or not self.address.local

    @property
    def warnings(self) -> list[str]:
        if not (self.encrypted or self.address.local):
            return [f"[{self.section}] has tls = false, so records cross the network in the clear"]
        return []

    @model_validator(mode="before")
    @classmethod
    def _check_url(cls, values: Any) -> Any:
        """Here, because an error about one key quotes its value."""
        if isinstance(values, dict):
            if "password" in values or _WITH_PASSWORD.search(str(values.get("url"))):
                raise ValueError(NO_SECRETS)
            if "url" in values:
                _address(values["url"])
        return values


def refuse_misshapen(values: dict[str, Any], section: str) -> None:
    """For the validator of the whole file. The usual error would quote `database = "...password..."`."""
    if not isinstance(values.get(section), dict | DatabaseSettings | None):
        raise ValueError(f"{section} is one section: write [{section}], and under it url")


def _address(url: object) -> Address:
    """Its errors quote nothing."""
    try:
        parts = urlsplit(url.strip() if isinstance(url, str) else "")
        options, port = dict(parse_qsl(parts.query, keep_blank_values=True)), parts.port
        folder = options.pop("host", "")
        on_socket = folder.startswith("/") and not parts.hostname
        host = folder if on_socket else address_or_name(parts.hostname or "", "")
    except ValueError:
        raise ValueError(f"has a url with no fit host or port; {FORM}") from None
    user, database = unquote(parts.username or ""), unquote(parts.path.removeprefix("/"))
    whole = user and database and not parts.fragment and port != 0 and (user + host + database).isprintable()
    if parts.scheme not in ("postgresql", "postgres") or not whole or re.search("[@/]", parts.path[1:]):
        raise ValueError(f"has a url that is not whole; {FORM}")
    if options or (folder and not on_socket):
        raise ValueError(
            'takes no options in url, but for a socket: "postgresql://user@/database?host=/run/postgresql". '
            "TLS has the keys tls, tls_ca, tls_certificate and tls_key"
        )
    return Address(user, host, port or PORT, database)
