"""CGNS files, judged by VTK's reader and by cgnscheck."""

import json
from pathlib import Path

import cgns_files as cgns
import h5py
import numpy as np
import pytest
from cgns_files import MIXED, NFACE, NGON, at, base, listed, node, section, span, write_cgns
from meshes import HEX, LINE, POLYGON, QUAD, TET, TRIANGLE, Mesh
from models import info, lattice, members, sides_of, signed_volumes, simplices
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
    sizes_of,
    store_with_sets,
    write_on_any_ranks,
    write_tagged_box,
)
from tools import meshpipe, run_job, warnings

FACES = {
    10: [[0, 2, 1], [0, 1, 3], [1, 2, 3], [2, 0, 3]],
    12: [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7]],
    13: [[0, 2, 1], [3, 4, 5], [0, 1, 4, 3], [1, 2, 5, 4], [2, 0, 3, 5]],
    14: [[0, 3, 2, 1], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
}


def block(*sizes):
    """A structured zone's points, a unit apart."""
    return np.stack(np.indices(sizes[::-1], float)[::-1], -1)


def types_of_sets(path="back.hdf"):
    with h5py.File(path) as file:
        arrays = [*file["VTKHDF/CellData"].values(), *file["VTKHDF/PointData"].values()]
        notes = [
            json.loads(one.attrs["meshpipe_set"]) for one in arrays if "meshpipe_set" in one.attrs
        ]
    return {note["name"]: note["type"] for note in notes if "type" in note}


@pytest.mark.parametrize(
    "kinds", [[3, 21], [5, 9, 22, 23, 28], [10, 12, 13, 14, 24, 25, 26, 29, 32]]
)
def test_vtk_finds_each_node_where_it_was(kinds):
    mesh = side_by_side(kinds, [4, 0, 0])
    run_job(mesh.store(), "out.cgns", ranks=1)
    assert shapes_in(cgns.vtk_parts("out.cgns")["Internal"]) == shapes_of(mesh)
    cgns.assert_checked("out.cgns")


@pytest.mark.parametrize("offsets", [False, True])
def test_fixed_and_mixed_sections_have_the_same_node_order(offsets):
    mesh = side_by_side([*LINEAR.values(), *QUADRATIC.values()], [4, 0, 0])
    run_job(mesh.store(), "out.cgns", ranks=1)
    assert shapes_of(read_back("out.cgns")) == shapes_of(mesh)
    with h5py.File("out.cgns") as file:
        groups = [one for name, one in file["Base/Zone"].items() if name.startswith("Elements")]
        lists = [[one[" data"][0], *one["ElementConnectivity/ data"]] for one in groups]
    zone = cgns.unstructured(mesh.points, 10, section("all", MIXED, 1, lists, offsets))
    assert shapes_of(read_back(write_cgns(base(zone)))) == shapes_of(mesh)


@pytest.mark.parametrize("dimension", [2, 3])
def test_sets_and_fields_survive(dimension):
    source = write_tagged_box(dimension)
    write_on_any_ranks(source, "out.cgns")
    assert not warnings("out.cgns")
    assert sets_of("out.cgns", ranks=3) == sets_of(source)
    before, after = read_back(source), read_back("out.cgns")
    assert shapes_of(after) == shapes_of(before)
    for name, values in before.on_points.items():
        assert np.array_equal(after.on_points[name], values)
    order = [after.cells.index(cell) for cell in before.cells]
    for name, values in before.on_cells.items():
        assert np.array_equal(after.on_cells[name][order], values, equal_nan=True)

    parts = cgns.vtk_parts("out.cgns")
    measures = {"Internal": 1, "inlet": 1, "outlet": 1, "ends": 2, "interface": 1}
    assert {name: size_and_measure(part)[1] for name, part in parts.items()} == pytest.approx(
        measures
    )
    assert np.array_equal(parts["Internal"].point_data["heat"], before.on_points["heat"])
    cgns.assert_checked("out.cgns")


