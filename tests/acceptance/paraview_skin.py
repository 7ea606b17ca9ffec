"""[mpirun] pvbatch paraview_skin.py PICKLE FILE: the ranks, and the outer faces that they show."""

import pickle
import sys
from pathlib import Path

from paraview import servermanager, simple

skin = simple.ExtractSurface(simple.OpenDataFile(sys.argv[2]))
shown = simple.RemoveGhostInformation(skin)
shown.UpdatePipeline()
ranks = servermanager.vtkProcessModule.GetProcessModule().GetNumberOfLocalPartitions()
Path(sys.argv[1]).write_bytes(pickle.dumps((ranks, shown.GetDataInformation().GetNumberOfCells())))
