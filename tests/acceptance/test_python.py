"""The Python module, judged by the program on the same mesh in a file."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import metadata
from itertools import permutations
from pathlib import Path

import meshes
import meshio
import meshpipe
import numpy as np
import pytest
import pyvista
from tools import assert_same, load, report, run_job, vtk_read
from vtkmodules.vtkCommonCore import vtkIdTypeArray
from vtkmodules.vtkCommonDataModel import vtkPolyData, vtkUnstructuredGrid
from vtkmodules.vtkFiltersCore import vtkAppendFilter

SMOOTH = [{"op": "smooth", "iterations": 5}]
ENDLESS = [{"op": "smooth", "method": "laplace", "iterations": 10**8}]


def inline(stages):
    """As run_job takes them."""
    tables = (", ".join(f"{key} = {json.dumps(value)}" for key, value in s.items()) for s in stages)
    return ", ".join(f"{{{table}}}" for table in tables)


def program(source, stages, **settings):
    run_job(source, stages=inline(stages), ranks=1, **settings)
    return report()["output"]["checksum"]


def generated(shape, *options, vertices=400):
    """The same mesh for the tests' oracles, and for the module."""
    mesh = meshes.generated(shape, vertices, "--shuffle", *options)
    mesh.on_points = {"u": mesh.points.astype("f4"), "n": np.arange(len(mesh.points), dtype="i2")}
    mesh.on_cells = {"side": (mesh.points[[ids[0] for _, ids in mesh.cells], 0] > 0.5).astype("u1")}
    kind = mesh.cells[0][0]
    arrays = meshpipe.Mesh(mesh.points, mesh.of(kind), kind, None, mesh.on_points, mesh.on_cells)
    return mesh, arrays


def assert_arrays_equal(found, wanted):
    assert found.keys() == wanted.keys()
    for name, values in wanted.items():
        np.testing.assert_array_equal(found[name], values, name, strict=True)


@pytest.mark.parametrize(
    ("shape", "stages"),
    [
        ("torus", []),
        (
            "torus",
            [*SMOOTH, {"op": "decimate", "keep": 0.4}, {"op": "distance"}, {"op": "normals"}],
        ),
        ("tets", [{"op": "adapt", "size": 0.2, "regions": "side"}, {"op": "quality"}]),
        ("tets", [{"op": "order", "to": 2}, {"op": "renumber"}]),
        ("hexes", [{"op": "threshold", "field": "side", "min": 1}, {"op": "surface"}]),
    ],
)
def test_arrays_and_paths_give_the_programs_bits(shape, stages):
    mesh, arrays = generated(shape)
    run_job(mesh.store(), stages=inline(stages), ranks=2)
    points, cells, on_points, on_cells = load()
    before = pickle.dumps(arrays)
    for given in (arrays, "in.hdf", Path("in.hdf")):
        result = meshpipe.run(given, stages, maps=given is arrays)
        np.testing.assert_array_equal(result.mesh.points, points, strict=True)
        assert [(result.mesh.cell_types, ids) for ids in result.mesh.cells.tolist()] == cells
        assert_arrays_equal(result.mesh.point_data, on_points)
        assert_arrays_equal(result.mesh.cell_data, on_cells)
        for key in ("checksum", "points", "cells", "measure"):
            assert result.report["output"][key] == report()["output"][key]
        assert [s["op"] for s in result.report["stages"]] == [s["op"] for s in stages]
    assert pickle.dumps(arrays) == before


def test_no_file_is_made_and_nothing_is_printed(capfd):
    arrays = generated("torus")[1]
    before = sorted(Path().iterdir())
    meshpipe.run(arrays, [{"op": "repeat", "times": 2, "stages": [*SMOOTH, {"op": "project"}]}])
    assert sorted(Path().iterdir()) == before and capfd.readouterr() == ("", "")


