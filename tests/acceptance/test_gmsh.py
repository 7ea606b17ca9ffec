"""gmsh's .msh, judged by gmsh itself."""

import struct
from pathlib import Path

import meshio
import numpy as np
import pytest
from meshes import Mesh, centres_of
from models import info
from solids import gmsh_session
from solver_files import (
    LINEAR,
    QUADRATIC,
    read_back,
    sets_of,
    shapes_of,
    side_by_side,
    store_with_sets,
    write_on_any_ranks,
    write_tagged_box,
)
from tools import meshpipe, refusal, run_job, warnings

FORMS = [("4.1", False), ("4.1", True), ("2.2", False), ("2.2", True)]
every_form = pytest.mark.parametrize(("version", "is_text"), FORMS)


@pytest.fixture
def gmsh():
    with gmsh_session() as module:
        yield module


def keys(version, is_text):
    return {"output_version": version, "output_ascii": str(is_text).lower()}


def save(gmsh, version, is_text, path="in.msh", **options):
    options |= {"MshFileVersion": float(version), "Binary": not is_text}
    for name, value in options.items():
        gmsh.option.setNumber(f"Mesh.{name}", value)
    gmsh.write(path)
    return path


def reopen(gmsh, path):
    gmsh.clear()
    gmsh.logger.start()
    gmsh.open(path)
    assert [line for line in gmsh.logger.get() if not line.startswith("Info")] == []
    gmsh.logger.stop()


def mesh_two_boxes(gmsh, size=0.4):
    """Groups of every dimension, which overlap and share tags. Returns the sets that they make."""
    model = gmsh.model
    model.occ.fragment(
        [(3, model.occ.addBox(0, 0, 0, 1, 1, 1))], [(3, model.occ.addBox(1, 0, 0, 1, 1, 1))]
    )
    model.occ.synchronize()

    def within(dimension, low, high):
        box = [*np.subtract(low, 0.01), *np.add(high, 0.01)]
        return [tag for _, tag in model.getEntitiesInBoundingBox(*box, dimension)]

    left, middle, right = (within(2, (x, 0, 0), (x, 1, 1)) for x in range(3))
    groups = [
        (3, [1], 1, "steel", "block", 1),
        (3, [2], 2, "soft $rubber", "block", 1),
        (3, [1, 2], 30, "all", "cells", 2),
        (2, left, 1, "inlet", "facets", 1),
        (2, left + right, 7, "ends", "facets", 2),
        (2, middle, 9, "", "facets", 1),
        (1, within(1, (0, 0, 0), (2, 0, 0)), 1, "rail", "facets", 2),
        (0, within(0, (0, 0, 0), (0, 1, 1)), 1, "pins", "nodes", 0),
    ]
    for group in groups:
        model.addPhysicalGroup(*group[:4])
    gmsh.option.setNumber("Mesh.MeshSizeMin", size)
    gmsh.option.setNumber("Mesh.MeshSizeMax", size)
    model.mesh.generate(3)
    return {
        name: (tag, kind, len(elements_of(gmsh, dimension, tag)), measure)
        for dimension, _, tag, name, kind, measure in groups
    }


def elements_of(gmsh, dimension, group):
    entities = gmsh.model.getEntitiesForPhysicalGroup(dimension, group)
    return [
        tag
        for entity in entities
        for tags in gmsh.model.mesh.getElements(dimension, entity)[1]
        for tag in tags
    ]


def corners_of(gmsh, element):
    return np.array(
        [gmsh.model.mesh.getNode(tag)[0] for tag in gmsh.model.mesh.getElement(element)[1]]
    )


@every_form
def test_groups_become_sets(gmsh, version, is_text):
    expected = mesh_two_boxes(gmsh, 0.15)
    path = save(gmsh, version, is_text, SaveParametric=1)
    assert sets_of(path, ranks=3 if version == "2.2" else 1) == expected
    counts = {"line": "rail", "tet": "all"}
    assert info(path)["cell_types"] == {
        "triangle": expected["ends"][2] + expected[""][2],
        **{kind: expected[name][2] for kind, name in counts.items()},
    }


