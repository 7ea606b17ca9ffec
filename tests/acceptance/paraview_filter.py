"""paraview_filter.py SEEN PLUGIN MESH JOB: the plugin's filter, on as many ranks as ParaView has."""

import pickle
import sys
from pathlib import Path

from describe import describe
from paraview import servermanager, simple

seen, plugin, mesh, job = sys.argv[1:]
simple.LoadPlugin(plugin, ns=globals())
source = simple.OpenDataFile(mesh)
if servermanager.vtkProcessModule.GetProcessModule().GetNumberOfLocalPartitions() > 1:
    source = simple.RedistributeDataSet(Input=source)
applied = globals()["meshpipe"](Input=source, Weld=1, SmoothingIterations=7, Quality=1)
applied.SmoothingMethod = "taubin"
results = {"properties": describe(servermanager.Fetch(applied))}
applied.KeepFraction = 0.5
results["changed"] = describe(servermanager.Fetch(applied))
from_job = globals()["meshpipe"](Input=source, JobFile=job)
results["job"] = describe(servermanager.Fetch(from_job))
Path(seen).write_bytes(pickle.dumps(results))
