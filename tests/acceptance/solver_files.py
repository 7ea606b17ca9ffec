"""Meshes that every solver format is tried with, and ways to compare what comes back."""

import functools
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from meshes import Mesh, centres_of
from models import info, lattice, shaken, sides_at, simplices
from tools import load, meshpipe, run_job
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkGenericCell
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter

LINEAR = {"line": 3, "triangle": 5, "quad": 9, "tet": 10, "hex": 12, "wedge": 13, "pyramid": 14}
QUADRATIC = {
    "line3": 21, "triangle6": 22, "quad8": 23, "tet10": 24, "hex20": 25, "wedge15": 26,
    "pyramid13": 27, "quad9": 28, "hex27": 29, "wedge18": 32,
}  # fmt: skip


@functools.cache
def vtk_cell(kind):
    """Its point ids are the places of its nodes."""
    cell = vtkGenericCell()
    cell.SetCellType(kind)
    for node in range(cell.GetNumberOfPoints()):
        cell.GetPointIds().SetId(node, node)
    return cell


def reference_cell(kind):
    """One straight, positive cell with no symmetry, whose nodes are where VTK puts them."""
    cell = vtk_cell(kind)
    count = cell.GetNumberOfPoints()
    points = np.reshape(cell.GetRepresentativeCell().GetParametricCoords(), (count, 3))
    if kind in (14, 27):  # VTK's parametric pyramid is a collapsed cube.
        points[4] = 0.5, 0.5, 1
        points[9:] = (points[: max(count - 9, 0)] + points[4]) / 2
    return Mesh(points @ [[2, 0, 0], [0.25, 3, 0], [0.5, 0.75, 5]], [(kind, list(range(count)))])


def side_by_side(kinds, step):
    """A reference cell of each type, each a `step` from the last."""
    points, cells = [], []
    for place, kind in enumerate(kinds):
        own = reference_cell(kind).points + np.multiply(place, step)
        cells.append((kind, list(range(len(points), len(points) + len(own)))))
        points.extend(own)
    return Mesh(np.array(points), cells)


def store_with_sets(mesh, sets, path="in.hdf"):
    """`sets` lists (name, kind, id, marks), and then perhaps a type."""
    mesh.store(path)
    with h5py.File(path, "r+") as file:
        for at, (name, kind, number, marks, *rest) in enumerate(sets):
            group = "PointData" if kind == "nodes" else "CellData"
            array = file.create_dataset(f"VTKHDF/{group}/set{at}", data=np.asarray(marks, "u1"))
            note = {"name": name, "id": number, "kind": kind} | ({"type": rest[0]} if rest else {})
            array.attrs["meshpipe_set"] = np.bytes_(json.dumps(note))
    return path


def write_tagged_box(dimension=3, n=4, path="in.hdf"):
    """The unit box in shuffled simplices: two blocks, sets of every kind that overlap, and fields."""
    straight, boxes = lattice(dimension, n)
    points = shaken(straight, n)
    body = np.random.default_rng(1).permutation(simplices(boxes))
    is_right = points[body, 0].mean(1) > 0.5
    walls = [sides_at(points, body, 0, 0), sides_at(points, body, 0, 1)]
    walls.append(sides_at(points, body[~is_right], 0, 0.5))
    part = np.repeat([0, 1, 2, 3], [len(body), *map(len, walls)])
    kinds = (10, 5) if dimension == 3 else (5, 3)
    cells = [(kinds[0], ids) for ids in body.tolist()]
    cells += [(kinds[1], ids) for ids in np.concatenate(walls).tolist()]
    centres = centres_of(Mesh(points, cells))
    mesh = Mesh(
        points,
        cells,
        {"heat": points @ [1, 2, 3], "flow": points * 2},
        {"density": np.where(part == 0, centres @ [3, 2, 1], np.nan)},
    )
    sets = [
        ("steel", "block", 7, (part == 0) & (centres[:, 0] < 0.5)),
        ("rubber", "block", 3, (part == 0) & (centres[:, 0] > 0.5)),
        ("lower", "cells", 11, (part == 0) & (centres[:, 1] < 0.5)),
        ("inlet", "facets", 4, part == 1),
        ("outlet", "facets", 5, part == 2),
        ("ends", "facets", 9, (part == 1) | (part == 2)),
        ("interface", "facets", 6, part == 3),
        ("floor", "nodes", 2, points[:, 1] == 0),
    ]
    return store_with_sets(mesh, sets, path)


def write_on_any_ranks(source, target, stages="", **settings):
    """Runs on 3 ranks and on 1, which must write the same bytes."""
    run_job(source, target, stages, ranks=3, **settings)
    written = Path(target).read_bytes()
    run_job(source, target, stages, ranks=1, **settings)
    assert Path(target).read_bytes() == written
    return target


def read_back(path, ranks=1, **settings):
    run_job(path, "back.hdf", ranks=ranks, **settings)
    return Mesh(*load("back.hdf"))


def sets_of(path, ranks=1):
    """Each set's id, kind, size and measure, by its name."""
    return {
        one["name"]: (one["id"], one["kind"], one["size"], pytest.approx(one.get("measure", 0)))
        for one in info(path, ranks=ranks)["sets"]
    }


def sizes_of(path):
    """Each set's kind and size, by its name."""
    return {one["name"]: (one["kind"], one["size"]) for one in info(path)["sets"]}


def shapes_of(mesh):
    """Each cell as its type and its nodes' positions, in an order that no renumbering changes."""
    return sorted((kind, mesh.points[ids].tolist()) for kind, ids in mesh.cells)


def shapes_in(grid):
    """The same, of a VTK data set."""
    cells = map(grid.GetCell, range(grid.GetNumberOfCells()))
    return sorted((c.GetCellType(), vtk_to_numpy(c.GetPoints().GetData()).tolist()) for c in cells)


def size_and_measure(grid):
    """A VTK data set's count of cells, and the sum of their lengths, areas and volumes."""
    sizes = vtkCellSizeFilter()(grid).GetCellData()
    arrays = [sizes.GetArray(name) for name in ("Length", "Area", "Volume")]
    return grid.GetNumberOfCells(), sum(vtk_to_numpy(array).sum() for array in arrays)


def refusal_of(path):
    message = meshpipe("info", path, exit_code=2).stderr
    assert message.count("\n") == 1
    return message
