"""Values that were never written, cannot be found or would not fit never pass as others."""

import fcntl
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import xdmf_text as xdmf
from h5py import h5d, h5p, h5s, h5t
from meshes import grid
from tools import convert, load, refusal, run_job, warnings

MESH = grid(10)
HEAT = 1 + np.arange(100.0)


def replace(name, make, path="in.hdf"):
    """Stores the mesh, and lets `make(group, name)` write one of its datasets."""
    with h5py.File(MESH.store(path), "r+") as file:
        file["VTKHDF/PointData/good"] = HEAT
        file["VTKHDF"].pop(name, None)
        make(file["VTKHDF"], name)
    return path


def partly_written(values, rows, **options):
    def make(group, name):
        dataset = group.create_dataset(name, values.shape, values.dtype, **options)
        if rows:
            dataset[:rows] = values[:rows]

    return make


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (0, {}),
        (0, {"chunks": True}),
        (70, {"chunks": (10,)}),
        (70, {"chunks": (10,), "compression": 1}),
    ],
)
def test_a_field_that_was_never_written(rows, options):
    source = replace("PointData/heat", partly_written(HEAT, rows, **options))
    for ranks in (1, 3):
        message = run_job(source, ranks=ranks, exit_code=2).stderr
        assert f"PointData/heat, row {rows}: it was never written" in message
    run_job(source, input_fields="good")
    assert list(load()[2]) == ["good"]


@pytest.mark.parametrize("name", ["Points", "Connectivity", "Types"])
def test_a_mesh_that_was_never_written(name):
    with h5py.File(MESH.store()) as file:
        values = file["VTKHDF"][name][()]
    chunks = (10, *values.shape[1:])
    source = replace(name, partly_written(values, 50, chunks=chunks, fillvalue=5))
    assert f"{name}, row 50: it was never written" in refusal(source)


def test_a_field_takes_the_fill_value_that_its_writer_chose():
    convert(replace("PointData/heat", partly_written(HEAT, 70, chunks=(10,), fillvalue=-9)))
    assert load()[2]["heat"].tolist() == [*HEAT[:70], *[-9] * 30]
    assert "fill value, -9" in warnings()[0]


def test_the_steps_that_a_stopped_solver_wrote_are_read():
    series = xdmf.stored("series", np.zeros((3, 16)))
    with h5py.File("data.h5", "r+") as file:
        del file["series"]
        file.create_dataset("series", (3, 16), "f8", chunks=(1, 8))[:2] = 7
    steps = [xdmf.attribute("f", xdmf.slab((k, 0), (1, 1), (1, 16), series)) for k in range(3)]
    source = xdmf.document(xdmf.collection("Temporal", *map(xdmf.uniform, steps)))
    assert "never written" in refusal(source)
    convert(source, input_step=1)
    assert load()[2]["f"].tolist() == [7] * 16


def virtual(values, parts, dtype=None, **options):
    """`parts` maps each file's name to the rows that it holds."""

    def make(group, name):
        layout = h5py.VirtualLayout(values.shape, dtype or values.dtype)
        for path, rows in parts.items():
            Path(path).parent.mkdir(exist_ok=True)
            with h5py.File(path, "w") as part:
                part["v"] = values[rows]
            layout[rows] = h5py.VirtualSource(Path(path).name, "v", values[rows].shape)
        group.create_virtual_dataset(name, layout, **options)

    return make


HALVES = {"a.h5": np.s_[:50], "b.h5": np.s_[50:]}


@pytest.mark.parametrize(
    "parts",
    [
        HALVES,
        {"a.h5": np.s_[::2], "b.h5": np.s_[1::2]},
        {"a.h5": np.s_[:, :2], "b.h5": np.s_[:, 2]},
        {"a.h5": np.s_[:70], "b.h5": np.s_[30:]},
    ],
    ids=["halves", "alternate", "columns", "overlap"],
)
def test_virtual_datasets(parts):
    convert(replace("Points", virtual(MESH.points, parts)))
    np.testing.assert_array_equal(load()[0], MESH.points)