def test_arrays_as_users_have_them():
    mesh, arrays = generated("terrain")
    arrays.points = arrays.points[:, :2]
    wanted = meshpipe.run(arrays, SMOOTH).mesh
    count = len(mesh.points)
    odd = {
        "flag": np.arange(count) % 3 == 0,
        "tensor": np.arange(9.0 * count).reshape(count, 3, 3),
        "column": np.ones((count, 1), ">f4"),
        "strided": np.arange(2 * count)[::2],
        "a/b \N{DEGREE SIGN}": np.zeros(count, "u8"),
    }
    texts = {"units": np.array(["mm", "\N{MICRO SIGN}s"]), "time": np.array([2.5])}
    given = meshpipe.Mesh(
        np.asfortranarray(arrays.points),
        arrays.cells.astype("u2").tolist(),
        point_data=odd,
        field_data=texts,
    )
    found = meshpipe.run(given, ({"op": "smooth", "iterations": np.int32(5), "weight": None},)).mesh
    np.testing.assert_array_equal(found.points, wanted.points, strict=True)
    assert found.points.shape[1] == 2
    assert_arrays_equal(found.point_data, odd | {"column": np.ones((count, 1), "f4")})
    assert_arrays_equal(found.field_data, texts)
    assert len(meshpipe.run(meshpipe.Mesh(np.zeros((5, 3))), [{"op": "renumber"}]).mesh.points) == 5
    assert len(meshpipe.run(meshpipe.Mesh(np.zeros((0, 3))), SMOOTH).mesh.cells) == 0


def test_sets_and_rules_act_as_in_a_file():
    _, arrays = generated("tets")
    arrays.point_data["load"] = np.ones(len(arrays.points))
    arrays.sets = [
        meshpipe.Set(
            "steel", "block", np.flatnonzero(arrays.cell_data["side"]), id=4, type="TETRA"
        ),
        meshpipe.Set("floor", "nodes", np.flatnonzero(arrays.points[:, 2] == 0)),
    ]
    stages = [{"op": "threshold", "sets": "steel", "cut": "cut"}, {"op": "refine", "levels": 1}]
    keys = {"field_rules": {"load": "amount"}, "fields": ["load"]}
    result = meshpipe.run(arrays, [{"op": "write", "path": "in.hdf"}, *stages], input=keys)
    program("in.hdf", stages, input_field_rules="{load = 'amount'}")
    for key in ("checksum", "sets_checksum", "sets"):
        assert result.report["output"][key] == report()["output"][key]
    steel, floor, cut = result.mesh.sets
    assert (steel.id, steel.type, cut.kind, [*result.mesh.point_data]) == (
        4,
        "TETRA",
        "facets",
        ["load"],
    )
    assert set(result.mesh.cell_types[cut.members]) == {meshes.TRIANGLE}
    np.testing.assert_array_equal(floor.members, np.flatnonzero(result.mesh.points[:, 2] == 0))
    for again in (result.mesh, meshpipe.run("out.hdf").mesh):
        assert (
            meshpipe.run(again).report["output"]["sets_checksum"]
            == report()["output"]["sets_checksum"]
        )


def test_maps_follow_rows_that_merge_split_and_go():
    soup = generated("torus", "--soup")[1]
    soup.point_data = {}
    kept = soup.cell_data["side"] == 1
    stages = [
        {"op": "weld"},
        {"op": "threshold", "field": "side", "min": 1},
        {"op": "refine", "levels": 1},
        {"op": "renumber"},
    ]
    result = meshpipe.run(soup, stages, maps=True)
    points, cells, mesh = result.point_map, result.cell_map, result.mesh
    stays = (soup.points[:, None] == soup.points[soup.cells[kept].ravel()]).all(2).any(1)
    np.testing.assert_array_equal(points.old_to_new >= 0, stays)
    np.testing.assert_array_equal(mesh.points[points.old_to_new[stays]], soup.points[stays])
    is_old = points.new_to_old >= 0
    assert is_old.sum() == len(np.unique(soup.points[stays], axis=0))
    np.testing.assert_array_equal(soup.points[points.new_to_old[is_old]], mesh.points[is_old])
    areas = np.bincount(cells.new_to_old, meshes.areas_of(mesh.points, mesh.cells), len(kept))
    np.testing.assert_allclose(areas, meshes.areas_of(soup.points, soup.cells) * kept, atol=1e-14)
    np.testing.assert_array_equal(
        cells.old_to_new[kept], np.unique(cells.new_to_old, return_index=True)[1]
    )
    assert (cells.old_to_new[~kept] == -1).all()

    result = meshpipe.run(soup, [{"op": "weld"}, {"op": "decimate", "keep": 0.5}], maps=True)
    moves = np.linalg.norm(result.mesh.points[result.point_map.old_to_new] - soup.points, axis=1)
    assert result.point_map.old_to_new.min() == 0 and moves.max() < 0.6


