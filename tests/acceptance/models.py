"""Small solver models, and judges of what they mean, with no code of the product."""

import itertools
import json
import math
import zlib
from collections import Counter

import numpy as np
import xdmf_text as xdmf
from meshes import HEX, LINE, QUAD, TET, TRIANGLE, Mesh
from tools import load, meshpipe

KINDS = {2: LINE, 3: TRIANGLE, 4: TET}
TOPOLOGIES = {1: "Polyvertex", 2: "Polyline", 3: "Triangle", 4: "Tetrahedron"}


def lattice(dimension, n):
    """The unit square's quads, or the unit cube's hexes."""
    indices = np.indices([n + 1] * dimension).reshape(dimension, -1)[::-1].T
    points = np.c_[indices / n, np.zeros((len(indices), 3 - dimension))]
    first = np.flatnonzero((indices < n).all(1))[:, None]
    ring = np.array([0, 1, n + 2, n + 1])
    return points, first + (ring if dimension == 2 else np.r_[ring, ring + (n + 1) ** 2])


def simplices(boxes):
    """Cut alike everywhere, so that opposite sides match."""
    if boxes.shape[1] == 4:
        return boxes[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    ring = [1, 2, 3, 7, 4, 5]
    return boxes[:, [[0, a, b, 6] for a, b in zip(ring, np.roll(ring, -1), strict=True)]].reshape(
        -1, 4
    )


def shaken(points, n, amount=0.25, seed=1):
    """Noise that repeats with the unit box, and keeps its sides and its middle across x flat."""
    indices = np.rint(points * n).astype(int) % n
    noise = np.random.default_rng(seed).uniform(-amount, amount, (n, n, n, 3))[*indices.T] / n
    noise[indices == 0] = 0
    noise[2 * indices[:, 0] == n, 0] = 0
    return points + noise


def kind_of(cells):
    return {4: QUAD, 8: HEX}[cells.shape[1]]


def as_mesh(points, cells, kind=None, **fields):
    return Mesh(points, [(kind or KINDS[cells.shape[1]], ids) for ids in cells.tolist()], **fields)


def box(dimension, n, noise=0.0, seed=1):
    """The unit square in triangles, or the unit cube in tets."""
    points, boxes = lattice(dimension, n)
    return as_mesh(shaken(points, n, noise, seed) if noise else points, simplices(boxes))


def sides_of(cells):
    """Each simplex's sides, facing out of it."""
    order = [[0, 1], [1, 2], [2, 0]]
    if cells.shape[1] == 4:
        order = [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]]
    return cells[:, order].reshape(-1, cells.shape[1] - 1)


def sides_at(points, cells, axis, value):
    sides = sides_of(cells)
    return sides[(points[sides, axis] == value).all(1)]


def measures(points, cells):
    """Of simplices of any dimension, given as lists of ids."""
    sizes = np.array([len(ids) for ids in cells])
    result = np.zeros(len(cells))
    for size in np.unique(sizes):
        corners = points[np.array([ids for ids in cells if len(ids) == size])]
        edges = corners[:, 1:] - corners[:, :1]
        result[sizes == size] = np.sqrt(abs(np.linalg.det(edges @ edges.mT))) / math.factorial(
            size - 1
        )
    return result


def signed_volumes(points, cells):
    edges = points[cells[:, 1:]] - points[cells[:, :1]]
    return np.linalg.det(edges[:, :, : edges.shape[1]])


def grid(name, points, cells, *more):
    """An XDMF grid of simplices over the file's one geometry."""
    ids = xdmf.stored(f"cells_{zlib.crc32(cells.tobytes())}", cells)
    width = cells.shape[1]
    topology = xdmf.topology(ids, TOPOLOGIES[width], NodesPerElement=width)
    geometry = xdmf.geometry(xdmf.stored("points", points))
    return xdmf.uniform(*more, cells=topology, points=geometry, Name=name)


def field(name, values, center="Cell", **attributes):
    return xdmf.attribute(name, xdmf.stored(f"{name}_{len(values)}", values), center, **attributes)


def listed(name, kind, *lists):
    items = "".join(xdmf.inline(ids, NumberType="Int") for ids in lists)
    return xdmf.element("Set", items, Name=name, SetType=kind)


def write_model(dimension, n, seed=1):
    """Two materials, with tagged sides, an interface, a node set and a field of each rule."""
    straight, boxes = lattice(dimension, n)
    points, cells = shaken(straight, n, seed=seed), simplices(boxes)
    random = np.random.default_rng(seed)
    order = random.permutation(len(points))
    points, cells = points[order], random.permutation(np.argsort(order)[cells])
    is_right = points[cells, 0].mean(1) > 0.5
    on_wall = ((points[:, :dimension] == 0) | (points[:, :dimension] == 1)).any(1)
    walls = [sides_at(points, cells, 0, 0), sides_at(points, cells, 0, 1)]
    main = [
        field("force", random.normal(size=(len(points), 2)), "Node"),
        field("wall", on_wall.astype("i2"), "Node"),
        field("ids", random.permutation(len(points)), "Node", AttributeType="GlobalId"),
        field("mass", random.random(len(cells))),
        field("rho", random.random(len(cells))),
        field("number", 3 * np.arange(len(cells), dtype="i4")),
        listed("floor", "Node", np.flatnonzero(points[:, 1] == 0)),
    ]
    tags = np.repeat([-1, 4], [len(walls[0]), len(walls[1])]).astype("i4")
    return xdmf.document(
        grid("mesh", points, cells, *main),
        grid("material", points, cells, field("material", (1 + is_right).astype("i4"))),
        grid("ends", points, np.concatenate(walls), field("ends", tags)),
        grid("interface", points, sides_at(points, cells[~is_right], 0, 0.5)),
    )


def translations(dimension):
    return "[" + ", ".join(f"{{translate = {row}}}" for row in np.eye(3)[:dimension].tolist()) + "]"


def info(path, *options, ranks=1):
    return json.loads(meshpipe("info", path, "--json", *options, ranks=ranks).stdout)


def by_name(entry):
    return {one["name"]: one for one in entry["sets"]}


def result(path="out.hdf"):
    return Mesh(*load(path))


def members(mesh, name):
    return [ids for (_, ids), mark in zip(mesh.cells, mesh.on_cells[name], strict=True) if mark]


def is_matched(one, other, tolerance=1e-11):
    """Whether two lists hold the same points."""
    gaps = np.linalg.norm(one[:, None] - other[None], axis=2)
    return len(one) == len(other) > 0 and max(gaps.min(0).max(), gaps.min(1).max()) < tolerance


def assert_periodic(points, cells, dimension):
    """The vertices of opposite sides match, and so do the faces."""
    for axis, shift in enumerate(np.eye(3)[:dimension]):
        low, high = (points[points[:, axis] == value] for value in (0, 1))
        assert is_matched(low + shift, high), f"the vertices across axis {axis}"
        low, high = (points[sides_at(points, cells, axis, value)].mean(1) for value in (0, 1))
        assert is_matched(low + shift, high), f"the faces across axis {axis}"


def assert_facets_lie_on_cells(mesh, dimension):
    cells = mesh.of(KINDS[dimension + 1])
    known = Counter(
        frozenset(ids) for cell in cells for ids in itertools.combinations(cell, dimension)
    )
    assert all(known[frozenset(ids)] for ids in mesh.of(KINDS[dimension]))
