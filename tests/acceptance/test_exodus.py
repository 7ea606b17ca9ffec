"""Exodus II, read and written. VTK's two readers are the judges."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from exodus_files import Exodus, leaves_of
from meshes import Mesh
from models import info, lattice, members
from solver_files import (
    LINEAR,
    QUADRATIC,
    read_back,
    reference_cell,
    refusal_of,
    sets_of,
    shapes_in,
    shapes_of,
    side_by_side,
    size_and_measure,
    store_with_sets,
    write_on_any_ranks,
    write_tagged_box,
)
from tools import report, run_job, warnings
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOExodus import vtkExodusIIReader
from vtkmodules.vtkIOIOSS import vtkIOSSReader

READERS = [vtkExodusIIReader, vtkIOSSReader]
KINDS = LINEAR | QUADRATIC
WEDGE_ORDER = [*range(9), 12, 13, 14, 9, 10, 11, 15, 16, 17]
HEX_ORDER = [*range(12), 16, 17, 18, 19, 12, 13, 14, 15, 23, 24, 25, 26, 21, 22, 20]
SIDES = {
    "TET": ["013", "123", "032", "021"],
    "HEX": ["0154", "1265", "2376", "0473", "0321", "4567"],
    "WED": ["0143", "1254", "0352", "021", "345"],
    "PYR": ["014", "124", "234", "304", "0321"],
    "QUA": ["01", "12", "23", "30"],
    "SHE": ["0123", "0321", "01", "12", "23", "30"],
    "TRI": ["012", "021", "01", "12", "20"],
    "BEA": ["01", "10"],
    "EDG": ["0", "1"],
}
SPELLINGS = {
    "TETRA": "tet", "tetra10": "tet10", "HEX8": "hex", "HEX": "hex20", "HEX27": "hex27",
    "WEDGE": "wedge", "WEDGE15": "wedge15", "WEDGE18": "wedge18", "PYRAMID5": "pyramid",
    "PYRAMID13": "pyramid13", "QUAD4": "quad", "QUAD9": "quad9", "shell4": "quad",
    "SHELL8": "quad8", "TRI3": "triangle", "TRISHELL6": "triangle6", "BEAM": "line",
    "EDGE3": "line3",
}  # fmt: skip


def write(source, target="out.exo", **settings):
    run_job(source, target, ranks=1, **settings)
    return target


def every_element():
    """A block of each spelling with a set for each side; and the cells, in VTK's order."""
    points, blocks, side_sets, cells = [], [], [], []
    for at, (spelling, name) in enumerate(SPELLINGS.items()):
        own = reference_cell(KINDS[name]).points + np.array([8 * at, 0, 0])
        order = {"hex": HEX_ORDER, "wed": WEDGE_ORDER}.get(name[:3], range(27))[: len(own)]
        nodes = len(points) + np.arange(len(own))
        blocks.append((100 - at, f"b{at}", spelling, [1 + nodes[np.argsort(order)]]))
        for side in range(1, len(SIDES[spelling[:3].upper()]) + 1):
            side_sets.append((len(side_sets) + 1, f"b{at}s{side}", [at + 1], [side]))
        cells.append((KINDS[name], nodes.tolist()))
        points.extend(own)
    return Exodus(np.array(points), blocks, ss=side_sets), Mesh(np.array(points), cells)


def assert_sides_are_right(found, given):
    for at, (spelling, (_, nodes)) in enumerate(zip(SPELLINGS, given.cells, strict=True)):
        for side, corners in enumerate(SIDES[spelling[:3].upper()], 1):
            name, ring = f"b{at}s{side}", [nodes[int(corner)] for corner in corners]
            (facet,) = members(found, name)
            facet = facet[: len(ring)][:: -1 if found.on_cells[name].max() == 2 else 1]
            turn = ring.index(facet[0]) if len(ring) > 2 else 0
            assert facet == ring[turn:] + ring[:turn], name


def test_every_element_has_its_nodes_and_sides_in_order():
    file, given = every_element()
    found = read_back(file.store(), ranks=3)
    assert found.cells[: len(given.cells)] == given.cells
    assert_sides_are_right(found, given)

    again = read_back(write("back.hdf"))
    assert warnings("out.exo") == []
    assert again.cells == found.cells
    assert_sides_are_right(again, given)
    assert all(f"{name}\0".encode() in Path("out.exo").read_bytes() for name in SPELLINGS)