def ball():
    sphere = pyvista.Sphere(theta_resolution=16, phi_resolution=12)
    sphere["height"], sphere["way"] = sphere.points[:, 2], sphere.points.astype(float)
    sphere.cell_data["number"] = np.arange(sphere.n_cells, dtype="i4")
    sphere.field_data["steps"] = np.arange(3)
    sphere.set_active_vectors("way")
    return sphere


@pytest.mark.parametrize(
    "kind", [pyvista.PolyData, pyvista.UnstructuredGrid, vtkPolyData, vtkUnstructuredGrid]
)
def test_a_data_set_comes_back_as_its_kind_with_the_programs_bits(kind):
    given = kind()
    given.DeepCopy(ball() if given.IsA("vtkPolyData") else ball().cast_to_unstructured_grid())
    stages = [*SMOOTH, {"op": "decimate", "keep": 0.5}, {"op": "transform", "rotate": 30}]
    pyvista.wrap(given).save(path := "in.vtp" if given.IsA("vtkPolyData") else "in.vtu")
    result = meshpipe.run(given, stages)
    assert result.report["output"]["checksum"] == program(path, stages)
    assert isinstance(result.mesh, kind) and isinstance(result.mesh, pyvista.DataSet) == isinstance(
        given, pyvista.DataSet
    )
    assert_same(result.mesh, vtk_read("out.hdf"))
    data = result.mesh.GetPointData()
    assert (data.GetNormals().GetName(), data.GetVectors().GetName()) == ("Normals", "way")


def test_polydata_of_every_kind_of_cell():
    points = np.random.default_rng(1).random((9, 3))
    given = pyvista.PolyData(
        points,
        verts=[1, 8],
        lines=[3, 0, 4, 8],
        faces=[4, 0, 1, 2, 3, 3, 3, 2, 4],
        strips=[4, 4, 5, 6, 7],
    )
    given.cell_data["row"], given["is_high"] = np.arange(5), points[:, 2] > 0.5
    given.field_data["note"] = ["as given"]
    given["words"] = list("abcdefghi")
    with pytest.warns(meshpipe.MeshWarning, match="words is left out"):
        result = meshpipe.run(given, [{"op": "renumber"}], maps=True)
    mesh = result.mesh
    assert (mesh.n_verts, mesh.n_lines, mesh.n_cells) == (1, 1, 6) and [
        *mesh.field_data["note"]
    ] == ["as given"]
    np.testing.assert_array_equal(mesh["is_high"], mesh.points[:, 2] > 0.5, strict=True)
    np.testing.assert_array_equal(mesh["row"], result.cell_map.new_to_old)
    np.testing.assert_array_equal(mesh["row"][result.cell_map.old_to_new], np.arange(5))
    for cell, row in zip(mesh.cell, mesh["row"], strict=True):
        assert {*map(tuple, cell.points)} <= {*map(tuple, given.get_cell(row).points)}


def test_other_data_sets_become_unstructured_grids():
    image = pyvista.ImageData(dimensions=(4, 4, 4))
    image.field_data["time"] = [1.5]
    result = meshpipe.run(image, [{"op": "quality"}]).mesh
    assert isinstance(result, pyvista.UnstructuredGrid) and result.volume == pytest.approx(27)
    assert result["scaled_jacobian"].min() == 1 and result.field_data["time"] == [1.5]
    curved = meshpipe.run(ball(), [{"op": "order", "to": 2}]).mesh
    assert set(curved.celltypes) == {pyvista.CellType.QUADRATIC_TRIANGLE}
    assert meshpipe.run(pyvista.PolyData(), SMOOTH).mesh.n_points == 0


def test_vtks_own_types_and_component_names_stay():
    given, ids = ball(), vtkIdTypeArray()
    ids.DeepCopy(pyvista.convert_array(np.arange(given.n_points)))
    ids.SetName("ids")
    given.GetPointData().SetGlobalIds(ids)
    given.GetPointData().GetArray("way").SetComponentName(1, "north")
    data = meshpipe.run(given, [{"op": "refine", "levels": 1}]).mesh.GetPointData()
    assert (
        data.GetGlobalIds().IsA("vtkIdTypeArray")
        and data.GetArray("way").GetComponentName(1) == "north"
    )
    assert len(set(pyvista.convert_array(data.GetGlobalIds()))) == data.GetNumberOfTuples()


