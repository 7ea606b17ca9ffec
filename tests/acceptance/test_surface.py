import json
from pathlib import Path

import numpy as np
import pytest
from meshes import (
    QUAD,
    TET,
    TRIANGLE,
    enclosed_volume,
    generated,
    is_consistent,
    measured,
    sides_of,
)
from solids import MIRRORS
from surfaces import apply, read_surface
from tools import load, refusal, run_job, vtk_read
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkPolyDataNormals
from vtkmodules.vtkFiltersGeometry import vtkDataSetSurfaceFilter


@pytest.mark.parametrize("shape", ["tets", "hexes"])
@pytest.mark.parametrize("mirrored", [0, 0.5, 1])
def test_outer_faces_are_vtks_and_point_outward(shape, mirrored):
    random = np.random.default_rng(4)
    mesh = generated(shape, 512, "--noise", "0", "--shuffle")
    has_cavity = [np.abs(mesh.points[ids] - 0.5).max() < 0.25 for _, ids in mesh.cells]
    mesh.cells = [
        (kind, np.array(ids)[MIRRORS[kind]] if random.random() < mirrored else ids)
        for (kind, ids), is_gone in zip(mesh.cells, has_cavity, strict=True)
        if not is_gone
    ]
    mesh.on_points["id"], mesh.on_cells["row"] = np.arange(512), np.arange(len(mesh.cells))
    result = mesh.through("{op = 'surface'}")
    theirs = apply(vtkDataSetSurfaceFilter(), vtk_read("in.hdf"))
    ids = vtk_to_numpy(theirs.GetPointData().GetArray("id"))
    corners = vtk_to_numpy(theirs.GetPolys().GetConnectivityArray())
    their_faces = np.sort(ids[corners].reshape(theirs.GetNumberOfCells(), -1))
    their_rows = vtk_to_numpy(theirs.GetCellData().GetArray("row"))
    faces = result.of(TRIANGLE if shape == "tets" else QUAD)
    ours = np.c_[result.on_cells["row"], np.sort(result.on_points["id"][faces])]
    assert sorted(ours.tolist()) == sorted(np.c_[their_rows, their_faces].tolist())
    triangles = faces if shape == "tets" else faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    assert is_consistent(triangles)
    assert enclosed_volume(result.points, triangles) == pytest.approx(1 - (3 / 7) ** 3)


def test_inverted_cells_do_not_turn_their_faces():
    mesh = generated("tets", 512)
    mesh.points += np.random.default_rng(1).uniform(-0.1, 0.1, mesh.points.shape)
    assert is_consistent(mesh.through("{op = 'surface'}").of(TRIANGLE))


def test_normals_are_vtks():
    mesh = generated("torus", 2000, "--shuffle")
    ours = mesh.through("{op = 'normals'}").on_points["Normals"]
    theirs = apply(vtkPolyDataNormals(splitting=False), read_surface("in.hdf"))
    np.testing.assert_allclose(ours, vtk_to_numpy(theirs.GetPointData().GetNormals()), atol=1e-6)
    assert vtk_read("out.hdf").GetPointData().GetNormals().GetName() == "Normals"
    box = generated("hexes", 64).through("{op = 'normals'}")
    assert (np.sign(box.on_points["Normals"]) == (box.points == 1) * 1 - (box.points == 0)).all()
    assert measured()["points_without_normal"] == 8


def test_write_makes_a_chain_of_levels_of_detail():
    source = generated("torus", 2000).store()
    write = "{op = 'write', path = 'lod{round}.hdf', original_ids = true, report = '{round}.json'}"
    stages = f"{{op = 'repeat', times = 3, stages = [{{op = 'decimate', keep = 0.5}}, {write}]}}"
    run_job(source, stages=stages)
    counts = [len(load(path)[1]) for path in (source, "lod1.hdf", "lod2.hdf", "lod3.hdf")]
    assert counts[1:] == pytest.approx([count / 2 for count in counts[:-1]], abs=1.5)
    assert json.loads(Path("2.json").read_text())["output"]["cells"] == counts[2]
    assert load("lod3.hdf")[1] == load()[1]
    assert (list(load("lod3.hdf")[2]), list(load()[2])) == (["original_point_id"], [])

    Path(source).rename("lod2.hdf")
    assert "would overwrite the input" in refusal("lod2.hdf", stages=stages)
    assert "only inside a repeat" in refusal("lod2.hdf", stages=write)
    assert "overwrite the output" in refusal("lod2.hdf", stages="{op = 'write', path = 'out.hdf'}")


def test_faces_take_the_values_of_the_facets_on_them():
    mesh = generated("tets", 64)
    faces = [face for face, count in sides_of(mesh.of(TET), 3).items() if count == 1][::2]
    solids = len(mesh.cells)
    mesh.cells += [(TRIANGLE, face) for face in faces]
    mesh.on_points["id"] = np.arange(64)
    mesh.on_cells["tag"] = np.r_[[-1] * solids, range(len(faces))]
    mesh.on_cells["row"] = np.arange(len(mesh.cells))
    result = mesh.through("{op = 'surface'}")
    outer = [tuple(face) for face in np.sort(result.on_points["id"][result.of(TRIANGLE)]).tolist()]
    assert result.on_cells["tag"].tolist() == [faces.index(f) if f in faces else -1 for f in outer]
    tagged = result.on_cells["tag"] >= 0
    assert np.array_equal(result.on_cells["row"][tagged], solids + result.on_cells["tag"][tagged])
    assert result.on_cells["row"][~tagged].max() < solids


def test_a_far_point_does_not_upset_a_weld():
    mesh = generated("torus", 1000, "--soup")
    count = len(np.unique(mesh.points, axis=0))
    mesh.points = np.vstack(
        [mesh.points + 1e-6 * np.sin(np.arange(len(mesh.points)))[:, None], [1e30, 0, 0]]
    )
    assert len(mesh.through("{op = 'weld', tolerance = 1e-4}").points) == count
