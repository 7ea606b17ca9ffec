"""Choosing a step, matching series by their times, and keeping the time."""

import h5py
import numpy as np
import pytest
import xdmf_text as xdmf
from meshes import grid
from tools import (
    convert,
    load,
    meshpipe,
    refusal,
    report,
    run_job,
    run_paraview,
    vtk_read,
    warnings,
)
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader


def step(name, value, *more, **attributes):
    values = xdmf.attribute(name, xdmf.inline([value] * 16))
    return xdmf.uniform(values, *more, **attributes)


def series(name, times):
    """The field `name` holds each step's time."""
    steps = [step(name, time, xdmf.time(time)) for time in times]
    return xdmf.collection("Temporal", *steps, Name=name)


def chosen(source, **settings):
    run_job(source, ranks=2, **settings)
    entry = report()["input"]
    return entry["step"], entry["time"], {name: values[0] for name, values in load()[2].items()}


def test_series_are_matched_by_time():
    source = xdmf.document(series("u", [0, 0.1, 0.2, 0.3]), series("p", [0, 0.200000003, 0.4]))
    assert chosen(source, input_step=2) == (2, 0.2, {"u": 0.2, "p": 0.200000003})
    assert warnings() == []
    assert chosen(source, input_time=0.12) == (1, 0.1, {"u": 0.1})
    assert '"p" is left out: it has no step at the time 0.1' in warnings()[0]
    assert chosen(source) == (4, 0.4, {"p": 0.4})
    assert chosen(source, input_grid="u") == (3, 0.3, {"u": 0.3})
    assert "no step 5; the file has 5" in refusal(source, input_step=5)
    assert "steps: 5; this is step 4\ntime: 0.4" in meshpipe("info", source).stdout


def test_close_times_that_are_large_stay_apart():
    source = xdmf.document(series("u", [1e9, 1e9 + 1, 1e9 + 2]), series("p", [1e9, 1e9 + 2]))
    assert chosen(source, input_step=1) == (1, 1e9 + 1, {"u": 1e9 + 1})


def test_a_single_step_goes_with_every_step_and_says_so():
    source = xdmf.document(series("rho", [0]), series("u", [0, 1]))
    assert chosen(source) == (1, 1, {"rho": 0, "u": 1})
    assert '"rho" has only the time 0' in warnings()[0]


def timed(kind, values):
    return xdmf.element("Time", xdmf.inline(values), TimeType=kind)


TIMES = [10, 12.5, 15]
WAYS = {
    "list": lambda: [timed("List", TIMES), *(step("u", t) for t in TIMES)],
    "slab": lambda: [timed("HyperSlab", [10, 2.5, 3]), *(step("u", t) for t in TIMES)],
    "pieces": lambda: [xdmf.collection("Spatial", step("u", t, xdmf.time(t))) for t in TIMES],
    "restart": lambda: [series("u", TIMES[:1]), series("u", TIMES[1:])],
}


@pytest.mark.parametrize("way", WAYS)
def test_ways_to_give_times(way):
    source = xdmf.document(xdmf.collection("Temporal", *WAYS[way]()))
    assert chosen(source, input_time=13) == (1, 12.5, {"u": 12.5})
    assert chosen(source, input_time=-1e9) == (0, 10, {"u": 10})


def test_a_grid_inside_each_step_is_chosen_with_the_step():
    def both(time):
        grids = (step(name, time, Name=name) for name in ("fluid", "solid"))
        return xdmf.collection("Spatial", xdmf.time(time), *grids)

    source = xdmf.document(xdmf.collection("Temporal", *map(both, TIMES)))
    assert chosen(source, input_grid="solid", input_step=1) == (1, 12.5, {"solid": 12.5})


def test_a_choice_that_cannot_be_made():
    source = grid(3).store()
    assert chosen(source) == (None, None, {})
    assert "gives no times" in refusal(source, input_time=1)
    assert "no time steps" in refusal(source, input_step=1)
    assert "remove one" in refusal(xdmf.document(series("u", TIMES)), input_time=1, input_step=0)


