"""The password and the TLS files. They are read for each connection, so renewing them needs no restart."""

import ssl

from service.settings.mqtt import PASSWORD, Mqtt
from service.settings.password import PasswordError, read


class BrokerError(Exception):
    """The broker cannot be reached, or does not take a message. The message says why and what to do."""


def password(settings: Mqtt) -> bytes | None:
    try:
        return read(settings.password_file, "mqtt.password_file", PASSWORD)
    except PasswordError as error:
        raise BrokerError(str(error)) from error


def tls_context(settings: Mqtt) -> ssl.SSLContext:
    """TLS 1.2 or later, with the certificate and the host's name verified."""
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca)
    except OSError as error:
        why = "holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise BrokerError(f"mqtt.tls_ca {settings.tls_ca}: {why}") from error
    if settings.tls_certificate:
        try:
            # With no password at all, OpenSSL would prompt for one.
            context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
        except OSError as error:
            unfit = "they must be a PEM certificate and its own key, with no passphrase"
            raise BrokerError(
                f"mqtt.tls_certificate {settings.tls_certificate} and tls_key {settings.tls_key}: "
                f"{unfit if isinstance(error, ssl.SSLError) else error.strerror}"
            ) from error
    return context
