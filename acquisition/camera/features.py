"""A camera's features by name, with refusals turned into errors that a user can act on."""

from typing import Any

from genicam import genapi, gentl

from acquisition.frame import SourceError

GENICAM_ERRORS = (genapi.GenericException, gentl.GenericException)  # they share no base class

Value = bool | float | str


class Features:
    """Looks each node up afresh: using one that was kept past its device's end is a segfault."""

    def __init__(self, node_map: Any) -> None:
        self._node_map = node_map

    def has(self, name: str) -> bool:
        return bool(self._node_map.has_node(name) and genapi.is_available(self._node_map.get_node(name)))

    def first(self, *names: str) -> str:
        """The name that this camera uses for a feature."""
        return next(filter(self.has, names), names[0])

    def get(self, name: str) -> Any:
        """From the camera itself, not from GenApi's cache. None if there is no such feature."""
        return self._node_map.get_node(name).get_value(False, True) if self.has(name) else None

    def maximum(self, name: str) -> Any:
        return self._node_map.get_node(name).max

    def offers(self, name: str, choice: str) -> bool:
        return self.has(name) and choice in self._node_map.get_node(name).symbolics

    def execute(self, name: str) -> None:
        self._node_map.get_node(name).execute()

    def prefer(self, name: str, value: Value) -> bool:
        """Sets a feature that not every camera has or lets one change."""
        possible = self.offers(name, value) if isinstance(value, str) else self.has(name)
        if not (possible and genapi.is_writable(self._node_map.get_node(name))):
            return False
        self._node_map.get_node(name).value = value
        return True

    def require(self, name: str, value: Value, setting: str) -> None:
        """Sets a feature on behalf of `setting`, a key of the station file."""
        if not self.has(name):
            raise SourceError(f"{setting}: this camera has no {name}")
        node = self._node_map.get_node(name)
        if isinstance(node, genapi.IInteger) and isinstance(value, float):
            value = round(value)  # some makers count exposure and gain in whole units
        if node.value == value:
            return
        if not genapi.is_writable(node):
            raise SourceError(f"{setting}: this camera's {name} is fixed at {node.value}")
        try:
            node.value = value
        except (OverflowError, *GENICAM_ERRORS) as error:
            raise SourceError(
                f"{setting}: the camera refuses {name} = {value}; it allows {_allowed(node)}"
            ) from error


def _allowed(node: Any) -> str:
    if isinstance(node, genapi.IEnumeration):
        return ", ".join(node.symbolics)
    steps = f" in steps of {node.inc}" if isinstance(node, genapi.IInteger) and node.inc > 1 else ""
    return f"{node.min:.10g} to {node.max:.10g}{steps}"