def test_what_cgns_has_no_node_for_comes_back():
    points, boxes = lattice(3, 1)
    cells = [(HEX, boxes[0].tolist())] + [(QUAD, boxes[0][ring].tolist()) for ring in FACES[12][:4]]
    on_points = {
        "colour": np.arange(24, dtype="u1").reshape(8, 3),
        "GlobalNodeId": np.arange(8) * 7 + 3,
    }
    on_cells = {"stress": np.arange(45, dtype="f4").reshape(5, 9)}
    long = "a name/of far more than thirty-two bytes"
    sets = [
        ("", "block", 5, [1, 0, 0, 0, 0], "HEX8"),
        ("skin", "block", 6, [0, 0, 0, 0, 1]),
        (long, "facets", 1, [0, 1, 0, 1, 0], "BCWall"),
        (" data", "facets", None, [0, 2, 3, 0, 1], "no such type"),
        ("Zone", "nodes", 1, points[:, 0] == 0, "BCDirichlet"),
        ("none", "nodes", 2, points[:, 0] == 2),
    ]
    source = store_with_sets(Mesh(points, cells, on_points, on_cells), sets)
    with h5py.File(source, "r+") as file:
        file["VTKHDF/PointData/GlobalNodeId"].attrs["Attribute"] = np.bytes_("GlobalIds")
    run_job(source, "out.cgns", ranks=3)
    said = "\n".join(warnings("out.cgns"))
    assert 'is called "a name_of far more than thirty-t"' in said
    assert "empty sets: none" in said
    before, types = read_back(source), types_of_sets()
    after = read_back("out.cgns")
    assert types_of_sets() == types
    assert sets_of("out.cgns") == {k: v for k, v in sets_of(source).items() if k != "none"}
    order = [after.cells.index(cell) for cell in before.cells]
    for name, values in before.on_cells.items():
        assert np.array_equal(after.on_cells[name][order], values)
    for name, values in on_points.items():
        assert after.on_points[name].dtype == values.dtype
        assert np.array_equal(after.on_points[name], values)
    with h5py.File("back.hdf") as file:
        assert file["VTKHDF/PointData/GlobalNodeId"].attrs["Attribute"] == b"GlobalIds"
    cgns.assert_checked("out.cgns")


def test_polygons_are_read_but_not_written():
    points = np.array([[0, 0], [1, 0], [2, 1], [1, 2], [0, 1], [2, 0]], float)
    faces = section("faces", NGON, 1, [[1, 2, 3, 4, 5], [2, 6, 3]], offsets=True)
    write_cgns(base(cgns.unstructured(points, 2, faces), dimensions=(2, 2)))
    assert read_back("in.cgns").cells == [(POLYGON, [0, 1, 2, 3, 4]), (TRIANGLE, [1, 5, 2])]
    assert "cannot hold" in run_job("in.cgns", "out.cgns", ranks=1, exit_code=2).stderr
    assert not Path("out.cgns").exists()


def write_mixed_box(n=8):
    """Hexes and tets in one section without offsets, which is numbered after the faces."""
    points, boxes = lattice(3, n)
    tets = simplices(boxes[1::2])
    cells = [(HEX, ids) for ids in boxes[::2].tolist()] + [(TET, ids) for ids in tets.tolist()]
    cells = [cells[place] for place in np.random.default_rng(1).permutation(len(cells))]
    faces = sides_of(tets[:3]) + 1
    zone = cgns.unstructured(
        points.astype("f4"),
        len(cells),
        section("body", MIXED, 13, [[cgns.CODES[kind], *np.add(ids, 1)] for kind, ids in cells]),
        section("shells", 5, 1, faces[:9]),
        section("loose", 5, 10, faces[9:]),
        cgns.of_family("air"),
        cgns.conditions(
            wall=("BCWall", span(1, 4), at("FaceCenter")),
            inlet=("FamilySpecified", listed([7, 5]), at("FaceCenter"), cgns.of_family("in")),
            old=("FamilySpecified", listed([6, 8, 9], "ElementList"), cgns.of_family("lost")),
            pins=("Null", listed([1, 2])),
        ),
        cgns.solution("flow", at("CellCenter"), Density=np.arange(len(cells), dtype="f8")),
        cgns.solution("fluxes", at("FaceCenter"), Flux=np.zeros(12)),
    )
    return write_cgns(base(zone, cgns.family("in", "BCInflow"))), cells


def test_conditions_and_sections_become_sets():
    path, cells = write_mixed_box()
    mesh = read_back(path, ranks=3)
    assert mesh.cells[12:] == cells
    assert np.array_equal(mesh.on_cells["Density"][12:], np.arange(len(cells)))
    assert np.flatnonzero(mesh.on_cells["inlet"]).tolist() == [4, 6]
    assert types_of_sets() == {"wall": "BCWall", "inlet": "BCInflow", "in": "BCInflow"}
    assert "fluxes is left out" in warnings("back.hdf")[0]
    facets = {"wall": 4, "inlet": 2, "in": 2, "old": 3, "lost": 3, "loose": 3}
    assert sizes_of(path) == {
        "body": ("block", len(cells)),
        "air": ("cells", len(cells)),
        "pins": ("nodes", 2),
    } | {name: ("facets", size) for name, size in facets.items()}


