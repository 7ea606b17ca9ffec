"""Compressed chunks, which meshpipe inflates on all threads, hold what h5py reads from them."""

import ctypes
import re
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import xdmf_text as xdmf
from h5py import h5d, h5p, h5s, h5t
from meshes import TRIANGLE
from tools import run_job, vtk_write
from vtkmodules.vtkFiltersSources import vtkSphereSource

ROWS = 90_001  # Enough that threads share each column.
GZIP = {"compression": "gzip", "compression_opts": 1}
ALL_FILTERS = {**GZIP, "shuffle": True, "fletcher32": True}
TEAMS = [(1, 1), (1, 5), (3, 2)]  # Ranks and threads.


def noise(shape, dtype="f8"):
    return np.random.default_rng(1).integers(0, 100, shape).astype(dtype)


def store(options=lambda values: {}, rows=ROWS, **fields):
    """A strip of triangles, with each array stored by `options(values)`."""
    arrays = {
        "Points": noise((rows, 3), "f4"),
        "Connectivity": (np.arange(rows - 2)[:, None] + [0, 1, 2]).astype("i4").ravel(),
        "Offsets": 3 * np.arange(rows - 1),
        "Types": np.full(rows - 2, TRIANGLE, "u1"),
        **{f"PointData/{name}": values for name, values in fields.items()},
    }
    with h5py.File("in.hdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs["Version"], root.attrs["Type"] = (1, 0), np.bytes_("UnstructuredGrid")
        root["NumberOfPoints"], root["NumberOfCells"] = [rows], [rows - 2]
        root["NumberOfConnectivityIds"] = [3 * (rows - 2)]
        root.require_group("PointData")
        for name, values in arrays.items():
            root.create_dataset(name, data=values, **options(values))
    return "in.hdf"


def chunked(rows, columns=None, **filters):
    def options(values):
        chunks = (rows, columns or values.shape[-1])[: values.ndim]
        return {"chunks": chunks, "maxshape": (None,) * values.ndim, **filters}

    return options


def run_team(source, ranks, threads, **settings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", str(threads))
        return run_job(source, ranks=ranks, **settings)


def arrays_of(path):
    with h5py.File(path) as file:
        root = file["VTKHDF"]
        names = ["Points", "Connectivity", "Offsets", "Types"]
        return {n: root[n][:] for n in names + [f"PointData/{n}" for n in root["PointData"]]}


def check(source="in.hdf"):
    expected = arrays_of(source)
    for team in TEAMS:
        run_team(source, *team)
        np.testing.assert_equal(arrays_of("out.hdf"), expected)


def the_refusal(source="in.hdf"):
    """The one line that every team fails with."""
    (message,) = {run_team(source, *team, exit_code=2).stderr for team in TEAMS}
    assert message.count("\n") == 1
    return message


@pytest.mark.parametrize(
    "options",
    [
        lambda values: GZIP,
        lambda values: ALL_FILTERS,
        chunked(25_000, **GZIP),
        chunked(25_000),
        chunked(7, **ALL_FILTERS),
        chunked(9_999, 1, **GZIP, shuffle=True),
        chunked(9_999, 2, **GZIP, shuffle=True),
        chunked(9_999, 2, **GZIP, fletcher32=True),
        chunked(4 * ROWS, 4, **ALL_FILTERS),
        chunked(1_001, shuffle=True),
        chunked(1_001, fletcher32=True),
    ],
    ids=[
        "h5py",
        "h5py-all",
        "vtk",
        "unfiltered",
        "tiny",
        "columns",
        "pairs",
        "unshuffled",
        "oversize",
        "shuffle",
        "sum",
    ],
)
def test_shapes_and_filters(options):
    types = ["i1", "u2", "i4", "u8", "f8"]
    fields = {name: noise((ROWS, 5), name) for name in types}
    check(store(options, zeros=np.zeros(ROWS), ones=np.full(ROWS, 65535, "u2"), **fields))


def test_types_that_hdf5_converts():
    fields = {"swapped": noise(ROWS, ">f8"), "half": noise(ROWS, "f2"), "flag": noise(ROWS, "?")}
    for filters in (ALL_FILTERS, {}):
        check(store(chunked(9_999, **filters), **fields))


def add_field(values, chunks, steps):
    """Adds the field `f`, whose creation properties each of `steps` changes."""
    creation = h5p.create(h5p.DATASET_CREATE)
    creation.set_chunk(chunks)
    for step in steps:
        step(creation)
    with h5py.File("in.hdf", "r+") as file:
        kind, space = h5t.py_create(values.dtype), h5s.create_simple(values.shape)
        dataset = h5d.create(file["VTKHDF/PointData"].id, b"f", kind, space, creation)
        dataset.write(h5s.ALL, h5s.ALL, values)


STEPS = {
    "d": lambda creation: creation.set_deflate(1),
    "s": lambda creation: creation.set_shuffle(),
    "f": lambda creation: creation.set_fletcher32(),
    "o": lambda creation: creation.set_scaleoffset(h5py.h5z.SO_INT, 0),
}


@pytest.mark.parametrize(
    ("order", "dtype"),
    [("fsd", "f8"), ("fsd", "i2"), ("sfd", "f4"), ("fd", "u1"), ("ds", "f8"), ("od", "i4")],
)
def test_other_orders_and_filters(order, dtype):
    store()
    add_field(noise(ROWS, dtype), (9_999,), [STEPS[letter] for letter in order])
    check()


def test_edge_chunks_that_are_not_filtered():
    store()
    set_options = ctypes.CDLL(h5p.__file__).H5Pset_chunk_opts  # h5py does not wrap it.
    steps = [STEPS["s"], STEPS["d"], lambda creation: set_options(ctypes.c_int64(creation.id), 2)]
    add_field(noise(ROWS), (9_999,), steps)
    with h5py.File("in.hdf") as file:
        assert file["VTKHDF/PointData/f"].id.get_chunk_info(9).size == 8 * 9_999
    check()


def test_each_chunk_may_skip_filters():
    values = noise(ROWS)
    with h5py.File(store(chunked(10_000, **GZIP, shuffle=True), f=values), "r+") as file:
        del file["VTKHDF/PointData/f"]
        dataset = file["VTKHDF/PointData"].create_dataset(
            "f", values.shape, "f8", chunks=(10_000,), **GZIP, shuffle=True
        )
        for at, chunk in enumerate(np.resize(values, (10, 10_000))):
            data = chunk.tobytes() if at & 1 else chunk.view("u1").reshape(-1, 8).T.tobytes()
            data = data if at & 2 else zlib.compress(data)
            dataset.id.write_direct_chunk((10_000 * at,), data, at & 3)
    assert np.array_equal(arrays_of("in.hdf")["PointData/f"], values)
    check()


def test_what_meshpipe_and_vtk_compress():
    run_job(store(random=np.random.default_rng(1).integers(0, 256, ROWS, "u1"), f=noise(ROWS)))
    run_job("out.hdf", "own.hdf", output_compression=4)
    check("own.hdf")
    sphere = vtkSphereSource(theta_resolution=300, phi_resolution=300)
    sphere.Update()
    vtk_write(sphere.GetOutput(), "plain.vtkhdf")
    vtk_write(sphere.GetOutput(), "packed.vtkhdf", compression_level=4)
    run_job("plain.vtkhdf", "plain.hdf")
    for team in TEAMS:
        run_team("packed.vtkhdf", *team)
        assert Path("out.hdf").read_bytes() == Path("plain.hdf").read_bytes()


@pytest.mark.parametrize("seed", range(6))
def test_slabs_of_chunks(seed):
    random = np.random.default_rng(seed)
    rows, fields, expected = 30_000, [], {}
    for name in "abcd":
        starts, strides = random.integers(0, 3, 3), random.integers(1, 4, 3)
        counts = np.array([1, rows, random.integers(2, 4)])
        values = noise(starts + strides * counts, random.choice(["i2", "f4", "f8"]))
        chunks = tuple(random.integers((1, 50, 1), np.add(values.shape, 1)).tolist())
        item = xdmf.stored(name, values, chunks=chunks, **GZIP, shuffle=seed % 2 == 0)
        fields.append(xdmf.attribute(name, xdmf.slab(starts, strides, counts, item)))
        expected[name] = values[tuple(map(slice, starts, [None] * 3, strides))][0]
    points = xdmf.geometry(xdmf.stored("points", noise((rows, 3)), **GZIP))
    source = xdmf.document(xdmf.uniform(*fields, points=points))
    for team in TEAMS:
        run_team(source, *team)
        seen = arrays_of("out.hdf")
        np.testing.assert_equal({name: seen[f"PointData/{name}"] for name in expected}, expected)


def rewrite_chunks(name, rows, change):
    with h5py.File("in.hdf", "r+") as file:
        dataset = file["VTKHDF"][name]
        for row in rows:
            corner = (row, 0)[: dataset.ndim]
            dataset.id.write_direct_chunk(corner, change(dataset.id.read_direct_chunk(corner)[1]))


def flip(at):
    return lambda data: data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


@pytest.mark.parametrize(
    ("filters", "change", "reason"),
    [
        (GZIP, flip(500), "does not inflate"),
        (GZIP, flip(-1), "does not inflate"),
        (GZIP, lambda data: data[:-1], "does not inflate"),
        (GZIP, lambda data: data[: len(data) // 2], "does not inflate"),
        (GZIP, lambda data: zlib.compress(zlib.decompress(data)[:-4]), "wrong size"),
        (GZIP, lambda data: zlib.compress(zlib.decompress(data) * 2), "does not inflate"),
        (ALL_FILTERS, flip(-1), "checksum"),
        (ALL_FILTERS, lambda data: data[:3], "checksum"),
        ({"fletcher32": True}, flip(500), "checksum"),
        ({"shuffle": True}, lambda data: data + bytes(12), "wrong size"),
    ],
    ids=["bit", "adler", "end", "half", "short", "long", "fletcher", "stub", "values", "padded"],
)
def test_the_first_damaged_chunk_is_named(filters, change, reason):
    store(chunked(10_000, **filters))
    rewrite_chunks("Points", [40_000, 50_000, 80_000], change)
    message = the_refusal()
    assert "in.hdf: /VTKHDF/Points: rows 40000 to 49999 cannot be read" in message
    assert reason in message and "the file is damaged" in message


def test_the_checksums_of_early_hdf5():
    store(chunked(10_000, **ALL_FILTERS))
    rewrite_chunks("Points", [0], lambda d: d[:-4] + bytes([d[-3], d[-4], d[-1], d[-2]]))
    check()


@pytest.mark.parametrize(
    ("filters", "offset", "number"),
    [(GZIP, -32, 2**31), (GZIP, 0, 2**30), ({}, 0, 2**30)],
    ids=["size", "address", "address of an unfiltered chunk"],
)
def test_a_damaged_index(filters, offset, number):
    with h5py.File(store(chunked(10_000, **filters))) as file:
        address = file["VTKHDF/Points"].id.get_chunk_info(4).byte_offset
    data = bytearray(Path("in.hdf").read_bytes())
    at = data.index(address.to_bytes(8, "little")) + offset  # A B-tree's key precedes its child.
    data[at : at + 4] = number.to_bytes(4, "little")
    Path("in.hdf").write_bytes(data)
    (message,) = {run_team("in.hdf", 1, threads, exit_code=2).stderr for threads in (1, 5)}
    assert re.fullmatch(r".*/VTKHDF/Points: rows .* the file is damaged\n", message)


def test_a_missing_chunk_of_one_column():
    with h5py.File(store(), "r+") as file:
        options = {"chunks": (10_000, 1), **GZIP}
        dataset = file["VTKHDF/PointData"].create_dataset("f", (ROWS, 3), "f8", **options)
        dataset[:50_000], dataset[:, :2], dataset[60_000:80_000] = 1, 2, 3
    assert "PointData/f, row 50000: it was never written" in the_refusal()


def test_missing_chunks_take_a_chosen_fill_value():
    with h5py.File(store(), "r+") as file:
        options = {"chunks": (10_000,), "fillvalue": -9, **GZIP}
        file["VTKHDF/PointData"].create_dataset("f", (ROWS,), "f8", **options)[:50_000] = 1
    check()


def test_damage_in_another_step_is_not_met():
    values = noise((3 * ROWS,))
    series = xdmf.stored("series", values, chunks=(ROWS,), **GZIP)
    with h5py.File("data.h5", "r+") as file:
        file["series"].id.write_direct_chunk((ROWS,), b"damaged")
    points = xdmf.geometry(xdmf.stored("points", noise((ROWS, 3))))
    fields = [xdmf.attribute("f", xdmf.slab([k * ROWS], [1], [ROWS], series)) for k in range(3)]
    steps = [xdmf.uniform(field, points=points) for field in fields]
    source = xdmf.document(xdmf.collection("Temporal", *steps))
    run_team(source, 1, 5, input_step=0)
    assert np.array_equal(arrays_of("out.hdf")["PointData/f"], values[:ROWS])
    assert "series" in run_team(source, 1, 5, input_step=1, exit_code=2).stderr


@pytest.mark.parametrize(
    ("name", "dtype", "value", "words"),
    [
        ("Points", "f4", np.nan, "a coordinate is nan"),
        ("Points", "i8", 2**53 + 1, "9007199254740993 must be read as float64"),
        ("Connectivity", "u8", 2**63, "9223372036854775808 must be read as int64"),
        ("Connectivity", "i4", ROWS, f"vertex id {ROWS} is out of range"),
        ("Offsets", "i8", 0, "offset 0 is out of order"),
    ],
)
def test_the_first_bad_number_is_named(name, dtype, value, words):
    with h5py.File(store(), "r+") as file:
        values = file["VTKHDF"].pop(name)[:].astype(dtype)
        values[[50_000, 70_000, -2]] = value
        file["VTKHDF"].create_dataset(name, data=values, **ALL_FILTERS)
    assert f"{name}, row 50000: {words}" in the_refusal()


def bytes_read():
    """By this process, and the children that it has waited for."""
    if not Path("/proc/self/io").exists():
        pytest.skip("the kernel does not count reads")
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.parametrize("chunks", [(9_766, 1), (43_690, 3), (900_000, 3), (1_500_000, 1)])
@pytest.mark.parametrize("joined", [False, True], ids=["whole", "joined"])
def test_chunks_are_read_once_across_windows(chunks, joined):
    values = np.random.default_rng(1).random((1_500_000, 3))
    options = {"chunks": chunks, "compression": "gzip", "compression_opts": 0}
    item = xdmf.stored("points", values, **options)
    columns = "".join(xdmf.slab((0, k), (1, 1), (len(values), 1), item) for k in range(3))
    points = xdmf.geometry(columns, "X_Y_Z") if joined else xdmf.geometry(item)
    source = xdmf.document(xdmf.uniform(points=points))
    for threads in (1, 16):
        before = bytes_read()
        run_team(source, 1, threads)
        assert 0.9 < (bytes_read() - before) / Path("data.h5").stat().st_size < 1.3
        assert np.array_equal(arrays_of("out.hdf")["Points"], values)