def spoil(how):
    if how == "gone":
        Path("b.h5").unlink()
    elif how == "text":
        Path("b.h5").write_text("no HDF5")
    else:
        with h5py.File("b.h5", "w") as file:
            shape = (40, 3) if how == "short" else (50, 3)
            dataset = file.create_dataset(
                "w" if how == "renamed" else "v", shape, "f8", chunks=(5, 3)
            )
            dataset[:40] = 1


@pytest.mark.parametrize("how", ["gone", "text", "renamed", "short", "unwritten"])
def test_a_virtual_source_that_cannot_be_read(how):
    source = replace("Points", virtual(MESH.points, HALVES))
    spoil(how)
    assert "b.h5" in run_job(source, exit_code=2).stderr


def test_rows_that_no_source_covers():
    parts = {"a.h5": np.s_[:60], "b.h5": np.s_[10:50]}
    assert "row 60: it was never" in refusal(replace("PointData/heat", virtual(HEAT, parts)))
    convert(replace("PointData/heat", virtual(HEAT, {"a.h5": np.s_[:60]}, fillvalue=-1)))
    assert load()[2]["heat"].tolist() == [*HEAT[:60], *[-1] * 40]
    assert "fill value" in warnings()[0]


def test_a_virtual_dataset_of_a_narrower_type():
    convert(replace("PointData/heat", virtual(HEAT / 7, HALVES, "f4")))
    assert load()[2]["heat"].tolist() == (HEAT / 7).tolist()
    large = np.arange(100) << 26
    assert "int32" in refusal(replace("PointData/heat", virtual(large, HALVES, "i4")))


def test_sources_are_found_where_hdf5_finds_them(monkeypatch):
    parts = {f"real/{name}": rows for name, rows in HALVES.items()}
    Path("real").mkdir()
    Path("link.hdf").symlink_to(replace("Points", virtual(MESH.points, parts), "real/in.hdf"))
    checksum = convert("link.hdf")
    np.testing.assert_array_equal(load()[0], MESH.points)
    Path("real/in.hdf").rename("in.hdf")
    assert "missing" in refusal("in.hdf")
    monkeypatch.setenv("HDF5_VDS_PREFIX", "/nowhere:${ORIGIN}/real")
    assert convert("in.hdf") == checksum


def test_a_virtual_dataset_of_itself():
    def make(group, name):
        layout = h5py.VirtualLayout((100, 3), "f8")
        for row in range(100):
            layout[row] = h5py.VirtualSource(".", "/VTKHDF/Points", (100, 3))[row]
        group.create_virtual_dataset(name, layout)

    assert "loop" in refusal(replace("Points", make))


def endless(count, block):
    space = h5s.create_simple((0,), (h5s.UNLIMITED,))
    space.select_hyperslab((0,), (count,), (1 if count == 1 else block,), (block,))
    return space


@pytest.mark.parametrize("numbered", [True, False])
def test_virtual_datasets_that_grow(numbered):
    def make(group, name):
        creation = h5p.create(h5p.DATASET_CREATE)
        if numbered:
            space = endless(h5s.UNLIMITED, 25)
            creation.set_virtual(space, b"100%%-%b.h5", b"v", h5s.create_simple((25,)))
        else:
            space = endless(h5s.UNLIMITED, 30)
            creation.set_virtual(space, b"all.h5", b"v", endless(1, h5s.UNLIMITED))
        h5d.create(group["PointData"].id, b"heat", h5t.NATIVE_DOUBLE, space, creation)

    pieces = {f"100%-{k}.h5": part for k, part in enumerate(np.split(HEAT, 4))}
    for path, values in {**pieces, "all.h5": HEAT}.items():
        with h5py.File(path, "w") as file:
            file.create_dataset("v", data=values, maxshape=(None,))
    convert(replace("PointData/heat", make))
    assert load()[2]["heat"].tolist() == HEAT.tolist()


def test_more_sources_than_descriptors():
    parts = {f"{row}.h5": np.s_[row : row + 1] for row in range(100)}
    replace("Points", virtual(MESH.points, parts))
    Path("job.toml").write_text("input.path = 'in.hdf'\noutput.path = 'out.hdf'")
    subprocess.run("ulimit -n 90; meshpipe job.toml", shell=True, check=True)
    np.testing.assert_array_equal(load()[0], MESH.points)


