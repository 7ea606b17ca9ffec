"""Whole stages beside VTK and meshoptimizer, in one run.

peers.py [--backend cuda|cpu] [--scale X] [--scan MESH]... [ROW]...

Needs meshpipe on the PATH, VTK's Python modules, libmeshoptimizer and gmsh. Files go to TMPDIR.
"""

import argparse
import ctypes
import ctypes.util
import importlib
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from surfaces import (
    distances,
    distances_to,
    least_angles,
    read_surface,
    triangles_of,
    voxel_isosurface,
    vtk_decimate,
    write_surface,
)
from vtkmodules.vtkCommonCore import vtkSMPTools, vtkVersion
from vtkmodules.vtkFiltersCore import vtkStaticCleanPolyData


def run(source, stages, backend, threads=None):
    """Returns the report."""
    settings = f"run.backend = '{backend}'\n" + (f"run.threads = {threads}\n" if threads else "")
    Path("job.toml").write_text(f"stage = [{stages}]\noutput.path = 'out.hdf'\n{settings}")
    subprocess.run(["meshpipe", "job.toml", "--quiet", f"--set=input.path={source}"], check=True)
    return json.loads(Path("out.hdf.json").read_text())


def stage_seconds(source, stage, backend, threads=None):
    """The median of three fresh processes, and the checksum that they must share."""
    reports = [run(source, stage, backend, threads) for _ in range(3)]
    (checksum,) = {report["output"]["checksum"] for report in reports}
    return statistics.median(report["stages"][0]["seconds"] for report in reports), checksum


