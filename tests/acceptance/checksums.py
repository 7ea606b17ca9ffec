"""Holds the meshpipe on the PATH to the checksums of tests/stored/checksums.toml.

Run as a script, it prints the cases that differ. It needs only numpy and h5py, so it also serves a
GPU host without pytest or VTK. test_checksums.py runs the same cases.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import lattices
import periodic_block
from launch import meshpipe

ROOT = Path(__file__).resolve().parents[2]
TABLE = ROOT / "tests/stored/checksums.toml"
ADVICE = (
    "If the change is meant, renew the checksum with `python tests/acceptance/checksums.py --renew`, "
    "and say why in the commit."
)

WIRES = ["vertices", "polyvertices", "lines", "polylines"]
SHEETS = ["triangles", "quads", "polygons"]
BOXES = ["tets", "hexes", "wedges", "pyramids"]
# Between them, these two have every linear type.
FACES, SOLIDS = "faces marked shuffled float32", "solids marked shuffled float32"
LINEAR = [*WIRES, *SHEETS, *BOXES, FACES, SOLIDS]
WITH_EDGES = LINEAR[2:]
EVERY_TYPE = ["faces marked", SOLIDS, "higher-order"]
TWISTED = "solids tangled mirrored"
# These have sets, field rules and periodic sides.
BLOCK, SHEET = "model block", "model sheet"
PLATE = "jobs/samples/plate.xdmf"
TORUS = "generate torus --vertices 20000 --noise 0.3 --shuffle"
CRUMPLED = "generate torus --vertices 1000 --noise 0.9 --shuffle"


def varied(meshes, words):
    return [f"{mesh} {words}" for mesh in meshes]


# Stages or an example job, and the meshes that they run on. `other.hdf` is a bent likeness.
PLAN = {
    "jobs/adapt.toml": ["generate tets --vertices 500 --noise 0.25"],
    "jobs/isosurface.toml": ["generate torus --vertices 2000 --noise 0.3 --soup"],
    "jobs/morph.toml": [PLATE],
    "jobs/restart.toml": ["triangles planar"],
    "jobs/series.toml": [PLATE],
    "jobs/remesh.toml": ["generate torus --vertices 300 --noise 0.3"],
    "jobs/sample.toml": ["generate torus --vertices 2000 --noise 0.3 --soup"],
    "jobs/scan.toml": ["generate torus --vertices 2000 --noise 0.3 --soup"],
    "jobs/solution.toml": [PLATE],
    "jobs/volume_quality.toml": ["generate tets --vertices 500 --noise 0.4"],
    "smooth": [*SHEETS, *BOXES, FACES, SOLIDS, "faces planar tangled", "tets tangled"],
    "smooth boundary=slide": [*WITH_EDGES, "quads planar", "solids bent"],
    "smooth boundary=free": ["lines", "polylines", FACES, SOLIDS],
    "smooth method=laplace": ["triangles", FACES, "faces tangled"],
    "smooth method=laplace iterations=3 lambda=0.8": ["triangles"],
    "smooth method=laplace boundary=slide": ["polylines", "triangles", FACES],
    "smooth method=laplace boundary=free": ["triangles"],
    "smooth method=laplace tolerance=0.01": ["triangles"],
    "smooth method=laplace max_move=0.01": [FACES],
    "smooth method=laplace weight=ease": [FACES, "tets"],
    "smooth guard=false": ["tets tangled"],
    "smooth method=laplace guard=true": ["faces tangled"],
    "smooth method=laplace precision=single": ["triangles", "hexes"],
    "smooth method=laplace precision=single boundary=slide": ["triangles"],
    "smooth method=taubin": ["triangles", FACES, SOLIDS],
    "smooth method=taubin lambda=0.33 mu=-0.34": ["triangles"],
    "smooth method=taubin boundary=slide": ["triangles", SOLIDS],
    "smooth method=taubin boundary=free": ["faces tangled"],
    "smooth method=taubin tolerance=0.003": ["triangles"],
    "smooth method=taubin max_move=0.01 weight=ease": ["triangles"],
    "smooth method=taubin precision=single": ["triangles"],
    "smooth method=sinc": ["tets", SOLIDS],
    "smooth method=sinc boundary=slide": [SOLIDS],
    "smooth iterations=3 pass_band=0.5": ["triangles"],
    "smooth method=sinc boundary=free": ["faces tangled", SOLIDS],
    "smooth method=sinc boundary=free guard=true": ["faces tangled"],
    "smooth method=taubin boundary=free guard=true": ["faces tangled"],
    "smooth max_move=0.01": ["triangles"],
    "smooth weight=ease": ["triangles"],
    "smooth precision=single": ["triangles"],
    "smooth feature_angle=50": ["triangles", FACES],
    "smooth feature_angle=50 boundary=slide": ["triangles", FACES],
    "smooth regions=material": [FACES, SOLIDS],
    "smooth regions=material boundary=slide": [FACES, SOLIDS],
    "smooth boundary=free guard=false": [SOLIDS],
    "smooth boundary=free weight=ease": ["faces planar", "hexes mirrored"],
    "smooth boundary=free weight=ease guard=false": ["faces planar"],
    # These are long and large enough for batches and for several patches, on either back end.
    "smooth method=laplace iterations=43": [TORUS, "faces large marked"],
    "smooth method=taubin iterations=21": [TORUS],
    "smooth method=sinc iterations=43": [TORUS, "faces large marked"],
    "smooth method=laplace iterations=43 precision=single": [TORUS],
    "smooth method=taubin iterations=21 precision=single": [TORUS],
    "smooth method=sinc iterations=43 precision=single": [TORUS],
    "smooth keep_volume=true": ["triangles", FACES],
    "smooth keep_volume=true boundary=free": [SOLIDS],
    "smooth corner_angle=100": ["triangles"],
    "smooth method=laplace avoid_intersections=true": ["faces tangled"],
    "smooth keep_volume=true avoid_intersections=true iterations=5": [CRUMPLED],
    "optimize": [
        *varied(BOXES, "tangled"),
        *["triangles planar tangled", "quads planar", "faces planar marked", SOLIDS],
        *["hexes mirrored", "hexes layered"],
    ],
    "optimize boundary=slide": [
        *BOXES,
        "quads planar",
        "faces planar marked",
        SOLIDS,
        "hexes bent",
    ],
    "optimize boundary=slide regions=material": ["quads planar", SOLIDS],
    "optimize sweeps=5": ["tets"],
    "optimize sweeps=5 weight=ease": ["tets"],
    "optimize keep_layers=false": ["hexes layered"],
    "smooth_field field=heat": ["polylines", "triangles", "tets", FACES, SOLIDS],
    "smooth_field field=flow iterations=40 lambda=0.9": [FACES, SOLIDS],
    "smooth_field field=gappy iterations=3 as=filled": ["lines", FACES],
    "project onto=other.hdf": LINEAR,
    "smooth boundary=free; project": [FACES, SOLIDS],
    "distance to=other.hdf": LINEAR,
    "smooth boundary=free; distance": [FACES, SOLIDS],
    "compact": varied(["vertices", "polyvertices", "polylines", *EVERY_TYPE], "littered"),
    "weld": varied(["polyvertices", "triangles", *EVERY_TYPE], "soup"),
    "weld tolerance=0.001": varied(EVERY_TYPE, "soup shaken"),
    "weld tolerance=0.07": ["lines", "triangles", FACES],
    "threshold field=heat min=0.2 max=0.8": ["vertices", "triangles", *EVERY_TYPE],
    "threshold field=density min=-0.5": EVERY_TYPE,
    "threshold field=cell:material max=1": [SOLIDS],
    "threshold field=gappy max=2": [FACES],
    "threshold field=label min=0": ["polylines"],
    "islands min_cells=3": varied(
        ["polyvertices", "faces marked", "solids marked", "higher-order"], "scattered"
    ),
    "islands largest=1": varied(["lines", *EVERY_TYPE], "scattered"),
    "surface": [*BOXES, SOLIDS, "solids mirrored"],
    "decimate keep=0.3": [*SHEETS, FACES, "triangles planar"],
    "decimate keep=0.1": [TORUS],
    "decimate cells=51": ["triangles"],
    "decimate max_error=0.01": ["triangles"],
    "decimate min_edge=0.08": ["triangles"],
    "decimate keep=0.3 min_angle=30": ["triangles"],
    "decimate keep=0.3 boundary=fixed": ["triangles", FACES],
    "decimate keep=0.3 feature_angle=50": ["triangles", FACES],
    "decimate keep=0.3 regions=material": ["triangles", FACES],
    "decimate keep=0.3 weight=ease": ["triangles", FACES],
    "decimate keep=0.3 corner_angle=100 feature_angle=20": ["triangles"],
    "decimate keep=0.3 preserve=['heat','flow']": ["triangles", FACES],
    "decimate keep=0.3 avoid_intersections=true": [CRUMPLED],
    "decimate max_error=0.02 feature_angle=50": [FACES],
    "decimate cells=1": ["generate torus --vertices 2000 --noise 0.3"],
    "adapt size=0.2 max_distance=0.1 feature_angle=180 avoid_intersections=true": [CRUMPLED],
    "fill_holes": ["triangles scattered"],
    "threshold field=density min=-0.5; fill_holes": ["triangles", FACES],
    "validate": [CRUMPLED, FACES, TWISTED, "faces planar tangled", "triangles mirrored"],
    "refine levels=1": ["lines", "polylines", "triangles", "tets", "tets marked float32"],
    "refine levels=2": ["triangles marked shuffled float32"],
    "refine max_edge=0.06": ["polylines", "triangles marked shuffled float32"],
    "refine max_edge=0.17": ["tets marked float32"],
    "refine max_edge=0.17 levels=1": ["tets marked float32"],
    "refine size=size": ["lines", "triangles"],
    "refine size=size levels=2": ["tets"],
    "adapt": ["triangles", "triangles planar", "tets", "tets marked shuffled float32"],
    "adapt size=0.08": ["triangles", "triangles planar", FACES],
    "adapt size=0.3 regions=material max_distance=0.02": [
        "triangles",
        "tets bent",
        "tets mirrored",
    ],
    "adapt size=0.15 boundary=fixed": ["tets", SOLIDS],
    "adapt error=heat cells=900 weight=ease": ["triangles", "triangles planar", "tets"],
    "adapt error=flow cells=500 min_size=0.02 max_size=0.4 gradation=2": ["triangles planar"],
    "quality measures=['mean_ratio','min_angle']": [FACES, SOLIDS, "faces planar tangled"],
    "quality": ["triangles", "quads", *BOXES, FACES, SOLIDS, "faces planar tangled", TWISTED],
    "orient": [
        *varied([*SHEETS, *BOXES, "faces planar", "faces marked", SOLIDS], "mirrored"),
        TWISTED,
    ],
    "normals": [*SHEETS, *BOXES, FACES, SOLIDS, "solids mirrored"],
    "quality measures=['aspect_ratio','non_orthogonality','skewness']": [FACES, SOLIDS],
    "refine levels=1 curved=true": ["triangles marked shuffled float32", "tets bent"],
    "order to=1": ["higher-order"],
    "order to=2 curved=true; quality; surface": ["solids bent"],
    "order to=2 curved=true; transform scale=[-1,2,1] rotate=30 fields=flow": ["quads"],
    "renumber": [SOLIDS],
    "transfer from=other.hdf": ["lines", FACES, SOLIDS],
    "smooth boundary=free resample=true": [FACES, SOLIDS],
    "transform scale=40; morph displacement=flow": ["faces planar", SOLIDS],
    "write path=written.hdf original_ids=true": ["higher-order"],
    "weld; write path=written.hdf original_ids=true partitions=3": ["faces marked soup"],
    "write path=written.xdmf original_ids=true compression=4": [FACES, SOLIDS],
    "repeat times=2 stages=[{op='refine',levels=1},{op='decimate',keep=0.2}]": ["triangles"],
}


MODEL_PLAN = {
    "smooth boundary=slide": [BLOCK, SHEET],
    "smooth boundary=slide method=sinc fixed=nodes0": [BLOCK],
    "optimize boundary=slide": [BLOCK, SHEET],
    "smooth boundary=free keep_layers=false iterations=2; project": [BLOCK],
    "refine levels=1": [BLOCK, SHEET],
    "refine max_edge=0.2": [BLOCK],
    "refine max_edge=0.07": [SHEET],
    "decimate keep=0.3": [SHEET],
    "adapt size=0.11": [SHEET],
    "optimize boundary=slide; adapt size=0.11": [BLOCK],
    "optimize boundary=slide; adapt size=0.3 fixed=nodes0": [BLOCK],
    "threshold sets=octant0 cut=open": [BLOCK, SHEET],
    "order to=2; order to=1": [BLOCK],
    "transform rotate=10; transfer from=model.xdmf": [BLOCK],
    "morph sets=pin translate=[0.5,0.2,0]": [PLATE],
    "surface": [BLOCK],
}


def list_cases():
    """Each case comes with those of its first stages, to show that every stage changes something."""
    cases = []
    for job, meshes in [*PLAN.items(), *MODEL_PLAN.items()]:
        stages = job.split("; ")
        jobs = ["convert", *("; ".join(stages[: at + 1]) for at in range(len(stages)))]
        cases += [f"{job} | {mesh}" for mesh in meshes for job in jobs]
    return sorted(set(cases))


CASES = list_cases()
AT_ONCE = min(6, os.cpu_count())


def inline_table(stage):
    op, *settings = stage.split()
    keys = [f"op = '{op}'"]
    for key, value in (setting.split("=", 1) for setting in settings):
        is_text = value[0].isalpha() and value not in ("true", "false")
        keys.append(f"{key} = '{value}'" if is_text else f"{key} = {value}")
    return "{" + ", ".join(keys) + "}"


def run(job, source, *settings, ranks=1):
    path = ROOT / job
    if not job.startswith("jobs/"):
        stages = [] if job == "convert" else map(inline_table, job.split("; "))
        path = Path("job.toml")
        path.write_text(f"stage = [{', '.join(stages)}]\n")
    settings = [f"input.path={source}", "output.path=out.hdf", *settings]
    meshpipe(path, *(f"--set={setting}" for setting in settings), ranks=ranks)
    return json.loads(Path("out.hdf.json").read_text())


def checksum_of(case):
    """Works in the current folder."""
    job, mesh = case.split(" | ")
    source = ["in.hdf"]
    if mesh in (BLOCK, SHEET):
        periodic_block.write_small_model(mesh == SHEET)
        maps = periodic_block.PERIODIC_SHEET if mesh == SHEET else periodic_block.PERIODIC
        source = [
            "model.xdmf",
            f"input.periodic={maps}",
            f"input.field_rules={periodic_block.RULES}",
        ]
    elif mesh == PLATE:
        source = [ROOT / PLATE]
    elif mesh.startswith("generate"):
        command, shape, *options = mesh.split()
        meshpipe(command, shape, "in.hdf", *options)
    else:
        lattices.store(mesh, "in.hdf")
    if "other.hdf" in job:
        lattices.store(f"{mesh} bent", "other.hdf", seed=2)
    # Most cases take one rank, which starts fastest. The name decides, so new cases move no others.
    report = run(job, *source, ranks={0: 2, 1: 3}.get(lattices.hashed(case) % 10, 1))
    if "written" in job:  # A write stage leaves the mesh as it is, so its file is what counts.
        report = run("convert", report["stages"][-1]["path"])
    if mesh in (BLOCK, SHEET):
        return f"{report['output']['checksum']} {report['output']['sets_checksum']}"
    return report["output"]["checksum"]


def checksum_in_scratch_folder(case):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        return checksum_of(case)


def read_table():
    return tomllib.loads(TABLE.read_text())


def write_table(checksums):
    header = (
        "# The output.checksum of each `job | mesh`, from tests/acceptance/checksums.py --renew.\n"
    )
    TABLE.write_text(header + "".join(f'"{case}" = "{checksums[case]}"\n' for case in CASES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--renew", action="store_true", help="rewrite the table")
    parser.add_argument("--only", default="", help="only the cases that hold this text")
    options = parser.parse_args()
    cases = [case for case in CASES if options.only in case]
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"):
        os.environ.setdefault(name, "1")
    stored, found = read_table(), {}
    with ProcessPoolExecutor(AT_ONCE) as pool:
        results = [pool.submit(checksum_in_scratch_folder, case) for case in cases]
    for case, result in zip(cases, results, strict=True):
        try:
            found[case] = result.result()
        except AssertionError as failure:
            print(f"{case}: {failure}", flush=True)
            continue
        if found[case] != stored.get(case):
            print(f"{case}: {found[case]}, not {stored.get(case)}", flush=True)
    differing = sum(found[case] != stored.get(case) for case in found)
    print(f"Of {len(cases)} cases, {differing} differ and {len(cases) - len(found)} failed to run.")
    if len(found) < len(cases):
        sys.exit(1)
    if options.renew:
        write_table(stored | found)
    elif differing:
        sys.exit(ADVICE)


if __name__ == "__main__":
    main()
