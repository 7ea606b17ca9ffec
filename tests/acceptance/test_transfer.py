"""transfer and resample, against known fields and VTK's probe."""

import models
import numpy as np
import pytest
from crossings import ball
from meshes import (
    HEX,
    POLYGON,
    PYRAMID,
    QUAD,
    TET,
    TRIANGLE,
    WEDGE,
    Mesh,
    centres_of,
    generated,
    grid,
    measured,
    uniform,
    volumes_of,
)
from models import box
from solids import coarse_block, noise_for
from solver_files import store_with_sets
from tools import convert, load, refusal, run_job, vtk_read, warnings
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkProbeFilter

BRING = "{op = 'transfer', from = 'old.hdf'}"


def linear(points):
    return points @ [[1, 0], [-2, 1], [0.5, 3]] + 7


def cloud(points):
    return uniform(points, 1, np.arange(len(points))[:, None])


@pytest.mark.parametrize("kind", [TRIANGLE, QUAD, TET, HEX, WEDGE, PYRAMID])
def test_linear_fields_are_exact_and_others_are_vtks(kind):
    old = coarse_block(kind)
    old.points += noise_for(old.points, 0.02)
    old.on_points = {"u": linear(old.points), "wave": np.sin(5 * old.points.sum(1))}
    old.on_cells["row"] = np.arange(len(old.cells), dtype=float)
    old.store("old.hdf")
    random = np.random.default_rng(1)
    inner = np.array([random.dirichlet([2] * len(ids)) @ old.points[ids] for _, ids in old.cells])
    result = cloud(np.r_[inner, old.points]).through(
        "{op = 'transfer', from = 'old.hdf', fields = ['u', 'wave']}"
    )
    assert result.on_points["u"] == pytest.approx(linear(result.points), abs=1e-11)
    probe = vtkProbeFilter(compute_tolerance=False, tolerance=1e-9)
    probe.SetInputData(vtk_read(cloud(inner).store("probes.hdf")))
    probe.SetSourceData(vtk_read("old.hdf"))
    probe.Update()
    expected = vtk_to_numpy(probe.GetOutput().GetPointData().GetArray("wave"))
    assert np.median(np.abs(result.on_points["wave"][: len(inner)] - expected)) < 1e-5
    assert measured()["outside"] == 0 and not result.on_cells
    assert np.array_equal(
        Mesh(old.points, old.cells).through(BRING).on_cells["row"], old.on_cells["row"]
    )


def test_a_place_outside_gets_the_closest_value_and_counts():
    old, points = box(3, 4, 0.25), np.random.default_rng(1).uniform(-0.5, 1.5, (500, 3))
    old.on_points["u"] = linear(old.points)
    old.store("old.hdf")
    result = cloud(points).through(BRING)
    assert result.on_points["u"] == pytest.approx(linear(points.clip(0, 1)), abs=1e-11)
    assert measured()["outside_points"] == (points != points.clip(0, 1)).any(1).sum()
    assert "same units" in str(warnings())


def test_surfaces_and_polygons():
    old = ball(3)
    old.on_points["u"] = linear(old.points)
    old.store("old.hdf")
    result = ball(2, 1.01, seed=2).through(BRING + ", {op = 'project', onto = 'old.hdf'}")
    assert result.on_points["u"] == pytest.approx(linear(result.points), abs=1e-11)
    corners = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0.5, 1.5, 0], [0, 1, 0.0]])
    Mesh(corners, [(POLYGON, range(5))], {"u": linear(corners)}).store("old.hdf")
    assert grid(6).through(BRING).on_points["u"] == pytest.approx(linear(grid(6).points))


def two_materials(n, seed, wall, path):
    """Their interface is a plane near x = 0.5, where each has its own vertices."""
    one = box(3, n, 0.25, seed)
    halves = [one.points * [wall, 1, 1], one.points * [1 - wall, 1, 1] + [wall, 0, 0]]
    mesh = uniform(np.concatenate(halves), TET, np.r_[one.of(TET), one.of(TET) + len(one.points)])
    is_steel = np.arange(len(mesh.cells)) < len(one.cells)
    if path == "old.hdf":
        mesh.on_points["t"] = np.repeat([10.0, 500.0], len(one.points))
        mesh.on_points["force"] = np.random.default_rng(1).random((len(mesh.points), 3))
        mesh.on_cells["e"] = np.where(is_steel, 200.0, 3.0)
        mesh.on_cells["rho"] = mesh.on_cells["e"] * (1 + centres_of(mesh)[:, 1])
        mesh.on_cells["mass"] = mesh.on_cells["rho"] * volumes_of(mesh.points, mesh.of(TET))
    store_with_sets(
        mesh, [("steel", "block", seed, is_steel), ("foam", "block", 9, ~is_steel)], path
    )
    return mesh, is_steel


