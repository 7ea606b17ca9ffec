"""meshpipe.run on a PyVista surface, beside PyVista's own filters.

in_memory.py [--backend cuda|cpu] [--scale X] [ROW]...

Needs the modules meshpipe and pyvista, and meshpipe on the PATH. Times are medians of 5, after a
first call; PyVista's are single runs. A copy is NumPy's, of all the input's arrays into new memory.
"""

import argparse
import statistics
import time

import meshpipe
import numpy as np
import pyvista
from peers import generate, run_rows, timed
from surfaces import read_surface


def surface(vertices, *options):
    mesh = pyvista.wrap(read_surface(generate("terrain", vertices, *options)))
    mesh.point_data["height"] = mesh.points[:, 2].copy()
    return mesh


def call(mesh, stage, options):
    """The call's time and its stage's."""
    times = []
    for _ in range(6):
        start = time.perf_counter()
        result = meshpipe.run(mesh, [stage], backend=options.backend)
        times.append((time.perf_counter() - start, result.report["stages"][0]["seconds"]))
        del result
    return sorted(times[1:])[2]


def compare(options, mesh, stage, peer):
    polygons = mesh.GetPolys()
    arrays = [mesh.points, mesh["height"]]
    arrays += map(
        pyvista.convert_array, (polygons.GetConnectivityArray(), polygons.GetOffsetsArray())
    )
    copy = statistics.median(timed(lambda: [np.array(each) for each in arrays]) for _ in range(5))
    whole, work = call(mesh, stage, options)
    theirs = "" if options.skip_peers else f" {timed(peer):.3g} s |"
    print(
        f"| {stage['op']}, {mesh.n_points} points | {whole:.3g} s | its stage {work:.3g} s | "
        f"a copy {copy:.3g} s | the rest {(whole - work) / copy:.1f} copies |{theirs}",
        flush=True,
    )


def smooth(options):
    mesh = surface(2e6 * options.scale)
    stage = {"op": "smooth", "iterations": 40}
    compare(options, mesh, stage, lambda: mesh.smooth_taubin(n_iter=40, boundary_smoothing=False))


def clean(options):
    mesh = surface(1e6 * options.scale, "--soup")
    compare(options, mesh, {"op": "weld"}, mesh.clean)


def decimate(options):
    mesh = surface(5e5 * options.scale)
    compare(options, mesh, {"op": "decimate", "keep": 0.1}, lambda: mesh.decimate(0.9))


def tiny(options):
    mesh = surface(100)
    for stage in (
        {"op": "smooth", "iterations": 40},
        {"op": "weld"},
        {"op": "decimate", "keep": 0.5},
    ):
        print(f"| {stage['op']}, 100 points | {1e3 * call(mesh, stage, options)[0]:.2g} ms |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip-peers", action="store_true")
    run_rows(parser, {row.__name__: row for row in (smooth, clean, decimate, tiny)})
