"""`adapt` follows sizes and metrics, keeps shapes, and always ends with a valid mesh."""

import os
from pathlib import Path

import fits
import models
import numpy as np
import pytest
from fits import angles_of, assert_valid, mean_ratios, outer_sides, unit_share
from meshes import HEX, QUAD, TET, TRIANGLE, Mesh, generated, measured, uniform
from models import KINDS, as_mesh, box, lattice, measures, signed_volumes
from solids import block, jacobians, material_volumes, noise_for, wall_gaps
from surfaces import distances, read_surface
from tools import load, meshpipe, refusal, run_job, warnings


def adapt(mesh, keys="", ranks=1):
    run_job(mesh.store(), stages=f"{{op = 'adapt'{', ' * bool(keys)}{keys}}}", ranks=ranks)
    return Mesh(*load())


def own_warnings():
    """A lattice's sides match by chance."""
    return [text for text in warnings() if "opposite sides" not in text]


def random_metric(dimension, random):
    """Its axes are fixed and its sizes linear, so that it is the same on any mesh."""
    axes = np.eye(3)
    axes[:dimension, :dimension] = np.linalg.qr(random.normal(size=(dimension, dimension)))[0]
    middle = (0.15 if dimension == 3 else 0.04) * random.permutation([0.3, 1, 2.5])
    slopes = random.uniform(-0.55, 0.55, (3, 3))

    def metric(points):
        sizes = middle * (1 + (points - 0.5) @ slopes)
        sizes[:, dimension:] = 1
        return axes / sizes[:, None] ** 2 @ axes.T

    return metric


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("seed", range(int(os.environ.get("MESHPIPE_TEST_METRICS", "3"))))
def test_a_random_metric_on_a_random_mesh(dimension, seed):
    random = np.random.default_rng([dimension, seed])
    n = 2 * random.integers(1, 7 if dimension == 3 else 30)
    mesh, metric = box(dimension, n, 0.2, seed), random_metric(dimension, random)
    cells, slope = mesh.of(KINDS[dimension + 1]), random.normal(size=(3, 2))
    tensors = metric(mesh.points).reshape(-1, 9)
    mesh.on_points = {"m": tensors if seed % 2 else tensors[:, [0, 4, 8, 1, 5, 2]]}
    mesh.on_points["linear"] = mesh.points @ slope
    mesh.on_cells["material"] = (mesh.points[cells, 0].mean(1) > 0.5).astype("i1")
    after = mesh.through("{op = 'adapt', metric = 'm', regions = 'material'}")

    points, new = after.points, after.of(KINDS[dimension + 1])
    assert_valid(points, new, cells)
    volumes = np.bincount(after.on_cells["material"], measures(points, new))
    assert volumes == pytest.approx([0.5, 0.5], rel=1e-13)
    assert measures(points, outer_sides(new)).sum() == pytest.approx(2 * dimension, rel=1e-12)
    assert np.array_equal(after.on_cells["material"], points[new, 0].mean(1) > 0.5)
    np.testing.assert_allclose(after.on_points["linear"], points @ slope, atol=1e-12)

    unit, qualities = (
        unit_share(points, new, metric(points)),
        mean_ratios(points, new, metric(points)),
    )
    # The box's own corners and creases may be very sharp in the metric.
    is_inner = ~(np.isin(points[:, :dimension], [0, 1]).any(1) | (points[:, 0] == 0.5))[new].any(1)
    assert unit > 0.9 and qualities[is_inner].min(initial=1) > 0.5 and qualities.mean() > 0.75
    figures = measured()
    assert figures["unit_edges"] == pytest.approx(unit, abs=1e-3)
    assert figures["least_quality"] == pytest.approx(qualities.min(), rel=1e-6)
    assert figures["mean_quality"] == pytest.approx(qualities.mean(), rel=1e-6)
    assert (figures["distance"], own_warnings()) == (0, [])


def test_mending_removes_the_slivers_that_moves_cannot():
    mesh = block(TET, 0.12)
    mesh.points += noise_for(mesh.points, 0.008)
    assert jacobians(mesh).min() < 0.2
    after = adapt(mesh, "regions = 'material'", ranks=2)
    assert_valid(after.points, after.of(TET), mesh.of(TET))
    assert jacobians(after).min() > 0.35 and angles_of(after.points, after.of(TET)).min() > 20
    assert len(after.cells) == pytest.approx(len(mesh.cells), rel=0.2)


