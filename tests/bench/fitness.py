"""What it costs to make surfaces fit for meshing: validate, max_error and distance.

fitness.py [--backend cuda|cpu] [--scale X] [--scan MESH]... [ROW]...

Needs meshpipe on the PATH, and VTK's Python modules. Files go to TMPDIR.
"""

import argparse
from pathlib import Path

from peers import generate, run, run_rows
from surfaces import voxel_isosurface, write_surface

from jobs import ours


def validate(options):
    for noise in (0.3, 0.9):
        generate("torus", 2e7 * options.scale, "--noise", str(noise), "--shuffle")
        for ranks in (1, 4):
            stage = ours(options, "{op = 'validate'}", ranks=ranks)["stages"][0]
            what = (
                f"validate, {stage['cells']} triangles of which {stage['intersecting_faces']} cross"
            )
            print(f"| {what}, {ranks} ranks | {stage['seconds']:.3g} s |", flush=True)


def decimated(source, keys, options):
    """The triangles, their distance from the source, and the two stages' times."""
    stages = f"{{op = 'decimate', {keys}}}, {{op = 'distance'}}"
    made, measured = run(source, stages, options.backend)["stages"]
    strayed = max(measured["max"], measured["max_back"])
    return made["cells"], strayed, made["seconds"], measured["seconds"]


def needed_by_keep(source, distance, options):
    """The fewest triangles, within 3%, at which plain decimation stays within the distance."""
    low, high = 20, run(source, "", options.backend)["input"]["cells"]
    while high > 1.03 * low:
        middle = int((low * high) ** 0.5)
        is_near = decimated(source, f"cells = {middle}", options)[1] <= distance
        low, high = (low, middle) if is_near else (middle, high)
    return high


def bounds(options):
    """The bounds are shares of the distance at which `keep = 0.05` ends."""
    write_surface(voxel_isosurface(50 * options.scale**0.5), "voxels.hdf")
    run(
        "voxels.hdf",
        "{op = 'islands', largest = 1}, {op = 'smooth', iterations = 40, pass_band = 0.01}",
        options.backend,
    )
    surfaces = [
        Path("out.hdf").rename("isosurface.hdf"),
        generate("torus", 5e4 * options.scale, path="torus.hdf"),
    ]
    for source in [*surfaces, *options.scan]:
        _, natural, plain, _ = decimated(source, "keep = 0.05", options)
        for bound in (natural / 4, natural):
            cells, strayed, seconds, _ = decimated(source, f"max_error = {bound}", options)
            ratio = cells / needed_by_keep(source, strayed, options)
            figures = f"{cells} | {strayed / bound:.0%} | {ratio:.2f}x | {seconds / plain:.1f}x"
            print(f"| {Path(source).stem} | {bound:.2g} | {figures} |", flush=True)


ROWS = {f.__name__: f for f in (validate, bounds)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scan", type=lambda x: Path(x).resolve(), action="append", default=[])
    run_rows(parser, ROWS)


if __name__ == "__main__":
    main()
