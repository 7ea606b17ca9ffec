"""`adapt` keeps what a solver's model means."""

from pathlib import Path

import fits
import models
import numpy as np
import pytest
from launch import with_fault
from meshes import LINE, QUAD, TET, TRIANGLE, VERTEX, WEDGE, measured
from models import KINDS, as_mesh, box, is_matched, lattice, measures, members, result, simplices
from periodic_block import RULES
from solids import block
from test_adapt import adapt
from tools import meshpipe, report, run_job, warnings


def corners_of(mesh, kind):
    """Its cells of one kind, by their corners' positions."""
    return {mesh.points[ids].tobytes() for ids in mesh.of(kind)}


def on_wedges(n=6, layers=2):
    """Tets on a floor of wedges, with tagged quads, a line and a vertex cell on those."""
    mesh = box(3, n, 0.2)
    floor = models.sides_at(mesh.points, mesh.of(TET), 2, 0)
    used, upper = np.unique(floor), np.arange(len(mesh.points))
    for layer in range(1, layers + 1):
        lower = np.zeros_like(upper)
        lower[used] = len(mesh.points) + np.arange(len(used))
        mesh.points = np.r_[mesh.points, mesh.points[used] - [0, 0, 0.01 * layer]]
        mesh.cells += [(WEDGE, ids) for ids in np.c_[upper[floor], lower[floor]].tolist()]
        upper = lower
    last = mesh.cells[-1][1]
    mesh.cells += [
        (QUAD, [last[0], last[1], last[4], last[3]]),
        (LINE, last[3:5]),
        (VERTEX, last[:1]),
    ]
    mesh.on_cells["serial"] = np.arange(len(mesh.cells), dtype="f4")
    return mesh


@pytest.mark.parametrize("size", [0.08, 0.4])
def test_other_cells_are_frozen_and_the_tets_round_them_adapt(size):
    mesh = on_wedges()
    after = mesh.through(f"{{op = 'adapt', size = {size}}}")
    for kind in (WEDGE, QUAD, LINE, VERTEX):
        assert corners_of(after, kind) == corners_of(mesh, kind)
    assert np.array_equal(
        *(m.on_cells["serial"][[k == WEDGE for k, _ in m.cells]] for m in (after, mesh))
    )
    floor = models.sides_at(after.points, after.of(TET), 2, 0)
    tops = {frozenset(ids[:3]) for ids in after.of(WEDGE) if after.points[ids[0], 2] == 0}
    assert set(map(frozenset, floor)) == tops
    fits.assert_valid(after.points, after.of(TET), mesh.of(TET))
    assert len(after.of(TET)) == pytest.approx(8.5 / size**3, rel=0.3 if size < 0.1 else 2)


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_fixed_boundary_keeps_its_sides(dimension):
    mesh, kind = box(dimension, 5, 0.2), KINDS[dimension + 1]
    after = mesh.through("{op = 'adapt', size = 0.1, boundary = 'fixed'}")
    sides = [
        {frozenset(map(tuple, side)) for side in m.points[fits.outer_sides(m.of(kind))]}
        for m in (mesh, after)
    ]
    assert sides[0] == sides[1] and len(after.cells) > 2 * len(mesh.cells)


def test_weight_0_and_fixed_sets_stay():
    mesh = box(3, 6, 0.2)
    mesh.on_points["w"] = np.where(mesh.points[:, 0] <= 0.5, 0, 0.5)
    held = as_mesh(mesh.points, mesh.of(TET)[(mesh.on_points["w"][mesh.of(TET)] == 0).all(1)])
    after = mesh.through("{op = 'adapt', size = 0.09, weight = 'w'}")
    assert corners_of(held, TET) < corners_of(after, TET) and len(after.cells) > 3000

    source = models.write_model(3, 4)
    run_job(source, "before.hdf", ranks=1)
    run_job(source, stages="{op = 'adapt', size = 0.1, fixed = ['material_1', 'ends_4']}")
    for name in ("material_1", "ends_4"):
        old, new = (
            {m.points[ids].tobytes() for ids in members(m, name)}
            for m in (result("before.hdf"), result())
        )
        assert old == new
    assert len(members(result(), "material_2")) > 2000


def test_mending_leaves_a_boundary_layer_of_tets():
    mesh = box(3, 8)
    mesh.points[:, 2] = np.interp(mesh.points[:, 2], [0, 0.375, 1], [0, 0.003, 0.7])
    layer = as_mesh(mesh.points, mesh.of(TET)[(mesh.points[mesh.of(TET), 2] <= 0.003).all(1)])
    assert corners_of(layer, TET) <= corners_of(adapt(mesh), TET)
    after = result()
    assert measured()["frozen_cells"] >= len(layer.cells) and "are frozen" in warnings()[0]
    qualities = fits.mean_ratios(after.points, after.of(TET))
    assert measured()["least_quality"] == pytest.approx(qualities.min())
    assert measured()["mean_quality"] == pytest.approx(qualities.mean())
    assert len(adapt(mesh, "cells = 9000").cells) == pytest.approx(9000, rel=0.1)


