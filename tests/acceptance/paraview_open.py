"""pvpython paraview_open.py PICKLE FILE...: opens files as a user would, and describes them."""

import pickle
import sys
from pathlib import Path

from paraview import simple

sys.path.insert(0, str(Path(__file__).parent))
from describe import describe

seen = []
for path in sys.argv[2:]:
    reader = simple.OpenDataFile(path)
    reader.UpdatePipeline()
    seen.append(describe(reader.GetClientSideObject().GetOutputDataObject(0)))
Path(sys.argv[1]).write_bytes(pickle.dumps(seen))
