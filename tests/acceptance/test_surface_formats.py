"""STL, PLY and OBJ, judged by VTK and meshio."""

import struct
from pathlib import Path

import meshio
import numpy as np
import pytest
from meshes import LINE, POLYGON, POLYLINE, QUAD, TRIANGLE, VERTEX, Mesh, grid, normals_of
from solver_files import (
    read_back,
    refusal_of,
    sets_of,
    shapes_of,
    sizes_of,
    store_with_sets,
    write_on_any_ranks,
    write_tagged_box,
)
from tools import run_job, warnings
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkIOGeometry import vtkOBJReader, vtkOBJWriter, vtkSTLReader, vtkSTLWriter
from vtkmodules.vtkIOPLY import vtkPLYReader, vtkPLYWriter

ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
CODES = {"uchar": "B", "short": "h", "int": "i", "uint": "I", "float": "f", "double": "d"}
XYZ = ["float x", "float y", "float z"]
FACE = ["list uchar int vertex_indices"]
CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]


def as_mesh(data):
    faces = data.GetPolys()
    offsets, ids = map(vtk_to_numpy, (faces.GetOffsetsArray(), faces.GetConnectivityArray()))
    kinds = {3: TRIANGLE, 4: QUAD}
    cells = [(kinds.get(len(one), POLYGON), one.tolist()) for one in np.split(ids, offsets[1:-1])]
    fields = [
        {given.GetArrayName(at): vtk_to_numpy(given.GetArray(at)) for at in range(count)}
        for given in (data.GetPointData(), data.GetCellData())
        for count in [given.GetNumberOfArrays()]
    ]
    return Mesh(vtk_to_numpy(data.GetPoints().GetData()), cells, *fields)


def seen_by(reader, path, **options):
    return as_mesh(reader(file_name=path, **options).update().output)


def sphere_by(writer, path, **options):
    """Its text is longer than one chunk of the index."""
    data = vtkSphereSource(theta_resolution=40, phi_resolution=30).update().output
    assert writer(file_name=path, input_data=data, **options).Write()
    return as_mesh(data)


def areas_of(mesh):
    return normals_of(mesh.points, mesh.of(TRIANGLE))


def ply(encoding, *elements):
    """An element is its name, its properties and its rows."""
    header, body = f"ply\nformat {encoding} 1.0\ncomment made by a test\n", []
    order = ">" if "big" in encoding else "<"
    for name, properties, rows in elements:
        header += f"element {name} {len(rows)}\n" + "".join(f"property {p}\n" for p in properties)
        for row in rows:
            codes, values = order, []
            for words, value in zip(map(str.split, properties), row, strict=True):
                if words[0] == "list":
                    codes += CODES[words[1]] + CODES[words[2]] * len(value)
                    values += [len(value), *value]
                else:
                    codes += CODES[words[0]]
                    values.append(value)
            line = " ".join(map(str, values)) + "\n"
            body.append(line.encode() if encoding == "ascii" else struct.pack(codes, *values))
    return f"{header}end_header\r\n".encode() + b"".join(body)


def facet(*points):
    vertices = "".join(f"vertex {x} {y} {z}\n" for x, y, z in points)
    return f"facet normal 0 0 1\nouter loop\n{vertices}endloop\nendfacet\n"


def binary_stl(count, title=b""):
    return title.ljust(80) + struct.pack("<I12fH", count, 0, 0, 1, *np.ravel(CORNERS), 0)


@pytest.mark.parametrize("file_type", [1, 2], ids=["text", "binary"])
def test_stl_is_welded(file_type):
    sphere = sphere_by(vtkSTLWriter, "sphere.dat", file_type=file_type)
    mesh = read_back("sphere.dat", ranks=3)
    assert len(mesh.points) == len(sphere.points)
    assert np.array_equal(mesh.points[mesh.of(TRIANGLE)], sphere.points[sphere.of(TRIANGLE)])


