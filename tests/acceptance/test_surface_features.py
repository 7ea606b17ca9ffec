"""What smoothing, decimation and orientation keep of a surface."""

from pathlib import Path

import numpy as np
import pytest
from crossings import ball, isosurface, noisy_voxels, places, reversed_faces, three_labels, together
from meshes import (
    QUAD,
    TET,
    TRIANGLE,
    Mesh,
    enclosed_volume,
    grid,
    lengths_of,
    measured,
    normals_of,
    rim_of,
    sides_of,
    topology_of,
    uniform,
    volumes_of,
)
from models import lattice, simplices
from surfaces import apply, read_surface, triangles_of
from tools import load, meshpipe, refusal, warnings
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkGenericCell, vtkStaticCellLocator
from vtkmodules.vtkFiltersCore import vtkQuadricDecimation

NARROW = "op = 'smooth', iterations = 40, pass_band = 0.01"


def field_error(surface, mesh, name):
    """The RMS, at the mesh's vertices, against the closest points of the surface."""
    locator = vtkStaticCellLocator(data_set=surface)
    locator.BuildLocator()
    values, (points, triangles) = (
        vtk_to_numpy(surface.GetPointData().GetArray(name)),
        triangles_of(surface),
    )
    closest, cell, found, rows = [0.0] * 3, vtkGenericCell(), reference(0), []
    for point in mesh.points.tolist():
        locator.FindClosestPoint(point, closest, cell, found, reference(0), reference(0.0))
        rows.append([int(found), *closest])
    corners = triangles[np.array(rows)[:, 0].astype(int)]
    arms = points[corners] - np.array(rows)[:, None, 1:]
    weights = np.linalg.norm(np.cross(np.roll(arms, 1, 1), np.roll(arms, 2, 1)), axis=2)
    blended = (weights * values[corners]).sum(axis=1) / weights.sum(axis=1)
    return np.sqrt(np.mean((blended - mesh.on_points[name]) ** 2))


@pytest.mark.parametrize(("is_flat", "scale"), [(True, 1e-6), (False, 1e5)])
def test_a_preserved_front_is_as_sharp_as_vtks(is_flat, scale):
    mesh = grid(90) if is_flat else ball(5)
    across = np.linalg.norm(mesh.points - [0.5, 0.45, 0], axis=1) - (0.3 if is_flat else 1)
    mesh.on_points["front"] = scale * np.tanh(25 * across)
    result = mesh.through("{op = 'decimate', keep = 0.03, preserve = 'front'}")
    surface = read_surface("in.hdf")
    surface.GetPointData().SetActiveScalars("front")
    theirs = apply(
        vtkQuadricDecimation(target_reduction=0.97, attribute_error_metric=True), surface
    )
    assert field_error(read_surface("out.hdf"), mesh, "front") < 1.1 * field_error(
        theirs, mesh, "front"
    )
    assert np.abs(result.on_points["front"]).max() <= scale


def test_preserve_takes_vectors_colours_labels_and_gaps():
    mesh = grid(30)
    x, y, _ = mesh.points.T
    mesh.on_points = {
        "flow": np.c_[x + 2 * y, -x].astype("f4"),
        "rgb": np.repeat(255 * (x > 0.5)[:, None], 3, axis=1).astype("u1"),
        "label": np.where(y > 0.3, 10, 20),
        "gappy": np.where(x + y < 0.4, np.nan, 7),
    }
    result = mesh.through(
        "{op = 'decimate', keep = 0.2, preserve = ['flow', 'rgb', 'label', 'gappy']}"
    )
    x, y, _ = result.points.T
    assert np.allclose(result.on_points["flow"], np.c_[x + 2 * y, -x], atol=1e-5)
    assert (
        result.on_points["rgb"][np.abs(x - 0.5) > 0.018, 0]
        == 255 * (x > 0.5)[np.abs(x - 0.5) > 0.018]
    ).all()
    assert set(result.on_points["label"]) == {10, 20}
    assert set(np.nan_to_num(result.on_points["gappy"])) <= {0, 7}
    assert "flows" in refusal("in.hdf", stages="{op = 'decimate', keep = 0.2, preserve = 'flows'}")


