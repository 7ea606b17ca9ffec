import numpy as np
import pytest
from meshes import (
    HEX,
    LINE,
    PYRAMID,
    QUAD,
    TET,
    TRIANGLE,
    WEDGE,
    areas_of,
    generated,
    grid,
    measured,
    rim_of,
    sides_of,
    uniform,
)
from solids import block, jacobians, mirrored, noise_for, wall_gaps
from surfaces import apply, distances_to, read_surface
from tools import refusal, vtk_read
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkConstrainedSmoothingFilter


@pytest.mark.parametrize("kind", [TET, HEX, WEDGE, PYRAMID, TRIANGLE, QUAD])
@pytest.mark.parametrize(("noise", "share", "real"), [(0, 0, "f8"), (0.1, 0.5, "f4"), (0, 1, "f4")])
def test_the_guard_inverts_no_cell_and_makes_none_the_worst(kind, noise, share, real):
    mesh = block(kind, 0.2)
    mesh.points = (mesh.points + noise_for(mesh.points, noise)).astype(real)
    mesh.points[:, :2] = (
        mesh.points[:, :2] ** 2 / 2 + mesh.points[:, :2] / 8 if noise == 0 else mesh.points[:, :2]
    )
    before, listed = jacobians(mesh), mirrored(mesh, share)
    # Without noise the mesh is smoothly graded, which would be kept.
    stage = "{op = 'smooth', iterations = 60, boundary = 'free', keep_layers = "
    stage += "true" if noise else "false"
    unguarded = jacobians(mesh, listed.through(stage + ", guard = false}").points)
    points = listed.through(stage + "}").points
    after = jacobians(mesh, points)
    assert after.min() >= before.min() - 1e-12
    assert (after[before > 0] > 0).all()
    assert (points != mesh.points).any(axis=1).mean() > 0.5
    if unguarded.min() < before.min() or (unguarded[before > 0] <= 0).any():
        assert measured()["held_back"] > 0
    else:
        assert measured()["held_back"] == 0


def test_plain_laplace_inverts_gmshs_tets_and_the_guard_does_not():
    mesh = block(TET, 0.09)
    stage = "{op = 'smooth', regions = 'material'"
    assert jacobians(mesh.through(stage + ", guard = false}")).min() < jacobians(mesh).min()
    result = mesh.through(stage + "}")
    assert jacobians(result).min() >= jacobians(mesh).min() - 1e-12
    assert jacobians(result).mean() > jacobians(mesh).mean()
    is_on_a_wall = wall_gaps(mesh.points).min(axis=0) < 1e-9
    assert (result.points[is_on_a_wall] == mesh.points[is_on_a_wall]).all()


@pytest.mark.parametrize("kind", [TET, WEDGE, TRIANGLE])
@pytest.mark.parametrize("keys", ["iterations = 50", "method = 'sinc'", "max_move = 0.004"])
def test_sliding_keeps_walls_interfaces_and_corners(kind, keys):
    mesh = block(kind, 0.11)
    mesh.points += noise_for(mesh.points, 0.02)
    result = mesh.through(f"{{op = 'smooth', boundary = 'slide', regions = 'material', {keys}}}")
    before, after = wall_gaps(mesh.points), wall_gaps(result.points)
    moves = np.linalg.norm(result.points - mesh.points, axis=1)
    assert (after[:-2][before[:-2] == 0] == 0).all()
    assert after[-2:][before[-2:] < 1e-9].max() < 0.01  # The depth of a chord.
    walls = (before < 1e-9).sum(axis=0)
    assert (moves[walls == (2 if kind == TRIANGLE else 3)] == 0).all()
    assert (moves[walls == 1] > 0).mean() > 0.6
    assert "max_move" not in keys or 0.0039 < moves.max() <= 0.004
    assert jacobians(result).min() >= jacobians(mesh).min() - 1e-12
    if kind == TET:
        is_outer = before[:-1].min(axis=0) < 1e-9
        assert distances_to(read_surface("in.hdf"), result.points[is_outer]).max() < 1e-12


def test_tags_on_a_wall_keep_their_areas_and_tagged_lines_their_course():
    mesh = generated("tets", 9**3, "--noise", "0.25")
    even = generated("tets", 9**3, "--noise", "0").points
    mesh.points[:, 0] = np.where(even[:, 0] == 0.25, 0.2, mesh.points[:, 0])
    faces = np.array([f for f, n in sides_of(mesh.of(TET), 3).items() if n == 1])
    line = np.where((even[:, :2] == 0.5).all(axis=1))[0]
    mesh.points[line, :2] = 0.53
    tags = 1 + (even[faces, 0].max(axis=1) <= 0.25)
    solids = len(mesh.cells)
    mesh.cells += [(TRIANGLE, f) for f in faces] + [(LINE, line[k : k + 2]) for k in range(8)]
    mesh.on_cells = {"tag": np.r_[[0] * solids, tags, [7] * 8], "id": np.arange(len(mesh.cells))}
    points = mesh.through("{op = 'smooth', boundary = 'slide'}").points
    assert np.bincount(tags, areas_of(points, faces))[1:] == pytest.approx([4.2, 1.8])
    assert (points[line, :2] == 0.53).all()
    assert (points[line[1:-1], 2] != mesh.points[line[1:-1], 2]).all()
    assert (points[np.unique(faces)] != mesh.points[np.unique(faces)]).any(axis=1).mean() > 0.9
    fixed = mesh.through("{op = 'smooth'}").points
    assert (fixed[line] == mesh.points[line]).all()


