from pathlib import Path

import numpy as np
import pytest
from meshes import (
    LINE,
    POLYGON,
    QUAD,
    TRIANGLE,
    Mesh,
    areas_of,
    enclosed_volume,
    generated,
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
from surfaces import (
    distances,
    least_angles,
    read_surface,
    voxel_isosurface,
    vtk_decimate,
    write_surface,
)
from tools import load, meshpipe, refusal, run_job


def decimated(mesh, keys, **settings):
    result = mesh.through(f"{{op = 'decimate', {keys}}}", output_original_ids="true", **settings)
    if all(kind not in (QUAD, POLYGON) for kind, _ in mesh.cells):
        before = [t for t in mesh.of(TRIANGLE).tolist() if len(set(t)) == 3]
        assert topology_of(result.of(TRIANGLE)) == topology_of(np.array(before))
    assert (np.diff(result.on_points["original_point_id"]) > 0).all()
    assert (np.diff(result.on_cells["original_cell_id"]) >= 0).all()
    return result


def outward_from_torus(points, triangles):
    centres = points[triangles].mean(axis=1)
    spine = centres * [1, 1, 0] / np.hypot(centres[:, 0], centres[:, 1])[:, None]
    return (normals_of(points, triangles) * (centres - spine)).sum(axis=1)


def sharpest_crease(mesh):
    """In degrees, on a closed surface."""
    triangles = mesh.of(TRIANGLE)
    normals = normals_of(mesh.points, triangles) / areas_of(mesh.points, triangles)[:, None]
    edges = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2).reshape(-1, 2))
    pairs = np.lexsort(edges.T).reshape(-1, 2) // 3
    return np.degrees(np.arccos(normals[pairs].prod(axis=1).sum(axis=1).min()))


@pytest.mark.parametrize(("seed", "offset", "kind"), [(1, 0, "f8"), (2, 1e7, "f8"), (3, 0, "f4")])
def test_a_torus_keeps_its_topology_volume_and_side(seed, offset, kind):
    mesh = generated("torus", 12000, "--seed", seed, "--shuffle")
    mesh.points = (mesh.points + offset).astype(kind)
    result = decimated(mesh, "keep = 0.05")
    triangles = result.of(TRIANGLE)
    assert result.points.dtype == kind
    assert 0 <= round(0.05 * len(mesh.cells)) - len(triangles) <= 1
    assert is_consistent(triangles)
    assert (outward_from_torus(result.points - offset, triangles) > 0).all()
    volume = enclosed_volume(mesh.points, mesh.of(TRIANGLE))
    assert enclosed_volume(result.points, triangles) == pytest.approx(volume, rel=0.01)
    assert least_angles(read_surface("out.hdf")).min() >= 5


def test_an_isosurface_is_as_near_as_vtks_and_has_no_slivers():
    write_surface(voxel_isosurface(30), "voxels.hdf")
    smooth = "{op = 'smooth', iterations = 40, pass_band = 0.01}"
    run_job("voxels.hdf", "in.hdf", f"{{op = 'islands', min_cells = 100}}, {smooth}")
    surface = read_surface("in.hdf")
    theirs = distances(surface, vtk_decimate(surface, 0.1))
    run_job("in.hdf", stages="{op = 'decimate', keep = 0.1, min_angle = 0}")
    assert (np.divide(distances(surface, read_surface("out.hdf")), theirs) < [1.15, 1.5]).all()
    run_job("in.hdf", stages="{op = 'decimate', keep = 0.1, min_angle = 20}")
    assert least_angles(read_surface("out.hdf")).min() >= min(20, least_angles(surface).min())


@pytest.mark.parametrize("is_tilted", [False, True])
def test_a_flat_grid_keeps_its_outline_and_a_linear_field(is_tilted):
    mesh = grid(70)
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(3, 3)))[0] if is_tilted else np.eye(3)
    mesh.points = mesh.points @ turn
    mesh.on_points = {"place": mesh.points.copy(), "label": np.arange(4900) + 2**60}
    mesh.on_cells = {"cell": np.arange(len(mesh.cells)) / 7}
    result = decimated(mesh, "cells = 100, min_angle = 0")
    assert len(result.cells) in (99, 100)
    assert measured()["passes"] < 70
    upward = normals_of(result.points @ turn.T, result.of(TRIANGLE))[:, 2]
    assert upward.min() > 1e-6
    assert upward.sum() == pytest.approx(1, abs=1e-12)
    assert is_tilted or (result.points[:, 2] == 0).all()
    np.testing.assert_allclose(result.on_points["place"], result.points, atol=1e-9)
    assert (result.on_points["label"] == result.on_points["original_point_id"] + 2**60).all()
    assert (result.on_cells["cell"] == result.on_cells["original_cell_id"] / 7).all()


