"""What new and merged rows get, by their field's rule."""

import h5py
import models
import numpy as np
import pytest
from meshes import HEX, QUAD, TET, TRIANGLE, generated, normals_of
from models import as_mesh, box, lattice, measures, result, simplices
from tools import convert, refusal, warnings

REFINE = "{op = 'refine', levels = 1}"


def with_role(mesh, role, **fields):
    """Stores the mesh, and gives one field of each named group the role."""
    with h5py.File(mesh.store(), "a") as file:
        for group, name in fields.items():
            file[f"VTKHDF/{group}/{name}"].attrs["Attribute"] = np.bytes_(role)
    return "in.hdf"


def test_colours_and_chosen_integers_blend_and_others_are_copied():
    mesh = as_mesh(np.eye(3), np.array([[0, 1, 2]]))
    ends = np.array([0, 255, 10], "u1")[:, None].repeat(3, 1)
    huge = np.array([2**62 - 8, 2**62, 2**62 + 2])
    mesh.on_points = {"RGB": ends, "bytes": ends, "huge": huge, "label": np.array([0.5, 1.5, 2.5])}
    after = mesh.through(REFINE, input_field_rules="{huge = 'blend', label = 'copy'}").on_points
    assert after["RGB"][3:, 0].tolist() == [128, 133, 5]
    assert after["bytes"][3:, 0].tolist() == [0, 255, 0]
    assert after["huge"][3:].tolist() == [2**62 - 4, 2**62 + 1, 2**62 - 3]
    assert after["label"][3:].tolist() == [0.5, 1.5, 0.5]


