import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings

from service import posix
from service.loading import loading

# Before NumPy and OpenCV load. Their pools of threads spin on cores that the other workers need.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
posix.keep_freed_memory()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with loading():
        return (yield)


def pytest_collection_modifyitems(items):
    """Files of few tests are the long ones, and one that started last would leave the other workers idle."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        counts = Counter(item.path for item in items)
        items.sort(key=lambda item: counts[item.path])


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the public data sets under `data/`."""
    folder = os.environ.get("WIRESIGHT_SHARED")
    if not folder:
        pytest.skip("set WIRESIGHT_SHARED to the folder that holds the public data sets")
    return Path(folder)


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    if "dialect" in metafunc.fixturenames and marked("both_databases") and not marked("sqlite_only"):
        metafunc.parametrize("dialect", ["sqlite", "postgresql"])


@pytest.fixture
def dialect():
    return "sqlite"


@pytest.fixture
def open_store(dialect):
    """Takes a folder, as `Store` does."""
    from tests.databases import stores

    with stores(dialect) as opener:
        yield opener
