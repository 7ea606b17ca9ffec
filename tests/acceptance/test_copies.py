"""A job with no stage changes no value, even where it merges copies of points and cells."""

import h5py
import numpy as np
import pytest
import xdmf_text as xdmf
from meshes import QUAD, Mesh, grid, uniform
from tools import convert, load, warnings


def store_partitions(parts):
    """Writes meshes that have the same fields as the partitions of in.hdf."""
    files = [h5py.File(part.store(f"part{at}.hdf")) for at, part in enumerate(parts)]
    with h5py.File("in.hdf", "w") as whole:

        def join(name, item):
            if isinstance(item, h5py.Dataset):
                whole[name] = np.concatenate([file[name][()] for file in files])

        files[0].visititems(join)
    for file in files:
        file.close()
    return "in.hdf"


def at_corners(mesh, values):
    return values[[vertex for _, ids in mesh.cells for vertex in ids]]


def assert_corners_unchanged(parts):
    merged = Mesh(*load())
    expected = np.concatenate([at_corners(part, part.points) for part in parts])
    np.testing.assert_array_equal(at_corners(merged, merged.points), expected)
    for name in parts[0].on_points:
        expected = np.concatenate([at_corners(part, part.on_points[name]) for part in parts])
        np.testing.assert_array_equal(at_corners(merged, merged.on_points[name]), expected)
    return merged


def piece(mesh, cells):
    """These cells with their points, and the field `id`: each point's row in the mesh."""
    rows, ids = np.unique(mesh.of(QUAD)[cells], return_inverse=True)
    part = uniform(mesh.points[rows], QUAD, ids.reshape(-1, 4))
    part.on_points["id"] = rows
    return part


@pytest.mark.parametrize("ids", ["id", "GlobalNodeId"])
@pytest.mark.parametrize("seed", range(3))
def test_copies_merge_exactly_where_their_values_agree(seed, ids):
    random, mesh = np.random.default_rng(seed), grid(9, QUAD)
    owners = random.integers(4, size=64)
    parts = [piece(mesh, owners == owner) for owner in range(4)]
    for part in parts:
        rows = part.on_points.pop("id")
        part.on_points[ids] = rows
        part.on_points["tag"] = random.choice(np.array([-1, 3], "i2"), len(rows), p=[0.8, 0.2])
        part.on_points["v"] = random.choice([0.5, 1.5], (len(rows), 3), p=[0.95, 0.05])
    convert(store_partitions(parts))
    merged = assert_corners_unchanged(parts)
    rows = np.concatenate([np.column_stack(list(part.on_points.values())) for part in parts])
    assert 81 < len(merged.points) == len(np.unique(rows, axis=0)) < len(rows)
    assert "values differ in: tag, v;" in warnings()[0]
    convert("in.hdf", input_fields=ids)
    assert (len(load()[0]), warnings()) == (81, [])


def test_the_sides_of_a_crack_find_their_own_copies():
    points = np.array([[0, 0, 0], [0, 0, 0], [1, 0, 0], [-1, 0, 0]], "f8")
    parts = [uniform(points.copy(), 3, [[0, 2], [1, 3]]) for _ in "ab"]
    parts[1].points[2:, 1] = 1
    parts[0].on_points["u"], parts[1].on_points["u"] = np.array([[1.0, 2, 0, 0], [2, 1, 0, 0]])
    convert(store_partitions(parts))
    assert len(assert_corners_unchanged(parts).points) == 6


@pytest.mark.parametrize("height", [1, 1e-5])
def test_periodic_images_stay_apart(height):
    mesh = grid(5, QUAD)
    mesh.points[:, 1] *= height
    parts = [piece(mesh, np.arange(16) % 4 // 2 == half) for half in range(2)]
    for part in parts:
        part.on_points["GlobalNodeId"] = part.on_points.pop("id") % 20
    convert(store_partitions(parts))
    assert (len(assert_corners_unchanged(parts).points), warnings()) == (25, [])


def test_stale_ghosts_give_way_to_their_owners():
    mesh, halves = grid(5, QUAD), (np.arange(16) < 8, np.arange(16) >= 8)
    parts = [piece(mesh, np.arange(12)), piece(mesh, np.arange(4, 16))]
    for part, is_own, first in zip(parts, halves, (0, 4), strict=True):
        rows = part.on_points["id"]
        is_used = np.isin(rows, mesh.of(QUAD)[is_own])
        part.on_points["u"] = np.where(is_used, rows + 1.0, 0)
        part.on_cells["vtkGhostType"] = (~is_own[first : first + 12]).astype("u1")
    convert(store_partitions(parts))
    points, cells, fields, _ = load()
    np.testing.assert_equal((points, fields["u"]), (mesh.points, np.arange(25) + 1))
    assert (cells, warnings()) == (mesh.cells, [])


@pytest.mark.parametrize("dtype", ["f4", "i4", "u1"])
def test_a_real_value_beats_a_missing_one(dtype):
    mesh, grids = grid(4, QUAD), []
    for name, shift in (("pressure", 0), ("strain", 1)):
        values = xdmf.attribute(name, xdmf.stored(name, np.arange(16, dtype=dtype)))
        points = xdmf.geometry(xdmf.stored(f"p{shift}", mesh.points + np.array([shift, 0, 0])))
        grids.append(xdmf.uniform(values, points=points))
    convert(xdmf.document(xdmf.collection("Spatial", *grids)))
    points, cells, fields, _ = load()
    assert (len(points), warnings()) == (28, [])
    for name, part in (("pressure", cells[:9]), ("strain", cells[9:])):
        assert fields[name][[ids for _, ids in part]].tolist() == xdmf.QUADS.tolist()


@pytest.mark.parametrize("first_tag", [1, -1])
def test_a_cell_that_two_grids_tag_differently_keeps_both_tags(first_tag):
    def tagged(name, edges, tags):
        cells = xdmf.topology(xdmf.stored(name, edges), "Polyline")
        return xdmf.uniform(
            xdmf.attribute("tag", xdmf.stored(f"{name}s", tags), "Cell"), cells=cells
        )

    inlet = tagged("inlet", [[0, 1], [1, 2]], [first_tag, 7])
    convert(xdmf.document(xdmf.uniform(), inlet, tagged("wall", [[1, 0], [2, 1]], [2, 7])))
    _, cells, _, fields = load()
    assert [ids for _, ids in cells[9:]] == [[0, 1], [1, 2], [1, 0]]
    assert fields["tag"][9:].tolist() == [first_tag, 7, 2]
    assert "1 cells are kept twice" in warnings()[0]
