"""DOLFINx writes a tagged mesh, then reads meshpipe's output and solves on it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from dolfinx_model import FAR, FLOOR, INLET, INTERFACE, NEAR, OUTLET, PATCH, exact_solution
from solver_files import sets_of, write_tagged_box
from tools import convert, run_job, warnings


def find_python():
    if chosen := os.environ.get("MESHPIPE_DOLFINX_PYTHON"):
        return chosen
    # Without importing it: a broken DOLFINx must fail the tests, not skip them.
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('dolfinx'))"
    for python in filter(None, map(shutil.which, (sys.executable, "/usr/bin/python3", "python3"))):
        if subprocess.run([python, "-c", probe], timeout=60, check=False).returncode == 0:
            return python
    reason = "no Python has DOLFINx: install python3-dolfinx, or set MESHPIPE_DOLFINX_PYTHON"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture(scope="module")
def dolfinx(tmp_path_factory):
    """Runs a script, by default of this folder."""
    python = find_python()
    # In the user's cache of compiled forms, a killed run would leave locks that stall the next.
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("forms"))}

    def run(script, *arguments):
        command = [python, Path(__file__).parent / script, *map(str, arguments)]
        subprocess.run(command, check=True, timeout=120, env=environment)

    return run


def solve(dolfinx, path, flux_tag, volumes, areas):
    """Checks the answer and each tag's measure. Returns the vertices."""
    dolfinx("dolfinx_diffusion.py", "solve", path, flux_tag, "seen.json")
    seen = json.loads(Path("seen.json").read_text())
    assert dict(seen["volumes"]) == pytest.approx(volumes, abs=1e-12)
    assert dict(seen["areas"]) == pytest.approx(areas, abs=1e-12)
    # The answer is linear in each material, so P1 is exact while the interface and the tags hold.
    points = np.array(seen["points"])
    np.testing.assert_allclose(seen["solution"], exact_solution(points[:, 0]), rtol=0, atol=1e-9)
    return points


def moved(points, before):
    """The points that are at none of the former places."""
    distances = np.linalg.norm(points[:, None] - before, axis=2)
    return points[distances.min(axis=1) > 1e-6]


@pytest.mark.parametrize("dimension", [2, 3])
def test_dolfinx_reads_back_its_mesh_and_tags(dolfinx, dimension):
    dolfinx("dolfinx_tags.py", "write", "in.xdmf", dimension)
    convert("in.xdmf", "out.xdmf", "{op = 'weld'}")
    dolfinx("dolfinx_tags.py", "check", "out.xdmf", dimension)


@pytest.mark.parametrize("dimension", [2, 3])
def test_dolfinx_gets_the_exact_answer_after_refining_and_sliding(dolfinx, dimension):
    # No facets are tagged on the interface, so the cell tags alone must hold it.
    dolfinx("dolfinx_diffusion.py", "write", "in.xdmf", dimension, "untagged")
    volumes = {NEAR: 0.5, FAR: 0.5}
    areas = {INLET: 1, OUTLET: 1, PATCH: 0.25, FLOOR: 0.75}
    points = solve(dolfinx, "in.xdmf", OUTLET, volumes, areas)

    # The job grows by a stage each time, to show that every stage changes the tagged sides.
    stages = []
    for stage in (
        "{op = 'refine', max_edge = 0.22}",
        "{op = 'smooth', boundary = 'slide'}",
        "{op = 'optimize', boundary = 'slide'}",
    ):
        stages.append(stage)
        run_job("in.xdmf", "out.xdmf", ", ".join(stages), ranks=3)
        assert warnings("out.xdmf") == []
        before, points = points, solve(dolfinx, "out.xdmf", OUTLET, volumes, areas)
        x = moved(points, before)[:, 0]
        assert np.isclose(x, 0).any() and np.isclose(x, 1).any(), stage


@pytest.mark.parametrize("dimension", [2, 3])
def test_dolfinx_gets_the_exact_answer_in_the_material_that_threshold_keeps(dolfinx, dimension):
    dolfinx("dolfinx_diffusion.py", "write", "in.xdmf", dimension, "tagged")
    stage = f"{{op = 'threshold', field = 'materials', min = {NEAR}, max = {NEAR}}}"
    run_job("in.xdmf", "out.xdmf", stage, ranks=3)
    # The interface is now an outer side, and takes the flux of the outlet, which is gone.
    areas = {INLET: 1, INTERFACE: 1, PATCH: 0.25, FLOOR: 0.25}
    points = solve(dolfinx, "out.xdmf", INTERFACE, {NEAR: 0.5}, areas)
    assert len(points) == 3 * 5 ** (dimension - 1)


@pytest.mark.parametrize("dimension", [2, 3])
def test_dolfinx_gets_the_exact_answer_after_adapting(dolfinx, dimension):
    dolfinx("dolfinx_diffusion.py", "write", "in.xdmf", dimension, "untagged")
    run_job("in.xdmf", "out.xdmf", "{op = 'adapt', size = 0.12}", ranks=3)
    areas = {INLET: 1, OUTLET: 1, PATCH: 0.25, FLOOR: 0.75}
    points = solve(dolfinx, "out.xdmf", OUTLET, {NEAR: 0.5, FAR: 0.5}, areas)
    assert len(points) > 8**dimension


@pytest.mark.parametrize("dimension", [2, 3])
def test_the_dolfinx_layout_makes_tags_of_any_inputs_sets(dolfinx, dimension):
    source = write_tagged_box(dimension)
    convert(source, "out.xdmf", output_layout="dolfinx")
    assert [text.split(": ")[1] for text in warnings("out.xdmf")] == ["lower", "ends"]
    dolfinx("dolfinx_tags.py", "list", "out.xdmf", dimension)
    seen = json.loads(Path("seen.json").read_text())
    sides = 32 if dimension == 3 else 4
    cells = 6 * sides if dimension == 3 else 4 * sides
    assert seen["cell_tags"] == [
        [3, cells, pytest.approx(0.75, 0.05)],
        [7, cells, pytest.approx(0.25, 0.1)],
    ]
    assert seen["facet_tags"] == [[4, sides, 0], [5, sides, 1], [6, sides, 0.5]]
    assert sets_of("out.xdmf") == sets_of(source)


def test_the_manuals_loop_beats_a_uniform_mesh_fivefold(dolfinx):
    dolfinx(Path(__file__).parents[2] / "jobs/dolfinx/layer.py")
    errors = json.loads(Path("errors.json").read_text())
    assert errors["adapted"]["cells"] <= errors["uniform"]["cells"]
    assert errors["adapted"]["error"] < errors["uniform"]["error"] / 5