def test_a_locked_source_is_read_or_called_locked(monkeypatch):
    source = replace("Points", virtual(MESH.points, HALVES))
    with open("b.h5") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        convert(source)
        np.testing.assert_array_equal(load()[0], MESH.points)
        monkeypatch.setenv("HDF5_USE_FILE_LOCKING", "TRUE")
        message = refusal(source)
    assert "HDF5_USE_FILE_LOCKING" in message
    assert "damaged" not in message


def test_raw_files_must_be_whole():
    external = [("a.raw", 0, 400), ("b.raw", 16, 400)]
    source = replace("PointData/heat", partly_written(HEAT, 100, external=external))
    Path("moved").mkdir()
    for name in (source, "a.raw", "b.raw"):
        Path(name).rename(f"moved/{name}")
    convert("moved/in.hdf")
    assert load()[2]["heat"].tolist() == HEAT.tolist()
    os.truncate("moved/b.raw", 415)
    assert "b.raw, which is incomplete" in refusal("moved/in.hdf")
    HEAT[:15].tofile("f.raw")
    item = xdmf.element("DataItem", "f.raw", Format="Binary", Precision=8, Dimensions=16)
    assert "f.raw is incomplete" in refusal(xdmf.document(xdmf.uniform(xdmf.attribute("f", item))))


def inline_field(word, number_type, precision):
    item = xdmf.element("DataItem", f"{word} " * 16, NumberType=number_type, Precision=precision)
    return xdmf.document(xdmf.uniform(xdmf.attribute("f", item)))


@pytest.mark.parametrize(
    ("word", "number_type", "precision", "expected"),
    [
        ("5000000000", "Int", 4, np.int64(5000000000)),
        ("300", "UChar", 1, np.int64(300)),
        ("-1", "UInt", 8, np.int64(-1)),
        ("18446744073709551615", "Int", 8, np.uint64(2**64 - 1)),
        ("3.0", "Int", 2, np.int16(3)),
        ("9007199254740993", "Float", 8, np.int64(2**53 + 1)),
        ("16777217", "Float", 4, np.float64(16777217)),
        ("1e39", "Float", 4, np.float64(1e39)),
        ("1e-50", "Float", 4, np.float64(1e-50)),
        ("0.123456789012", "Float", 4, np.float64(0.123456789012)),
        ("0.1", "Float", 4, np.float32(0.1)),
        ("1.00000001e-01", "Float", 4, np.float32(0.1)),
    ],
)
def test_inline_numbers_keep_their_value(word, number_type, precision, expected):
    run_job(inline_field(word, number_type, precision), ranks=1)
    np.testing.assert_array_equal(load()[2]["f"], np.full(16, expected), strict=True)


@pytest.mark.parametrize(
    ("word", "number_type"),
    [("2.9", "Int"), ("1" * 21, "Int"), ("1e999", "Float"), ("0,5", "Float"), ("1.0D+00", "Float")],
)
def test_inline_numbers_that_would_change(word, number_type):
    assert f'"{word}" is not a number' in refusal(inline_field(word, number_type, 8))


@pytest.mark.parametrize(
    ("name", "dtype", "value"),
    [
        ("Connectivity", "u8", 2**63 + 5),
        ("Points", "i8", 2**53 + 1),
        ("CellData/vtkGhostType", "i4", 256),
    ],
)
def test_stored_numbers_that_would_change(name, dtype, value):
    shape = {"Connectivity": 486, "Points": (100, 3)}.get(name, 162)
    values = np.zeros(shape, dtype)
    values[7] = value
    assert f"row 7: {value} must be read as" in refusal(replace(name, partly_written(values, 486)))


@pytest.mark.parametrize("value", [2.9, np.nan, 1e300])
def test_vertex_ids_stored_as_reals_must_be_whole(value):
    ids = xdmf.QUADS.astype("f8")
    ids[4, 1] = value
    source = xdmf.document(xdmf.uniform(cells=xdmf.topology(xdmf.stored("ids", ids))))
    assert f"row 4: {value} must be read as int64" in refusal(source)
