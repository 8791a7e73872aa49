"""Whether a PLC could reach the station, and whether one does."""

from service.doctor.check import Check
from service.errors import ServiceError
from service.listening import open_port
from service.loopback import is_loopback
from service.settings.modbus import Modbus
from service.status import Plc

SILENT_S = 5.0


def port(modbus: Modbus) -> Check:
    """For a station that is not running."""
    try:
        open_port("modbus", modbus.host, modbus.port, 1, 1).close()
    except ServiceError as error:
        return Check("modbus", "fail", str(error), "Mend host and port under [modbus]")
    where = f"{modbus.host} port {modbus.port}{' (this machine only)' * is_loopback(modbus.host)}"
    writers = ", ".join(map(str, modbus.writers)) or "nobody"
    if is_loopback(modbus.host) and not all(network.is_loopback for network in modbus.writers):
        fix = "Set modbus.host to this machine's address on the PLC's network"
        return Check("modbus", "warn", f"{where} cannot be reached from {writers}", fix)
    return Check("modbus", "ok", f"{where}; {writers} may write")


def traffic(plc: Plc) -> Check:
    if plc.silent_s is None or plc.silent_s > SILENT_S:
        since = "yet" if plc.silent_s is None else f"for {plc.silent_s:.0f} s"
        fix = "Check the PLC's program, the cable and modbus.host"
        return Check("modbus", "warn", f"no client has asked on port {plc.port} {since}", fix)
    found = f"{plc.clients} clients on port {plc.port}; {plc.refused} of {plc.requests} requests were refused"
    if plc.refused > plc.requests / 10:
        return Check("modbus", "warn", found, "Check modbus.writers, the unit and the addresses: docs/plc.md")
    return Check("modbus", "ok", found)