def test_a_large_binary_stl_keeps_the_order_of_first_copies():
    mesh = grid(140)
    corners = mesh.points[mesh.of(TRIANGLE)].astype("f4")
    records = np.zeros(len(corners), "3<f4,(3,3)<f4,<u2")
    records["f1"] = corners
    Path("a.stl").write_bytes(struct.pack("<80xI", len(records)) + records.tobytes())
    back = read_back("a.stl", ranks=3)
    listed = corners.reshape(-1, 3)
    assert np.array_equal(back.points, listed[np.sort(np.unique(listed, True, axis=0)[1])])
    assert np.array_equal(back.points[back.of(TRIANGLE)], corners)


def test_binary_stl_may_begin_with_solid_and_end_with_stray_bytes():
    Path("a.STL").write_bytes(binary_stl(1, b"solid part\n") + b"\n")
    assert read_back("a.STL").points.tolist() == CORNERS
    assert "1 bytes after the last triangle" in warnings("back.hdf")[0]


def test_named_solids_are_blocks():
    one = facet(*CORNERS)
    odd = one.upper().replace(" NORMAL 0 0 1", "") + one.replace("\n", " ").replace(
        "0 0 1", "? ? ?"
    )
    text = f"solid left wall\n{odd}\nendsolid\nsolid\n{one}endsolid\nsolid lid\n{one}endsolid lid\n"
    Path("a.stl").write_text(f"\ufeff{text}solid left wall\n{one}endsolid", newline="\r\n")
    assert sizes_of("a.stl") == {"left wall": ("block", 3), "lid": ("block", 1)}


@pytest.mark.parametrize("is_text", ["false", "true"])
def test_stl_is_written_with_concave_polygons_cut(is_text):
    dart = [[0, 0, 0], [2, 1, 0], [0, 2, 0], [1, 1, 0]]
    ell = [[2, 0, 1], [2, 1, 1], [1, 1, 1], [1, 2, 1], [0, 2, 1], [0, 0, 1]]
    cells = [(QUAD, [0, 1, 2, 3]), (LINE, [0, 4]), (POLYGON, [4, 5, 6, 7, 8, 9])]
    mesh = Mesh(np.array(dart + ell, float), [*cells, (TRIANGLE, [0, 1, 2])], {"heat": range(10)})
    write_on_any_ranks(mesh.store(), "out.stl", output_ascii=is_text)
    areas = areas_of(seen_by(vtkSTLReader, "out.stl"))[:, 2]
    assert (len(areas), areas.min() > 0, areas.sum()) == (7, True, 6)
    said = " ".join(warnings("out.stl"))
    assert all(text in said for text in ("2 quads and polygons", "1 line", "fields: heat"))
    if is_text == "false":
        records = np.fromfile("out.stl", "(4,3)<f4,<u2", offset=84)
        assert records["f0"][:, 0].tolist() == [[0, 0, 1]] * 7


def test_text_stl_has_a_solid_for_each_set_that_overlaps_no_other():
    mesh = grid(4)
    mesh.points = mesh.points / 7
    rows = np.arange(18)
    sets = [
        ("in let", "facets", 1, rows % 6 == 0),
        ("all", "block", 2, rows >= 0),
        ("", "cells", 3, rows % 6 == 1),
    ]
    write_on_any_ranks(store_with_sets(mesh, sets), "out.stl", output_ascii="true")
    assert "the STL file leaves out these sets: all" in warnings("out.stl")
    (solids,) = seen_by(vtkSTLReader, "out.stl", scalar_tags=True).on_cells.values()
    assert solids.tolist() == [0] * 3 + [1] * 3 + [2] * 12
    assert sizes_of("out.stl") == {"in_let": ("block", 3), "cells_3": ("block", 3)}
    assert shapes_of(read_back("out.stl")) == shapes_of(mesh)


def test_binary_stl_warns_where_float32_is_too_coarse():
    mesh = grid(2)
    mesh.points = np.vstack([mesh.points + 1e9, [0, 0, 0]])
    run_job(mesh.store(), "out.stl", ranks=1)
    unused, merged = warnings("out.stl")
    assert "1 points that no cell uses" in unused and "merges corners of 2 triangles" in merged


