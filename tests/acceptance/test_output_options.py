from pathlib import Path

import h5py
import numpy as np
import pytest
from meshes import grid
from samples import cells_of_types, with_fields
from solver_files import reference_cell, sets_of, store_with_sets
from tools import (
    assert_same,
    convert,
    load,
    meshpipe,
    refusal,
    run_job,
    run_paraview,
    vtk_read,
    vtk_write,
)
from vtkmodules import vtkCommonDataModel as model


@pytest.mark.parametrize("partitions", [2, 5])
def test_partitions_read_back_as_the_same_mesh(partitions):
    vtk_write(with_fields(cells_of_types(model.VTK_TETRA, model.VTK_QUAD)), "in.vtkhdf")
    convert("in.vtkhdf", "whole.hdf")
    convert("in.vtkhdf", "parts.hdf", output_partitions=partitions, output_compression=1)
    with h5py.File("parts.hdf") as file, h5py.File("whole.hdf") as whole:
        assert len(file["VTKHDF/NumberOfCells"]) == partitions
        for group, ids, array in (("Point", "Point", "Points"), ("Cell", "Cell", "Types")):
            rows = file[f"VTKHDF/{group}Data/vtkGlobal{ids}Ids"][:]
            is_own = file[f"VTKHDF/{group}Data/vtkGhostType"][:] == 0
            assert sorted(rows[is_own]) == list(range(len(whole["VTKHDF"][array])))
            np.testing.assert_array_equal(file["VTKHDF"][array], whole["VTKHDF"][array][:][rows])
    convert("parts.hdf")
    assert Path("out.hdf").read_bytes() == Path("whole.hdf").read_bytes()
    assert "for VTKHDF" in refusal("in.vtkhdf", target="out.xdmf", output_partitions=2)


def test_each_of_many_partitions_has_exactly_one_ghost_layer():
    meshpipe("generate", "terrain", "in.hdf", "--vertices", 3000, "--shuffle")
    convert("in.hdf", output_partitions=70)
    cells = np.array([ids for _, ids in load("in.hdf")[1]])
    with h5py.File("out.hdf") as file:
        root = file["VTKHDF"]

        def pieces(array, counts):
            return np.split(root[array][:], np.cumsum(root[f"NumberOf{counts}"])[:-1])

        assert len(root["NumberOfCells"]) == 70
        for point_ids, cell_ids, is_ghost, corners in zip(
            pieces("PointData/vtkGlobalPointIds", "Points"),
            pieces("CellData/vtkGlobalCellIds", "Cells"),
            pieces("CellData/vtkGhostType", "Cells"),
            pieces("Connectivity", "ConnectivityIds"),
            strict=True,
        ):
            touching = np.isin(cells, cells[cell_ids[is_ghost == 0]]).any(axis=1)
            np.testing.assert_array_equal(cell_ids, np.flatnonzero(touching))
            np.testing.assert_array_equal(point_ids, np.unique(cells[cell_ids]))
            np.testing.assert_array_equal(point_ids[corners], cells[cell_ids].ravel())


def test_a_graded_mesh_gets_equal_partitions():
    sheet = grid(120)
    sheet.points[:, :2] = np.sinh(16 * sheet.points[:, :2] - 8)
    convert(sheet.store(), output_partitions=64)
    with h5py.File("out.hdf") as file:
        ends = np.cumsum(file["VTKHDF/NumberOfCells"])[:-1]
        own = [(g == 0).sum() for g in np.split(file["VTKHDF/CellData/vtkGhostType"][:], ends)]
    assert len(own) == 64
    assert max(own) - min(own) <= 3  # Two cells may share a first vertex.


def test_a_parallel_paraview_shows_no_inner_faces():
    meshpipe("generate", "tets", "in.hdf", "--vertices", 1000, "--shuffle")
    run_job("in.hdf", output_partitions=4)
    launcher = ("mpirun", "--oversubscribe", "-np", "2", "pvbatch")
    assert run_paraview("paraview_skin.py", "out.hdf", launcher=launcher) == (2, 6 * 2 * 9 * 9)


def test_compression_keeps_every_value():
    meshpipe("generate", "terrain", "in.hdf", "--vertices", 50000)
    with h5py.File("in.hdf", "r+") as file:  # Chunks that do not shrink.
        rows = len(file["VTKHDF/Points"])
        file["VTKHDF/PointData/noise"] = np.random.default_rng(4).integers(
            256, size=(rows, 30), dtype="u1"
        )
    assert convert("in.hdf", output_compression=6) == convert("out.hdf", "again.hdf")
    assert Path("out.hdf").stat().st_size < 0.8 * Path("in.hdf").stat().st_size
    assert_same(vtk_read("out.hdf"), vtk_read("in.hdf"))
    assert not list(Path().glob(".meshpipe*"))


def test_a_vtkhdf_name_gets_a_hint():
    meshpipe("generate", "terrain", "in.hdf", "--vertices", 9)
    assert "ParaView 5.11" in run_job("in.hdf", "out.vtkhdf").stdout
    assert "ParaView" not in run_job("in.hdf").stdout


def test_polydata_has_the_cells_by_dimension_with_their_fields_and_sets():
    mesh = grid(4)
    mesh.cells += [(3, [0, 1]), (7, [0, 1, 2, 6, 5]), (1, [3]), (4, [4, 5, 6]), (9, [1, 2, 6, 5])]
    mesh.on_points["x"], mesh.on_cells["row"] = mesh.points[:, 0], np.arange(len(mesh.cells))
    source = store_with_sets(mesh, [("odd", "cells", 3, np.arange(len(mesh.cells)) % 2)])
    convert(source, output_polydata="true", output_compression=1)
    seen = vtk_read("out.hdf")
    assert isinstance(seen, model.vtkPolyData)
    assert (seen.GetNumberOfVerts(), seen.GetNumberOfLines()) == (1, 2)
    rows = seen.cell_data["row"]
    assert sorted(rows) == list(range(len(mesh.cells)))
    for at, row in enumerate(rows):
        cell = seen.GetCell(at)
        ids = [cell.GetPointId(corner) for corner in range(cell.GetNumberOfPoints())]
        assert (cell.GetCellType(), ids) == mesh.cells[row]
    np.testing.assert_array_equal(seen.point_data["x"], mesh.points[:, 0])
    assert sets_of("out.hdf") == sets_of(source)
    assert 'op = "surface"' in refusal(reference_cell(10).store(), output_polydata="true")


@pytest.mark.parametrize(
    ("target", "key", "value", "formats"),
    [
        ("out.msh", "compression", 1, "VTKHDF, XDMF"),
        ("out.xdmf", "polydata", "true", "VTKHDF"),
        ("out.hdf", "layout", "dolfinx", "XDMF"),
        ("out.exo", "ascii", "true", "PLY, gmsh, STL"),
        ("out.stl", "version", "2.2", "gmsh"),
    ],
)
def test_a_key_of_another_format_is_refused(target, key, value, formats):
    message = refusal(grid(2).store(), target=target, **{f"output_{key}": value})
    assert f"output.{key} is for {formats};" in message
