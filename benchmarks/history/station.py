"""A station's API server over a data folder, with a line that stands still and so adds no records."""

import gc
import signal
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.history.records import ZONE
from models.recipe import DEFAULT_RECIPE
from service.api.server import answering, listen
from service.api.station_app import station_app
from service.recipes import Recipes
from service.station import Station
from service.store import Store
from tests.service.api.conftest import StillLine

if __name__ == "__main__":
    gc.freeze()  # as `wiresight run` does with its imports
    folder, port = sys.argv[1:]
    values = {"source": {"kind": "simulator"}, "api": {"port": int(port)}, "plant": {"time_zone": ZONE}}
    station = Station.model_validate(values | {"data_dir": folder})
    with closing(Store(Path(folder))) as store:
        app = station_app(store, StillLine(store), station, Recipes(station, DEFAULT_RECIPE, store))
        with answering(app, listen(station.api, store), station.api):
            signal.pause()
