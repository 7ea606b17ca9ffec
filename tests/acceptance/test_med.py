"""MED files, judged by gmsh and by the tools of MED's own library."""

import shutil
import subprocess

import h5py
import meshio
import numpy as np
import pytest
from meshes import Mesh
from models import info
from solids import gmsh_session
from solver_files import (
    LINEAR,
    read_back,
    refusal_of,
    sets_of,
    shapes_of,
    side_by_side,
    store_with_sets,
    write_on_any_ranks,
    write_tagged_box,
)
from tools import run_job, warnings

STEP = f"{-1:020}{-1:020}"
MESH = f"ENS_MAA/part/{STEP}"
POINTS = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1], [2, 0], [2, 1]])
GMSH_TYPES = {
    3: 1, 5: 2, 9: 3, 10: 4, 12: 5, 13: 6, 14: 7, 21: 8, 22: 9, 23: 16, 24: 11, 25: 17, 26: 18,
    27: 19, 28: 10, 29: 12, 32: 13,
}  # fmt: skip


def med_tool(*command):
    if not shutil.which(command[0]):
        pytest.skip("libmed-tools is not installed")
    done = subprocess.run(
        command, capture_output=True, text=True, errors="replace", input="", timeout=60, check=True
    )
    assert "rreur" not in done.stdout + done.stderr
    return done.stdout


def set_attributes(target, **values):
    for name, value in values.items():
        target.attrs[name] = np.bytes_(value) if isinstance(value, str) else value


def put(file, path, rows, **attributes):
    set_attributes(file.create_dataset(path, data=np.ravel(rows, order="F")), NBR=len(rows))
    set_attributes(file[path].parent, **attributes)


def put_values(file, version, name, number, entity, values, profile="", points=1):
    field = file.require_group(f"CHA/{name}")
    set_attributes(field, NCO=np.reshape(values, (len(values), -1)).shape[1], TYP=6)
    if version == 2:
        step = field.require_group(f"{entity}/{number:20}{-1:20}")
        holder = step.require_group("part")
    else:
        set_attributes(field, MAI="part")
        step = field.require_group(f"{number:020}{-1:020}")
        holder = step.require_group(f"{entity}/{profile or 'MED_NO_PROFILE_INTERNAL'}")
    set_attributes(step, NDT=number, NOR=-1, PDT=number / 2)
    put(holder, "CO", values, NBR=len(values), NGA=points, PFL=profile)


def write_plate(version=4, path="in.med"):
    """A line, two triangles and a quad, with groups, numbers, and fields of two steps."""
    with h5py.File(path, "w") as file:
        set_attributes(file.create_group("INFOS_GENERALES"), MAJ=version, MIN=1, REL=0)
        set_attributes(file.create_group("ENS_MAA/part"), DIM=2, TYP=0)
        mesh = file.require_group("ENS_MAA/part" if version == 2 else MESH)
        put(mesh, "NOE/COO", POINTS)
        put(mesh, "NOE/FAM", [1, 0, 0, 1, 0, 0])
        put(mesh, "NOE/NUM", [60, 50, 40, 30, 20, 10])
        for kind, nodes, families in (
            ("SE2", [[4, 1]], [-3]),
            ("TR3", [[1, 2, 3], [1, 3, 4]], [-1, -4]),
            ("QU4", [[2, 5, 6, 3]], [-2]),
        ):
            put(mesh, f"MAI/{kind}/NOD", np.array(nodes, "i4" if version == 2 else "i8"))
            put(mesh, f"MAI/{kind}/FAM", families)
        folder = mesh.create_group("FAS") if version == 2 else file.create_group("FAS/part")
        groups = {1: ["left side"], -1: ["all", "soft"], -2: ["all", "hard"], -4: ["all", "soft"]}
        for number, names in (groups | {-3: ["left side", "all"], -5: ["unused"]}).items():
            family = folder.create_group(f"{'NOEUD' if number > 0 else 'ELEME'}/F{number}")
            family.attrs["NUM"] = number
            text = "".join(f"{name:80}" for name in names) + "\0" * (version == 2)
            family["GRO/NOM"] = np.frombuffer(text.encode(), "i1")
        put(file, "PROFILS/some/PFL", [5, 2])
        put(file, "PROFILS/second/PFL", [2])
        for number in (2, 10):
            put_values(file, version, "u", number, "NOE", POINTS * number)
        put_values(file, version, "probe", 10, "NOE", [5.0, 2.0], "some")
        put_values(file, version, "wear", 10, "MAI.TR3", [7.0], "second")
        put_values(file, version, "wear", 10, "MAI.QU4", [8.0])
        put_values(file, version, "stress", 10, "MAI.QU4", np.ones(4), points=4)
    return path


