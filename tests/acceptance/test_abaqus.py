"""Abaqus decks, judged by CalculiX."""

import re
import shutil
import subprocess
from pathlib import Path

import meshio
import numpy as np
import pytest
from meshes import Mesh, uniform
from models import lattice, simplices
from solids import gmsh_session
from solver_files import (
    LINEAR,
    QUADRATIC,
    reference_cell,
    store_with_sets,
    vtk_cell,
    write_on_any_ranks,
    write_tagged_box,
)
from tools import run_job, warnings

YOUNG = 1000


def cards_of(path):
    """Each keyword line with its rows of entries."""
    cards = []
    for line in Path(path).read_text().splitlines():
        if line.startswith("*"):
            cards.append((line, []))
        else:
            cards[-1][1].append([entry.strip() for entry in line.rstrip(",").split(",")])
    return dict(cards)


def solve(*lines, elements="EALL"):
    """Includes out.inp in a static step. Returns the printed rows of numbers."""
    if not shutil.which("ccx"):
        pytest.skip("CalculiX is not installed")
    model = [
        "*INCLUDE, INPUT=out.inp",
        "*MATERIAL, NAME=M",
        "*ELASTIC",
        f"{YOUNG}, 0",
        "*DENSITY",
        "1",
    ]
    model += [f"*SOLID SECTION, ELSET={elements}, MATERIAL=M", "*STEP", "*STATIC", *lines]
    Path("model.inp").write_text("\n".join([*model, "*END STEP", ""]))
    result = subprocess.run(
        ["ccx", "model"], capture_output=True, text=True, timeout=60, check=True
    )
    assert "*ERROR" not in result.stdout
    rows = re.findall(
        r"^ +(?:\d+ +)+((?:-?\d\.\d+E[-+]\d+ *)+)$", Path("model.dat").read_text(), re.M
    )
    return [np.array(row.split(), float) for row in rows]


def test_a_bar_goes_from_gmsh_to_calculix_by_its_names():
    length, width, height, force = 4, 1, 0.5, 3
    with gmsh_session() as gmsh:
        gmsh.option.setNumber("Mesh.MeshSizeMax", 0.5)
        bar = gmsh.model.occ.addBox(0, 0, 0, length, width, height)
        gmsh.model.occ.synchronize()
        gmsh.model.addPhysicalGroup(3, [bar], name="bar")
        for face, name in ((1, "clamp"), (2, "pull")):
            gmsh.model.addPhysicalGroup(2, [face], name=name)
        gmsh.model.mesh.generate(3)
        gmsh.write("bar.msh")
    stages = "{op = 'refine', levels = 1}, {op = 'optimize', boundary = 'slide'}"
    write_on_any_ranks("bar.msh", "out.inp", stages)
    load = ["*DSLOAD", f"pull, P, {-force / (width * height)}"]
    moves = solve("*BOUNDARY", "clamp, 1, 3", *load, "*NODE PRINT, NSET=pull", "U", elements="bar")
    assert len(moves) > 8
    assert np.array(moves)[:, 0] == pytest.approx(force * length / (YOUNG * width * height), 1e-5)


def test_every_face_of_every_solid_takes_its_load():
    """Pressure on all the faces of a cell stresses it evenly, unless a node or a side is misplaced."""
    kinds = [10, 12, 13, 24, 25, 26]
    points, cells, facets, anchors = np.zeros((0, 3)), [], [], []
    for kind in kinds:
        one, first = reference_cell(kind), len(points)
        points = np.vstack([points, one.points])
        cells.append((kind, [first + node for node in one.cells[0][1]]))
        facets += [(t, [first + node for node in ids]) for t, ids in faces_of(kind)]
        anchors += [f"{first + 1}, 1, 3", f"{first + 2}, 2, 3", f"{first + 3}, 3, 3"]
    marks = [0] * len(cells) + [1] * len(facets)
    source = store_with_sets(Mesh(points, cells + facets), [("skin", "facets", 1, marks)])
    write_on_any_ranks(source, "out.inp")
    stresses = solve("*BOUNDARY", *anchors, "*DSLOAD", "skin, P, 2", "*EL PRINT, ELSET=EALL", "S")
    assert len(stresses) > 3 * len(kinds)
    assert np.array(stresses) - [-2, -2, -2, 0, 0, 0] == pytest.approx(0, abs=1e-5)


def faces_of(kind):
    cell = vtk_cell(kind)
    for at in range(cell.GetNumberOfFaces()):
        face = cell.GetFace(at)
        yield face.GetCellType(), [face.GetPointId(n) for n in range(face.GetNumberOfPoints())]


