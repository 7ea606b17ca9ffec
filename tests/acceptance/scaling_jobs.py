"""The jobs by which several ranks are judged, and a count of what those send."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

IMPROVE = "{op = 'orient'}, {op = 'optimize', boundary = 'slide'}, {op = 'quality'}"
MEND = f"{IMPROVE}, {{op = 'distance'}}"
SURFACE = (
    "{op = 'weld'}, {op = 'islands', min_cells = 100}, {op = 'smooth', iterations = 40}, "
    "{op = 'decimate', keep = 0.1}, {op = 'normals'}"
)
LOG = Path("traffic.log")


class Job(NamedTuple):
    shape: str
    vertices: float
    options: list[str]
    stages: Callable[[float], str]  # Of the number of vertices.


def refine(vertices):
    """Splits all but the grid's own edges."""
    return f"{{op = 'refine', max_edge = {0.011 * (1e6 / vertices) ** (1 / 3):.3g}}}"


def remesh_loop(vertices, times=10):
    """Split, collapse, relax and project, scaled so that the torus keeps about as many vertices."""
    scale = (7300 / vertices) ** 0.5
    return (
        f"{{op = 'repeat', times = {times}, stages = [{{op = 'refine', max_edge = {0.067 * scale}}}, "
        f"{{op = 'decimate', min_edge = {0.04 * scale}, min_angle = 20}}, "
        "{op = 'smooth', method = 'laplace', iterations = 4, boundary = 'slide'}, "
        "{op = 'project'}]}"
    )


JOBS = {
    "mend": Job("tets", 4e6, ["--noise=0.4"], lambda _: MEND),
    "refine": Job("tets", 1e6, [], refine),
    "surface": Job("torus", 1e7, ["--noise=0.3"], lambda _: SURFACE),
}


def logging_traffic():
    """Words to put before a rank's command. They start a new log."""
    LOG.unlink(missing_ok=True)
    library = Path(shutil.which("meshpipe")).with_name("libmeshpipe_traffic_log.so")
    return ["env", f"LD_PRELOAD={library}", f"TRAFFIC_LOG={LOG.resolve()}"]


def read_traffic():
    """Each rank's bytes, messages, collectives and memory, in no order."""
    return [json.loads(line) for line in LOG.read_text().splitlines()]