@pytest.mark.parametrize(("kind", "fine", "size"), [(TET, 0.1, 0.25), (TRIANGLE, 0.02, 0.2)])
def test_curved_walls_stay_within_max_distance(kind, fine, size):
    mesh = block(kind, fine)
    after = mesh.through(
        f"{{op = 'adapt', size = {size}, max_distance = 0.012, regions = 'material'}}"
    )
    cells = after.of(kind)
    if kind == TRIANGLE:  # The disks' triangles may face down.
        cells = np.where(signed_volumes(after.points, cells)[:, None] > 0, cells, cells[:, ::-1])
    assert len(cells) < len(mesh.cells) / 4
    walls = after.points[outer_sides(cells)]
    assert wall_gaps(walls.mean(1)).min(0).max() < 0.012 + fine**2 / (6 * 0.25)
    assert wall_gaps(walls[:, 0]).min(0).max() < fine**2 / (4 * 0.25)
    assert 0.002 < measured()["distance"] <= 0.012
    assert fits.euler_number(cells) == 0
    if kind == TET:
        assert material_volumes(after) == pytest.approx(material_volumes(mesh), rel=0.03)


@pytest.mark.parametrize("size", [0.04, 0.12, 3])
def test_a_surface_gets_even_triangles_near_its_own(size):
    mesh = generated("torus", 6000, "--noise", "0").through("{op = 'decimate', keep = 0.5}")
    after = mesh.through(
        f"{{op = 'adapt', size = {size}, max_distance = 0.01, feature_angle = 180}}"
    )
    triangles = after.of(TRIANGLE)
    assert len(outer_sides(triangles)) == fits.euler_number(triangles) == 0
    assert distances(read_surface("in.hdf"), read_surface("out.hdf"))[1] < 0.011
    if size < 1:
        assert np.mean(np.bincount(triangles.ravel()) == 6) > 0.7
        assert np.mean(angles_of(after.points, triangles) < 30) < 0.001


@pytest.mark.parametrize("shape", ["torus", "tets"])
def test_no_distance_and_size_pinch_a_body(shape):
    mesh = generated(shape, 600, "--noise", "0.2")
    if shape == "tets":
        mesh.points /= np.linalg.norm(mesh.points - 0.5, axis=1, keepdims=True) ** 0.2
    after = mesh.through("{op = 'adapt', size = 50, max_distance = 5, feature_angle = 180}")
    kind = TET if shape == "tets" else TRIANGLE
    assert 0 < len(after.cells) < len(mesh.cells) / 10
    assert fits.euler_number(after.of(kind)) == fits.euler_number(mesh.of(kind))
    skin = outer_sides(after.of(kind))
    assert fits.euler_number(skin) == 2 if kind == TET else len(skin) == 0


def test_creases_and_corners_stay():
    mesh = box(3, 7, 0.2).through("{op = 'surface'}")
    after = adapt(mesh, "size = 0.09")
    triangles = after.of(TRIANGLE)
    assert measures(after.points, triangles).sum() == pytest.approx(6, rel=1e-12)
    assert np.isin(after.points, [0, 1]).all(1).sum() == 8
    assert unit_share(after.points, triangles, np.full(len(after.points), 0.09)) > 0.98


@pytest.mark.parametrize(
    ("dimension", "keys"),
    [(3, ""), (3, "size = 1"), (3, "size = 'h'"), (3, "error = 'u'"), (2, "error = 'u'"), (2, "")],
)
@pytest.mark.parametrize("cells", [1500, 9000])
def test_cells_says_how_many(dimension, keys, cells):
    mesh = box(dimension, 9 if dimension == 3 else 45, 0.2)
    x, y, _ = mesh.points.T
    mesh.on_points = {"h": 1 + 5 * x, "u": np.tanh(8 * (x + y * y - 0.8))}
    after = adapt(mesh, ", ".join(filter(None, [keys, f"cells = {cells}"])))
    assert len(after.cells) == pytest.approx(cells, rel=0.1)
    assert own_warnings() == []


def lengths(mesh, kind=TRIANGLE):
    ends = mesh.points[fits.edges_of(mesh.of(kind))]
    return np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1), ends.mean(1)


def test_limits_and_gradation_shape_the_sizes():
    mesh = box(2, 40)
    radii = np.linalg.norm(mesh.points, axis=1)
    mesh.on_points["h"] = np.where(radii < 0.1, 1e-9, np.inf)
    mesh.on_points["m"] = np.where(radii < 0.1, 1e18, 1e-9)[:, None] * [1, 1, 0, 0, 0, 0]
    for key in ("size = 'h'", "metric = 'm'"):
        after = adapt(mesh, f"{key}, min_size = 0.01, max_size = 0.1, gradation = 1.2")
        wanted = np.clip(0.01 + 0.2 * (np.linalg.norm(after.points, axis=1) - 0.09), 0.01, 0.1)
        assert unit_share(after.points, after.of(TRIANGLE), wanted) > 0.9