@pytest.mark.parametrize("target", ["out.stl", "out.ply"])
def test_a_volume_needs_a_surface_stage(target):
    source = write_tagged_box(n=2)
    assert 'op = "surface"' in run_job(source, target, ranks=1, exit_code=2).stderr
    assert not Path(target).exists()
    run_job(source, target, '{op = "surface"}', ranks=1, output_ascii="true")
    assert sets_of(target)["inlet"][2:] == (8, 1)


@pytest.mark.parametrize("options", [{"file_type": 1}, {"data_byte_order": 1}, {}])
def test_ply_from_vtk(options):
    sphere_by(vtkPLYWriter, "sphere.ply", color_mode=2, color=(1, 2, 255), **options)
    mesh, seen = read_back("sphere.ply"), seen_by(vtkPLYReader, "sphere.ply")
    assert mesh.cells == seen.cells
    assert np.array_equal(mesh.points, seen.points)
    assert mesh.on_points.keys() == seen.on_points.keys() == {"Normals", "RGB"}
    for name, values in seen.on_points.items():
        assert (mesh.on_points[name].dtype, mesh.on_points[name].tolist()) == (
            values.dtype,
            values.tolist(),
        )


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_ply_with_mixed_faces_before_its_vertices(encoding):
    random = np.random.default_rng(1)
    points = random.integers(-99, 99, (3000, 3)).tolist()
    faces = [list(range(at, at + size)) for at, size in enumerate(random.integers(1, 7, 2900))]
    Path("a.ply").write_bytes(
        ply(
            encoding,
            ("material", ["list uchar float shine"], [[[1, 2]], [[]]]),
            (
                "face",
                ["short tag", "list int uint vertex_index", "list uchar float texcoord"],
                [[-at, ids, [0.5] * (at % 3)] for at, ids in enumerate(faces)],
            ),
            ("vertex", ["double z", "float x", "short y"], [[z, x, y] for x, y, z in points]),
            ("edge", ["int vertex1", "int vertex2", "short tag"], [[5, 9, 7]]),
        )
    )
    mesh = read_back("a.ply", ranks=3)
    kinds = {1: VERTEX, 2: LINE, 3: TRIANGLE, 4: QUAD}
    assert mesh.cells == [(kinds.get(len(ids), POLYGON), ids) for ids in [*faces, [5, 9]]]
    assert mesh.points.tolist() == points
    assert mesh.on_cells["tag"].tolist() == [*range(0, -2900, -1), 7]
    material, texture = warnings("back.hdf")
    assert "material is left out" in material and "texcoord" in texture