@pytest.mark.parametrize("reader", READERS)
def test_vtk_sees_every_written_type(reader):
    # The older reader drops the centre of a SHELL9.
    kinds = [k for k in KINDS.values() if k != KINDS["quad9"] or reader is vtkIOSSReader]
    mesh = side_by_side(kinds, 0)
    grids = leaves_of(write(mesh.store()), reader).values()
    assert sorted(shape for grid in grids for shape in shapes_in(grid)) == shapes_of(mesh)


@pytest.mark.parametrize("dimension", [2, 3])
def test_vtk_finds_each_set_and_field_after_a_stage(dimension):
    stages = '{op = "refine", levels = 1}'
    run_job(write_tagged_box(dimension), "fine.hdf", stages, ranks=1)
    expected = sets_of("fine.hdf")
    write_on_any_ranks("in.hdf", "out.exo", stages)
    assert warnings("out.exo") == []
    assert Path("out.exo").read_bytes()[:4] == b"CDF\2"
    assert sets_of("out.exo") == expected
    for reader in READERS:
        grids = leaves_of("out.exo", reader)
        for name, (_, kind, size, measure) in expected.items():
            if kind != "cells":  # Neither reader can make a grid of an element set.
                assert size_and_measure(grids[name]) == (size, measure), name
        points = vtk_to_numpy(grids["steel"].GetPoints().GetData())
        on_points = grids["steel"].GetPointData()
        assert np.allclose(vtk_to_numpy(on_points.GetArray("heat")), points @ [1, 2, 3])
        flow = on_points.GetArray("flow") or on_points.GetArray("flow_")
        assert np.allclose(vtk_to_numpy(flow)[:, :dimension], 2 * points[:, :dimension])
    listing = vtkExodusIIReader(file_name="out.exo")
    listing.UpdateInformation()
    assert listing.GetObjectName(listing.ELEM_SET, 0) == "lower"
    assert listing.GetNumberOfEntriesInObject(listing.ELEM_SET, 0) == expected["lower"][2]
    back, fine = read_back("out.exo"), read_back("fine.hdf")
    assert np.array_equal(back.points, fine.points)
    assert np.array_equal(back.on_points["flow_y"], fine.on_points["flow"][:, 1])
    densities = [
        {
            tuple(ids): value
            for (_, ids), value in zip(m.cells, m.on_cells["density"], strict=True)
            if value > 0
        }
        for m in (back, fine)
    ]
    assert densities[0] == densities[1]


def plate():
    """Four quads in two blocks, after an empty one, with three steps and all that a file holds."""
    points, quads = lattice(2, 2)
    blocks = [
        (5, "none", "", []),
        (9, "", "QUAD", quads[:3] + 1),
        (0, "é x", "SHELL4", quads[3:] + 1),
    ]
    file = Exodus(
        points[:, :2],
        blocks,
        ss=[(2, "floor", [1, 2], [1, 1]), (3, "top", [4], [5]), (4, "bare", [], [])],
        ns=[(7, "", [1, 9])],
        els=[(1, "diagonal", [1, 4])],
    )
    steps = np.arange(1.0, 4)[:, None]
    file.add("time_whole", steps[:, 0] / 2, "time_step")
    file.add("node_num_map", np.arange(90, 0, -10, "i4"), "num_nodes")
    file.add("elem_num_map", np.int32([8, 6, 4, 2]), "num_elem")
    file.add("attrib3", np.array([[0.25, 7]]), "num_el_in_blk3", "num_att_in_blk3")
    file.add_names("attrib_name3", ["", "angle"], "num_att_in_blk3")
    file.add_names("name_nod_var", ["DISPLX", "speed  "], "num_nod_var")
    file.add("vals_nod_var1", steps * points[:, 0], "time_step", "num_nodes")
    file.add("vals_nod_var2", np.float32(steps * points[:, 1]), "time_step", "num_nodes")
    file.add_names("name_elem_var", ["stress_xx"], "num_elem_var")
    file.add("vals_elem_var1eb2", steps * [1, 2, 3], "time_step", "num_el_in_blk2")
    file.add_names("name_glo_var", ["energy", "mass"], "num_glo_var")
    file.add("vals_glo_var", steps * [10, 20], "time_step", "num_glo_var")
    return file


PLATE_SETS = {
    "none": (5, "block", 0, 0), "é x": (0, "block", 1, 0.25), "diagonal": (1, "cells", 2, 0.5),
    "floor": (2, "facets", 2, 1), "top": (3, "facets", 1, 0.5), "bare": (4, "facets", 0, 0),
    "": (7, "nodes", 2, 0),
}  # fmt: skip