def test_a_count_that_the_limits_forbid_gets_a_warning():
    adapt(box(2, 10), "cells = 5000, min_size = 0.1")
    assert "not 5000" in own_warnings()[0]


@pytest.mark.parametrize("op", ["adapt", "refine"])
def test_sizes_may_be_on_cells(op):
    mesh = box(2, 10)
    is_left = mesh.points[mesh.of(TRIANGLE), 0].mean(1) < 0.3
    mesh.on_cells["h"] = np.where(is_left, 0.02, 0.2)
    found, middles = lengths(mesh.through(f"{{op = '{op}', size = 'h'}}"))
    assert found[middles[:, 0] < 0.29].max() <= (0.02 if op == "refine" else 0.04)
    assert found[middles[:, 0] > 0.6].min() > 0.099


def test_error_stretches_cells_along_a_layer():
    mesh = box(2, 60)

    def front(points):
        return np.tanh(20 * (points[..., 1] - 0.3 - 0.4 * points[..., 0]))

    def error(of):
        corners = of.points[of.of(TRIANGLE)]
        gaps = front(corners.mean(1)) - front(corners).mean(1)
        return np.sqrt(gaps**2 @ signed_volumes(of.points, of.of(TRIANGLE)))

    mesh.on_points["u"] = front(mesh.points)
    assert error(adapt(mesh, "error = 'u', cells = 1800")) < error(box(2, 30)) / 10
    mesh.on_points["u"] = 3 + mesh.points[:, 0]
    found, _ = lengths(adapt(mesh, "error = 'u', cells = 500"))
    assert "is linear" in own_warnings()[0] and found.std() < 0.2 * found.mean()


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("hardship", ["noise", "needles", "point"])
def test_a_hard_metric_ends_with_a_valid_mesh(dimension, hardship):
    mesh, random = box(dimension, 3 if dimension == 3 else 8), np.random.default_rng(4)
    count = len(mesh.points)
    axes = np.linalg.qr(random.normal(size=(count, 3, 3)))[0]
    sizes = {
        "noise": 10 ** random.uniform(-1.8, 0.5, (count, 3)),
        "needles": np.tile([0.002, 20, 20], (count, 1)),
        "point": np.where(np.arange(count) == count // 2, 1e-7, 0.4)[:, None] * np.ones(3),
    }[hardship]
    mesh.on_points["m"] = (axes / sizes[:, None] ** 2 @ axes.mT).reshape(-1, 9)
    mesh.on_points["h"] = sizes[:, 0]
    after = adapt(
        mesh, "size = 'h', gradation = 1.5" if hardship == "point" else "metric = 'm', cells = 3000"
    )
    cells = after.of(KINDS[dimension + 1])
    assert_valid(after.points, cells, mesh.of(KINDS[dimension + 1]))
    assert measures(after.points, cells).sum() == pytest.approx(1, rel=1e-7)
    if hardship == "point":
        assert lengths(after, KINDS[dimension + 1])[0].min() < 1e-6


def test_a_boundary_layer_on_a_curved_wall_gets_the_cells_that_it_asks_for():
    mesh = block(TRIANGLE, 0.06)

    def metric(points):
        offsets = points - [1.5, 0.5, 0]
        radii = np.linalg.norm(offsets, axis=1)[:, None, None]
        across = offsets[:, :, None] * offsets[:, None] / radii**2
        sizes = np.minimum(0.003 + 0.3 * np.abs(radii - 0.25), 0.06)
        return across / sizes**2 + (np.eye(3) - across) / 0.06**2

    mesh.on_points["m"] = metric(mesh.points).reshape(-1, 9)
    after = adapt(mesh, "metric = 'm', regions = 'material'")
    assert unit_share(after.points, after.of(TRIANGLE), metric(after.points)) > 0.9
    assert len(after.cells) < 1.3 * len(mesh.cells)


def test_what_falls_short_is_said():
    mesh = block(TET, 0.15)
    adapt(mesh, "size = 0.6, max_distance = 0.3, feature_angle = 80, regions = 'material'")
    assert any("changed the mesh's volume by +" in text for text in warnings())
    needle = uniform([[0, 0, 0], [1, 0, 0], [1, 0.01, 0.0]], TRIANGLE, [[0, 1, 2]])
    adapt(needle, "size = 0.5")
    assert "as low as 0.0" in warnings()[0]


def test_a_fan_and_a_single_tet():
    turns = np.linspace(0, 2 * np.pi, 3000, endpoint=False)
    rim = np.c_[np.cos(turns), np.sin(turns), 0 * turns]
    spokes = 1 + np.arange(len(rim))
    fan = uniform(np.r_[[[0, 0, 0]], rim], TRIANGLE, np.c_[0 * spokes, spokes, np.roll(spokes, -1)])
    after = fan.through("{op = 'adapt', size = 0.1}")
    assert mean_ratios(after.points, after.of(TRIANGLE)).min() > 0.5
    one = uniform(np.r_[np.zeros((1, 3)), np.eye(3)], TET, [[0, 1, 2, 3]])
    assert len(one.through("{op = 'adapt', size = 9}").cells) == 1
    after = one.through("{op = 'adapt', size = 0.15}")
    assert (
        measures(after.points, after.of(TET)).sum() == pytest.approx(1 / 6)
        and len(after.cells) > 200
    )


def test_float32_points_far_from_the_origin_stay_valid():
    mesh = box(3, 5, 0.2)
    turn = np.linalg.qr(np.random.default_rng(2).normal(size=(3, 3)))[0]
    mesh.points = (mesh.points @ (turn * np.linalg.det(turn)) + 3000).astype("f4")
    after = mesh.through("{op = 'adapt', size = 0.12}")
    assert after.points.dtype == "f4" and measured()["unit_edges"] > 0.9
    assert_valid(after.points.astype(float), after.of(TET), mesh.of(TET))


def test_mirrored_cells_are_no_obstacle():
    mesh = box(3, 4, 0.2)
    cells = mesh.of(TET)
    cells[::3, :2] = cells[::3, 1::-1]
    after = adapt(uniform(mesh.points, TET, cells), "size = 0.15")
    assert_valid(after.points, after.of(TET), mesh.of(TET))
    down = box(2, 6)
    after = adapt(uniform(down.points, TRIANGLE, down.of(TRIANGLE)[:, ::-1]), "size = 0.1")
    assert signed_volumes(after.points, after.of(TRIANGLE)).max() < 0


def spoilt(**on_points):
    mesh = box(3, 2)
    for name, (good, bad) in on_points.items():
        mesh.on_points[name] = np.tile(np.array(good, float), (27, 1)).squeeze()
        mesh.on_points[name][13] = bad
    return mesh


def inverted():
    mesh = box(3, 2)
    mesh.points[13] = [1.2, 0.5, 0.5]
    return mesh


UNIT = [1, 1, 1, 0, 0, 0]
REFUSALS = {
    "size = 'h'|nan at point 13": lambda: spoilt(h=(1, np.nan)),
    "size = 'h'|-1 at point 13": lambda: spoilt(h=(1, -1)),
    "metric = 'm'|positive definite at point 13": lambda: spoilt(m=(UNIT, [1, 1, 1, 2, 0, 0])),
    "metric = 'm'|definite at point 13": lambda: spoilt(m=(UNIT, np.nan)),
    "metric = 'm'|symmetric": lambda: spoilt(m=(np.eye(3).ravel(), [1, 0.5, 0, 0, 1, 0, 0, 0, 1])),
    "metric = 'h'|6 or 9": lambda: spoilt(h=(1, 1)),
    "error = 'h', cells = 9|not finite at point 13": lambda: spoilt(h=(1, np.inf)),
    "error = 'h'|needs cells": lambda: spoilt(h=(1, 1)),
    "size = 1, metric = 'm'|only one of": lambda: spoilt(m=(UNIT, UNIT)),
    "size = 0|above 0": spoilt,
    "size = 'absent'|absent": spoilt,
    "min_size = 2, max_size = 1|not be above": spoilt,
    "size = 1e-5|set cells or min_size": spoilt,
    "cells = 1e14|more ranks": spoilt,
    'size = 1|inverted or flat; put a stage with op = "optimize"': inverted,
    "size = 1|only other solids": lambda: as_mesh(*lattice(3, 2), HEX),
    "size = 1|has none": lambda: as_mesh(*lattice(2, 2), QUAD),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_what_cannot_be_done_is_refused_with_its_cause(case):
    keys, words = case.split("|")
    assert words in refusal(REFUSALS[case]().store(), stages=f"{{op = 'adapt', {keys}}}")
    assert not Path("out.hdf").exists()


def test_size_takes_a_number_or_a_name_on_the_command_line():
    mesh = box(2, 4)
    mesh.on_points["h"] = np.full(25, 0.1)
    run_job(mesh.store(), stages="{op = 'adapt'}", ranks=1)
    for size in ("0.1", "h"):
        paths = ["--set=input.path=in.hdf", "--set=output.path=out.hdf"]
        meshpipe("job.toml", *paths, f"--set=stage.1.size={size}")
        assert len(models.result().cells) == pytest.approx(231, rel=0.15)
