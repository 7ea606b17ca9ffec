"""Whole jobs on several ranks, on ordered and shuffled rows, beside another build in the same run.

A time is the whole mpirun's, the median of `--repeats`. Needs meshpipe on the PATH, and for the
rows `traffic` and `over_tcp` libmeshpipe_traffic_log.so beside it. Files go to TMPDIR, which should be
in memory.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "acceptance"))
import hosts
from scaling_jobs import JOBS, MEND, logging_traffic, read_traffic, remesh_loop

MPIRUN = ["mpirun", "-q", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1", "-np"]
CPU_VERTICES = {"mend": 5e5, "refine": 5e5, "surface": 4e6}
ORDERS = {"ordered": [], "shuffled": ["--shuffle"]}


def generate(shape, vertices, *options):
    command = ["meshpipe", "generate", shape, "in.hdf", f"--vertices={int(vertices)}", *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def write_job(stages, backend, *lines, source="in.hdf", target="out.hdf"):
    paths = [f"input.path = '{source}'", f"output.path = '{target}'", f"run.backend = '{backend}'"]
    Path("job.toml").write_text("\n".join([f"stage = [{stages}]", *paths, *lines]))


def run(options, ranks, program="meshpipe", launcher=(), target="out.hdf"):
    """The median report, with the command's time as `wall`."""
    reports = []
    for _ in range(options.repeats):
        Path(target).unlink(missing_ok=True)
        start = time.perf_counter()
        command = [*MPIRUN, str(ranks), *launcher, program, "job.toml"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=options.log)
        wall = time.perf_counter() - start
        reports.append({**json.loads(Path(f"{target}.json").read_text()), "wall": wall})
    report = sorted(reports, key=lambda r: r["wall"])[len(reports) // 2]
    if options.verbose:
        print(f"    {Path(program).name} x {ranks}: {describe(report)}", flush=True)
    return report


def describe(report):
    seconds = {}
    stages = [inner for stage in report["stages"] for inner in stage.get("stages", [stage])]
    for entry in [{"op": "read", **report["input"]}, *stages, {"op": "write", **report["output"]}]:
        seconds[entry["op"]] = seconds.get(entry["op"], 0) + entry["seconds"]
    return f"{report['wall']:.2f} s; " + ", ".join(f"{op} {s:.3f}" for op, s in seconds.items())


def show(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def compare(options, ranks, *labels):
    """One rank's time, that of several, and their ratio; then the same for the other build."""
    cells = []
    for program in ["meshpipe", *options.beside]:
        one, many = run(options, 1, program), run(options, ranks, program)
        assert one["output"]["checksum"] == many["output"]["checksum"]
        cells += [f"{one['wall']:.2f} s", f"{many['wall']:.2f} s"]
        cells += [f"{many['wall'] / one['wall']:.2f}"]
    show(*labels, *cells)


def each_job(options, backend, sizes=None):
    for name in options.jobs:
        job = JOBS[name]
        vertices = (sizes[name] if sizes else job.vertices) * options.scale
        for order, flags in ORDERS.items():
            generate(job.shape, vertices, *job.options, *flags)
            write_job(job.stages(vertices), backend)
            yield name, order


def gpu(options):
    """Four ranks that share the GPU, beside one."""
    for labels in each_job(options, options.backend):
        compare(options, 4, *labels)


def remesh(options):
    vertices = 1e6 * options.scale
    generate("torus", vertices, "--noise=0.3")
    write_job(remesh_loop(vertices), options.backend)
    compare(options, 4, "remesh", "ordered")


def cpu(options):
    """A rank on each core, beside one rank with a thread on each."""
    for labels in each_job(options, "cpu", CPU_VERTICES):
        compare(options, len(os.sched_getaffinity(0)), *labels)


def show_traffic(*labels):
    """All ranks' bytes over the files', then the most that any rank has of each count."""
    ranks = read_traffic()
    files = sum(Path(name).stat().st_size for name in ("in.hdf", "out.hdf"))
    most = {key: max(rank[key] for rank in ranks) for key in ranks[0]}
    share = f"{sum(rank['bytes'] for rank in ranks) / files:.2f}"
    counts = (f"{most['bytes'] / 1e6:.1f}", most["messages"], most["collectives"])
    show(*labels, len(ranks), share, *counts, f"{most['memory'] / 1e6:.0f}")


def traffic(options):
    once = argparse.Namespace(**{**vars(options), "repeats": 1})
    for labels in each_job(options, "cpu", CPU_VERTICES):
        for program in ["meshpipe", *options.beside]:
            for ranks in options.ranks:
                run(once, ranks, program, logging_traffic())
                show_traffic(*labels, Path(program).name)


def over_tcp(options):
    """The same on pretend hosts. It needs root."""
    for labels in each_job(options, "cpu", CPU_VERTICES):
        result = hosts.run_on_hosts(*logging_traffic(), shutil.which("meshpipe"), "job.toml")
        assert result.returncode == 0, result.stderr
        show_traffic(*labels, "TCP")


def memory(options):
    generate("tets", JOBS["mend"].vertices * options.scale, "--noise=0.4", "--shuffle")
    write_job(MEND, options.backend)
    key = "peak_host_bytes" if options.backend == "cpu" else "peak_device_bytes"
    for program in ["meshpipe", *options.beside]:
        one, four = (run(options, ranks, program)[key] for ranks in (1, 4))
        show(key, f"{one / 1e6:.0f} MB", f"{four / 1e6:.0f} MB", f"{four / one:.0%}")


def show_pairs(options, label, inputs, seconds):
    """`inputs` makes one input, then another. Shows each build's times on them, and their ratio."""
    programs = ["meshpipe", *options.beside]
    times = [[seconds(run(options, 1, program)) for program in programs] for _ in inputs]
    pairs = zip(*times, strict=True)
    show(
        label,
        *(f"{first:.3f} s | {second:.3f} s | {second / first:.2f}" for first, second in pairs),
    )


def deflated(options):
    def inputs():
        generate("terrain", 2e7 * options.scale)
        write_job("", options.backend)
        yield
        write_job("", options.backend, "output.compression = 4")
        subprocess.run(["meshpipe", "job.toml"], check=True, stdout=subprocess.DEVNULL)
        Path("out.hdf").replace("in.hdf")
        write_job("", options.backend)
        yield

    show_pairs(options, "read: plain, deflated", inputs(), lambda r: r["input"]["seconds"])


def good_mesh(options):
    write_job("{op = 'optimize', boundary = 'slide'}", options.backend)
    inputs = (generate("tets", 4e6 * options.scale, f"--noise={noise}") for noise in (0.4, 0.1))
    show_pairs(options, "optimize: noisy, good", inputs, lambda r: r["stages"][0]["seconds"])


def model(options):
    """`mend` with 20 sets and 3 periodic directions, beside the same mesh without them."""
    import periodic_block  # Only this row needs numpy and h5py

    for order, flags in ORDERS.items():
        periodic_block.write(JOBS["mend"].vertices * options.scale, bool(flags))
        for ranks in (1, 4):
            write_job(MEND, options.backend, source="plain.xdmf")
            plain = run(options, ranks)["wall"]
            periodic = f"input.periodic = {periodic_block.PERIODIC}"
            write_job(MEND, options.backend, periodic, source="model.xdmf")
            whole = run(options, ranks)["wall"]
            show("mend", order, ranks, f"{plain:.2f} s", f"{whole:.2f} s", f"{whole / plain:.2f}")


ROWS = {
    f.__name__: f for f in (gpu, remesh, cpu, traffic, over_tcp, memory, deflated, good_mesh, model)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(ROWS))
    parser.add_argument("--beside", type=os.path.abspath, action="append", default=[])
    parser.add_argument("--jobs", nargs="+", default=list(JOBS))
    parser.add_argument("--ranks", nargs="+", type=int, default=[4, 16, 64], help="for traffic")
    parser.add_argument("--backend", default="cuda", help="cpu stands in where there is no GPU")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the meshes' sizes")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--verbose", action="store_true", help="also show each stage's time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with Path("errors.log").open("w") as options.log:
            try:
                for name in options.rows or ROWS:
                    ROWS[name](options)
            except subprocess.CalledProcessError:
                print(Path("errors.log").read_text()[-2000:], file=sys.stderr)
                raise


if __name__ == "__main__":
    main()