def test_adf_holds_the_same_mesh():
    path, _ = write_mixed_box()
    cgns.run_tool("cgnsconvert", "-a", path, "adf.cgns")
    run_job(path, "one.hdf", ranks=1)
    run_job("adf.cgns", "other.hdf", ranks=3)
    assert Path("one.hdf").read_bytes() == Path("other.hdf").read_bytes()
    whole = Path("adf.cgns").read_bytes()
    Path("adf.cgns").write_bytes(whole[: len(whole) // 2])
    assert "damaged or incomplete" in refusal_of("adf.cgns")


@pytest.mark.parametrize("offsets", [False, True])
def test_standard_shapes_are_found_among_polyhedra(offsets):
    mesh, random = side_by_side([*FACES] * 300, [4, 0, 0]), np.random.default_rng(2)
    rings = [np.add(ids, 1)[ring] for kind, ids in mesh.cells for ring in FACES[kind]]
    signs, numbers = random.choice([-1, 1], len(rings)), random.permutation(len(rings)) + 1
    faces = [np.roll(rings[face][:: signs[face]], face) for face in np.argsort(numbers)]
    ends = np.cumsum([len(FACES[kind]) for kind, _ in mesh.cells])
    cells = [random.permutation(one) for one in np.split(signs * numbers, ends[:-1])]
    zone = cgns.unstructured(
        mesh.points,
        len(cells),
        section("cells", NFACE, len(faces) + 1, cells, offsets),
        section("some", NGON, 1, faces[:1000], offsets),
        section("more", NGON, 1001, faces[1000:], offsets),
        cgns.conditions(
            one=("BCWall", listed(numbers[:6]), at("FaceCenter")),
            other=("BCWall", listed(numbers[4:10]), at("FaceCenter")),
        ),
    )
    back = read_back(write_cgns(base(zone)), ranks=3 if offsets else 1)
    assert len(back.cells) == len(cells) + 10
    assert [sorted(ids) for ids in members(back, "other")] == [sorted(r - 1) for r in rings[4:10]]

    def outward_rings(kind, ids):
        turned = (np.array(ids)[ring] for ring in FACES[kind])
        return kind, sorted(np.roll(ring, -ring.argmin()).tolist() for ring in turned)

    for found, given in zip(back.cells, mesh.cells, strict=False):
        assert outward_rings(*found) == outward_rings(*given)


def test_structured_faces_look_outwards():
    sizes = np.array([4, 3, 5])
    sides = {}
    for axis, step in enumerate(np.eye(3, dtype=int)):
        sides[f"low{axis}"] = "BCWall", span([1, 1, 1], np.where(step, 1, sizes))
        sides[f"high{axis}"] = "BCWall", span(sizes, np.where(step, sizes, 1)), at("FaceCenter")
    more = {
        "patch": ("BCInflow", span([1, 1, 1], [1, 1, 2]), at("IFaceCenter")),
        "edge": ("BCGeneral", span([1, 1, 1], [4, 1, 1])),
        "tips": ("BCGeneral", listed([[4, 3, 5], [2, 1, 1]])),
        "core": ("BCGeneral", span([2, 1, 1], [3, 2, 1]), at("CellCenter")),
    }
    rinded = np.pad(np.arange(24.0).reshape(4, 2, 3), [(0, 0), (1, 2), (1, 1)], constant_values=-1)
    rind = node("Rind", "Rind_t", [1, 1, 1, 2, 0, 0])
    flow = cgns.solution("flow", at("CellCenter"), rind, rank=rinded)
    zone = cgns.structured(block(*sizes), cgns.conditions(**sides, **more), flow)
    mesh = read_back(write_cgns(base(zone)), ranks=3)
    assert np.allclose(signed_volumes(mesh.points, simplices(mesh.of(HEX))), 1)
    assert np.array_equal(mesh.on_cells["rank"][:24], np.arange(24))
    assert len(mesh.of(QUAD)) == 52
    for name in sides:
        a, b, _, d = mesh.points[members(mesh, name)].transpose(1, 0, 2)
        assert (
            np.cross(b - a, d - a) == np.eye(3)[int(name[-1])] * (1 if "high" in name else -1)
        ).all()
    assert [mesh.on_cells["patch"].astype(bool).sum(), mesh.on_points["edge"].sum()] == [2, 4]
    assert np.flatnonzero(mesh.on_points["tips"]).tolist() == [1, 59]
    assert np.flatnonzero(mesh.on_cells["core"]).tolist() == [1, 2, 4, 5]


def one_to_one(name, donor, own, theirs, transform, *more):
    ranges = span(*own), span(*theirs, "PointRangeDonor")
    turn = node("Transform", '"int[IndexDimension]"', transform)
    return node(name, "GridConnectivity1to1_t", donor, *ranges, turn, *more)


def test_zones_are_joined_only_where_the_file_says():
    left = block(3, 4)
    turned = (block(4, 3) * [-1, 1])[..., ::-1] + [2, 3]
    periodic = node("how", "GridConnectivityProperty_t", None, node("Periodic", "Periodic_t"))
    far_side = [1, 1], [1, 4]
    links = cgns.connections(
        one_to_one("seam", "Base/turned", ([3, 1], [3, 4]), ([4, 1], [1, 1]), [2, -1]),
        one_to_one("said", "turned", far_side, ([4, 3], [1, 3]), [2, -1], periodic),
        one_to_one("unsaid", "turned", far_side, ([4, 3], [1, 3]), [2, -1]),
    )
    pairs = node(
        "pairs",
        "GridConnectivity_t",
        "left",
        node("type", "GridConnectivityType_t", "Abutting1to1"),
        listed([1, 2]),
        listed([[1, 4], [2, 4]], "PointListDonor"),
    )
    roof = np.array([[0, 3], [1, 3], [0, 4.0]])
    zones = [
        cgns.structured(
            left, links, cgns.conditions(floor=("BCWall", span([1, 1], [3, 1]))), name="left"
        ),
        cgns.structured(
            turned, cgns.conditions(floor=("BCWall", span([4, 1], [4, 3]))), name="turned"
        ),
        cgns.unstructured(
            roof, 1, section("t", 5, 1, [[1, 2, 3]]), cgns.connections(pairs), name="roof"
        ),
        cgns.structured(block(2, 2) - [1, 0], name="touching"),
        cgns.unstructured(np.zeros((0, 2)), 0, name="empty"),
    ]
    mesh = read_back(write_cgns(base(*zones, dimensions=(2, 2))), ranks=3)
    assert len(mesh.points) == 20 + 1 + 4
    assert (np.diff(mesh.points[mesh.of(LINE)], axis=1) == [1, 0, 0]).all()
    assert ["periodic" in warnings("back.hdf")[0], "lie apart" in warnings("back.hdf")[1]] == [1, 1]
    blocks = {"left": 6, "turned": 6, "roof": 1, "touching": 1}
    assert sizes_of("in.cgns") == {"floor": ("facets", 4)} | {
        k: ("block", v) for k, v in blocks.items()
    }
    assert info("in.cgns", "--set", "input.grid=turned")["points"] == 12


def test_abutting_zones_are_joined_by_position():
    abutting = node("a", "GridConnectivity_t", "b", node("t", "GridConnectivityType_t", "Abutting"))
    other = cgns.structured(block(2, 2, 2) + np.eye(3)[0], name="b")
    write_cgns(base(cgns.structured(block(2, 2, 2), cgns.connections(abutting)), other))
    assert len(read_back("in.cgns").points) == 12
    write_cgns(base(cgns.structured(block(2, 2, 2)), other))
    assert len(read_back("in.cgns").points) == 16
    assert "weld" in warnings("back.hdf")[0]


def pointers(name, targets):
    text = "".join(target.ljust(32) for target in targets)
    return cgns.array(name, np.frombuffer(text.encode(), "i1").reshape(-1, 32))


def test_a_step_has_its_own_solutions_and_grid():
    points, steps = block(2, 2, 2), range(11)
    children = [cgns.solution(f"c{9 - s}", at("CellCenter"), p=np.full(1, s, "f8")) for s in steps]
    children += [cgns.solution(f"v{s}", u=np.full(8, s, "f8")) for s in steps[::-1]]
    children += [cgns.grid(points * 2, name="moved")]
    chosen = [
        pointers("FlowSolutionPointers", [f"c{9 - s}" for s in steps]),
        pointers("GridCoordinatesPointers", ["GridCoordinates"] * 10 + ["moved"]),
    ]
    zone = cgns.structured(points, *children, node("steps", "ZoneIterativeData_t", None, *chosen))
    times = node("times", "BaseIterativeData_t", [11], cgns.array("TimeValues", np.arange(11) / 4))
    path = write_cgns(base(zone, times))
    for settings, step in (({}, 10), ({"input_time": 0.55}, 2)):
        mesh = read_back(path, **settings)
        assert (mesh.on_cells["p"][0], mesh.on_points["u"][0]) == (step, step)
        assert mesh.points.max() == 1 + (step == 10)
    run_job(path, "out.cgns", ranks=1, input_step=3)
    assert info("out.cgns")["times"] == [0.75]
    cell = cgns.vtk_parts("out.cgns")["Internal"]
    assert (cell.cell_data["p"][0], cell.point_data["u"][0]) == (3, 3)
    cgns.assert_checked("out.cgns")


def test_links_are_followed_and_other_bases_named():
    write_cgns(base(cgns.structured(block(3, 2, 2))), path="grid.cgns")
    flat = base(cgns.structured(block(2, 2)), name="flat", dimensions=(2, 2))
    with h5py.File(write_cgns(flat, base(cgns.structured(0 * block(3, 2, 2)))), "r+") as file:
        del file["Base/Zone/GridCoordinates"]
        link = file.create_group("Base/Zone/GridCoordinates")
        cgns.describe_group(link, "GridCoordinates", "", "LK")
        link[" link"] = h5py.ExternalLink("grid.cgns", "/Base/Zone/GridCoordinates")
    assert read_back("in.cgns").points.max() == 2
    assert "/flat is left out" in warnings("back.hdf")[0]
    meshpipe("convert", "in.cgns", "grid.cgns", exit_code=2)
    Path("grid.cgns").unlink()
    assert "links to another file" in refusal_of("in.cgns")


TETRA = section("cells", 10, 1, [[1, 2, 3, 4]])
SIDES = section("faces", NGON, 1, np.add(FACES[10], 1))
HUGE = np.array([1, 1 << 40])
BAD_ZONES = {
    "vertex id 9": [section("cells", 10, 1, [[1, 2, 3, 9]])],
    "vertex id 0": [section("cells", MIXED, 1, [[10, 0, 1, 2, 3]])],
    "element type 30": [section("cells", 30, 1, [[1] * 20])],
    "element 2: the element type 99": [section("cells", MIXED, 1, [[5, 1, 2, 3], [99, 1]])],
    "element 1 has a length of 4": [section("cells", MIXED, 1, [[10, 1, 2, 3]])],
    "element 1 has a length of 3": [section("cells", MIXED, 1, [[10, 1, 2, 3]], offsets=True)],
    "ElementRange has 1099511627776": [
        node("cells", "Elements_t", [MIXED, 0], node("ElementRange", "", HUGE), TETRA[3][1])
    ],
    "ElementRange is missing": [node("cells", "Elements_t", [10, 0])],
    "overlaps": [TETRA, section("faces", 5, 1, [[1, 2, 3]])],
    "other polyhedra are not read": [SIDES, section("cells", NFACE, 5, [[1, 2, 3, 3]])],
    "lists 7, and no NGON_n": [SIDES, section("cells", NFACE, 5, [[1, 2, 3, -7]])],
    "lists the element 3": [TETRA, cgns.conditions(a=("BCWall", listed([1, 3], "ElementList")))],
    "runs from 1 to 99": [TETRA, cgns.conditions(a=("BCWall", span(1, 99), at("FaceCenter")))],
    "the index 5": [TETRA, cgns.conditions(a=("BCWall", listed([5])))],
    "flow/p: it has 3 values": [TETRA, cgns.solution("flow", p=np.zeros(3))],
}


@pytest.mark.parametrize("cause", BAD_ZONES)
def test_a_bad_zone_is_refused(cause):
    path = write_cgns(base(cgns.unstructured(reference_cell(TET).points, 1, *BAD_ZONES[cause])))
    message = refusal_of(path)
    assert "in.cgns: /Base/Zone/" in message
    assert cause in message


def test_a_zone_cannot_claim_more_than_it_has():
    name, label, _, children = cgns.structured(block(2, 2, 2))
    write_cgns(base((name, label, np.full((3, 3), 100000), children)))
    assert "CoordinateX: it has 8 values" in refusal_of("in.cgns")
    write_cgns(base(cgns.unstructured(np.eye(3), 1)))
    assert "1 cells, and has no section" in refusal_of("in.cgns")
    assert "has no zone" in refusal_of(write_cgns(base()))