def test_pieces_with_ghosts_become_one_mesh():
    mesh, _ = generated("tets")
    run_job(mesh.store(), ranks=1, output_partitions=5)
    appended = vtkAppendFilter()
    for at in range(5):
        piece = pyvista.wrap(vtk_read("out.hdf").GetPartition(at))
        del piece.point_data["vtkGlobalPointIds"]
        for data in (piece.point_data, piece.cell_data):  # Or the filter would drop the ghosts.
            data["flags"] = data.pop("vtkGhostType")
        appended.AddInputData(piece)
    appended.Update()
    given = pyvista.wrap(appended.GetOutput())
    for data in (given.point_data, given.cell_data):
        data["vtkGhostType"] = data.pop("flags")
    with pytest.warns(
        meshpipe.MeshWarning, match=f"{given.n_cells - len(mesh.cells)} cells are dropped"
    ):
        whole = meshpipe.run(given).mesh
    assert (whole.n_points, whole.n_cells) == (len(mesh.points), len(mesh.cells))
    assert "vtkGhostType" not in whole.array_names
    assert whole.volume == pytest.approx(meshes.volumes_of(mesh.points, mesh.of(meshes.TET)).sum())


def test_the_order_of_the_sets_changes_no_bit():
    _, arrays = generated("tets")
    floor = [{"op": "threshold", "field": "side", "min": 1, "cut": "cut"}]
    mesh = meshpipe.run(arrays, floor).mesh
    centres = mesh.points[mesh.cells[mesh.offsets[:-1]]]
    mesh.sets += [
        meshpipe.Set(
            f"half{axis}",
            "cells",
            np.flatnonzero((centres[:, axis] > 0.5) & (mesh.cell_types == 10)),
        )
        for axis in (1, 2)
    ]
    reports = [
        meshpipe.run(replace(mesh, sets=list(sets)), [{"op": "adapt", "size": 0.3}]).report[
            "output"
        ]
        for sets in permutations(mesh.sets)
    ]
    assert len({(each["checksum"], each["sets_checksum"]) for each in reports}) == 1


def test_meshio_keeps_its_blocks_and_sets():
    mesh, arrays = generated("tets")
    floor = np.array(
        [
            face
            for face, n in meshes.sides_of(arrays.cells, 3).items()
            if n == 1 and not mesh.points[list(face), 2].any()
        ]
    )
    blocks = [("triangle", floor), ("tetra", arrays.cells[:500]), ("tetra", arrays.cells[500:])]
    given = meshio.Mesh(
        mesh.points,
        blocks,
        point_data={"u": mesh.points},
        cell_data={"block": [np.full(len(cells), at) for at, (_, cells) in enumerate(blocks)]},
        field_data={"floor": np.array([1, 2])},
    )
    stages = [{"op": "refine", "levels": 1}, {"op": "renumber"}]
    given.write("in.vtu")
    assert meshpipe.run(given, stages).report["output"]["checksum"] == program("in.vtu", stages)
    given.cell_sets = {"floor": [np.arange(len(floor)), None, []], "few": [[], [0, 1], [3]]}
    given.point_sets = {"origin": np.flatnonzero(~mesh.points.any(1))}
    result = meshpipe.run(given, stages)
    found = result.mesh
    assert [(block.type, len(block)) for block in found.cells] == [
        (name, len(cells) * (8 if name == "tetra" else 4)) for name, cells in blocks
    ]
    assert [set(values) for values in found.cell_data["block"]] == [{0}, {1}, {2}]
    assert [*map(len, found.cell_sets["few"])] == [0, 16, 8]
    assert not found.points[found.cells[0].data[found.cell_sets["floor"][0]], 2].any()
    assert found.points[found.point_sets["origin"]].tolist() == [[0, 0, 0]]
    assert [s["kind"] for s in result.report["output"]["sets"]] == ["cells", "facets", "nodes"]
    assert found.field_data["floor"].tolist() == [1, 2] and result.cell_map is None


