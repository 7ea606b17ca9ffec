"""order, curved boundaries, and quality inside curved cells, against VTK and known shapes."""

import models
import numpy as np
import pytest
from crossings import ball
from meshes import HEX, PYRAMID, QUAD, TET, TRIANGLE, WEDGE, Mesh, grid, measured, uniform
from solids import block, coarse_block, jacobians, wall_gaps
from solver_files import reference_cell, store_with_sets, vtk_cell
from tools import convert, load, refusal, run_job

RAISE, LOWER = "{op = 'order', to = 2}", "{op = 'order', to = 1}"
CURVE = "{op = 'order', to = 2, curved = true}"
QUADRATIC = {TRIANGLE: 22, QUAD: 23, TET: 24, HEX: 25, WEDGE: 26, PYRAMID: 27}


def nodes_of(side):
    return [side.GetPointId(at) for at in range(side.GetNumberOfPoints())]


def edges_of(kind):
    """Each edge's ends and middle, as VTK has them."""
    return [nodes_of(vtk_cell(kind).GetEdge(at)) for at in range(vtk_cell(kind).GetNumberOfEdges())]


def least_determinants(points, cells, kind, samples=400):
    """Of VTK's shape functions, at random places and the corners."""
    cell, width = vtk_cell(kind), cells.shape[1]
    places = np.random.default_rng(1).dirichlet([0.3] * 4, samples)[:, :3]
    if kind in (25, 29):
        places = np.random.default_rng(1).beta(0.3, 0.3, (samples, 3))
    slopes = np.zeros((samples, 3 * width))
    for place, row in zip(places, slopes, strict=True):
        values = [0.0] * len(row)
        cell.GetRepresentativeCell().InterpolationDerivs(place, values)
        row[:] = values
    tangents = np.einsum("sdn,cnx->csdx", slopes.reshape(samples, 3, width), points[cells])
    return np.linalg.det(tangents).min(axis=1)


@pytest.mark.parametrize("kind", QUADRATIC)
def test_nodes_are_added_as_vtk_orders_them_and_dropped_again(kind):
    mesh = coarse_block(kind)
    mesh.on_points["t"] = mesh.points @ [1, 2, 3]
    raised = mesh.through(RAISE + ", {op = 'quality'}")
    triples = raised.of(QUADRATIC[kind])[:, edges_of(QUADRATIC[kind])].reshape(-1, 3)
    assert raised.points[triples[:, 2]] == pytest.approx(raised.points[triples[:, :2]].mean(1))
    assert len(raised.points) == len(mesh.points) + len(np.unique(np.sort(triples[:, :2]), axis=0))
    assert raised.on_points["t"] == pytest.approx(raised.points @ [1, 2, 3])
    linear = mesh.through("{op = 'quality'}")
    assert np.array_equal(raised.on_cells["scaled_jacobian"], linear.on_cells["scaled_jacobian"])
    run_job(raised.store(), stages=LOWER, ranks=2)
    lowered = Mesh(*load())
    assert lowered.cells == mesh.cells and np.array_equal(lowered.points, mesh.points)


@pytest.mark.parametrize("dimension", [2, 3])
def test_facets_node_sets_and_loads_follow(dimension):
    source, rules = models.write_model(dimension, 4), "{force = 'amount', ids = 'id'}"
    run_job(source, "old.hdf", ranks=1)
    old = models.result("old.hdf")
    convert(source, stages=RAISE, input_field_rules=rules)
    new = models.result()
    assert {kind for kind, _ in new.cells} == {19 + dimension, 18 + 2 * dimension}
    assert np.array_equal(new.on_points["floor"] > 0, new.points[:, 1] == 0)
    assert len(set(new.on_points["ids"])) == len(new.points)
    bodies = {v for kind, ids in new.cells if kind == 18 + 2 * dimension for v in ids}
    assert {v for ids in models.members(new, "interface") for v in ids} <= bodies
    convert(source, stages=f"{RAISE}, {LOWER}", input_field_rules=rules)
    for mesh in (new, models.result()):
        assert mesh.on_points["force"].sum(0) == pytest.approx(old.on_points["force"].sum(0))
    assert models.result().cells == old.cells


@pytest.mark.parametrize(
    ("kind", "stage"),
    [
        (TET, "{op = 'refine', levels = 1, curved = true}"),
        (TRIANGLE, "{op = 'refine', levels = 1, curved = true}"),
        (TET, CURVE),
        (HEX, CURVE),
    ],
)
def test_a_bore_becomes_round_and_flat_walls_stay(kind, stage):
    mesh = block(kind, 0.13)
    result = mesh.through(stage + ", {op = 'quality'}")
    assert measured(1)["least"] > 0.1 and measured()["held_back"] == 0
    assert np.array_equal(result.points[: len(mesh.points)], mesh.points)
    assert np.array_equal(np.ptp(result.points, axis=0), np.ptp(mesh.points, axis=0))
    straight = mesh.through(stage.replace("true", "false")).points
    has_moved = (straight != result.points).any(1)
    before, after = wall_gaps(straight[has_moved])[-2], wall_gaps(result.points[has_moved])[-2]
    assert has_moved.sum() >= 12 and before.max() < 0.02
    assert after.max() < before.max() / 8
    assert np.hypot(*(result.points[:, :2] - [1.5, 0.5]).T).min() > 0.25 - before.max() / 8


