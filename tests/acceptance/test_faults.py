import fcntl
import os
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from meshes import generated, grid, measured, uniform
from slurm import require_namespace
from tools import meshpipe, refusal, run_job

ENDLESS = "stage = [{op = 'smooth', method = 'laplace', iterations = 1000000000}]\n"


def start_endless_job(*options):
    generated("terrain", 3000).store()
    Path("job.toml").write_text(ENDLESS + "input.path = 'in.hdf'\noutput.path = 'out.hdf'")
    # Tests that run in a script's background inherit an ignored SIGINT, and meshpipe respects that.
    command = ["env", "--default-signal=INT", "meshpipe", "job.toml", *options]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    while not process.stdout.readline().startswith("read"):
        assert process.poll() is None
    return process


def files():
    return {path.name for path in Path().iterdir()} - {"generated.hdf", "in.hdf", "job.toml"}


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_checkpoints_come_by_the_clock_and_outlive_an_ending(ending):
    with start_endless_job("--set=run.checkpoint_seconds=0.05") as process:
        lines = [process.stdout.readline() for _ in range(3)]
        process.send_signal(ending)
        process.communicate()
    assert (process.returncode, files()) == (-ending, {"out.hdf.checkpoint"})
    assert all(line.startswith("checkpoint of stage.1 after") for line in lines)
    assert len(set(lines)) == 3


def test_a_checkpoint_that_is_damaged_or_foreign_is_refused():
    with start_endless_job() as process:
        process.send_signal(signal.SIGUSR1)
        process.communicate()
    assert (process.returncode, files()) == (75, {"out.hdf.checkpoint"})
    path = Path("out.hdf.checkpoint")
    whole = path.read_bytes()

    def refused(*options):
        message = meshpipe("job.toml", "--resume", *options, ranks=3, exit_code=2).stderr
        assert message.startswith("meshpipe: error: out.hdf.checkpoint: ")
        return message

    assert "another job" in refused("--set=stage.1.lambda=0.4")
    generated("terrain", 3000, "--seed", 2)
    assert "another input" in refused("--set=input.path=generated.hdf")
    with h5py.File(path) as file:
        ends = [data.id.get_offset() + data.nbytes for data in file.values()]
    for damaged in [b"", whole[:-100]] + [
        whole[: end - 3] + bytes([whole[end - 3] ^ 1]) + whole[end - 2 :] for end in ends
    ]:
        path.write_bytes(damaged)
        assert "damaged" in refused()
    assert "add --resume" in meshpipe("job.toml", "--set=stage.1.iterations=1").stderr
    assert not path.exists()


def in_small_disk(command, options="size=1m"):
    """Runs a shell command beside a file system `disk`, which holds an earlier output."""
    require_namespace("--mount")
    Path("disk").mkdir(exist_ok=True)
    script = f"""mount -t tmpfs none disk && echo earlier >disk/out.hdf && mount -o remount,{options} disk
        {command} >/dev/null; echo $?; ls -A disk; cat disk/out.hdf"""
    result = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script],
        capture_output=True,
        text=True,
        timeout=100,
        check=True,
    )
    assert result.stderr.count("meshpipe: error") == 1
    return result.stdout.split(), result.stderr


@pytest.mark.parametrize("layer", ["ompio", "^ompio"])
@pytest.mark.parametrize(
    "options",
    ["", "--set output.compression=1", "--set run.checkpoint_seconds=0", "--set run.io=collective"],
)
def test_a_full_disk(layer, options):
    meshpipe(
        "generate", "terrain", "in.hdf", "--vertices", 25000 if "compr" not in options else 15000
    )
    Path("job.toml").write_text(
        "stage = [{op = 'smooth'}]\ninput.path = 'in.hdf'\noutput.path = 'disk/out.hdf'"
    )
    seen, message = in_small_disk(
        f"mpirun -q --oversubscribe --mca io {layer} -np 4 meshpipe job.toml {options}"
    )
    assert seen == ["1", "out.hdf", "earlier"]
    assert "No space left" in message


def test_a_folder_that_cannot_be_written():
    Path("job.toml").write_text(f"input.path = '{grid(3).store()}'\noutput.path = 'disk/out.hdf'")
    seen, message = in_small_disk("mpirun -q --oversubscribe -np 4 meshpipe job.toml", "ro")
    assert (seen, "Read-only" in message) == (["2", "out.hdf", "earlier"], True)


def test_reading_takes_no_lock():
    with open(grid(3).store()) as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run_job("in.hdf")


def test_binding_that_idles_cores_warns():
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    Path("job.toml").write_text(f"input.path = '{grid(3).store()}'\noutput.path = 'out.hdf'")
    for binding, warnings in (("hwthread", 1), ("none", 0)):
        command = ["mpirun", "--bind-to", binding, "-np", "1", "meshpipe", "job.toml"]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
        assert result.stderr.count("cores idle") == warnings


