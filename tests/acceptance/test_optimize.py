import numpy as np
import pytest
from meshes import HEX, PYRAMID, QUAD, TET, TRIANGLE, WEDGE, generated, grid, measured
from solids import block, jacobians, material_volumes, mirrored, noise_for, wall_gaps
from tools import refusal

SLIDING = "{op = 'optimize', boundary = 'slide', regions = 'material'}"


@pytest.mark.parametrize(
    ("kind", "noise", "inverted", "least"),
    [(TET, 0, 0, 0.25), (TET, 0.35, 200, 0.25), (HEX, 0.35, 200, 0.75)],
)
def test_gmsh_meshes_reach_their_targets(kind, noise, inverted, least):
    size = 0.075
    mesh = block(kind, size)
    volumes = material_volumes(mesh)
    mesh.points += noise_for(mesh.points, noise * size)
    before = jacobians(mesh)
    result = mesh.through(SLIDING)
    after = jacobians(result)

    assert (before <= 0).sum() >= inverted
    assert after.min() >= least
    assert measured()["least"] == pytest.approx(after.min())
    np.testing.assert_allclose(material_volumes(result), volumes, rtol=1e-6)
    on_walls = wall_gaps(mesh.points) < 1e-12
    assert (wall_gaps(result.points)[on_walls] < 1e-9).all()


@pytest.mark.parametrize("kind", [TET, HEX, WEDGE, PYRAMID, TRIANGLE, QUAD])
def test_every_type_untangles_even_if_mirrored_or_float32(kind):
    size = 0.08 if kind in (TRIANGLE, QUAD) else 0.17
    mesh = block(kind, size)
    as_meshed = jacobians(mesh).min()
    mesh.points = (mesh.points + noise_for(mesh.points, 0.55 * size)).astype("f4")
    assert (jacobians(mesh) <= 0).sum() > 5
    points = mirrored(mesh, 0.4).through("{op = 'optimize', regions = 'material'}").points
    assert jacobians(mesh, points).min() > 0.8 * as_meshed
    is_on_a_wall = wall_gaps(mesh.points).min(axis=0) < 1e-6
    assert (points[is_on_a_wall] == mesh.points[is_on_a_wall]).all()


@pytest.mark.parametrize("sweeps", [1, 2, 7])
def test_a_short_run_never_ends_worse(sweeps):
    mesh = block(TET, 0.2)
    for noise in (0, 0.1):
        mesh.points += noise_for(mesh.points, noise, seed=sweeps)
        before = jacobians(mesh)
        after = jacobians(mesh.through(f"{{op = 'optimize', sweeps = {sweeps}}}"))
        assert after.min() >= before.min() - 1e-12
        assert (after[before > 0] > 0).all()


@pytest.mark.parametrize("shape", ["hexes", "tets"])
def test_a_boundary_layer_stays_as_good_and_as_thin(shape):
    mesh = generated(shape, 15**3, "--noise", "0")
    layer = np.rint(14 * mesh.points[:, 0]).astype(int)
    radii = 2 - np.cumsum([0, *0.008 * 1.25 ** np.arange(14)])[layer]
    turn = mesh.points[:, 1]
    mesh.points = np.c_[radii * np.sin(turn), radii * np.cos(turn), 1.5 * mesh.points[:, 2]]
    before = jacobians(mesh)
    assert before.min() > (0.99 if shape == "hexes" else 0)
    kept = mesh.through("{op = 'optimize', boundary = 'slide'}")
    assert jacobians(kept).min() >= before.min() - 1e-12
    assert (kept.points[layer <= 5] == mesh.points[layer <= 5]).all()
    if shape == "tets":
        spoilt = mesh.through("{op = 'optimize', keep_layers = false}").points
        assert (2 - np.hypot(*spoilt[layer == 1, :2].T)).max() > 2 * 0.008


def test_weights_pin_and_curved_surfaces_are_refused():
    mesh = generated("tets", 500, "--noise", "0.3")
    mesh.on_points["w"] = (mesh.points[:, 0] > 0.5).astype("u1")
    moved = (mesh.through("{op = 'optimize', weight = 'w'}").points != mesh.points).any(axis=1)
    assert (moved[mesh.on_points["w"] == 0].sum(), moved.sum() > 50) == (0, True)
    assert "curved" in refusal(generated("torus", 99).store(), stages="{op = 'optimize'}")


def test_a_vertex_pushed_through_a_layer_comes_back():
    mesh = grid(5, QUAD)
    mesh.points[:, 1] *= 0.04
    mesh.points[12, 1] = 0.035
    assert jacobians(mesh.through("{op = 'optimize'}")).min() > 0.99


@pytest.mark.parametrize(("offset", "decimals"), [(4e6, 15), (0, 7)])
def test_oblique_walls_slide_despite_rounding(offset, decimals):
    mesh = generated("tets", 512, "--noise", "0.2")
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0]
    mesh.points = (mesh.points @ turn).round(decimals) + offset
    points = (mesh.through("{op = 'optimize', boundary = 'slide'}").points - offset) @ turn.T
    assert measured()["fixed_points"] == 8
    assert np.abs(points - 0.5).max() < 0.5 + 1e-6
