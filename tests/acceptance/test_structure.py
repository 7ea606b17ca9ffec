"""Layers, grading, faults and hanging nodes: what someone built on purpose, or should hear of."""

import models
import numpy as np
import pytest
from meshes import HEX, QUAD, TET, WEDGE, measured
from models import as_mesh, is_matched, lattice, shaken, simplices
from solids import jacobians
from tools import refusal, warnings

MOVERS = ["{op = 'smooth'}", "{op = 'optimize'}"]
SLIDERS = [stage.replace("}", ", boundary = 'slide'}") for stage in MOVERS]


def cut(points, hexes, kind):
    wedges = hexes[:, [0, 1, 2, 4, 5, 6, 0, 2, 3, 4, 6, 7]].reshape(-1, 6)
    return as_mesh(points, {HEX: hexes, WEDGE: wedges, TET: simplices(hexes)}[kind], kind)


@pytest.mark.parametrize("shear", [0, 1])
@pytest.mark.parametrize("kind", [HEX, WEDGE, TET])
def test_boundary_layers_stay(kind, shear):
    points, hexes = lattice(3, 8)
    points[:, :2] = np.tile(shaken(lattice(2, 8)[0], 8)[:, :2], (9, 1))
    points[:, 2] = np.expm1(6 * points[:, 2]) / np.expm1(6)
    points[:, 0] += shear * points[:, 2]
    mesh = cut(points, hexes, kind)
    for stage in MOVERS:
        after = mesh.through(stage)
        assert np.array_equal(after.points[: 6 * 81], points[: 6 * 81])
    assert (
        mesh.through("{op = 'smooth', keep_layers = false}").points[81:162, 2].max()
        > 1.2 * points[81, 2]
    )


def test_a_single_layer_stays_under_plain_cells():
    points, hexes = lattice(3, 8)
    points = shaken(points, 8, 0.2)
    points[81:162] = np.add(points[:81], [0, 0, 0.004])
    after = cut(points, hexes, TET).through(MOVERS[0])
    assert np.array_equal(after.points[:162], points[:162])
    assert (after.points[243:-81] != points[243:-81]).any(1).sum() > 200


@pytest.mark.parametrize("stage", SLIDERS)
@pytest.mark.parametrize(
    ("kind", "bump"), [(HEX, 0.15), (QUAD, 0.15), (TET, 0), (TET, 0.15), (WEDGE, 0.15)]
)
def test_the_grading_of_a_good_block_stays(stage, kind, bump):
    n = 24
    points, boxes = lattice(2 if kind == QUAD else 3, n)
    wall = bump * np.exp(-(((points[:, 0] - 0.5) / 0.2) ** 2))
    points[:, 1] = wall + (1 - wall) * (1.12 ** (n * points[:, 1]) - 1) / (1.12**n - 1)
    mesh = as_mesh(points, boxes, QUAD) if kind == QUAD else cut(points, boxes, kind)
    rows = mesh.through(stage).points.reshape(-1, n + 1, n + 1, 3)
    heights = np.linalg.norm(np.diff(rows, axis=1), axis=3)
    assert heights[:, 1:] / heights[:, :-1] == pytest.approx(1.12, abs=0.05)


@pytest.mark.parametrize("stage", MOVERS + SLIDERS)
@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("is_ring", [False, True])
def test_so_does_a_gentle_one_in_curved_or_sheared_simplices(stage, dimension, is_ring):
    n = 16
    points, boxes = lattice(dimension, n)
    x, height = points[:, 0].copy(), (1.05 ** (n * points[:, 1]) - 1) / (1.05**n - 1)
    ring = (1 + height) * [np.sin(x), np.cos(x)]
    points[:, 0], points[:, 1] = ring if is_ring else (x + 0.5 * height, height)
    rows = as_mesh(points, simplices(boxes)).through(stage).points.reshape(-1, n + 1, n + 1, 3)
    heights = np.linalg.norm(np.diff(rows, axis=1), axis=3)
    assert heights[:, 1:] / heights[:, :-1] == pytest.approx(1.05, abs=0.01)


@pytest.mark.parametrize("noise", [0.02, 0.1, 0.4])
@pytest.mark.parametrize("dimension", [2, 3])
def test_noise_is_not_taken_for_structure(dimension, noise):
    n = 40 if dimension == 2 else 10
    points, boxes = lattice(dimension, n)
    for cells, kind in ((boxes, models.kind_of(boxes)), (simplices(boxes), None)):
        as_mesh(shaken(points, n, noise), cells, kind).through("{op = 'optimize', sweeps = 0}")
        assert measured()["layer_points"] == 0


