import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder that holds the public data sets under `data/`."""
    folder = os.environ.get("WIRESIGHT_SHARED")
    if not folder:
        pytest.skip("set WIRESIGHT_SHARED to the folder that holds the public data sets")
    return Path(folder)
