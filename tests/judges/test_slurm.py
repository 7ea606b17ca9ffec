import json
import re
import time
from pathlib import Path

import pytest
from slurm import cluster, wait_for
from tools import meshpipe

SCRIPTS = Path(__file__).parents[2] / "jobs/slurm"
JOB = """\
input.path = "in.hdf"
output.path = "out.hdf"
run.backend = "cpu"
stage = [{ op = "smooth", method = "taubin", iterations = %d }]
"""


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    return tmp_path_factory.mktemp("slurm")


@pytest.fixture(scope="module")
def slurm(spool):
    with cluster(spool) as run:
        yield run


def text_of(path):
    return Path(path).read_text() if Path(path).exists() else ""


def submit(slurm, *arguments):
    return int(slurm("sbatch", "--parsable", *arguments))


def wait_until_done(slurm):
    wait_for(lambda: not slurm("squeue", "-h"), "the queue to empty")


def restart_at_once(slurm, spool, job):
    """Skips the two minutes that a requeued job waits, but not what they are for."""

    def steps_have_ended():
        log = text_of(spool / "node.log")
        return len(re.findall("Launching batch|launch task", log)) == log.count("done with job")

    # A step can outlive its job by seconds, and holds a socket that the new one will need.
    wait_for(steps_have_ended, "the old steps to end")
    time.sleep(2)  # Slurm revokes a job's credentials to the second.
    slurm("scontrol", "update", f"jobid={job}", "StartTime=now")


@pytest.mark.parametrize(("launcher", "gpus"), [("", "--gres=gpu:0"), ("mpirun", "--gres=gpu:2")])
def test_a_warned_job_requeues_and_resumes(slurm, spool, launcher, gpus):
    meshpipe("generate", "terrain", "in.hdf", "--vertices", 20000)
    Path("job.toml").write_text(JOB % 20000)
    export = f"--export=ALL,MESHPIPE_LAUNCHER={launcher}"
    job = submit(slurm, "-n", 4, gpus, export, SCRIPTS / "meshpipe.sbatch", "job.toml")
    log = f"meshpipe-{job}.log"
    wait_for(lambda: "\nread " in text_of(log), "the job to start")
    slurm("scancel", "--batch", "--signal=USR1", job)
    wait_for(lambda: slurm("squeue", "-h", "-o", "%t") == "PD\n", "the requeue")
    assert Path("out.hdf.checkpoint").exists()
    restart_at_once(slurm, spool, job)
    wait_until_done(slurm)

    assert "JobState=COMPLETED" in slurm("scontrol", "show", "job", job)
    assert text_of(log).count("ranks 4") == 2
    assert ("give sbatch --gpus-per-task" in text_of(log)) == gpus.endswith("0")
    assert json.loads(text_of("out.hdf.json"))["resumed_from"]["stage"] == 1
    meshpipe("job.toml", "--set=output.path=unbroken.hdf")
    assert Path("out.hdf").read_bytes() == Path("unbroken.hdf").read_bytes()
    assert not Path("out.hdf.checkpoint").exists()


def test_a_job_whose_ranks_never_start_fails(slurm, spool):
    meshpipe("generate", "torus", "in.hdf", "--vertices", 500)
    Path("job.toml").write_text(JOB % 5)
    job = submit(slurm, "-n", 2, "--hold", SCRIPTS / "meshpipe.sbatch", "job.toml")
    (spool / f"stepd.slurm.pmix.{job}.0").mkdir()  # Where the step would put its socket.
    slurm("scontrol", "release", job)
    wait_until_done(slurm)
    assert "launch failed" in text_of(f"meshpipe-{job}.log")
    assert "JobState=FAILED" in slurm("scontrol", "show", "job", job)
    assert "srun started no ranks" in text_of(f"meshpipe-{job}.log")


def test_an_array_runs_each_mesh_and_a_bad_one_fails_alone(slurm):
    for name in ("a b.hdf", "c.hdf"):
        meshpipe("generate", "torus", name, "--vertices", 500)
    Path("meshes.txt").write_text("a b.hdf\nmissing.hdf\nc.hdf\n")
    Path("job.toml").write_text(JOB % 5 + "output.page = 'shared.html'")
    scripts = (SCRIPTS / "array.sbatch", SCRIPTS / "meshpipe.sbatch")
    job = submit(slurm, "-n", 2, "--array=1-3", *scripts, "job.toml", "meshes.txt")
    wait_until_done(slurm)
    assert Path("a b_out.hdf").read_bytes() == Path("c_out.hdf").read_bytes()
    assert sorted(map(str, Path().glob("*.html"))) == ["a b_out.html", "c_out.html"]
    assert "ExitCode=2:0" in slurm("scontrol", "show", "job", f"{job}_2")
    assert text_of(f"meshpipe-{job}-2.log").count("meshpipe: error: missing.hdf") == 1


def test_one_rank_in_a_larger_allocation_warns(slurm):
    meshpipe("generate", "torus", "in.hdf", "--vertices", 500)
    Path("job.toml").write_text(JOB % 5)
    submit(slurm, "-n", 4, "--output=log", "--wrap=meshpipe job.toml")
    wait_until_done(slurm)
    assert text_of("log").count("one rank in an allocation for 4") == 1