def test_a_hub_of_valence_10000():
    turns = np.arange(10000) * (2 * np.pi / 10000)
    rings = [np.c_[r * np.cos(turns), r * np.sin(turns), 0 * turns - r] for r in (1, 1.001)]
    a, b = np.arange(10000), np.roll(np.arange(10000), -1)
    fan = np.c_[0 * a + 20000, a, b]
    strip = np.vstack([np.c_[a, a + 10000, b + 10000], np.c_[a, b + 10000, b]])
    mesh = uniform(np.vstack([*rings, [[0, 0, 0]]]), TRIANGLE, np.vstack([fan, strip]))
    result = decimated(mesh, "keep = 0.1")
    assert len(result.cells) == pytest.approx(3000, abs=1)
    assert (normals_of(result.points, result.of(TRIANGLE))[:, 2] > 0).all()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_holes_fins_and_flat_triangles(seed):
    random, mesh = np.random.default_rng(seed), grid(50)
    triangles = mesh.of(TRIANGLE)
    for a, b, _ in triangles[random.choice(len(triangles), 60)]:
        is_inner = (mesh.points[[a, b], :2] % 1 > 0).all()
        mesh.points[a] = mesh.points[b] if is_inner else mesh.points[a]
    triangles = triangles[random.random(len(triangles)) > 0.01]
    spine, tip = np.arange(1260, 1290), np.arange(2500, 2530)
    fin = [np.c_[spine[:-1], spine[1:], tip[1:]], np.c_[spine[:-1], tip[1:], tip[:-1]]]
    flat = [[7, 7, 8], [2530, 2531, 2532], [2532, 2531, 2530], [500, 2533, 2534]]
    points = np.vstack([mesh.points, mesh.points[spine] + [0, 0, 0.02], random.random((6, 3))])
    result = decimated(uniform(points, TRIANGLE, np.vstack([triangles, *fin, flat])), "keep = 0.2")
    assert measured()["stopped_by"] == "keep"
    assert result.points[-1].tolist() == points[-1].tolist()
    in_plane = result.of(TRIANGLE)[(result.points[result.of(TRIANGLE), 2] == 0).all(axis=1)]
    area = areas_of(points, triangles).sum()
    assert areas_of(result.points, in_plane).sum() == pytest.approx(area, rel=1e-6)


def test_creases_and_borders_stay_where_they_were():
    mesh = generated("hexes", 20**3, "--noise", "0.2").through("{op = 'surface'}")
    centres = mesh.points[mesh.of(QUAD)].mean(axis=1)
    mesh.on_cells["part"] = (centres[:, 0] > 0.5).astype("i1") + (centres[:, 1] > 0.3)
    result = decimated(mesh, "keep = 0.2, feature_angle = 45, regions = 'part'")
    triangles = result.of(TRIANGLE)
    assert (measured()["triangulated_cells"], measured()["stopped_by"]) == (6 * 19**2, "keep")
    assert enclosed_volume(result.points, triangles) == pytest.approx(1, abs=1e-12)
    assert (result.points % 1 == 0).any(axis=1).all()
    for part in range(3):
        before = np.unique(mesh.of(QUAD)[mesh.on_cells["part"] == part])
        border = np.unique(rim_of(triangles[result.on_cells["part"] == part]))
        origins = result.on_points["original_point_id"][border]
        assert np.isin(origins, before).all()
        assert (result.points[border] == mesh.points[origins]).all()


def test_a_fixed_rim_lines_and_weights_hold_vertices():
    mesh = generated("terrain", 3600)
    x, y = mesh.points[:, 0], mesh.points[:, 1]
    mesh.on_points["care"] = np.where(
        np.hypot(x - 0.5, y - 0.5) < 0.05, 0, np.where(x < 0.5, 0.1, 1)
    )
    line = mesh.cells[1000][1][:2]
    mesh.cells.append((LINE, line))
    held = [*np.unique(rim_of(mesh.of(TRIANGLE))), *line, *np.where(mesh.on_points["care"] == 0)[0]]
    result = decimated(mesh, "keep = 0.3, boundary = 'fixed', weight = 'care'")
    assert {tuple(p) for p in mesh.points[held]} <= {tuple(p) for p in result.points}
    assert (result.points[result.of(LINE)[0]] == mesh.points[line]).all()
    assert (result.points[:, 0] < 0.5).sum() > 2 * (result.points[:, 0] > 0.5).sum()


