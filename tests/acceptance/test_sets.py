"""Named sets: where they come from, where they go, and the stages that use them."""

from pathlib import Path

import models
import numpy as np
import pytest
import xdmf_text as xdmf
from meshes import HEX, TET, TRIANGLE, measured
from models import (
    as_mesh,
    by_name,
    field,
    grid,
    info,
    lattice,
    listed,
    members,
    result,
    sides_at,
    simplices,
)
from samples import sphere
from tools import (
    convert,
    meshpipe,
    refusal,
    report,
    run_job,
    run_paraview,
    vtk_read,
    vtk_write,
    warnings,
)
from vtkmodules.vtkCommonDataModel import vtkCompositeDataSet, vtkMultiBlockDataSet


def summary(entry):
    return {
        name: (s["kind"], s["id"], s["size"], round(s.get("measure", 0), 12))
        for name, s in by_name(entry).items()
    }


MODEL = {
    "material_1": ("cells", 1, 192, 0.5),
    "material_2": ("cells", 2, 192, 0.5),
    "ends_-1": ("facets", -1, 32, 1),
    "ends_4": ("facets", 4, 32, 1),
    "interface": ("facets", None, 32, 1),
    "floor": ("nodes", None, 25, 0),
}


def cube(n=2):
    points, hexes = lattice(3, n)
    return points, simplices(hexes)


def test_info_describes_a_model():
    described = info(models.write_model(3, 4), ranks=3)
    assert summary(described) == MODEL
    assert (described["points"], described["cells"], described["times"]) == (125, 480, [])
    assert described["measure"] == pytest.approx(1)
    assert described["cell_types"] == {"triangle": 96, "tet": 384}
    assert {"name": "mass", "on": "cells", "type": "float64", "components": 1} in described[
        "fields"
    ]
    assert "set: ends_4 (facets, id 4, size 32, measure 1)" in meshpipe("info", "in.xmf").stdout
    assert info("in.xmf", "--set=input.sets=false")["sets"] == []


def test_info_lists_the_times():
    xdmf.document(xdmf.collection("Temporal", *(xdmf.uniform(xdmf.time(t)) for t in (0.5, 2))))
    assert info("in.xmf")["times"] == [0.5, 2]


@pytest.mark.parametrize(
    "options",
    [
        ["a.hdf"],
        ["a.xdmf"],
        ["a.hdf", "--set=output.partitions=3"],
        ["a.xdmf", "--set=output.compression=2"],
    ],
)
def test_sets_come_back_from_both_outputs(options):
    meshpipe("convert", models.write_model(3, 4), *options, ranks=2)
    assert summary(report(options[0])["input"]) == summary(report(options[0])["output"]) == MODEL
    meshpipe("convert", options[0], "b.hdf", ranks=3)
    meshpipe("convert", "b.hdf", "c.xdmf")
    assert summary(info("c.xdmf")) == MODEL
    meshpipe("convert", "in.xmf", "direct.hdf")
    np.testing.assert_equal(vars(result("b.hdf")), vars(result("direct.hdf")))
    assert warnings("b.hdf") == []
    for key in ("sets", "sets_checksum", "checksum"):
        assert report("b.hdf")["output"][key] == report("direct.hdf")["output"][key]


@pytest.mark.parametrize("target", ["out.hdf", "out.xdmf"])
def test_paraview_picks_each_set_by_its_name(target):
    run_job(models.write_model(3, 4), target)
    names = [name for name in MODEL if name != "floor"]
    assert run_paraview("paraview_sets.py", target, *names) == {
        name: MODEL[name][2] for name in names
    }


def test_convert_takes_stages_and_checks_its_words():
    stages = 'stage=[{op="refine", levels=1}, {op="smooth"}]'
    meshpipe(
        "convert",
        models.write_model(2, 4),
        "out.hdf",
        "--set",
        stages,
        "--set=stage.2.fixed=floor,4",
    )
    assert [stage["op"] for stage in report()["stages"]] == ["refine", "smooth"]
    assert "convert IN OUT" in meshpipe("convert", "in.xmf", exit_code=2).stderr
    assert (
        "not one valid TOML"
        in meshpipe("convert", "in.xmf", "o.hdf", "--set=stage=[{op=", exit_code=2).stderr
    )
    assert "overwrite the input" in meshpipe("convert", "out.hdf", "out.hdf", exit_code=2).stderr


