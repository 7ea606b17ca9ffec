"""CGNS files made node by node, and what VTK and the CGNS tools see in one."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest
from vtkmodules.vtkIOCGNSReader import vtkCGNSReader

CODES = {3: 3, 21: 4, 5: 5, 22: 6, 9: 7, 23: 8, 28: 9, 10: 10, 24: 11, 14: 12, 13: 14, 26: 15,
         32: 16, 12: 17, 25: 18, 29: 19, 27: 21}  # fmt: skip
MIXED, NGON, NFACE = 20, 22, 23
TYPES = {"int8": "C1", "int32": "I4", "int64": "I8", "float32": "R4", "float64": "R8"}


def node(name, label, values=None, *children):
    if isinstance(values, str):
        values = np.frombuffer(values.encode(), "i1")
    elif isinstance(values, list):
        values = np.array(values, "i4")
    return name, label, values, children


def add_node(parent, name, label, values, children):
    group = parent.create_group(name, track_order=True)
    code = "MT" if values is None else TYPES[values.dtype.name]
    describe_group(group, name, label, code)
    if values is not None:
        group[" data"] = values
    for child in children:
        add_node(group, *child)


def describe_group(group, name, label, code):
    for key, text, size in (("name", name, 33), ("label", label, 33), ("type", code, 3)):
        group.attrs[key] = np.array(text, f"S{size}")
    group.attrs["flags"] = np.array([1], "i4")


def base(*children, name="Base", dimensions=(3, 3)):
    return node(name, "CGNSBase_t", list(dimensions), *children)


def write_cgns(*bases, path="in.cgns", version=3.3):
    with h5py.File(path, "w", track_order=True) as file:
        describe_group(file, "HDF5 MotherNode", "Root Node of HDF5 File", "MT")
        file[" format"] = np.frombuffer(b"IEEE_LITTLE_32\0", "i1")
        stamp = node("CGNSLibraryVersion", "CGNSLibraryVersion_t", np.array([version], "f4"))
        for child in (stamp, *bases):
            add_node(file, *child)
    return path


def array(name, values):
    return node(name, "DataArray_t", values)


def grid(points, *more, name="GridCoordinates"):
    axes = [array(f"Coordinate{'XYZ'[at]}", points[..., at]) for at in range(points.shape[-1])]
    return node(name, "GridCoordinates_t", None, *axes, *more)


def unstructured(points, cells, *children, name="Zone"):
    kind = node("ZoneType", "ZoneType_t", "Unstructured")
    return node(name, "Zone_t", [[len(points)], [cells], [0]], kind, grid(points), *children)


def structured(points, *children, name="Zone"):
    """`points` is indexed by k, j and i."""
    sizes = np.array(points.shape[-2::-1])
    kind = node("ZoneType", "ZoneType_t", "Structured")
    return node(name, "Zone_t", [sizes, sizes - 1, 0 * sizes], kind, grid(points), *children)


def section(name, code, first, lists, offsets=False):
    """`lists` hold the file's numbers, and in a MIXED section each starts with its code."""
    if code in (NGON, NFACE) and not offsets:
        lists = [[len(ids), *ids] for ids in lists]
    children = [
        node("ElementRange", "IndexRange_t", [first, first + len(lists) - 1]),
        array("ElementConnectivity", np.concatenate(lists).astype("i4")),
    ]
    if offsets:
        children.append(array("ElementStartOffset", np.cumsum([0, *map(len, lists)])))
    return node(name, "Elements_t", [code, 0], *children)


def span(low, high, name="PointRange"):
    return node(name, "IndexRange_t", [np.atleast_1d(low), np.atleast_1d(high)])


def listed(numbers, name="PointList"):
    return node(name, "IndexArray_t", np.reshape(numbers, (len(numbers), -1)).astype("i4"))


def at(location):
    return node("GridLocation", "GridLocation_t", location)


def of_family(name):
    return node("FamilyName", "FamilyName_t", name)


def family(name, kind):
    return node(name, "Family_t", None, node("FamBC", "FamilyBC_t", kind))


def conditions(**patches):
    """Each is a type, and then its children."""
    return node("ZoneBC", "ZoneBC_t", None, *(node(k, "BC_t", *v) for k, v in patches.items()))


def connections(*children):
    return node("ZoneGridConnectivity", "ZoneGridConnectivity_t", None, *children)


def solution(name, *more, **arrays):
    return node(name, "FlowSolution_t", None, *more, *(array(*item) for item in arrays.items()))


def run_tool(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)


def assert_checked(path):
    result = run_tool("cgnscheck", path)
    assert "checking complete" in result.stdout
    assert "ERROR" not in result.stdout + result.stderr, result.stdout


def vtk_parts(path):
    """The data sets that VTK finds, by name. The zone's own cells are called Internal."""
    complaints = []
    reader = vtkCGNSReader(file_name=path, load_bnd_patch=True)
    for event in ("ErrorEvent", "WarningEvent"):
        reader.AddObserver(event, lambda *_, event=event: complaints.append(event))
    reader.UpdateInformation()
    reader.EnableAllPointArrays()
    reader.EnableAllCellArrays()
    reader.Update()
    assert not complaints
    parts, leaves = {}, reader.GetOutput().NewIterator()
    while not leaves.IsDoneWithTraversal():
        name = leaves.GetCurrentMetaData().Get(reader.GetOutput().NAME())
        parts["Internal" if name == "Zone" else name] = leaves.GetCurrentDataObject()
        leaves.GoToNextItem()
    return parts
