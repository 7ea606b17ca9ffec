"""meshpipe's stages on a mesh in memory.

    result = meshpipe.run(mesh, [{"op": "weld"}, {"op": "smooth", "iterations": 40}])
    result.mesh, result.report

`meshpipe help OP` on the command line lists a stage's keys.
"""

from . import _core
from ._errors import Error, LimitMissed, MeshWarning
from ._mesh import Map, Mesh, Result, Set
from ._run import run

__all__ = ["Error", "LimitMissed", "Map", "Mesh", "MeshWarning", "Result", "Set", "run"]
__version__: str = _core.version()