@pytest.mark.parametrize("dimension", [2, 3])
def test_sets_take_loads_and_supports(dimension):
    write_on_any_ranks(write_tagged_box(dimension), "out.inp")
    assert warnings("out.inp") == ["the Abaqus file leaves out these fields: flow, heat, density"]
    cards = cards_of("out.inp")
    count = 2 * 4**2 if dimension == 3 else 4
    assert len(cards["*SURFACE, NAME=ends, TYPE=ELEMENT"]) == 2 * count
    assert sum(map(len, cards["*NSET, NSET=floor"])) == 5 ** (dimension - 1)
    steel = {entry for row in cards["*ELSET, ELSET=steel"] for entry in row}
    assert {element for element, _ in cards["*SURFACE, NAME=interface, TYPE=ELEMENT"]} <= steel
    moves = solve(
        "*BOUNDARY", "inlet, 1, 3", "*DSLOAD", "outlet, P, -5", "*NODE PRINT, NSET=interface", "U"
    )
    assert np.array(moves)[:, 0] == pytest.approx(0.5 * 5 / YOUNG, 1e-5)


def test_no_name_becomes_a_keyword_and_users_numbers_stay():
    points, boxes = lattice(3, 1)
    points[1, 0] = -1.2345678901234567e-100
    numbers = {"GlobalNodeId": 10 * np.arange(8, 0, -1)}
    mesh = Mesh(points, [(12, boxes[0].tolist())], numbers, {"GlobalElementId": [77]})
    names = ["a\n*STEP", "1st, GENERATE", "x" * 90, "wall", "WALL", "nall"]
    sets = [(name, "nodes", None, [1] * 8) for name in names] + [("", "block", 4, [1])]
    run_job(store_with_sets(mesh, sets), "out.inp", ranks=1)
    cards = cards_of("out.inp")
    spelt = ["a__STEP", "x1st__GENERATE", "x" * 80, "WALL", "wall_2", "nall"]
    assert set(list(cards)[1:]) == {
        "*NODE, NSET=NALL_2",
        "*ELEMENT, TYPE=C3D8, ELSET=EALL",
        "*ELSET, ELSET=block_4",
        *(f"*NSET, NSET={name}" for name in spelt),
    }
    assert len(warnings("out.inp")) == 4
    assert cards["*ELSET, ELSET=block_4"] == [["77"]]
    nodes = cards["*NODE, NSET=NALL_2"]
    assert [int(row[0]) for row in nodes] == numbers["GlobalNodeId"].tolist()
    assert max(len(entry) for row in nodes for entry in row) <= 20
    assert np.array(nodes, float)[:, 1:] == pytest.approx(points, rel=1e-12, abs=0)


def test_shells_and_beams_and_what_a_deck_cannot_hold():
    shell, beam = reference_cell(QUADRATIC["quad8"]), reference_cell(QUADRATIC["line3"])
    points = np.vstack([shell.points, beam.points]) + np.array([0, 0, 1])
    mesh = Mesh(points, [*shell.cells, (21, [8, 9, 10])])
    run_job(store_with_sets(mesh, [("under", "facets", 1, [2, 0])]), "out.inp", ranks=1)
    cards = cards_of("out.inp")
    assert cards["*SURFACE, NAME=under, TYPE=ELEMENT"] == [["1", "SNEG"]]
    assert cards["*ELEMENT, TYPE=B32, ELSET=EALL"] == [["2", "9", "11", "10"]]
    assert "*ELEMENT, TYPE=S8R, ELSET=EALL" in cards

    run_job(reference_cell(LINEAR["tet"]).store(), "out.inp", ranks=1)
    assert meshio.read("out.inp").cells_dict["tetra"].tolist() == [[0, 1, 2, 3]]
    refused = run_job(reference_cell(29).store(), "new.inp", ranks=1, exit_code=2)
    assert "cannot hold cells of the type" in refused.stderr
    assert not Path("new.inp").exists()


def test_a_bent_beam_needs_second_order_tets():
    length, side = 12, 1
    straight, hexes = lattice(3, 2)
    cubes = [np.add(straight, [at, 0, 0]) for at in range(length)]
    points, rows = np.unique(np.concatenate(cubes), axis=0, return_inverse=True)
    tets = np.concatenate([rows[simplices(hexes) + at * len(straight)] for at in range(length)])
    ends = [
        (name, "nodes", at + 1, points[:, 0] == at * length)
        for at, name in enumerate(["clamp", "tip"])
    ]
    source = store_with_sets(uniform(points, 10, tets), ends)
    theory = (length**4 / 8) * side**2 / (YOUNG * side**4 / 12)
    sags = []
    for order in (1, 2):
        run_job(source, "out.inp", f"{{op = 'order', to = {order}}}")
        load = ["*DLOAD", "EALL, GRAV, 1, 0, 0, 1", "*NODE PRINT, NSET=tip", "U"]
        sags.append(np.array(solve("*BOUNDARY", "clamp, 1, 3", *load))[:, 2].mean() / theory)
    assert sags[0] < 0.7 and sags[1] == pytest.approx(1, abs=0.02)
