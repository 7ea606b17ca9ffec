"""The rate and time left. A clock that leaps makes every step long, however small its mesh."""

import os
import pty
import re
import subprocess
from pathlib import Path

import pytest
from meshes import grid
from tools import meshpipe


@pytest.mark.parametrize("on_terminal", [False, True])
def test_progress_under_mpirun(on_terminal):
    stage = "{op = 'smooth', guard = false, iterations = 1000000000}"
    Path("job.toml").write_text(
        f"stage = [{stage}]\ninput.path = '{grid(50).store()}'\noutput.path = 'o.hdf'"
    )
    reader, writer = pty.openpty() if on_terminal else os.pipe()
    command = ["mpirun", "--oversubscribe", "-np", "2", "sh", "-c", "meshpipe job.toml; true"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=writer) as process:
        os.close(writer)
        seen = b""
        while not re.search(rb"s left(\x1b\[K|\n)", seen):
            seen += os.read(reader, 4096)
            assert process.poll() is None
        process.terminate()
    os.close(reader)
    assert re.search(rb"smooth +0%, [\d.]+ (k )?iterations/s, \d+ s left", seen)
    assert (b"\rsmooth" in seen) == on_terminal


def log_of(shape, stages, ranks, *options):
    meshpipe("generate", *shape.split(), "in.hdf", "--vertices", 999, "--noise", 0.45)
    Path("job.toml").write_text(f"stage = [{stages}]\ninput.path = 'in.hdf'\noutput.path = 'o.hdf'")
    command = ["mpirun", "--oversubscribe", "-np", str(ranks), "meshpipe_faulty", "job.toml"]
    return subprocess.run(
        [*command, *options],
        env={**os.environ, "FAULT": "clock:60"},
        stdout=subprocess.PIPE,
        text=True,
        timeout=120,
        check=True,
    ).stdout


def percents(log, title, unit=r"\w+"):
    line = rf"^{title} +(\d+)%, [\d.e-]+ {unit}/s, \d+ s left"
    return [int(percent) for percent in re.findall(line, log, re.MULTILINE)]


def shows_only_time_so_far(log, title):
    return re.search(rf"^{title} +\d+ s so far", log, re.MULTILINE) and not percents(log, title)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("shape", "title", "keys"),
    [
        ("torus --soup", "weld", ", tolerance = 1e-6"),
        ("torus", "compact", ""),
        ("torus", "islands", ", largest = 1"),
        ("torus", "refine", ", max_edge = 0.04"),
        ("torus", "smooth set-up", ""),
        ("torus", "decimate set-up", ", keep = 0.5"),
        ("torus", "distance set-up", ""),
        ("tets", "orient", ""),
        ("tets", "optimize set-up", ", sweeps = 1"),
    ],
)
def test_work_with_nothing_to_count_shows_its_name_and_time_so_far(shape, title, keys, ranks):
    stage = f"{{op = '{title.split()[0]}'{keys}}}"
    assert shows_only_time_so_far(log_of(shape, stage, ranks), title)


@pytest.mark.parametrize(
    ("shape", "op", "keys", "unit"),
    [
        ("torus", "decimate", "keep = 0.1", "triangles"),
        ("tets", "optimize", "sweeps = 5", "iterations"),
    ],
)
def test_what_can_be_counted_shows_its_time_left(shape, op, keys, unit):
    shown = percents(log_of(shape, f"{{op = '{op}', {keys}}}", 2), op, unit)
    assert shown == sorted(shown)
    assert len(set(shown)) >= 3


def test_a_repeat_shows_its_own_time_left():
    log = log_of("torus", "{op = 'repeat', times = 4, stages = [{op = 'normals'}]}", 2)
    assert percents(log, "repeat", "rounds") == [25, 50, 75]
    assert re.search(r"^normals .* s so far \(repeat: \d+ s\)$", log, re.MULTILINE)


def test_what_a_page_and_a_checkpoint_cost_is_shown():
    options = ["output.page=o.html", "output.partitions=3", "run.checkpoint_seconds=1"]
    log = log_of("tets", "{op = 'orient'}", 2, *(f"--set={option}" for option in options))
    assert len(re.findall(r"^survey +\d+ points", log, re.MULTILINE)) == 2
    assert shows_only_time_so_far(log, "survey")
    assert shows_only_time_so_far(log, "write pieces")
    assert percents(log, "checkpoint", "bytes")
