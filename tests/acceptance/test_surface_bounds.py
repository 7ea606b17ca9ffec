"""`max_error` and `distance`, judged by dense samples."""

import numpy as np
import pytest
from crossings import ball, noisy_voxels, spiky_ball, thin_shell, three_labels
from meshes import LINE, TRIANGLE, Mesh, grid, measured, uniform
from surfaces import distances_to, read_surface, triangles_of
from tools import load, run_job, warnings


def sampled_distance(source, target, steps=4):
    points, triangles = triangles_of(read_surface(source))
    weights = [(i, j, steps - i - j) for i in range(steps + 1) for j in range(steps + 1 - i)]
    samples = np.unique((np.array(weights) / steps @ points[triangles]).reshape(-1, 3), axis=0)
    return distances_to(read_surface(target), samples).max()


def gap(steps=4):
    return max(
        sampled_distance("in.hdf", "out.hdf", steps),
        sampled_distance("out.hdf", "in.hdf", 2 * steps),
    )


def wavy_disc(seed):
    """Its rim is curved, and half of its faces are listed the other way round."""
    mesh, random = grid(24), np.random.default_rng(seed)
    x, y = 2 * mesh.points.T[:2] - 1
    mesh.points = np.c_[
        x * np.sqrt(1 - y * y / 2.5), y * np.sqrt(1 - x * x / 2.5), 0.2 * np.sin(3 * x + seed * y)
    ]
    mesh.cells = [(kind, ids[:: random.choice([1, -1])]) for kind, ids in mesh.cells]
    return mesh


def junctions(_):
    return three_labels(14).through(
        "{op = 'smooth', boundary = 'free'}, {op = 'decimate', keep = 1}"
    )


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    ("make", "bound"),
    [
        (noisy_voxels, 0.3),
        (spiky_ball, 0.1),
        (thin_shell, 0.05),
        (wavy_disc, 0.02),
        (junctions, 0.3),
    ],
)
def test_max_error_holds_both_ways_and_is_not_timid(make, bound, seed):
    mesh = make(seed)
    result = mesh.through(f"{{op = 'decimate', max_error = {bound}, corner_angle = {seed * 60}}}")
    assert measured()["stopped_by"] == "max_error"
    assert 0.4 * bound < gap(3) <= measured()["error"] <= bound
    assert len(result.cells) < 0.85 * len(mesh.cells)


def test_max_error_keeps_about_as_many_triangles_as_keep_needs():
    run_job(
        ball(5, seed=1).store(),
        stages="{op = 'decimate', max_error = 0.01}, {op = 'distance'}",
        ranks=1,
    )
    cells, strayed = measured()["cells"], max(measured(1)["max"], measured(1)["max_back"])
    run_job(
        "in.hdf",
        stages=f"{{op = 'decimate', cells = {int(cells / 1.25)}}}, {{op = 'distance'}}",
        ranks=1,
    )
    assert max(measured(1)["max"], measured(1)["max_back"]) > strayed


def test_a_bound_of_zero_clears_a_plane():
    assert len(grid(12).through("{op = 'decimate', max_error = 0, min_angle = 0}").cells) == 2


@pytest.mark.parametrize(
    ("make", "stage"),
    [
        (lambda: ball(3), "op = 'decimate', cells = 30"),
        (lambda: spiky_ball(1, 2), "op = 'decimate', keep = 0.4"),
        (lambda: wavy_disc(1), "op = 'decimate', cells = 40, corner_angle = 180"),
        (lambda: ball(2), "op = 'adapt', size = 0.3, max_distance = 0.05, feature_angle = 180"),
    ],
)
def test_distance_is_between_the_surfaces(make, stage):
    stages = f"{{{stage}}}, {{op = 'distance'}}"
    run_job(make().store(), stages=stages, ranks=1)
    found = {key: measured(1)[key] for key in ("max", "max_back", "rms", "rms_back")}
    for key, way in (("max", ("out.hdf", "in.hdf")), ("max_back", ("in.hdf", "out.hdf"))):
        sampled = sampled_distance(
            *way, 7 if len(triangles_of(read_surface(way[0]))[1]) > 200 else 20
        )
        assert 0.95 * sampled < found[key] < 1.1 * sampled
    run_job("in.hdf", stages=stages, ranks=3)
    assert {key: measured(1)[key] for key in found} == found


def test_distance_sees_a_bore_that_has_become_a_triangle():
    def tube(sides):
        angles = np.repeat(2 * np.pi * np.arange(sides) / sides, 2)
        quads = (2 * np.arange(sides)[:, None] + [0, 2, 3, 1]) % (2 * sides)
        return uniform(np.c_[np.cos(angles), np.sin(angles), np.tile([0, 5], sides)], 9, quads)

    tube(60).store("round.hdf")
    run_job(tube(3).store(), stages="{op = 'distance', to = 'round.hdf', max = 0.1}", exit_code=3)
    assert measured()["max"] == pytest.approx(0.5, rel=0.05)
    assert load()[2]["distance"].max() < 1e-15


def test_distance_between_lines_and_between_equal_planes():
    corners = np.array([[0, 0, 0], [1, 1, 0], [3, 0, 0.0]])
    uniform(corners, LINE, [[0, 1], [1, 2]]).store("bent.hdf")
    run_job(Mesh(corners, [(LINE, [0, 2])]).store(), stages="{op = 'distance', to = 'bent.hdf'}")
    assert measured()["max"] == pytest.approx(3 / (2**0.5 + 5**0.5), rel=0.05)
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    for side, path in ((30, "fine.hdf"), (7, "in.hdf")):
        uniform(grid(side).points @ turn, TRIANGLE, grid(side).of(TRIANGLE)).store(path)
    run_job("in.hdf", stages="{op = 'distance', to = 'fine.hdf', max = 1e-14}")
    assert not warnings()


@pytest.mark.parametrize(
    ("make", "keys", "allowed"),
    [
        (
            lambda: three_labels(40).through("{op = 'smooth', iterations = 40, pass_band = 0.01}"),
            "keep = 0.03",
            0.6,
        ),
        (lambda: ball(4), "cells = 1", 0.04),
    ],
)
def test_a_count_that_cannot_be_reached_does_not_ruin_the_shape(make, keys, allowed):
    make().through(f"{{op = 'decimate', {keys}}}")
    assert "that would ruin the shape" in warnings()[0]
    assert gap(1) < allowed