@pytest.mark.parametrize(("shape", "noise"), [("torus", 0), ("terrain", 0.1)])
def test_max_error_bounds_the_distance(shape, noise):
    mesh = generated(shape, 10000, "--noise", noise)
    result = decimated(mesh, "max_error = 0.01, keep = 0.001")
    assert measured()["stopped_by"] == "max_error"
    assert len(result.cells) < 0.3 * len(mesh.cells)
    assert 0.002 < distances(read_surface("in.hdf"), read_surface("out.hdf"))[1] <= 0.01


def test_min_edge_removes_short_edges_only():
    mesh = generated("torus", 5000, "--noise", "0.3")
    limit = np.median(lengths_of(mesh.points, sides_of(mesh.of(TRIANGLE), 2)))
    result = decimated(mesh, f"min_edge = {limit}")
    assert (lengths_of(result.points, sides_of(result.of(TRIANGLE), 2)) < limit).mean() < 0.02
    assert len(result.cells) > 0.3 * len(mesh.cells)


def test_concave_polygons_are_cut_within_their_outline():
    comb = [(0, 0), (5, 0), (5, 3), (4, 3), (4, 1), (3, 1), (3, 3), (2, 3), (2, 1), (1, 1), (0, 1)]
    points = np.array([(x, y, 0.0) for x, y in [*comb, (7, 0), (8, 1), (9, 0), (8, 5)]])
    for turn in range(11):
        cells = [(POLYGON, np.roll(range(11), turn)), (QUAD, np.roll(range(11, 15), turn))]
        log = run_job(Mesh(points, cells).store(), stages="{op = 'decimate', keep = 1}", ranks=1)
        upward = normals_of(points, Mesh(*load()).of(TRIANGLE))[:, 2]
        assert "2 quads and polygons" in log.stdout
        assert (len(upward), upward.min() >= 0, upward.sum()) == (11, True, 13)


def test_it_says_what_stopped_it_and_what_is_wrong():
    source = generated("torus", 500).store()
    log = run_job(source, stages="{op = 'decimate', cells = 4}")
    assert "stopped at" in log.stderr and measured()["stopped_by"] in ("folds", "topology")
    assert topology_of(Mesh(*load()).of(TRIANGLE))[0] == 0
    assert "needs keep" in refusal(source, stages="{op = 'decimate'}")
    soup = generated("torus", 500, "--soup").store("soup.hdf")
    assert "weld it first" in run_job(soup, stages="{op = 'decimate', keep = 0.5}").stderr
    mesh = generated("tets", 100)
    assert '"surface"' in refusal(mesh.store(), stages="{op = 'decimate', keep = 0.5}")
    mesh = grid(3)
    mesh.on_points["w"] = np.arange(9) / 4
    weighted = "{op = 'decimate', keep = 0.5, weight = 'w'}"
    assert "1.25 at point 5" in refusal(mesh.store(), stages=weighted)
    assert "name a cell field" in refusal("in.hdf", stages=weighted.replace("weight", "regions"))


def test_the_isosurface_example():
    source = generated("torus", 3000, "--noise", "0.3", "--soup")
    job = Path(__file__).parents[2] / "jobs/isosurface.toml"
    meshpipe(job, "--set=input.path=generated.hdf", "--set=output.path=out.hdf", ranks=4)
    result = Mesh(*load())
    assert len(result.cells) == pytest.approx(len(source.cells) / 10, abs=2)
    assert topology_of(result.of(TRIANGLE)) == [0, (False, 0), (False, 0), 0]
    assert (outward_from_torus(result.points, result.of(TRIANGLE)) > 0).all()


def test_no_fold_builds_up_on_a_rough_surface():
    mesh = generated("torus", 20000, "--noise", "0.3")
    result = decimated(mesh, "keep = 0.5, min_angle = 0")
    assert sharpest_crease(result) < max(sharpest_crease(mesh), 136)


def test_slivers_in_the_input_do_not_stall_it():
    mesh = grid(60)
    mesh.points[:, 1] *= 0.05
    assert len(decimated(mesh, "keep = 0.1").cells) in (695, 696)
    assert least_angles(read_surface("out.hdf")).min() > 5
