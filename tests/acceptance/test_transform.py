"""transform and renumber, against numpy and VTK."""

import h5py
import models
import numpy as np
import pytest
from meshes import HEX, PYRAMID, QUAD, TET, WEDGE, Mesh, generated, grid, measured
from solids import jacobians
from solver_files import side_by_side
from tools import convert, load, refusal, run_job, warnings
from vtkmodules.vtkCommonTransforms import vtkTransform

SYMMETRIC = [0, 3, 5, 3, 1, 4, 5, 4, 2]


def with_roles(mesh, **roles):
    with h5py.File(mesh.store(), "a") as file:
        for name, role in roles.items():
            file[f"VTKHDF/PointData/{name}"].attrs["Attribute"] = np.bytes_(role)
    return "in.hdf"


@pytest.mark.parametrize("scale", [[2, 2, 2], [-1, 3, 0.5]])
def test_points_vectors_normals_and_tensors_turn(scale):
    mesh, random = generated("tets", 60), np.random.default_rng(1)
    widths = {"flow": 3, "up": 3, "stress": 9, "strain": 6, "colour": 3}
    old = {name: random.normal(size=(len(mesh.points), width)) for name, width in widths.items()}
    mesh.on_points, mesh.on_cells = old, {"rho": random.random(len(mesh.cells))}
    source = with_roles(mesh, flow="Vectors", up="Normals", stress="Tensors")
    keys = f"scale = {scale}, rotate = 50, axis = [1, 2, 3], center = [1, 0, 2], translate = [0, 5]"
    rules = "{rho = 'density'}"
    convert(
        source, stages=f"{{op = 'transform', {keys}, fields = 'strain'}}", input_field_rules=rules
    )
    result = Mesh(*load())
    judge = vtkTransform()
    judge.RotateWXYZ(50, 1, 2, 3)
    turn = np.array([judge.TransformDoubleVector(axis) for axis in np.eye(3)]).T
    assert result.points == pytest.approx((mesh.points * scale - [1, 0, 2]) @ turn.T + [1, 5, 2])
    normals = old["up"] / scale @ turn.T
    normals *= (np.linalg.norm(old["up"], axis=1) / np.linalg.norm(normals, axis=1))[:, None]
    assert result.on_points["up"] == pytest.approx(normals)
    turn *= np.sign(scale)
    assert result.on_points["flow"] == pytest.approx(old["flow"] @ turn.T)
    for name, places in (("stress", slice(9)), ("strain", SYMMETRIC)):
        expected = turn @ old[name][:, places].reshape(-1, 3, 3) @ turn.T
        assert result.on_points[name][:, places] == pytest.approx(expected.reshape(-1, 9))
    assert np.array_equal(result.on_points["colour"], old["colour"])
    assert result.on_cells["rho"] == pytest.approx(mesh.on_cells["rho"] / abs(np.prod(scale)))
    assert jacobians(result).min() > 0


def test_a_field_that_may_be_a_vector_is_named():
    mesh = grid(3)
    mesh.on_points["wind"] = mesh.points
    run_job(mesh.store(), stages="{op = 'transform', rotate = 90}", ranks=1)
    assert np.array_equal(load()[0][:, :2], mesh.points[:, 1::-1] * [-1, 1])
    assert "wind" in str(warnings())


def test_a_mirror_keeps_every_type_positive_and_its_nodes_in_place():
    kinds = [TET, HEX, WEDGE, PYRAMID, 24, 25, 26, 27, 29, 32]
    mesh = side_by_side(kinds, 0)
    before = mesh.through("{op = 'quality'}").on_cells["scaled_jacobian"]
    result = mesh.through("{op = 'transform', scale = [1, -1, 1]}, {op = 'quality'}")
    assert result.on_cells["scaled_jacobian"] == pytest.approx(before) and min(before) > 0.2


@pytest.mark.parametrize("scale", ["[-1, 1, 1]", "[1, 1, -1]", "-2"])
def test_a_planar_mesh_stays_anticlockwise(scale):
    run_job(grid(3, QUAD).store(), stages=f"{{op = 'transform', scale = {scale}}}", ranks=1)
    assert jacobians(Mesh(*load())).min() > 0


def test_periodic_sides_move_with_the_mesh():
    stages = "{op = 'transform', scale = [-2, 1, 1], rotate = 30}, {op = 'refine', levels = 1}"
    run_job(models.write_model(3, 2), stages=stages, input_periodic=models.translations(3))
    assert measured(1)["cells"] > measured()["cells"]
    assert not any("periodic" in text for text in warnings())


def test_float32_gives_way_where_it_would_flatten_cells():
    mesh = grid(5, QUAD)
    mesh.points = mesh.points.astype("f4")
    run_job(mesh.store(), stages="{op = 'transform', translate = [1e8, 0, 0]}", ranks=1)
    assert np.array_equal(load()[0], np.add(mesh.points, [1e8, 0, 0]))
    assert "float64" in str(warnings())


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("", "needs scale"),
        (", scale = [1, 0, 1]", "flatten"),
        (", scale = 2, center = [1, 0, 0]", "add rotate"),
        (", rotate = 5, axis = [0, 0, 0]", "not be zero"),
        (", translate = 3", "three numbers"),
    ],
)
def test_transform_refuses(keys, words):
    assert words in refusal(grid(2).store(), stages=f"{{op = 'transform'{keys}}}")


def mean_gap(cells):
    return np.abs(cells[:, :, None] - cells[:, None]).sum() / (len(cells) * 12)


def test_renumber_sorts_rows_and_keeps_the_model():
    source = models.write_model(3, 8)
    run_job(source, "plain.hdf", ranks=1)
    convert(source, stages="{op = 'renumber'}", output_original_ids="true")
    old, new = Mesh(*load("plain.hdf")), Mesh(*load())
    verts, cells = new.on_points["original_point_id"], new.on_cells["original_cell_id"]
    assert np.array_equal(new.points, old.points[verts]) and len(set(cells)) == len(old.cells)
    assert [(t, verts[ids].tolist()) for t, ids in new.cells] == [old.cells[at] for at in cells]
    for name, values in old.on_cells.items():
        np.testing.assert_array_equal(new.on_cells[name], values[cells])
    assert np.array_equal(new.on_points["floor"], old.on_points["floor"][verts])
    mesh = generated("tets", 4000, "--shuffle")
    tets = mesh.through("{op = 'renumber'}").of(TET)
    assert measured()["row_distance_before"] == pytest.approx(mean_gap(mesh.of(TET)))
    assert measured()["row_distance"] == pytest.approx(mean_gap(tets))
    assert mean_gap(tets) < mean_gap(mesh.of(TET)) / 6
    assert np.abs(np.diff(tets[:, 0])).mean() < 100