@pytest.mark.parametrize("written", [0, 1])
def test_absurd_counts_are_refused_before_they_are_allocated(written):
    with h5py.File(grid(3).store(), "r+") as file:
        del file["VTKHDF/Points"]
        file["VTKHDF"].create_dataset("Points", (10**13, 3), "f8", chunks=(64, 3))[:written] = 0
        file["VTKHDF/NumberOfPoints"][0] = 10**13
    message = run_job("in.hdf", ranks=4, exit_code=1 if written else 2).stderr
    assert ("ranks would do" if written else "Points declares 10000000000000 rows") in message


def test_limits_on_jobs_and_xml():
    source, stages = grid(3).store(), "{op = 'compact'}"
    for _ in range(9):
        stages = f"{{op = 'repeat', times = 1, stages = [{stages}]}}"
    assert "at most 8 deep" in refusal(source, stages=stages)
    assert "too large" in refusal(source, stages="{op = 'compact'}," * 70000)
    entities = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(12))
    loop = '<Grid><include xpointer="xpointer(//include)"/></Grid>'
    for text, word in (
        (f'<!DOCTYPE Xdmf [<!ENTITY e0 "x">{entities}]><Xdmf>&e12;</Xdmf>', "entity"),
        ("<Xdmf>" + "<Domain>" * 300 + "</Domain>" * 300 + "</Xdmf>", "depth"),
        (f"<Xdmf><Domain>{loop}</Domain></Xdmf>", "loop"),
    ):
        Path("in.xdmf").write_text(text)
        assert word in run_job("in.xdmf", ranks=4, exit_code=2).stderr


def mutate(root, random):
    names = []
    root.visititems(
        lambda name, item: names.append(name) if isinstance(item, h5py.Dataset) else None
    )
    name = random.choice(names)
    values = root[name][()]
    del root[name]
    change = random.integers(7)
    if change < 3 and values.size:
        extremes = [-1, 0, 1, 6, 12, 42, 255, 2**31, 2**62] + [np.nan] * (values.dtype.kind == "f")
        values = values.astype("f8" if values.dtype.kind == "f" else "i8")
        values.flat[random.integers(values.size)] = extremes[random.integers(len(extremes))]
    shapes = [values] * 3 + [
        values[1:],
        np.stack([values] * 2, -1),
        values.astype("S4"),
        values.sum(),
    ]
    if random.integers(12):
        root[name] = shapes[change]


def test_mutated_files_are_read_or_refused():
    mesh = generated("hexes", 27)
    mesh.on_points["v"], mesh.on_cells["c"] = mesh.points, np.arange(8)
    run_job(mesh.store(), "parts.hdf", output_partitions=2)
    stages = "{op = 'smooth', boundary = 'slide'}, {op = 'surface'}, {op = 'decimate', keep = 0.5}"
    Path("job.toml").write_text(
        f"stage = [{stages}]\ninput.path = 'bad.hdf'\noutput.path = 'out.hdf'"
    )
    random, codes = np.random.default_rng(6), set()
    for trial in range(int(os.environ.get("MESHPIPE_TEST_MUTANTS", 120))):
        with h5py.File(shutil.copy(["in.hdf", "parts.hdf"][trial % 2], "bad.hdf"), "r+") as file:
            mutate(file["VTKHDF"], random)
        result = subprocess.run(
            ["meshpipe", "job.toml"], capture_output=True, timeout=20, check=False
        )
        assert (result.returncode, result.stderr.count(b"error:")) in ((0, 0), (2, 1)), trial
        codes.add(result.returncode)
    assert codes == {0, 2}


@pytest.mark.skipif(
    "MESHPIPE_TEST_HUGE" not in os.environ, reason="needs 16 GB of memory; set MESHPIPE_TEST_HUGE"
)
def test_one_message_may_pass_2_gib():
    """Only the first rank's rows are kept, so it sends half of them to the second."""
    kept, width = 550_000, 1000
    assert kept // 2 * width * 8 > 2**31
    mesh = uniform(np.zeros((2 * kept, 3)), 1, np.arange(2 * kept)[:, None])
    mesh.on_cells["row"] = np.arange(2 * kept)
    values = np.arange(kept * width).reshape(kept, width)
    with h5py.File(mesh.store(), "r+") as file:
        file.create_dataset("VTKHDF/PointData/wide", (2 * kept, width), np.int64)[:kept] = values
    del values
    run_job("in.hdf", stages=f"{{op = 'threshold', field = 'row', max = {kept - 1}}}", ranks=2)
    assert measured()["rebalanced"]
    with h5py.File("out.hdf") as file:
        assert np.array_equal(file["VTKHDF/PointData/wide"][:].ravel(), np.arange(kept * width))
