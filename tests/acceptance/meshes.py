"""Meshes as numpy arrays: making, storing and measuring them, with no code of the product."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

import h5py
import numpy as np
from tools import convert, load, meshpipe, report

VERTEX, LINE, POLYLINE, TRIANGLE, POLYGON, QUAD, TET, HEX, WEDGE, PYRAMID = (
    1, 3, 4, 5, 7, 9, 10, 12, 13, 14,
)  # fmt: skip


@dataclass
class Mesh:
    points: np.ndarray
    cells: list
    on_points: dict = field(default_factory=dict)
    on_cells: dict = field(default_factory=dict)

    def of(self, kind):
        return np.array([ids for t, ids in self.cells if t == kind])

    def store(self, path="in.hdf"):
        ids = np.array([v for _, cell in self.cells for v in cell], np.int64)
        with h5py.File(path, "w") as file:
            root = file.create_group("VTKHDF")
            root.attrs["Version"], root.attrs["Type"] = (1, 0), np.bytes_("UnstructuredGrid")
            root["Points"], root["Connectivity"] = self.points, ids
            root["Types"] = np.array([t for t, _ in self.cells], np.uint8)
            root["Offsets"] = np.cumsum([0] + [len(cell) for _, cell in self.cells])
            root["NumberOfPoints"], root["NumberOfCells"] = [len(self.points)], [len(self.cells)]
            root["NumberOfConnectivityIds"] = [len(ids)]
            for group, fields in (("PointData", self.on_points), ("CellData", self.on_cells)):
                for name, values in fields.items():
                    root[f"{group}/{name}"] = values
        return path

    def through(self, stages, **settings):
        """The result of a job, which must be the same on 1 and 3 ranks."""
        convert(self.store(), stages=stages, **settings)
        return Mesh(*load())


def uniform(points, kind, cells):
    return Mesh(np.asarray(points), [(kind, ids) for ids in np.asarray(cells).tolist()])


def generated(shape, vertices, *options):
    meshpipe("generate", shape, "generated.hdf", "--vertices", vertices, *options)
    return Mesh(*load("generated.hdf"))


def measured(stage=0):
    return report()["stages"][stage]


def grid(side, kind=TRIANGLE):
    """A flat, regular unit square."""
    x, y = (c.ravel() for c in np.meshgrid(*[np.linspace(0, 1, side)] * 2))
    a = np.arange(side * side).reshape(side, side)[:-1, :-1].ravel()
    quads = np.c_[a, a + 1, a + side + 1, a + side]
    cells = quads if kind == QUAD else quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return uniform(np.c_[x, y, 0 * x], kind, cells)


def centres_of(mesh):
    """The mean of each cell's corners."""
    corners = np.array([vertex for _, ids in mesh.cells for vertex in ids])
    sizes = np.array([len(ids) for _, ids in mesh.cells])
    return np.add.reduceat(mesh.points[corners], np.cumsum(sizes) - sizes) / sizes[:, None]


def normals_of(points, triangles):
    a, b, c = (points[triangles[:, k]].astype(float) for k in range(3))
    return np.cross(b - a, c - a) / 2


def areas_of(points, triangles):
    return np.linalg.norm(normals_of(points, triangles), axis=1)


def volumes_of(points, tets):
    return np.linalg.det(points[tets[:, 1:]].astype(float) - points[tets[:, :1]]) / 6


def enclosed_volume(points, triangles):
    return np.linalg.det(points[triangles].astype(float) - points.mean(axis=0)).sum() / 6


def sides_of(simplices, size):
    """How many of the simplices have each edge (size 2) or face (size 3)."""
    rows = np.sort(simplices).tolist()
    return Counter(side for row in rows for side in itertools.combinations(row, size))


def rim_of(triangles):
    return np.array([edge for edge, count in sides_of(triangles, 2).items() if count == 1])


def lengths_of(points, edges):
    edges = np.array(list(edges))
    return np.linalg.norm(points[edges[:, 0]].astype(float) - points[edges[:, 1]], axis=1)


def topology_of(triangles):
    """The Euler characteristic of the surface, its rims and non-manifold edges; its duplicates."""
    edges = sides_of(triangles, 2)
    result = [len(np.unique(triangles)) - len(edges) + len(triangles)]
    for chosen in ([e for e, n in edges.items() if n == 1], [e for e, n in edges.items() if n > 2]):
        result.append((bool(chosen), len(np.unique(chosen)) - len(chosen)))
    return [*result, len(triangles) - len(sides_of(triangles, 3))]


def is_consistent(triangles):
    directed = np.stack([triangles, np.roll(triangles, 1, axis=1)], axis=2).reshape(-1, 2)
    return len(np.unique(directed, axis=0)) == len(directed)
