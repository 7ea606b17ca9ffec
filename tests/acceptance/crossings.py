"""A naive and exact test for crossing triangles, and surfaces that provoke them."""

from fractions import Fraction

import numpy as np
from meshes import QUAD, TRIANGLE, uniform
from surfaces import apply, triangles_of
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkSurfaceNets3D


def minus(a, b):
    return [x - y for x, y in zip(a, b, strict=True)]


def dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def cross(a, b):
    return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]


def clipped(ring, origin, inward):
    depths = [dot(minus(point, origin), inward) for point in ring]
    kept = []
    for at, (point, depth) in enumerate(zip(ring, depths, strict=True)):
        last, before = ring[at - 1], depths[at - 1]
        if depth * before < 0:
            part = before / (before - depth)
            kept.append([x + part * (y - x) for x, y in zip(last, point, strict=True)])
        if depth >= 0:
            kept.append(point)
    return kept


def cross_exactly(points, one, other):
    """Clips one triangle to the other in fractions. What is left must lie in what they share."""
    a, b, shared = (
        [[Fraction(float(x)) for x in points[v]] for v in verts]
        for verts in (one, other, set(one) & set(other))
    )
    normal, other_normal = (cross(minus(t[1], t[0]), minus(t[2], t[0])) for t in (a, b))
    if not any(normal) or not any(other_normal):
        return False
    common = clipped(clipped(b, a[0], normal), a[0], [-x for x in normal])
    for at in range(3):
        common = clipped(common, a[at], cross(normal, minus(a[at], a[at - 1])))
    if len(shared) == 2:
        return any(any(cross(minus(p, shared[0]), minus(shared[1], shared[0]))) for p in common)
    return len(shared) == 3 or any(point not in shared for point in common)


def is_plainly_apart(points, ones, others):
    """Whether a plane through `ones` has the others' own corners well on one side."""
    a, b = points[ones], points[others]
    shares = (others[:, :, None] == ones[:, None]).any(axis=2)
    normals = np.cross(a[:, 1] - a[:, 0], a[:, 2] - a[:, 0])
    margins = 1e-9 * np.ptp(np.r_["1", a, b], axis=1).max(axis=1)[:, None]
    heights = np.einsum("ijk,ik->ij", b - a[:, :1], normals)
    apart = (shares | (heights > margins**3 * 1e18)).all(axis=1)
    apart |= (shares | (heights < -(margins**3) * 1e18)).all(axis=1)
    for at in range(3):  # The walls over its edges.
        outward = np.cross(a[:, at] - a[:, at - 1], normals)
        on_edge = (others == ones[:, [at]]) | (others == ones[:, [at - 1]])
        beyond = np.einsum("ijk,ik->ij", b - a[:, [at]], outward) > margins**4 * 1e27
        apart |= (on_edge | beyond).all(axis=1)
    return apart & ~shares.all(axis=1)


def crossing_pairs(mesh):
    points, triangles = mesh.points.astype(float), mesh.of(TRIANGLE)
    low, high = points[triangles].min(axis=1), points[triangles].max(axis=1)
    meet = np.triu(np.ones((len(triangles),) * 2, bool), 1)
    for axis in range(3):
        meet &= (low[:, None, axis] <= high[:, axis]) & (low[:, axis] <= high[:, None, axis])
    pairs = np.argwhere(meet)
    for first, second in ((0, 1), (1, 0)):
        pairs = pairs[~is_plainly_apart(points, *triangles[pairs.T[[first, second]]])]
    return {(i, j) for i, j in pairs.tolist() if cross_exactly(points, *triangles[[i, j]].tolist())}


def ball(rounds, radius=1.0, seed=None):
    """Outward triangles, from an octahedron. A seed turns it."""
    points = np.r_[np.eye(3), -np.eye(3)]
    faces = np.array([[x, y, z] for x in (0, 3) for y in (1, 4) for z in (2, 5)])
    faces = np.where(np.linalg.det(points[faces])[:, None] > 0, faces, faces[:, ::-1])
    for _ in range(rounds):
        ends = np.sort(np.stack([faces, np.roll(faces, -1, 1)], 2).reshape(-1, 2))
        edges, middles = np.unique(ends, axis=0, return_inverse=True)
        corners = np.c_[faces, len(points) + middles.reshape(-1, 3)]
        faces = corners[:, [0, 3, 5, 1, 4, 3, 2, 5, 4, 3, 4, 5]].reshape(-1, 3)
        points = np.r_[points, points[edges].sum(axis=1)]
        points /= np.linalg.norm(points, axis=1)[:, None]
    if seed is not None:
        turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
        points = points @ (turn * np.linalg.det(turn))
    return uniform(radius * points, TRIANGLE, faces)


def together(*meshes):
    starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
    joined = uniform(np.vstack([mesh.points for mesh in meshes]), TRIANGLE, [])
    for mesh, start in zip(meshes, starts[:-1].tolist(), strict=True):
        joined.cells += [(kind, [v + start for v in ids]) for kind, ids in mesh.cells]
    return joined


def reversed_faces(mesh):
    return uniform(mesh.points, TRIANGLE, mesh.of(TRIANGLE)[:, ::-1])


def thin_shell(seed, rounds=3, wall=0.025):
    return together(ball(rounds), reversed_faces(ball(rounds, 1 - wall, seed)))


def spiky_ball(seed, rounds=3):
    mesh, random = ball(rounds), np.random.default_rng(seed)
    spikes = random.random(len(mesh.points)) < 0.15
    mesh.points *= np.where(spikes, random.uniform(0.3, 2.5, len(spikes)), 1)[:, None]
    return mesh


def image_of(values):
    image = vtkImageData(dimensions=values.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel(), deep=True))
    return image


def isosurface(values, level=0.0):
    """Round the values above the level, in float32."""
    contour = vtkFlyingEdges3D(compute_normals=False)
    contour.SetValue(0, level)
    padded = np.pad(values.astype("f4"), 1, constant_values=values.min())
    points, triangles = triangles_of(apply(contour, image_of(padded)))
    return uniform(points.astype("f4"), TRIANGLE, triangles)


def places(side):
    return np.moveaxis(np.mgrid[:side, :side, :side][::-1] - (side - 1) / 2, 0, -1)


def noisy_voxels(seed, side=11):
    depths = 0.35 * side - np.linalg.norm(places(side), axis=-1)
    return isosurface(depths + np.random.default_rng(seed).normal(0, 1.3, depths.shape))


def three_labels(side):
    """The voxel faces round and between three parts of a ball, with the labels on their two sides."""
    at = places(side)
    labels = np.where(at @ [1, 0.4, 0.3] > 1, 1, np.where(at @ [0.2, 1, -0.5] > 0, 2, 3))
    labels[np.linalg.norm(at, axis=-1) > 0.42 * side] = 0
    nets = vtkSurfaceNets3D(smoothing=False)
    nets.GenerateLabels(3, 1, 3)
    surface = apply(nets, image_of(labels.astype("u1")))
    quads = vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).reshape(-1, 4)
    mesh = uniform(vtk_to_numpy(surface.GetPoints().GetData()).astype(float), QUAD, quads)
    mesh.on_cells["sides"] = vtk_to_numpy(surface.GetCellData().GetArray("BoundaryLabels")).copy()
    return mesh
