from pathlib import Path

import h5py
import meshio
import numpy as np
import pytest
from samples import cells_of_types
from tools import (
    convert,
    load,
    meshpipe,
    refusal,
    run_job,
    run_paraview,
    run_suggested_command,
    vtk_write,
)
from vtkmodules import vtkCommonDataModel as model

RANDOM = np.random.default_rng(3)
POINTS = RANDOM.normal(size=(5, 3))
TETS = np.array([[0, 1, 2, 3], [1, 2, 3, 4]])
VTK_TYPES = {
    "vertex": 1,
    "line": 3,
    "triangle": 5,
    "quad": 9,
    "tetra": 10,
    "hexahedron": 12,
    "tetra10": 24,
}
WIDTHS = {
    "vertex": 1,
    "line": 2,
    "triangle": 3,
    "quad": 4,
    "tetra": 4,
    "hexahedron": 8,
    "tetra10": 10,
}


def random_mesh(kinds, rows=3000):
    blocks = [(kind, RANDOM.integers(500, size=(rows, WIDTHS[kind]))) for kind in kinds]
    point_data = {'T <&> "1"': RANDOM.normal(size=500), "v": RANDOM.normal(size=(500, 3))}
    cell_data = {"gmsh:tag": [RANDOM.integers(9, size=rows, dtype="i4") for _ in kinds]}
    return meshio.Mesh(RANDOM.normal(size=(500, 3)), blocks, point_data, cell_data)


def cells_of(mesh):
    return [(VTK_TYPES[block.type], ids) for block in mesh.cells for ids in block.data.tolist()]


def assert_output_is(mesh):
    points, cells, point_fields, cell_fields = load()
    np.testing.assert_array_equal(points, mesh.points)
    assert cells == cells_of(mesh)
    np.testing.assert_equal(point_fields, mesh.point_data)
    np.testing.assert_equal(cell_fields, {k: np.concatenate(v) for k, v in mesh.cell_data.items()})


@pytest.mark.parametrize("data_format", ["HDF", "XML", "Binary"])
@pytest.mark.parametrize("kinds", [["tetra10"], list(VTK_TYPES)[:6]])
def test_what_meshio_writes(kinds, data_format):
    mesh = random_mesh(kinds)
    mesh.write("in.xdmf", data_format=data_format)
    convert("in.xdmf")
    assert_output_is(mesh)


@pytest.mark.parametrize("step", [0, 2])
def test_a_meshio_time_series(step):
    with meshio.xdmf.TimeSeriesWriter("in.xdmf") as writer:
        writer.write_points_cells(POINTS[:, :2], [("triangle", TETS[:, :3])])
        for time in range(3):
            writer.write_data(time, point_data={"u": POINTS[:, 2] + time})
    convert("in.xdmf", input_step=step)
    points, cells, point_fields, _ = load()
    np.testing.assert_array_equal(points, POINTS * [1, 1, 0])
    np.testing.assert_array_equal(point_fields["u"], POINTS[:, 2] + step)
    assert len(cells) == 2


def test_what_paraview_writes():
    vtk_write(cells_of_types(model.VTK_TETRA, model.VTK_HEXAHEDRON), "vtk.vtkhdf")
    expected = convert("vtk.vtkhdf", "in.hdf")
    run_paraview("paraview_xdmf.py", "save", "in.hdf", "in.xmf")
    assert convert("in.xmf") == expected


def item(path):
    return f'<DataItem Format="HDF">\n d:1.h5:{path} </DataItem>'


def topology(data="", kind="Tetrahedron", more=""):
    return f'<Topology Type="{kind}" {more}>{data or item("/tets")}</Topology>'


def attribute(name, center, path):
    return f'<Attribute Name="{name}" Center="{center}">{item(path)}</Attribute>'


GEOMETRY = f"<Geometry>{item('points')}</Geometry>"
INCLUDE = '<xi:include xpointer="{}"/>'
SLAB = '<DataItem ItemType="HyperSlab"><DataItem Dimensions="3 3">1 0 0 1 1 1 1 5 3</DataItem>{}</DataItem>'


