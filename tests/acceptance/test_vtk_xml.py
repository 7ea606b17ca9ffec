"""VTU, VTP and their parallel files, as VTK and others write them."""

import base64
import itertools
import resource
import subprocess
import zlib
from pathlib import Path

import meshio
import numpy as np
import pytest
from models import info, lattice, simplices
from solver_files import LINEAR, QUADRATIC, read_back, reference_cell, refusal_of
from tools import add_array, assert_same, meshpipe, report, run_job, vtk_read, warnings
from vtkmodules import vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData, vtkUnstructuredGrid
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkFiltersSources import vtkCellTypeSource, vtkSphereSource
from vtkmodules.vtkIOParallelXML import vtkXMLPPolyDataWriter

MODES = {"inline": (1, True), "base64": (2, True), "raw": (2, False)}
COMPRESSORS = {"none": 0, "zlib": 1, "lz4": 2, "lzma": 3}
TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]

TRIANGLE = """<VTKFile type="UnstructuredGrid" version="1.0">
<UnstructuredGrid>
<Piece NumberOfPoints="3" NumberOfCells="1">
<Points><DataArray type="Float64" NumberOfComponents="3">0 0 0 2 0 0 0 1 0</DataArray></Points>
<Cells>
<DataArray type="Int32" Name="connectivity" format="ascii">0 1 2</DataArray>
<DataArray type="Int32" Name="offsets" format="ascii">3</DataArray>
<DataArray type="UInt8" Name="types" format="ascii">5</DataArray>
</Cells>
<PointData><DataArray type="Int16" Name="heat" format="ascii">7 8 9</DataArray></PointData>
</Piece>
</UnstructuredGrid>
</VTKFile>
"""
HEAT = '<DataArray type="Int16" Name="heat" format="ascii">7 8 9</DataArray>'


def write(data, path, **options):
    is_surface = path.endswith("vtp")
    kind = vtkIOXML.vtkXMLPolyDataWriter if is_surface else vtkIOXML.vtkXMLUnstructuredGridWriter
    writer = kind(file_name=path, **options)
    writer.SetInputData(data)
    assert writer.Write()
    return path


def read(path):
    reader = vtkIOXML.vtkXMLGenericDataObjectReader(file_name=path)
    reader.Update()
    return reader.GetOutput()


def save(text, path="in.vtu"):
    Path(path).write_bytes(text.encode())
    return path


def list_pieces(names, path="in.pvtu"):
    pieces = "".join(f'<Piece Source="{name}"/>' for name in names)
    kind = "PUnstructuredGrid"
    return save(f'<VTKFile type="{kind}"><{kind}>{pieces}</{kind}></VTKFile>', path)


def as_points(positions):
    points = vtkPoints()
    points.SetData(numpy_to_vtk(np.ascontiguousarray(positions), deep=True))
    return points


def as_grid(positions, cells):
    grid = vtkUnstructuredGrid()
    grid.SetPoints(as_points(positions))
    for kind, ids in cells:
        grid.InsertNextCell(kind, len(ids), ids)
    return grid


def zoo(shift=0):
    """A cell of each type, with a field of each type."""
    positions, cells = [], []
    for at, kind in enumerate([*LINEAR.values(), *QUADRATIC.values()]):
        points = reference_cell(kind).points + np.array([10 * at, 10 * shift, 0])
        cells.append((kind, list(range(len(positions), len(positions) + len(points)))))
        positions += points.tolist()
    grid, random = as_grid(positions, cells), np.random.default_rng(shift)
    for kind in TYPES:
        add_array(grid.GetPointData(), kind, (random.random(len(positions)) * 127).astype(kind))
    add_array(grid.GetCellData(), "flow", random.random((len(cells), 3)))
    return grid


def with_field_data(grid):
    add_array(grid.GetFieldData(), "TimeValue", np.array([2.5]))
    add_array(grid.GetFieldData(), "table", np.arange(6, dtype="i2").reshape(3, 2))
    texts = vtkStringArray(name="my notes")
    for text in ("first", "", "zwölf"):
        texts.InsertNextValue(text)
    grid.GetFieldData().AddArray(texts)
    return grid


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_encoding_as_a_piece(ranks):
    choices = itertools.product(MODES.values(), COMPRESSORS.values(), (32, 64), (0, 1))
    options = [{"data_mode": 0}] + [
        {"data_mode": mode, "encode_appended_data": encodes, "compressor_type": compressor}
        | {"header_type": header, "byte_order": order, "block_size": 1000}
        for (mode, encodes), compressor, header, order in choices
    ]
    whole, names = vtkAppendFilter(), []
    for at, chosen in enumerate(options):
        names.append(write(zoo(at), f"{at}.vtu", **chosen))
        whole.AddInputData(read(names[-1]))
    whole.Update()
    run_job(list_pieces(names), ranks=ranks)
    assert_same(vtk_read("out.hdf"), whole.GetOutput())
    assert warnings() == []