def test_a_job_file_lends_its_stages_and_rules():
    mesh, arrays = generated("torus")
    Path("jobs").mkdir()
    mesh.store("jobs/in.hdf")
    job = """input = {path = 'in.hdf', field_rules = {u = 'copy'}}
        output.path = 'out.hdf'
        stage = [{op = 'refine', levels = 1}, {op = 'distance', to = 'in.hdf'}]"""
    Path("jobs/job.toml").write_text(job, encoding="utf-16")
    result = meshpipe.run(arrays, "jobs/job.toml", backend="cpu", threads=1)
    assert not Path("jobs/out.hdf").exists() and result.report["threads"] == 1
    subprocess.run(["meshpipe", "jobs/job.toml"], check=True)
    assert result.report["output"]["checksum"] == report("jobs/out.hdf")["output"]["checksum"]
    Path("empty.toml").touch()
    with pytest.warns(meshpipe.MeshWarning, match="toml has no stages"):
        meshpipe.run(arrays, "empty.toml")


TRIANGLE = {"points": np.eye(3), "cells": [[0, 1, 2]]}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"points": np.zeros((3, 4))}, "rows of 2 or 3 numbers"),
        ({"points": np.diag([1, np.nan, 1])}, "point 1 has a coordinate that is not finite"),
        ({"cells": [[0, 1, 3]]}, "corner 2 is not one of its 3 points"),
        ({"cells": [[0, 1, 2**32]]}, "corner 2 is not one of its 3 points"),
        ({"cells": [[0, -1, 2]]}, "corner 1 is not one of its 3 points"),
        ({"cells": [[0, 1, 2.0]]}, "must be integers"),
        ({"cells": [[0, 1, 2], [0, 1]]}, "not an array"),
        ({"cells": [[0, 1, 2, 2]]}, "need their cell_types"),
        ({"cell_types": "tetra"}, "needs 4 vertices, but has 3"),
        ({"cell_types": 42}, "the type 42 .a polyhedron."),
        ({"cell_types": 261}, "VTK's numbers"),
        ({"cells": [0, 1, 2], "offsets": [0, 4], "cell_types": 7}, "end with its length"),
        ({"cells": [0, 1, 2], "offsets": [0, 9, 3], "cell_types": 7}, "must rise"),
        ({"cells": [0, 1, 2], "offsets": [-3, 3], "cell_types": 7}, "must rise"),
        ({"point_data": {"u": [1, 2]}}, "has 2 rows, but there are 3 points"),
        ({"point_data": {"u": [1j, 2, 3]}}, "is complex128"),
        ({"point_data": {"u": np.ma.masked_equal([1, 2, 3], 2)}}, "masked"),
        ({"point_data": {"": [1, 2, 3]}}, "has no name"),
        ({"point_data": {"u": [1, 2, 3]}, "point_roles": {"u": "Normal"}}, "Normals"),
        ({"sets": [meshpipe.Set("a", "cells", [1])]}, "rows from 0 to 0"),
        ({"sets": [meshpipe.Set("a", "cells", [0])] * 2}, "given twice"),
        ({"sets": [meshpipe.Set(name, "block", [0]) for name in "ab"]}, "block b shares cells"),
        ({"sets": {"a": [0]}}, "list of meshpipe.Set"),
        ({"point_data": None}, "dict of arrays"),
        ({"point_ids": [5, -1, 6]}, "an id below 0"),
        ({"cell_ids": [5]}, "the points need them too"),
        ({"owned_points": 2}, "need ids"),
    ],
)
def test_a_bad_mesh_is_refused(changes, words):
    with pytest.raises(meshpipe.Error, match=words) as caught:
        meshpipe.run(meshpipe.Mesh(**TRIANGLE | changes))
    assert caught.value.code == 2
    assert meshpipe.run(meshpipe.Mesh(**TRIANGLE)).report["output"]["cells"] == 1


@pytest.mark.parametrize(
    "stage",
    [
        {"op": "smoth"},
        {"op": "smooth", "iteration": 3},
        {"op": "smooth", "iterations": -1},
        {"op": "smooth", "iterations": "3"},
        {"op": "smooth", "weight": "sides"},
        {"op": "smooth", "fixed": ["wall"]},
        {"op": "decimate"},
    ],
)
def test_a_bad_stage_gets_the_programs_message(stage):
    mesh, arrays = generated("torus", vertices=50)
    message = run_job(mesh.store(), stages=inline([stage]), ranks=1, exit_code=2).stderr
    with pytest.raises(meshpipe.Error) as caught:
        meshpipe.run(arrays, [stage])
    assert message == f"meshpipe: error: {caught.value}\n".replace("job:", "job.toml:1:")


