"""Files that a release wrote, which every later version must take."""

import json
import shutil
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from tools import assert_same, convert, load, meshpipe, vtk_read

STORED = Path(__file__).parents[1] / "stored"
CHECKPOINTS, OUTPUTS = STORED / "0.1.0/checkpoints", STORED / "0.1.0/outputs"
CHECKPOINTS_0_2 = STORED / "0.2.0/checkpoints"

# The stage and iteration where each job was stopped, and a rank count that did not write it.
STOPS = {
    "between": (3, 0, 2),
    "decimate": (1, 3, 3),
    "laplace": (1, 3, 2),
    "laplace_single": (1, 3, 2),
    "missed": (2, 2, 2),
    "optimize": (1, 3, 2),
    "page": (1, 3, 2),
    "partitions": (1, 3, 1),
    "reference": (2, 3, 2),
    "refine": (1, 1, 3),
    "sinc": (1, 4, 3),
    "sinc_batches": (1, 17, 2),
    "sinc_single": (1, 4, 2),
    "slide": (1, 3, 1),
    "smooth_field": (1, 3, 2),
    "taubin": (1, 3, 1),
    "xdmf": (1, 3, 2),
}


def test_a_stored_checkpoint_still_resumes():
    for path in (STORED / "format1").iterdir():
        shutil.copy(path, ".")
    Path(".meshpipe-1-0-out.hdf.tmp").touch()
    meshpipe("job.toml", "--resume", ranks=2)
    resumed = json.loads(Path("out.hdf.json").read_text())["resumed_from"]
    assert resumed == {"stage": 2, "iteration": 3, "round": 2, "name": "stage.2.stages.1"}
    assert not list(Path().glob(".meshpipe*"))
    points, *rest = load()
    meshpipe("job.toml", "--resume")
    assert json.loads(Path("out.hdf.json").read_text())["resumed_from"] is None
    np.testing.assert_allclose(points, load()[0], rtol=0, atol=1e-12)
    np.testing.assert_equal(rest, list(load()[1:]))


def assert_close(actual, expected, tolerance):
    """Compares meshes as `load` gives them. Only reals may differ."""
    assert actual[1] == expected[1]
    arrays = [
        ({"points": actual[0]}, {"points": expected[0]}),
        *zip(actual[2:], expected[2:], strict=True),
    ]
    for found, wanted in arrays:
        assert found.keys() == wanted.keys()
        for name, values in wanted.items():
            if tolerance and values.dtype.kind == "f":
                np.testing.assert_allclose(
                    found[name], values, 0, tolerance, err_msg=name, strict=True
                )
            else:
                np.testing.assert_array_equal(found[name], values, name, strict=True)


def run_to_end(name, ranks):
    """Runs a stored job, from its checkpoint if that is still there. Returns the report."""
    output = tomllib.loads(Path(f"{name}.toml").read_text())["output"]
    meshpipe(f"{name}.toml", "--resume", ranks=ranks, exit_code=3 if name == "missed" else 0)
    return json.loads(Path(output.get("report", f"{output['path']}.json")).read_text())


def finish(name, ranks):
    """Returns the report and the mesh."""
    report = run_to_end(name, ranks)
    return report, load(report["output"]["path"])


def assert_ends_as_unbroken(name, report, mesh):
    unbroken_report, unbroken_mesh = finish(name, 1)
    assert unbroken_report["resumed_from"] is None

    # A later version may round otherwise than the one that made the first iterations.
    is_exact = name.startswith("decimate") or name == "refine"
    assert_close(mesh, unbroken_mesh, 0 if is_exact else 1e-6 if "single" in name else 1e-12)
    assert report.get("missed") == unbroken_report.get("missed")
    for entry, unbroken in zip(report["stages"], unbroken_report["stages"], strict=True):
        for key in ("op", "points", "cells", "iterations", "passes", "rounds"):
            assert entry.get(key) == unbroken.get(key), key


@pytest.mark.parametrize("name", sorted(path.stem for path in CHECKPOINTS.glob("*.toml")))
def test_a_checkpoint_of_the_release_ends_as_an_unbroken_run(name):
    shutil.copytree(CHECKPOINTS, ".", dirs_exist_ok=True)
    stage, iteration, ranks = STOPS[name]
    report, mesh = finish(name, ranks)
    place = {"stage": stage, "iteration": iteration, "round": 0, "name": f"stage.{stage}"}
    assert report["resumed_from"] == place
    assert_ends_as_unbroken(name, report, mesh)


