from pathlib import Path

import h5py
import numpy as np
import pytest
from describe import describe_cells
from samples import cells_of_types, sphere, with_fields
from tools import (
    add_array,
    assert_same,
    convert,
    load,
    meshpipe,
    refusal,
    run_job,
    run_suggested_command,
    vtk_read,
    vtk_write,
)
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkFiltersCore import (
    vtkAppendPolyData,
    vtkExtractCells,
    vtkStripper,
    vtkTriangleFilter,
)
from vtkmodules.vtkFiltersGeneral import vtkTimeSourceExample
from vtkmodules.vtkFiltersSources import vtkLineSource, vtkPlaneSource, vtkPointSource
from vtkmodules.vtkIOHDF import vtkHDFReader, vtkHDFWriter


def result_of(algorithm, *inputs):
    for data in inputs:
        algorithm.AddInputDataObject(data)
    algorithm.Update()
    return algorithm.GetOutputDataObject(0)


def corner_positions(points, cells):
    return [(cell_type, points[ids].tolist()) for cell_type, ids in cells]


def piece(grid, first, end, ghosts=0):
    extract = vtkExtractCells()
    extract.AddCellRange(first, end + ghosts - 1)
    part = result_of(extract, grid)
    part.GetCellData().RemoveArray("vtkOriginalCellIds")
    flags = np.arange(part.GetNumberOfCells()) >= end - first
    add_array(part.GetCellData(), "vtkGhostType", flags.astype("u1"))
    return part


@pytest.mark.parametrize("has_ids", [False, True])
@pytest.mark.parametrize("external", [False, True])
def test_partitions_become_one_mesh(has_ids, external):
    grid = cells_of_types(model.VTK_TETRA)
    points, cells = vtk_to_numpy(grid.GetPoints().GetData()), grid.GetNumberOfCells()
    add_array(grid.GetPointData(), "GlobalPointIds" if has_ids else "row", np.arange(len(points)))
    add_array(grid.GetCellData(), "cell row", np.arange(cells))
    parts = [piece(grid, 0, 100, 30), piece(grid, 100, 250, 30), piece(grid, 250, cells)]
    if has_ids:  # Then positions must not decide.
        vtk_to_numpy(parts[1].GetPoints().GetData())[:] += 1e-4
    data = model.vtkPartitionedDataSet()
    for at, part in enumerate(parts):
        data.SetPartition(at, part)
    vtk_write(data, "in.vtkhdf", use_external_partitions=external)
    convert("in.vtkhdf")
    got_points, got_cells, point_fields, cell_fields = load()
    rows = point_fields["GlobalPointIds" if has_ids else "row"]
    assert sorted(rows) == list(range(len(points)))
    np.testing.assert_allclose(got_points, points[rows], rtol=0, atol=2e-4 if has_ids else 0)
    assert [(t, rows[ids].tolist()) for t, ids in got_cells] == list(describe_cells(grid))
    assert cell_fields["cell row"].tolist() == list(range(cells))
    assert "vtkGhostType" not in cell_fields


def test_a_crack_stays_open_across_partitions_and_an_empty_one():
    left = [[0, 0, 0], [0, 1, 0], [-1, 0, 0], [0, 0, 0], [-1, -1, 0]]
    right = [[0, 0, 0], [0, 1, 0], [1, 0, 0], [0, 0, 0], [1, -1, 0]]
    with h5py.File("in.h5", "w") as file:  # No Type, and odd integers.
        root = file.create_group("VTKHDF")
        root["Points"] = np.array(left + right, ">f8")
        root["NumberOfPoints"] = np.array([5, 0, 5], "u1")
        root["NumberOfCells"] = np.array([2, 0, 2], ">i2")
        root["NumberOfConnectivityIds"] = np.array([6, 0, 6], "u8")
        root["Types"] = np.array([5, 69, 5, 5], "i8")
        root["Offsets"] = np.array([0, 3, 6, 0, 0, 3, 6], ">u4")
        root["Connectivity"] = np.array([0, 1, 2, 3, 2, 4] * 2, "i1")
    convert("in.h5", output_original_ids="true")
    _, cells, point_fields, _ = load()
    assert cells == [(5, [0, 1, 2]), (5, [3, 2, 4]), (5, [0, 1, 5]), (5, [3, 5, 6])]
    assert point_fields["original_point_id"].tolist() == [0, 1, 2, 3, 4, 7, 9]


