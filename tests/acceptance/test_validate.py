import numpy as np
import pytest
from crossings import ball, cross_exactly, crossing_pairs, reversed_faces, together
from meshes import (
    HEX,
    QUAD,
    TET,
    TRIANGLE,
    Mesh,
    areas_of,
    enclosed_volume,
    grid,
    measured,
    uniform,
)
from models import lattice, simplices
from tools import load, run_job

OPEN, NON_MANIFOLD, CROSSES, INVERTED, HANGING = (1 << bit for bit in range(5))
COUNTS = ("open_edges", "non_manifold_edges", "intersecting_faces", "inverted", "hanging_nodes")


def validated(mesh):
    """The counts that are not 0, and the field."""
    defects = mesh.through("{op = 'validate'}").on_cells["defects"]
    return {name: measured()[name] for name in COUNTS if measured()[name]}, defects


def marked(defects, bit):
    return np.flatnonzero(defects & bit).tolist()


def test_a_hollow_ball_is_sound_and_is_measured():
    mesh = together(ball(3), reversed_faces(ball(2, 0.5)))
    mesh.points += 1e3
    counts, defects = validated(mesh)
    assert (counts, measured()["parts"], defects.any()) == ({}, 2, False)
    triangles = mesh.of(TRIANGLE)
    assert measured()["area"] == pytest.approx(areas_of(mesh.points, triangles).sum(), rel=1e-12)
    assert measured()["volume"] == pytest.approx(enclosed_volume(mesh.points, triangles), rel=1e-11)


@pytest.mark.parametrize("nudge", [0, 1], ids=["on a lattice", "an ulp off it"])
def test_crossings_are_exact_where_faces_touch_or_share_a_plane(nudge):
    """Each pair has its own patch of a small lattice, which a shear makes inexact in floats."""
    random, points, triangles = np.random.default_rng(nudge), [], []
    sites = np.mgrid[:3, :3, :3].reshape(3, -1).T
    for pair in range(1500):
        pool = sites[sites[:, 2] == 0] if pair % 3 == 0 else sites
        corners = pool[random.choice(len(pool), 6, replace=False)] + [
            4 * (pair % 40),
            4 * (pair // 40),
            0,
        ]
        shared = pair // 3 % 4 * (pair % 2)
        points.append(corners @ [[1, 0, 0.1], [0, 1, 0.3], [0, 0, 1]] if nudge else corners)
        second = random.permutation([*range(shared), *range(3, 6 - shared)])
        triangles += [6 * pair + np.arange(3), 6 * pair + second]
    mesh = uniform(np.vstack(points).astype(float), TRIANGLE, triangles)
    expected = [
        cross_exactly(mesh.points, *pair) for pair in np.reshape(triangles, (-1, 2, 3)).tolist()
    ]
    counts, defects = validated(mesh)
    assert 300 < sum(expected) < 1200
    assert marked(defects, CROSSES) == np.flatnonzero(np.repeat(expected, 2)).tolist()
    assert counts["intersecting_faces"] == 2 * sum(expected)


@pytest.mark.parametrize("seed", [1, 2])
def test_every_face_of_a_crumpled_ball_that_crosses_is_marked(seed):
    mesh = ball(3)
    mesh.points += np.random.default_rng(seed).normal(0, 0.09, mesh.points.shape)
    mesh.cells = [mesh.cells[at] for at in np.random.default_rng(seed).permutation(len(mesh.cells))]
    expected = sorted(set().union(*crossing_pairs(mesh)))
    assert len(expected) > 30
    assert marked(validated(mesh)[1], CROSSES) == expected


def test_bodies_that_touch_cross_and_the_sides_of_a_seam_do_not():
    other = ball(0)
    other.points[:, 0] += 2
    assert validated(together(ball(0), other))[0] == {"intersecting_faces": 8}
    whole = ball(1)
    soup = uniform(whole.points[whole.of(TRIANGLE).ravel()], TRIANGLE, np.arange(96).reshape(-1, 3))
    assert validated(soup)[0] == {"open_edges": 96}
    assert (measured()["parts"], measured()["volume"]) == (32, None)


@pytest.mark.parametrize(
    ("key", "counts", "bit", "cells"),
    [
        ("closed", {"open_edges": 3}, OPEN, 3),
        ("manifold", {"open_edges": 2, "non_manifold_edges": 1}, NON_MANIFOLD, 3),
        ("no_inverted", {"inverted": 1}, INVERTED, 1),
        ("no_intersections", {"intersecting_faces": 2, "open_edges": 3}, CROSSES, 2),
    ],
)
def test_each_limit_fails_the_job_for_its_own_defect(key, counts, bit, cells):
    mesh = ball(2)
    first = mesh.cells[0][1]
    centre, size = mesh.points[first].mean(axis=0), len(mesh.points)
    mesh.points = np.r_[mesh.points, [2 * centre, 0.9 * centre, 2 * centre + [0, 0.01, 0]]]
    mesh.cells[:1] = {
        "closed": [],
        "manifold": [mesh.cells[0], (TRIANGLE, [*first[:2], size])],
        "no_inverted": [(TRIANGLE, first[::-1])],
        "no_intersections": [mesh.cells[0], (TRIANGLE, [size, size + 1, size + 2])],
    }[key]
    found, defects = validated(mesh)
    assert (found, len(marked(defects, bit))) == (counts, cells)
    assert (
        key
        in run_job(
            "in.hdf", stages=f"{{op = 'validate', {key} = true}}", ranks=1, exit_code=3
        ).stderr
    )
    assert np.array_equal(load()[3]["defects"], defects)
    others = {"manifold", "no_inverted", "no_intersections"} - {key}
    run_job("in.hdf", stages=f"{{op = 'validate', {' = true, '.join(others)} = true}}", ranks=1)


def test_a_volume_is_judged_by_its_skin_and_its_solids():
    points, boxes = lattice(3, 3)
    mesh = uniform(points, TET, simplices(boxes))
    assert validated(mesh)[0] == {}
    assert (measured()["area"], measured()["volume"]) == (pytest.approx(6), pytest.approx(1))
    mesh.cells[80][1][:2] = mesh.cells[80][1][1::-1]
    counts, defects = validated(mesh)
    assert (counts, marked(defects, INVERTED)) == ({"inverted": 1}, [80])


def test_hanging_nodes_are_found_on_faces_and_on_edges():
    coarse, fine = (uniform(lattice(3, n)[0], HEX, lattice(3, n)[1]) for n in (1, 2))
    fine.points[:, 0] += 1
    welded = together(coarse, fine).through("{op = 'weld'}, {op = 'validate'}")
    assert measured(1)["hanging_nodes"] == 5
    assert len(marked(welded.on_cells["defects"], HANGING)) == 4
    coarse, fine = grid(2, QUAD), grid(3, QUAD)
    fine.points[:, 0] += 1
    together(coarse, fine).through("{op = 'weld'}, {op = 'validate'}")
    assert (measured(1)["hanging_nodes"], measured(1)["inverted"]) == (1, 0)


def test_a_mesh_without_faces_has_no_defects():
    assert validated(Mesh(np.eye(3), [(3, [0, 1]), (1, [2])]))[0] == {}
    assert measured()["parts"] == 2
