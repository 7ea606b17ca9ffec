"""An MPI job across pretend hosts, which have no memory in common and so talk over TCP.

mpirun runs this file in place of ssh. The whole job lies in one network namespace that has no way
out, and leaves nothing running.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HOSTS = ["host1", "host2", "host3"]
PRIVATE = Path("private")

MPI_SETTINGS = {
    "plm": "rsh",
    "plm_rsh_agent": f"{sys.executable} {__file__}",
    "plm_rsh_no_tree_spawn": "1",
    "btl": "self,tcp",
    "btl_tcp_if_include": "wire",
    "oob_tcp_if_include": "wire",
}

# Open MPI will not use the loopback device between hosts.
NETWORK = """
ip link set lo up
ip link add wire type veth peer name other
ip link set other up
ip link set wire up
ip address add 192.0.2.1/24 dev wire
exec "$@"
"""


def give_own_folder(host, folder, *files):
    """The host gets copies of these files in place of what the others have in the folder."""
    Path(folder).mkdir(exist_ok=True)
    (PRIVATE / host / folder).mkdir(parents=True)
    for file in files:
        shutil.copy2(file, PRIVATE / host / folder)


def run_on_hosts(*command):
    """Runs one rank on each host, in the current folder."""
    settings = {f"OMPI_MCA_{name}": value for name, value in MPI_SETTINGS.items()}
    mpirun = ["mpirun", "-q", "--bind-to", "none", "--host", ",".join(HOSTS)]
    return subprocess.run(
        ["unshare", "--net", "sh", "-ec", NETWORK, "sh", *mpirun, *command],
        env={**os.environ, **settings, "PATH": f"{os.environ['PATH']}:/usr/sbin"},
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )


def log_in(host, *words):
    """Runs a shell command as the host sees the files. As with ssh, its words are joined."""
    steps = [f"hostname {host}", "mount -t tmpfs none /dev/shm"]
    steps += [f"mount --bind {own} {own.name}" for own in (PRIVATE / host).glob("*")]
    script = " && ".join(steps) + " || exit\n" + " ".join(words)
    os.execvp("unshare", ["unshare", "--uts", "--mount", "sh", "-c", script])


if __name__ == "__main__":
    log_in(*sys.argv[1:])
