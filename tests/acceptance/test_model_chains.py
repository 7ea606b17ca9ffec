"""Seeded chains of stages on a tagged, periodic model of two materials."""

import os
from pathlib import Path

import models
import numpy as np
import pytest
from launch import with_fault
from models import KINDS, by_name, measures, members, result, translations
from periodic_block import RULES
from tools import meshpipe, report, run_job, warnings

MOVES = [
    "{op = 'smooth', boundary = 'slide', iterations = 5}",
    "{op = 'smooth', boundary = 'slide', method = 'sinc', iterations = 6}",
    "{op = 'smooth', method = 'taubin', iterations = 3}",
    "{op = 'optimize', boundary = 'slide', sweeps = 8}",
    "{op = 'weld', tolerance = 1e-9}",
    "{op = 'orient'}",
    "{op = 'project'}",
    "{op = 'threshold', sets = ['material_1', 'material_2']}",
]


def random_chain(dimension, random):
    splits = [
        f"{{op = 'refine', max_edge = {random.uniform(0.9, 1.3) * (0.3 if dimension == 3 else 0.1):.3f}}}"
    ]
    if dimension == 2:
        splits += ["{op = 'refine', levels = 1}", "{op = 'decimate', keep = 0.6}"]
    size = random.uniform(0.5, 1.5) * (0.22 if dimension == 3 else 0.08)
    stages = [*random.choice(MOVES, 3), *splits, f"{{op = 'adapt', size = {size:.3f}}}"]
    return ", ".join(random.permutation(stages))


def totals(mesh, dimension):
    is_cell = np.array([kind == KINDS[dimension + 1] for kind, _ in mesh.cells])
    volumes = measures(mesh.points, mesh.of(KINDS[dimension + 1]))
    return [
        *mesh.on_points["force"].sum(0),
        mesh.on_cells["mass"][is_cell].sum(),
        mesh.on_cells["rho"][is_cell] @ volumes,
    ]


def model_settings(dimension):
    return {"input_field_rules": RULES, "input_periodic": translations(dimension)}


@pytest.mark.parametrize("dimension", [2, 3])
@pytest.mark.parametrize("seed", range(int(os.environ.get("MESHPIPE_TEST_CHAINS", "5"))))
def test_a_chain_keeps_what_the_model_means(dimension, seed):
    random = np.random.default_rng([dimension, seed])
    source = models.write_model(dimension, 4 if dimension == 3 else 10, seed)
    run_job(source, "before.hdf", ranks=1)
    stages = random_chain(dimension, random)
    run_job(source, "one.hdf", stages, ranks=1, **model_settings(dimension))
    run_job(source, "out.hdf", stages, ranks=2 + seed % 4, **model_settings(dimension))
    assert Path("out.hdf").read_bytes() == Path("one.hdf").read_bytes(), stages
    assert warnings() == []
    assert report()["output"]["sets"] == report("one.hdf")["output"]["sets"]

    before, after = result("before.hdf"), result()
    cells = after.of(KINDS[dimension + 1])
    assert models.signed_volumes(after.points, cells).min() > 0
    expected = {"material_1": 0.5, "material_2": 0.5, "ends_-1": 1, "ends_4": 1, "interface": 1}
    for name, measure in expected.items():
        assert measures(after.points, members(after, name)).sum() == pytest.approx(
            measure, rel=1e-12
        )
        assert by_name(report()["output"])[name]["measure"] == pytest.approx(measure, rel=1e-12)
    assert totals(after, dimension) == pytest.approx(totals(before, dimension), rel=1e-11)
    assert len(set(after.on_points["ids"])) == len(after.points)
    numbers = after.on_cells["number"][after.on_cells["number"] >= 0]
    assert len(set(numbers)) == len(numbers) >= len(cells)

    inside = after.points[:, :dimension]
    assert np.array_equal(after.on_points["floor"], after.points[:, 1] == 0)
    assert np.array_equal(after.on_points["wall"], ((inside == 0) | (inside == 1)).any(1))
    models.assert_periodic(after.points, cells, dimension)
    models.assert_facets_lie_on_cells(after, dimension)
    facing_right = {
        tuple(ids)
        for side in models.sides_of(np.array(members(after, "material_1")))
        for ids in turns(side)
    }
    assert all(tuple(ids) in facing_right for ids in members(after, "interface"))


def turns(side):
    return [side] if len(side) == 2 else [np.roll(side, by) for by in range(3)]


@pytest.mark.parametrize("chance", [3, 6, 10, 14, 20])
def test_a_checkpoint_holds_the_model(chance):
    source = models.write_model(2, 10)
    stages = (
        "{op = 'threshold', sets = 'material_1', cut = 'open'}, {op = 'refine', max_edge = 0.06}, "
    )
    stages += "{op = 'optimize', boundary = 'slide', sweeps = 6}, {op = 'decimate', keep = 0.3}, "
    stages += "{op = 'smooth', boundary = 'slide', iterations = 3, fixed = 'open'}"
    keys = f"input.field_rules = {RULES}\ninput.periodic = [{{translate = [0, 1]}}]\n"
    Path("job.toml").write_text(
        f"stage = [{stages}]\n{keys}input.path = '{source}'\noutput.path = 'out.hdf'"
    )
    meshpipe("job.toml", "--set=output.path=whole.hdf")
    with_fault(f"stop:{chance}", "job.toml", exit_code=75)
    changed = meshpipe("job.toml", "--resume", "--set=input.field_rules.mass=copy", exit_code=2)
    assert "of another model" in changed.stderr
    meshpipe("job.toml", "--resume", ranks=3)
    assert report()["resumed_from"]
    assert Path("out.hdf").read_bytes() == Path("whole.hdf").read_bytes()
