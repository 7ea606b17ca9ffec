"""Which changes a checkpoint outlives."""

import shutil
from pathlib import Path

import h5py
import pytest
import xdmf_text as xdmf
from launch import with_fault
from meshes import generated
from tools import load, meshpipe, report, run_job

STAGES = """
{op = 'write', path = 'early.hdf', partitions = 4000},
{op = 'smooth', iterations = 9},
{op = 'distance'},
{op = 'smooth', iterations = 3},
"""


def stop(stages, chance=5):
    generated("torus", 300).store()
    Path("job.toml").write_text(
        f"input.path = 'in.hdf'\noutput.path = 'out.hdf'\nstage = [{stages}]"
    )
    with_fault(f"stop:{chance}", "job.toml", exit_code=75)


def resume(*settings, exit_code=0):
    options = [f"--set={setting}" for setting in settings]
    return meshpipe("job.toml", "--resume", *options, ranks=2, exit_code=exit_code)


HARMLESS = [
    "output.report=other.json",
    "output.page=out.html",
    "output.partitions=1",
    "output.original_ids=false",
    "stage.1.page=early.html",
    "stage.2.pass_band=0.10",
    "stage.2.boundary=FIXED",
    "stage.2.method=sinc",
    "stage.2.guard=false",
    "stage.3.to=input",
    "stage.4.method=sinc",
]


def test_reports_pages_and_defaults_may_change():
    stop(STAGES)
    assert "resuming stage.2" in resume(*HARMLESS).stdout
    assert "partitions, not 4000" in Path("other.json").read_text()
    meshpipe("job.toml", "--set=output.path=unbroken.hdf")
    assert Path("out.hdf").read_bytes() == Path("unbroken.hdf").read_bytes()


def test_a_default_may_be_taken_out():
    stop(STAGES.replace("iterations = 9", "iterations = 9, method = 'sinc', precision = 'double'"))
    Path("job.toml").write_text(
        f"input.path = 'in.hdf'\noutput.path = 'out.hdf'\nstage = [{STAGES}]"
    )
    assert "resuming stage.2" in resume().stdout


def test_what_shapes_the_result_may_not():
    stop(STAGES)
    for change in ("2.method=taubin", "2.guard=true", "2.pass_band=0.2", "4.iterations=20"):
        assert "another job" in resume(f"stage.{change}", exit_code=2).stderr


def move_a_point(path, dataset):
    with h5py.File(path, "r+") as file:
        file[dataset][0, 0] += 1


@pytest.mark.parametrize("is_read_first", [True, False])
@pytest.mark.parametrize(
    "stage", ["op = 'distance', to = 'in.xmf'", "op = 'project', onto = 'in.xmf'"]
)
def test_a_mesh_that_a_stage_reads_may_not(stage, is_read_first):
    xdmf.document(xdmf.uniform())
    stages = [f"{{{stage}}}", "{op = 'smooth', iterations = 99}"]
    stop(", ".join(stages if is_read_first else reversed(stages)))
    shutil.copy("data.h5", "kept.h5")
    move_a_point("data.h5", "points")
    assert "another version of in.xmf" in resume(exit_code=2).stderr
    Path("kept.h5").replace("data.h5")
    resume()
    assert report()["resumed_from"]["iteration"] > 0


@pytest.mark.parametrize("is_written", [True, False])
def test_a_mesh_that_the_job_writes_counts_once_it_is_written(is_written):
    run_job(generated("terrain", 50).store(), "w.hdf")
    stages = ["{op = 'write', path = 'w.hdf'}", "{op = 'smooth', iterations = 99}"]
    stop(
        ", ".join(stages if is_written else reversed(stages)) + ", {op = 'distance', to = 'w.hdf'}"
    )
    move_a_point("w.hdf", "VTKHDF/Points")
    result = resume(exit_code=2 if is_written else 0)
    assert "another version" in result.stderr if is_written else not load()[2]["distance"].any()
