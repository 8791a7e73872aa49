"""Reads the TOML files that users type, with errors that name the key and the fix."""

import difflib
import io
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

MAX_BYTES = 1 << 20
MAX_PROBLEMS, MAX_QUOTED = 20, 300  # in one error; characters of the user's own text

# A dotted key of over 32 parts: tomllib's time and memory grow with the square of their number.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,]){_KEY_PART}(?:\.{_KEY_PART}){{32}}", re.MULTILINE)


class ConfigError(Exception):
    """A station or recipe file is missing or wrong."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL")
    try:
        return folder / path.expanduser()
    except RuntimeError:
        raise ValueError("there is no such user's home folder") from None


RelativePath = Annotated[Path, AfterValidator(_beside_file)]
Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, model: type[Model], **overrides: object) -> Model:
    """`RelativePath` values are resolved against the file's folder."""
    values = parse_toml(read_file(path), str(path))
    return check_values(values | overrides, model, str(path), path.resolve().parent)


def read_file(path: Path) -> bytes:
    """No more of it than `parse_toml` needs to refuse it."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error


def parse_toml(content: bytes, source: str) -> dict[str, Any]:
    """Errors begin with `source`."""
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{source}: larger than 1 MiB; is this the right file?")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
        if _DEEP_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise ConfigError(f"{source}: not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise ConfigError(f"{source}: nested too deeply") from error
    except ValueError as error:  # also a number of thousands of digits
        if str(error).startswith("Cannot declare"):
            raise ConfigError(
                f"{source}: not valid TOML: {_shorten(str(error))}. Put a section's keys under one heading; "
                "one that repeats, such as [[cameras]], takes double brackets."
            ) from error
        raise ConfigError(
            f"{source}: not valid TOML: {_shorten(str(error))}. Text goes in straight quotes ('...' for a "
            "path with backslashes), and numbers take a decimal point and no unit."
        ) from error


def check_values(values: dict[str, Any], model: type[Model], source: str, folder: Path = Path()) -> Model:
    try:
        return model.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        schema = model.model_json_schema()
        lines = [f"{source}: {_explain(problem, schema)}" for problem in error.errors()[:MAX_PROBLEMS]]
        raise ConfigError("\n".join(lines)) from error


def _shorten(text: str) -> str:
    return text if len(text) <= MAX_QUOTED else f"{text[:MAX_QUOTED]}…"


def _explain(problem: ErrorDetails, schema: dict[str, Any]) -> str:
    tables, inner = _tables(schema), _inner_tables(schema)
    table = ".".join(map(str, problem["loc"][:-1]))
    key = _shorten(str(problem["loc"][-1])) if problem["loc"] else ""
    section = table if ".".join(table.split(".")[:2]) in inner else table.partition(".")[0]
    name = f"{section}.{key}".strip(".")
    if problem["type"] == "missing":
        return f"{name} is missing; add it" + (f" under [{section}]" if section else "")
    if problem["type"] == "extra_forbidden":
        known = (tables | inner).get(table, [])
        homes = [other.partition(".")[0] for other, keys in tables.items() if key in keys]
        if homes and section not in homes:
            return f"{name} belongs " + (f"under [{homes[0]}]" if homes[0] else "above the first [section]")
        if close := difflib.get_close_matches(key.lower(), known, n=1):
            return f"unknown key {name}; did you mean {close[0]}?"
        return f"unknown key {name}; the keys here are {', '.join(known)}"
    message = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], dict):
        return f"[{name}] {message}" if name else message
    if isinstance(problem["input"], str) and problem["type"] in ("float_type", "int_type"):
        message += ", with no quotes and no unit"
    try:
        return f"{name} = {_shorten(repr(problem['input']))}: {message}"
    except ValueError:  # Python does not print a number of thousands of digits
        return f"{name}: {message}"


def _tables(schema: dict[str, Any]) -> dict[str, list[str]]:
    """The keys of each table. A table that is chosen by `kind` is listed as `table.kind`."""

    def keys(reference: str) -> list[str]:
        return list(schema["$defs"][reference.rpartition("/")[2]].get("properties", ()))

    tables = {"": list(schema["properties"])}
    for name, field in schema["properties"].items():
        for option in field.get("anyOf", [field]):
            if "$ref" in option:
                tables[name] = keys(option["$ref"])
            for kind, reference in option.get("discriminator", {}).get("mapping", {}).items():
                tables[f"{name}.{kind}"] = keys(reference)
    return tables


def _inner_tables(schema: dict[str, Any]) -> dict[str, list[str]]:
    """The keys of each table within a table."""

    def within(table: dict[str, Any]) -> dict[str, dict[str, Any]]:
        found = {
            name: schema["$defs"][option["$ref"].rpartition("/")[2]]
            for name, field in table["properties"].items()
            for option in field.get("anyOf", [field])
            if "$ref" in option
        }
        return {name: inner for name, inner in found.items() if "properties" in inner}

    return {
        f"{outer}.{name}": list(inner["properties"])
        for outer, table in within(schema).items()
        for name, inner in within(table).items()
    }
