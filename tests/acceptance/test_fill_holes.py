import numpy as np
import pytest
import xdmf_text as xdmf
from crossings import ball, crossing_pairs, together
from meshes import (
    QUAD,
    TRIANGLE,
    Mesh,
    centres_of,
    grid,
    is_consistent,
    lengths_of,
    measured,
    normals_of,
    rim_of,
    sides_of,
    topology_of,
    uniform,
)
from models import grid as xdmf_grid
from models import listed
from tools import convert, load, refusal, run_job, warnings

FILL = "{op = 'fill_holes'}"


def without(mesh, is_gone):
    kind = mesh.cells[0][0]
    used, corners = np.unique(mesh.of(kind)[~is_gone], return_inverse=True)
    return uniform(mesh.points[used], kind, corners.reshape(-1, len(mesh.cells[0][1])))


def ragged_ball(seed, rounds=4):
    mesh, random = ball(rounds, seed=seed), np.random.default_rng(seed)
    nearest = np.linalg.norm(centres_of(mesh)[:, None] - ball(0).points[:4], axis=2).min(axis=1)
    return without(mesh, nearest < 0.4 + random.normal(0, 0.07, len(nearest)))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_ragged_holes_that_touch_are_closed_smoothly(seed):
    mesh = ragged_ball(seed).through("{op = 'islands', largest = 1}")
    assert np.bincount(rim_of(mesh.of(TRIANGLE)).ravel()).max() > 2
    result = mesh.through(FILL)
    triangles, old = result.of(TRIANGLE), len(mesh.cells)
    assert (result.cells[:old], result.points[: len(mesh.points)].tobytes()) == (
        mesh.cells,
        mesh.points.tobytes(),
    )
    assert topology_of(triangles) == topology_of(ball(1).of(TRIANGLE))
    assert is_consistent(triangles)
    assert (measured()["left_holes"], measured()["added_cells"], warnings()) == (
        0,
        len(triangles) - old,
        [],
    )
    assert not crossing_pairs(result)
    assert np.abs(np.linalg.norm(result.points, axis=1) - 1).max() < 0.02
    normals = normals_of(result.points, triangles)
    assert (
        (normals * centres_of(result)).sum(axis=1) > 0.9 * np.linalg.norm(normals, axis=1)
    ).all()
    new, around = (
        lengths_of(result.points, sides_of(t, 2)).mean() for t in (triangles[old:], triangles[:old])
    )
    assert new == pytest.approx(around, rel=0.15)


def test_scraps_unoriented_faces_and_split_pinches_end_closed_too():
    mesh, random = ball(4), np.random.default_rng(1)
    mesh = without(mesh, random.random(len(mesh.cells)) < 0.25)
    mesh.cells = [(kind, ids[:: random.choice([1, -1])]) for kind, ids in mesh.cells]
    assert set(sides_of(mesh.through(FILL).of(TRIANGLE), 2).values()) == {2}
    assert measured()["left_holes"] == 0

    sheet = grid(8, QUAD)
    sheet = without(sheet, np.isin(np.arange(49), [16, 24]))
    pinch = np.flatnonzero(np.isclose(sheet.points, [3 / 7, 3 / 7, 0]).all(axis=1))[0]
    cell = next(ids for _, ids in sheet.cells if pinch in ids)
    cell[cell.index(pinch)] = len(sheet.points)
    sheet.points = np.r_[sheet.points, sheet.points[[pinch]]]
    sheet.through(FILL)
    assert [measured()[key] for key in ("merged_points", "filled_holes", "left_holes")] == [1, 2, 1]


def test_a_long_rim_gets_a_round_cap():
    angles = np.linspace(0, 2 * np.pi, 601)[:-1]
    rows = [
        np.c_[np.cos(angles) * np.cos(at), np.sin(angles) * np.cos(at), np.sin(at) + 0 * angles]
        for at in (0.79, 0.8)
    ]
    low = np.arange(600)
    band = np.c_[low, np.roll(low, -1), np.roll(low, -1) + 600, low + 600]
    fan = np.c_[np.roll(low, -1), low, 1200 + 0 * low]
    mesh = together(uniform(np.r_[rows[0], rows[1], [[0, 0, -1]]], QUAD, band))
    mesh.cells += [(TRIANGLE, ids) for ids in fan.tolist()]
    run_job(
        mesh.store(),
        stages=f"{FILL}, {{op = 'validate', closed = true, manifold = true, no_intersections = true}}",
        ranks=2,
    )
    assert np.abs(np.linalg.norm(load()[0], axis=1) - 1).max() < 0.01