def test_the_page_of_a_resumed_job_has_the_iterations_before_the_checkpoint():
    shutil.copytree(CHECKPOINTS, ".", dirs_exist_ok=True)
    resumed = finish("page", 2)[0]["stages"][0]["convergence"]["values"]
    assert "<polyline" in Path("run.html").read_text()
    unbroken = finish("page", 1)[0]["stages"][0]["convergence"]["values"]
    np.testing.assert_allclose(resumed, unbroken, rtol=0, atol=1e-12)


def place_at(stage, iteration, **more):
    return {"stage": stage, "iteration": iteration, "round": 0, "name": f"stage.{stage}", **more}


# Where each job of 0.2.0 was stopped, and a rank count that did not write it.
STOPS_0_2 = {
    "adapt": (place_at(1, 2), 3),
    "adapt_error": (place_at(1, 16), 2),
    "between": (place_at(3, 0), 3),
    "decimate": (place_at(1, 3), 1),
    "decimate_avoid_intersections": (place_at(1, 3), 2),
    "decimate_max_error": (place_at(1, 3), 2),
    "decimate_preserve": (place_at(1, 3), 1),
    "laplace": (place_at(1, 3), 1),
    "optimize": (place_at(1, 3), 1),
    "refine": (place_at(1, 1), 1),
    "refine_curved": (place_at(1, 1), 2),
    "repeat": (place_at(2, 2, round=2, name="stage.2.stages.1"), 1),
    "series_exo": (place_at(1, 0, step=2), 1),
    "series_hdf": (place_at(1, 0, step=2), 1),
    "series_in_stage": (place_at(1, 2, step=2), 2),
    "series_xdmf": (place_at(1, 0, step=2), 2),
    "sinc": (place_at(1, 5), 2),
    "sinc_single": (place_at(1, 17), 2),
    "smooth_field": (place_at(1, 3), 2),
    "taubin": (place_at(1, 3), 1),
}
JOBS_0_2 = sorted(path.stem for path in CHECKPOINTS_0_2.glob("*.toml"))


def copy_with_fresh_times(folder):
    shutil.copytree(folder, ".", copy_function=shutil.copyfile, dirs_exist_ok=True)


@pytest.mark.parametrize("name", [name for name in JOBS_0_2 if not name.startswith("series")])
def test_a_checkpoint_of_0_2_ends_as_an_unbroken_run(name):
    copy_with_fresh_times(CHECKPOINTS_0_2)
    place, ranks = STOPS_0_2[name]
    report, mesh = finish(name, ranks)
    assert report["resumed_from"] == place
    roles_and_sets = roles_of(f"{name}_out.hdf")
    assert_ends_as_unbroken(name, report, mesh)
    assert roles_and_sets == roles_of(f"{name}_out.hdf")


def finish_series(name, ranks):
    """Returns the report, and the time and mesh of each step as the output holds them."""
    report = run_to_end(name, ranks)
    meshpipe("convert", report["output"]["path"], "at_{step}.hdf", "--set=input.step=all")
    steps = json.loads(Path("at_all.hdf.json").read_text())["steps"]
    return report, {step["time"]: load(step["path"]) for step in steps}


@pytest.mark.parametrize("name", [name for name in JOBS_0_2 if name.startswith("series")])
def test_a_series_of_0_2_goes_on_from_its_spool(name):
    copy_with_fresh_times(CHECKPOINTS_0_2)
    place, ranks = STOPS_0_2[name]
    report, meshes = finish_series(name, ranks)
    assert report["resumed_from"] == place
    assert not list(Path().glob(f"{name}_out.*.steps"))
    unbroken_report, unbroken_meshes = finish_series(name, 1)
    assert unbroken_report["resumed_from"] is None
    times = [step["time"] for step in report["steps"]]
    assert times == list(meshes) == list(unbroken_meshes) == [0.25, 0.5, 2.0, 3.5]
    for time in times:
        assert_close(meshes[time], unbroken_meshes[time], 1e-12)


def field_data_of(path, root="VTKHDF"):
    with h5py.File(path) as file:
        tables = file[root].get("FieldData", {})
        return {name: (data.dtype, data[:].tolist()) for name, data in tables.items()}


def roles_of(path):
    """They are named on the fields and on their groups."""
    with h5py.File(path) as file:
        groups = [file["VTKHDF/PointData"], file["VTKHDF/CellData"]]
        items = [item for group in groups for item in (group, *group.values())]
        return {item.name: dict(item.attrs) for item in items if item.attrs}


@pytest.mark.parametrize("name", ["whole.hdf", "deflated.hdf", "mixed.hdf"])
def test_a_vtkhdf_file_of_the_release_is_read_whole(name):
    convert(OUTPUTS / name)
    assert_close(load(), load(OUTPUTS / name), 0)
    assert_same(vtk_read("out.hdf"), vtk_read(OUTPUTS / name))
    assert field_data_of("out.hdf") == field_data_of(OUTPUTS / name)
    assert roles_of("out.hdf") == roles_of(OUTPUTS / name)


