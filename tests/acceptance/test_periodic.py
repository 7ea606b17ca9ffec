"""Periodic sides move, split and collapse together."""

import re

import models
import numpy as np
import pytest
from meshes import HEX, TET, TRIANGLE, measured
from models import KINDS, as_mesh, box, is_matched, lattice, shaken, simplices, translations
from tools import refusal, report, warnings


def on_sides(points, dimension):
    return ((points[:, :dimension] == 0) | (points[:, :dimension] == 1)).any(1)


SLIDES = ["{op = 'smooth', boundary = 'slide'}", "{op = 'optimize', boundary = 'slide'}"]


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize(
    "stage", [*SLIDES, "{op = 'smooth', boundary = 'slide', method = 'sinc', max_move = 0.02}"]
)
def test_matching_vertices_move_together(dimension, stage):
    mesh = box(dimension, 6, 0.3)
    after = mesh.through(stage, input_periodic=translations(dimension))
    cells = after.of(KINDS[dimension + 1])
    models.assert_periodic(after.points, cells, dimension)
    moved = (after.points != mesh.points).any(1)[on_sides(mesh.points, dimension)]
    assert moved.sum() == len(moved) - 2**dimension
    assert models.signed_volumes(after.points, cells).min() > 0
    assert warnings() == []


def test_periodic_sides_are_mended_nearly_as_well_as_free_ones():
    mesh = box(3, 6, 0.3)
    mesh.through(SLIDES[1])
    free = measured()["least"]
    mesh.through(SLIDES[1], input_periodic=translations(3))
    assert measured()["least"] > 0.85 * free


@pytest.mark.parametrize("stage", [*SLIDES, "{op = 'refine', size = 'size'}"])
def test_undeclared_sides_that_stop_matching_draw_a_warning(stage):
    mesh = box(3, 4, 0.3)
    mesh.on_points["size"] = np.where(mesh.points[:, 0] == 0, 0.15, 9)
    mesh.on_points["weight"] = (mesh.points[:, 0] > 0) / 2 + 0.5
    stage = stage.replace("'slide'", "'slide', weight = 'weight'")
    mesh.through(stage)
    assert any("input.periodic" in text for text in warnings())
    mesh.through("{op = 'smooth'}, {op = 'refine', levels = 1}")
    assert warnings() == []


@pytest.mark.parametrize("dimension", [2, 3])
def test_splits_in_one_corner_reach_the_opposite_sides(dimension):
    mesh = box(dimension, 4, 0.3)
    mesh.on_points["size"] = np.where(mesh.points.sum(1) == 0, 0.02, 9)
    after = mesh.through("{op = 'refine', size = 'size'}", input_periodic=translations(dimension))
    models.assert_periodic(after.points, after.of(KINDS[dimension + 1]), dimension)
    for corner in np.eye(3)[:dimension]:
        assert (np.linalg.norm(after.points - corner, axis=1) < 0.03).sum() >= dimension


@pytest.mark.parametrize("height", [0, 0.1])
def test_matching_edges_collapse_together(height):
    mesh = box(2, 40, 0.3)
    mesh.points[:, 2] = height * np.sin(2 * np.pi * (mesh.points[:, :2] % 1)).sum(1)
    after = mesh.through("{op = 'decimate', keep = 0.05}", input_periodic=translations(2))
    models.assert_periodic(after.points, after.of(TRIANGLE), 2)
    assert on_sides(after.points, 2).sum() < 0.45 * on_sides(mesh.points, 2).sum()
    assert measured()["stopped_by"] == "keep"


AXIS, CENTRE = np.array([1, 2, 2]) / 3, np.array([5, -1, 2])


def turned(points, degrees):
    angle, offsets = np.radians(degrees), points - CENTRE
    along = np.outer(offsets @ AXIS, AXIS)
    return (
        CENTRE + along + np.cos(angle) * (offsets - along) + np.sin(angle) * np.cross(AXIS, offsets)
    )


def sector(inner_radius):
    """A sixth of a ring round a slanted axis, or a quarter of a bar that reaches the axis."""
    n = 6
    straight, boxes = lattice(3, n)
    r, angle, z = shaken(straight, n).T
    x, y = (
        (inner_radius + r) * np.cos(angle * np.pi / 3),
        (inner_radius + r) * np.sin(angle * np.pi / 3),
    )
    if inner_radius == 0:
        x, y, z = np.c_[straight[:, :2] ** 1.3, straight[:, 2] ** 1.5].T
        inside = (straight % 1 > 0).all(1)
        x[inside] += np.random.default_rng(1).uniform(-0.02, 0.02, inside.sum())
    first = np.array([2, 1, -2]) / 3
    points = CENTRE + np.c_[x, y, z] @ [first, np.cross(AXIS, first), AXIS]
    return as_mesh(points, simplices(boxes)), first