PLACES = {
    "all sides": lambda p: ((p == 0) | (p == 1)).any(1),
    "one side": lambda p: p[:, 0] == 0,
    "two sides": lambda p: (p[:, 0] == 1) | (p[:, 1] == 0),
    "an inner plane": lambda p: p[:, 0] == 0.5,
    "a half": lambda p: p[:, 0] <= 0.5,
    "an edge": lambda p: (p[:, :2] == 0).all(1),
}


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_marker_stays_on_what_it_marks(dimension):
    mesh = box(dimension, 4, 0.25)
    mesh.on_points = {name: 7 * holds(mesh.points[:, :dimension]) for name, holds in PLACES.items()}
    rules = "{" + ", ".join(f"'{name}' = 'marker'" for name in PLACES) + "}"
    after = mesh.through(f"{REFINE}, {{op = 'refine', max_edge = 0.15}}", input_field_rules=rules)
    for name, holds in PLACES.items():
        assert np.array_equal(after.on_points[name], 7 * holds(after.points[:, :dimension])), name


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_marker_crosses_a_mesh_that_is_one_cell_thick(dimension):
    points, boxes = lattice(dimension, 4)
    mesh = as_mesh(points, simplices(boxes[: len(boxes) // 4]))
    mesh.on_points["section"] = (points[:, 0] == 0.5).astype("i4")
    after = mesh.through("{op = 'refine', levels = 2}", input_field_rules="{section = 'marker'}")
    assert np.array_equal(after.on_points["section"], after.points[:, 0] == 0.5)


def test_a_wall_marker_does_not_fill_a_thin_fin():
    points, hexes = lattice(3, 4)
    centres = points[hexes].mean(1)
    mesh = as_mesh(points, simplices(hexes[(centres[:, 0] < 0.5) | (centres[:, 2] < 0.25)]))

    def is_on_wall(p):
        on_step = (p[:, 0] >= 0.5) & (p[:, 2] >= 0.25)
        return on_step | ((p == 0) | (p == 1)).any(1)

    mesh.on_points["wall"] = is_on_wall(points).astype("i4")
    after = mesh.through(REFINE, input_field_rules="{wall = 'marker'}")
    assert np.array_equal(after.on_points["wall"], is_on_wall(after.points))


def test_real_global_ids_lose_their_role_with_a_warning():
    mesh = box(2, 4, 0.25)
    mesh.on_points["g"] = np.arange(25.0)
    convert(with_role(mesh, "GlobalIds", PointData="g"), stages=REFINE)
    assert "loses the role GlobalIds" in warnings()[0]
    with h5py.File("out.hdf") as file:
        assert "Attribute" not in file["VTKHDF/PointData/g"].attrs


def test_a_load_keeps_its_sum_and_its_place():
    mesh = box(3, 4, 0.25)
    top = mesh.points[:, 2] == 1
    mesh.on_points["force"] = np.c_[top * 2.0, np.arange(125) == 62, 0 * top].astype("f4")
    after = mesh.through(REFINE, input_field_rules="{force = 'amount'}")
    force = after.on_points["force"]
    assert force.sum(0, dtype="f8") == pytest.approx([50, 1, 0], rel=1e-6)
    assert np.array_equal(force[:, 0] > 0, after.points[:, 2] == 1)
    assert np.flatnonzero(force[:, 1]).tolist() == [62]


@pytest.mark.parametrize(
    "stages", ["{op = 'refine', max_edge = 0.05}", "{op = 'decimate', keep = 0.2}"]
)
def test_an_even_mass_stays_even(stages):
    mesh = box(2, 12, 0.25)
    mesh.on_cells = {"mass": 3 * measures(mesh.points, mesh.of(TRIANGLE)), "rho": np.full(288, 3.0)}
    after = mesh.through(stages, input_field_rules="{mass = 'amount', rho = 'density'}")
    assert after.on_cells["mass"] == pytest.approx(3 * measures(after.points, after.of(TRIANGLE)))
    assert after.on_cells["rho"] == pytest.approx(3)


def test_quads_share_their_amounts_when_they_are_cut():
    mesh = as_mesh(*lattice(2, 4), QUAD, on_cells={"mass": np.arange(16.0)})
    after = mesh.through("{op = 'decimate', keep = 1}", input_field_rules="{mass = 'amount'}")
    assert after.on_cells["mass"] == pytest.approx(np.arange(16).repeat(2) / 2)


def test_new_ids_are_fresh_and_widen_a_narrow_field():
    mesh = box(2, 8, 0.25)
    mesh.on_points["ids"], mesh.on_cells["ids"] = (
        np.arange(81, dtype="u1")[::-1],
        5 * np.arange(128),
    )
    convert(with_role(mesh, "GlobalIds", PointData="ids", CellData="ids"), stages=REFINE)
    after = result()
    assert after.on_points["ids"].tolist() == [*range(80, -1, -1), *range(81, 289)]
    assert np.array_equal(after.on_cells["ids"][::4], mesh.on_cells["ids"])
    assert len(set(after.on_cells["ids"])) == 512
    assert warnings() == ["the field ids becomes int64, as its new ids do not fit uint8"]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("stages", ["{op = 'smooth'}", REFINE, "{op = 'decimate', keep = 0.5}"])
def test_normals_follow_the_shape_and_keep_their_side(stages, sign):
    mesh = generated("torus", 600, "--noise=0.3").through("{op = 'normals'}")
    mesh.on_points["Normals"] *= sign
    mesh.on_cells["facing"] = sign * normals_of(mesh.points, mesh.of(TRIANGLE))
    convert(with_role(mesh, "Normals", PointData="Normals", CellData="facing"), stages=stages)
    after = result()
    faces = normals_of(after.points, after.of(TRIANGLE))
    faces /= np.linalg.norm(faces, axis=1, keepdims=True)
    sums = np.zeros_like(after.points)
    np.add.at(sums, after.of(TRIANGLE), faces[:, None])
    np.testing.assert_allclose(after.on_cells["facing"], sign * faces, atol=1e-12)
    expected = sign * sums / np.linalg.norm(sums, axis=1, keepdims=True)
    np.testing.assert_allclose(after.on_points["Normals"], expected, atol=1e-9)


def test_weld_sums_amounts_unites_markers_and_names_what_it_loses():
    whole = box(2, 6, 0.25)
    corners = whole.of(TRIANGLE).ravel()
    random = np.random.default_rng(1)
    soup = as_mesh(
        whole.points[corners], random.permutation(np.arange(len(corners)).reshape(-1, 3))
    )
    force, heat = random.normal(size=len(corners)), 1 + whole.points[corners, 0]
    last = len(corners) - 1 - np.unique(corners[::-1], return_index=True)[1]
    soup.on_points = {
        "force": force,
        "mark": np.isin(np.arange(len(corners)), last) * 3,
        "heat": heat * (1 + 1e-16 * random.integers(5, size=len(corners))),
        "jump": random.random(len(corners)),
    }
    after = soup.through("{op = 'weld'}", input_field_rules="{force = 'amount', mark = 'marker'}")
    order = corners[np.sort(np.unique(corners, return_index=True)[1])]
    assert after.on_points["force"] == pytest.approx(np.bincount(corners, force)[order])
    assert np.all(after.on_points["mark"] == 3)
    assert warnings() == [
        "weld merged points whose values disagree, and kept the first's, in: jump"
    ]


def test_compact_keeps_the_mass_of_what_it_removes():
    tets = np.array([[0, 1, 2, 3], [1, 0, 3, 2], [0, 1, 1, 3]])
    mesh = as_mesh(np.r_[np.zeros((1, 3)), np.eye(3), np.ones((1, 3))], tets, TET)
    mesh.on_cells = {"mass": np.array([1.0, 2, 4]), "tag": np.array([1, 2, 1])}
    mesh.on_points["force"] = np.ones(5)
    after = mesh.through(
        "{op = 'compact'}", input_field_rules="{mass = 'amount', force = 'amount'}"
    )
    assert after.on_cells["mass"] == pytest.approx([7])
    assert [text.split()[-1] for text in warnings()] == ["tag", "force"]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("{hat = 'copy'}", "heat"),
        ("{heat = 'amont'}", "amount"),
        ("{heat = 'density'}", "a real cell field"),
        ("{heat = 'id'}", "an integer field"),
        ("{heat = 'normal'}", "three components"),
        ("{tag = 'amount'}", "a real field"),
        ("{heat = 3}", "a rule in quotes"),
    ],
)
def test_a_rule_that_cannot_hold_is_refused(rules, cause):
    mesh = as_mesh(*lattice(3, 1), HEX, on_points={"heat": np.ones(8)}, on_cells={"tag": [1]})
    assert cause in refusal(mesh.store(), input_field_rules=rules)


@pytest.mark.parametrize("dimension", [2, 3])
def test_refine_widens_float32_points_rather_than_fold_a_cell(dimension):
    mesh = box(dimension, 4, 0.25)
    mesh.points = (16 * mesh.points + [5e5, 5.2e6, 0]).astype("f4")
    assert mesh.through(REFINE).points.dtype == "f4"
    after = mesh.through("{op = 'refine', levels = 3}")
    assert models.signed_volumes(after.points, after.of(models.KINDS[dimension + 1])).min() > 0
    assert after.points.dtype == "f8"
    assert any("become float64" in text for text in warnings())