def test_a_real_tag_of_minus_one_is_not_no_value():
    convert(models.write_model(3, 4), "out.xdmf", "{op = 'refine', levels = 1}")
    convert("out.xdmf", input_grid="ends")
    assert np.bincount(result().on_cells["ends"] + 1)[[0, 5]].tolist() == [128, 128]
    convert("in.xmf", stages="{op = 'threshold', field = 'ends', max = -1}")
    assert len(result().cells) == 32


def test_names_stay_text():
    points, tets = cube()
    name = 'a/b <&"> \u00fc'
    escaped = "a/b &lt;&amp;&quot;&gt; &#252;"
    sets = [
        listed(escaped, "Cell", [1, 2]),
        listed("heat", "Node", [3]),
        listed("", "Node", [4, 4, 5]),
    ]
    xdmf.document(grid("mesh", points, tets, field("heat", points[:, 0], "Node"), *sets))
    expected = {
        name: ("cells", None, 2, round(1 / 24, 12)),
        "heat": ("nodes", None, 1, 0),
        "": ("nodes", 3, 2, 0),
    }
    for target in ("out.xdmf", "out.hdf"):
        convert("in.xmf", target, "{op = 'smooth', fixed = [3]}")
        assert summary(info(target)) == expected
    assert np.array_equal(result().on_points["heat"], points[:, 0])
    assert set(result().on_points) == {"heat", "set_heat", "3"}


def test_many_sets_overlap():
    points, tets = cube()
    random = np.random.default_rng(1)
    chosen = {f"set {at}": np.flatnonzero(random.random(48) < 0.5) for at in range(150)}
    xdmf.document(
        grid("mesh", points, tets, *(listed(name, "Cell", ids) for name, ids in chosen.items()))
    )
    convert("in.xmf", stages="{op = 'refine', levels = 1}")
    after = result()
    assert all(
        np.array_equal(np.flatnonzero(after.on_cells[name][::8]), ids)
        for name, ids in chosen.items()
    )


@pytest.mark.parametrize(("kind", "faces"), [("Hexahedron", 6), ("Tetrahedron", 4)])
def test_a_set_of_faces_numbers_them_as_vtk_does(kind, faces):
    points, hexes = lattice(3, 2)
    cells = hexes if faces == 6 else simplices(hexes)
    sets = [listed(f"face {face}", "Face", [0, 3], [face, face]) for face in range(faces)]
    xdmf.document(
        xdmf.uniform(
            *sets,
            cells=xdmf.topology(xdmf.stored("c", cells), kind),
            points=xdmf.geometry(xdmf.stored("p", points)),
        )
    )
    convert("in.xmf")
    seen = vtk_read("out.hdf")
    for face in range(faces):
        expected = []
        for cell in (0, 3):
            side = seen.GetCell(cell).GetFace(face)
            expected.append(sorted(side.GetPointId(at) for at in range(side.GetNumberOfPoints())))
        assert sorted(map(sorted, members(result(), f"face {face}"))) == sorted(expected)


def test_a_set_that_lists_what_is_not_there_is_refused():
    xdmf.document(grid("mesh", *cube(), listed("inlet", "Node", [0, 27])))
    assert "a set lists 27, where ids run from 0 to 26" in refusal("in.xmf")


def test_blocks_become_sets_and_stay_a_field():
    blocks = vtkMultiBlockDataSet()
    for at, name in enumerate(["steel", "air"]):
        blocks.SetBlock(at, sphere(4 + at))
        blocks.GetMetaData(at).Set(vtkCompositeDataSet.NAME(), name)
    vtk_write(blocks, "in.vtkhdf")
    convert("in.vtkhdf")
    fields = result().on_cells
    assert np.array_equal(fields["steel"], fields["block"] == 0)
    assert np.array_equal(fields["air"], fields["block"] == 1)
    assert [(s["kind"], s["id"]) for s in report()["output"]["sets"]] == [
        ("block", 0),
        ("block", 1),
    ]


def test_named_grids_that_overlap_are_not_blocks():
    points, tets = cube()
    grids = [
        grid("all", points, tets),
        grid("part", points, tets[:6]),
        grid("pin", points, np.array([[13]])),
    ]
    xdmf.document(xdmf.collection("Spatial", *grids))
    assert summary(info("in.xmf")) == {
        "all": ("block", None, 48, 1),
        "part": ("cells", None, 6, 0.125),
        "pin": ("nodes", None, 1, 0),
    }


