"""What a site or a container puts round meshpipe: MPI settings, cgroups and thread binding."""

import os
import shlex
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from slurm import require_namespace, wait_for
from tools import meshpipe, report

MIB = 1 << 20
CORES = sorted(os.sched_getaffinity(0))
needs_two_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


@pytest.fixture(autouse=True)
def without_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OMP_", "GOMP_", "OMPI_MCA_pml")):
            monkeypatch.delenv(name)


def write_job(vertices=500, stages=""):
    meshpipe("generate", "terrain", "in.hdf", "--vertices", vertices)
    Path("job.toml").write_text(
        f"input.path = 'in.hdf'\noutput.path = 'out.hdf'\nrun.backend = 'cpu'\nstage = [{stages}]"
    )


def mpirun(ranks, binding="none"):
    return f"mpirun -q --oversubscribe --bind-to {binding} -np {ranks} " if ranks else ""


def run(command, exit_code=0):
    result = subprocess.run(
        command, shell=True, capture_output=True, text=True, timeout=120, check=False
    )
    assert result.returncode == exit_code, result.stderr
    return result


def start_long_job(command):
    """Returns once the mesh is read. The caller ends the job."""
    write_job(20000, "{op = 'smooth', method = 'laplace', iterations = 1000000}")
    with open("log", "w") as log:
        process = subprocess.Popen(f"exec {command}", shell=True, stdout=log, stderr=log)
    wait_for(lambda: "\nread " in Path("log").read_text() or process.poll(), "the job to start")
    return process


# Open MPI


def use_site_file(monkeypatch, text):
    Path("site.conf").write_text(text)
    monkeypatch.setenv("OMPI_MCA_mca_base_param_files", str(Path("site.conf").absolute()))


def test_ranks_use_the_transport_of_the_site_file(monkeypatch):
    write_job()
    use_site_file(monkeypatch, "pml = ob1\n")
    run(mpirun(2) + "meshpipe job.toml")
    use_site_file(monkeypatch, "pml = missing\n")
    run(f"! {mpirun(2)} meshpipe job.toml")


@pytest.mark.parametrize("ranks", [0, 1])
def test_a_lone_rank_needs_no_transport_but_obeys_the_environment(monkeypatch, ranks):
    write_job()
    use_site_file(monkeypatch, "pml = missing\nbtl = ^self,vader,sm,tcp,openib,uct,ofi\n")
    run(mpirun(ranks) + "meshpipe job.toml")
    run(f"! OMPI_MCA_pml=missing {mpirun(ranks)} meshpipe job.toml")


def test_a_lone_run_has_no_session_folder_to_share_or_leave_behind():
    Path("tmp").mkdir()
    process = start_long_job("env TMPDIR=$PWD/tmp meshpipe job.toml")
    process.kill()
    assert process.wait() == -9
    assert not list(Path("tmp").iterdir())


@pytest.mark.parametrize("io", ["independent", "collective"])
def test_a_lone_run_needs_no_usable_tmpdir(io):
    write_job()
    assert run(f"TMPDIR=/dev/null/tmp meshpipe job.toml --set run.io={io}").stderr == ""


# cgroups


