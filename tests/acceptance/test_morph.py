"""morph, on boundary layers whose heights are known."""

import re

import models
import numpy as np
import pytest
from crossings import ball
from meshes import HEX, QUAD, TET, TRIANGLE, WEDGE, Mesh, measured, uniform
from solids import jacobians
from solver_files import store_with_sets
from tools import convert, load, refusal

FIRST = 0.004


def heights(count):
    """Layers that grow from FIRST until they fill 0 to 1."""
    growth = next(g for g in np.arange(1.05, 3, 0.001) if FIRST * (g**count - 1) / (g - 1) >= 1)
    tops = (growth ** np.arange(count + 1) - 1) / (growth - 1)
    return tops / tops[-1]


def round_a_body(kind):
    """Layers between a wall of radius 0.5 and one of 1.5. Returns the wall's rows too."""
    radii = 0.5 + heights(14)
    if kind == WEDGE:
        sphere = ball(2, seed=1)
        ring, faces = (
            sphere.points / np.linalg.norm(sphere.points, axis=1)[:, None],
            sphere.of(TRIANGLE),
        )
        cells = np.c_[faces, faces + len(ring)]
    else:
        angles, at = np.linspace(0, 2 * np.pi, 49)[:-1], np.arange(48)
        ring = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
        cells = np.c_[at, at + 48, np.roll(at, -1) + 48, np.roll(at, -1)]
        cells = cells if kind == QUAD else cells[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    cells = np.concatenate([cells + layer * len(ring) for layer in range(14)])
    mesh = uniform(np.concatenate([radius * ring for radius in radii]), kind, cells)
    store_with_sets(mesh, [("body", "nodes", 1, np.arange(len(mesh.points)) < len(ring))])
    return mesh, np.arange(len(ring))


def assert_sound(mesh, result):
    assert (jacobians(result) / jacobians(mesh)).min() > 0.3


@pytest.mark.parametrize("kind", [TRIANGLE, QUAD, WEDGE])
def test_a_body_moves_with_its_layers(kind):
    mesh, wall = round_a_body(kind)
    convert(
        "in.hdf",
        stages=f"{{op = 'morph', sets = 'body', rotate = 15, translate = [{30 * FIRST}, 0, 0]}}",
    )
    result, turn = Mesh(*load()), np.exp(1j * np.radians(15))
    old, new = (m.points[:, 0] + 1j * m.points[:, 1] for m in (mesh, result))
    assert new[wall] == pytest.approx(old[wall] * turn + 30 * FIRST)
    assert np.array_equal(result.points[-len(wall) :], mesh.points[-len(wall) :])
    assert (
        np.abs(new[wall + len(wall)] - new[wall] - turn * (old[wall + len(wall)] - old[wall])).max()
        < 0.02 * FIRST
    )
    assert_sound(mesh, result)


@pytest.mark.parametrize(("kind", "dtype"), [(HEX, "f8"), (TET, "f4")])
def test_a_bump_keeps_its_first_layer(kind, dtype):
    straight, hexes = models.lattice(3, 14)
    points = np.c_[straight[:, :2], heights(14)[np.rint(straight[:, 2] * 14).astype(int)]]
    mesh = uniform(points.astype(dtype), kind, hexes if kind == HEX else models.simplices(hexes))
    bump = 30 * FIRST * np.prod(np.sin(np.pi * points[:, :2]) ** 2, axis=1) * (points[:, 2] == 0)
    is_inner = ~np.isin(straight, [0, 1]).any(1)
    mesh.on_points["way"] = np.where(is_inner[:, None], np.nan, np.outer(bump, [0, 0, 1]))
    result = mesh.through("{op = 'morph', displacement = 'way'}")
    assert result.points[~is_inner] == pytest.approx(
        (points + mesh.on_points["way"])[~is_inner], abs=1e-7
    )
    wall, above = (np.flatnonzero(straight[:, 2] == z) for z in np.unique(straight[:, 2])[:2])
    edges = [np.linalg.norm(m.points[above] - m.points[wall], axis=1) for m in (mesh, result)]
    assert edges[1] == pytest.approx(edges[0], 0.1)
    assert_sound(mesh, result)


def test_a_move_that_cannot_be_made_says_how_much_can():
    round_a_body(QUAD)
    stage = "{{op = 'morph', sets = 'body', translate = [{}, 0, 0]}}"
    share = int(re.search(r"only (\d+)%", refusal("in.hdf", stages=stage.format(2)))[1]) / 100
    assert 0.3 < share < 0.5
    convert("in.hdf", stages=stage.format(2 * share - 0.1))
    assert jacobians(Mesh(*load())).min() > 0 and measured()["steps"] > 1


def test_a_block_inside_moves_rigidly():
    straight, hexes = models.lattice(3, 10)
    is_core = (np.abs(straight[hexes].mean(1) - 0.5) < 0.1).all(1)
    mesh = uniform(straight, HEX, hexes)
    store_with_sets(mesh, [("core", "cells", 1, is_core)])
    convert("in.hdf", stages="{op = 'morph', sets = 'core', translate = [0.15, 0, 0.05]}")
    result = Mesh(*load())
    assert result.points[hexes[is_core]] == pytest.approx(
        straight[hexes[is_core]] + [0.15, 0, 0.05]
    )
    assert_sound(mesh, result)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("sets = 'body'", "either displacement"),
        ("displacement = 'way', translate = [1, 0, 0]", "either displacement"),
        ("sets = 'wing', rotate = 3", "no set"),
        ("displacement = 'way'", "not finite"),
    ],
)
def test_morph_refuses(keys, words):
    mesh, _ = round_a_body(QUAD)
    mesh.on_points["way"] = mesh.points * np.nan
    source = store_with_sets(mesh, [("body", "nodes", 1, np.arange(len(mesh.points)) < 48)])
    assert words in refusal(source, stages=f"{{op = 'morph', {keys}}}")