@pytest.mark.parametrize("is_text", [False, True])
def test_partitions_are_one_mesh(gmsh, is_text):
    expected = mesh_two_boxes(gmsh)
    whole = info(save(gmsh, "4.1", is_text, SaveAll=1))
    gmsh.option.setNumber("Mesh.PartitionCreateGhostCells", 1)
    gmsh.model.mesh.partition(3)
    path = save(gmsh, "4.1", is_text)
    assert sets_of(path) == expected
    assert info(path)["cell_types"] == whole["cell_types"]
    save(gmsh, "4.1", is_text, PartitionSplitMeshFiles=1)
    assert sum(info(f"in_{piece}.msh")["measure"] for piece in (1, 2, 3)) == pytest.approx(2)


@pytest.mark.parametrize("is_text", [False, True])
def test_views_follow_sparse_tags(gmsh, is_text):
    mesh_two_boxes(gmsh)
    mesh, random = gmsh.model.mesh, np.random.default_rng(1)
    nodes, elements = mesh.getNodes()[0], np.concatenate(mesh.getElements()[1])
    mesh.renumberNodes(nodes, 1000 + 7 * random.permutation(len(nodes)))
    mesh.renumberElements(elements, 50 + 3 * random.permutation(len(elements)))
    nodes, points = mesh.getNodes()[:2]
    points, elements = points.reshape(-1, 3), np.concatenate(mesh.getElements()[1])
    centres = np.array([corners_of(gmsh, element).mean(0) for element in elements])
    flow, height = gmsh.view.add("the flow"), gmsh.view.add("height")
    for step, time in enumerate([0.5, 2]):
        gmsh.view.addModelData(flow, step, "", "NodeData", nodes, points * time, time)
        gmsh.view.addModelData(
            height, step, "", "ElementData", elements, centres[:, 2:] + step, time
        )
    path = save(gmsh, "4.1", is_text, SaveAll=1)
    gmsh.option.setNumber("PostProcessing.SaveMesh", 0)
    gmsh.option.setNumber("PostProcessing.SaveInterpolationMatrices", 0)
    for view in (flow, height):
        gmsh.view.write(view, path, append=True)

    assert info(path)["times"] == [0.5, 2]
    read = read_back(path, ranks=3, input_time=0.6)
    assert read.on_points["the flow"] == pytest.approx(read.points * 0.5)
    assert read.on_cells["height"] == pytest.approx(centres_of(read)[:, 2])
    tags = read.on_points["GlobalNodeId"]
    assert read.points == pytest.approx(np.array([mesh.getNode(tag)[0] for tag in tags]))
    assert any("height loses its rows for points" in text for text in warnings("back.hdf"))
    last = read_back(path, input_fields='["height"]')
    assert last.on_cells["height"] == pytest.approx(centres_of(last)[:, 2] + 1)
    assert "the flow" not in last.on_points

    run_job(path, "out.msh", ranks=1)
    reopen(gmsh, "out.msh")
    assert read.points == pytest.approx(np.array([mesh.getNode(tag)[0] for tag in tags]))
    written = [corners_of(gmsh, tag).mean(0) for tag in read.on_cells["GlobalElementId"]]
    assert np.array(written) == pytest.approx(centres_of(read))


@every_form
def test_every_type_has_gmsh_s_node_order(gmsh, version, is_text):
    mesh = side_by_side((LINEAR | QUADRATIC).values(), 10)
    mesh.store("in.hdf")
    run_job("in.hdf", "out.msh", ranks=1, **keys(version, is_text))
    reopen(gmsh, "out.msh")
    types, tags, _ = gmsh.model.mesh.getElements()
    assert len(types) == len(mesh.cells)
    for kind, (tag,) in zip(types, tags, strict=True):
        _, dimension, _, count, local, _ = gmsh.model.mesh.getElementProperties(kind)
        # The cell is straight, so its nodes are an affine image of gmsh's reference cell.
        local = np.c_[local.reshape(count, dimension), np.ones(count)]
        nodes = corners_of(gmsh, tag)
        image = np.linalg.lstsq(local, nodes)[0]
        assert local @ image == pytest.approx(nodes, abs=1e-9)
        assert np.linalg.det(image[:dimension, :dimension]) > 0
        assert gmsh.model.mesh.getElementQualities([tag], "volume")[0] > 0
    assert shapes_of(read_back(save(gmsh, version, is_text))) == shapes_of(mesh)


