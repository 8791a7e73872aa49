"""Passwords, which stay out of the files that backups copy and errors quote."""

import os
from pathlib import Path

MAX_BYTES = 65_535  # MQTT's own limit


class PasswordError(Exception):
    """The password's file is missing, empty or some other file."""


def read(path: Path | None, key: str, variable: str) -> bytes | None:
    """From the file that the setting `key` names, or else from the environment."""
    if path is None:
        found = os.fsencode(os.environ.get(variable, ""))
    else:
        try:
            with path.open("rb") as file:
                found = file.read(2 * MAX_BYTES).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
        except OSError as error:
            raise PasswordError(f"{key} {path}: {error.strerror}") from error
        if not found:
            raise PasswordError(f"{key} {path} is empty; put the password in it")
    if len(found) > MAX_BYTES:
        raise PasswordError(f"the password is over {MAX_BYTES:,} bytes long; is it the right file?")
    return found or None
