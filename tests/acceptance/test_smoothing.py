import numpy as np
import pytest
from samples import cells_of_types
from tools import meshpipe, run_job, vtk_read, vtk_write
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkFiltersCore import vtkConstrainedSmoothingFilter, vtkWindowedSincPolyDataFilter


def points_of(data):
    return vtk_to_numpy(data.GetPoints().GetData())


def as_surface(grid):
    surface = model.vtkPolyData()
    surface.SetPoints(vtkPoints())
    surface.GetPoints().SetData(numpy_to_vtk(points_of(grid), deep=True))
    surface.SetPolys(grid.GetCells())
    return surface


def vtk_sinc(surface, iterations, pass_band):
    smoother = vtkWindowedSincPolyDataFilter(number_of_iterations=iterations, pass_band=pass_band)
    smoother.SetWindowFunctionToNuttall()
    smoother.SetInputData(surface)
    smoother.Update()
    return points_of(smoother.GetOutput()).copy()


@pytest.mark.parametrize(("iterations", "pass_band"), [(20, 0.1), (40, 0.01), (100, 0.1), (7, 1)])
def test_sinc_agrees_with_vtk(iterations, pass_band):
    meshpipe("generate", "torus", "in.hdf", "--vertices", 5000, "--noise", 0.4, "--shuffle")
    run_job("in.hdf", stages=f"{{op = 'smooth', {iterations = }, {pass_band = }}}")
    surface = as_surface(vtk_read("in.hdf"))
    size, before = surface.GetLength(), points_of(surface).copy()
    expected = vtk_sinc(surface, iterations, pass_band)

    # VTK's coefficients do not sum to 1. It scales a mesh that is all one point by their sum.
    points_of(surface)[:] = 1
    surface.GetPoints().Modified()
    expected /= vtk_sinc(surface, iterations, pass_band)[0, 0]

    error = np.abs(points_of(vtk_read("out.hdf")) - expected).max()
    assert error < 1e-11 * size < 1e-6 * np.abs(expected - before).max()


@pytest.mark.parametrize(
    "cell_type",
    [model.VTK_QUAD, model.VTK_TETRA, model.VTK_HEXAHEDRON, model.VTK_WEDGE, model.VTK_PYRAMID],
)
def test_free_laplace_agrees_with_vtk(cell_type):
    grid = cells_of_types(cell_type)
    noisy = points_of(grid) + np.random.default_rng(2).uniform(-0.2, 0.2, points_of(grid).shape)
    grid.GetPoints().SetData(numpy_to_vtk(noisy))
    vtk_write(grid, "in.vtkhdf")
    run_job(
        "in.vtkhdf", stages="{op = 'smooth', method = 'laplace', boundary = 'free', guard = false}"
    )
    smoother = vtkConstrainedSmoothingFilter(number_of_iterations=20, relaxation_factor=0.5)
    smoother.SetConstraintStrategyToConstraintDistance()
    smoother.SetConstraintDistance(1e9)
    smoother.SetInputData(grid)
    smoother.Update()
    expected = points_of(smoother.GetOutput())
    np.testing.assert_allclose(points_of(vtk_read("out.hdf")), expected, rtol=0, atol=1e-13)