@pytest.mark.parametrize(("inner_radius", "degrees"), [(1, 60), (0, 90)])
def test_sides_match_under_a_rotation_and_a_shift_along_its_axis(inner_radius, degrees):
    mesh, first = sector(inner_radius)
    maps = f"[{{rotate = {degrees}, axis = [1, 2, 2], center = [5, -1, 2]}}, {{translate = {AXIS.tolist()}}}]"
    stages = "{op = 'smooth', boundary = 'slide', keep_layers = false}, {op = 'refine', max_edge = 0.21}, "
    after = mesh.through(
        stages + "{op = 'optimize', boundary = 'slide', keep_layers = false}", input_periodic=maps
    )

    def side(points, normal, height=0):
        return np.abs((points - CENTRE) @ normal - height) < 1e-9

    across = np.cross(AXIS, first)
    start, end = (
        after.points[side(p, across)] for p in (after.points, turned(after.points, -degrees))
    )
    assert is_matched(turned(start, degrees), end, 1e-9)
    low, high = (after.points[side(after.points, AXIS, height)] for height in (0, 1))
    assert is_matched(low + AXIS, high, 1e-9)
    assert len(start) > 49
    moves = np.linalg.norm(after.points[: len(mesh.points)] - mesh.points, axis=1)
    assert (moves[side(mesh.points, across)] > 1e-3).sum() > 30
    assert models.signed_volumes(after.points, after.of(TET)).min() > 0


def test_a_vertex_that_is_held_holds_its_images():
    mesh = box(3, 4, 0.3)
    mesh.on_points["weight"] = (mesh.points[:, 0] > 0).astype("f8")
    for stage in SLIDES:
        after = mesh.through(
            stage.replace("}", ", weight = 'weight'}"), input_periodic="[{translate = [1, 0, 0]}]"
        )
        far = mesh.points[:, 0] == 1
        assert np.array_equal(after.points[far], mesh.points[far])


@pytest.mark.parametrize("nudge", [[0, 0.01, 0], [0.01, 0, 0], [0, 1e-4, 0]])
def test_a_vertex_without_an_image_is_named(nudge):
    points, hexes = lattice(3, 4)
    points[[64]] += nudge
    message = refusal(as_mesh(points, hexes, HEX).store(), input_periodic=translations(3))
    assert re.search(r"input.periodic.1 says: vertex (60|64) ", message)


def test_rounding_is_no_mismatch():
    mesh = box(3, 4, 0.3)
    mesh.points = (mesh.points * 0.7 + 30).astype("f4")
    after = mesh.through(SLIDES[0], input_periodic="[{translate = [0.7, 0, 0]}]")
    low, high = (
        after.points[after.points[:, 0] == x] for x in (mesh.points.min(), mesh.points.max())
    )
    assert is_matched(np.add(low, [0.7, 0, 0]), high, 1e-5)
    assert report()["stages"][0]["largest_move"] > 0.01


@pytest.mark.parametrize(
    ("maps", "cause"),
    [
        ("[{translate = [2, 0, 0]}]", "takes no side of the mesh onto another: vertex 0"),
        ("[{translate = [0.75, 0, 0]}]", "takes no side of the mesh onto another"),
        ("[{translate = [0, 0, 0]}]", "must not be zero"),
        ("[{translate = [1]}]", "three numbers"),
        ("[{translate = [1, 0, 0], rotate = 5}]", "either translate"),
        ("[{translat = [1, 0, 0]}]", "translate"),
        ("[{rotate = 90}, {translate = [1, 0, 0]}]", "along its axis"),
        ("[{rotate = 90}, {rotate = 90, axis = [1, 0, 0]}]", "one axis"),
    ],
)
def test_wrong_maps_are_refused(maps, cause):
    assert cause in refusal(as_mesh(*lattice(3, 4), HEX).store(), input_periodic=maps)


def test_a_threshold_that_drops_one_side_says_so():
    mesh = box(2, 4, 0.3)
    mesh.on_points["x"] = mesh.points[:, 0]
    mesh.through(
        "{op = 'threshold', field = 'x', max = 0.5}", input_periodic="[{translate = [1, 0]}]"
    )
    assert warnings() == ["threshold drops an image of 5 vertices on the sides of input.periodic"]


@pytest.mark.parametrize("seed", range(4))
def test_edges_that_are_images_in_one_face_split_alike_at_both_ends(seed):
    corners = np.array([[0, 0, 0], [1, 0, 0], [3**0.5 / 2, 0.5, 0]])
    points = np.concatenate([np.add(corners, [0, 0, z]) for z in (0, 0.5, 1)])
    order = np.random.default_rng(seed).permutation(9)
    tets = np.argsort(order)[np.arange(6)[:, None] + np.arange(4)]
    after = as_mesh(points[order], tets).through(
        "{op = 'refine', max_edge = 0.4}", input_periodic="[{rotate = 30}, {translate = [0, 0, 1]}]"
    )
    low, high = (
        after.points[models.sides_at(after.points, after.of(TET), 2, z)].mean(1) for z in (0, 1)
    )
    assert is_matched(np.add(low, [0, 0, 1]), high)


def test_a_period_that_is_too_short_does_not_tear_the_sides_in_silence():
    points, hexes = lattice(3, 4)
    is_inside = (points % 1 > 0).all(1)
    points[is_inside] = shaken(points, 4)[is_inside]
    as_mesh(points, simplices(hexes)).through(
        SLIDES[1], input_periodic="[{translate = [0.5, 0, 0]}]"
    )
    assert "check the length" in warnings()[0]


def test_threshold_warns_of_undeclared_sides():
    mesh = box(2, 4, 0.3)
    mesh.on_cells["kept"] = (np.arange(32) > 1).astype("i4")
    mesh.through("{op = 'threshold', field = 'kept', min = 1}")
    assert "across x, y matched before threshold" in warnings()[0]