@every_form
def test_gmsh_finds_every_group_and_field(gmsh, version, is_text):
    source = write_tagged_box()
    expected = sets_of(source)
    write_on_any_ranks(source, "out.msh", **keys(version, is_text))
    assert warnings("out.msh") == []
    assert sets_of("out.msh") == expected
    read, given = read_back("out.msh"), read_back(source)
    assert shapes_of(read) == shapes_of(given)
    assert read.on_points.keys() == given.on_points.keys()
    assert read.on_cells.keys() == given.on_cells.keys()
    assert (read.on_points["flow"] == read.points * 2).all()
    is_solid = np.array([kind == 10 for kind, _ in read.cells])
    density = np.where(is_solid, centres_of(read) @ [3, 2, 1], np.nan)
    assert read.on_cells["density"] == pytest.approx(density, nan_ok=True)

    reopen(gmsh, "out.msh")
    groups = {gmsh.model.getPhysicalName(*group): group for group in gmsh.model.getPhysicalGroups()}
    assert groups.keys() == expected.keys()
    for name, (dimension, tag) in groups.items():
        elements = elements_of(gmsh, dimension, tag)
        sizes = gmsh.model.mesh.getElementQualities(elements, "volume") if dimension else [0]
        assert (tag, len(elements), sum(sizes)) == (expected[name][0], *expected[name][2:])
    floor = gmsh.model.mesh.getNodesForPhysicalGroup(*groups["floor"])[1].reshape(-1, 3)
    assert floor[:, 1].tolist() == [0] * expected["floor"][2]
    views = {gmsh.view.option.getString(view, "Name"): view for view in gmsh.view.getTags()}
    _, tags, values, _, _ = gmsh.view.getModelData(views["heat"], 0)
    points = np.array([gmsh.model.mesh.getNode(tag)[0] for tag in tags])
    assert np.ravel(values) == pytest.approx(points @ [1, 2, 3])
    if version == "4.1":  # meshio fails on ElementData of several types in 2.2.
        assert meshio.read("out.msh", "gmsh").cell_data["density"]


def test_what_the_format_cannot_hold_is_named(gmsh):
    points = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]])
    cells = [(5, [0, 1, 2]), (5, [0, 2, 3]), (3, [0, 2]), (4, [0, 1, 2])]
    mesh = Mesh(points, cells, {"v": np.arange(8).reshape(4, 2)}, {"v": np.arange(4.0)})
    sets = [
        ('a "b"\n$EndPhysicalNames', "block", 0, [1, 0, 0, 0]),
        ("", "block", 5, [0, 1, 0, 0]),
        ("back", "facets", 5, [0, 0, 2, 0], "BCWall"),
        ("none", "nodes", 8, [0, 0, 0, 0]),
    ]
    run_job(store_with_sets(mesh, sets), "out.msh", ranks=1)
    said = "\n".join(warnings("out.msh"))
    for part in (
        "1 polyline",
        "has the id 1",
        "which side",
        "conditions: back",
        "as reals: v",
        "v_2",
    ):
        assert part in said
    assert sets_of("out.msh") == {
        "a _b__$EndPhysicalNames": (1, "block", 1, 0.5),
        "": (5, "block", 1, 0.5),
        "back": (5, "facets", 1, 2**0.5),
        "none": (8, "nodes", 0, 0),
    }
    reopen(gmsh, "out.msh")
    assert [gmsh.view.getModelData(view, 0)[4] for view in gmsh.view.getTags()] == [2, 1]
    Mesh(np.r_[points, [[-1, 0.5, 0]]], [(7, [0, 1, 2, 3, 4])]).store("in.hdf")
    assert "cannot hold cells of the type polygon" in refusal("in.hdf", output_path="out.msh")


SEEDS = Path(__file__).parents[1] / "fuzz/seeds"
OLD, NEW = ((SEEDS / f"gmsh_{version}.msh").read_text() for version in ("22", "41"))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_list_with_comments_copies_and_late_names(ending):
    Path("mesh").write_bytes(OLD.replace("\n", ending).encode())
    assert sets_of("mesh") == {
        "two words": (1, "block", 1, 1 / 6),
        "": (2, "cells", 1, 1 / 6),
        "base": (3, "facets", 1, 0.5),
        "base_curves": (3, "facets", 1, 1),
        "tip": (3, "nodes", 1, 0),
    }
    read = read_back("mesh", input_step=0)
    assert read.cells == [(3, [0, 1]), (5, [0, 2, 1]), (10, [0, 1, 2, 3])]
    assert read.on_points["T"] == pytest.approx([np.nan, 2.5, np.nan, 1.5], nan_ok=True)
    assert read.on_cells["k"] == pytest.approx([np.nan, np.nan, 7], nan_ok=True)
    said = "\n".join(warnings("back.hdf"))
    assert "input.periodic" in said and "$Solver is left out" in said and "Comments" not in said