@pytest.mark.parametrize("mode", [0, 1, 2])
def test_field_data_time_and_roles(mode):
    grid = with_field_data(zoo())
    grid.GetCellData().SetActiveNormals("flow")
    run_job(write(grid, "in.vtu", data_mode=mode), ranks=3 if mode == 0 else 1)
    result = vtk_read("out.hdf")
    assert_same(result, read("in.vtu"))
    assert result.GetCellData().GetNormals().GetName() == "flow"
    assert report()["input"]["time"] == 2.5


@pytest.mark.parametrize("options", [{"data_mode": 0}, {"compressor_type": 0}, {}])
def test_long_inline_arrays_on_three_ranks(options):
    source = vtkCellTypeSource(cell_type=12, blocks_dimensions=(30, 30, 20))
    source.Update()
    run_job(write(source.GetOutput(), "in.vtu", **{"data_mode": 1} | options))
    assert_same(vtk_read("out.hdf"), read("in.vtu"))


def test_polydata_cells_keep_their_values():
    surface = vtkPolyData()
    surface.SetPoints(as_points(np.random.default_rng(1).random((8, 3))))
    groups = {"Verts": [[0], [1, 2]], "Lines": [[0, 1], [1, 2, 3]], "Strips": [[4, 5, 6, 7]]}
    for name, cells in (groups | {"Polys": [[0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4]]}).items():
        array = vtkCellArray()
        for ids in cells:
            array.InsertNextCell(len(ids), ids)
        getattr(surface, f"Set{name}")(array)
    add_array(surface.GetCellData(), "row", np.arange(8))
    mesh = read_back(write(surface, "in.vtp"))
    assert [kind for kind, _ in mesh.cells] == [1, 2, 3, 4, 5, 9, 7, 5, 5]
    assert mesh.on_cells["row"].tolist() == [0, 1, 2, 3, 4, 5, 6, 7, 7]


def test_pieces_of_a_sphere_are_joined():
    sphere = vtkSphereSource(theta_resolution=12, generate_normals=False)
    several = vtkIOXML.vtkXMLPolyDataWriter(file_name="in.vtp", number_of_pieces=3)
    parallel = vtkXMLPPolyDataWriter(file_name="in.pvtp", number_of_pieces=3, end_piece=2)
    for writer in (several, parallel):
        writer.SetInputConnection(sphere.GetOutputPort())
        assert writer.Write()
    one, other = info("in.vtp"), info("in.pvtp")
    assert one["cells"] == other["cells"] == 144
    assert one["points"] == other["points"] < read("in.vtp").GetNumberOfPoints()


@pytest.mark.parametrize("name", ["vtkGhostType", "vtkGhostLevels"])
def test_ghosts_are_dropped(name):
    points, boxes = lattice(3, 3)
    tets = simplices(boxes)
    slab = (points[tets, 0].mean(1) * 3).astype(int)
    for piece in range(3):
        used, ids = np.unique(tets[abs(slab - piece) < 2], return_inverse=True)
        grid = as_grid(points[used], [(10, row) for row in ids.reshape(-1, 4).tolist()])
        is_ghost = slab[abs(slab - piece) < 2] != piece
        add_array(grid.GetCellData(), name, is_ghost.astype("u1") * (2 if "Level" in name else 1))
        write(grid, f"{piece}.vtu")
    write(vtkUnstructuredGrid(), "3.vtu")
    list_pieces(f"{piece}.vtu" for piece in range(4))
    mesh = read_back("in.pvtu", ranks=3 if name == "vtkGhostType" else 1, input_fields="[]")
    assert (len(mesh.points), len(mesh.cells), mesh.on_cells) == (len(points), len(tets), {})


def test_more_pieces_than_descriptors():
    names = [
        save(TRIANGLE.replace("0 0 0 2 0 0 0 1 0", f"0 0 {at} 2 0 {at} 0 1 {at}"), f"{at}.vtu")
        for at in range(2000)
    ]
    subprocess.run(
        ["meshpipe", "convert", list_pieces(names), "out.hdf"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100)),
        check=True,
        timeout=120,
    )
    assert report()["output"]["measure"] == pytest.approx(2000)


@pytest.mark.parametrize("compression", [None, "zlib", "lzma"])
def test_meshio(compression):
    points, boxes = lattice(3, 9)
    tets = simplices(boxes)
    meshio.vtu.write("in.vtu", meshio.Mesh(points, [("tetra", tets)]), compression=compression)
    mesh = read_back("in.vtu")
    assert np.array_equal(mesh.points, points) and np.array_equal(mesh.of(10), tets)


def binary_heat(header, body):
    text = (base64.b64encode(np.array(header, "<u4").tobytes()) + base64.b64encode(body)).decode()
    return TRIANGLE.replace('"ascii">7 8 9', f'"binary">{text}')


def compressed(text):
    return text.replace('version="1.0"', 'compressor="vtkZLibDataCompressor"')


