"""Starting meshpipe on this host. It needs no package, so that checksums.py can use it anywhere."""

import os
import subprocess

# Loading plugins takes most of a small run. These are ones that a run on one host never selects.
UNUSED_PLUGINS = {
    "coll": "adapt,han,inter,monitoring,sm,sync",
    "errmgr": "default_orted,default_tool",
    "ess": "env,slurm,tool",
    "osc": "monitoring,pt2pt,rdma,ucx",
    "pmix": "flux",
    "reachable": "netlink",
    "schizo": "flux,jsm,slurm",
    "shmem": "posix,sysv",
    "state": "novm,orted,tool",
}
QUICK_START = {
    **{f"OMPI_MCA_{framework}": f"^{names}" for framework, names in UNUSED_PLUGINS.items()},
    "HWLOC_PLUGINS_PATH": "",
    "PMIX_MCA_gds": "hash",  # The default first fills 8 MiB of files.
}


def run(*command, ranks=1, exit_code=0, timeout=120, **environment):
    """One rank runs without mpirun."""
    launcher = ["mpirun", "-q", "--oversubscribe", "-np", str(ranks)] if ranks > 1 else []
    result = subprocess.run(
        [*launcher, *map(str, command)],
        env={**QUICK_START, **os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert result.returncode == exit_code, f"exit {result.returncode}: {result.stderr.strip()}"
    return result


def meshpipe(*arguments, ranks=1, exit_code=0):
    return run("meshpipe", *arguments, ranks=ranks, exit_code=exit_code)


def with_fault(fault, *arguments, ranks=1, exit_code=0):
    """Runs meshpipe with one of the faults of tests/drivers/faults.c."""
    return run("meshpipe_faulty", *arguments, ranks=ranks, exit_code=exit_code, FAULT=fault)