class Cgroups:
    """Pretend cgroups, which a rank finds through its own /proc/self/cgroup and mountinfo."""

    def __init__(self, version, root="/"):
        require_namespace("--mount")
        self.version, self.root, self.mount = version, root, Path("c groups").absolute()
        self.mount.mkdir()
        kind = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,cpu,cpuacct,memory"
        mount = str(self.mount).replace(" ", r"\040")
        Path("mountinfo").write_text(
            f"1 0 0:1 / / rw - ext4 /dev/root rw\n2 1 0:2 {root} {mount} rw shared:9 - {kind}\n"
        )

    def limit(self, path, memory=None, cores=None):
        folder = self.mount / Path(path).relative_to(self.root)
        folder.mkdir(parents=True, exist_ok=True)
        quota = cores and cores * 50000
        v2 = {"memory.max": memory or "max", "memory.swap.max": 0}
        v2["cpu.max"] = f"{quota or 'max'} 50000"
        v1 = {f"memory.{kind}limit_in_bytes": memory or 2**63 - 4096 for kind in ("", "memsw.")}
        v1 |= {"cpu.cfs_quota_us": quota or -1, "cpu.cfs_period_us": 50000}
        for name, value in (v2 if self.version == 2 else v1).items():
            (folder / name).write_text(f"{value}\n")

    def run(self, paths, exit_code=0):
        """Runs the job with a rank in each cgroup."""
        for rank, path in enumerate(paths):
            line = f"0::{path}" if self.version == 2 else f"3:cpuset:/\n2:cpu,cpuacct,memory:{path}"
            Path(f"cgroup{rank}").write_text(line + "\n")
        script = (
            "mount --bind cgroup${OMPI_COMM_WORLD_RANK:-0} /proc/$$/cgroup;"
            "mount --bind mountinfo /proc/$$/mountinfo; exec meshpipe job.toml"
        )
        launcher = mpirun(len(paths)) if len(paths) > 1 else ""
        return run(f"{launcher}unshare --mount sh -ec {shlex.quote(script)}", exit_code)

    def refuses(self, paths):
        Path("out.hdf").unlink(missing_ok=True)
        message = self.run(paths, exit_code=1).stderr
        assert not Path("out.hdf").exists()
        return message.count("\n") == 1 and "out of host memory: a rank needs" in message


def peak_of_a_large_job(ranks):
    write_job(1_000_000, "{op = 'weld'}, {op = 'smooth', iterations = 2}")
    run(mpirun(ranks) + "meshpipe job.toml")
    return report()["peak_host_bytes"]


@pytest.mark.parametrize(("version", "root"), [(1, "/"), (2, "/"), (1, "/pod"), (2, "/pod")])
def test_a_job_is_held_to_the_memory_of_every_ancestor(version, root):
    cgroups, task = Cgroups(version, root), "/pod/job/step/task"
    peak = peak_of_a_large_job(0)
    cgroups.limit(task)
    cgroups.limit("/pod/job/step", memory=4 * peak)
    cgroups.limit("/pod/other", memory=MIB)
    cgroups.limit("/pod/job", memory=int(1.15 * peak))
    cgroups.run([task])
    cgroups.limit("/pod/job", memory=int(0.75 * peak))
    assert cgroups.refuses([task])


def test_a_limit_is_found_where_its_mount_is_not_listed():
    require_namespace("--mount")
    limit = int(0.75 * peak_of_a_large_job(0))
    Path("cgroup").write_text("0::/\n")
    script = (
        "mount --bind cgroup /proc/$$/cgroup; mount --bind /dev/null /proc/$$/mountinfo;"
        "mount -t tmpfs none /sys/fs/cgroup; echo 0 >/sys/fs/cgroup/memory.swap.max;"
        f"echo {limit} >/sys/fs/cgroup/memory.max; exec meshpipe job.toml"
    )
    assert "out of host memory" in run(f"unshare --mount sh -ec '{script}'", exit_code=1).stderr


@pytest.mark.parametrize("version", [1, 2])
def test_a_limit_is_shared_by_the_ranks_under_it_alone(version):
    cgroups, tasks = Cgroups(version), ["/job/0", "/job/1"]
    peak = peak_of_a_large_job(2)
    for task in tasks:
        cgroups.limit(task, memory=int(1.25 * peak))
    cgroups.run(tasks)
    assert cgroups.refuses([tasks[0], tasks[0]])
    cgroups.limit("/job", memory=int(1.25 * peak))
    assert cgroups.refuses(tasks)
    cgroups.limit("/job", memory=int(2.4 * peak))
    cgroups.run(tasks)
    assert not list(Path("/dev/shm").glob("meshpipe-*"))