@pytest.mark.parametrize(("encoding", "ranks"), [("ascii", 1), ("binary_big_endian", 3)])
def test_ply_strips_keep_their_orientation(encoding, ranks):
    points = [[at // 2, 1 - at % 2, 0] for at in range(4000)]
    strips = [*range(3001), -1, 7, 8, -1, -1, *range(3000, 3900)], [3900, 3900, 3900, 3901, 3902]
    rows = [[strip] for strip in strips]
    element = ("tristrips", ["list int int vertex_indices"], rows)
    Path("a.ply").write_bytes(ply(encoding, ("vertex", XYZ, points), element))
    assert areas_of(read_back("a.ply", ranks))[:, 2].tolist() == [0.5] * (2999 + 898 + 1)


@pytest.mark.parametrize("is_text", ["false", "true"])
def test_ply_keeps_fields_and_sets(is_text):
    random = np.random.default_rng(2)
    cells = [(TRIANGLE, [0, 1, 2]), (QUAD, [2, 1, 3, 4]), (POLYGON, list(range(300)))]
    on_points = {
        "Normals": random.random((300, 3), "f4"),
        "RGBA": random.integers(0, 256, (300, 4), "u1"),
        "flow": random.random((300, 2)),
        "small": np.arange(-150, 150),
        "large": np.arange(300) << 40,
    }
    on_cells = {"heat": np.array([1.5, np.nan, -2], "f4"), "tag": np.array([-1, 0, 9], "i2")}
    mesh = Mesh(
        random.random((300, 3), "f4"), cells, on_points | {"huge": [1 << 60] * 300}, on_cells
    )
    sets = [
        ('the "top"', "block", 4, [1, 1, 0]),
        ("", "facets", 5, [0, 2, 3], "BCWall"),
        ("tip", "nodes", None, np.arange(300) < 7),
    ]
    write_on_any_ranks(store_with_sets(mesh, sets), "out.ply", output_ascii=is_text)
    assert warnings("out.ply") == ["the PLY file leaves out these fields: huge"]
    seen, back = seen_by(vtkPLYReader, "out.ply"), read_back("out.ply")
    assert shapes_of(back) == shapes_of(mesh)
    assert seen.cells[:2] == cells[:2]  # VTK counts a face's corners in one byte.
    for name in ("Normals", "RGBA"):
        np.testing.assert_array_equal(seen.on_points[name], on_points[name])
    for name, values in (on_points | on_cells).items():
        np.testing.assert_array_equal((back.on_points | back.on_cells)[name], values)
    assert back.on_cells["5"].tolist() == [0, 2, 3]
    assert sets_of("out.ply").keys() == {'the "top"', "", "tip"}


def test_meshio_reads_what_is_written():
    mesh = grid(5)
    colours = np.arange(75, dtype="u1").reshape(25, 3)
    mesh.on_points = {"wall colour": colours, "wall heat": mesh.points[:, 0] / 3}
    for target in ("out.stl", "out.ply"):
        run_job(mesh.store(), target, ranks=1)
        seen = meshio.read(target)
        assert np.array_equal(seen.points[seen.cells[0].data], mesh.points[mesh.of(TRIANGLE)])
    assert np.array_equal(seen.point_data["blue"], colours[:, 2])
    assert np.array_equal(seen.point_data["wall_heat"], mesh.on_points["wall heat"])


def test_obj_from_vtk():
    sphere_by(vtkOBJWriter, "sphere.dat")
    mesh, seen = read_back("sphere.dat", ranks=3), seen_by(vtkOBJReader, "sphere.dat")
    assert np.allclose(mesh.points[mesh.of(TRIANGLE)], seen.points[seen.of(TRIANGLE)])
    assert "normals (vn)" in warnings("back.hdf")[0]


def test_obj_statements():
    Path("a.obj").write_bytes(
        b"# caf\xe9 \\\nmtllib a.mtl\no my part\nv 0 0 0 1 0 0.5\nvt 0 0\nv 1 0 0 1\nv 1 1 0 # top\n"
        b"g left both\nusemtl left\nf -3/1 -2/1 -1/1\ng both\ns off\nf 1//1 2//1 \\\r\n 3//1 \\\n4\n"
        b"v 0 \\\n1 0\no\ng\nusemtl caf\xe9 paint\nl 1 2\nl 1 2 -1\np 3\ng empty"
    )
    mesh = read_back("a.obj")
    assert mesh.points.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
    assert mesh.cells == [
        (TRIANGLE, [0, 1, 2]), (QUAD, [0, 1, 2, 3]), (LINE, [0, 1]), (POLYLINE, [0, 1, 3]),
        (VERTEX, [2]),
    ]  # fmt: skip
    np.testing.assert_array_equal(mesh.on_points["RGB"], [[1, 0, 0.5]] + [[np.nan] * 3] * 3)
    assert sizes_of("a.obj") == {
        "my part": ("block", 2),
        "left": ("cells", 1),
        "both": ("cells", 2),
        "left_material": ("cells", 2),
        "caf? paint": ("cells", 3),
    }
    assert any('"caf? paint" is not in UTF-8' in text for text in warnings("back.hdf"))


def test_obj_state_crosses_chunks_and_ranks():
    lines = [
        f"g part{at % 2}\nv {at} 0 0\nv {at} 1 0\nv {at} 0 1\nf -3 \\\n-2 \\\n-1\n"
        for at in range(3000)
    ]
    Path("a.obj").write_text("".join(lines))
    mesh = read_back("a.obj", ranks=3)
    assert mesh.of(TRIANGLE).ravel().tolist() == list(range(9000))
    assert mesh.on_cells["part1"].tolist() == [0, 1] * 1500


def one_triangle(encoding, ids=(0, 1, 2)):
    return ply(encoding, ("vertex", XYZ, CORNERS), ("face", FACE, [[ids]]))


TEXT, BINARY = one_triangle("ascii"), one_triangle("binary_little_endian")
GOOD, OBJ = facet(*CORNERS), "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
BAD_FILES = [
    ("stl", binary_stl(2, b"solid"), "binary STL file declares 2 triangles, but its size is that of 1"),
    ("stl", binary_stl(1)[:-6] + b"\xff" * 4 + b"\0\0", "STL triangle 0: points must be finite"),
    ("stl", binary_stl(0), "declares 0 triangles"),
    ("stl", b"\0" * 20, "ends within its header"),
    ("stl", "", "the STL file ends before its first facet"),
    ("stl", "<html>", 'line 1: "<html>" is not a keyword of STL'),
    ("stl", f"solid\n{GOOD}{GOOD[:-17]}", "ends within a facet"),
    ("stl", f"solid\n{GOOD}", 'lacks an "endsolid"'),
    ("stl", f"solid\n{facet(*CORNERS[:2])}{GOOD}endsolid", "line 10: an STL facet must have 3"),
    ("stl", f"solid\n{facet(*CORNERS, [1, 1, 1])}endsolid", "line 7: an STL facet must have 3"),
    ("stl", f"solid\n{GOOD.replace('1 0 0', '1,5 0 0')}endsolid", 'line 5: "1,5" is not a number'),
    ("ply", TEXT[:60], 'line 4: the PLY header has no "end_header"'),
    ("ply", TEXT.replace(b"float y", b"real y"), 'line 6: "real" is not a type of PLY'),
    ("ply", TEXT.replace(b"float y", b"float v"), "needs the properties x, y and z"),
    ("ply", TEXT.replace(b"float z", b"float x"), "line 7: the PLY element vertex has two"),
    ("ply", TEXT.replace(b"3 0 1 2", b"3 0 1"), "line 14: PLY face: it has fewer numbers"),
    ("ply", TEXT.replace(b"1 0 0", b"1 0 0 0"), "line 12: PLY vertex: it has more numbers"),
    ("ply", TEXT.replace(b"3 0 1 2", b"259 0 1 2"), "259 does not fit its type"),
    ("ply", TEXT.replace(b"face 1", b"face 2"), "face declares 2 rows"),
    ("ply", BINARY.replace(b"vertex 3", b"vertex %d" % (1 << 62)), "has room for 4"),
    ("ply", BINARY[:-1], "PLY face 0: the file ends within it"),
    ("ply", one_triangle("binary_big_endian", [0, 1, 3]), "face 0: the index 3 is out of range"),
    ("ply", one_triangle("binary_big_endian", []), "face 0: it has 0 vertices"),
    ("obj", "# nothing", "the OBJ file ends, and has no vertex"),
    ("obj", f"title\n{OBJ}", 'line 1: "title" is not a keyword of OBJ'),
    ("obj", f"{OBJ}v 1 2", "line 4: an OBJ vertex has 3 coordinates"),
    ("obj", f"{OBJ}f 1 2", "line 4: OBJ's \"f\" needs at least 3 vertices"),
    ("obj", f"{OBJ}f 0 1 2", "line 4: the index 0 is out of range"),
    ("obj", f"{OBJ}f -4 1 2\nv 1 1 1", "line 4: the index -4 is out of range"),
]  # fmt: skip


@pytest.mark.parametrize(("suffix", "data", "cause"), BAD_FILES, ids=[f[2] for f in BAD_FILES])
def test_bad_files(suffix, data, cause):
    Path(f"bad.{suffix}").write_bytes(data.encode() if isinstance(data, str) else data)
    assert cause in refusal_of(f"bad.{suffix}")


def test_a_flaw_in_the_last_rank_stops_all():
    faces = [[[0, 1, 2, 0][: 3 + at % 2]] for at in range(4000)]
    data = ply("binary_little_endian", ("vertex", XYZ, CORNERS), ("face", FACE, faces))
    Path("bad.ply").write_bytes(data[:-1])
    assert "PLY face 3999: the file ends" in run_job("bad.ply", exit_code=2).stderr