def test_polydata_of_all_four_kinds():
    sources = (vtkPointSource(number_of_points=3), vtkLineSource(resolution=3), vtkPlaneSource())
    parts = [result_of(source) for source in sources] + [result_of(vtkStripper(), sphere(8))]
    data = result_of(vtkAppendPolyData(), *parts)
    add_array(data.GetCellData(), "row", np.arange(data.GetNumberOfCells()))
    vtk_write(data, "in.vtkhdf")
    convert("in.vtkhdf")
    _, cells, _, cell_fields = load()
    assert cells[:3] == list(describe_cells(data))[:3]
    triangles = result_of(vtkTriangleFilter(pass_verts=False, pass_lines=False), data)
    turned = [(ids * 2)[ids.index(min(ids)) :][:3] for _, ids in describe_cells(triangles)]
    assert [(ids * 2)[ids.index(min(ids)) :][:3] for _, ids in cells[3:]] == turned[2:]
    rows = vtk_to_numpy(triangles.GetCellData().GetArray("row"))
    assert cell_fields["row"][3:].tolist() == rows[2:].tolist()

    convert("in.vtkhdf", stages="{op = 'compact'}, {op = 'smooth', method = 'laplace'}")
    points, smoothed_cells, _, _ = load()
    before = vtk_to_numpy(data.GetPoints().GetData())
    assert smoothed_cells == cells
    np.testing.assert_array_equal(points[:7], before[:7])
    assert not np.array_equal(points, before)


@pytest.mark.parametrize("step", [0, 3, None])
def test_time_steps_and_voxels(step):
    writer = vtkHDFWriter(file_name="in.vtkhdf", write_all_time_steps=True)
    source = vtkTimeSourceExample(growing=1, x_amplitude=1)
    writer.SetInputConnection(source.GetOutputPort())
    writer.Write()
    convert("in.vtkhdf", **({} if step is None else {"input_step": step}))
    expected = result_of(vtkHDFReader(file_name="in.vtkhdf", step=9 if step is None else step))
    points, cells, point_fields, cell_fields = load()
    np.testing.assert_array_equal(points, vtk_to_numpy(expected.GetPoints().GetData()))
    assert cells == [
        (12, [v[i] for i in (0, 1, 3, 2, 4, 5, 7, 6)]) for _, v in describe_cells(expected)
    ]
    for fields, arrays in ((point_fields, expected.point_data), (cell_fields, expected.cell_data)):
        assert len(fields) == 5
        for name, values in fields.items():
            np.testing.assert_array_equal(values, vtk_to_numpy(arrays.GetArray(name)))
    assert "no step 10" in refusal("in.vtkhdf", input_step=10)


@pytest.mark.parametrize("external", [False, True])
def test_blocks_are_read_together_or_by_name(external):
    solid, shell = cells_of_types(model.VTK_HEXAHEDRON), sphere(6)
    add_array(solid.GetCellData(), "material", np.full(solid.GetNumberOfCells(), 7, "i4"))
    blocks = model.vtkMultiBlockDataSet()
    for at, (name, block) in enumerate({"solid": solid, "a shell": shell}.items()):
        blocks.SetBlock(at, block)
        blocks.GetMetaData(at).Set(blocks.NAME(), name)
    vtk_write(blocks, "in.vtkhdf", use_external_composite=external)
    convert("in.vtkhdf")
    points, cells, point_fields, cell_fields = load()
    expected = [
        corner_positions(vtk_to_numpy(b.GetPoints().GetData()), describe_cells(b))
        for b in (solid, shell)
    ]
    assert corner_positions(points, cells) == expected[0] + expected[1]
    assert cell_fields["block"].tolist() == [0] * len(expected[0]) + [1] * len(expected[1])
    assert cell_fields["material"].tolist() == [7] * len(expected[0]) + [-1] * len(expected[1])
    assert np.isnan(point_fields["Normals"][: solid.GetNumberOfPoints()]).all()
    convert("in.vtkhdf", input_grid="a shell")
    assert_same(vtk_read("out.hdf"), shell)
    assert "solid, a shell" in refusal("in.vtkhdf", input_grid="other")


def test_higher_order_cells_are_welded_but_not_smoothed():
    grid = with_fields(cells_of_types(model.VTK_QUADRATIC_TETRA, model.VTK_QUADRATIC_EDGE))
    vtk_write(grid, "in.vtkhdf")
    convert("in.vtkhdf", stages="{op = 'weld'}")
    points, cells, _, _ = load()
    before = vtk_to_numpy(grid.GetPoints().GetData())
    assert len(points) < len(before)
    assert corner_positions(points, cells) == corner_positions(before, describe_cells(grid))
    assert "line3 cells; they are higher-order" in refusal("in.vtkhdf", stages="{op = 'smooth'}")


def test_fields_are_chosen_by_name():
    vtk_write(with_fields(sphere(6)), "in.vtkhdf")
    convert("in.vtkhdf", input_fields="int8 & co,cell:uint8 & co")
    assert [list(fields) for fields in load()[2:]] == [["int8 & co"], ["uint8 & co"]]
    assert 'did you mean "Normals"' in refusal("in.vtkhdf", input_fields="Normal")


