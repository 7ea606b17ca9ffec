from pathlib import Path

import h5py
import numpy as np
import pytest
from samples import cells_of_types, sphere, with_fields
from tools import assert_same, run_job, run_paraview, vtk_read, vtk_write
from vtkmodules import vtkCommonDataModel as model

LINEAR_TYPES = (
    model.VTK_TRIANGLE,
    model.VTK_QUAD,
    model.VTK_TETRA,
    model.VTK_HEXAHEDRON,
    model.VTK_WEDGE,
    model.VTK_PYRAMID,
)


def sources():
    return [with_fields(cells_of_types(*LINEAR_TYPES)), with_fields(sphere())]


@pytest.mark.parametrize("compression", [0, 4])
def test_vtk_reads_back_what_it_wrote(compression):
    for source in sources():
        vtk_write(source, "in.vtkhdf", compression_level=compression, chunk_size=100)
        run_job("in.vtkhdf")
        assert_same(vtk_read("out.hdf"), source)


def test_paraview_opens_the_output_without_a_warning():
    paths = []
    for at, source in enumerate(sources()):
        vtk_write(source, "in.vtkhdf")
        paths.append(f"out{at}.hdf")
        run_job("in.vtkhdf", paths[-1], "{op = 'weld'}, {op = 'smooth'}", ranks=4)
    for path, seen in zip(paths, run_paraview("paraview_open.py", *paths), strict=True):
        assert len(seen) > 22
        assert_same(seen, vtk_read(path))


def test_fields_that_vtk_cannot_hold_are_converted_or_named():
    source = sphere()
    vtk_write(source, "in.vtkhdf")
    rows = source.GetNumberOfPoints()
    values = np.arange(rows * 9)
    fields = {
        "tensor": (values.reshape(rows, 3, 3), values.reshape(rows, 9)),
        "column": (values[:rows, None].astype(">u2"), values[:rows].astype("u2")),
        "flag": (values[:rows] % 2 == 0, (values[:rows] % 2 == 0).astype("i1")),
        "half": (values[:rows].astype("f2"), values[:rows].astype("f4")),
    }
    with h5py.File("in.vtkhdf", "r+") as file:
        for name, (stored, _) in fields.items():
            file[f"VTKHDF/PointData/{name}"] = stored
        file["VTKHDF/PointData/label"] = ["x"] * rows
        file["VTKHDF/FieldData/time"] = 2.5
        file["VTKHDF/PointData/m/s"] = values[:rows]
        file["VTKHDF/PointData/half"].attrs["units"] = "K"
    result = run_job("in.vtkhdf")
    assert result.stderr.count("\n") == 3
    assert "/VTKHDF/PointData/m is left out" in result.stderr
    assert "half is carried without its HDF5 attributes: units" in result.stderr
    assert "/VTKHDF/PointData/label is left out" in result.stderr
    with h5py.File("out.hdf") as file:
        for name, (_, expected) in fields.items():
            np.testing.assert_array_equal(file[f"VTKHDF/PointData/{name}"], expected, strict=True)
        assert file["VTKHDF/FieldData/time"][:].tolist() == [2.5]


def test_roles_are_carried_in_either_form():
    vtk_write(sphere(), "in.vtkhdf")
    with h5py.File("in.vtkhdf", "r+") as file:
        file["VTKHDF/PointData/height"] = file["VTKHDF/Points"][:, 2]
        file["VTKHDF/PointData"].attrs["Scalars"] = "height"
    run_job("in.vtkhdf")
    fields = vtk_read("out.hdf").GetPointData()
    assert (fields.GetNormals().GetName(), fields.GetScalars().GetName()) == ("Normals", "height")


@pytest.mark.parametrize("kind", ["virtual", "link"])
def test_data_in_another_file_is_read_or_missed_by_name(kind):
    Path("folder").mkdir()
    vtk_write(sphere(), "folder/in.vtkhdf")
    with h5py.File("folder/in.vtkhdf", "r+") as file, h5py.File("folder/part.h5", "w") as part:
        part["x"] = points = file["VTKHDF/Points"][:]
        del file["VTKHDF/Points"]
        if kind == "link":
            file["VTKHDF/Points"] = h5py.ExternalLink("part.h5", "x")
        else:
            layout = h5py.VirtualLayout(points.shape, points.dtype)
            layout[:] = h5py.VirtualSource("/moved/part.h5", "x", points.shape)
            file.create_virtual_dataset("VTKHDF/Points", layout)
    run_job("folder/in.vtkhdf")
    assert_same(vtk_read("out.hdf"), sphere())
    Path("folder/part.h5").unlink()
    message = run_job("folder/in.vtkhdf", exit_code=2).stderr
    assert "/VTKHDF/Points" in message
    assert "missing" in message


def test_an_absent_filter_is_named():
    vtk_write(sphere(), "in.vtkhdf")
    with h5py.File("in.vtkhdf", "r+") as file:
        file.create_dataset("VTKHDF/PointData/x", data=file["VTKHDF/Points"], compression="lzf")
    assert "(lzf)" in run_job("in.vtkhdf", exit_code=2).stderr
