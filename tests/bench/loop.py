"""The stages between two runs of a solver: a series, transfer, morph and order.

loop.py [--backend cuda|cpu] [--scale X] [--shuffle] [ROW]...

Needs meshpipe on the PATH, h5py, and VTK's Python modules. Files go to TMPDIR.
"""

import argparse
import json
import subprocess
from pathlib import Path

import h5py
import numpy as np
from peers import generate, run, run_rows, timed
from surfaces import voxel_isosurface, write_surface
from vtkmodules.vtkFiltersCore import vtkProbeFilter
from vtkmodules.vtkIOHDF import vtkHDFReader

from jobs import MPIRUN, clock

ISOSURFACE_JOB = Path(__file__).resolve().parents[2] / "jobs/isosurface.toml"


def command(options, job, ranks, *settings):
    """The report, with the whole command's time as `wall`."""
    settings = [
        "input.path=in.hdf",
        "output.path=out.hdf",
        f"run.backend={options.backend}",
        *settings,
    ]
    wall = clock(*MPIRUN, ranks, "meshpipe", job, *(f"--set={setting}" for setting in settings))
    return {**json.loads(Path("out.hdf.json").read_text()), "wall": wall}


def stage(options, keys, ranks):
    Path("job.toml").write_text(f"stage = [{{{keys}}}]")
    return command(options, "job.toml", ranks)


def add_steps(path, steps, fields):
    with h5py.File(path, "a") as file:
        root = file["VTKHDF"]
        x, group = root["Points"][:, 0].astype("f4"), root.create_group("Steps")
        root.attrs["Version"], group.attrs["NSteps"] = (2, 0), steps
        group["Values"] = np.arange(steps) / 10
        for name in ("PartOffsets", "PointOffsets", "CellOffsets", "ConnectivityIdOffsets"):
            group[name] = np.zeros(steps, int)
        for field in range(fields):
            values = root.create_dataset(f"PointData/u{field}", steps * len(x), "f4")
            group[f"PointDataOffsets/u{field}"] = len(x) * np.arange(steps)
            wave = np.sin(x / (9 + field))
            for step in range(steps):
                values[step * len(x) : (step + 1) * len(x)] = wave + step


def shuffle_rows(path):
    """Of a mesh with one type of cell, and no cell fields. Returns each point's new row."""
    rng = np.random.default_rng(1)
    with h5py.File(path, "a") as file:
        root = file["VTKHDF"]
        new_to_old, cells = rng.permutation(len(root["Points"])), len(root["Types"])
        old_to_new = np.empty(len(new_to_old), "i4")
        old_to_new[new_to_old] = np.arange(len(new_to_old))
        for values in (root["Points"], *root.get("PointData", {}).values()):
            values[...] = values[:][new_to_old]
        corners = old_to_new[root["Connectivity"][:]].reshape(cells, -1)
        root["Connectivity"][...] = corners[rng.permutation(cells)].ravel()
    return old_to_new


def series(options):
    """50 steps of 5 fields on an isosurface of 5 M vertices."""
    write_surface(voxel_isosurface(456 * options.scale**0.5), "surface.hdf")
    run("surface.hdf", "", options.backend)
    if options.shuffle:
        shuffle_rows("out.hdf")
    add_steps(Path("out.hdf").rename("in.hdf"), 50, 5)
    copy = timed(lambda: subprocess.run(["cp", "in.hdf", "copy.hdf"], check=True))
    Path("copy.hdf").unlink()
    for ranks in (1, 4):
        one, every = (
            command(options, ISOSURFACE_JOB, ranks, *more) for more in ([], ["input.step=all"])
        )
        assert every["output"]["checksum"] == one["output"]["checksum"]
        ratio = every["wall"] / (one["wall"] + copy)
        peaks = [r["peak_device_bytes"] or r["peak_host_bytes"] for r in (every, one)]
        print(
            f"| series, {one['input']['points']} vertices, {ranks} ranks | {every['wall']:.3g} s | "
            f"one step {one['wall']:.3g} s, cp {copy:.3g} s | {ratio:.2f}x | memory {peaks[0] / peaks[1]:.2f}x |"
        )