def test_max_edges_leaves_the_longer_holes_and_counts_them():
    mesh = grid(21)
    x, y, _ = centres_of(mesh).T
    mesh = without(
        mesh,
        (np.maximum(abs(x - 0.3), abs(y - 0.3)) < 0.2)
        | (np.maximum(abs(x - 0.8), abs(y - 0.8)) < 0.1),
    )
    for limit, filled, left, rim in ((15, 0, 3, 128), (16, 1, 2, 112), (1000, 2, 1, 80)):
        result = mesh.through(f"{{op = 'fill_holes', max_edges = {limit}}}")
        assert (
            measured()["filled_holes"],
            measured()["left_holes"],
            len(rim_of(result.of(TRIANGLE))),
        ) == (filled, left, rim)
    assert not result.points[:, 2].any()
    assert (normals_of(result.points, result.of(TRIANGLE))[:, 2] > 0).all()


def test_fields_are_filled_in_by_their_rules():
    mesh = grid(21)
    mesh = without(mesh, np.abs(centres_of(mesh)[:, :2] - 0.5).max(axis=1) < 0.25)
    x, y, _ = mesh.points.T
    verts, cells = len(x), len(mesh.cells)
    mesh.on_points = {
        "heat": 3 * x - y,
        "side": np.where(x < 0.5, 1, 2),
        "load": 1 + x,
        "wall": np.full(verts, 7),
        "inlet": 5 * (x < 0.4),
        "number": np.arange(verts),
    }
    mesh.on_cells = {
        "material": np.where(centres_of(mesh)[:, 1] < 0.5, 10, 20),
        "mass": np.ones(cells),
    }
    rules = "{load = 'amount', mass = 'amount', wall = 'marker', inlet = 'marker', number = 'id'}"
    result = mesh.through(FILL, input_field_rules=rules)
    x, y, _ = result.points.T
    fields = result.on_points
    assert np.allclose(fields["heat"], 3 * x - y, atol=1e-12)
    assert (fields["side"] == np.where(x < 0.5, 1, 2))[np.abs(x - 0.5) > 0.05].all()
    assert (fields["wall"] == 7).all()
    assert not fields["inlet"][verts:].any() and not fields["load"][verts:].any()
    assert len(set(fields["number"])) == len(x) > verts
    y = centres_of(result)[:, 1]
    assert (result.on_cells["material"] == np.where(y < 0.5, 10, 20))[np.abs(y - 0.5) > 0.05].all()
    assert (
        result.on_cells["mass"].sum() == pytest.approx(cells) and result.on_cells["mass"].min() > 0
    )


def test_a_cap_joins_the_sets_round_it():
    mesh = ball(2)
    mesh = without(mesh, np.abs(centres_of(mesh)[:, 2]) > 0.75)
    is_upper = centres_of(mesh)[:, 2] > 0
    upper, north = (
        listed("upper", "Cell", np.flatnonzero(is_upper)),
        listed("north", "Node", np.flatnonzero(mesh.points[:, 2] > 0)),
    )
    convert(
        xdmf.document(xdmf_grid("mesh", mesh.points, mesh.of(TRIANGLE), upper, north)), stages=FILL
    )
    result = Mesh(*load())
    assert len(result.points) > len(mesh.points)
    assert np.array_equal(result.on_cells["upper"] != 0, centres_of(result)[:, 2] > 0)
    assert np.array_equal(result.on_points["north"] != 0, result.points[:, 2] > 0)


def test_seams_are_no_holes_and_a_volume_is_refused():
    whole = ball(2)
    upper = centres_of(whole)[:, 2] > 0
    mesh = together(without(whole, upper), without(whole, ~upper))
    assert mesh.through(FILL).cells == mesh.cells
    assert measured()["left_holes"] == 2
    assert "weld" in warnings()[0]
    assert "surface" in refusal(Mesh(np.eye(4, 3), [(10, [0, 1, 2, 3])]).store(), stages=FILL)


def test_a_fin_is_dropped_and_named():
    whole = ball(2)
    triangles = whole.of(TRIANGLE)
    fin = [[*triangles[5, :2], len(whole.points)]]
    points = np.r_[whole.points, [1.3 * whole.points[triangles[5, 0]]]]
    result = uniform(points, TRIANGLE, np.r_[fin, triangles]).through(FILL)
    assert np.array_equal(result.of(TRIANGLE), triangles) and measured()["dropped_fins"] == 1
    assert "1 fins" in str(warnings())
