"""Small meshes of every cell type, with the same bits on any machine.

They come from integer hashes and from + - * / on Python's floats, which IEEE 754 fixes. Random
generators and libm's functions may change between versions. A change here changes checksums.toml.
"""

import itertools
import zlib

import h5py
import numpy as np

VERTEX, POLYVERTEX, LINE, POLYLINE, TRIANGLE, POLYGON, QUAD, TET, HEX, WEDGE, PYRAMID = (
    1, 2, 3, 4, 5, 7, 9, 10, 12, 13, 14,
)  # fmt: skip
# Each quadratic and Lagrange type's number of nodes.
HIGHER_ORDER = {
    21: 3, 22: 6, 23: 8, 24: 10, 25: 20, 26: 15, 27: 13, 28: 9, 29: 27, 30: 6, 31: 12, 32: 18,
    33: 24, 34: 7, 35: 4, 37: 19, 68: 4, 69: 10, 70: 16, 71: 20, 72: 27, 73: 18, 74: 14,
}  # fmt: skip
MIRRORS = {
    TET: [1, 0, 2, 3],
    HEX: [4, 5, 6, 7, 0, 1, 2, 3],
    WEDGE: [3, 4, 5, 0, 1, 2],
    PYRAMID: [2, 1, 0, 3, 4],
}
CUBE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]
# The ways to cut a cube, by its corners. 8 is its centre.
SIDE_PYRAMIDS = [(PYRAMID, ids) for ids in ("04518", "15628", "26738", "37408")]
CUTS = {
    "tets": [(TET, ids) for ids in ("0126", "0236", "0376", "0746", "0456", "0516")],
    "hexes": [(HEX, "01234567")],
    "wedges": [(WEDGE, "012456"), (WEDGE, "023467")],
    "pyramids": [*SIDE_PYRAMIDS, (PYRAMID, "01238"), (PYRAMID, "47658")],
    "capped": [*SIDE_PYRAMIDS, *((TET, ids) for ids in ("0128", "0238", "4658", "4768"))],
}


def hashed(*keys):
    # A CRC alone is linear, which would show as patterns.
    return (zlib.crc32(repr(keys).encode()) * 0x9E3779B97F4A7C15 % 2**64) >> 32


def noise(*keys):
    """From -1 to 1, and with all of a double's digits, so that a change of rounding shows."""
    return (hashed(*keys) % 2001 - 1000) / 1000


def wire(shape, seed):
    """Three rough strands."""
    side = 13
    places = itertools.product(range(3), range(side))
    points = [
        [
            (at + noise(seed, row, i, axis) / 3) / (side - 1)
            for axis, at in enumerate((i, 4 * row, 0))
        ]
        for row, i in places
    ]
    kind, size, step = {
        "vertices": (VERTEX, 1, 1),
        "polyvertices": (POLYVERTEX, 3, 2),
        "lines": (LINE, 2, 1),
        "polylines": (POLYLINE, 4, 3),
    }[shape]
    firsts = [row * side + i for row in range(3) for i in range(0, side - size + 1, step)]
    return points, [(kind, list(range(first, first + size))) for first in firsts]


