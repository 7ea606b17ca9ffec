"""XDMF as solvers write it. Where VTK's reader takes a form, it is the judge."""

import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from meshes import TET, generated
from tools import convert, load, meshpipe, refusal, run_job, run_paraview, warnings
from xdmf_text import (
    POINTS,
    QUADS,
    attribute,
    collection,
    document,
    element,
    function,
    geometry,
    include,
    inline,
    slab,
    spaced,
    stored,
    time,
    topology,
    uniform,
    vtk_sees,
)

X, Y, Z = POINTS.T
SERIES = 100.0 * np.arange(3)[:, None] + np.arange(16)


def axes():
    return [stored(name, values) for name, values in zip("xyz", POINTS.T, strict=True)]


def column(axis):
    """As PyLith writes it: the source is declared with the slab's shape."""
    return slab((0, axis), (1, 1), (16, 1), stored("xy", POINTS[:, :2], (16, 1)))


def field(values, **attributes):
    return uniform(attribute("f", values, **attributes))


def vector(values):
    return field(values, AttributeType="Vector")


AS_IN_VTK = {
    "joined points": lambda: uniform(
        points=geometry(
            function(
                "JOIN($0, $1, $2)",
                (16, 3),
                column(0),
                column(1),
                function("0*$0", (16, 1), column(0)),
            )
        )
    ),
    "joined field": lambda: vector(function("join($0 , $1,$2)", (16, 3), *axes())),
    "join of sums": lambda: vector(function("JOIN($0, $1, 0*$0)", (16, 3), *axes()[:2])),
    "join of a pair": lambda: vector(
        function("JOIN($0, $1)", (16, 3), stored("xy", POINTS[:, :2]), axes()[2])
    ),
    "arithmetic": lambda: field(function("($0 + 2.5 * $1) / $2 - 1", (16,), *axes())),
    "moved points": lambda: uniform(
        points=geometry(
            function("$0 + $1", (16, 3), stored("points", POINTS), stored("u", POINTS**2))
        )
    ),
    "ids from one": lambda: uniform(
        cells=topology(function("$0 - 1", (9, 4), stored("ids", QUADS + 1)), NumberOfElements=9)
    ),
    "end to end": lambda: uniform(
        points=geometry(
            function("JOIN($0 ; $1)", (16, 3), stored("a", POINTS[:5]), stored("b", POINTS[5:]))
        )
    ),
    "slab with a spare axis": lambda: field(
        slab((1, 0, 0), (1, 1, 1), (1, 16, 1), stored("series", SERIES, (3, 16, 1)))
    ),
    "strided slab": lambda: field(
        slab((1, 1), (2, 1), (16, 1), stored("wide", np.arange(99.0).reshape(33, 3), chunks=(4, 1)))
    ),
    "file for each step": lambda: vector(
        slab((7, 0, 0), (1, 1, 1), (1, 16, 3), stored("one", POINTS[None]))
    ),
    "coordinates": lambda: field(
        element(
            "DataItem",
            inline(np.c_[np.arange(16) % 3, np.arange(16)[::-1]]) + stored("series", SERIES),
            ItemType="Coordinates",
            Dimensions=16,
        )
    ),
    "order": lambda: uniform(
        cells=topology(
            stored("turned", QUADS[:, [1, 2, 0, 3]]), NumberOfElements=9, Order="2 0 1 3"
        )
    ),
    "padded cells": lambda: uniform(
        cells=topology(stored("padded", np.r_[QUADS, 0 * QUADS]), NumberOfElements=9)
    ),
    "padded stream": lambda: uniform(
        cells=topology(
            stored("stream", np.r_[np.c_[[5] * 9, QUADS].ravel(), [0] * 7]),
            "Mixed",
            NumberOfElements=9,
        )
    ),
    "soup": lambda: uniform(cells=topology("", NumberOfElements=4)),
    "particles": lambda: uniform(cells=topology("", "Polyvertex", Dimensions=16)),
    "old names": lambda: uniform().replace("DataItem", "DataStructure"),
}


@pytest.mark.parametrize("form", AS_IN_VTK)
def test_forms_are_read_as_vtk_reads_them(form):
    points, ids, fields = vtk_sees(document(AS_IN_VTK[form]()))
    convert("in.xmf")
    found_points, cells, found_fields, _ = load()
    np.testing.assert_array_equal(found_points, points)
    assert [vertex for _, cell in cells for vertex in cell] == ids
    assert found_fields.keys() == fields.keys()
    for name, values in fields.items():
        np.testing.assert_allclose(found_fields[name], values, rtol=1e-14)