@pytest.mark.parametrize("boundary", ["fixed", "slide"])
def test_creases_do_not_melt(boundary):
    mesh = generated("tets", 1000, "--noise", "0.3").through("{op = 'surface'}")
    points = mesh.through(f"{{op = 'smooth', feature_angle = 40, boundary = '{boundary}'}}").points
    is_on_wall = mesh.points % 1 == 0
    assert (points[is_on_wall] == mesh.points[is_on_wall]).all()
    moved = (points != mesh.points).any(axis=1)
    assert (moved == (is_on_wall.sum(axis=1) <= (1 if boundary == "fixed" else 2))).all()


def test_max_move_is_vtks_constraint():
    mesh = generated("hexes", 512, "--noise", "0.3")
    ours = mesh.through("{op = 'smooth', boundary = 'free', guard = false, max_move = 0.03}")
    theirs = vtkConstrainedSmoothingFilter(
        number_of_iterations=20, relaxation_factor=0.5, constraint_distance=0.03, convergence=0
    )
    expected = vtk_to_numpy(apply(theirs, vtk_read("in.hdf")).GetPoints().GetData())
    np.testing.assert_allclose(ours.points, expected, atol=1e-13)
    mesh.points = (mesh.points + 100).astype("f4")
    points = mesh.through("{op = 'smooth', method = 'sinc', max_move = 0.01}").points
    assert 0.0099 < np.linalg.norm(points.astype(float) - mesh.points, axis=1).max() <= 0.01


def neighbour_steps(values, edges):
    steps = values[edges[:, 1]] - values[edges[:, 0]]
    sums, counts = np.zeros(values.shape), np.zeros(values.shape)
    for end, sign in ((0, 1), (1, -1)):
        np.add.at(sums, edges[:, end], np.nan_to_num(sign * steps))
        np.add.at(counts, edges[:, end], ~np.isnan(steps))
    return sums / np.maximum(counts, 1)


def test_weights_scale_steps_and_fields_are_averaged_without_nan():
    mesh, random = generated("terrain", 400), np.random.default_rng(2)
    weights = np.clip(random.uniform(-0.2, 1.2, 400), 0, 1)
    wide = np.where(random.random((400, 5)) < 0.1, np.nan, random.random((400, 5))).astype("f4")
    mesh.on_points = {"w": weights, "wide": wide, "label": np.arange(400)}
    result = mesh.through(
        "{op = 'smooth', method = 'laplace', iterations = 3, weight = 'w'},"
        "{op = 'smooth_field', field = 'wide', iterations = 3, lambda = 0.7, as = 'soft'}"
    )
    edges = np.array(list(sides_of(mesh.of(TRIANGLE), 2)))
    weights = np.where(np.isin(range(400), rim_of(mesh.of(TRIANGLE))), 0, weights)
    points, soft = mesh.points, wide.astype(float)
    for _ in range(3):
        points = points + 0.5 * weights[:, None] * neighbour_steps(points, edges)
        soft = soft + 0.7 * neighbour_steps(soft, edges)
    np.testing.assert_allclose(result.points, points, atol=1e-14)
    assert (result.points[weights == 0] == mesh.points[weights == 0]).all()
    np.testing.assert_allclose(result.on_points["soft"], soft, atol=1e-7)
    np.testing.assert_array_equal(result.on_points["wide"], wide)
    assert "never blended" in refusal("in.hdf", stages="{op = 'smooth_field', field = 'label'}")


def test_a_free_boundary_has_no_use_for_creases():
    stage = "{op = 'smooth', boundary = 'free', feature_angle = 30}"
    assert "remove one" in refusal(grid(3).store(), stages=stage)


def test_hexes_that_stand_for_wedges_are_guarded_as_such():
    mesh = block(WEDGE, 0.11)
    hexes = uniform(mesh.points, HEX, mesh.of(WEDGE)[:, [0, 1, 2, 2, 3, 4, 5, 5]])
    points = hexes.through("{op = 'optimize'}").points
    assert measured()["least"] == pytest.approx(jacobians(mesh, points).min() * 3**0.5 / 2)
