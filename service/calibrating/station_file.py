"""Puts a calibration into station.toml, and leaves all else in it as the user typed it."""

import codecs
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Item, Table

from models.toml_file import ConfigError, parse_toml, read_file
from service.drafts import drafted
from service.station import Calibration

SECTION = "calibration"


def section(calibration: Calibration, camera: str | None = None) -> str:
    text = tomlkit.dumps({SECTION: _values(calibration)})
    return text if camera is None else text.replace("[", "[cameras.", 1)


def write(path: Path, calibration: Calibration, camera: str | None = None) -> None:
    """All of it or nothing. Raises `ConfigError`."""
    before = read_file(path)
    expected = parse_toml(before, str(path))
    _home(expected, camera)[SECTION] = _values(calibration)
    text = before.decode("utf-8-sig")
    try:
        edited = _edited(text, calibration, camera)
    except TOMLKitError:
        edited = ""
    after = codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8) + edited.encode()
    if parse_toml(after, str(path)) != expected:
        raise ConfigError(f"{path}: its layout cannot be edited safely")
    try:
        _replace(path.resolve(), after)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be written: {error.strerror}") from error


def _values(calibration: Calibration) -> dict[str, Any]:
    given = calibration.model_dump(exclude_none=True)
    return {key: list(value) if isinstance(value, tuple) else value for key, value in given.items()}


def _home(document: Any, camera: str | None) -> Any:
    """The table that holds the section."""
    if camera is None:
        return document
    for table in document.get("cameras", ()):
        if table.get("name") == camera:
            return table
    raise ConfigError(f"the file no longer has a camera named {camera}")


@contextmanager
def _above_comments(table: Any) -> Iterator[None]:
    """Comments that end a section head the next one, so what is added goes above them."""
    body, below = table.value.body if isinstance(table, Table) else [], list[Item]()
    while body and body[-1][0] is None:
        below.insert(0, body.pop()[1])
    yield
    body += [(None, item) for item in below]


def _edited(text: str, calibration: Calibration, camera: str | None) -> str:
    """tomlkit ends the lines that it adds as Linux does."""
    ending = "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    document = tomlkit.parse(text)
    if camera is None and SECTION not in document:
        gap = "\n" * (2 - min(len(text) - len(text.rstrip("\n")), 2))
        return f"{text}{gap}{section(calibration)}".replace("\n", ending)
    home, values = _home(document, camera), _values(calibration)
    if SECTION not in home:
        with _above_comments(home):
            home[SECTION] = values
    with _above_comments(table := home[SECTION]):
        for key in Calibration.model_fields:
            if key in values:
                table[key] = values[key]
            elif key in table:
                del table[key]
    return document.as_string().replace("\n", ending)


def _replace(path: Path, content: bytes) -> None:
    with path.open("r+b"):  # a rename would pass over a file's write protection
        owner = path.stat()
    with drafted(path, content) as draft:
        shutil.copymode(path, draft)
        with suppress(PermissionError):  # only root may keep another's ownership
            os.chown(draft, -1, owner.st_gid)
            os.chown(draft, owner.st_uid, -1)
