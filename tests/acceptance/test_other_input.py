"""Plain HDF5, formats that are refused, and job files as people type them."""

from pathlib import Path

import h5py
import meshio
import numpy as np
import pytest
from tools import convert, load, meshpipe, refusal, report, run_job, run_suggested_command

POINTS = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.5]])
TRIANGLES = np.array([[0, 1, 2], [0, 2, 3]])


def test_any_hdf5_file_by_dataset_paths():
    with h5py.File("in.h5", "w") as file:
        file["a/xy"], file["a/tris"] = POINTS[:, :2], (TRIANGLES + 1).astype("u8")
        file["heat"], file["a/tag"] = POINTS[:, 2], [4, 5]
    hints = refusal("in.h5")
    assert "/a/xy (4 x 2)" in hints
    assert "/a/tris (2 x 3)" in hints
    keys = {"input_points": "/a/xy", "input_cells": "a/tris", "input_cell_type": "Triangle"}
    fields = {"input_point_fields.T": "/heat", "input_cell_fields.tag": "/a/tag"}
    convert("in.h5", input_index_base=1, **keys, **fields)
    points, cells, point_fields, cell_fields = load()
    np.testing.assert_array_equal(points, POINTS * [1, 1, 0])
    assert cells == [(5, ids) for ids in TRIANGLES.tolist()]
    assert (point_fields["T"].tolist(), cell_fields["tag"].tolist()) == ([0, 0, 0, 0.5], [4, 5])
    assert "row 1: vertex id 4" in refusal("in.h5", **keys)
    assert "cell_type" in refusal("in.h5", **{**keys, "input_cell_type": "tet"})


def write_by_meshio(file_format, path="it's $x.dat", **options):
    meshio.Mesh(POINTS, [("triangle", TRIANGLES.astype("i4"))]).write(path, file_format, **options)
    return path


def assert_has_the_triangles(source):
    run_job(source, ranks=1)
    points, cells, _, _ = load()
    assert [points[ids].tolist() for _, ids in cells] == POINTS[TRIANGLES].tolist()


@pytest.mark.parametrize("file_format", ["stl", "ply", "obj", "vtu", "gmsh", "gmsh22", "med"])
def test_a_file_is_known_by_its_content(file_format):
    assert_has_the_triangles(write_by_meshio(file_format))


@pytest.mark.parametrize(
    ("name", "file_format"),
    [("legacy VTK", "vtk"), ("Medit", "medit"), ("Abaqus", "abaqus"), ("MOAB", "h5m")],
)
def test_a_foreign_file_is_refused_with_a_command_that_works(name, file_format):
    message = refusal(write_by_meshio(file_format))
    assert f"{name} files are not read" in message
    run_suggested_command(message)
    assert_has_the_triangles("mesh.xdmf")


JOB = """[input]
path = "maß: 1.hdf"
[[stage]]
op = "smooth"
method = "laplace"
iterations = 20
lambda = 1.0
[output]
path = "out.hdf"
"""


def checksum_of(job):
    Path("job.toml").write_bytes(job)
    meshpipe("job.toml")
    return report()["output"]["checksum"]


def test_job_files_as_people_type_them():
    meshpipe("generate", "terrain", "maß: 1.hdf", "--vertices", 100)
    loose = JOB.replace("20", "20.0").replace("1.0", "1").replace('"laplace"', '"LaPlace"')
    forms = [JOB.replace("\n", "\r\n").encode("utf-8-sig"), loose.encode()]
    forms += [JOB.encode(encoding) for encoding in ("utf-16", "utf-16-le", "utf-16-be")]
    assert {checksum_of(form) for form in forms} == {checksum_of(JOB.encode())}


@pytest.mark.parametrize(
    ("good", "bad", "words"),
    [
        ("1.0", "0,5", ("job.toml:7", "decimal point")),
        ("1.0", ".5", ("job.toml:7", "each side")),
        ('"out.hdf"', "final.hdf", ("job.toml:9", "in quotes")),
        ('"out.hdf"', "2024/out.hdf", ("job.toml:9", "in quotes")),
        ('"out.hdf"', '"C:\\Users\\out.hdf"', ("job.toml:9", "single quotes")),
        ("20", '"20"', ("job.toml:6", "without quotes")),
    ],
)
def test_an_ambiguous_form_gets_its_line_and_mend(good, bad, words):
    Path("job.toml").write_text(JOB.replace(good, bad))
    message = meshpipe("job.toml", exit_code=2).stderr
    assert all(word in message for word in words), message