@pytest.mark.parametrize("number", ["i4", "f8"])
def test_a_field_of_materials_that_is_not_named_gets_a_warning(number):
    mesh = block(TRIANGLE, 0.2)
    mesh.on_cells = {
        "material": mesh.on_cells["material"].astype(number),
        "smooth": np.arange(len(mesh.cells)) / 7,
    }
    adapt(mesh, "size = 0.1")
    assert len(warnings()) == 1 and "material" in warnings()[0] and "regions" in warnings()[0]
    adapt(mesh, "size = 0.1, regions = 'material'")
    assert warnings() == []


@pytest.mark.parametrize(("dimension", "size"), [(2, 0.03), (2, 0.3), (3, 0.1), (3, 0.35)])
def test_fields_follow_their_rules(dimension, size):
    mesh, kind = box(dimension, 6, 0.2), KINDS[dimension + 1]
    x, y, _ = mesh.points.T
    cells = mesh.of(kind)
    volumes, is_left = measures(mesh.points, cells), x[cells].mean(1) < 0.5
    wall = models.sides_at(mesh.points, cells, 1, 0)
    pressure = np.bincount(wall.ravel(), np.repeat(measures(mesh.points, wall), dimension), len(x))
    tip = np.abs(mesh.points - 0.5 * (np.arange(3) < dimension)).sum(1).argmin()
    mesh.on_points = {
        "pressure": pressure / dimension,
        "force": np.outer(np.arange(len(x)) == tip, [0, -2.5]),
        "colour": np.rint(255 * mesh.points).astype("u1"),
        "zone": (x > 0.5).astype("i2") * 100,
        "gappy": np.where(x < 0.3, np.nan, y),
    }
    mesh.on_cells = {"rho": np.where(is_left, 7.0, 1.0), "mass": 3 * volumes, "step": 1.0 * is_left}
    rules = "{pressure = 'amount', force = 'amount', rho = 'density', mass = 'amount'}"
    after = mesh.through(f"{{op = 'adapt', size = {size}}}", input_field_rules=rules)

    points, cells, on_points = after.points, after.of(kind), after.on_points
    volumes, corners = measures(points, cells), points[cells, 0]
    np.testing.assert_allclose(after.on_cells["mass"], 3 * volumes, rtol=1e-9)
    rho = after.on_cells["rho"]
    assert rho @ volumes == pytest.approx(4, rel=1e-13)
    np.testing.assert_allclose(rho[corners.max(1) <= 0.5], 7, rtol=1e-9)
    np.testing.assert_allclose(rho[corners.min(1) >= 0.5], 1, rtol=1e-9)
    is_clear = np.abs(corners.mean(1) - 0.5) > 1e-9
    assert np.array_equal(after.on_cells["step"][is_clear], corners.mean(1)[is_clear] < 0.5)

    wall = models.sides_at(points, cells, 1, 0)
    lumped = np.bincount(wall.ravel(), np.repeat(measures(points, wall), dimension), len(points))
    np.testing.assert_allclose(on_points["pressure"], lumped / dimension, rtol=1e-7)
    loaded = on_points["force"].any(1)
    assert (points[loaded] == mesh.points[tip]).all() and on_points["force"][loaded].tolist() == [
        [0, -2.5]
    ]
    assert np.abs(on_points["colour"] - 255 * points).max() <= 1
    assert set(on_points["zone"]) == {0, 100}
    assert np.isnan(on_points["gappy"][points[:, 0] < 0.1]).all()
    np.testing.assert_allclose(
        *(v[points[:, 0] > 0.5] for v in (on_points["gappy"], points[:, 1])), atol=1e-12
    )


def test_totals_hold_where_walls_move():
    mesh = block(TET, 0.15)
    random = np.random.default_rng(1)
    mesh.on_cells |= {"mass": random.random(len(mesh.cells)), "rho": random.random(len(mesh.cells))}
    mesh.on_points["force"] = random.normal(size=len(mesh.points))
    stage = "{op = 'adapt', size = 0.3, max_distance = 0.03, regions = 'material'}"
    after = mesh.through(
        stage, input_field_rules="{mass = 'amount', rho = 'density', force = 'amount'}"
    )
    totals = [
        [
            m.on_cells["mass"].sum(),
            m.on_cells["rho"] @ measures(m.points, m.of(TET)),
            m.on_points["force"].sum(),
        ]
        for m in (mesh, after)
    ]
    assert totals[1] == pytest.approx(totals[0], rel=1e-11)


