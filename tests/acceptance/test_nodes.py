"""Ranks on several nodes: the files that each sees, and the pages that each writes."""

import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
import xdmf_text as xdmf
from hosts import give_own_folder, run_on_hosts
from meshes import generated
from slurm import require_namespace
from tools import meshpipe, run_job

JOB = "stage = [{op = 'smooth'}]\ninput.path = 'in.hdf'\noutput.path = 'out.hdf'\n"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"output_compression": 1},
        {"output_partitions": 9},
        {"target": "out.xdmf", "run_checkpoint_seconds": 0},
        {"run_io_hints.cb_nodes": 1},
    ],
    ids=["plain", "deflated", "partitions", "xdmf and checkpoints", "mpi-io"],
)
def test_each_page_has_one_writer(settings, monkeypatch):
    if subprocess.check_output(["stat", "-fc", "%T", "."], text=True) == "tmpfs\n":
        pytest.skip("files in memory are written through a mapping, which cannot be logged")
    meshpipe("generate", "terrain", "in.hdf", "--vertices", 100000)
    data = Path("out.h5" if "target" in settings else "out.hdf")
    run_job("in.hdf", stages="{op = 'compact'}", ranks=1, **settings)
    alone = data.read_bytes()
    library = Path(shutil.which("meshpipe")).with_name("libmeshpipe_write_log.so")
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("WRITE_LOG", "writes.log")
    run_job("in.hdf", stages="{op = 'compact'}, {op = 'compact'}", ranks=5, **settings)
    assert data.read_bytes() == alone
    writers, page = defaultdict(set), os.sysconf("SC_PAGESIZE")
    for line in Path("writes.log").read_text().splitlines():
        rank, address, size, path = line.split(" ", 3)
        for number in range(int(address) // page, (int(address) + int(size) - 1) // page + 1):
            writers[path, number].add(rank)
    # A temporary name that came twice would show as a page with two writers too.
    assert set(map(frozenset, writers.values())) == {frozenset(rank) for rank in "01234"}


def run_across(*settings, exit_code=0):
    require_namespace("--net", "--mount", "--uts")
    options = [f"--set={setting}" for setting in settings]
    result = run_on_hosts(shutil.which("meshpipe"), "job.toml", *options)
    assert result.returncode == exit_code, result.stderr
    assert not list(Path().rglob(".meshpipe*"))
    return result


def test_three_hosts_write_one_ranks_bytes():
    generated("torus", 20000, "--shuffle").store()
    Path("job.toml").write_text(JOB)
    meshpipe("job.toml", "--set=output.path=alone.hdf")
    give_own_folder("host2", "scratch", "in.hdf")
    shutil.copy("in.hdf", "scratch")
    for settings in ([], ["run.io=collective"], ["input.path=scratch/in.hdf"]):
        run_across(*settings)
        assert Path("out.hdf").read_bytes() == Path("alone.hdf").read_bytes()
        Path("out.hdf").unlink()


@pytest.mark.parametrize(
    "setting", ["output.path=own/out.hdf", "output.path=own/out.xdmf", "stage.1.path=own/w.hdf"]
)
@pytest.mark.parametrize("io", ["independent", "collective"])
def test_a_host_that_cannot_see_the_outputs_folder(setting, io):
    generated("torus", 200).store()
    Path("job.toml").write_text(JOB.replace("'smooth'", "'write', path = 'w.hdf'"))
    give_own_folder("host3", "own")
    result = run_across(setting, f"run.io={io}", exit_code=2)
    assert "rank 2 cannot see that folder" in result.stderr
    assert "read " not in result.stdout


def write_mixed(folder, shift, cells):
    stream = [value for quad in xdmf.QUADS[:cells] for value in (5, *quad)]
    where = {"file": f"{folder}/data.h5", "named": "data.h5"}
    points = xdmf.geometry(xdmf.stored("p", xdmf.POINTS + shift, **where))
    mixed = xdmf.topology(xdmf.stored("s", stream, **where), "Mixed")
    xdmf.document(xdmf.uniform(cells=mixed, points=points), path=f"{folder}/in.xmf")
    for name in ("in.xmf", "data.h5"):
        os.utime(f"{folder}/{name}", (0, 0))


@pytest.mark.parametrize("setting", ["input.path=own/in.xmf", "stage.1.to=own/in.xmf"])
@pytest.mark.parametrize(
    ("shift", "cells", "files", "words"),
    [
        (1, 9, ["in.xmf", "data.h5"], "own/data.h5 differs between ranks 0 and 1"),
        (0, 3, ["in.xmf", "data.h5"], "differs between ranks 0 and 1"),
        (0, 9, ["in.xmf"], "rank 1 does not see the files that rank 0 does: own/data.h5"),
    ],
    ids=["values", "cells", "missing"],
)
def test_a_host_that_sees_other_files(setting, shift, cells, files, words):
    generated("torus", 200).store()
    Path("job.toml").write_text(JOB.replace("smooth", "distance"))
    write_mixed("own", 0, 9)
    write_mixed("other", shift, cells)
    give_own_folder("host2", "own", *(f"other/{name}" for name in files))
    assert words in run_across(setting, exit_code=2).stderr
    assert not Path("out.hdf").exists()
