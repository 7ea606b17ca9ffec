import numpy as np
import pytest
from meshes import (
    LINE,
    POLYLINE,
    TET,
    TRIANGLE,
    VERTEX,
    areas_of,
    generated,
    grid,
    is_consistent,
    lengths_of,
    sides_of,
    topology_of,
    volumes_of,
)
from surfaces import least_angles, read_surface
from tools import refusal


def tagged_box(seed):
    """Tets, with a cell on each outer face and a line, a polyline and a vertex cell."""
    mesh = generated("tets", 125, "--seed", seed, "--noise", "0.2", "--shuffle")
    faces = [face for face, count in sides_of(mesh.of(TET), 3).items() if count == 1]
    mesh.cells += [(TRIANGLE, face) for face in faces]
    mesh.cells += [(LINE, faces[0][:2]), (POLYLINE, faces[1]), (VERTEX, [3])]
    count = len(mesh.points)
    mesh.on_points = {
        "place": mesh.points.copy(),
        "size": (0.08 + 0.6 * mesh.points[:, 0]).astype("f4"),
        "label": 2**62 + 10 * np.arange(count),
    }
    mesh.on_cells = {"row": np.arange(len(mesh.cells), dtype="u2")}
    return mesh


@pytest.mark.parametrize(
    ("seed", "keys"), [(1, "levels = 2"), (2, "max_edge = 0.21"), (3, "size = 'size'")]
)
def test_tets_stay_conforming_and_keep_their_volumes_and_tags(seed, keys):
    mesh = tagged_box(seed)
    result = mesh.through(f"{{op = 'refine', {keys}}}", output_original_ids="true")
    tets, old, parents = result.of(TET), len(mesh.points), result.on_cells["row"]
    volumes = volumes_of(result.points, tets)
    assert volumes.min() > 0
    by_parent = np.bincount(parents[: len(tets)], volumes)
    np.testing.assert_allclose(by_parent, volumes_of(mesh.points, mesh.of(TET)), rtol=1e-12)
    faces = sides_of(tets, 3)
    assert max(faces.values()) == 2
    assert {f for f, n in faces.items() if n == 1} == set(sides_of(result.of(TRIANGLE), 3))
    assert areas_of(result.points, result.of(TRIANGLE)).sum() == pytest.approx(6)
    edges, polyline = sides_of(tets, 2), result.of(POLYLINE)[0]
    for lines in (result.of(LINE), np.c_[polyline[:-1], polyline[1:]]):
        assert set(sides_of(lines, 2)) <= set(edges)
    assert result.cells[-1] == (VERTEX, [3])

    assert (np.diff(parents.astype(int)) >= 0).all()
    assert (result.on_cells["original_cell_id"] == parents).all()
    assert (result.points[:old] == mesh.points).all()
    assert result.on_points["original_point_id"].tolist() == [*range(old)] + [-1] * (
        len(result.points) - old
    )
    assert (result.on_points["place"] == result.points).all()
    assert np.isin(result.on_points["label"], mesh.on_points["label"]).all()
    lengths = lengths_of(result.points, edges)
    if "levels" in keys:
        assert len(tets) == 64 * len(mesh.of(TET))
    elif "max_edge" in keys:
        assert 0.2 < lengths.max() <= 0.21
    else:
        assert (lengths <= result.on_points["size"][np.array(list(edges))].min(axis=1)).all()
        assert lengths.max() > 0.3


def test_uniform_triangles_keep_their_angles_and_adaptive_ones_half():
    mesh = generated("torus", 300, "--noise", "0.2")
    mesh.points = mesh.points.astype("f4")
    mesh.on_points["size"] = np.where(np.arange(len(mesh.points)) == 5, 0.002, 0.4)
    least = least_angles(read_surface(mesh.store())).min()
    for keys, share in (("levels = 2", 0.999), ("size = 'size', max_edge = 0.3", 0.5)):
        triangles = mesh.through(f"{{op = 'refine', {keys}}}").of(TRIANGLE)
        assert topology_of(triangles) == topology_of(mesh.of(TRIANGLE))
        assert is_consistent(triangles)
        assert least_angles(read_surface("out.hdf")).min() >= share * least


def test_nan_is_left_out_of_the_mean():
    mesh = grid(2)
    mesh.on_points["t"] = np.array([np.nan, 4, np.nan, np.inf], "f4")
    values = mesh.through("{op = 'refine', levels = 1}").on_points["t"]
    np.testing.assert_array_equal(values[4:], [4, np.inf, np.inf, np.inf, np.nan])


def test_what_cannot_be_refined_is_refused():
    source = grid(5).store()
    for keys in ("levels = 30", "max_edge = 1e-9"):
        assert "GiB" in refusal(source, stages=f"{{op = 'refine', {keys}}}")
    assert "needs levels" in refusal(source, stages="{op = 'refine'}")
    source = generated("hexes", 27).store()
    assert "hex cells" in refusal(source, stages="{op = 'refine', levels = 1}")
