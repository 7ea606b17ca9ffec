"""Volume meshes from gmsh, and VTK's verdict on them."""

import contextlib
import functools

import gmsh
import lattices
import numpy as np
from meshes import HEX, PYRAMID, QUAD, TET, TRIANGLE, WEDGE, Mesh, uniform, volumes_of
from surfaces import apply
from tools import vtk_read
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersVerdict import vtkMeshQuality

GMSH_TYPES = {2: TRIANGLE, 3: QUAD, 4: TET, 5: HEX, 6: WEDGE, 7: PYRAMID}
MIRRORS = lattices.MIRRORS | {TRIANGLE: [1, 0, 2], QUAD: [3, 2, 1, 0]}


@contextlib.contextmanager
def gmsh_session(path=None):
    """A silent gmsh with its default options, which has opened the file if there is one."""
    gmsh.initialize(readConfigFiles=False, interruptible=False)
    try:
        gmsh.option.setNumber("General.Terminal", 0)
        if path:
            gmsh.open(path)
        yield gmsh
    finally:
        gmsh.finalize()


@contextlib.contextmanager
def gmsh_block(kind, size):
    """Meshes an L-shaped block with a bore and a cylinder of a second material."""
    with gmsh_session():
        gmsh.option.setNumber("Mesh.MeshSizeMax", size)
        gmsh.option.setNumber("Mesh.RecombineAll", kind in (QUAD, HEX))
        gmsh.option.setNumber("Mesh.RecombinationAlgorithm", 3)
        shapes = gmsh.model.occ
        gone = [
            (2, shapes.addRectangle(1, 1, 0, 1, 1)),
            (2, shapes.addDisk(1.5, 0.5, 0, 0.25, 0.25)),
        ]
        base, _ = shapes.cut([(2, shapes.addRectangle(0, 0, 0, 2, 2))], gone)
        base, _ = shapes.fragment(base, [(2, shapes.addDisk(0.5, 1.4, 0, 0.3, 0.3))])
        dimension = 2 if kind in (TRIANGLE, QUAD) else 3
        if dimension == 3:
            layers = [] if kind == TET else [round(1 / size)]
            shapes.extrude(base, 0, 0, 1, numElements=layers, recombine=kind != TET)
        shapes.synchronize()
        gmsh.model.mesh.generate(dimension)
        yield dimension


def gmsh_mesh(dimension):
    tags, coordinates, _ = gmsh.model.mesh.getNodes()
    mesh, materials = Mesh(coordinates.reshape(-1, 3)[np.argsort(tags)], []), []
    for _, entity in gmsh.model.getEntities(dimension):
        for kind, cells, nodes in zip(*gmsh.model.mesh.getElements(dimension, entity), strict=True):
            rows = np.searchsorted(np.sort(tags), nodes).reshape(len(cells), -1)
            mesh.cells += [(GMSH_TYPES[kind], row) for row in rows.tolist()]
            materials += [entity] * len(cells)
    mesh.on_cells["material"] = np.array(materials, "i4")
    return mesh


@functools.cache
def meshed_block(kind, size):
    """Pyramids are a hex's six, round its centre."""
    with gmsh_block(HEX if kind == PYRAMID else kind, size) as dimension:
        mesh = gmsh_mesh(dimension)
    if kind != PYRAMID:
        return mesh
    hexes = mesh.of(HEX)
    bases = hexes[:, [0, 1, 2, 3, 0, 4, 5, 1, 1, 5, 6, 2, 2, 6, 7, 3, 3, 7, 4, 0, 4, 7, 6, 5]]
    apexes = np.repeat(len(mesh.points) + np.arange(len(hexes)), 6)
    points = np.vstack([mesh.points, mesh.points[hexes].mean(axis=1)])
    result = uniform(points, PYRAMID, np.c_[bases.reshape(-1, 4), apexes])
    result.on_cells["material"] = np.repeat(mesh.on_cells["material"], 6)
    return result


def block(kind, size):
    """A copy for the test to change."""
    mesh = meshed_block(kind, size)
    cells = [(cell_kind, ids.copy()) for cell_kind, ids in mesh.cells]
    return Mesh(mesh.points.copy(), cells, on_cells={"material": mesh.on_cells["material"].copy()})


def wall_gaps(points):
    """Each point's distances from the block's walls and interface, flat ones first."""
    x, y, z = points.astype(float).T
    flat = [x, x - 2, y, y - 2, np.where(y >= 1, x - 1, 9), np.where(x >= 1, y - 1, 9)]
    flat += [z, z - 1] if np.ptp(z) > 0 else []
    return np.abs([*flat, np.hypot(x - 1.5, y - 0.5) - 0.25, np.hypot(x - 0.5, y - 1.4) - 0.3])


def noise_for(points, amount, seed=1):
    """A random step for each inner point."""
    steps = np.random.default_rng(seed).uniform(-amount, amount, points.shape)
    return steps * (wall_gaps(points).min(axis=0) > 1e-9)[:, None] * (np.ptp(points, axis=0) > 0)


def mirrored(mesh, share, seed=1):
    random = np.random.default_rng(seed)
    cells = [
        (kind, np.array(ids)[MIRRORS[kind]].tolist() if random.random() < share else ids)
        for kind, ids in mesh.cells
    ]
    return Mesh(mesh.points, cells, mesh.on_points, mesh.on_cells)


def jacobians(mesh, points=None):
    """VTK's, with a planar polygon's sign taken from its area."""
    points = mesh.points if points is None else points
    judge = vtkMeshQuality()
    for name in ("Triangle", "Quad", "Tet", "Hex", "Wedge", "Pyramid"):
        getattr(judge, f"Set{name}QualityMeasureToScaledJacobian")()
    data = apply(judge, vtk_read(Mesh(points.astype(float), mesh.cells).store("judged.hdf")))
    scores = vtk_to_numpy(data.GetCellData().GetArray("Quality")).copy()
    kinds = np.array([kind for kind, _ in mesh.cells])
    for kind in {TRIANGLE, QUAD}.intersection(kinds) if np.ptp(points[:, 2]) == 0 else ():
        corners = points[mesh.of(kind), :2].astype(float)
        x, y = (corners - corners[:, :1]).T
        is_turned = (x * np.roll(y, -1, 0)).sum(0) <= (y * np.roll(x, -1, 0)).sum(0)
        rows = np.flatnonzero(kinds == kind)[is_turned]
        scores[rows] = -abs(scores[rows])
    return scores


def material_volumes(mesh):
    """Of tets, or of hexes cut in the mean of both ways."""
    kind = mesh.cells[0][0]
    cuts = [0, 1, 3, 4, 1, 2, 3, 6, 1, 4, 5, 6, 3, 4, 6, 7, 1, 3, 4, 6]
    cuts += [1, 2, 0, 5, 2, 3, 0, 7, 2, 5, 6, 7, 0, 5, 7, 4, 2, 0, 5, 7]
    cells = mesh.of(kind) if kind == TET else mesh.of(kind)[:, cuts]
    volumes = volumes_of(mesh.points, cells.reshape(-1, 4)).reshape(len(cells), -1).sum(axis=1)
    return np.bincount(mesh.on_cells["material"], volumes)


def coarse_block(kind):
    """Any coarser, and gmsh leaves triangles among the quads."""
    return block(kind, 0.2 if kind in (QUAD, HEX, PYRAMID) else 0.4)