def write_xdmf(domain, prologue=""):
    with h5py.File("d:1.h5", "w") as file:
        file.update(points=POINTS, x=POINTS[:, 0], y=POINTS[:, 1], z=POINTS[:, 2])
        file.update(tets=TETS, tets1=TETS + 1, series=np.stack([-POINTS, POINTS]))
        file.update(second=[[4, 3, 2, 1]], one=[8], faces=[[0, 1, 2], [2, 3, 4]], two=[5, 6])
        file.update(face=[[2, 0, 1]], other_points=POINTS[1:], other_tet=[[0, 1, 2, 3]])
    namespace = 'xmlns:xi="https://www.w3.org/2001/XInclude"'
    Path("in.xmf").write_text(f"{prologue}<Xdmf {namespace}><Domain>{domain}</Domain></Xdmf>")


FORMS = {
    "x_y_z": f'<Grid>{topology()}<Geometry GeometryType="X_Y_Z">{item("x")}{item("y")}{item("z")}</Geometry></Grid>',
    "base offset": "<Grid>" + topology(item("tets1"), more='BaseOffset="1"') + f"{GEOMETRY}</Grid>",
    "hyperslab": f"<Grid>{topology()}<Geometry>{SLAB.format(item('series'))}</Geometry></Grid>",
    "slab suffix": f"<Grid>{topology()}<Geometry>{item('series|1 0 0:1 1 1:1 5 3:2 5 3')}</Geometry></Grid>",
    "reference": '<DataItem Name="c" Format="HDF">&data;:/tets</DataItem><Grid>'
    + topology('<DataItem Reference="XML">/Xdmf/Domain/DataItem[@Name="c"]</DataItem>')
    + f"{GEOMETRY}</Grid>",
    "element include": f"<Grid>{topology()}{INCLUDE.format('element(/1/1/2)')}</Grid>{GEOMETRY}",
    "spatial": '<Grid GridType="Collection" CollectionType="Spatial">'
    f"<Grid>{topology(item('other_tet'))}{GEOMETRY}</Grid>"
    f"<Grid>{topology(item('other_tet'))}<Geometry>{item('other_points')}</Geometry></Grid></Grid>",
}


@pytest.mark.parametrize("form", FORMS)
def test_hand_written_forms_give_one_mesh(form):
    write_xdmf(FORMS[form], '<!DOCTYPE Xdmf SYSTEM "Xdmf.dtd" [<!ENTITY data "d:1.h5">]>')
    convert("in.xmf")
    assert_output_is(meshio.Mesh(POINTS, [("tetra", TETS)]))


def test_grids_over_one_geometry_become_one_mesh_and_go_back():
    shared = INCLUDE.format("xpointer(/Xdmf/Domain/Grid/Geometry)")
    grids = [
        ("cells", "second", "Tetrahedron", "one"),
        ("a", "faces", "Triangle", "two"),
        ("b", "face", "Triangle", "one"),
    ]
    write_xdmf(
        f'<Grid Name="body">{topology()}{GEOMETRY}</Grid>'
        + "".join(
            f'<Grid Name="{name}">{shared}{topology(item(ids), kind)}{attribute(name, "Cell", tags)}</Grid>'
            for name, ids, kind, tags in grids
        )
    )
    checksum = convert("in.xmf", stages="{op = 'weld'}")
    _, cells, _, fields = load(with_sets=False)
    assert cells == [(10, [0, 1, 2, 3]), (10, [1, 2, 3, 4]), (5, [0, 1, 2]), (5, [2, 3, 4])]
    assert {name: values.tolist() for name, values in fields.items()} == {
        "cells": [-1, 8, -1, -1],
        "a": [-1, -1, 5, 6],
        "b": [-1, -1, 8, -1],
    }
    convert("in.xmf", "out.xdmf")
    assert "grids: body, cells, a, b\n" in meshpipe("info", "out.xdmf").stdout
    assert convert("out.xdmf") == checksum
    convert("out.xdmf", input_grid="a")
    assert load()[1] == cells[2:]


BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("prologue", "domain", "words"),
    [
        ("", f"<Grid>{topology()}</Grid>", "needs a Geometry"),
        ("", f"<Grid>{topology(item('tets1'))}{GEOMETRY}</Grid>", "/tets1, row 1: vertex id 5"),
        ("", f"<Grid>{topology(item('faces'))}{GEOMETRY}</Grid>", "3 columns"),
        ("", f"<Grid>{topology(item('two'), 'Mixed')}{GEOMETRY}</Grid>", "does not fit"),
        ("", f"<Grid>{topology()}{GEOMETRY}{attribute('a', 'Node', 'two')}</Grid>", "2 rows"),
        ("", f"<Grid>{INCLUDE.format('element(/1/1/1/1)')}</Grid>", "loop"),
        ("", f"<Grid>{INCLUDE.format('element(/1/1/1)')}</Grid>", "include each other"),
        ("", "<Grid>", "not valid XML"),
        ('<!DOCTYPE Xdmf [<!ENTITY e SYSTEM "job.toml">]>', "&e;", "external"),
        (f'<!DOCTYPE Xdmf [<!ENTITY e0 "x">{BOMB}]>', "&e9;", "not valid XML"),
    ],
    ids=range(10),
)
def test_faults_are_named(prologue, domain, words):
    write_xdmf(domain, prologue)
    assert words in refusal("in.xmf")


