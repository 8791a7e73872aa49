"""How many threads inspection may use."""

import psutil


def spare_threads() -> int:
    """Half of the cores that this process may run on: the rest are the camera's and the recorder's."""
    return min(max(len(psutil.Process().cpu_affinity() or ()) // 2, 1), 4)