def test_both_sides_of_an_interface_keep_their_sets():
    points, tets = cube()
    is_left = points[tets, 0].mean(1) < 0.5
    left, right = (sides_at(points, tets[side], 0, 0.5) for side in (is_left, ~is_left))
    xdmf.document(
        grid("mesh", points, tets), grid("left", points, left), grid("right", points, right)
    )
    convert("in.xmf", "out.xdmf", "{op = 'refine', max_edge = 0.4}, {op = 'compact'}")
    convert("out.xdmf")
    after = result()
    facets = np.array([kind == TRIANGLE for kind, _ in after.cells])
    corners = after.points[after.of(TRIANGLE)]
    faces_right = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 0] > 0
    assert np.array_equal(after.on_cells["left"][facets], np.where(faces_right, 1, 2))
    assert np.array_equal(after.on_cells["right"][facets], np.where(faces_right, 2, 1))


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize(
    "choice", ["sets = ['material_2']", "sets = 2", "field = 'material', min = 2"]
)
def test_threshold_keeps_the_facets_of_its_cells_and_names_the_cut(dimension, choice):
    convert(
        models.write_model(dimension, 4), stages=f"{{op = 'threshold', {choice}, cut = 'open'}}"
    )
    sets = {name: s.get("measure") for name, s in by_name(report()["output"]).items()}
    assert sets == pytest.approx(
        {
            "material_1": 0,
            "material_2": 0.5,
            "ends_-1": 0,
            "ends_4": 1,
            "interface": 1,
            "open": 1,
            "floor": None,
        }
    )
    assert warnings() == ["threshold left these sets empty: material_1, ends_-1"]
    after = result()
    models.assert_facets_lie_on_cells(after, dimension)
    assert np.array_equal(after.on_cells["open"], 2 * after.on_cells["interface"])
    assert summary(info("out.hdf")) == summary(report()["output"])


def test_a_cut_faces_outward():
    points, tets = cube(4)
    mesh = as_mesh(points, tets, on_points={"flow": np.c_[points[:, 1], points[:, 0]]})
    after = mesh.through(
        "{op = 'threshold', field = 'flow', component = 1, max = 0.5, cut = 'open'}"
    )
    assert len(after.of(TET)) == 192
    outward = {
        tuple(np.roll(side, by))
        for side in sides_at(after.points, after.of(TET), 0, 0.5)
        for by in range(3)
    }
    assert len(members(after, "open")) == 32
    assert {tuple(ids) for ids in members(after, "open")} <= outward


def test_threshold_takes_any_component():
    mesh = as_mesh(*lattice(3, 2), HEX, on_cells={"stress": np.arange(16).reshape(8, 2)})
    assert (
        len(
            mesh.through(
                "{op = 'threshold', field = 'stress', component = 'any', min = 3, max = 4}"
            ).cells
        )
        == 2
    )
    assert "give component" in refusal(
        "in.hdf", stages="{op = 'threshold', field = 'stress', min = 3}"
    )
    assert "from 0 to 1" in refusal(
        "in.hdf", stages="{op = 'threshold', field = 'stress', min = 3, component = 2}"
    )


def test_surface_keeps_the_sets_of_its_faces():
    convert(models.write_model(3, 4), stages="{op = 'surface'}")
    sets = {name: s.get("measure") for name, s in by_name(report()["output"]).items()}
    assert sets == pytest.approx(
        {"material_1": 3, "material_2": 3, "ends_-1": 1, "ends_4": 1, "interface": 0, "floor": None}
    )
    assert "surface left these sets empty: interface" in warnings()


@pytest.mark.parametrize("op", ["smooth", "optimize", "decimate"])
def test_fixed_sets_stay_as_they_are(op):
    convert(models.write_model(2, 10), "before.hdf")
    before = result("before.hdf")
    held = np.union1d(
        np.ravel(members(before, "material_2")), np.flatnonzero(before.on_points["floor"])
    )
    keys = "keep = 0.6" if op == "decimate" else "boundary = 'slide'"
    convert("in.xmf", stages=f"{{op = '{op}', {keys}, fixed = ['floor', 2]}}")
    kept = {tuple(point) for point in result().points}
    assert all(tuple(point) in kept for point in before.points[held])
    assert sum(tuple(point) not in kept for point in before.points) > 25
    assert op == "decimate" or measured()["fixed_points"] >= len(held)