def test_min_quality_is_the_floor_of_the_guard():
    points, hexes = lattice(3, 6)
    points[:, 0] **= 3
    mesh = as_mesh(points, hexes, HEX)
    before = jacobians(mesh)
    stage = "{op = 'smooth', keep_layers = false,  min_quality = %g}"
    for floor in (0.1, 0.9):
        after = jacobians(mesh, mesh.through(stage % floor).points)
        assert np.all(after >= np.minimum(before, floor) - 1e-12)
        assert (after.min() < 0.9) == (floor < 0.9)
        assert after.min() < 0.99 * before.min()
    assert "guard is off" in refusal(
        mesh.store(), stages="{op = 'smooth', guard = false, min_quality = 0.1}"
    )


def faulted(kind, is_cohesive, gap=0):
    """A block that is split across z, and the vertices on the fault's two lips."""
    points, hexes = lattice(3, 4)
    points = shaken(points, 4)
    points[50:75, 2] = 0.5
    twins = np.r_[:50, 125:150, 75:125]
    points = np.r_[points, np.add(points[50:75], [0, 0, gap])]
    points[75:100, :2] = points[75:100, :2] ** 1.5
    mesh = cut(points, np.r_[hexes[:32], twins[hexes[32:]]], kind)
    if is_cohesive:
        mesh.cells += [(HEX, [*face, *twins[face]]) for face in hexes[16:32, 4:]]
    return mesh


@pytest.mark.parametrize("is_cohesive", [False, True])
@pytest.mark.parametrize("stage", [*MOVERS, *SLIDERS, "{op = 'smooth', boundary = 'free'}"])
def test_the_lips_of_a_fault_stay_together(stage, is_cohesive):
    mesh = faulted(HEX, is_cohesive)
    after = mesh.through(stage)
    assert np.array_equal(after.points[50:75], after.points[125:])
    assert measured()["largest_move"] > 0.01
    assert not any("inverted" in text for text in warnings())


@pytest.mark.parametrize(
    ("kind", "is_cohesive", "gap"), [(TET, False, 2e-16), (TET, False, 1e-6), (HEX, True, 1e-9)]
)
@pytest.mark.parametrize("stage", [MOVERS[0], *SLIDERS])
def test_lips_need_not_coincide_to_the_bit(stage, kind, is_cohesive, gap):
    mesh = faulted(kind, is_cohesive, gap)
    after = mesh.through(stage)
    lips = np.r_[50:75, 125:150]
    assert np.array_equal(after.points[lips], mesh.points[lips])
    assert measured()["largest_move"] > 0.01


@pytest.mark.parametrize("stage", MOVERS)
def test_cohesive_cells_keep_a_small_thickness(stage):
    points, hexes = lattice(3, 8)
    points = shaken(points, 8, 0.2)
    points[405:486] = np.add(points[324:405], [0, 0, 1e-3])
    after = cut(points, hexes, HEX).through(stage)
    assert np.array_equal(after.points[324:486], points[324:486])
    assert measured()["largest_move"] > 0.01


@pytest.mark.parametrize("gap", [0, 1e-9])
def test_the_lips_of_a_fault_split_together(gap):
    mesh = faulted(TET, False, gap)
    mesh.on_points["size"] = np.where(np.arange(150) == 62, 0.05, 9)
    after = mesh.through("{op = 'refine', size = 'size'}")
    tets = after.of(TET)
    is_above = after.points[tets, 2].mean(1) > 0.5
    lips = [
        after.points[models.sides_at(after.points.round(7), tets[side], 2, 0.5)].mean(1)
        for side in (is_above, ~is_above)
    ]
    assert is_matched(*lips, gap + 1e-11)
    assert len(lips[0]) > 50


@pytest.mark.parametrize("kind", [HEX, TET])
@pytest.mark.parametrize("ratio", [1, 2, 3])
def test_surface_warns_of_hanging_nodes(kind, ratio):
    (coarse, one), (fine, many) = lattice(3, 1), lattice(3, ratio)
    cut(np.r_[coarse, np.add(fine, [1, 0, 0])], np.r_[one, many + 8], kind).through(
        "{op = 'weld'}, {op = 'surface'}"
    )
    assert any("hanging nodes" in text for text in warnings()) == (ratio > 1)


def test_optimize_counts_the_cells_that_it_leaves_inverted():
    points, hexes = lattice(3, 3)
    points[0] = 0.5
    mesh = cut(points, hexes, TET)
    after = mesh.through("{op = 'optimize', sweeps = 0}")
    count = (models.signed_volumes(after.points, after.of(TET)) <= 0).sum()
    assert count > 0
    assert f"optimize leaves {count} cells inverted" in warnings()[0]