@pytest.mark.parametrize(
    ("mesh", "arguments", "words"),
    [
        ("absent.hdf", {}, "absent.hdf"),
        (np.eye(3), {}, "not a ndarray"),
        (pyvista.MultiBlock([ball()]), {}, "merge its blocks"),
        (ball(), {"stages": {"op": "weld"}}, "must be a list"),
        (
            ball(),
            {"stages": [{"op": "weld", "tolerance": object()}]},
            "stage.1.tolerance: .* is no finite number",
        ),
        (ball(), {"stages": "absent.toml"}, "absent.toml"),
        (ball(), {"backend": "gpu"}, "unknown backend"),
        (ball(), {"input": {"step": 1}}, "given as arrays"),
        (ball(), {"comm": 1}, "mpi4py"),
    ],
)
def test_bad_arguments_are_refused(mesh, arguments, words):
    with pytest.raises(meshpipe.Error, match=words):
        meshpipe.run(mesh, **arguments)


def test_a_missed_limit_holds_the_result():
    with pytest.raises(meshpipe.LimitMissed, match="closed") as caught:
        meshpipe.run(meshpipe.Mesh(**TRIANGLE), [{"op": "validate", "closed": True}])
    missed = pickle.loads(pickle.dumps(caught.value))
    assert missed.code == 3 and missed.result.mesh.cell_data["defects"] == [1]


def test_warnings_are_pythons_and_point_at_the_caller():
    stages = [{"op": "threshold", "field": "height", "min": 9}]
    for _ in range(2):
        with pytest.warns(meshpipe.MeshWarning, match="left no cells") as caught:
            result = meshpipe.run(ball(), stages)
        assert {each.filename for each in caught} == {__file__}
        assert [str(each.message) for each in caught] == result.report["warnings"]
    with warnings.catch_warnings(action="error"), pytest.raises(meshpipe.MeshWarning):
        meshpipe.run(ball(), stages)


def test_other_threads_go_on_and_ctrl_c_stops_a_run():
    """The timer could not send its signal if the run held the GIL."""
    given = ball()
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        meshpipe.run(given, ENDLESS)
    signal.signal(signal.SIGINT, earlier)
    assert meshpipe.run(given, SMOOTH).mesh.n_points == given.n_points


def checksum_of_large_ball(_=None):
    mesh = pyvista.Sphere(theta_resolution=99, phi_resolution=99)
    return meshpipe.run(mesh, SMOOTH, backend="cpu", threads=2).report["output"]["checksum"]


def test_threads_and_forked_children_may_call_it():
    wanted = [checksum_of_large_ball()] * 4
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(checksum_of_large_ball, range(4)).get(60) == wanted
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(checksum_of_large_ball, range(4))) == wanted


@pytest.mark.parametrize("ranks", [2, 3])
def test_ranks_with_a_communicator_get_the_same_mesh(ranks):
    script = Path(__file__).with_name("python_ranks.py")
    command = ["mpirun", "-q", "--oversubscribe", "-np", str(ranks), sys.executable, "-m", "mpi4py"]
    result = subprocess.run([*command, script], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (0, "checked\n", "")


def test_the_wheel_has_the_command_and_needs_only_numpy():
    alone = subprocess.run(
        [Path(sys.executable).with_name("meshpipe"), "--version"], capture_output=True, text=True
    )
    assert alone.stdout == f"meshpipe {meshpipe.__version__}\n"
    assert metadata.version("meshpipe") == meshpipe.__version__
    assert metadata.requires("meshpipe") == ["numpy>=1.23"]
    assert Path(meshpipe.__file__).with_name("py.typed").exists()
    script = """if True:
        import sys, meshpipe
        meshpipe.run(meshpipe.Mesh([[0, 0], [1, 0], [0, 1]], [[0, 1, 2]]))
        assert not {"vtkmodules", "pyvista", "meshio", "mpi4py"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script], check=True)