BY_ARITHMETIC = {
    "scalar first": (lambda: function("1 - 2 / -$0", (16,), axes()[2]), 1 + 2 / Z),
    "roots": (
        lambda: function("SQRT($0 * $0 + $1 * $1) + abs($2 - 0.02)", (16,), *axes()),
        np.sqrt(X * X + Y * Y) + abs(Z - 0.02),
    ),
    "padded": (lambda: stored("long", np.arange(20.0), (16,)), np.arange(16)),
    "padded text": (lambda: inline(range(20), Dimensions=16), np.arange(16)),
    "constant column": (
        lambda: function("JOIN(0, 0, $0)", (16, 3), axes()[2]),
        POINTS * [0, 0, 1],
    ),
    "range": (lambda: function("$0[16:31]", (16,), stored("series", SERIES)), SERIES[1]),
    "indices": (
        lambda: function("$0[$1]", (16,), stored("long", np.arange(1e5)), inline(6000 * QUADS[:4])),
        6000 * QUADS[:4].ravel(),
    ),
    "large integers": (
        lambda: function("$0 * 2 + 1", (16,), stored("big", np.arange(16) + 2**60)),
        2 * (np.arange(16) + 2**60) + 1,
    ),
    "slab of a function": (
        lambda: slab((0, 1), (1, 1), (16, 1), function("JOIN($0, $1, $2)", (16, 3), *axes())),
        Y,
    ),
    "slab of a list": (
        lambda: slab((2, 0), (1, 1), (1, 16), stored("flat", SERIES.ravel(), (3, 16))),
        SERIES[2],
    ),
    "slab of a growing series": (
        lambda: slab((2, 0, 0), (1, 1, 1), (1, 16, 1), stored("series", SERIES, (9, 16, 1))),
        SERIES[2],
    ),
    "slab with too few axes": (
        lambda: slab((2, 0), (1, 1), (1, 16), stored("deep", SERIES[..., None], (3, 16))),
        SERIES[2],
    ),
}


@pytest.mark.parametrize("form", BY_ARITHMETIC)
def test_forms_that_vtk_lacks(form):
    make, expected = BY_ARITHMETIC[form]
    convert(document(field(make())))
    assert load()[2]["f"].tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(6))
def test_random_slabs_and_joins_of_large_arrays(seed):
    random, rows = np.random.default_rng(seed), 70001
    values = random.integers(-99, 99, (3, 2 * rows + 1, 5)).astype(["f4", ">i2", "f8"][seed % 3])
    layout = [{}, {"chunks": (1, 5000, 2), "compression": "gzip"}][seed % 2]
    step, first, stride, width = (random.integers(1, 3) for _ in range(4))
    source = stored("values", values, **layout)
    if seed == 4:
        values.tofile("values.raw")
        options = {"Format": "Binary", "NumberType": "Int", "Precision": 2, "Endian": "Big"}
        source = element("DataItem", "values.raw", Dimensions=spaced(values.shape), **options)
    part = slab((step, first, 1), (1, stride, 2), (1, rows, width), source)
    joined = function("JOIN($0, $1)", (rows, width + 1), part, stored("row", np.arange(rows)))
    points = geometry(stored("cloud", random.random((rows, 3))))
    cells = topology("", "Polyvertex", NodesPerElement=rows)
    convert(document(uniform(attribute("f", joined), cells=cells, points=points)))
    expected = values[step, first::stride, 1::2][:rows, :width]
    np.testing.assert_array_equal(load()[2]["f"], np.c_[expected, np.arange(rows)])
    assert load()[1] == [(2, list(range(rows)))]


def test_geometries_that_share_one_axis_stay_two():
    x, y, z = axes()
    lifted = geometry(x + y + stored("high", Z + 1), "X_Y_Z")
    convert(document(uniform(points=geometry(x + y + z, "X_Y_Z")), uniform(points=lifted)))
    np.testing.assert_array_equal(load()[0], np.r_[POINTS, POINTS + np.array([0, 0, 1])])