def add_steps(block, name, times):
    """Makes a stored mesh of nine points a series, whose field `name` holds each step's time."""
    steps = block.create_group("Steps")
    steps.attrs["NSteps"], steps["Values"] = len(times), np.array(times, "f8")
    steps[f"PointDataOffsets/{name}"] = 9 * np.arange(len(times))
    block[f"PointData/{name}"] = np.repeat(np.array(times, "f8"), 9)


def test_vtkhdf_blocks_are_matched_by_time():
    with h5py.File(grid(3).store("one.hdf")) as one, h5py.File("in.hdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs["Type"] = "MultiBlockDataSet"
        for name, times in (("a", [0, 1, 2]), ("b", [0, 2])):
            one.copy("VTKHDF", root, name)
            add_steps(root[name], "u", times)
    run_job("in.hdf", input_step=2)
    assert load()[2]["u"].tolist() == [2] * 18
    assert chosen("in.hdf", input_time=1) == (1, 1, {"u": 1})
    assert "/VTKHDF/b/Steps is left out" in warnings()[0]


def test_the_time_is_kept_through_both_formats():
    time = 0.1 + 0.2
    with h5py.File(grid(3).store(), "r+") as file:
        add_steps(file["VTKHDF"], "u", [0, time, 1])
    convert("in.hdf", "a.hdf", "{op = 'compact'}", input_time=0.3, output_partitions=2)
    assert vtk_read("a.hdf").GetFieldData().GetArray("TimeValue").GetValue(0) == time
    convert("a.hdf", "b.xdmf")
    assert warnings("b.xdmf") == []
    reader = vtkXdmfReader(file_name="b.xdmf")
    reader.UpdateInformation()
    assert reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS()) == (
        time,
    )
    assert chosen("b.xdmf") == (0, time, {"u": time})
    (seen,) = run_paraview("paraview_open.py", "out.hdf")
    assert seen["mesh", "TimeValue"][2] == np.float64(time).tobytes()
    values = [seen["point", "u"][2] for seen in run_paraview("paraview_xdmf.py", "read", "b.xdmf")]
    assert values == [np.full(9, time).tobytes()] * 2


@pytest.mark.parametrize("chosen_step", range(3))
def test_field_data_whose_sizes_are_a_row_short(chosen_step):
    with h5py.File(grid(3).store(), "r+") as file:
        root = file["VTKHDF"]
        add_steps(root, "u", TIMES)
        root["FieldData/f"] = [0, 1, 1, 2, 2, 2]
        root["Steps/FieldDataOffsets/f"] = [0, 1, 3]
        root["Steps/FieldDataSizes/f"] = [[1, 2], [1, 3]]
    run_job("in.hdf", input_step=chosen_step)
    with h5py.File("out.hdf") as file:
        assert file["VTKHDF/FieldData/f"][:].tolist() == [chosen_step] * (chosen_step + 1)


def test_times_may_be_padded_as_fortran_writes_them():
    def padded(name, times):
        steps = [step(name, time, xdmf.time(f"{time:12.5E} ")) for time in times]
        return xdmf.collection("Temporal", *steps)

    source = xdmf.document(padded("u", range(5)), padded("p", [0, 2, 4]))
    assert chosen(source, input_step=2) == (2, 2, {"u": 2, "p": 2})


def test_the_default_step_is_the_last_of_the_fields_that_are_asked_for():
    source = xdmf.document(series("u", [0, 1]), series("p", [0, 0.5, 1, 2]))
    assert chosen(source, input_fields="u") == (2, 1, {"u": 1})
    assert chosen(source, input_fields="u,p") == (2, 1, {"u": 1, "p": 1})
    assert chosen(source, input_fields="p") == (3, 2, {"p": 2})


def test_a_stale_time_value_gives_way_to_the_steps_time():
    stale = xdmf.attribute("TimeValue", xdmf.inline([0.0]), "Grid")
    convert(xdmf.document(xdmf.uniform(xdmf.time(6), stale)))
    with h5py.File("out.hdf") as file:
        stored = {name: values[0] for name, values in file["VTKHDF/FieldData"].items()}
    assert stored == {"TimeValue": 6, "TimeValue_": 0}
    assert "becomes TimeValue_" in warnings()[0]