@pytest.mark.parametrize(("version", "ranks"), [(2, 1), (4, 3)])
def test_groups_numbers_and_fields_are_read(version, ranks):
    mesh = read_back(write_plate(version), ranks)
    assert mesh.cells == [(3, [3, 0]), (5, [0, 1, 2]), (5, [0, 2, 3]), (9, [1, 4, 5, 2])]
    assert mesh.on_points["GlobalNodeId"].tolist() == [60, 50, 40, 30, 20, 10]
    np.testing.assert_array_equal(mesh.on_points["u"], POINTS * 10)
    np.testing.assert_array_equal(mesh.on_points["probe"], [np.nan, 2, np.nan, np.nan, 5, np.nan])
    np.testing.assert_array_equal(mesh.on_cells["wear"], [np.nan, np.nan, 7, 8])
    assert ['"stress" is left out' in text for text in warnings("back.hdf")] == [True]
    assert {(one["name"], one["kind"], one["size"]) for one in info("in.med")["sets"]} == {
        ("soft", "block", 2),
        ("hard", "block", 1),
        ("all", "cells", 3),
        ("unused", "cells", 0),
        ("all", "facets", 1),
        ("left side", "facets", 1),
        ("left side", "nodes", 2),
    }


def test_a_step_is_chosen_and_written_with_its_time():
    run_job(write_plate(), "out.rmed", ranks=1, input_time=1.2, input_fields='["u"]')
    assert warnings("out.rmed") == []
    seen = info("out.rmed")
    assert (seen["times"], seen["sets"]) == ([1], info("in.med")["sets"])
    with gmsh_session("out.rmed") as gmsh:
        gmsh.merge("out.rmed")
        _, nodes, values, time, _ = gmsh.view.getModelData(gmsh.view.getTags()[0], 0)
        assert time == 1
        for node, value in zip(nodes, values, strict=True):
            assert value[:2].tolist() == (POINTS[node - 1] * 2).tolist()
    with h5py.File("out.rmed") as file:
        assert file["ENS_MAA/part"].attrs["ESP"] == 2


def test_a_mesh_is_chosen_by_name():
    with h5py.File(write_plate(), "r+") as file:
        file.copy("ENS_MAA/part", "ENS_MAA/rod")
        del file[f"ENS_MAA/rod/{STEP}/MAI/TR3"], file[f"ENS_MAA/rod/{STEP}/MAI/QU4"]
    assert len(read_back("in.med").cells) == 4
    assert "input.grid can choose another: rod" in warnings("back.hdf")[0]
    rod = read_back("in.med", input_grid="rod")
    assert len(rod.cells) == 1 and "u" not in rod.on_points
    assert "does not define" in warnings("back.hdf")[0]
    assert "part, rod" in run_job("in.med", ranks=1, exit_code=2, input_grid="other").stderr


# gmsh writes only one type of each shape to a file.
@pytest.mark.parametrize("kinds", [LINEAR.values(), range(21, 28), (28, 29, 32)])
def test_every_cell_type_has_the_node_order_that_gmsh_takes(kinds):
    mesh = side_by_side(kinds, 0)
    run_job(mesh.store(), "out.med", ranks=1)
    with gmsh_session("out.med") as gmsh:
        for kind in kinds:
            number = GMSH_TYPES[kind]
            _, dimension, _, count, local, _ = gmsh.model.mesh.getElementProperties(number)
            local = np.c_[np.reshape(local, (count, dimension)), np.ones(count)]
            nodes = gmsh.model.mesh.getElementsByType(number)[1]
            at = np.array([gmsh.model.mesh.getNode(node)[0] for node in nodes])
            mapping = np.linalg.lstsq(local, at)[0]
            np.testing.assert_allclose(local @ mapping, at, atol=1e-12, err_msg=str(kind))
            assert np.linalg.det(mapping[:dimension, :dimension]) > 0, kind
        gmsh.write("gmsh.med")
    assert shapes_of(read_back("gmsh.med")) == shapes_of(mesh)