def test_vertices_that_stay_keep_their_values_and_original_ids():
    mesh = box(2, 12, 0.3)
    mesh.on_points["noise"] = np.random.default_rng(1).random(len(mesh.points))
    after = mesh.through(
        "{op = 'adapt', size = 0.05, boundary = 'fixed'}", output_original_ids="true"
    )
    origins = after.on_points["original_point_id"]
    stays = (origins >= 0) & (after.points == mesh.points[origins]).all(1)
    assert stays.sum() >= 48 and (origins < 0).any()
    assert np.array_equal(after.on_points["noise"][stays], mesh.on_points["noise"][origins[stays]])
    assert len(set(origins[origins >= 0])) == (origins >= 0).sum()


@pytest.mark.parametrize(("dimension", "size"), [(2, 0.04), (2, 0.3), (3, 0.09), (3, 0.3)])
def test_periodic_sides_adapt_together(dimension, size):
    mesh, kind = box(dimension, 6 if dimension == 3 else 10, 0.25), KINDS[dimension + 1]
    after = mesh.through(
        f"{{op = 'adapt', size = {size}}}", input_periodic=models.translations(dimension)
    )
    fits.assert_valid(after.points, after.of(kind), mesh.of(kind))
    models.assert_periodic(after.points, after.of(kind), dimension)
    side = models.sides_at(after.points, after.of(kind), 0, 0)
    assert fits.unit_share(after.points, side, np.full(len(after.points), size)) > 0.75
    assert warnings() == []


@pytest.mark.parametrize("inner", [0, 0.5])
def test_a_sector_adapts_with_its_axis_and_a_size_that_is_not_periodic(inner):
    straight, hexes = lattice(3, 4)
    radii, angles = inner + straight[:, 0], straight[:, 1] * np.pi / 3
    points = np.c_[radii * np.cos(angles), radii * np.sin(angles), straight[:, 2]]
    mesh = as_mesh(points, simplices(hexes), on_points={"h": 0.1 + 0.06 * straight[:, 1]})
    mesh = mesh.through("{op = 'weld', tolerance = 1e-9}")
    after = mesh.through("{op = 'adapt', size = 'h'}", input_periodic="[{rotate = 60}]")
    x, y, _ = after.points.T
    turned = after.points[np.abs(y - np.sqrt(3) * x) < 1e-9]
    back = np.c_[np.hypot(turned[:, 0], turned[:, 1]), 0 * turned[:, 0], turned[:, 2]]
    assert is_matched(after.points[np.abs(y) < 1e-9], back) and len(back) > 70
    fits.assert_valid(after.points, after.of(TET), mesh.of(TET))
    assert measured()["unit_edges"] > 0.9


def test_the_lips_of_a_fault_stay_together():
    points, quads = lattice(2, 8)
    cells = simplices(quads)
    on_fault = np.flatnonzero((points[:, 1] == 0.5) & (points[:, 0] < 0.6))
    twins = np.arange(len(points))
    twins[on_fault] = len(points) + np.arange(len(on_fault))
    is_above = points[cells, 1].mean(1) > 0.5
    cells[is_above] = twins[cells[is_above]]
    slip = np.r_[np.zeros(len(points)), np.ones(len(on_fault))]
    mesh = as_mesh(np.r_[points, points[on_fault]], cells, on_points={"slip": slip})
    after = mesh.through("{op = 'adapt', size = 0.06}")
    lips = (after.points[:, 1] == 0.5) & (after.points[:, 0] <= 0.5)
    assert sorted(after.on_points["slip"][lips]) == [0] * 5 + [1] * 5
    x, y, _ = after.points.T
    assert not ((y == 0.5) & (x > 0.5) & (x < 0.625)).any()


@pytest.mark.parametrize("key", ["size = 'h'", "metric = 'm'"])
def test_periodic_sides_take_the_finer_of_their_sizes(key):
    mesh = box(2, 10)
    sizes = 0.02 + 0.1 * mesh.points[:, 1]
    mesh.on_points = {"h": sizes, "m": np.outer(sizes**-2, [1, 1, 0, 0, 0, 0])}
    after = mesh.through(f"{{op = 'adapt', {key}}}", input_periodic="[{translate = [0, 1]}]")
    assert (after.points[:, 1] == 1).sum() == pytest.approx(50, rel=0.2)
    assert measured()["cycles"] < 30


@pytest.mark.parametrize("chance", [2, 4, 7, 10])
def test_a_checkpoint_between_cycles_changes_nothing(chance):
    source = models.write_model(3, 4)
    keys = f"input.field_rules = {RULES}\ninput.periodic = [{{translate = [0, 1, 0]}}]\n"
    stages = "{op = 'refine', max_edge = 0.4}, {op = 'adapt', cells = 5000}"
    Path("job.toml").write_text(
        f"stage = [{stages}]\n{keys}input.path = '{source}'\noutput.path = 'out.hdf'"
    )
    meshpipe("job.toml", "--set=output.path=whole.hdf")
    with_fault(f"stop:{chance + 1}", "job.toml", ranks=2, exit_code=75)
    meshpipe("job.toml", "--resume", ranks=1 + chance % 3)
    assert report()["resumed_from"]["stage"] == 2
    assert Path("out.hdf").read_bytes() == Path("whole.hdf").read_bytes()