def test_a_symmetric_tensor_keeps_its_meaning():
    stress = np.arange(96.0).reshape(16, 6)
    source = document(field(stored("stress", stress), AttributeType="Tensor6"))
    whole = vtk_sees(source)[2]["f"]
    convert(source)
    np.testing.assert_array_equal(load()[2]["f"], whole[:, [0, 4, 8, 1, 5, 2]])
    stages = "{op = 'compact'}"
    convert(source, "out.xdmf", stages, run_checkpoint_seconds=0)
    np.testing.assert_array_equal(vtk_sees("out.xdmf")[2]["f"], whole)


def finite_element(name, unknowns, values, family, degree, kind="Scalar", cell="quadrilateral"):
    starts = unknowns.shape[1] * np.arange(len(unknowns) + 1)
    arrays = (unknowns.ravel(), values, starts, np.arange(len(unknowns)))
    items = "".join(stored(f"{name}{k}", array[:, None]) for k, array in enumerate(arrays))
    options = {"ElementFamily": family, "ElementDegree": degree, "ElementCell": cell}
    return attribute(
        name, items, "Other", ItemType="FiniteElementFunction", AttributeType=kind, **options
    )


@pytest.mark.parametrize("family", ["Q", "DQ"])
def test_linear_finite_element_functions_have_paraviews_values(family):
    random = np.random.default_rng(1)
    nodes = QUADS[:, [0, 1, 3, 2]] if family == "Q" else np.arange(36).reshape(9, 4)
    unknowns = random.permutation(72)[np.c_[nodes, nodes + 36]]
    source = document(
        uniform(finite_element("u", unknowns, random.random(72), family, 1, "Vector"))
    )
    (seen,) = run_paraview("paraview_xdmf.py", "read3", source)
    at_corners = np.frombuffer(seen["point", "u"][2]).reshape(-1, 3)[:, :2]
    convert(source)
    _, _, on_points, on_cells = load()
    found = on_points["u"][QUADS] if family == "Q" else on_cells["u"]
    np.testing.assert_array_equal(found.reshape(36, 2), at_corners)
    assert len(warnings()) == (family == "DQ")


def test_finite_element_functions_on_shuffled_tets():
    mesh, random = generated("tets", 3000, "--shuffle"), np.random.default_rng(2)
    tets, place = mesh.of(TET), random.permutation(len(mesh.points))
    values, order = mesh.points[np.argsort(place), 0], random.permutation(len(tets))
    functions = (
        finite_element("x", place[tets], values, "CG", 1),
        finite_element("row", order[:, None], np.argsort(order) / 2, "DG", 0),
        finite_element("curved", place[tets], values, "CG", 2),
    )
    cells, points = topology(stored("t", tets), "Tetrahedron"), geometry(stored("p", mesh.points))
    convert(document(uniform(*functions, cells=cells, points=points)))
    np.testing.assert_equal(
        load()[2:], ({"x": mesh.points[:, 0]}, {"row": np.arange(len(tets)) / 2})
    )
    assert "degree 2" in warnings()[0]
    torn = finite_element("torn", np.roll(place[tets], 1, 0), values, "CG", 1)
    assert "disagree" in refusal(document(uniform(torn, cells=cells, points=points)))


def step_file(step, path, folder=""):
    values = stored("f", SERIES[step], file=f"h5/{step}.h5", named=f"{folder}h5/{step}.h5")
    cells = topology(stored("quads", QUADS, named=f"{folder}data.h5"))
    points = geometry(stored("points", POINTS, named=f"{folder}data.h5"))
    return document(
        uniform(time(step / 2), attribute("f", values), cells=cells, points=points), path=path
    )


@pytest.mark.parametrize("folder", ["", "../"])
@pytest.mark.parametrize("pointer", ["//Xdmf/Domain/Grid", None])
def test_a_series_of_included_files(folder, pointer):
    steps = [step_file(step, f"x m f/{step}.xmf", folder).replace(" ", "%20") for step in range(3)]
    source = document(collection("Temporal", *(include(path, pointer) for path in steps)))
    convert(source, input_time=0.4)
    assert load()[2]["f"].tolist() == SERIES[1].tolist()
    Path("x m f/1.xmf").write_text("<Xdmf>\n\n<Domain><Grid/></Domain></Xdmf>")
    assert "x m f/1.xmf:3: Grid: it needs a Topology" in refusal(source, input_step=1)
    Path("x m f/1.xmf").unlink()
    assert "1.xmf: cannot read" in refusal(source)


