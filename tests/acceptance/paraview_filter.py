"""paraview_filter.py SEEN PLUGIN MESH JOB: the plugin's filter, on as many ranks as ParaView has."""

import pickle
import sys
from pathlib import Path

from describe import describe
from paraview import servermanager, simple


def pieces_of(proxy):
    return [describe(servermanager.Fetch(proxy, rank)) for rank in range(ranks)]


seen, plugin, mesh, job = sys.argv[1:]
simple.LoadPlugin(plugin, ns=globals())
source = simple.OpenDataFile(mesh)
ranks = servermanager.vtkProcessModule.GetProcessModule().GetNumberOfLocalPartitions()
applied = globals()["meshpipe"](Input=source, Weld=1, SmoothingIterations=7, Quality=1)
applied.SmoothingMethod = "taubin"
results = {"properties": pieces_of(applied)}
applied.KeepFraction = 0.5
results["changed"] = pieces_of(applied)
from_job = globals()["meshpipe"](Input=source, JobFile=job)
results["job"] = pieces_of(from_job)
box = globals()["meshpipe"](
    Input=simple.GenerateGlobalIds(Input=simple.Wavelet(WholeExtent=[0, 6] * 3)), Quality=1
)
for name, later in (("skin", simple.ExtractSurface), ("ghosts", simple.GhostCellsGenerator)):
    results[name] = pieces_of(later(Input=box))
Path(seen).write_bytes(pickle.dumps(results))