def sheet(shape, seed, words):
    """A rough roof over the unit square, whose ridge is a crease. A polygon covers two squares."""
    n = 150 if "large" in words else 12
    roughness = 0.8 if "tangled" in words else 0.3
    points, cells = [], []
    for j, i in itertools.product(range(n + 1), repeat=2):
        x = (i + roughness * noise(seed, i, j, 0) * (i not in (0, n // 2, n))) / n
        y = (j + roughness * noise(seed, i, j, 1) * (0 < j < n)) / n
        z = min(x, 1 - x) + y * (1 - y) / 3 + noise(seed, i, j, 2) / (12 * n)
        points.append([x, y, 0.0 if "planar" in words else z])
    for j, i in itertools.product(range(n), range(0, n, 2)):
        low, high = j * (n + 1) + i, (j + 1) * (n + 1) + i
        quads = [[low + k, low + k + 1, high + k + 1, high + k] for k in range(2)]
        cut = ("triangles", "quads", "polygons")[hashed(i, j) % 3] if shape == "faces" else shape
        if cut == "polygons":
            cells.append((POLYGON, [low, low + 1, low + 2, high + 2, high + 1, high]))
        elif cut == "quads":
            cells += [(QUAD, quad) for quad in quads]
        else:
            for quad in quads:
                a, b, c, d = quad if hashed(quad[0]) % 2 else [*quad[1:], quad[0]]
                cells += [(TRIANGLE, [a, b, c]), (TRIANGLE, [a, c, d])]
    if "marked" in words:
        cells += marks([3 * (n + 1) + i for i in range(1, n)])
    return points, cells


def box(shape, seed, words):
    """The unit cube, with flat walls. `solids` has a cut for each column, so its faces match."""
    n = 5
    roughness = 0.7 if "tangled" in words else 0.25
    places = list(itertools.product(range(n + 1), repeat=3))
    ids = {place: row for row, place in enumerate(places)}
    points = [
        [
            (at + roughness * noise(seed, place, axis) * (0 < at < n)) / n
            for axis, at in enumerate(place)
        ]
        for place in places
    ]
    if "layered" in words:
        for point, (_, _, k) in zip(points, places, strict=True):
            point[2] = (0.0, 0.004, 0.01, point[2] - 0.3, point[2] - 0.2, 1.0)[k]
        for (i, j, k), row in ids.items():
            if k < 3:
                points[row][:2] = points[ids[i, j, 0]][:2]
    cells, facets = [], []
    for i, j, k in itertools.product(range(n), repeat=3):
        corners = [ids[i + a, j + b, k + c] for a, b, c in CUBE]
        cut = list(CUTS)[1 + (i + 2 * j) % 4] if shape == "solids" else shape
        if cut in ("pyramids", "capped"):
            corners.append(len(points))
            ends = zip(points[corners[0]], points[corners[6]], strict=True)
            points.append([(a + b) / 2 for a, b in ends])
        cells += [(kind, [corners[int(at)] for at in cell]) for kind, cell in CUTS[cut]]
        if k == 0 and i < 3:
            a, b, c, d = corners[:4]
            is_whole = cut in ("hexes", "pyramids")
            halves = [(TRIANGLE, [a, c, b]), (TRIANGLE, [a, d, c])]
            facets += [(QUAD, [a, d, c, b])] if is_whole else halves
    if "marked" in words:
        cells += facets + marks([ids[i, 1, n] for i in range(n + 1)] + [ids[n, 2, n]])
    return points, cells


def marks(path):
    """A cell of each type below two dimensions, along a path of edges."""
    return [
        (LINE, path[:2]),
        (POLYLINE, path[1:5]),
        (VERTEX, path[5:6]),
        (POLYVERTEX, [path[0], path[6]]),
    ]


def higher_order(seed):
    """A chain of all the types. The stages that take them do not look at a cell's shape."""
    cells, first = [], 0
    for kind, nodes in [*HIGHER_ORDER.items()] * 2:
        cells.append((kind, list(range(first, first + nodes))))
        first += nodes - 1
    rows = range(first + 1)
    return [[row / first, noise(seed, row, 1), noise(seed, row, 2)] for row in rows], cells


def mirrored(points, cells):
    def mirror(kind, ids):
        return kind, [ids[at] for at in MIRRORS[kind]] if kind in MIRRORS else ids[::-1]

    return points, [mirror(*cell) if hashed(at) % 3 else cell for at, cell in enumerate(cells)]


def bent(points, cells):
    return [[x + y * (1 - y), y, z + x * (0.5 - x) / 3] for x, y, z in points], cells


def soup(points, cells):
    rows = itertools.count()
    copies = [points[vertex] for _, ids in cells for vertex in ids]
    return copies, [(kind, [next(rows) for _ in ids]) for kind, ids in cells]


def shaken(points, cells):
    return [
        [x + noise(row, axis) / 10000 for axis, x in enumerate(point)]
        for row, point in enumerate(points)
    ], cells


def littered(points, cells):
    """Adds an unused first vertex, and duplicate and collapsed cells."""
    result = []
    for at, (kind, old_ids) in enumerate(cells):
        ids = [vertex + 1 for vertex in old_ids]
        litter = [ids[::-1], ids[:1] * len(ids), [*ids[:-1], ids[0]]]
        result += [(kind, cell) for cell in (ids, *litter[at % 5 :][:1])]
    return [[2.0, 2.0, 2.0], *points], result


def scattered(points, cells):
    """Adds copies of a few cells, as parts of their own."""
    all_points, all_cells = [], []
    for place, part in enumerate((cells[:1], cells, cells[:8], cells[-2:])):
        all_cells += [(kind, [len(all_points) + vertex for vertex in ids]) for kind, ids in part]
        all_points += [[x, y + 3 * place, z] for x, y, z in points]
    return all_points, all_cells


def shuffled(points, cells):
    order = sorted(range(len(points)), key=hashed)
    new_ids = {old: new for new, old in enumerate(order)}
    cells = [cells[at] for at in sorted(range(len(cells)), key=hashed)]
    return [points[old] for old in order], [(t, [new_ids[v] for v in ids]) for t, ids in cells]


EDITS = {
    edit.__name__: edit for edit in (mirrored, bent, soup, shaken, littered, scattered, shuffled)
}


def fields_of(points, cells):
    rows, cell_rows = range(len(points)), range(len(cells))
    on_points = {
        "heat": np.array([x + noise(row) / 9 for row, (x, _, _) in enumerate(points)]),
        "flow": np.array([[noise(row, axis) for axis in range(3)] for row in rows], "f4"),
        "gappy": np.array([np.nan if row % 7 == 3 else noise(row, "gappy") for row in rows]),
        "ease": np.array([min(hashed(row) % 13, 10) / 10 for row in rows], "f4"),
        "size": np.array([np.nan if x > 0.8 else 0.05 + abs(x) / 3 for x, _, _ in points]),
        "label": np.array([hashed(row) % 100 - 20 for row in rows], "i2"),
        "serial": np.array([2**60 + row for row in rows], "i8"),
    }
    is_far = [min(points[vertex][1] for vertex in ids) > 0.45 for _, ids in cells]
    on_cells = {
        "material": np.array(is_far, "i4") + 1,
        "flags": np.array([hashed(row) % 4 for row in cell_rows], "u1") // 3 * 200,
        "density": np.array([noise(row, "density") for row in cell_rows], "f4"),
        "strain": np.array([[noise(row, 0), noise(row, 1)] for row in cell_rows]),
    }
    return {"PointData": on_points, "CellData": on_cells}


def store(description, path, seed=1):
    """Writes a shape and its variations, such as `quads planar shuffled float32`."""
    shape, *words = description.split()
    known = {*EDITS, "large", "planar", "tangled", "layered", "marked", "float32"}
    assert known.issuperset(words), description
    if shape in ("triangles", "quads", "polygons", "faces"):
        points, cells = sheet(shape, seed, words)
    elif shape in (*CUTS, "solids"):
        points, cells = box(shape, seed, words)
    else:
        points, cells = higher_order(seed) if shape == "higher-order" else wire(shape, seed)
    for word in words:
        if word in EDITS:
            points, cells = EDITS[word](points, cells)
    corners = [vertex for _, ids in cells for vertex in ids]
    with h5py.File(path, "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs["Version"], root.attrs["Type"] = (1, 0), np.bytes_("UnstructuredGrid")
        root["Points"] = np.array(points, "f4" if "float32" in words else "f8")
        root["Types"] = np.array([kind for kind, _ in cells], "u1")
        root["Offsets"] = np.cumsum([0] + [len(ids) for _, ids in cells])
        root["Connectivity"], root["NumberOfConnectivityIds"] = corners, [len(corners)]
        root["NumberOfPoints"], root["NumberOfCells"] = [len(points)], [len(cells)]
        for group, fields in fields_of(points, cells).items():
            for name, values in fields.items():
                root[f"{group}/{name}"] = values
