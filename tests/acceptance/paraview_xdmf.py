"""pvpython paraview_xdmf.py PICKLE read|read3|save IN [OUT]

What both XDMF readers see, or only the one for XDMF 3; or a copy of the mesh.
"""

import pickle
import sys
from pathlib import Path

from paraview import simple

sys.path.insert(0, str(Path(__file__).parent))
from describe import describe


def first_leaf(data):
    return first_leaf(data.GetBlock(0)) if data.IsA("vtkMultiBlockDataSet") else data


seen = []
if sys.argv[2] == "save":
    simple.SaveData(sys.argv[4], simple.OpenDataFile(sys.argv[3]))
else:
    path = str(Path(sys.argv[3]).resolve())
    older = [simple.XDMFReader(FileNames=[path])] if sys.argv[2] == "read" else []
    for reader in (*older, simple.Xdmf3ReaderS(FileName=[path])):
        reader.UpdatePipeline()
        seen.append(describe(first_leaf(reader.GetClientSideObject().GetOutputDataObject(0))))
Path(sys.argv[1]).write_bytes(pickle.dumps(seen))