def test_a_sphere_stays_one_through_several_levels():
    mesh = ball(2, seed=1)
    mesh.points /= np.linalg.norm(mesh.points, axis=1)[:, None]
    result = mesh.through("{op = 'refine', levels = 2, curved = true}")
    assert np.linalg.norm(result.points, axis=1) == pytest.approx(1, abs=1e-3)


def test_a_tessellated_bore_with_long_triangles():
    angles = np.linspace(0, 2 * np.pi, 17)[:-1]
    ring, at = np.c_[np.cos(angles), np.sin(angles), 0 * angles], np.arange(16)
    quads = np.c_[at, np.roll(at, -1), np.roll(at, -1) + 16, at + 16]
    mesh = uniform(
        np.r_[ring, np.add(ring, [0, 0, 9])], TRIANGLE, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    )
    points = mesh.through("{op = 'refine', levels = 1, curved = true}").points
    assert np.hypot(*points[:, :2].T) == pytest.approx(1, abs=(1 - np.cos(np.pi / 16)) / 4)


def thin_ring():
    """Tets round a bore, whose first layer is thinner than the bore's facets are deep."""
    straight, hexes = models.lattice(3, 4)
    radii, angles = 1 + straight[:, 0] ** 4 / 2, straight[:, 1] * 1.5
    points = np.c_[radii * np.cos(angles), radii * np.sin(angles), straight[:, 2]]
    return uniform(points, TET, models.simplices(hexes))


def test_curving_inverts_no_thin_cell():
    result = thin_ring().through(CURVE)
    assert least_determinants(result.points, result.of(24), 24).min() > 0
    assert measured()["held_back"] > 0
    assert jacobians(thin_ring().through("{op = 'refine', levels = 1, curved = true}")).min() > 0
    assert measured()["held_back"] > 0


@pytest.mark.parametrize("stage", [CURVE, "{op = 'refine', levels = 1, curved = true}"])
def test_periodic_sides_curve_alike(stage):
    points = thin_ring().through(stage, input_periodic="[{translate = [0, 0, 1]}]").points
    low, high = (points[np.abs(points[:, 2] - z) < 1e-9, :2] for z in (0, 1))
    assert models.is_matched(low, high) and len(low) == 81


@pytest.mark.parametrize("kind", [24, 25, 26, 29])
def test_quality_sees_an_inversion_inside(kind):
    one, count, random = reference_cell(kind), 300, np.random.default_rng(kind)
    width, corners = len(one.points), {24: 4, 26: 6}.get(kind, 8)
    noise = random.normal(size=(count, width, 3)) * random.uniform(
        0.1, 0.8 if kind != 29 else 0.4, (count, 1, 1)
    )
    noise[:, :corners] = 0
    points = (one.points + noise).reshape(-1, 3)
    cells = np.array(one.cells[0][1]) + width * np.arange(count)[:, None]
    scores = uniform(points, kind, cells).through("{op = 'quality'}").on_cells["scaled_jacobian"]
    least = least_determinants(points, cells, kind, 3000)
    assert 20 < (least < 0).sum() < count - 20 and (scores[least < 0] <= 0).all()
    assert measured()["inverted"] == (scores <= 0).sum() < (least < 0).sum() + count / 8


@pytest.mark.parametrize("kind", [24, 25, 26, 27, 29, 32])
def test_the_surface_has_vtks_faces(kind):
    one, cell = reference_cell(kind), vtk_cell(kind)
    run_job(one.store(), stages="{op = 'surface'}", ranks=1, output_original_ids="true")
    skin, ids = Mesh(*load()), np.array(one.cells[0][1])
    rows = skin.on_points["original_point_id"]
    faces = [sorted(ids[nodes_of(cell.GetFace(at))]) for at in range(cell.GetNumberOfFaces())]
    assert sorted(sorted(rows[nodes]) for _, nodes in skin.cells) == sorted(faces)
    for face, nodes in skin.cells:
        points = skin.points[nodes]
        assert all(np.allclose(points[m], points[[a, b]].mean(0)) for a, b, m in edges_of(face))
        assert np.cross(*(points[1:3] - points[0])) @ (points.mean(0) - one.points.mean(0)) > 0


def test_other_stages_point_to_order():
    source = reference_cell(24).store()
    for stage in ("{op = 'smooth'}", "{op = 'refine', levels = 1}", "{op = 'adapt'}", CURVE):
        assert 'op = "order"' in refusal(source, stages=stage)
    assert "add curved" in refusal(source, stages="{op = 'order', to = 2, feature_angle = 9}")


def test_a_shallow_chamfer_is_a_crease_where_sets_meet():
    mesh = grid(7)
    mesh.points[:, 2] = np.maximum(mesh.points[:, 0] - 0.5, 0) / 3
    store_with_sets(mesh, [("chamfer", "block", 1, mesh.points[mesh.of(TRIANGLE), 2].any(1))])
    run_job("in.hdf", stages=CURVE, ranks=2)
    assert measured()["curved_points"] == 0
