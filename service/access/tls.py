"""The station's certificate and key: checked at the start, and taken up again when they are renewed."""

import logging
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from service.alarms import Condition
from service.errors import ServiceError

MAX_BYTES = 1 << 20
NOTICE = timedelta(days=30)

log = logging.getLogger(__name__)


class Tls:
    """Raises `ServiceError` for unfit files. Wrong dates are only an alarm: they must not keep a line off."""

    def __init__(self, certificate: Path, key: Path) -> None:
        self._certificate, self._key = certificate, key
        self._pems = self._read()
        self.context, self._leaf = self._load(*self._pems)
        self.conditions: list[Condition] = []

    def renew(self) -> None:
        """Files that are unfit change nothing, and nor does a certificate whose time has yet to come."""
        problem = None
        try:
            if (pems := self._read()) != self._pems:
                context, leaf = self._load(*pems)
                if problem := _out_of_date(leaf, notice=timedelta()):
                    raise ServiceError(f"the new one {problem}")
                self.context, self._leaf, self._pems = context, leaf, pems
                log.info("the renewed TLS certificate is in use, until %s", _when(leaf.not_valid_after_utc))
        except ServiceError as error:
            problem = f"stays as it was, until {_when(self._leaf.not_valid_after_utc)}: {error}"
        problem = problem or _out_of_date(self._leaf, NOTICE)
        self.conditions = (
            [Condition("certificate", "warning", f"the TLS certificate {problem}")] if problem else []
        )

    def _read(self) -> tuple[bytes, bytes]:
        return _read("tls_certificate", self._certificate), _read("tls_key", self._key)

    def _load(self, certificate_pem: bytes, key_pem: bytes) -> tuple[ssl.SSLContext, x509.Certificate]:
        leaf = _leaf(certificate_pem, f"api.tls_certificate {self._certificate}")
        _check_key(key_pem, f"api.tls_key {self._key}", leaf)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.minimum_version = ssl.TLSVersion.TLSv1_2  # Debian's Python leaves it to the system
        try:
            context.load_cert_chain(self._certificate, self._key, password="")  # with none, OpenSSL prompts
        except OSError as error:
            raise ServiceError(f"api.tls_certificate {self._certificate}: OpenSSL says {error}") from error
        return context, leaf


def _read(setting: str, path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES)
    except OSError as error:
        raise ServiceError(f"api.{setting} {path}: {error.strerror}") from error


def _leaf(pem: bytes, name: str) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificates(pem)[0]
    except (ValueError, x509.InvalidVersion) as error:
        raise ServiceError(
            f"{name}: holds no PEM certificate (-----BEGIN CERTIFICATE-----). Convert a .cer file with "
            "`openssl x509 -inform der`, and a .pfx file with `openssl pkcs12 -nodes`"
        ) from error


def _out_of_date(leaf: x509.Certificate, notice: timedelta) -> str | None:
    now, start, end = datetime.now(UTC), leaf.not_valid_before_utc, leaf.not_valid_after_utc
    if now < start:
        return f"is not valid before {_when(start)}; check the clock"
    if now + notice > end:
        return f"{'expired' if now > end else 'expires'} on {_when(end)}; renew it"
    return None


def _check_key(pem: bytes, name: str, leaf: x509.Certificate) -> None:
    try:
        key = load_pem_private_key(pem, password=None)
    except TypeError as error:
        raise ServiceError(
            f"{name}: is encrypted, and nobody is there to type a passphrase. Decrypt it with "
            "`openssl pkey -in OLD -out NEW`, and let only the service's user read it"
        ) from error
    except (ValueError, UnsupportedAlgorithm) as error:
        raise ServiceError(f"{name}: holds no PEM private key (-----BEGIN PRIVATE KEY-----)") from error
    if key.public_key() != leaf.public_key():
        raise ServiceError(
            f"{name}: does not match the certificate. In a chain, the station's own certificate comes first"
        )


def _when(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d} UTC"
