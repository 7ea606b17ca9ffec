"""Writing XDMF by hand, piece by piece, and reading it with VTK's own XDMF reader."""

from pathlib import Path

import h5py
import numpy as np
from meshes import QUAD, grid
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

# Nine quads on sixteen points, no two of which have a coordinate in common.
POINTS = grid(4).points + np.arange(48).reshape(16, 3) / 1024
QUADS = grid(4, QUAD).of(QUAD)


def spaced(numbers):
    return " ".join(map(str, np.ravel(numbers).tolist()))


def element(tag, inner="", **attributes):
    text = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{tag}{text}>{inner}</{tag}>"


def stored(name, values, shape=None, file="data.h5", named=None, **options):
    """Stores the values, and gives a DataItem that declares `shape` and calls the file `named`."""
    values = np.asarray(values)
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(file, "a") as heavy:
        if name not in heavy:
            heavy.create_dataset(name, data=values, **options)
    kind = "Float" if values.dtype.kind == "f" else "Int"
    return element(
        "DataItem",
        f"{named or file}:/{name}",
        Format="HDF",
        NumberType=kind,
        Precision=8,
        Dimensions=spaced(shape or values.shape),
    )


def inline(values, **attributes):
    attributes = {"Format": "XML", "Dimensions": spaced(np.shape(values)), **attributes}
    return element("DataItem", spaced(values), **attributes)


def slab(starts, strides, counts, source):
    table = inline([starts, strides, counts])
    return element("DataItem", table + source, ItemType="HyperSlab", Dimensions=spaced(counts))


def function(expression, shape, *arguments):
    attributes = {"ItemType": "Function", "Function": expression, "Dimensions": spaced(shape)}
    return element("DataItem", "".join(arguments), **attributes)


def topology(ids=None, kind="Quadrilateral", **attributes):
    attributes = {"NumberOfElements": 9, **attributes} if ids is None else attributes
    return element(
        "Topology", stored("quads", QUADS) if ids is None else ids, TopologyType=kind, **attributes
    )


def geometry(coordinates=None, kind="XYZ"):
    return element("Geometry", coordinates or stored("points", POINTS), GeometryType=kind)


def attribute(name, values, center="Node", **attributes):
    return element("Attribute", values, Name=name, Center=center, **attributes)


def uniform(*more, cells=None, points=None, **attributes):
    inner = (cells or topology()) + (points or geometry()) + "".join(more)
    return element("Grid", inner, GridType="Uniform", **attributes)


def collection(kind, *members, **attributes):
    inner = "".join(members)
    return element("Grid", inner, GridType="Collection", CollectionType=kind, **attributes)


def time(value):
    return element("Time", Value=value)


def include(href, pointer=None, inner="", **attributes):
    attributes = {**attributes, **({"xpointer": f"xpointer({pointer})"} if pointer else {})}
    return element("xi:include", inner, href=href, **attributes)


def document(*grids, path="in.xmf"):
    namespace = {"xmlns:xi": "http://www.w3.org/2001/XInclude"}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(element("Xdmf", element("Domain", "".join(grids)), **namespace))
    return path


def vtk_sees(path):
    """The points, the cells' ids and the point fields of a file of one grid."""
    reader = vtkXdmfReader(file_name=str(Path(path).resolve()))
    reader.Update()
    mesh = reader.GetOutputDataObject(0)
    arrays = [
        mesh.GetPointData().GetArray(k) for k in range(mesh.GetPointData().GetNumberOfArrays())
    ]
    return (
        vtk_to_numpy(mesh.GetPoints().GetData()).copy(),
        vtk_to_numpy(mesh.GetCells().GetConnectivityArray()).tolist(),
        {array.GetName(): vtk_to_numpy(array).copy() for array in arrays},
    )
