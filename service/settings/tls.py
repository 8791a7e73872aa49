"""The keys of a section that connects to a server."""

from typing import Self

from pydantic import Field, model_validator

from models.toml_file import RelativePath, Section


class TlsClient(Section):
    tls: bool | None = Field(None, strict=True)
    tls_ca: RelativePath | None = None
    tls_certificate: RelativePath | None = None
    tls_key: RelativePath | None = None

    @model_validator(mode="after")
    def _check_tls(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("needs both tls_certificate and tls_key; they may name the same file")
        if self.tls is False and (self.tls_ca or self.tls_certificate):
            raise ValueError("names files for TLS, but has tls = false; remove one or the other")
        return self