def test_info_and_check():
    vtk_write(sphere(6), "in.vtkhdf")
    info = meshpipe("info", "in.vtkhdf", ranks=2).stdout
    for line in ("points: 26 (float32)", "  triangle: 48", "z -0.5 to 0.5", "Normals (float32 x 3"):
        assert info.count(line) == 1
    Path("job.toml").write_text("input.path='in.vtkhdf'\noutput.path='o.hdf'\n[[stage]]\nop='weld'")
    plan = meshpipe("check", "job.toml", "--ranks", 8).stdout
    assert "stage.1: weld" in plan
    assert "each of 8 ranks" in plan
    for mistake, word in (("input.fields=Normls", "Normals"), ("output.path=no/o.hdf", "folder")):
        assert word in meshpipe("check", "job.toml", "--set", mistake, exit_code=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["in.vtkhdf", "job.toml"]


def test_clashing_names_lose_nothing():
    first, second = sphere(4), sphere(4)
    cells = first.GetNumberOfCells()
    add_array(first.GetCellData(), "T", np.full(cells, 1, "i4"))
    add_array(second.GetCellData(), "T", np.full(cells, 2.5))
    add_array(second.GetCellData(), "block", np.full(cells, 77, "i4"))
    blocks = model.vtkMultiBlockDataSet()
    blocks.SetBlock(0, first)
    blocks.SetBlock(1, second)
    vtk_write(blocks, "in.vtkhdf")
    assert run_job("in.vtkhdf", input_fields="T,block").stderr.count("warning") == 2
    np.testing.assert_equal(
        {name: values[::cells] for name, values in load(with_sets=False)[3].items()},
        {"T": [1, -1], "T_": [np.nan, 2.5], "block": [-1, 77], "block_": [0, 1]},
    )


def test_polyhedra_are_refused_with_a_command_that_works():
    vtk_write(cells_of_types(model.VTK_POLYHEDRON), "in.vtkhdf")
    run_suggested_command(refusal("in.vtkhdf"))
    convert("mesh.vtkhdf")
    assert {cell_type for cell_type, _ in load()[1]} == {10}


def test_prisms_are_carried():
    grid = with_fields(cells_of_types(model.VTK_PENTAGONAL_PRISM, model.VTK_HEXAGONAL_PRISM))
    vtk_write(grid, "in.vtkhdf")
    convert("in.vtkhdf")
    assert_same(vtk_read("out.hdf"), grid)
    convert("in.vtkhdf", stages="{op = 'weld'}")
    before = vtk_to_numpy(grid.GetPoints().GetData())
    assert corner_positions(*load()[:2]) == corner_positions(before, describe_cells(grid))
    assert "pentagonal prism cells" in refusal("in.vtkhdf", stages="{op = 'smooth'}")


def test_integer_points():
    grid = cells_of_types(model.VTK_HEXAHEDRON)
    points = vtk_to_numpy(grid.GetPoints().GetData()).astype("i4")
    grid.GetPoints().SetData(numpy_to_vtk(points, deep=True))
    vtk_write(grid, "in.vtkhdf")
    convert("in.vtkhdf")
    np.testing.assert_array_equal(load()[0], points.astype("f8"), strict=True)


@pytest.mark.parametrize("has_type", [True, False])
def test_what_is_not_read_is_refused_by_its_name(has_type):
    with h5py.File("in.hdf", "w") as file:
        attributes = file.create_group("VTKHDF").attrs
        attributes.update({"Type": "ImageData"} if has_type else {"WholeExtent": [0, 1] * 3})
    assert "ImageData, a structured grid," in refusal("in.hdf")
    vtk_write(cells_of_types(model.VTK_BEZIER_TRIANGLE), "in.vtkhdf")
    assert "a Bezier cell" in refusal("in.vtkhdf")


def test_more_linked_blocks_than_stay_open():
    blocks = model.vtkMultiBlockDataSet()
    for at in range(20):
        blocks.SetBlock(at, with_fields(sphere(4 + at % 3)))
    vtk_write(blocks, "whole.vtkhdf")
    vtk_write(blocks, "linked.vtkhdf", use_external_composite=True)
    assert convert("linked.vtkhdf") == convert("whole.vtkhdf")


def test_a_flawed_array_stops_only_a_job_that_wants_it():
    vtk_write(sphere(6), "in.vtkhdf")
    with h5py.File("in.vtkhdf", "r+") as file:
        root = file["VTKHDF"]
        root["PointData/short"], root["CellData/Normals"] = [1], [2]
        root["PointData/link"] = root["FieldData/link"] = h5py.ExternalLink("gone.h5", "x")
        root.create_dataset("PointData/packed", data=root["Points"], compression="lzf")
    assert "FieldData/link" in run_job("in.vtkhdf", input_fields="Normals").stderr
    assert [list(fields) for fields in load()[2:]] == [["Normals"], []]
    for name in ("short", "link", "packed", "cell:Normals"):
        run_job("in.vtkhdf", input_fields=name, exit_code=2)
    stages = "{op = 'smooth_field', field = 'short'}"
    result = run_job("in.vtkhdf", input_fields="", stages=stages, exit_code=2)
    assert "leaves that field out" in result.stderr