@pytest.mark.parametrize(
    "keys", ["keep = 0.1", "keep = 0.1, avoid_intersections = true", "max_error = 0.05"]
)
def test_the_sides_of_seams_lose_the_same_vertices(keys):
    whole = ball(4)
    triangles = whole.of(TRIANGLE)
    patch = (whole.points[triangles].mean(axis=1) > 0) @ [1, 2, 0]
    used, corners = np.unique(triangles + len(whole.points) * patch[:, None], return_inverse=True)
    mesh = uniform(whole.points[used % len(whole.points)], TRIANGLE, corners.reshape(-1, 3))
    result = mesh.through(f"{{op = 'decimate', {keys}}}")
    assert len(rim_of(result.of(TRIANGLE))) < 0.5 * len(rim_of(mesh.of(TRIANGLE)))
    assert topology_of(result.through("{op = 'weld'}").of(TRIANGLE)) == topology_of(triangles)


@pytest.mark.parametrize(
    "keys", ["", "guard = true, avoid_intersections = true", "method = 'laplace'"]
)
def test_each_closed_part_keeps_its_volume(keys):
    at = places(30)
    vessel = isosurface(1.5 - np.linalg.norm(at - at.clip(-11, 11) * [0, 0, 1] - 0.3, axis=-1))
    parts = [
        vessel,
        ball(2, 30),
        reversed_faces(ball(3, 0.01)),
        noisy_voxels(1).through("{op = 'islands', largest = 1}"),
    ]
    for place, part in enumerate(parts):
        part.points = part.points + np.array([100.0 * place, 0, 0])
    mesh = together(*parts)
    oriented = mesh.of(TRIANGLE)
    mesh.cells[5] = (TRIANGLE, mesh.cells[5][1][::-1])
    stage = f"op = 'smooth', {keys}" if "laplace" in keys else f"{NARROW}, {keys}".rstrip(", ")
    result = mesh.through(f"{{{stage}, keep_volume = true}}")
    assert not warnings()
    assert measured()["largest_move"] > 0.5
    for faces in np.split(oriented, np.cumsum([len(part.cells) for part in parts[:-1]])):
        centre = mesh.points[faces[0, 0]]
        before, after = (np.linalg.det(m.points[faces] - centre).sum() for m in (mesh, result))
        assert after == pytest.approx(before, rel=2e-3 if "guard" in keys else 1e-7)


def label_volumes(mesh):
    quads, sides = mesh.of(QUAD), mesh.on_cells["sides"]
    cones = sum(np.linalg.det(mesh.points[np.roll(quads, at, 1)[:, :3]]) for at in range(4)) / 12
    return [
        cones[sides[:, 0] == label].sum() - cones[sides[:, 1] == label].sum() for label in (1, 2, 3)
    ]


def junction_length(mesh):
    edges = [e for e, n in sides_of_quads(mesh).items() if n > 2]
    return lengths_of(mesh.points, edges).sum()


def sides_of_quads(mesh):
    quads = mesh.of(QUAD)
    return sides_of(np.stack([quads, np.roll(quads, 1, 1)], 2).reshape(-1, 2), 2)


def test_voxel_materials_keep_their_volumes_and_their_junctions_lose_their_steps():
    mesh = three_labels(20).through("{op = 'weld'}")
    stage = f"{NARROW}, boundary = 'slide', regions = 'sides', keep_volume = true"
    stepped = mesh.through(f"{{{stage}}}")
    mesh.through(
        f"{{{stage}, corner_angle = 100}}, {{op = 'decimate', keep = 0.05, corner_angle = 100}}"
    )
    assert measured(1)["stopped_by"] == "keep"
    smoothed = mesh.through(f"{{{stage}, corner_angle = 100}}")
    assert junction_length(smoothed) < 0.8 * junction_length(stepped)
    for result in (stepped, smoothed):
        assert label_volumes(result) == pytest.approx(label_volumes(mesh), rel=5e-3)
    assert "slide" in refusal(
        "in.hdf", stages="{op = 'smooth', corner_angle = 100, boundary = 'free'}"
    )


