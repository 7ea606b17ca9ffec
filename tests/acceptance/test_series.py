"""A series in one job gives each step the bits that a job on that step alone does."""

from pathlib import Path

import h5py
import models
import numpy as np
import pytest
import xdmf_text as xdmf
from launch import with_fault
from meshes import TET, TRIANGLE, generated
from tools import convert, load, meshpipe, refusal, report, run_job, run_paraview, warnings
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOHDF import vtkHDFReader

TIMES = [0.0, 0.25, 0.5, 2.0]
SHRINK = "{op = 'weld'}, {op = 'smooth', iterations = 3}, {op = 'decimate', keep = 0.3}, {op = 'normals'}"


def write_series(mesh, kind, changes=lambda step: {}, times=TIMES):
    """`changes` may give a step other points, cells or fields."""
    grids = []
    for step, time in enumerate(times):
        given = {"points": mesh.points, "cells": mesh.of(kind), **changes(step)}
        points, cells = given.pop("points"), given.pop("cells")
        names = [f"{name}_{hash(a.tobytes())}" for name, a in (("p", points), ("c", cells))]
        fields = {
            "heat": np.sin(3 * points[:, 0] + time).astype("f4"),
            "flow": points * (1 + time),
            "phase": (points[:, 1] * 5 + step).astype("i2"),
            "rho": np.cos(points[cells, 2].mean(1) * step),
            **given,
        }
        attributes = [
            xdmf.attribute(
                name,
                xdmf.stored(f"{name}{step}", values),
                "Node" if len(values) == len(points) else "Cell",
            )
            for name, values in fields.items()
        ]
        topology = xdmf.topology(xdmf.stored(names[1], cells), models.TOPOLOGIES[cells.shape[1]])
        geometry = xdmf.geometry(xdmf.stored(names[0], points))
        grids.append(xdmf.uniform(xdmf.time(time), *attributes, cells=topology, points=geometry))
    return xdmf.document(xdmf.collection("Temporal", *grids))


def steps_of(target, key):
    return [step[key] for step in report(target)["steps"]]


def assert_as_single_steps(source, stages, target="out.hdf", steps=(2, 3), **settings):
    """Both the report and the file."""
    for step in steps:
        run_job(source, "one.hdf", stages, ranks=1, input_step=step, **settings)
        assert steps_of(target, "checksum")[step] == report("one.hdf")["output"]["checksum"]
        run_job(target, "back.hdf", ranks=1, input_step=step)
        np.testing.assert_equal(load("back.hdf"), load("one.hdf"))
        assert report("back.hdf")["input"]["time"] == TIMES[step]


@pytest.mark.parametrize(
    ("shape", "stages"),
    [
        ("torus --soup", SHRINK),
        (
            "torus",
            "{op = 'threshold', field = 'still', min = 0.2}, {op = 'fill_holes'}, {op = 'renumber'}",
        ),
        ("tets", "{op = 'smooth', resample = true}, {op = 'refine', levels = 1}, {op = 'surface'}"),
        ("tets", "{op = 'adapt', size = 0.3}, {op = 'order', to = 2}, {op = 'quality'}"),
    ],
)
def test_a_fixed_mesh_is_replayed_and_stored_once(shape, stages):
    mesh = generated(shape.split()[0], 200, "--shuffle", *shape.split()[1:])
    source = write_series(mesh, mesh.cells[0][0], lambda _: {"still": mesh.points[:, 0]})
    convert(source, stages=stages, input_step="all")
    assert steps_of("out.hdf", "replayed") == [False, True, True, True]
    assert_as_single_steps(source, stages)
    with h5py.File("out.hdf") as file:
        points = report()["output"]["points"]
        assert len(file["VTKHDF/Points"]) == len(file["VTKHDF/PointData/still"]) == points
        assert len(file["VTKHDF/PointData/heat"]) == 4 * points
    assert not list(Path().glob("*.steps"))


