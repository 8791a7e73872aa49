"""The station's [mqtt] section."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from models.toml_file import RelativePath
from service.loopback import is_loopback
from service.settings.api import address_or_name
from service.settings.tls import TlsClient

PASSWORD = "WIRESIGHT_MQTT_PASSWORD"
TOPIC = re.compile(r"[\w.-]+(/[\w.-]+)*")

Name = Annotated[str, Field(min_length=1, max_length=200)]


class Mqtt(TlsClient):
    host: str = "127.0.0.1"
    port: int | None = Field(None, ge=1, le=65535, strict=True)
    topic: Name | None = None  # what every topic begins with
    client_id: Name | None = None
    username: Name | None = None
    password_file: RelativePath | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    keepalive_s: int = Field(15, ge=10, le=3600, strict=True)
    history: bool = Field(False, strict=True)  # a new link begins with every record

    @property
    def encrypted(self) -> bool:
        if self.tls is not None:
            return self.tls
        return bool(self.tls_ca or self.tls_certificate or self.port == 8883) or not is_loopback(self.host)

    @property
    def broker_port(self) -> int:
        return self.port or (8883 if self.encrypted else 1883)

    @property
    def broker(self) -> str:
        return f"[{self.host}]:{self.broker_port}" if ":" in self.host else f"{self.host}:{self.broker_port}"

    @property
    def warnings(self) -> list[str]:
        if self.username and not self.encrypted and not is_loopback(self.host):
            return ["[mqtt] has tls = false, so its password crosses the network in the clear"]
        return []

    @model_validator(mode="before")
    @classmethod
    def _no_secrets(cls, values: Any) -> Any:
        """Here, because an error about one key quotes its value."""
        if isinstance(values, dict) and ("password" in values or "@" in str(values.get("host"))):
            raise ValueError(
                "takes no password, since backups copy this file: give host and username alone, and put the "
                f"password in a file named by password_file, or in {PASSWORD}"
            )
        return values

    @field_validator("host")
    @classmethod
    def _address_or_name(cls, host: str) -> str:
        return address_or_name(host, '"broker.plant.example"')

    @field_validator("protocol", mode="before")
    @classmethod
    def _as_text(cls, protocol: object) -> str:
        return str(protocol)

    @field_validator("topic")
    @classmethod
    def _plain_levels(cls, topic: str) -> str:
        if not TOPIC.fullmatch(topic):
            raise ValueError('use letters, digits, "-", "_" and ".", with "/" between levels: "plant/line-1"')
        return topic

    @field_validator("client_id", "username")
    @classmethod
    def _printable(cls, text: str) -> str:
        if not text.isprintable():
            raise ValueError("MQTT forbids control characters; remove them")
        return text

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        return self
