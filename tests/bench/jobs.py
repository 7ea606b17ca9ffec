"""Whole jobs beside VTK, in one run: read, 100 sinc passes and write, on a terrain in double.

Each time is the median of `--repeats`. Ours is the whole mpirun; VTK's is without Python's start,
from a PolyData file. Needs meshpipe on the PATH. Files go to TMPDIR, which should be in memory.
"""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path

from peers import generate, on_vtk_threads, run_rows, timed
from surfaces import apply, read_surface, soup_of, voxel_isosurface, vtk_decimate, write_surface
from vtkmodules.vtkFiltersCore import (
    vtkPolyDataConnectivityFilter,
    vtkStaticCleanPolyData,
    vtkWindowedSincPolyDataFilter,
)
from vtkmodules.vtkIOHDF import vtkHDFReader

SINC = "{op = 'smooth', iterations = 100}"
MPIRUN = ["mpirun", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1", "-np"]


def command(*words):
    subprocess.run(list(map(str, words)), check=True, stdout=subprocess.DEVNULL)


def clock(*words):
    Path("out.hdf").unlink(missing_ok=True)
    return timed(lambda: command(*words))


def ours(options, stages=SINC, backend="cuda", ranks=1, cores=None, repeats=None):
    """The median report, with the command's time as `wall` and the stages' as `work`."""
    backend = options.backend if backend == "cuda" else backend
    job = f"stage = [{stages}]\ninput.path = 'in.hdf'\noutput.path = 'out.hdf'\n"
    Path("job.toml").write_text(f"{job}run.backend = '{backend}'")
    pinned = ["taskset", "-c", ",".join(map(str, cores))] if cores else []
    reports = []
    for _ in range(repeats or options.repeats):
        wall = clock(*MPIRUN, ranks, *pinned, "meshpipe", "job.toml")
        report = json.loads(Path("out.hdf.json").read_text())
        reports.append(
            {**report, "wall": wall, "work": sum(s["seconds"] for s in report["stages"])}
        )
    Path("out.hdf").unlink()
    report = sorted(reports, key=lambda r: r["wall"])[len(reports) // 2]
    parts = f"read {report['input']['seconds']:.3f}, stages {report['work']:.3f}"
    print(
        f"    {backend} x {ranks}: {report['wall']:.3f} s; {parts}, write {report['output']['seconds']:.3f}"
    )
    return report


def vtk_smooth(surface, iterations, band=0.1):
    smoother = vtkWindowedSincPolyDataFilter()
    smoother.SetNumberOfIterations(iterations)
    smoother.SetPassBand(band)
    smoother.BoundarySmoothingOff()
    return apply(smoother, surface)


def theirs(options, work=lambda surface: vtk_smooth(surface, 100), repeats=None):
    """The whole job's time and its work's."""
    write_surface(read_surface("in.hdf"), "poly.hdf")
    walls, works = [], []
    for _ in range(repeats or options.repeats):
        reader, result = vtkHDFReader(), []
        reader.SetFileName("poly.hdf")
        wall = timed(reader.Update)
        works.append(timed(lambda r=reader, out=result: out.append(work(r.GetOutput()))))
        walls.append(wall + works[-1] + timed(lambda out=result: write_surface(out[0], "vtk.hdf")))
        Path("vtk.hdf").unlink()
    Path("poly.hdf").unlink()
    return statistics.median(walls), statistics.median(works)


def row(what, own, peer, peer_name="VTK", unit="s"):
    print(
        f"| {what} | {own:.3g} {unit} | {peer_name} {peer:.3g} {unit} | {peer / own:.2f}x |",
        flush=True,
    )


def small(options):
    generate("terrain", 6e6 * options.scale)
    gpu, (wall, work) = ours(options), theirs(options)
    row("whole job, 6 M", gpu["wall"], wall)
    row("smooth stage, 6 M", gpu["work"], work)


def large(options):
    generate("terrain", 5e7 * options.scale)
    gpu, shared = ours(options), ours(options, ranks=4)
    cpu, spread = (ours(options, backend="cpu", ranks=ranks) for ranks in (1, options.threads))
    assert len({report["output"]["checksum"] for report in (gpu, shared, cpu, spread)}) == 1
    copy = statistics.median(clock("cp", "in.hdf", "out.hdf") for _ in range(options.repeats))
    generate("terrain", 4, path="speck.hdf")
    launch = statistics.median(
        clock(
            *MPIRUN,
            1,
            "meshpipe",
            "job.toml",
            "--set=input.path=speck.hdf",
            f"--set=run.backend={options.backend}",
        )
        for _ in range(options.repeats)
    )
    row("whole job, 50 M", gpu["wall"], launch + copy, "launch and cp")
    row("smooth stage, 4 ranks on the GPU, 50 M", shared["work"], gpu["work"], "1 rank")
    row(f"whole job, {options.threads} CPU ranks, 50 M", spread["wall"], cpu["wall"], "1 rank")
    if not options.skip_slow_peers:
        wall, _ = theirs(options, repeats=1)
        row("whole job, 50 M", gpu["wall"], wall)
        row(f"whole job, {options.threads} cores, 50 M", cpu["wall"], wall)


def two_cores(options):
    generate("terrain", 2e6 * options.scale)
    cpu = ours(options, backend="cpu", cores=sorted(os.sched_getaffinity(0))[:2])
    row("whole job, 2 cores, 2 M", cpu["wall"], on_vtk_threads(2, theirs, options)[0])


def isosurface(options):
    """A soup of 5 M vertices once welded."""
    write_surface(soup_of(voxel_isosurface(456 * options.scale**0.5)), "in.hdf")
    steps = [
        "op = 'weld'",
        "op = 'islands', largest = 1",
        "op = 'smooth', iterations = 40, pass_band = 0.01{smooth}{both}",
        "op = 'decimate', keep = 0.1{both}",
    ]

    def run(smooth="", both="", **settings):
        stages = ", ".join("{" + step.format(smooth=smooth, both=both) + "}" for step in steps)
        return ours(options, stages, **settings)

    def work(soup):
        islands = vtkPolyDataConnectivityFilter()
        islands.SetExtractionModeToLargestRegion()
        land = apply(islands, apply(vtkStaticCleanPolyData(), soup))
        return vtk_decimate(vtk_smooth(land, 40, 0.01), 0.1)

    avoids, keeps = ", avoid_intersections = true", ", keep_volume = true"
    for ranks in (4, 1):
        plain, apart = run(ranks=ranks), run(both=avoids, ranks=ranks)
        whole = run(keeps, avoids, ranks=ranks)
        row(f"isosurface job on {ranks} ranks, no crossings", apart["wall"], plain["wall"], "plain")
        row("the same with keep_volume", whole["wall"], plain["wall"], "plain")
    if not options.skip_slow_peers:
        points, wall = plain["stages"][0]["points"], theirs(options, work, repeats=1)[0]
        row(f"isosurface job, {points / 1e6:.1f} M", plain["wall"], wall)
        row("with no crossings, and keep_volume", whole["wall"], wall)


def memory(options):
    generate("terrain", 2e7 * options.scale)
    for backend, key in (("cuda", "peak_device_bytes"), ("cpu", "peak_host_bytes")):
        one, four = (
            ours(options, f"{{op = 'weld'}}, {SINC}", backend, n, repeats=1) for n in (1, 4)
        )
        each, share = one[key] / one["input"]["points"], four[key] / max(one[key], 1)
        print(f"| {key} a vertex | {each:.0f} B | each of 4 ranks | {share:.0%} |", flush=True)


def huge(options):
    rates = []
    for vertices in (2e8, 2e7):
        generate("terrain", vertices * options.scale)
        report = ours(options, repeats=1 if vertices > 1e8 else None)
        rates.append([1e9 * report[key] / report["input"]["points"] for key in ("wall", "work")])
    row("whole job, a vertex of 200 M", rates[0][0], rates[1][0], "of 20 M", "ns")
    row("smooth stage, a vertex of 200 M", rates[0][1], rates[1][1], "of 20 M", "ns")


def halos(options):
    """The fullest rank's exchange. It depends on the mesh, not on the machine."""
    for shape in ("terrain", "tets"):
        generate(shape, 1e6 * options.scale)
        for ranks in (4, 16, 64):
            passes = "{op = 'smooth', iterations = 16, guard = false}"
            report = ours(options, passes, "cpu", ranks, repeats=1)
            stage, share = report["stages"][0], report["input"]["points"] // ranks
            halo = " | ".join(str(stage[f"halo_{key}"]) for key in ("rings", "points", "messages"))
            print(f"| {shape} | {ranks} | {share} | {halo} |", flush=True)


def sweeps(_):
    subprocess.run(["meshpipe_bench"], check=True)


ROWS = {f.__name__: f for f in (small, large, two_cores, isosurface, memory, huge, halos, sweeps)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--skip-slow-peers", action="store_true")
    run_rows(parser, ROWS)


if __name__ == "__main__":
    main()