def test_facets_keep_their_own_values_in_a_replay():
    run_job(models.write_model(3, 2), "model.hdf", ranks=1)
    mesh = models.result("model.hdf")
    ids = np.array([v for kind, ids in mesh.cells for v in [{TET: 6, TRIANGLE: 4}[kind], *ids]])
    topology = xdmf.topology(xdmf.stored("mixed", ids), "Mixed", NumberOfElements=len(mesh.cells))
    grids, random = [], np.random.default_rng(1)
    for step, time in enumerate(TIMES):
        flux = np.where(random.random(len(mesh.cells)) < 0.5, np.nan, np.arange(len(mesh.cells)))
        field = xdmf.attribute("flux", xdmf.stored(f"flux{step}", flux), "Cell")
        geometry = xdmf.geometry(xdmf.stored("model", mesh.points))
        grids.append(xdmf.uniform(xdmf.time(time), field, cells=topology, points=geometry))
    source = xdmf.document(xdmf.collection("Temporal", *grids))
    convert(source, stages="{op = 'surface'}", input_step="all")
    assert steps_of("out.hdf", "replayed") == [False, True, True, True]
    assert_as_single_steps(source, "{op = 'surface'}")


@pytest.mark.parametrize(
    ("change", "stages", "why"),
    [
        (lambda m: {"points": m.points * 2}, SHRINK, "the mesh"),
        (lambda m: {"cells": m.of(TRIANGLE)[9:]}, SHRINK, "the mesh"),
        (
            lambda m: {"ease": 0 * m.points[:, 0]},
            "{op = 'smooth', weight = 'ease'}",
            "a stage reads",
        ),
        (lambda m: {"ease": np.arange(len(m.points), dtype=float)}, SHRINK, "rows that merge"),
    ],
)
@pytest.mark.parametrize("target", ["out.hdf", "out.xdmf"])
def test_a_step_that_differs_runs_in_full(change, stages, why, target):
    mesh = generated("torus", 100, "--soup")
    plain = {"ease": np.ones(len(mesh.points))}
    source = write_series(mesh, TRIANGLE, lambda step: plain | change(mesh) if step >= 2 else plain)
    log = run_job(source, target, stages, ranks=2, input_step="all").stdout
    assert steps_of(target, "replayed")[:3] == [False, True, False] and why in log
    assert ("disagree" in str(warnings(target))) == ("merge" in why)
    assert_as_single_steps(source, stages, target, (1, 3))


def test_vtk_and_paraview_play_it():
    mesh = generated("torus", 200)
    source, expected = write_series(mesh, TRIANGLE), []
    for target in ("out.xdmf", "out.exo", "out.hdf", "step_{step}.hdf"):
        run_job(source, target, SHRINK, input_step="all")
    assert steps_of("step_all.hdf", "path") == [f"step_{step}.hdf" for step in range(4)]
    reader = vtkHDFReader(file_name="out.hdf")
    for step, time in enumerate(TIMES):
        reader.UpdateTimeStep(time)
        heat = load(f"step_{step}.hdf")[2]["heat"]
        assert np.array_equal(
            vtk_to_numpy(reader.GetOutput().GetPointData().GetArray("heat")), heat
        )
        expected.append((time, heat.min(), heat.max()))
    assert run_paraview("paraview_series.py", "heat", "out.xdmf", "out.exo") == [expected] * 2


def test_exodus_and_vtkhdf_series_are_read_again():
    mesh = generated("tets", 100)
    convert(write_series(mesh, TET), "first.exo", input_step="all")
    stages = "{op = 'refine', levels = 1}"
    convert(
        "first.exo",
        "second.hdf",
        stages,
        input_step="all",
        output_partitions=2,
        output_compression=1,
    )
    assert_as_single_steps("first.exo", stages, "second.hdf", [3])
    run_job("first.exo", "plain.hdf", input_step="all")
    for source in ("second.hdf", "plain.hdf"):
        run_job(source, stages=stages, input_step="all")
        assert steps_of("out.hdf", "replayed") == [False, True, True, True]
        assert_as_single_steps(source, stages, steps=[2])


def test_fields_may_come_late_and_global_ones_vary():
    mesh = generated("torus", 100)
    source = write_series(
        mesh, TRIANGLE, lambda step: {"late": mesh.points[:, 0]} if step == 2 else {}
    )
    run_job(source, "first.hdf", input_step="all")
    assert "lack the field late" in str(warnings("first.hdf"))
    with h5py.File("first.hdf", "a") as file:
        file["VTKHDF/FieldData/energy"] = [5.0, 6.0, 7.0, 8.0]
        file["VTKHDF/Steps/FieldDataOffsets/energy"] = np.arange(4)
        file["VTKHDF/Steps/FieldDataSizes/energy"] = np.ones((4, 2), int)
    run_job("first.hdf", input_step="all")
    reader = vtkHDFReader(file_name="out.hdf")
    for step, time in enumerate(TIMES):
        reader.UpdateTimeStep(time)
        data = reader.GetOutput()
        assert vtk_to_numpy(data.GetFieldData().GetArray("energy")).tolist() == [5 + step]
        assert np.isnan(vtk_to_numpy(data.GetPointData().GetArray("late"))).all() == (step != 2)