def assert_is_plate(mesh, step):
    assert np.array_equal(mesh.points, lattice(2, 2)[0])
    assert mesh.on_points["GlobalNodeId"].tolist() == list(range(90, 0, -10))
    assert np.array_equal(mesh.on_points["DISPLX"], step * mesh.points[:, 0])
    assert np.array_equal(mesh.on_points["speed"], step * mesh.points[:, 1])
    is_quad = [kind == 9 for kind, _ in mesh.cells]
    for name, values in {
        "GlobalElementId": [8, 6, 4, 2],
        "stress_xx": [step, 2 * step, 3 * step, np.nan],
        "attribute_1": [np.nan] * 3 + [0.25],
        "angle": [np.nan] * 3 + [7],
    }.items():
        assert np.array_equal(mesh.on_cells[name][is_quad], values, equal_nan=True)
    with h5py.File("back.hdf") as file:
        arrays = {name: array[0] for name, array in file["VTKHDF/FieldData"].items()}
    assert arrays == {"TimeValue": step / 2, "energy": 10 * step, "mass": 20 * step}


@pytest.mark.parametrize("version", [1, 2, 4, 5])
def test_each_container_is_read_by_its_content(version):
    path = plate().store("plate.dat", version)
    assert_is_plate(read_back(path), 3)
    assert sets_of(path) == PLATE_SETS


def test_a_chosen_step_is_written_with_all_else():
    write_on_any_ranks(plate().store(), "out.e", input_time=0.9)
    assert warnings("out.e") == []
    assert_is_plate(read_back("out.e"), 2)
    assert sets_of("out.e") == PLATE_SETS
    block = leaves_of("out.e", vtkExodusIIReader)["é x"]
    assert block.GetFieldData().GetArray("mass").GetValue(0) == 40
    assert size_and_measure(leaves_of("out.e", vtkIOSSReader)["top"]) == (1, 0.5)
    assert b"attrib2" in Path("out.e").read_bytes()


def test_old_files_have_one_array_of_coordinates_and_one_of_variables():
    file = plate()
    axes = [file.variables.pop(f"coord{axis}")[0] for axis in "xy"]
    file.add("coord", np.float32(axes), "num_dim", "num_nodes")
    values = np.stack([file.variables.pop(f"vals_nod_var{at}")[0] for at in (1, 2)], 1)
    file.add("vals_nod_var", values, "time_step", "num_nod_var", "num_nodes")
    assert_is_plate(read_back(file.store(version=1), input_step=0), 1)


def test_large_numbers_need_cdf5():
    file = plate()
    file.add("node_num_map", np.arange(9) + 2**40, "num_nodes")
    file.add("ns_prop1", np.int64([2**35]), "num_node_sets")
    write(file.store(version=5))
    assert Path("out.exo").read_bytes()[:4] == b"CDF\5"
    assert read_back("out.exo").on_points["GlobalNodeId"][8] == 2**40 + 8
    assert sets_of("out.exo")[""][0] == 2**35
    assert size_and_measure(leaves_of("out.exo", vtkIOSSReader)["floor"]) == (2, 1)


def test_what_is_not_read_is_named():
    file = plate()
    file.add("dist_fact_ns1", np.array([1, 0.5]), "num_nod_ns1")
    file.add_names("name_sset_var", ["pressure"], "num_sset_var")
    file.add_names("name_elem_var", ["m/s"], "num_elem_var")
    file.add("es_prop1", np.int32([1]), "num_edge_sets")
    file.add(
        "connect3",
        np.int32([[5, 6, 9, 8, 1]]),
        "num_el_in_blk3",
        "num_nod_per_el3",
        elem_type="SHELL5",
    )
    assert read_back(file.store()).of(9)[3].tolist() == [4, 5, 8, 7]
    for words in ("distribution factors", "pressure", "edge sets", "SHELL5", 'field "m_s"'):
        assert words in str(warnings("back.hdf"))