def write_mixed(stream):
    write_xdmf(f"<Grid>{topology(item('stream'), 'Mixed')}{GEOMETRY}</Grid>")
    with h5py.File("d:1.h5", "w") as file:
        file.update(points=np.arange(30.0).reshape(10, 3), stream=stream)


@pytest.mark.parametrize("longest", [5, 3000])
@pytest.mark.parametrize("ids", [[4], [3, 4, 5, 6], range(10)])
def test_ranks_find_their_cells_in_a_mixed_stream_whose_ids_look_like_kinds(ids, longest):
    sizes = RANDOM.choice([3, 4, longest], p=[0.6, 0.399, 0.001], size=30000)
    cells = [RANDOM.choice(ids, size=size).tolist() for size in [longest, *sizes]]
    heads = {3: [4], 4: [5], longest: [3, longest]}
    stream = [value for cell in cells for value in heads[len(cell)] + cell]
    write_mixed(stream)
    run_job("in.xmf", ranks=7)
    assert [ids for _, ids in load()[1]] == cells
    fault = sum(len(heads[len(cell)] + cell) for cell in cells[:20000])
    write_mixed([*stream[:fault], 99, *stream[fault:]])
    assert f"row {fault}: 99 is not" in run_job("in.xmf", ranks=5, exit_code=2).stderr
    write_mixed([*stream, 3])
    assert f"ends inside cell {len(cells)}" in run_job("in.xmf", exit_code=2).stderr


def test_the_output_may_not_replace_the_input_s_data():
    write_xdmf(f"<Grid>{topology()}{GEOMETRY}</Grid>")
    Path("out.h5").symlink_to("d:1.h5")
    assert "overwrite the input's data" in refusal("in.xmf", target="out.xdmf")


@pytest.mark.parametrize("kinds", [["tetra"], ["vertex", "line", "triangle", "quad", "hexahedron"]])
def test_meshio_and_paraview_open_the_output(kinds):
    mesh = random_mesh(kinds, rows=50)
    mesh.write("in.xdmf")
    checksum = convert("in.xdmf", "a & b:c.xdmf", output_compression=4)
    assert ("Mixed" in Path("a & b:c.xdmf").read_text()) == (len(kinds) > 1)
    assert convert("a & b:c.xdmf") == checksum
    for seen in run_paraview("paraview_xdmf.py", "read", "a & b:c.xdmf"):
        assert [ids for _, ids in seen["cells"]] == [ids for _, ids in cells_of(mesh)]
        assert seen["points"][2] == mesh.points.tobytes()
        for name, values in mesh.point_data.items():
            assert seen["point", name][2] == values.tobytes()
        assert seen["cell", "gmsh:tag"][2] == np.concatenate(mesh.cell_data["gmsh:tag"]).tobytes()
    if "vertex" in kinds:  # meshio cannot read those back from a Mixed stream, even its own.
        random_mesh(kinds[1:], rows=50).write("in.xdmf")
        run_job("in.xdmf", "a & b:c.xdmf")
        run_job("in.xdmf")
    assert_output_is(meshio.read("a & b:c.xdmf"))


def test_polyhedra_are_refused_with_a_command_that_works():
    faces = " ".join(f"3 {face}" for face in ("0 2 1", "0 1 3", "1 2 3", "2 0 3"))
    stream = f'<DataItem Format="XML" DataType="Int" Dimensions="18">16 4 {faces}</DataItem>'
    points = '<DataItem Format="XML" Dimensions="4 3">0 0 0 1 0 0 0 1 0 0 0 1</DataItem>'
    cells = topology(stream, "Mixed", 'Dimensions="1"')
    write_xdmf(f'<Grid>{cells}<Geometry Type="XYZ">{points}</Geometry></Grid>')
    run_suggested_command(refusal("in.xmf"), "/usr/bin")
    convert("mesh.xmf")
    assert {cell_type for cell_type, _ in load()[1]} == {10}