def read_partitions(path):
    """Puts the rows of all partitions in the order of their global ids."""
    with h5py.File(path) as file:
        root = file["VTKHDF"]
        on_points, on_cells = (
            {name: data[:] for name, data in root[group].items() if name != "vtkGhostType"}
            for group in ("PointData", "CellData")
        )
        point_ids, cell_ids = on_points.pop("vtkGlobalPointIds"), on_cells.pop("vtkGlobalCellIds")
        parts = (
            np.split(values, np.cumsum(counts)[:-1])
            for values, counts in (
                (point_ids, root["NumberOfPoints"][:]),
                (root["Connectivity"][:], root["NumberOfConnectivityIds"][:]),
                (root["Offsets"][:], root["NumberOfCells"][:] + 1),
            )
        )
        cells = [
            cell.tolist()
            for ids, corners, offsets in zip(*parts, strict=True)
            for cell in np.split(ids[corners], offsets[1:-1])
        ]
        points, types = root["Points"][:], root["Types"][:]
    point_rows, cell_rows = (np.unique(ids, return_index=True)[1] for ids in (point_ids, cell_ids))
    return (
        points[point_rows],
        [(types[row], cells[row]) for row in cell_rows],
        {name: values[point_rows] for name, values in on_points.items()},
        {name: values[cell_rows] for name, values in on_cells.items()},
    )


def test_a_partitioned_file_of_the_release_is_read_whole():
    path = OUTPUTS / "partitioned.hdf"
    convert(path)
    assert_close(load(), read_partitions(path), 0)
    assert field_data_of("out.hdf") == field_data_of(path)
    assert roles_of("out.hdf")["/VTKHDF/PointData/heat"] == roles_of(path)["/VTKHDF/PointData/heat"]


# VTK's cell type for each of XDMF's names, and for each number in a Mixed stream with its nodes.
# Where there is no count of nodes, the stream has it.
XDMF_NAMES = {"Triangle": 5, "Quadrilateral": 9, "Tetrahedron": 10, "Triangle_10": 69}
XDMF_NUMBERS = {
    1: (2, None), 2: (4, None), 3: (7, None), 4: (5, 3), 5: (9, 4), 6: (10, 4), 7: (14, 5),
    8: (13, 6), 9: (12, 8), 34: (21, 3), 35: (28, 9), 36: (22, 6), 37: (23, 8), 38: (24, 10),
    39: (27, 13), 40: (26, 15), 41: (32, 18), 48: (25, 20), 49: (33, 24), 50: (29, 27),
}  # fmt: skip


def values_in(element):
    name, dataset = element.find("DataItem").text.split(":")
    with h5py.File(OUTPUTS / name) as file:
        return file[dataset][:]


def cells_in(topology):
    values, name = values_in(topology).tolist(), topology.get("TopologyType")
    if name != "Mixed":
        return [(XDMF_NAMES[name], ids) for ids in values]
    cells, stream = [], iter(values)
    for number in stream:
        kind, nodes = XDMF_NUMBERS[number]
        ids = [next(stream) for _ in range(nodes or next(stream))]
        # XDMF's vertex is a polyvertex of one node, and its line a polyline of two.
        cells.append(({(2, 1): 1, (4, 2): 3}.get((kind, len(ids)), kind), ids))
    return cells


def read_xdmf(path):
    """The first grid has the points. A later one tags cells, and adds those that are new."""
    first, *tag_grids = ElementTree.parse(path).iter("Grid")
    points, cells = values_in(first.find("Geometry")), cells_in(first.find("Topology"))
    fields = {"Node": {}, "Cell": {}}
    for attribute in first.iter("Attribute"):
        fields[attribute.get("Center")][attribute.get("Name")] = values_in(attribute)
    tagged = [cells_in(grid.find("Topology")) for grid in tag_grids]
    cells += [cell for grid_cells in tagged for cell in grid_cells if cell not in cells]
    for grid, grid_cells in zip(tag_grids, tagged, strict=True):
        attribute = grid.find("Attribute")
        tags = values_in(attribute)
        field = fields["Cell"][attribute.get("Name")] = np.full(len(cells), -1, tags.dtype)
        field[[cells.index(cell) for cell in grid_cells]] = tags
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])]), cells, *fields.values()


@pytest.mark.parametrize("name", sorted(path.name for path in OUTPUTS.glob("*.xdmf")))
def test_an_xdmf_file_of_the_release_is_read_whole(name):
    convert(OUTPUTS / name)
    assert_close(load(with_sets=False), read_xdmf(OUTPUTS / name), 0)
    assert field_data_of("out.hdf") == field_data_of((OUTPUTS / name).with_suffix(".h5"), "/")