def test_one_rank_may_take_most_of_a_shared_limit():
    """Each of four ranks reads as many cells, and the first rank's have nearly all the corners."""
    cgroups, ranks, cells = Cgroups(2), 4, 8000
    write_job()
    sizes = np.where(np.arange(cells) < cells // ranks, 10000, 3)
    offsets = np.concatenate([[0], np.cumsum(sizes)])
    with h5py.File("in.hdf", "w") as file:
        root = file.create_group("VTKHDF")
        root.attrs.update(Version=[2, 0], Type=np.bytes_("UnstructuredGrid"))
        root["Points"] = np.random.default_rng(1).random((10000, 3))
        root["Connectivity"] = np.arange(offsets[-1], dtype=np.int32) % 10000
        root["Offsets"], root["Types"] = offsets, np.full(cells, 7, np.uint8)
        root["NumberOfPoints"], root["NumberOfCells"] = [10000], [cells]
        root["NumberOfConnectivityIds"] = offsets[-1:]
    run(mpirun(ranks) + "meshpipe job.toml")
    peak = report()["peak_host_bytes"]
    cgroups.limit("/job", memory=2 * peak)
    cgroups.run(["/job"] * ranks)
    assert report()["peak_host_bytes"] > 1.5 * (2 * peak / ranks)


@needs_two_cores
@pytest.mark.parametrize("version", [1, 2])
def test_threads_follow_the_cpu_quota(version):
    cgroups = Cgroups(version)
    write_job()
    cgroups.limit("/job/task")
    for cores in (1, 2):
        cgroups.limit("/job", cores=cores)
        cgroups.run(["/job/task"])
        assert report()["threads"] == cores


# OpenMP

BINDINGS = [
    "OMP_PROC_BIND=true",
    "OMP_PROC_BIND=spread OMP_PLACES=threads",
    "OMP_PLACES=cores",
    "GOMP_CPU_AFFINITY=" + ",".join(map(str, CORES)),
]


@needs_two_cores
@pytest.mark.parametrize(("ranks", "binding"), [(0, ""), (1, "none"), (1, "hwthread")])
def test_bound_threads_are_as_many_as_unbound_ones(ranks, binding):
    write_job()
    job = mpirun(ranks, binding) + "meshpipe job.toml"
    unbound = run(job).stderr, report()["threads"]
    # GOMP_CPU_AFFINITY would replace the launcher's binding.
    for setting in BINDINGS[:-1] if binding == "hwthread" else BINDINGS:
        assert (run(f"{setting} {job}").stderr, report()["threads"]) == unbound, setting


@pytest.mark.parametrize("policy", ["close", "spread"])
def test_no_thread_is_started_for_a_core_that_is_not_there(policy):
    write_job(5000)
    run(f"OMP_PROC_BIND={policy} GOMP_CPU_AFFINITY={CORES[0]},1000-1023 meshpipe job.toml")
    assert report()["threads"] == 1


@needs_two_cores
@pytest.mark.parametrize(("ranks", "policy"), [(2, "close"), (0, "master"), (0, "close")])
def test_threads_are_unbound_only_where_they_would_pile_up(ranks, policy):
    rank = "sh -c 'echo $$ >>pids; exec meshpipe job.toml --set run.threads=2'"
    process = start_long_job(f"env OMP_PROC_BIND={policy} {mpirun(ranks)}{rank}")
    try:
        time.sleep(0.5)  # Into the sweeps.
        tasks = [
            task
            for pid in Path("pids").read_text().split()
            for task in Path(f"/proc/{pid}/task").iterdir()
        ]
        # MPI's own threads sleep, wherever they are.
        ticks = {task: int((task / "stat").read_text().split()[13]) for task in tasks}
        busiest = sorted(tasks, key=ticks.get)[-2 * max(ranks, 1) :]
        masks = [sorted(os.sched_getaffinity(int(task.name))) for task in busiest]
    finally:
        process.terminate()
        process.wait()
    piles_up = ranks > 1 or policy == "master"
    assert Path("log").read_text().count("left unbound") == piles_up
    assert all((mask == CORES) == piles_up for mask in masks), masks
