"""pvpython paraview_sets.py PICKLE FILE NAME...: how many cells a threshold on each name picks."""

import pickle
import sys
from pathlib import Path

from paraview import simple

reader = simple.OpenDataFile(str(Path(sys.argv[2]).resolve()))
reader.UpdatePipeline()
picked = {}
for name in sys.argv[3:]:
    on = "POINTS" if name in reader.PointData.keys() else "CELLS"  # noqa: SIM118 - it is no dict
    threshold = simple.Threshold(reader, Scalars=[on, name], LowerThreshold=1, UpperThreshold=3)
    threshold.UpdatePipeline()
    picked[name] = threshold.GetDataInformation().GetNumberOfCells()
Path(sys.argv[1]).write_bytes(pickle.dumps(picked))
