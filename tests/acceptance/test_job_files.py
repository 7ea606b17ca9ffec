"""No file that a job reads is replaced, and a job that fails leaves every earlier file as it was."""

import subprocess
from pathlib import Path

import h5py
import pytest
import xdmf_text as xdmf
from launch import with_fault
from meshes import grid
from tools import meshpipe, refusal, run_job, warnings


def snapshot():
    paths = [path for path in Path().rglob("*") if path.is_file() and path.name != "job.toml"]
    return {str(path): path.read_bytes() for path in paths}


def point_virtually(path, source):
    with h5py.File(path, "a") as file:
        file.pop("VTKHDF/Points", None)
        layout = h5py.VirtualLayout((9, 3), "f8")
        layout[:] = h5py.VirtualSource(source, "VTKHDF/Points", (9, 3))
        file.create_virtual_dataset("VTKHDF/Points", layout)
    return path


def link(path, name, target):
    with h5py.File(path, "a") as file:
        file.pop(name, None)
        file[name] = h5py.ExternalLink(target, name)
    return path


def with_raw_field(path):
    with h5py.File(path, "a") as file:
        file.create_dataset("VTKHDF/PointData/f", data=range(9), external=[("x.h5", 0, 72)])
    return path


def with_field_in_another_step():
    items = [xdmf.stored("f", range(16), file=file) for file in ("x.h5", "data.h5")]
    steps = [xdmf.uniform(xdmf.attribute("f", item)) for item in items]
    return xdmf.document(xdmf.collection("Temporal", *steps))


def mesh(path):
    return grid(3).store(path)


# Each makes an input that draws on x.h5.
WAYS = {
    "virtual": lambda: point_virtually(mesh("in.hdf"), mesh("x.h5")),
    "virtual twice": lambda: point_virtually(mesh("in.hdf"), point_virtually("y.h5", mesh("x.h5"))),
    "link": lambda: link(mesh("in.hdf"), "VTKHDF/Points", mesh("x.h5")),
    "link between": lambda: link("in.hdf", "VTKHDF", link("x.h5", "VTKHDF", mesh("y.h5"))),
    "raw": lambda: with_raw_field(mesh("in.hdf")),
    "other step": with_field_in_another_step,
    "moved": lambda: xdmf.document(
        xdmf.uniform(
            points=xdmf.geometry(xdmf.stored("p", xdmf.POINTS, None, "x.h5", "/gone/x.h5"))
        )
    ),
    "include": lambda: xdmf.document(xdmf.include(xdmf.document(xdmf.uniform(), path="x.h5"))),
}


@pytest.mark.parametrize("way", WAYS)
def test_no_file_that_a_job_reads_is_replaced(way):
    source, other = WAYS[way](), mesh("other.hdf")
    before = snapshot()
    for settings in ({"target": "x.xdmf", "input_fields": ""}, {"output_page": "x.h5"}):
        assert "overwrite the input's data" in run_job(source, exit_code=2, **settings).stderr
    compare, write = f"{{op = 'distance', to = '{source}'}}", "{op = 'write', path = 'x.xmf'}"
    for stages in (f"{compare}, {write}", f"{write}, {compare}"):
        assert "a stage compares with" in run_job(other, stages=stages, exit_code=2).stderr
    assert snapshot() == before


def test_a_stage_may_read_what_an_earlier_one_wrote_but_not_the_reverse():
    source = mesh("in.hdf")
    project, write = "{op = 'project', onto = 'w.hdf'}", "{op = 'write', path = './w.hdf'}"
    for _ in range(2):
        run_job(source, stages=f"{write}, {project}")
    assert "a stage compares with" in refusal(source, stages=f"{project}, {write}")


MANY_STAGES = "{op = 'repeat', times = 400, stages = [{op = 'compact'}]}"


@pytest.mark.parametrize("earlier", [True, False])
@pytest.mark.parametrize(
    ("stages", "settings", "command", "exit_code"),
    [
        (MANY_STAGES, "", "ulimit -f 40;", 1),
        ("# " + "x" * 50000 + "\n", "--set output.page=out.html", "ulimit -f 40;", 1),
        (
            "{op = 'write', path = 'w.xdmf', report = 'w.json'}, {op = 'refine', levels = 60}",
            "",
            "",
            2,
        ),
    ],
    ids=["report", "page", "stage"],
)
def test_a_failed_job_leaves_every_earlier_file(stages, settings, command, exit_code, earlier):
    job = f"input.path = '{mesh('in.hdf')}'\noutput.path = 'out.xdmf'\nstage = [{stages}]"
    Path("job.toml").write_text(job)
    for name in ("out.xdmf", "out.h5", "out.xdmf.json", "out.html", "w.h5") if earlier else ():
        Path(name).write_text("earlier")
    before = snapshot()
    command = ["bash", "-c", f"{command} meshpipe job.toml {settings}"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == exit_code
    after = snapshot()
    if exit_code == 2 and not earlier:  # A write stage's new files stay, as they replace nothing.
        assert all(after.pop(name) for name in ("w.xdmf", "w.h5", "w.json"))
    assert after == before


def test_a_rename_that_fails_brings_back_the_files_before_it():
    endless = "{op = 'repeat', times = 100000, stages = [{op = 'write', path = 'w.hdf'}]}"
    job = f"input.path = '{mesh('in.hdf')}'\noutput.path = 'out.hdf'\nstage = [{endless}]"
    Path("job.toml").write_text(job)
    Path("w.hdf").write_text("earlier")
    before = snapshot()
    command = ["meshpipe", "job.toml", "--set=stage.1.stages.1.page=w.html"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while b"3: write" not in process.stdout.readline():
            assert process.poll() is None
        while not Path("w.html").is_dir():
            subprocess.run(
                "rm w.html && mkdir w.html", shell=True, capture_output=True, check=False
            )
        assert b"Is a directory" in process.communicate()[1]
    assert (process.returncode, snapshot()) == (1, before)


def test_the_report_lists_the_warnings():
    result = run_job(mesh("in.hdf"), output_partitions=50, output_page="out.html")
    (warning,) = warnings()
    assert result.stderr == f"meshpipe: warning: {warning}\n"
    assert warning in Path("out.html").read_text()


@pytest.mark.parametrize("length", [99, 100, 101, 240, 251])
def test_names_of_any_length_resume_and_leave_nothing(length):
    name = "é" * (length // 2) + "a" * (length % 2) + ".hdf"
    Path("job.toml").write_text(
        f"input.path = '{mesh('in.hdf')}'\noutput.path = '{name}'\nstage = [{{op = 'smooth'}}]"
    )
    for fault, exit_code, count in (("stop:2", 75, 1), ("kill:0", -9, 2)):
        with_fault(fault, "job.toml", "--resume", exit_code=exit_code)
        assert len(snapshot()) == 1 + count
    assert "resuming" in meshpipe("job.toml", "--resume").stdout
    assert sorted(Path(path).suffix for path in snapshot()) == [".hdf", ".hdf", ".json"]
