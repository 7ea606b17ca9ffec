"""Triangle surfaces as VTK makes and measures them. The benchmark uses these too."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkGenericCell, vtkImageData, vtkStaticCellLocator
from vtkmodules.vtkFiltersCore import (
    vtkFlyingEdges3D,
    vtkQuadricDecimation,
    vtkTriangleFilter,
)
from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter
from vtkmodules.vtkIOHDF import vtkHDFReader, vtkHDFWriter


def apply(algorithm, data):
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def read_surface(path):
    reader = vtkHDFReader()
    reader.SetFileName(str(path))
    reader.Update()
    return apply(vtkTriangleFilter(), apply(vtkGeometryFilter(), reader.GetOutput()))


def write_surface(surface, path):
    writer = vtkHDFWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(surface)
    assert writer.Write()


def triangles_of(surface):
    points = vtk_to_numpy(surface.GetPoints().GetData()).astype(float)
    return points, vtk_to_numpy(surface.GetPolys().GetConnectivityArray()).reshape(-1, 3)


def voxel_isosurface(radius):
    """The stair-stepped surface of a torus, a thin ring and 300 specks, in voxels of size 1."""
    reach, height = int(1.5 * radius) + 4, int(0.5 * radius) + 4
    z, y, x = np.ogrid[-height:height, -reach:reach, -reach:reach]
    across = np.hypot(x, y).astype(np.float32)
    solid = (across - radius) ** 2 + (z**2).astype(np.float32) < (0.41 * radius) ** 2
    solid |= (across - 0.35 * radius) ** 2 + (z**2).astype(np.float32) < 16
    specks = np.random.default_rng(1).integers(2, np.subtract(solid.shape, 2), (300, 3))
    solid[tuple(specks.T)] = True
    image = vtkImageData()
    image.SetDimensions(*solid.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(solid.astype(np.uint8).ravel(), deep=True))
    contour = vtkFlyingEdges3D()
    contour.SetValue(0, 0.5)
    contour.ComputeNormalsOff()
    contour.ComputeScalarsOff()
    return apply(contour, image)


def soup_of(surface):
    corners = vtk_to_numpy(surface.GetPolys().GetConnectivityArray())
    points = vtk_to_numpy(surface.GetPoints().GetData())[corners]
    surface.GetPoints().SetData(numpy_to_vtk(points, deep=True))
    corners[:] = np.arange(len(corners))
    return surface


def vtk_decimate(surface, keep):
    decimator = vtkQuadricDecimation()
    decimator.SetTargetReduction(1 - keep)
    return apply(decimator, surface)


def distances_to(surface, queries):
    locator = vtkStaticCellLocator()
    locator.SetDataSet(surface)
    locator.BuildLocator()
    closest, cell, squared = [0.0] * 3, vtkGenericCell(), reference(0.0)
    cell_id, sub_id, result = reference(0), reference(0), []
    for query in np.asarray(queries).tolist():
        locator.FindClosestPoint(query, closest, cell, cell_id, sub_id, squared)
        result.append(float(squared))
    return np.sqrt(result)


def distances(one, other):
    """The RMS and the largest, both ways, sampled at vertices and triangle centres."""
    found = []
    for sampled, target in ((one, other), (other, one)):
        points, triangles = triangles_of(sampled)
        samples = np.vstack([points[np.unique(triangles)], points[triangles].mean(axis=1)])
        found.append(distances_to(target, samples))
    return np.sqrt(np.mean([np.mean(d**2) for d in found])), max(d.max() for d in found)


def least_angles(surface):
    points, triangles = triangles_of(surface)
    out = points[np.roll(triangles, 1, axis=1)] - points[triangles]
    back = points[np.roll(triangles, -1, axis=1)] - points[triangles]
    angles = np.arctan2(np.linalg.norm(np.cross(out, back), axis=2), (out * back).sum(axis=2))
    return np.degrees(angles.min(axis=1))