def test_blocks_are_split_by_type_and_spelt_for_their_sides():
    points = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0, 0], [2, 1, 0.0]])
    cells = [(9, [0, 1, 2, 3]), (5, [1, 4, 5]), (5, [1, 5, 2]), (3, [0, 1])]
    sets = [
        ("skin", "block", 4, [1, 1, 0, 0], "QUAD4"),
        ("wind", "facets", 1, [2, 1, 0, 0]),
        ("rim", "facets", 1, [0, 0, 0, 1], "BCWall"),
    ]
    write(store_with_sets(Mesh(points, cells, on_cells={"tag": np.arange(4)}), sets))
    for words in ("skin_2", "QUAD4 elements become SHELL4", "on facets: tag", "conditions: rim"):
        assert words in str(warnings("out.exo"))
    back = read_back("out.exo")
    assert [back.on_cells["wind"][back.cells.index(cell)] for cell in cells] == [2, 1, 0, 0]
    found = {one["name"]: one["size"] for one in report("back.hdf")["input"]["sets"]}
    assert found == {"skin": 1, "skin_2": 1, "": 1, "wind": 2, "rim": 1}


def store_pieces(count):
    """A row of quads, one for each piece but the last, which has no nodes either."""
    for rank in range(count):
        x = np.array([0, 1, 1, 0]) + rank
        points = np.c_[x, [0, 0, 1, 1]]
        has_cell = rank < count - 1
        blocks = [
            (at + 1, f"b{at}", "QUAD", [[1, 2, 3, 4]] * (has_cell and rank % 2 == at))
            for at in (0, 1)
        ]
        sets = {
            "ss": [(1, "floor", [1] * has_cell, [1] * has_cell)],
            "ns": [(1, "top", [3, 4] * has_cell)],
        }
        file = Exodus(points, blocks, **sets)
        file.lengths["num_processors"] = count
        file.add("node_num_map", np.int32(10 * x + points[:, 1] + 1), "num_nodes")
        if not has_cell:
            file.variables = {k: v for k, v in file.variables.items() if "num_nodes" not in v[1]}
            del file.lengths["num_nodes"], file.lengths["num_elem"]
        file.store(f"row.e.{count}.{rank:02}", 4 if rank == 3 else 2)


def test_any_piece_gives_the_joined_mesh():
    store_pieces(11)
    found = info("row.e.11.04", ranks=3)
    assert (found["points"], found["measure"]) == (22, 10)
    assert sets_of("row.e.11.10") == {
        "b0": (1, "block", 5, 5), "b1": (2, "block", 5, 5),
        "floor": (1, "facets", 10, 10), "top": (1, "nodes", 11, 0),
    }  # fmt: skip
    Path("row.e.11.00").unlink()
    assert "row.e.11.00 is missing" in refusal_of("row.e.11.04")
    assert info(plate().store("version.2.1"))["points"] == 9


@pytest.mark.parametrize(
    "variable, value, words",
    [
        ("connect2", 10, "connect2, row 0: vertex id 10 is out of range"),
        ("coordy", np.inf, "row 0: a coordinate is inf"),
        ("elem_ss1", 5, "elem_ss1, row 0: a set lists 5"),
        ("side_ss1", 5, "side_ss1, row 0: element 1 (quad) has no side 5"),
        ("node_ns1", 0, "node_ns1, row 0: a set lists 0"),
    ],
)
def test_bad_values_are_refused_with_their_place(variable, value, words):
    file = plate()
    file.variables[variable][0].flat[0] = value
    assert words in refusal_of(file.store())


def test_bad_structures_are_refused():
    for spelling, words in (("HEX", '"HEX" with 4 nodes'), ("nsided", "polygons")):
        file = plate()
        file.variables["connect2"][2]["elem_type"] = spelling
        assert words in refusal_of(file.store())
    for name, length, version, words in (
        ("num_elem", 5, 2, "the blocks have 4"),
        ("num_nodes", 2**60, 5, "the length of a dimension"),
        ("num_nodes", 2**30, 2, "is incomplete"),
        ("num_el_blk", 2**40, 4, "num_el_blk"),
        ("num_dim", 4, 4, "no Exodus mesh"),
    ):
        file = plate()
        del file.variables["elem_num_map"]
        file.lengths[name] = length
        assert words in refusal_of(file.store(version=version))
    file = plate()
    del file.variables["vals_nod_var2"]
    assert "vals_nod_var2 is missing" in refusal_of(file.store())
    assert "DISPLX" in read_back("in.exo", input_fields='["DISPLX"]').on_points


def test_a_cut_or_damaged_file_is_refused():
    whole = Path(plate().store()).read_bytes()
    for data in (whole[:-1], whole[:300], whole[:12] + b"\x7f" + whole[13:]):
        Path("in.exo").write_bytes(data)
        assert "incomplete" in refusal_of("in.exo")
