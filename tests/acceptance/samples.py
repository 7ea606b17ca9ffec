"""Meshes made by VTK."""

import numpy as np
from tools import add_array
from vtkmodules.vtkCommonCore import vtkStringArray
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkFiltersSources import vtkCellTypeSource, vtkSphereSource

NUMBER_TYPES = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()  # noqa: SIM905


def with_fields(data):
    random = np.random.default_rng(1)
    groups = [
        (data.GetPointData(), data.GetNumberOfPoints()),
        (data.GetCellData(), data.GetNumberOfCells()),
    ]
    for attributes, rows in groups:
        for at, name in enumerate(NUMBER_TYPES):
            width = (1, 3, 9)[at % 3]
            if name.startswith("float"):
                values = random.normal(size=(rows, width)).astype(name)
            else:
                limits = np.iinfo(name)
                values = random.integers(limits.min, limits.max, (rows, width), dtype=name)
            add_array(attributes, f"{name} & co", values)
    add_array(data.GetFieldData(), "history", random.normal(size=(5, 2)))
    title = vtkStringArray()
    title.SetName("title")
    title.InsertNextValue("a <test> mesh")
    data.GetFieldData().AddArray(title)
    return data


def cells_of_types(*cell_types):
    joined = vtkAppendFilter()
    for cell_type in cell_types:
        source = vtkCellTypeSource(cell_type=cell_type, blocks_dimensions=(4, 3, 3))
        source.Update()
        joined.AddInputData(source.GetOutput())
    joined.Update()
    return joined.GetOutput()


def sphere(resolution=24):
    source = vtkSphereSource(theta_resolution=resolution, phi_resolution=resolution)
    source.Update()
    return source.GetOutput()