def test_each_material_of_a_volume_keeps_its_volume():
    points, boxes = lattice(3, 10)
    centred = 2 * points - 1
    points = (
        centred
        * (np.abs(centred).max(axis=1) / np.linalg.norm(centred + 1e-300, axis=1).clip(1e-9))[
            :, None
        ]
    )
    mesh = uniform(points, TET, simplices(boxes))
    tets = mesh.of(TET)
    inner = np.abs(centred[tets].mean(axis=1)).max(axis=1) < 0.6
    mesh.on_cells["material"] = inner.astype("i4")
    stage = "op = 'smooth', boundary = 'slide', regions = 'material', feature_angle = 80, keep_layers = false"
    for keys, is_kept in (("", False), (", keep_volume = true", True)):
        volumes = volumes_of(mesh.through(f"{{{stage}{keys}}}").points, tets)
        shares = [
            volumes[part].sum() / volumes_of(points, tets)[part].sum() for part in (inner, ~inner)
        ]
        assert (shares == pytest.approx([1, 1], abs=1e-4)) == is_kept
        assert volumes.min() > 0


def test_the_guard_leaves_no_scars_on_a_mask():
    mesh = isosurface(np.linalg.norm(places(30), axis=-1) < 12, 0.5)
    guarded = mesh.through(f"{{{NARROW}, guard = true}}")
    assert measured()["held_back"] == 0
    assert np.array_equal(guarded.points, mesh.through(f"{{{NARROW}}}").points)


def test_the_guard_turns_no_face_over():
    mesh = noisy_voxels(2)
    before = normals_of(mesh.points, mesh.of(TRIANGLE))
    for guard in ("false", "true"):
        after = normals_of(mesh.through(f"{{{NARROW}, guard = {guard}}}").points, mesh.of(TRIANGLE))
        assert ((before * after).sum(axis=1) > 0).all() == (guard == "true")


def test_orient_faces_out_of_the_material():
    """A hollow ball with a pebble in its cavity, and two balls that only overlap."""
    beside = [ball(2, seed=1), ball(1, 0.6, 2)]
    for part, shift in zip(beside, (5, 5.7), strict=True):
        part.points[:, 0] += shift
    right = together(ball(3), reversed_faces(ball(2, 0.7)), ball(0, 0.2), *beside)
    flips = np.random.default_rng(1).choice([1, -1], len(right.cells))
    mixed = Mesh(
        right.points, [(t, ids[::flip]) for (t, ids), flip in zip(right.cells, flips, strict=True)]
    )
    for mesh in (right, mixed, reversed_faces(right)):
        after = normals_of(right.points, mesh.through("{op = 'orient'}").of(TRIANGLE))
        assert np.allclose(after, normals_of(right.points, right.of(TRIANGLE)))


def cad_cylinder(sides=24):
    ring = 2 * np.pi * np.arange(sides) / sides
    points = np.r_[
        np.c_[np.cos(ring), np.sin(ring), 0 * ring], np.c_[np.cos(ring), np.sin(ring), 3 + 0 * ring]
    ]
    low = np.arange(sides)
    walls = np.c_[low, np.roll(low, -1), np.roll(low, -1) + sides, low + sides][
        :, [0, 1, 2, 0, 2, 3]
    ]
    fan = np.c_[0 * low, low, low + 1][1:-1]
    return uniform(points, TRIANGLE, np.r_[walls.reshape(-1, 3), fan[:, ::-1], fan + sides])


def scan():
    mesh = ball(4)
    mesh.points *= np.random.default_rng(1).normal(1, 0.004, (len(mesh.points), 1))
    return mesh


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (cad_cylinder, "a CAD tessellation"),
        (lambda: cad_cylinder().through("{op = 'refine', max_edge = 0.3}"), "a CAD tessellation"),
        (scan, "a scan"),
        (lambda: isosurface(np.linalg.norm(places(20), axis=-1) < 8, 0.5), "a voxel mask"),
    ],
)
def test_init_tells_where_a_surface_comes_from(make, words):
    mesh = make()
    job = meshpipe("init", mesh.store()).stdout
    assert words in job
    Path("first.toml").write_text(job)
    meshpipe("first.toml")
    result = Mesh(*load("in_out.hdf"))
    assert np.array_equal(result.points, mesh.points) == ("CAD" in words)
    volume = enclosed_volume(mesh.points, mesh.of(TRIANGLE))
    assert abs(enclosed_volume(result.points, result.of(TRIANGLE))) == pytest.approx(
        abs(volume), rel=1e-4
    )
