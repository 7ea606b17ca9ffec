"""What must survive from any solver's format to any other."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from meshes import Mesh
from solver_files import (
    LINEAR,
    QUADRATIC,
    read_back,
    reference_cell,
    sets_of,
    shapes_of,
    store_with_sets,
    write_tagged_box,
)
from tools import meshpipe, run_job, warnings

SUFFIXES = [".exo", ".cgns", ".med", ".msh"]


def pass_through(source, suffixes, stages=""):
    for step, suffix in enumerate(suffixes):
        run_job(source, f"step{step}{suffix}", stages if step == 0 else "", ranks=1)
        source = f"step{step}{suffix}"
    return source


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("start", range(len(SUFFIXES)))
def test_sets_and_fields_survive_a_stage_and_a_tour_of_the_formats(dimension, start):
    stage = "{op = 'refine', levels = 1}"
    expected = sets_of(pass_through(write_tagged_box(dimension, 2), [".hdf"], stage))
    tour = SUFFIXES[start:] + SUFFIXES[:start]
    last = pass_through("in.hdf", tour if dimension == 2 else tour[::-1], stage)
    # A format may not tell a block from another set of cells.
    assert {name: (one[0], *one[2:]) for name, one in sets_of(last).items()} == {
        name: (one[0], *one[2:]) for name, one in expected.items()
    }
    mesh = read_back(last)
    assert mesh.on_points["heat"] == pytest.approx(mesh.points @ [1, 2, 3])


def test_every_solid_keeps_its_nodes_and_the_users_numbers():
    kinds = [
        kind for kind in (LINEAR | QUADRATIC).values() if np.ptp(reference_cell(kind).points[:, 2])
    ]
    parts = [
        reference_cell(kind).points + np.array([9 * at, 0, 0]) for at, kind in enumerate(kinds)
    ]
    starts = np.cumsum([0, *map(len, parts)])
    cells = [
        (kind, list(range(*ends)))
        for kind, ends in zip(kinds, itertools.pairwise(starts), strict=True)
    ]
    points = np.vstack(parts)
    numbers = 1000 - 3 * np.arange(len(points))
    mesh = Mesh(points, cells, {"GlobalNodeId": numbers}, {"GlobalElementId": 7 * np.array(kinds)})
    back = read_back(pass_through(mesh.store(), SUFFIXES))
    assert shapes_of(back) == shapes_of(mesh)
    assert back.on_cells["GlobalElementId"].tolist() == [7 * kind for kind, _ in back.cells]
    assert back.points.tolist() == points[(1000 - back.on_points["GlobalNodeId"]) // 3].tolist()


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".puml.h5"])
def test_init_writes_a_job_that_returns_the_mesh_to_its_format(suffix):
    source = pass_through(write_tagged_box(3, 2), [suffix])
    Path("job.toml").write_text(meshpipe("init", source).stdout)
    meshpipe("job.toml")
    report = json.loads(Path(f"step0_out{suffix}.json").read_text())
    assert report["output"]["measure"] == pytest.approx(1)
    assert sets_of(f"step0_out{suffix}").keys() == sets_of(source).keys()


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".puml.h5", ".inp"])
def test_more_ranks_than_cells_write_the_same_file(suffix):
    source = store_with_sets(
        reference_cell(10), [("one", "block", 1, [1]), ("tip", "nodes", 1, [0, 0, 0, 1])]
    )
    written = []
    for ranks in (1, 5):
        run_job(
            source, f"out{suffix}", ranks=ranks, run_io="collective" if ranks > 1 else "independent"
        )
        written.append(Path(f"out{suffix}").read_bytes())
    assert written[0] == written[1]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_integer_that_a_format_changes_is_named(suffix):
    mesh = reference_cell(10)
    mesh.on_points["fits"] = np.array([0, 1, -(2**53), 2**53 - 1])
    mesh.on_points["hash"] = np.array([0, 1, 2, 2**64 - 3], "u8")
    back = read_back(pass_through(mesh.store(), [suffix]))
    assert back.on_points["fits"].tolist() == mesh.on_points["fits"].tolist()
    (warning,) = warnings(f"step0{suffix}")
    assert ("as reals" if suffix == ".msh" else "changes the values of hash") in warning