def two_cubes(options, *more):
    """Of 20 M tets each, whose grids differ. The old one has a point field."""
    generate("tets", 3.4e6 * options.scale, "--noise", "0.2", "--seed", "2", *more, path="old.hdf")
    generate("tets", 3.5e6 * options.scale, "--noise", "0.2", *more)
    with h5py.File("old.hdf", "a") as file:
        file["VTKHDF/PointData/u"] = np.sin(9 * file["VTKHDF/Points"][:]).sum(axis=1)


def probe_seconds():
    readers = [vtkHDFReader(file_name=path) for path in ("in.hdf", "old.hdf")]
    for reader in readers:
        reader.Update()
    probe = vtkProbeFilter()
    probe.SetInputData(readers[0].GetOutput())
    probe.SetSourceData(readers[1].GetOutput())
    return timed(probe.Update)


def transfer(options):
    """Our time includes reading the other file, and VTK's does not."""
    for more in ([], ["--shuffle"]):
        two_cubes(options, *more)
        reports = [
            stage(options, "op = 'transfer', from = 'old.hdf'", ranks) for ranks in (1, 1, 4)
        ]
        assert len({report["output"]["checksum"] for report in reports}) == 1
        _, one, four = (report["stages"][0]["seconds"] for report in reports)
        theirs = probe_seconds()
        print(
            f"| transfer {more} | {one:.3g} s, 4 ranks {four:.3g} s | VTK {theirs:.3g} s | {theirs / one:.1f}x |"
        )


def traffic(options):
    two_cubes(options, "--shuffle")
    for keys, inputs in (
        ("op = 'transfer', from = 'old.hdf'", ["old.hdf"]),
        ("op = 'order', to = 2", []),
    ):
        report = stage(options, keys, 4)
        sent = sum(
            part["exchange_bytes"]
            for part in (report["input"], *report["stages"], report["output"])
        )
        stored = sum(Path(path).stat().st_size for path in ("in.hdf", "out.hdf", *inputs))
        print(
            f"| {keys}, 4 shuffled ranks | {report['stages'][0]['seconds']:.3g} s | {sent / stored:.2f}x the files |"
        )


def write_layered_box(side, first):
    """Hexes whose layers grow from the floor, which gets a bump of 30 times the first's height."""
    even = np.linspace(0, 1, side)
    heights = np.cumsum(np.r_[0, np.minimum(first * 1.2 ** np.arange(side - 1), 1 / side)])
    z, y, x = (axis.ravel() for axis in np.meshgrid(heights, even, even, indexing="ij"))
    low = np.arange(side**3, dtype="i4").reshape(side, side, side)[:-1, :-1, :-1].ravel()
    ring = np.array([0, 1, side + 1, side], "i4")
    with h5py.File("in.hdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs["Version"], root.attrs["Type"] = (1, 0), np.bytes_("UnstructuredGrid")
        root["Points"], root["Types"] = np.c_[x, y, z], np.full(len(low), 12, "u1")
        root["Connectivity"] = (low[:, None] + np.r_[ring, ring + side**2]).ravel()
        root["Offsets"] = 8 * np.arange(len(low) + 1)
        root["NumberOfPoints"], root["NumberOfCells"] = [len(x)], [len(low)]
        root["NumberOfConnectivityIds"] = [8 * len(low)]
        bump = 30 * first * (np.sin(np.pi * x) * np.sin(np.pi * y)) ** 2 * (z == 0)
        root["PointData/way"] = np.outer(bump, [0, 0, 1]).astype("f4")


def morph(options):
    side, first = round(273 * options.scale ** (1 / 3)), 5e-4
    write_layered_box(side, first)
    rows = shuffle_rows("in.hdf") if options.shuffle else np.arange(side**3)
    for ranks in (1, 4):
        made = stage(options, "op = 'morph', displacement = 'way'", ranks)["stages"][0]
        with h5py.File("out.hdf") as file:
            wall, above = np.split(file["VTKHDF/Points"][:][rows[: 2 * side**2]], 2)
        change = np.abs(np.linalg.norm(above - wall, axis=1) / first - 1).max()
        print(
            f"| morph, {made['cells']} hexes, {ranks} ranks | {made['seconds']:.3g} s | "
            f"first layer within {change:.2%} | least {made['least']:.3f} |"
        )


ROWS = {f.__name__: f for f in (series, transfer, traffic, morph)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffle", action="store_true", help="the rows of series and morph")
    run_rows(parser, ROWS)
