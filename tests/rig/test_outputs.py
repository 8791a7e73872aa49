"""The camera's own output lines carry the signals."""

from acquisition.simulator import Defect, Roll
from tests.rig.namespace import isolated
from tests.rig.station import running_station
from tests.waiting import until

ROLL = Roll(width_mm=44, defects=[Defect("hole", (60, 70), (15, 25))])


@isolated
def test_an_idle_camera_is_ready_a_defect_drops_ok_and_a_stop_of_the_service_drops_all():
    outputs = "outputs = {ready = 1, ok = 2, stop = 3}"
    with running_station(ROLL, 150, 10, size_px=(512, 384), source=outputs) as (mako, service):
        until(lambda: mako.outputs() == [1, 1, 0])
        mako.pulse(6, 0.1)
        until(lambda: mako.outputs() == [1, 0, 1])
        assert service.stop() == 0
        assert mako.outputs() == [0, 0, 0]