VALUES = np.array([7, 8, 9], "<i2").tobytes()
HALVES = [zlib.compress(VALUES[:3]), zlib.compress(VALUES[3:])]
PROLOG = "\ufeff<?xml version='1.0'?>\n<!DOCTYPE VTKFile SYSTEM 'none.dtd'><!-- <Piece> it's -->\n"
DIALECTS = {
    "prolog": PROLOG + TRIANGLE.replace('"', "'").replace("\n", "\r\n"),
    "header by itself": binary_heat([6], VALUES),
    "blocks that cut a value": compressed(
        binary_heat([2, 3, 0, *map(len, HALVES)], b"".join(HALVES))
    ),
    "key first": TRIANGLE.replace(">7", ' a=">"><InformationKey name="RANGE">1</InformationKey>7'),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects(dialect):
    mesh = read_back(save(DIALECTS[dialect], "no_suffix"))
    assert (mesh.cells, mesh.on_points["heat"].tolist()) == ([(5, [0, 1, 2])], [7, 8, 9])


def test_tiny_values_in_a_float32_array():
    save(TRIANGLE.replace("Int16", "Float32").replace("7 8", "1e-50 -1.5E-300"))
    assert read_back("in.vtu").on_points["heat"].tolist() == [0, 0, 9]


def test_time_steps():
    steps = [HEAT.replace(">7", f' TimeStep="{at}">{len(at)}') for at in ("0 1", "2")]
    text = TRIANGLE.replace(HEAT, "".join(steps))
    save(text.replace("<UnstructuredGrid>", '<UnstructuredGrid TimeValues="0 0.5 2">'))
    assert read_back("in.vtu").on_points["heat"][0] == 1
    assert read_back("in.vtu", input_time=0.5).on_points["heat"][0] == 3


def test_losses_are_named_and_unwanted_flaws_pass():
    strings = '<Array type="String" Name="label" format="ascii">97 0 98 0 99 0</Array>'
    run_job(save(TRIANGLE.replace(HEAT, strings + HEAT.replace("9", "9 10"))), ranks=1)
    assert ['"label"' in text for text in warnings()] == [True, False]
    short = HEAT.replace("heat", "short").replace(" 9", "")
    save(TRIANGLE.replace(HEAT, short + HEAT))
    assert list(read_back("in.vtu", ranks=3, input_fields='["heat"]').on_points) == ["heat"]


FACES = '<DataArray type="Int64" Name="faces">1 3 0 1 2</DataArray></Cells>'
ENTITY = '<!DOCTYPE VTKFile [<!ENTITY a SYSTEM "secret.txt">]>\n'
BAD = {
    "line 10: the file ends within": TRIANGLE[: TRIANGLE.index(" 9<")],
    "line 9: not valid XML": TRIANGLE.replace("</Cells>", "</Cell>"),
    "line 10: not valid XML": TRIANGLE.replace("heat", "a & b"),
    "needs 3000000000000 rows": TRIANGLE.replace('Points="3"', 'Points="3000000000000"'),
    "line 3: Piece needs a count": TRIANGLE.replace('Cells="1"', 'Cells="-1"'),
    "but NumberOfCells is 2": TRIANGLE.replace('Cells="1"', 'Cells="2"'),
    "offsets, row 0: offset 4": TRIANGLE.replace(">3<", ">4<"),
    "row 2: vertex id 3": TRIANGLE.replace("0 1 2", "0 1 3"),
    'line 10: "x" is not': TRIANGLE.replace("7 8", "7 x"),
    "70000 must be read as int16": TRIANGLE.replace("7 8", "70000 8"),
    "lies among": TRIANGLE.replace("7 8", "7 <!-- --> 8"),
    "heat needs 4000000000 bytes": binary_heat([4000000000], VALUES),
    "no base64 digit": binary_heat([6], VALUES).replace("BwAI", "Bw*I"),
    "block 0 is damaged": compressed(binary_heat([1, 6, 0, 6], VALUES)),
    "cannot hold 4000000000 bytes": compressed(binary_heat([1, 4000000000, 0, 6], VALUES)),
    "needs AppendedData": TRIANGLE.replace('"ascii">7', '"appended" offset="0">7'),
    "DOCTYPE are not read": ENTITY + TRIANGLE,
    "polyhedra are not read": TRIANGLE.replace("</Cells>", FACES).replace(">5<", ">42<"),
    "order of VTK 8": TRIANGLE.replace(">5<", ">72<"),
    "ImageData (a structured grid": '<VTKFile type="ImageData"/>',
    "vtkMultiBlockDataSet": '<VTKFile type="vtkMultiBlockDataSet"/>',
    ".pvd": '<VTKFile type="Collection"/>',
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_files(cause):
    assert cause in refusal_of(save(BAD[cause]))


def test_bad_pieces():
    assert "parallel file itself" in refusal_of(list_pieces(["in.pvtu"]))
    assert "is a URL" in refusal_of(list_pieces(["file:///0.vtu"]))
    assert "lost.vtu" in refusal_of(list_pieces(["lost.vtu"]))
    cut = Path(write(zoo(), "cut.vtu", encode_appended_data=False))
    cut.write_bytes(cut.read_bytes()[:-200])
    result = meshpipe("info", list_pieces([save(TRIANGLE), cut]), ranks=3, exit_code=2)
    assert "cut.vtu: Cells/" in result.stderr