@pytest.mark.parametrize(
    ("target", "chance"), [("out.hdf", 9), ("out.hdf", 17), ("out.exo", 16), ("out.xdmf", 17)]
)
def test_a_checkpoint_resumes_at_its_step(target, chance):
    source = write_series(generated("torus", 200), TRIANGLE, times=range(20))
    run_job(source, target, "{op = 'decimate', keep = 0.5}", ranks=1, input_step="all")
    data = Path(target.replace(".xdmf", ".h5"))
    unbroken = data.read_bytes()
    data.unlink()
    settings = [f"--set=input.path={source}", f"--set=output.path={target}", "--set=input.step=all"]
    with_fault(f"stop:{chance}", "job.toml", *settings, exit_code=75)
    assert not data.exists()
    assert (
        "another input.step" in meshpipe("job.toml", *settings[:2], "--resume", exit_code=2).stderr
    )
    meshpipe("job.toml", *settings, "--resume", ranks=2)
    assert data.read_bytes() == unbroken and steps_of(target, "step") == list(range(20))
    assert (report(target)["resumed_from"]["step"] > 0) == (chance > 9)


@pytest.mark.parametrize("target", ["out.hdf", "out.exo"])
def test_waiting_steps_are_checked_and_those_after_the_checkpoint_dropped(target):
    source = write_series(generated("torus", 200), TRIANGLE, times=range(20))
    run_job(source, target, ranks=1, input_step="all")
    unbroken = Path(target).read_bytes()
    job = [
        "job.toml",
        "--resume",
        f"--set=input.path={source}",
        f"--set=output.path={target}",
        "--set=input.step=all",
    ]

    def stop_after(chance):
        with_fault(f"stop:{chance}", *job, exit_code=75)

    # As if it had been killed some steps after its checkpoint.
    checkpoint, spool = Path(f"{target}.checkpoint"), Path(f"{target}.steps")
    stop_after(4)
    early = checkpoint.read_bytes(), spool.stat().st_size
    stop_after(12)
    checkpoint.write_bytes(early[0])
    spool.write_bytes(spool.read_bytes()[: early[1]].ljust(spool.stat().st_size, b"?"))
    stop_after(3)
    stop_after(4)

    whole = spool.read_bytes()
    assert len(whole) > early[1]
    for place in (20, len(whole) // 2, len(whole) - 1):
        spool.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert "are damaged" in meshpipe(*job, ranks=2, exit_code=2).stderr
    spool.write_bytes(whole)
    meshpipe(*job, ranks=3)
    assert report(target)["resumed_from"]["step"] > 3 and Path(target).read_bytes() == unbroken


def test_what_a_file_cannot_hold_is_refused_and_leaves_nothing():
    mesh = generated("torus", 100)
    source = write_series(mesh, TRIANGLE, lambda step: {"points": mesh.points + step})
    for target in ("out.stl", "out.exo"):
        assert "put {step}" in refusal(source, input_step="all", output_path=target)
    assert "put {step}" in refusal(
        source, input_step="all", stages="{op = 'write', path = 'out_.hdf'}"
    )
    assert '"all"' in refusal(source, input_step="every")
    assert not list(Path().glob("*out*"))
    run_job(source, stages="{op = 'write', path = 'at{step}.stl'}", input_step="all", ranks=1)
    assert len(list(Path().glob("at?.stl"))) == 4


def test_a_series_moves_onto_a_new_mesh():
    source = write_series(generated("torus", 100), TRIANGLE)
    stages = (
        f"{{op = 'refine', levels = 1}}, {{op = 'transfer', from = '{source}', fields = ['flow']}}"
    )
    run_job(source, "at{step}.hdf", stages, ranks=2, input_step="all", input_fields="[]")
    for step, time in enumerate(TIMES):
        points, _, fields, _ = load(f"at{step}.hdf")
        assert fields["flow"] == pytest.approx(points * (1 + time))
