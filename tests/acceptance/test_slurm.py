import json
import os
import re
import shutil
import subprocess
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


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """A folder with a long job, its input, and the output of a run that nothing stopped."""
    folder = tmp_path_factory.mktemp("unbroken")
    meshpipe("generate", "terrain", folder / "in.hdf", "--vertices", 20000)
    (folder / "job.toml").write_text(JOB % 20000)
    meshpipe(folder / "job.toml")
    return folder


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
def test_a_warned_job_requeues_and_resumes(slurm, spool, unbroken, launcher, gpus):
    for name in ("in.hdf", "job.toml"):
        shutil.copy(unbroken / name, name)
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
    assert Path("out.hdf").read_bytes() == (unbroken / "out.hdf").read_bytes()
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


def test_an_arrays_last_task_requeues_only_itself(slurm):
    meshpipe("generate", "torus", "short.hdf", "--vertices", 500)
    meshpipe("generate", "terrain", "long.hdf", "--vertices", 200000)
    Path("meshes.txt").write_text("short.hdf\nlong.hdf\n")
    Path("job.toml").write_text(JOB % 20000)
    scripts = (SCRIPTS / "array.sbatch", SCRIPTS / "meshpipe.sbatch")
    job = submit(slurm, "-n", 1, "--array=1-2", *scripts, "job.toml", "meshes.txt")
    wait_for(lambda: "COMPLETED" in slurm("scontrol", "show", "job", f"{job}_1"), "the first task")
    wait_for(lambda: "\nread " in text_of(f"meshpipe-{job}-2.log"), "the last task to start")
    slurm("scancel", "--batch", "--signal=USR1", f"{job}_2")
    wait_for(lambda: "PD" in slurm("squeue", "-h", "-o", "%t"), "the requeue")
    waiting = slurm("squeue", "-h", "--array", "-o", "%i")
    slurm("scancel", job)
    assert waiting == f"{job}_2\n"


def test_a_job_preempted_with_a_grace_time_is_requeued(slurm):
    meshpipe("generate", "terrain", "in.hdf", "--vertices", 200000)
    Path("job.toml").write_text(JOB % 20000)
    job = submit(slurm, "-n", 1, "-c", 4, SCRIPTS / "meshpipe.sbatch", "job.toml")
    wait_for(lambda: "\nread " in text_of(f"meshpipe-{job}.log"), "the job to start")
    submit(slurm, "--partition=urgent", "--wrap=true")
    wait_for(lambda: slurm("squeue", "-hj", job, "-o", "%t") in ("PD\n", ""), "the preemption")
    state = slurm("scontrol", "show", "job", job)
    slurm("scancel", job)
    wait_until_done(slurm)
    assert "JobState=PENDING" in state


def test_a_default_plugin_that_cannot_start_the_ranks_is_passed_over(slurm):
    """Open MPI is built without Slurm's PMI-2 here, as it is in Debian."""
    meshpipe("generate", "torus", "in.hdf", "--vertices", 500)
    Path("job.toml").write_text(JOB % 5)
    path = stub("scontrol", "echo 'MpiDefault = pmi2'")
    job = submit(
        slurm, "-n", 2, f"--export=ALL,PATH={path}", SCRIPTS / "meshpipe.sbatch", "job.toml"
    )
    wait_until_done(slurm)
    assert "pmi2, cannot start" in text_of(f"meshpipe-{job}.log")
    assert json.loads(text_of("out.hdf.json"))["ranks"] == 2


def stub(name, script):
    """Writes a pretend command, and returns a PATH that finds it."""
    program = Path("stubs", name).absolute()
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/usr/bin/env bash\n{script}\n")
    program.chmod(0o755)
    return f"{program.parent}:{os.environ['PATH']}"


def launch_at_pretend_site(default="none", plugins="pmi2 pmix", tasks=1, **environment):
    """Returns the words that launched the job. The pretend srun runs `tasks` lone ranks."""
    stub("scontrol", f"echo 'MpiDefault              = {default}'")
    stub("sinfo", "")
    stub("meshpipe", "echo meshpipe 1.0")
    stub("mpirun", 'echo mpirun "$@" >launch')
    srun = f"""
        [[ $1 == --mpi=list ]] && exec echo {plugins}
        echo srun "$@" >launch
        while [[ $1 == -* ]]; do shift; done
        for _ in $(seq {tasks}); do "$@"; done"""
    environment |= {"PATH": stub("srun", srun), "SLURM_JOB_ID": "7", "SLURM_JOB_PARTITION": "all"}
    command = ["bash", SCRIPTS / "meshpipe.sbatch", "job.toml"]
    subprocess.run(command, env=environment, check=True, timeout=60)
    return text_of("launch").split()


@pytest.mark.parametrize(
    ("site", "expected"),
    [
        ({}, "--mpi=pmix"),
        ({"default": "(null)"}, "--mpi=pmix"),
        ({"plugins": "pmi2"}, "mpirun"),
        ({"plugins": "pmi2", "MESHPIPE_LAUNCHER": "srun"}, "--mpi=pmix"),
        ({"default": "pmi2"}, "--mpi=pmi2"),
        ({"default": "pmi2", "tasks": 2}, "--mpi=pmix"),
        ({"default": "pmix_v4"}, "--mpi=pmix_v4"),
        ({"default": "cray_shasta", "plugins": "cray_shasta"}, "--mpi=cray_shasta"),
        ({"default": "pmix", "SLURM_MPI_TYPE": "pmi2"}, "--mpi=pmi2"),
        ({"default": "pmi2", "MESHPIPE_LAUNCHER": "mpirun"}, "mpirun"),
    ],
)
def test_the_sites_mpi_plugin_is_used(site, expected):
    assert expected in launch_at_pretend_site(**site)


def test_srun_gets_a_count_of_cores_only_if_the_job_gave_one():
    assert "--cpus-per-task=3" in launch_at_pretend_site(SLURM_CPUS_PER_TASK="3")
    assert "--cpus-per-task" not in " ".join(launch_at_pretend_site(SLURM_CPUS_PER_GPU="8"))
