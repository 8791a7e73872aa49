"""Reads the TOML files that users type, with errors that name the key and the fix."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

MAX_BYTES = 1 << 20


class ConfigError(Exception):
    """A station or recipe file is missing or wrong."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


RelativePath = Annotated[Path, AfterValidator(_beside_file)]
Model = TypeVar("Model", bound=BaseModel)


def read_toml(path: Path, model: type[Model], **overrides: object) -> Model:
    """`RelativePath` values are resolved against the file's folder."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path}: larger than 1 MiB; is this the right file?")
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return model.model_validate(values | overrides, context={"folder": path.resolve().parent})
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except RecursionError as error:
        raise ConfigError(f"{path}: nested too deeply") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(
            f"{path}: not valid TOML: {error}. Text goes in straight quotes ('...' for a path with "
            "backslashes), and numbers take a decimal point and no unit."
        ) from error
    except ValidationError as error:
        lines = [f"{path}: {_explain(problem, model)}" for problem in error.errors()]
        raise ConfigError("\n".join(lines)) from error


def _explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    tables = _tables(model.model_json_schema())
    table = ".".join(map(str, problem["loc"][:-1]))
    key = str(problem["loc"][-1]) if problem["loc"] else ""
    section = table.partition(".")[0]
    name = f"{section}.{key}".strip(".")
    if problem["type"] == "missing":
        return f"{name} is missing; add it" + (f" under [{section}]" if section else "")
    if problem["type"] == "extra_forbidden":
        known = tables.get(table, [])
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
    return f"{name} = {problem['input']!r}: {message}"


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