def binary_tet(order="<", size="Q", elements=1):
    def section(name, layout, *values):
        body = struct.pack(order + layout.replace("S", size), *values)
        return b"$%s\n%s\n$End%s\n" % (name, body, name)

    return (
        b"$MeshFormat\n4.1 1 %d\n" % struct.calcsize(order + size)
        + struct.pack(order + "i", 1)
        + b"\n$EndMeshFormat\n"
        + section(b"Entities", "4Si6dSiS", 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 1, 1, 10, 0)
        + section(b"Nodes", "4S3i5S12d", 1, 4, 1, 4, 3, 1, 0, 4, 1, 2, 3, 4, *np.eye(4, 3, -1).flat)
        + section(b"Elements", "4S3i6S", 1, 1, 1, 1, 3, 1, 4, elements, 1, 1, 2, 3, 4)
    )


@pytest.mark.parametrize(("order", "size"), [("<", "I"), (">", "Q")])
def test_other_machines_numbers(order, size):
    Path("in.msh").write_bytes(binary_tet(order, size))
    assert sets_of("in.msh") == {"": (10, "block", 1, 1 / 6)}


def test_many_entities_and_a_turned_one():
    count = 20_000
    lines = ["$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Entities", f"0 {count} 1 0"]
    lines += [f"{at} 0 0 0 0 0 0 1 {-5 if at % 2 else 6} 0" for at in range(1, count + 1)]
    lines += ["1 0 0 0 0 0 0 0 0\n$EndEntities\n$Nodes", f"{count + 1} {count + 1} 1 {count + 1}"]
    lines += [f"1 1 0 1\n{at}\n{at} {at % 2} 0" for at in range(1, count + 2)]
    lines += ["$EndNodes\n$Elements", f"{count + 1} {count + 1} 1 {count + 1}"]
    lines += [f"1 {at} 1 1\n{at} {at} {at + 1}" for at in range(1, count + 1)]
    lines += [f"2 1 2 1\n{count + 1} 1 2 3\n$EndElements\n"]
    Path("in.msh").write_text("\n".join(lines))
    marks = read_back("in.msh").on_cells
    assert marks["5"].tolist() == [2, 0] * (count // 2) + [0]
    assert marks["6"].tolist() == [0, 1] * (count // 2) + [0]


BAD = {
    "line 2: version 4 of gmsh's format is not read": NEW.replace("4.1 0 8", "4 0 8"),
    "version 1 of": "$NOD\n0\n$ENDNOD\n",
    "type 14, a 14-node pyramid, is not read": NEW.replace("3 1 4 1\n", "3 1 14 1\n"),
    "line 20: element type 29, a tet of order 3": OLD.replace("5 4 2 2 1", "5 29 2 2 1"),
    "line 20: an element of type 4 has 4 nodes": OLD.replace("5 4 2 2 1", "5 4 2 2 1 1"),
    "node 41 is used, but never defined": OLD.replace("20 30 40\n$End", "20 30 41\n$End"),
    "declares 6 elements, but has 5": OLD.replace("$Elements\n5", "$Elements\n6"),
    "$EndNodes should be here": OLD.replace("$Nodes\n4", "$Nodes\n3"),
    'line 11: "0,5" is not a number': OLD.replace("30 0 1 0", "30 0,5 1 0"),
    "has no $EndElements": OLD[: OLD.index("$EndElements")],
    "has no $Elements": NEW[: NEW.index("$Elements")],
    "9999999999 nodes should follow": NEW.replace("2 1 1 3\n", "2 1 1 9999999999\n"),
    "byte 428: 1152921504606846976 elements should follow": binary_tet(elements=2**60),
    "1 elements should follow": binary_tet()[:-30],
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files_are_refused(message):
    content = BAD[message]
    Path("in.msh").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert message in meshpipe("info", "in.msh", exit_code=2).stderr.splitlines()[-1]
