from pathlib import Path

import fits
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
    Mesh,
    enclosed_volume,
    generated,
    grid,
    is_consistent,
    lengths_of,
    measured,
    normals_of,
    sides_of,
    uniform,
)
from models import lattice
from solids import block, jacobians, mirrored, noise_for
from surfaces import distances_to, least_angles, read_surface, triangles_of
from tools import load, meshpipe, refusal, run_job

JOBS = Path(__file__).parents[2] / "jobs"


@pytest.mark.parametrize("kind", [TET, HEX, WEDGE, PYRAMID, TRIANGLE, QUAD])
def test_quality_is_vtks_and_orient_mends_only_mirrored_cells(kind):
    mesh = block(kind, 0.17)
    mesh.points += noise_for(mesh.points, 0.11)
    expected = jacobians(mesh)
    is_valid = expected > 0
    listed = mirrored(mesh, 0.3)
    for source, stages in ((mesh, ""), (listed, "{op = 'orient'}, ")):
        scores = source.through(stages + "{op = 'quality'}").on_cells["scaled_jacobian"]
        report = measured(-1)
        np.testing.assert_allclose(scores[is_valid], expected[is_valid], atol=1e-13)
        assert (scores[~is_valid] <= 0).all()
        assert (report["inverted"], report["mirrored"]) == ((~is_valid).sum(), 0)
        assert report["inverted"] > 0
        assert (report["least"], report["mean"]) == (scores.min(), pytest.approx(scores.mean()))
        assert report["worst_cells"] == np.argsort(scores, kind="stable")[:10].tolist()
        counts = np.histogram(np.minimum(scores[is_valid], 1), 10, (0, 1))[0]
        assert report["histogram"] == counts.tolist()
    listed.through("{op = 'quality'}")
    assert measured()["inverted"] == (~is_valid).sum()
    assert (measured()["mirrored"] > 0) == (kind not in (TRIANGLE, QUAD))


def test_collapsed_cells_score_zero_and_a_missed_limit_exits_with_3():
    mesh = generated("hexes", 27, "--noise", "0")
    mesh.points[0] = mesh.points[1]
    mesh.cells += [(TET, [5, 5, 5, 5]), (LINE, [0, 9])]
    log = run_job(mesh.store(), stages="{op = 'quality', min = 0.1}, {op = 'normals'}", exit_code=3)
    assert log.stderr.count("stage.1.min: cell 0 has a scaled Jacobian of 0") == 1
    assert "histogram [0,0,0,0,0,0,0,0,0,7], worst_cells [0,8," in log.stdout
    np.testing.assert_array_equal(load()[3]["scaled_jacobian"], [0, *[1] * 7, 0, np.nan])
    assert measured(1)["op"] == "normals"


def test_orient_turns_closed_parts_outward_and_sheets_with_their_majority():
    torus, sheet = generated("torus", 600), generated("terrain", 400)
    small, count = 1e-3 * torus.points + 5, len(torus.points)
    parts = [mirrored(torus, 0.8).of(TRIANGLE), mirrored(torus, 1).of(TRIANGLE) + count]
    parts.append(mirrored(sheet, 0.7).of(TRIANGLE) + 2 * count)
    mesh = uniform(np.vstack([torus.points, small, sheet.points]), TRIANGLE, np.vstack(parts))
    triangles = mesh.through("{op = 'orient'}").of(TRIANGLE)
    assert is_consistent(triangles)
    assert (np.sort(triangles) == np.sort(mesh.of(TRIANGLE))).all()
    large, tiny, flat = np.split(triangles, [len(parts[0]), 2 * len(parts[0])])
    assert enclosed_volume(torus.points, large) > 0
    assert enclosed_volume(small, tiny - count) > 0
    assert (normals_of(mesh.points, flat)[:, 2] < 0).all()

    band = [[k, (k + 1) % 5, (k + 2) % 5] for k in range(5)]
    one_sided = uniform(np.random.default_rng(1).random((5, 3)), TRIANGLE, band)
    assert "one-sided" in run_job(one_sided.store(), stages="{op = 'orient'}").stderr
    assert load()[1] == one_sided.cells