def test_sets_and_fields_come_back_and_other_programs_see_them():
    write_on_any_ranks(write_tagged_box(), "out.med")
    assert warnings("out.med") == []
    expected = sets_of("in.hdf")
    assert sets_of("out.med") == expected
    before, after = read_back("in.hdf"), read_back("out.med")
    np.testing.assert_array_equal(after.on_points["flow"], before.on_points["flow"])
    np.testing.assert_array_equal(*(np.sort(m.on_cells["density"]) for m in (before, after)))
    with gmsh_session("out.med") as gmsh:
        sizes = {
            gmsh.model.getPhysicalName(dimension, tag): sum(
                len(gmsh.model.mesh.getElements(dimension, entity)[1][0])
                for entity in gmsh.model.getEntitiesForPhysicalGroup(dimension, tag)
            )
            for dimension, tag in gmsh.model.getPhysicalGroups()
        }
    assert sizes == {name: one[2] for name, one in expected.items() if one[1] != "nodes"}
    assert meshio.read("out.med").point_tags == {1: ["floor"]}
    assert "non conforme" not in med_tool("medconforme", "out.med")
    dump = med_tool("mdump", "out.med", "NODALE", "FULL_INTERLACE", "1")
    assert "gro = floor" in dump and "|density|" in dump


def test_polygons_sides_and_awkward_names_come_back():
    points = np.c_[np.r_[POINTS, [[3, 0.5], [-1, 0.5], [-1, 0]]], np.zeros(9)]
    cells = [(3, [1, 2]), (7, [1, 4, 6, 5, 2]), (7, [0, 1, 2, 3, 7, 8])]
    mesh = Mesh(points, cells, {"n": np.arange(9, dtype="u1")}, {"n": np.array([1, 2, 2**40])})
    sets = [
        ("", "block", 5, [0, 1, 0]),
        ("w" * 90, "facets", None, [2, 0, 0], "BCWall"),
        ("none", "facets", 3, [0, 0, 0]),
    ]
    write_on_any_ranks(store_with_sets(mesh, sets), "out.med")
    assert len(warnings("out.med")) == 2
    back = read_back("out.med")
    assert back.cells == cells and back.on_cells["w" * 90].tolist() == [2, 0, 0]
    assert back.on_cells["n_2"].tolist() == [1, 2, 2**40]
    assert info("out.med")["sets"] == info("in.hdf")["sets"]
    dump = med_tool("mdump", "out.med", "NODALE", "FULL_INTERLACE", "1")
    assert "gro = block_5" in dump and "MED_POLYGON" in dump


def replace(path, values):
    def change(file):
        del file[path]
        file[path] = values

    return change


def declare_huge_nodes(file):
    del file[f"{MESH}/NOE"]
    file.create_dataset(f"{MESH}/NOE/COO", (2**41,), "f8", chunks=(64,))
    file.create_dataset(f"{MESH}/NOE/FAM", (2**40,), "i4", chunks=(64,))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (replace(f"{MESH}/MAI/TR3/NOD", [1, 2, 3, 4, 5, 7]), "TR3/NOD, row 1: vertex id 7"),
        (replace(f"{MESH}/MAI/TR3/FAM", [0]), "TR3/FAM has 1 values, and must have 2"),
        (lambda f: f[f"{MESH}/NOE/COO"].attrs.create("NBR", 2**60), "COO has 12 values"),
        (declare_huge_nodes, "NOE/FAM"),
        (replace("PROFILS/some/PFL", [5, 9]), "PFL, row 1: 9 is not from 1 to 6"),
        (replace("FAS/part/ELEME/F-1/GRO/NOM", [1.5]), "must hold the names of groups"),
        (lambda f: f["CHA/u"].attrs.create("NCO", 0), "NCO"),
        (lambda f: f.create_group(f"{MESH}/MAI/POE"), "polyhedra are not read"),
        (lambda f: f["ENS_MAA/part"].attrs.create("TYP", 1), "structured grid"),
        (lambda f: f.pop("ENS_MAA"), "no mesh"),
    ],
)
def test_bad_files_are_refused(change, words):
    with h5py.File(write_plate(), "r+") as file:
        del file["CHA/stress"]
        change(file)
    assert words in refusal_of("in.med")