def test_includes_nest_and_references_reach_into_them():
    Path("deep").mkdir()
    Path("deep/x.txt").write_text(spaced(X))
    Path("deep/f.xml").write_text(
        attribute("f", element("DataItem", include("x.txt", parse="text"), Dimensions=16))
    )
    document(uniform(include("f.xml"), Name="mesh"), path="deep/mesh.xmf")
    shared = element("Geometry", Reference="/Xdmf/Domain/Grid[@Name='mesh']/Geometry")
    absent = include("absent.xml", inner=element("xi:fallback", attribute("g", inline(Y))))
    convert(document(include("deep/mesh.xmf", "//Grid"), uniform(absent, points=shared)))
    np.testing.assert_equal(load()[::2], (POINTS, {"f": X, "g": Y}))


def test_a_part_that_an_included_file_lacks_is_missed():
    document(uniform(), include("gone.xmf"), path="parts.xmf")
    assert "gone.xmf: cannot read" in refusal(document(include("parts.xmf", "//Grid")))


@pytest.mark.parametrize("quote", "'\"")
def test_parts_that_refer_to_their_data_by_name(quote):
    def named(name, below=""):
        path = f"//Domain/*[@Name={quote}{name}{quote}]{below}"
        return element("DataItem", path, Reference="XML")

    items = [inline(POINTS + k, Name=f"p{k}") for k in range(3)]
    holders = [element("Information", inline(X + k), Name=f"f{k % 2}") for k in range(3)]
    parts = [
        uniform(attribute("f", named(f"f{k % 2}", "/DataItem")), points=geometry(named(f"p{k}")))
        for k in range(3)
    ]
    convert(document(*items, *holders, *parts))
    points, _, fields, _ = load()
    np.testing.assert_array_equal(points, np.r_[POINTS, POINTS + 1, POINTS + 2])
    np.testing.assert_array_equal(fields["f"], np.r_[X, X + 1, X])
    assert "selects no element" in refusal(document(*items, uniform(points=geometry(named("p3")))))


def test_includes_are_local_and_bounded():
    assert "URL" in refusal(document(include("http://localhost/mesh.xmf")))
    document(include("in.xmf"), path="other.xmf")
    assert "loop" in refusal(document(include("other.xmf")))
    for level in range(20):
        document(include(f"chain{level + 1}.xmf", "//Grid"), path=f"chain{level}.xmf")
    document(uniform(), path="chain20.xmf")
    assert "16 deep" in refusal("chain0.xmf")
    meshpipe("info", "chain5.xmf")
    Path("bomb8.xml").write_text(element("Grid", element("Information", "x" * 10000)))
    for level in range(8):
        Path(f"bomb{level}.xml").write_text(element("Grid", include(f"bomb{level + 1}.xml") * 10))
    assert "256 MiB" in refusal(document(include("bomb0.xml")))


@pytest.mark.parametrize(
    ("named", "file"),
    [
        ("/gone/run/data.h5", "data.h5"),
        ("/gone/run/h5/data.h5", "h5/data.h5"),
        ("C:\\runs\\h5\\data.h5", "h5/data.h5"),
        ("C:/runs/data.h5", "data.h5"),
        ("results/data.h5", "data.h5"),
    ],
)
def test_a_pair_that_was_moved(named, file):
    cells = topology(stored("quads", QUADS, file=f"new/{file}", named=named))
    points = geometry(stored("points", POINTS, file=f"new/{file}", named=named))
    convert(document(uniform(cells=cells, points=points), path="new/in.xmf"))
    np.testing.assert_array_equal(load()[0], POINTS)
    (warning,) = warnings()
    assert f"new/{file} is read in its place" in warning


def test_a_missing_part_is_not_taken_for_a_moved_one():
    parts = [geometry(stored("points", POINTS + k, file=f"rank{k}/data.h5")) for k in range(2)]
    source = document(uniform(), *(uniform(points=part) for part in parts))
    shutil.rmtree("rank1")
    assert "rank1/data.h5: cannot read" in refusal(source)


