"""`adapt` beside MMG, on one thread each; and its speed on a large mesh, on one rank and on four.

Needs meshpipe on the PATH. The rows beside MMG also need the acceptance tests' packages, and
conda-forge's mmgsuite. Their metrics are the Unstructured Grid Adaptation Working Group's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from ranks import generate, run, show, write_job

sys.path.append(str(Path(__file__).resolve().parents[1] / "acceptance"))


def part(is_raw):
    """A block with a bore, and half a ball of another material in its top: 300,000 tets."""
    import gmsh
    from solids import gmsh_mesh

    gmsh.initialize(readConfigFiles=False)
    gmsh.option.setNumber("General.Terminal", 0)
    gmsh.option.setNumber("Mesh.Optimize", not is_raw)
    for key in ("Mesh.MeshSizeMin", "Mesh.MeshSizeMax"):
        gmsh.option.setNumber(key, 0.03)
    shapes = gmsh.model.occ
    whole, bore = shapes.addBox(0, 0, 0, 2, 1, 1), shapes.addCylinder(0.5, 0.5, 0, 0, 0, 1, 0.25)
    body, _ = shapes.cut([(3, whole)], [(3, bore)])
    half, _ = shapes.intersect([(3, shapes.addSphere(1.4, 0.5, 1, 0.35))], shapes.copy(body))
    shapes.fragment(body, half)
    shapes.synchronize()
    gmsh.model.mesh.generate(3)
    mesh = gmsh_mesh(3)
    gmsh.finalize()
    return mesh.points, mesh.of(10), np.unique(mesh.on_cells["material"], return_inverse=True)[1]


def unit_box(dimension):
    from models import lattice, simplices

    points, boxes = lattice(dimension, 3)
    return points, simplices(boxes), np.zeros(len(simplices(boxes)), int)


def from_the_bore(points):
    gaps = np.abs(np.linalg.norm(points[:, :2] - 0.5, axis=1) - 0.25)
    return np.minimum(0.012 + gaps / 4, 0.15)


def layered(is_polar, narrows=False, scale=1):
    """Sizes of 0.1, but for a layer at z = 0.5, or at a radius of 0.5 round the z axis."""

    def metric(points):
        across = (
            points * [1, 1, 0] + [1e-300, 0, 0]
            if is_polar
            else points[:, 2:] * [0, 0, 1] + [0, 0, 1e-300]
        )
        across /= np.abs(across).max(1, keepdims=True)
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        gaps = np.abs((across * points).sum(1) - 0.5)
        around = np.cross([0, 0, 1], across)
        sizes = [0.001 + 0.198 * gaps, np.minimum(0.025 + 0.75 * gaps, 0.1) if narrows else 0.1]
        tensors = 100 * np.eye(3)
        for axis, size in zip((across, around), sizes, strict=True):
            tensors = tensors + axis[:, :, None] * axis[:, None] * np.reshape(
                size**-2.0 - 100, (-1, 1, 1)
            )
        return tensors / scale**2

    return metric


# The mesh, its metric, and how many calls are made, each with the metric on the last one's mesh.
CASES = {
    "mend": (lambda: part(is_raw=True), None, 1),
    "size": (lambda: part(is_raw=False), lambda points: np.full(len(points), 0.085), 1),
    "graded": (lambda: part(is_raw=False), from_the_bore, 1),
    "linear": (lambda: unit_box(3), layered(is_polar=False), 6),
    "polar-1": (lambda: unit_box(3), layered(is_polar=True), 6),
    "polar-2": (lambda: unit_box(3), layered(is_polar=True, narrows=True), 6),
    "square": (lambda: unit_box(2), layered(is_polar=True, narrows=True, scale=0.1), 6),
}


def timed(*command):
    start = time.perf_counter()
    subprocess.run(
        command, check=True, capture_output=True, env={**os.environ, "OMP_NUM_THREADS": "1"}
    )
    return time.perf_counter() - start


def by_meshpipe(points, cells, materials, metric):
    from models import KINDS, as_mesh, result

    mesh, keys = as_mesh(points, cells, on_cells={"material": materials}), "regions = 'material'"
    if metric is not None:
        mesh.on_points["m"] = metric.reshape(len(points), -1).squeeze()
        keys += ", max_distance = 0.005, " + ("size = 'm'" if metric.ndim == 1 else "metric = 'm'")
    write_job(f"{{op = 'adapt', {keys}}}", "cpu", source=mesh.store())
    seconds, mesh = timed("meshpipe", "job.toml"), result()
    return mesh.points, mesh.of(KINDS[cells.shape[1]]), mesh.on_cells["material"], seconds


def by_mmg(points, cells, materials, metric):
    import meshio

    dimension = cells.shape[1] - 1
    kind = {2: "triangle", 3: "tetra"}[dimension]
    meshio.Mesh(
        points[:, :dimension], [(kind, cells.astype("i4"))], cell_data={"ref": [1 + materials]}
    ).write("in.mesh")
    options = ["-optim"]
    if metric is not None:
        values = metric if metric.ndim == 1 else metric[:, *np.tril_indices(dimension)]
        header = f"MeshVersionFormatted 2\nDimension {dimension}\nSolAtVertices\n{len(points)}\n1 {metric.ndim}"
        np.savetxt("m.sol", values, header=header, footer="End", comments="")
        options = ["-sol", "m.sol", "-hgrad", "-1", "-hausd", "0.005"]
    seconds = timed(f"mmg{dimension}d_O3", "-in", "in.mesh", "-out", "out.mesh", *options)
    mesh = meshio.read("out.mesh")
    points = np.pad(mesh.points, [(0, 0), (0, 3 - dimension)])
    return points, mesh.cells_dict[kind], mesh.cell_data_dict["medit:ref"][kind] - 1, seconds


def beside_mmg(name):
    import fits
    from models import signed_volumes

    make, metric, calls = CASES[name]
    start, figures = make(), []
    volumes = np.bincount(start[2], signed_volumes(*start[:2]))
    for adapter in (by_meshpipe, by_mmg):
        mesh, seconds = start, 0
        for _ in range(calls):
            *mesh, taken = adapter(*mesh, metric and metric(mesh[0]))
            seconds += taken
        points, cells, materials = mesh
        wanted = metric and metric(points)
        if name == "square":
            wanted[:, 2, 2] = 1
        change = np.abs(np.bincount(materials, signed_volumes(points, cells)) / volumes - 1).max()
        fit = (
            f"{fits.unit_share(points, cells, wanted):.1%}"
            if metric
            else f"{fits.angles_of(points, cells).min():.0f}°"
        )
        least = fits.mean_ratios(points, cells, wanted).min()
        figures.append([f"{len(cells):,}", fit, f"{least:.2f}", f"{change:.1%}", f"{seconds:.1f}"])
    show(name, *map(" / ".join, zip(*figures, strict=True)))


def large(options):
    """From a coarse cube, and from one with about as many tets as come out."""
    for label, vertices in (("refines", 1000), ("remeshes", options.cells / 8)):
        generate("tets", vertices, "--noise=0.2", "--shuffle")
        write_job(f"{{op = 'adapt', size = {(8.5 / options.cells) ** (1 / 3)}}}", options.backend)
        one, four = run(options, 1), run(options, 4)
        assert one["output"]["checksum"] == four["output"]["checksum"]
        stage = one["stages"][0]
        held = one["peak_device_bytes"] or one["peak_host_bytes"]
        show(
            label,
            f"{stage['cells']:,} tets",
            f"{stage['cells'] / stage['seconds']:.3g} a second",
            f"{stage['unit_edges']:.1%} unit",
            f"{held / stage['cells']:.0f} B a tet",
            f"4 ranks {four['stages'][0]['seconds'] / stage['seconds']:.2f}x the time",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[*CASES, "large"])
    parser.add_argument("--cells", type=float, default=2e7, help="of the row `large`")
    parser.add_argument("--backend", default="auto", help="likewise")
    options = parser.parse_args()
    vars(options).update(repeats=1, verbose=False, log=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for row in options.rows:
            large(options) if row == "large" else beside_mmg(row)


if __name__ == "__main__":
    main()