@pytest.mark.parametrize("op", ["smooth", "optimize", "decimate"])
def test_a_node_set_on_part_of_a_side_keeps_its_end(op):
    points, quads = lattice(2, 12)
    points = models.shaken(points, 12)
    inlet = np.flatnonzero((points[:, 1] == 0) & (points[:, 0] < 0.3))
    xdmf.document(grid("mesh", points, simplices(quads), listed("inlet", "Node", inlet)))
    keys = "keep = 0.1" if op == "decimate" else "boundary = 'slide'"
    convert("in.xmf", stages=f"{{op = '{op}', {keys}}}")
    after = result()
    assert np.array_equal(
        after.on_points["inlet"],
        (after.points[:, 1] == 0) & (after.points[:, 0] <= points[inlet, 0].max()),
    )
    assert points[inlet, 0].max() in after.points[:, 0]


@pytest.mark.parametrize(
    ("stage", "cause"),
    [
        ("{op = 'smooth', fixed = ['flor']}", 'no set "flor"; it has material_1'),
        ("{op = 'threshold', sets = ['floor']}", "no set of cells or facets"),
        ("{op = 'threshold', sets = [1], min = 2}", "takes the place of"),
        ("{op = 'threshold', sets = [1], cut = 'floor'}", "holds no facets"),
        ("{op = 'decimate', keep = 0.5, fixed = [1.5]}", "a list of names"),
    ],
)
def test_wrong_sets_are_refused(stage, cause):
    assert cause in refusal(models.write_model(2, 2), stages=stage)
    assert not Path("out.hdf").exists()


@pytest.mark.parametrize(
    "stage", ["smooth', method = 'laplace", "decimate', keep = 0.3, boundary = 'fixed"]
)
def test_each_material_keeps_its_own_totals(stage):
    points, quads = lattice(2, 12)
    points[:, 2] = (
        (points[:, 0] < 0.5) * np.sin(np.pi * points[:, 0] * 2) * np.sin(20 * points[:, 1]) / 9
    )
    cells = simplices(quads)
    is_flat = points[cells, 0].mean(1) > 0.5
    fields = field("rho", np.where(is_flat, 1.0, 100)), field("mass", np.where(is_flat, 1.0, -2))
    xdmf.document(
        grid("mesh", points, cells, *fields, listed("flat", "Cell", np.flatnonzero(is_flat)))
    )
    convert(
        "in.xmf",
        stages=f"{{op = '{stage}'}}",
        input_field_rules="{rho = 'density', mass = 'amount'}",
    )
    after = result()
    flat, areas = after.on_cells["flat"] > 0, models.measures(after.points, after.of(TRIANGLE))
    assert after.on_cells["rho"][flat] @ areas[flat] == pytest.approx(0.5)
    assert after.on_cells["rho"][~flat] @ areas[~flat] == pytest.approx(
        100 * models.measures(points, cells[~is_flat]).sum()
    )
    assert [after.on_cells["mass"][side].sum() for side in (flat, ~flat)] == pytest.approx(
        [144, -288]
    )


def test_a_material_that_shrinks_draws_a_warning():
    points, tets = cube(4)
    inner = np.flatnonzero(points[tets, 0].mean(1) < 0.5)
    xdmf.document(grid("mesh", points, tets, listed("steel", "Cell", inner)))
    run_job("in.xmf", stages="{op = 'smooth', boundary = 'free'}")
    change = 100 * (by_name(report()["output"])["steel"]["measure"] / 0.5 - 1)
    assert any(f"steel by {change:+.1f}%" in text.replace('"', "") for text in warnings())


def test_the_physical_groups_of_gmsh_are_sets():
    points, tets = cube(4)
    groups = np.where(points[tets, 0].mean(1) < 0.25, 2, 3)
    xdmf.document(grid("Grid", points, tets, field("gmsh:physical", groups)))
    convert("in.xmf", stages="{op = 'smooth', keep_layers = false}")
    assert summary(info("out.hdf")) == {
        "gmsh:physical_2": ("cells", 2, 96, 0.25),
        "gmsh:physical_3": ("cells", 3, 288, 0.75),
    }


def test_blocks_that_come_to_overlap_become_sets_of_cells():
    points, tets = cube()
    moved = np.add(points, [1e-9, 0, 0])
    second = xdmf.uniform(
        cells=xdmf.topology(xdmf.stored("more", tets[20:]), "Tetrahedron"),
        points=xdmf.geometry(xdmf.stored("moved", moved)),
        Name="b",
    )
    xdmf.document(xdmf.collection("Spatial", grid("a", points, tets[:24]), second))
    convert("in.xmf", stages="{op = 'weld', tolerance = 1e-6}")
    kinds = [[one["kind"] for one in report()[end]["sets"]] for end in ("input", "output")]
    assert kinds == [["block", "block"], ["block", "cells"]]
    assert "different blocks" in warnings()[0]
