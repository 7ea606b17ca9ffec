"""A private Slurm of one node, with 4 pretend cores and 2 pretend GPUs.

It lives in a network namespace of its own, so that nothing else can reach its daemons, which ask
for no credentials.
"""

import contextlib
import os
import shutil
import subprocess
import time

import pytest

SETTINGS = """\
ClusterName=meshpipe
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
StateSaveLocation={0}
SlurmdSpoolDir={0}
TmpFS={0}
SlurmctldPidFile={0}/controller.pid
SlurmdPidFile={0}/node.pid
SlurmdLogFile={0}/node.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=localhost CPUs=4 CoresPerSocket=4 Gres=gpu:2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=all Nodes=localhost Default=YES GraceTime=60
PartitionName=urgent Nodes=localhost PriorityTier=2
"""


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)


def require_namespace(*kinds):
    if os.geteuid() != 0 or subprocess.run(["unshare", *kinds, "true"], check=False).returncode:
        pytest.skip(f"needs root, and leave to unshare {' '.join(kinds)}")


@contextlib.contextmanager
def cluster(folder):
    """Yields a function that runs a command against it, and returns what that prints."""
    require_namespace("--net")
    environment = {
        **os.environ,
        "PATH": f"{os.environ['PATH']}:/usr/sbin",
        "SLURM_CONF": str(folder / "slurm.conf"),
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    if not shutil.which("slurmctld", path=environment["PATH"]):
        pytest.skip("Slurm is not installed")
    (folder / "slurm.conf").write_text(SETTINGS.format(folder))
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
    for name in ("gpu0", "gpu1"):
        (folder / name).symlink_to("/dev/null")
    # Slurm resolves localhost only if there is a second address.
    start = (
        "ip link set lo up; ip address add 127.0.0.2/8 dev lo; echo; exec slurmctld -Dc >/dev/null"
    )
    quiet = {"env": environment, "stderr": subprocess.DEVNULL}
    daemons = [
        subprocess.Popen(["unshare", "--net", "sh", "-ec", start], stdout=subprocess.PIPE, **quiet)
    ]
    inside = ["nsenter", "--net", f"--target={daemons[0].pid}"]

    def run(*command):
        command = [*inside, *map(str, command)]
        return subprocess.run(
            command, stdout=subprocess.PIPE, text=True, timeout=120, check=False, **quiet
        ).stdout

    try:
        assert daemons[0].stdout.readline()
        daemons.append(
            subprocess.Popen(
                [*inside, "slurmd", "-Dc", "-N", "localhost"], stdout=subprocess.DEVNULL, **quiet
            )
        )
        wait_for(lambda: run("sinfo", "-h", "-o", "%t") == "idle\n", "the node")
        yield run
        run("scancel", "--partition=all")
        wait_for(lambda: not run("squeue", "-h"), "the jobs to end")
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.communicate(timeout=30)
