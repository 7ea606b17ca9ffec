"""pvpython paraview_series.py PICKLE FIELD FILE...: plays files, and lists each step's time and range."""

import pickle
import sys
from pathlib import Path

from paraview import simple

seen = []
for path in (str(Path(name).resolve()) for name in sys.argv[3:]):
    reader = (
        simple.Xdmf3ReaderT(FileName=[path]) if path.endswith("xdmf") else simple.OpenDataFile(path)
    )
    seen.append([])
    for time in reader.TimestepValues:
        reader.UpdatePipeline(time)
        seen[-1].append((time, *reader.PointData[sys.argv[2]].GetRange()))
Path(sys.argv[1]).write_bytes(pickle.dumps(seen))
