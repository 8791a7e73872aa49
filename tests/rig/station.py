"""The real service, with the emulated Mako for its camera and an encoder on Line1."""

import json
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from service.launch import launch
from tests.rig import producer, scenes
from tests.rig.mako import emulated_mako

STATION = """
[source]
kind = "genicam"
cti = {cti}
trigger = "line1"
[position]
kind = "trigger"
mm_per_frame = {mm_per_frame}
[api]
port = 0
"""


@contextmanager
def running_station(roll, loop_mm, mm_per_frame, **camera_options):
    """Gives the camera and the service, both ready for the first pulse."""
    scene = partial(scenes.mesh, roll, loop_mm, mm_per_frame)
    with (
        TemporaryDirectory(prefix="wiresight-rig-") as folder,
        emulated_mako(scene=scene, **camera_options) as mako,
    ):
        config = Path(folder, "station.toml")
        config.write_text(STATION.format(cti=json.dumps(str(producer.build())), mm_per_frame=mm_per_frame))
        with launch("run", "--config", config) as service:
            service.wait_for(lambda status: status["state"] == "idle" and mako.state()["acquiring"])
            yield mako, service
