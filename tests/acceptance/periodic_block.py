"""A noisy periodic block of tets as XDMF, with or without 20 sets. It needs only numpy and h5py."""

from pathlib import Path

import h5py
import numpy as np

PERIODIC = "[{translate = [1, 0, 0]}, {translate = [0, 1, 0]}, {translate = [0, 0, 1]}]"
PERIODIC_SHEET = "[{translate = [1, 0]}, {translate = [0, 1]}]"
RULES = "{force = 'amount', mass = 'amount', rho = 'density', wall = 'marker', number = 'id'}"
VTK_FACES = [[0, 1, 3], [1, 2, 3], [2, 0, 3], [0, 2, 1]]


def make(vertices, is_shuffled):
    n = round(vertices ** (1 / 3)) - 1
    random = np.random.default_rng(1)
    indices = np.indices([n + 1] * 3, "i4").reshape(3, -1)[::-1].T
    noise = random.uniform(-0.4, 0.4, (n, n, n, 3))[tuple(indices.T % n)] * (indices % n > 0)
    x, y, z = 1, n + 1, (n + 1) ** 2
    ring = [x, x + y, y, y + z, z, x + z]
    steps = np.array([[0, ring[at], ring[at - 5], x + y + z] for at in range(6)], "i4")
    tets = (np.flatnonzero((indices < n).all(1)).astype("i4")[:, None, None] + steps).reshape(-1, 4)
    points = (indices + noise) / n
    if is_shuffled:
        order = random.permutation(len(points))
        points, indices = points[order], indices[order]
        tets = np.argsort(order).astype("i4")[tets[random.permutation(len(tets))]]
    return points, tets, indices, n


def list_sets(tets, indices, n):
    """Eight octants of cells, and the nodes and the faces of each side."""
    octants = ((2 * indices >= n) @ [1, 2, 4]).astype("u1")[tets[:, 0]]
    for octant in range(8):
        yield f"octant{octant}", "Cell", [np.flatnonzero(octants == octant)]
    for side in range(6):
        is_on = indices[:, side // 2] == n * (side % 2)
        yield f"nodes{side}", "Node", [np.flatnonzero(is_on)]
        near = np.flatnonzero(is_on[tets[:, 0]] | is_on[tets[:, 3]])
        cells, faces = np.nonzero(is_on[tets[near][:, VTK_FACES]].all(2))
        yield f"faces{side}", "Face", [near[cells], faces]


def describe(points, cells, sets, fields=()):
    """Writes block.h5, and returns the XML of the mesh and that of its sets and fields."""
    with h5py.File("block.h5", "w") as heavy:

        def item(values):
            name = f"a{len(heavy)}"
            heavy[name] = values
            shape = " ".join(map(str, values.shape))
            return f'<DataItem Format="HDF" Dimensions="{shape}">block.h5:/{name}</DataItem>'

        shape = {3: "Triangle", 4: "Tetrahedron"}[cells.shape[1]]
        mesh = f'<Topology TopologyType="{shape}">{item(cells)}</Topology>'
        mesh += f"<Geometry>{item(points)}</Geometry>"
        more = [
            f'<Set Name="{name}" SetType="{kind}">{"".join(map(item, lists))}</Set>'
            for name, kind, lists in sets
        ]
        more += [
            f'<Attribute Name="{name}" Center="{center}">{item(values)}</Attribute>'
            for name, center, values in fields
        ]
    return mesh, "".join(more)


def write_grid(path, inner):
    Path(path).write_text(f"<Xdmf><Domain><Grid>{inner}</Grid></Domain></Xdmf>")


def write(vertices, is_shuffled=False):
    """Writes plain.xdmf and model.xdmf, which share block.h5."""
    points, tets, indices, n = make(vertices, is_shuffled)
    mesh, sets = describe(points, tets, list_sets(tets, indices, n))
    write_grid("plain.xdmf", mesh)
    write_grid("model.xdmf", mesh + sets)


def write_small_model(is_sheet):
    """Writes model.xdmf with a field for each of RULES: the block, or its floor as triangles."""
    points, cells, indices, n = make(8000 if is_sheet else 500, is_shuffled=True)
    sets = list_sets(cells, indices, n)
    if is_sheet:
        faces = cells[:, VTK_FACES].reshape(-1, 3)
        used, corners = np.unique(faces[(indices[faces, 2] == 0).all(1)], return_inverse=True)
        points, indices, cells = points[used], indices[used], corners.reshape(-1, 3)
        sets = [
            ("octant0", "Cell", [np.flatnonzero((2 * indices[cells] <= n + 1).all((1, 2)))]),
            ("nodes0", "Node", [np.flatnonzero(indices[:, 0] == 0)]),
        ]
    fields = [
        ("force", "Node", points[:, :2] * (indices[:, 1:2] == 0)),
        ("wall", "Node", (indices[:, :2] % n == 0).any(1).astype("i2")),
        ("mass", "Cell", 1 + points[cells[:, 0], 0]),
        ("rho", "Cell", 2 + points[cells[:, 0], 1]),
        ("number", "Cell", np.arange(len(cells), dtype="i4")),
    ]
    write_grid("model.xdmf", "".join(describe(points, cells, sets, fields)))