BROKEN = {
    "no file": (lambda: element("DataItem", "gone.h5:/f", Format="HDF"), "gone.h5"),
    "rows": (lambda: stored("short", X[:7]), "7 rows"),
    "declared rows": (lambda: stored("short", X[:8], (16,)), 'Dimensions is "16"'),
    "function": (lambda: function("WHERE($0 > 1)", (16,), axes()[0]), "function WHERE"),
    "syntax": (lambda: function("($0 + 1", (16,), axes()[0]), "needs a )"),
    "argument": (lambda: function("$1", (16,), axes()[0]), "DataItem that it lacks"),
    "sizes": (lambda: function("$0 + $1", (16,), axes()[0], inline([1, 2])), "16 and 2 values"),
    "overflow": (lambda: function("$0 * $0", (16,), stored("big", [2**40] * 16)), "64 bits"),
    "slab": (lambda: slab((3, 0), (1, 1), (1, 16), stored("series", SERIES)), "does not fit"),
    "unwritten step": (
        lambda: slab((1, 0), (1, 1), (1, 16), stored("first", SERIES[:1], (2, 16))),
        "does not fit",
    ),
    "reference": (lambda: element("DataItem", Reference="/nothing"), "selects no element"),
    "include": (lambda: include("gone.xml"), "gone.xml"),
    "zlib": (
        lambda: element("DataItem", "data.h5", Format="Binary", Compression="Zlib", Dimensions=16),
        "Compression Zlib",
    ),
    "columns": (lambda: inline(POINTS, Major="Column"), "column-major"),
    "tree": (lambda: element("DataItem", ItemType="Tree"), "ItemType Tree"),
}


@pytest.mark.parametrize("flaw", BROKEN)
def test_a_flawed_field_stops_only_a_job_that_wants_it(flaw):
    make, words = BROKEN[flaw]
    source = document(uniform(attribute("bad", make()), attribute("good", inline(X))))
    assert words in refusal(source)
    assert words in refusal(source, input_fields="bad")
    assert run_job(source, input_fields="good").stderr == ""
    np.testing.assert_equal(load()[2], {"good": X})


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (lambda: topology(NumberOfElements=10), "declares 10 cells"),
        (lambda: topology("", NumberOfElements=5), "declares 5 cells"),
        (lambda: topology(stored("s", [5, 0, 1, 5, 4]), "Mixed", NumberOfElements=2), "declares 2"),
        (lambda: topology(Order="0 1 1 2"), "each corner"),
        (lambda: topology(Order="1 2 3 4"), "each corner"),
        (lambda: topology(BaseOffset="0.5"), "whole number"),
        (lambda: topology(inline(QUADS.ravel()), "Triangle", NodesPerElement=6), "Triangle has 3"),
        (lambda: topology("", "2DSMesh", Dimensions="4 4"), "structured grid"),
        (lambda: topology("", "3DCoRectMesh", Dimensions="4 2 2"), "structured grid"),
    ],
    ids=range(9),
)
def test_a_topology_is_obeyed_or_refused(cells, words):
    assert words in refusal(document(uniform(cells=cells())))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_long_text_with_windows_line_ends(encoding):
    points = np.random.default_rng(4).random((200000, 3))
    text = "\n".join(spaced(point) for point in points)
    assert len(text) > 10**7
    cloud = uniform(cells=topology("", "Polyvertex"), points=geometry(element("DataItem", text)))
    path = Path(document(cloud))
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    run_job(path, ranks=1)
    with h5py.File("out.hdf") as file:
        np.testing.assert_array_equal(file["VTKHDF/Points"], points)


@pytest.mark.parametrize("layout", [{}, {"compression": "gzip"}])
def test_more_part_files_than_descriptors(layout):
    parts = [
        uniform(
            attribute("f", stored("f", X + k, file=f"{k}.h5", **layout)),
            cells=topology(stored("quads", QUADS, file=f"{k}.h5", **layout)),
            points=geometry(stored("points", POINTS + 2 * k, file=f"{k}.h5", **layout)),
        )
        for k in range(300)
    ]
    Path("job.toml").write_text(
        f"input.path = '{document(collection('Spatial', *parts))}'\noutput.path = 'out.hdf'"
    )
    subprocess.run("ulimit -n 128; meshpipe job.toml", shell=True, check=True)
    points, _, fields, _ = load()
    np.testing.assert_array_equal(points, np.concatenate([POINTS + 2 * k for k in range(300)]))
    np.testing.assert_array_equal(fields["f"], np.concatenate([X + k for k in range(300)]))
