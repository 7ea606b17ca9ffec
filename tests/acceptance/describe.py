"""A VTK data set as plain Python values. Both VTK and ParaView's own Python load this."""

from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkIdList


def describe_array(array):
    if array.IsA("vtkStringArray"):
        return [array.GetValue(row) for row in range(array.GetNumberOfValues())]
    values = vtk_to_numpy(array)
    return values.dtype.name, values.shape, values.tobytes()


def describe_cells(data):
    ids = vtkIdList()
    for cell in range(data.GetNumberOfCells()):
        data.GetCellPoints(cell, ids)
        yield data.GetCellType(cell), [ids.GetId(at) for at in range(ids.GetNumberOfIds())]


def describe(data):
    seen = {
        "points": describe_array(data.GetPoints().GetData()),
        "cells": list(describe_cells(data)),
    }
    groups = {"point": data.GetPointData(), "cell": data.GetCellData(), "mesh": data.GetFieldData()}
    for group, arrays in groups.items():
        for at in range(arrays.GetNumberOfArrays()):
            array = arrays.GetAbstractArray(at)
            seen[group, array.GetName()] = describe_array(array)
    return seen