@pytest.mark.parametrize(("shape", "offset"), [("torus", 0), ("terrain", 1e6), ("tets", 0)])
def test_distances_and_projections_are_vtks(shape, offset):
    other, mesh = generated(shape, 3000, "--shuffle"), generated("torus", 1500, "--seed", 3)
    other.points += offset
    mesh.points = 0.9 * mesh.points + offset + 0.05
    Path("far away").mkdir()
    theirs, ours = read_surface(other.store("far away/other.hdf")), read_surface(mesh.store())
    result = mesh.through("{op = 'distance', to = 'far away/other.hdf'}")
    expected, tolerance = distances_to(theirs, mesh.points), 1e-12 + 1e-15 * offset
    np.testing.assert_allclose(result.on_points["distance"], expected, rtol=0, atol=tolerance)
    back = distances_to(ours, triangles_of(theirs)[0])
    for way, at_vertices in (("", expected), ("_back", back)):
        assert measured()["rms" + way] == pytest.approx(np.sqrt(np.mean(at_vertices**2)))
        # test_surface_bounds.py judges what lies between the vertices.
        assert 1 - 1e-6 < measured()["max" + way] / at_vertices.max() < 1.05
    points = mesh.through("{op = 'project', onto = 'far away/other.hdf'}").points
    assert distances_to(theirs, points).max() <= tolerance
    moves = np.linalg.norm(points - mesh.points, axis=1)
    np.testing.assert_allclose(moves, expected, rtol=0, atol=tolerance)


def test_distance_to_the_input_and_its_limit():
    source = generated("torus", 2000).store()
    run_job(source, stages="{op = 'distance', max = 0}")
    smooth = "{op = 'smooth', method = 'laplace'}"
    run_job(source, stages=smooth + ", {op = 'distance', max = 0.01}", exit_code=3)
    assert load()[2]["distance"].max() == measured(1)["max"] > 0.01
    run_job(source, stages=smooth + ", {op = 'project'}, {op = 'distance'}")
    assert load()[2]["distance"].max() < 1e-14
    assert "cannot read" in refusal(source, stages="{op = 'project', onto = 'none.hdf'}")
    assert "compares with" in refusal(source, stages="{op = 'distance', to = 'out.hdf'}")


def test_projecting_a_volume_inverts_no_cell():
    plane = grid(2)
    plane.points = 9 * plane.points + [-4, -4, 0.6]
    plane.store("plane.hdf")
    result = generated("tets", 216).through("{op = 'project', onto = 'plane.hdf'}")
    assert (jacobians(result).min() > 0, measured()["held_back"] > 0) == (True, True)


def run_example(name, mesh):
    meshpipe(JOBS / name, f"--set=input.path={mesh.store()}", "--set=output.path=out.hdf", ranks=2)
    return Mesh(*load())


def test_the_volume_quality_example():
    mesh = block(TET, 0.12)
    mesh.points += noise_for(mesh.points, 0.04)
    result = run_example("volume_quality.toml", mirrored(mesh, 0.5))
    assert measured(1)["inverted"] > 0
    assert jacobians(result).min() > 0.2


def test_the_remesh_example_makes_triangles_even():
    mesh = generated("torus", 5000, "--noise", "0")
    mesh = mesh.through("{op = 'decimate', keep = 0.3, min_angle = 0}")
    result = run_example("remesh.toml", mesh)
    lengths = lengths_of(result.points, sides_of(result.of(TRIANGLE), 2))

    assert lengths.std() < 0.2 * lengths.mean()
    assert least_angles(read_surface("out.hdf")).min() > 25
    assert distances_to(read_surface("in.hdf"), result.points).max() < 1e-12


MEASURES = "{op = 'quality', measures = ['mean_ratio', 'min_angle']}"


@pytest.mark.parametrize("kind", [TRIANGLE, TET])
def test_mean_ratios_and_least_angles_of_simplices(kind):
    mesh = block(kind, 0.3)
    result = mesh.through(MEASURES)
    expected = {
        "mean_ratio": fits.mean_ratios(mesh.points, mesh.of(kind)),
        "min_angle": fits.angles_of(mesh.points, mesh.of(kind)).min(1),
    }
    assert result.on_cells.keys() == {"material", *expected}
    for name, values in expected.items():
        np.testing.assert_allclose(result.on_cells[name], values, rtol=1e-9)
        figures = {"least": values.min(), "mean": values.mean(), "most": values.max()}
        assert measured()[name] == pytest.approx(figures)


def test_those_of_other_cells_are_their_worst_corners():
    points, hexes = lattice(3, 1)
    points[:, 0] += points[:, 2]
    cells = [(HEX, hexes[0].tolist()), (TET, [0, 2, 1, 4]), (QUAD, [0, 1, 5, 4]), (LINE, [0, 1])]
    found = Mesh(points, cells).through(MEASURES).on_cells
    assert found["mean_ratio"][[0, 2]] == pytest.approx([3 / 4, 2 / 3])
    assert found["min_angle"][[0, 2]] == pytest.approx([45, 45])
    assert found["mean_ratio"][1] < 0 and np.isnan(found["min_angle"][3])
    assert 'did you mean "min_angle"' in refusal(
        "in.hdf", stages=MEASURES.replace("angle", "angel")
    )