def generate(shape, vertices, *options, path="in.hdf"):
    command = ["meshpipe", "generate", shape, path, "--vertices", str(int(vertices)), *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return path


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def meshoptimizer_seconds(surface):
    library = ctypes.CDLL(ctypes.util.find_library("meshoptimizer") or "libmeshoptimizer.so.2d")
    points, triangles = triangles_of(surface)
    points, indices = points.astype(np.float32), triangles.astype(np.uint32).ravel()
    result, wanted = np.empty_like(indices), indices.size // 30 * 3
    pointer, size = ctypes.c_void_p, ctypes.c_size_t
    simplify = library.meshopt_simplify
    simplify.restype = size
    simplify.argtypes = [pointer, pointer, size, pointer, size, size, size, ctypes.c_float]
    simplify.argtypes += [ctypes.c_uint, pointer]

    def work():
        data = (result.ctypes.data, indices.ctypes.data, indices.size, points.ctypes.data)
        assert simplify(*data, len(points), 12, wanted, 1.0, 0, None) <= 1.01 * wanted

    return statistics.median(timed(work) for _ in range(3))


def show(what, seconds, **peers):
    ratios = "; ".join(f"{name} {t:.3f} s, {t / seconds:.1f}x" for name, t in peers.items())
    print(f"{what}: {seconds:.4f} s; {ratios}", flush=True)


def decimate_speed(options):
    source, stage = generate("terrain", 1e6 * options.scale), "{op = 'decimate', keep = 0.1}"
    surface = read_surface(source)
    peers = {
        "VTK": timed(lambda: vtk_decimate(surface, 0.1)),
        "meshoptimizer": meshoptimizer_seconds(surface),
    }
    ways = [("cpu", 1), ("cpu", options.threads)] + [("cuda", None)] * (options.backend == "cuda")
    checksums = set()
    for backend, threads in ways:
        seconds, checksum = stage_seconds(source, stage, backend, threads)
        checksums.add(checksum)
        show(f"decimate, {backend}" + (f", {threads} threads" if threads else ""), seconds, **peers)
    assert len(checksums) == 1


def weld_speed(options):
    source = generate("terrain", 6e6 * options.scale, "--soup")
    cleaner = vtkStaticCleanPolyData()
    cleaner.SetInputData(read_surface(source))
    peer = statistics.median(
        timed(lambda: (cleaner.Modified(), cleaner.Update())) for _ in range(3)
    )
    seconds, _ = stage_seconds(source, "{op = 'weld'}", options.backend)
    report = json.loads(Path("out.hdf.json").read_text())
    assert report["output"]["points"] == cleaner.GetOutput().GetNumberOfPoints()
    show(f"weld, {options.backend}", seconds, VTK=peer)


def smoothed_isosurface(options):
    write_surface(voxel_isosurface(110 * options.scale**0.5), "in.hdf")
    smooth = "{op = 'smooth', iterations = 40, pass_band = 0.01}"
    run(
        "in.hdf", f"{{op = 'weld'}}, {{op = 'islands', min_cells = 100}}, {smooth}", options.backend
    )
    return Path("out.hdf").rename("in.hdf")


def welded(scan, options):
    run(scan, "{op = 'weld'}", options.backend)
    return Path("out.hdf").rename("in.hdf")


def decimate_quality(options):
    size = 2.5e5 * options.scale
    sources = {
        "smooth torus": lambda: generate("torus", size, "--noise", "0"),
        "noisy torus": lambda: generate("torus", size),
        "terrain": lambda: generate("terrain", size),
        "smoothed isosurface": lambda: smoothed_isosurface(options),
        **{scan.name: lambda scan=scan: welded(scan, options) for scan in options.scan},
    }
    for name, make in sources.items():
        source = make()
        surface = read_surface(source)
        run(source, "{op = 'decimate', keep = 0.1, min_angle = 0}", options.backend)
        ours, theirs = read_surface("out.hdf"), vtk_decimate(surface, 0.1)
        rms, largest = np.divide(distances(surface, ours), distances(surface, theirs))
        run(source, "{op = 'decimate', keep = 0.1}", options.backend)
        slivers = [(least_angles(x) < 5).sum() for x in (read_surface("out.hdf"), theirs)]
        print(
            f"{name}, {surface.GetNumberOfCells()} to {ours.GetNumberOfCells()} triangles: "
            f"RMS {rms:.2f}x VTK's, largest {largest:.2f}x; "
            f"under 5 degrees by default {slivers[0]}, VTK {slivers[1]}",
            flush=True,
        )


def vtk_distance_seconds(source, other, speck):
    """Its build and one direction, from every 20th query, less Python's part."""
    queries, surface = triangles_of(read_surface(source))[0][::20], read_surface(other)
    speck = read_surface(speck)
    build = timed(lambda: distances_to(surface, []))
    search = timed(lambda: distances_to(surface, queries)) - build
    return build + 20 * (search - timed(lambda: distances_to(speck, queries)))


def distance_speed(options):
    other = generate("terrain", 6e6 * options.scale, path="other.hdf")
    source = generate("terrain", 6e6 * options.scale, "--seed", "2")
    speck = generate("terrain", 4, path="speck.hdf")
    peer = on_vtk_threads(1, vtk_distance_seconds, source, other, speck)
    seconds, _ = stage_seconds(source, "{op = 'distance', to = 'other.hdf'}", options.backend)
    show(f"distance, read and both ways, {options.backend}", seconds, VTK=peer)


def optimize_speed(options):
    source = generate("tets", 1e6 * options.scale, "--noise", "0.3")
    seconds, _ = stage_seconds(source, "{op = 'optimize', boundary = 'slide'}", options.backend)
    show(f"optimize, {options.backend}", seconds)


def optimize_beside_gmsh(_):
    sys.path.append(str(ACCEPTANCE))
    solids = importlib.import_module("solids")  # Only this row needs gmsh.
    with solids.gmsh_block(solids.TET, 0.075):
        source = solids.gmsh_mesh(3).store()
        peer = timed(lambda: [solids.gmsh.model.mesh.optimize("Relocate3D") for _ in range(10)])
    stage = "{op = 'optimize', boundary = 'slide', regions = 'material'}"
    show("optimize, cpu, 1 thread", stage_seconds(source, stage, "cpu", 1)[0], Relocate3D=peer)


ACCEPTANCE = Path(__file__).resolve().parents[1] / "acceptance"
SPEEDS = (decimate_speed, weld_speed, distance_speed, optimize_speed, optimize_beside_gmsh)
ROWS = {row.__name__: row for row in (decimate_quality, *SPEEDS)}


def start_vtk(threads):
    for backend in ("TBB", "STDThread"):
        if vtkSMPTools().GetBackend() == "Sequential":
            vtkSMPTools().SetBackend(backend)
    vtkSMPTools().Initialize(threads)
    assert vtkSMPTools().GetEstimatedNumberOfThreads() == threads, "VTK is short of threads"
    print(f"VTK {vtkVersion.GetVTKVersion()}, {vtkSMPTools().GetBackend()} x {threads}", flush=True)


def on_vtk_threads(threads, work, *arguments):
    """In a process of its own, since VTK's TBB never takes back threads that it has given up."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pool.apply(start_vtk, (threads,))
        return pool.apply(work, arguments)


def run_rows(parser, rows):
    """Adds the options that every benchmark has, and runs the chosen rows in a fresh folder."""
    parser.add_argument("rows", nargs="*", help=", ".join(rows))
    parser.add_argument("--backend", default="cuda", help="cpu stands in where there is no GPU")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the meshes' sizes")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    start_vtk(options.threads)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.rows or rows:
            rows[name](options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scan", type=lambda x: Path(x).resolve(), action="append", default=[])
    run_rows(parser, ROWS)


if __name__ == "__main__":
    main()