@pytest.mark.parametrize(("old_size", "size"), [(7, 3), (3, 6)])
def test_nothing_leaks_between_materials_and_totals_stay(old_size, size):
    old, was_steel = two_materials(old_size, 1, 0.5, "old.hdf")
    mesh, is_steel = two_materials(size, 2, 0.52, "in.hdf")
    convert(
        "in.hdf",
        stages=BRING,
        input_field_rules="{force = 'amount', mass = 'amount', rho = 'density'}",
    )
    new = Mesh(*load())
    assert np.array_equal(new.on_points["t"], np.repeat([10, 500], len(mesh.points) // 2))
    assert np.array_equal(new.on_cells["e"], np.where(is_steel, 200, 3))
    assert new.on_points["force"].sum(0) == pytest.approx(old.on_points["force"].sum(0), 1e-12)
    for before, after in ((was_steel, is_steel), (~was_steel, ~is_steel)):
        total = pytest.approx(old.on_cells["mass"][before].sum(), 1e-12)
        assert new.on_cells["mass"][after].sum() == total
        assert (new.on_cells["rho"] * volumes_of(new.points, new.of(TET)))[after].sum() == total
    assert new.on_cells["rho"] == pytest.approx(
        new.on_cells["e"] * (1 + centres_of(new)[:, 1]), 0.25
    )
    assert ["to keep its total" in text for text in warnings()] == [True, True]


def test_a_small_hot_spot_stays_where_it_is():
    old, mesh = box(3, 10, 0.25), box(3, 2, 0.25, 2)
    spot = np.linalg.norm(centres_of(old) - [0.8, 0.1, 0.3], axis=1).argmin()
    old.on_cells = {"heat": np.eye(1, len(old.cells), spot)[0], "rho": np.full(len(old.cells), 3.0)}
    old.store("old.hdf")
    result = mesh.through(BRING, input_field_rules="{heat = 'amount', rho = 'density'}")
    heat = result.on_cells["heat"]
    assert (
        heat.max() == pytest.approx(1)
        and np.linalg.norm(centres_of(mesh)[heat.argmax()] - centres_of(old)[spot]) < 0.4
    )
    assert result.on_cells["rho"] == pytest.approx(3)


def test_rules_facets_and_own_tags():
    source = models.write_model(3, 4)
    run_job(source, "old.hdf", ranks=1)
    stages = "{op = 'refine', levels = 1}, {op = 'transfer', from = 'old.hdf'}"
    convert(source, stages=stages, input_field_rules="{wall = 'marker', mass = 'amount'}")
    new, old = models.result(), models.result("old.hdf")
    assert new.on_points["wall"][np.isin(new.points, [0, 1]).any(1)].all()
    assert not new.on_points["wall"][(np.abs(new.points - 0.5) < 0.3).all(1)].any()
    assert np.nansum(new.on_cells["mass"]) == pytest.approx(np.nansum(old.on_cells["mass"]))
    assert "replaced" in str(warnings()) and "material" not in str(warnings())


def test_transfer_refuses():
    grid(3).store("old.hdf")
    source = Mesh(grid(2).points, grid(2).cells, {"u": np.ones(4)}).store()
    assert "no field to bring" in refusal(source, stages=BRING)
    Mesh(grid(2).points, grid(2).cells, {"heat": np.ones(4)}).store("old.hdf")
    assert '"heat"' in refusal(source, stages=BRING[:-1] + ", fields = ['haet']}")
    assert "maas" in refusal(source, stages=BRING, input_field_rules="{maas = 'amount'}")
    assert "overwrite" in refusal(source, stages=BRING, output_path="old.hdf")


@pytest.mark.parametrize(
    "stage",
    [
        "smooth'",
        "smooth', boundary = 'free'",
        "optimize', boundary = 'slide'",
        "project', onto = 'ball.hdf'",
    ],
)
def test_a_solution_stays_in_space(stage):
    mesh, sphere = generated("tets", 500, "--noise", 0.35, "--shuffle"), ball(2, 0.5)
    Mesh(sphere.points + 0.5, sphere.cells).store("ball.hdf")
    mesh.on_points = {"u": linear(mesh.points), "load": np.arange(len(mesh.points), dtype=float)}
    result = mesh.through(
        f"{{op = '{stage}, resample = true}}", input_field_rules="{load = 'amount'}"
    )
    assert measured()["largest_move"] > 0.02
    assert result.on_points["u"] == pytest.approx(linear(result.points.clip(0, 1)), abs=1e-9)
    assert np.array_equal(result.on_points["load"], mesh.on_points["load"])
