"""Replaces a user's file whole, or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from service import posix


@contextmanager
def drafted(path: Path, content: bytes) -> Iterator[Path]:
    """The draft takes the file's place when the block ends. Until then no other user can read it."""
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.write_bytes(content)
        yield draft
        posix.sync(draft)
        draft.replace(path)
    posix.sync(path.parent)
