"""Each file that version 0.2.0 wrote must be read as the mesh that it was written from."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from meshes import TRIANGLE, Mesh
from tools import load, meshpipe, report, warnings

RELEASE = Path(__file__).parents[1] / "stored/0.2.0"
SOURCES, OUTPUTS = RELEASE / "sources", RELEASE / "outputs"
BOTH_SIDES = 3  # A mark in a facet set.


def read(path):
    """A VTKHDF file as a mesh whose sets are fields of their own names, and the sets' notes."""
    mesh, sets = Mesh(*load(path)), {}
    with h5py.File(path) as file:
        for group, fields in (("PointData", mesh.on_points), ("CellData", mesh.on_cells)):
            for name, data in file["VTKHDF"].get(group, {}).items():
                if "meshpipe_set" in data.attrs:
                    note = json.loads(data.attrs["meshpipe_set"])
                    sets[note["name"]] = note
                    fields[note["name"]] = fields.pop(name)
    return mesh, sets


def in_order_of_position(mesh, sets):
    """Formats sort their rows, and a facet that is stored as a side may begin at any corner."""
    facet_marks = [mesh.on_cells[name] for name in sets if sets[name]["kind"] == "facets"]
    point_order = np.lexsort(mesh.points.T)
    old_to_new = np.argsort(point_order)
    cells = []
    for row, (kind, ids) in enumerate(mesh.cells):
        ids = old_to_new[ids]
        if any(marks[row] == BOTH_SIDES for marks in facet_marks):  # It may face either way.
            ids.sort()
        cells.append((kind, np.roll(ids, -ids.argmin() if kind == TRIANGLE else 0).tolist()))
    cell_order = sorted(range(len(cells)), key=cells.__getitem__)
    return Mesh(
        mesh.points[point_order],
        [cells[row] for row in cell_order],
        {name: values[point_order] for name, values in mesh.on_points.items()},
        {name: values[cell_order] for name, values in mesh.on_cells.items()},
    )


def assert_holds(path, mesh, sets):
    found, found_sets = read(path)
    assert found_sets == sets
    found, mesh = in_order_of_position(found, sets), in_order_of_position(mesh, sets)
    np.testing.assert_array_equal(found.points, mesh.points, strict=True)
    assert found.cells == mesh.cells
    for fields, wanted in ((found.on_points, mesh.on_points), (found.on_cells, mesh.on_cells)):
        assert fields.keys() == wanted.keys()
        for name, values in wanted.items():
            np.testing.assert_array_equal(fields[name], values, name, strict=True)


# These change a source, in place, as the manual says that a format does.


def unchanged(mesh, sets):
    pass


def keep_only(mesh, sets, *names):
    for table in (mesh.on_points, mesh.on_cells, sets):
        for name in table.keys() - names:
            del table[name]


def as_dolfinx(mesh, sets):
    """A row's tag is the id of its block or its smallest set. Rows of the other grid get -1."""
    for name, tagged in (
        ("cell_tags", ["steel", "rubber"]),
        ("facet_tags", ["inlet", "outlet", "interface"]),
    ):
        tags = mesh.on_cells[name] = np.full(len(mesh.cells), -1, "i4")
        for member in tagged:
            tags[mesh.on_cells[member] > 0] = sets[member]["id"]


def as_gmsh(mesh, sets):
    mesh.on_points["phase"] = mesh.on_points["phase"].astype("f8")


def as_exodus(mesh, sets):
    mesh.on_points["phase"] = mesh.on_points["phase"].astype("f8")
    mesh.on_points |= zip(("flow_x", "flow_y", "flow_z"), mesh.on_points.pop("flow").T, strict=True)
    sets["steel"]["type"] = sets["rubber"]["type"] = "TETRA4"


def as_puml(mesh, sets):
    """An inner face has its code on both of its tets, and so is a member on both sides."""
    keep_only(mesh, sets, "steel", "rubber", "inlet", "outlet", "interface")
    mesh.on_cells["interface"] *= BOTH_SIDES


def as_ascii_stl(mesh, sets):
    keep_only(mesh, sets, "east", "west")
    sets["east"]["id"] = sets["west"]["id"] = None


def as_binary_stl(mesh, sets):
    keep_only(mesh, sets)
    mesh.points = mesh.points.astype("f4")


# Each file's source, what its format does to that, and its time.
FILES = {
    "sets.hdf": ("box", unchanged, 1.5),
    "partitioned.hdf": ("box", unchanged, 1.5),
    "polydata.hdf": ("torus", unchanged, 1.5),
    "second_order.hdf": ("second_order", unchanged, 1.5),
    "sets.xdmf": ("box", unchanged, 1.5),
    "dolfinx.xdmf": ("box", as_dolfinx, 1.5),
    "box.exo": ("box", as_exodus, 1.5),
    "box.cgns": ("box", unchanged, 1.5),
    "box.med": ("box", unchanged, 1.5),
    "ascii22.msh": ("box", as_gmsh, 1.5),
    "ascii41.msh": ("box", as_gmsh, 1.5),
    "binary22.msh": ("box", as_gmsh, 1.5),
    "binary41.msh": ("box", as_gmsh, 1.5),
    "box.puml.h5": ("box", as_puml, None),
    "ascii.stl": ("torus", as_ascii_stl, None),
    "binary.stl": ("torus", as_binary_stl, None),
    "ascii.ply": ("torus", unchanged, None),
    "binary.ply": ("torus", unchanged, None),
}
SERIES = {"series.hdf": unchanged, "series.xdmf": unchanged, "series.exo": as_exodus}
TIMES = [0.25, 0.5, 2.0]


def test_every_stored_output_is_listed():
    names = {*FILES, *SERIES}
    heavy_data = {name.replace(".xdmf", ".h5") for name in names}
    assert {path.name for path in OUTPUTS.iterdir()} == names | heavy_data


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_whole(name):
    source, change, time = FILES[name]
    meshpipe("convert", OUTPUTS / name, "out.hdf")
    assert not warnings()
    assert report()["input"].get("time") == time
    mesh, sets = read(SOURCES / f"{source}.hdf")
    change(mesh, sets)
    assert_holds("out.hdf", mesh, sets)


@pytest.mark.parametrize("name", SERIES)
def test_a_series_is_read_whole(name):
    """Each step is the box, with its real fields multiplied by 1 + time."""
    meshpipe("convert", OUTPUTS / name, "at_{step}.hdf", "--set=input.step=all", ranks=2)
    assert not warnings("at_all.hdf")
    assert [step["time"] for step in report("at_all.hdf")["steps"]] == TIMES
    for step, time in enumerate(TIMES):
        mesh, sets = read(SOURCES / "box.hdf")
        for values in (mesh.on_points["heat"], mesh.on_points["flow"], mesh.on_cells["density"]):
            values *= 1 + time
        SERIES[name](mesh, sets)
        assert_holds(f"at_{step}.hdf", mesh, sets)
