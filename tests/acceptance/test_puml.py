"""SeisSol's PUML, whose face codes must lie on the same surfaces after any stage."""

import h5py
import numpy as np
import pytest
from models import info, lattice, signed_volumes, simplices
from solver_files import read_back, refusal_of, sets_of, write_on_any_ranks, write_tagged_box
from tools import run_job, warnings

FACES = [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]]
BITS = {"i32": 8, "i64": 16}


def codes_on_planes(points, tets, planes):
    """`planes` gives a code for each (axis, position)."""
    corners = points[tets[:, FACES]]
    return sum(code * (corners[..., axis] == at).all(2) for (axis, at), code in planes.items())


def planes_with(fault):
    return {(2, 1): 1, (2, 0): 5, (0, 0.5): fault}


def groups_of(points, tets):
    return 7 * (points[tets, 0].mean(1) > 0.5)


def write_cube(packing="i32", fault=3, n=2, path="in.puml.h5"):
    points, boxes = lattice(3, n)
    tets = np.random.default_rng(1).permutation(simplices(boxes))
    assert (signed_volumes(points, tets) > 0).all()
    codes = codes_on_planes(points, tets, planes_with(fault))
    if packing in BITS:
        codes = (codes << BITS[packing] * np.arange(4)).sum(1)
    with h5py.File(path, "w") as file:
        file["geometry"], file["connect"] = points, tets.astype("u8")
        file["group"] = groups_of(points, tets).astype("i4")
        file["boundary"] = codes.astype("i8" if packing == "i64" else "i4")
        file.attrs["boundary-format"] = packing
    return path


def load(path):
    with h5py.File(path) as file:
        codes, bits = file["boundary"][:], BITS.get(file.attrs["boundary-format"])
        if bits:
            codes = codes[:, None] >> bits * np.arange(4) & (1 << bits) - 1
        return file["geometry"][:], file["connect"][:].astype("i8"), file["group"][:], codes


@pytest.mark.parametrize(("packing", "fault"), [("i32", 200), ("i64", 40000), ("i32x4", 70000)])
def test_codes_and_groups_are_right_after_refining(packing, fault):
    source = write_cube(packing, fault)
    assert [(one["kind"], one["id"], one["size"]) for one in info(source)["sets"]] == [
        ("block", 0, 24),
        ("block", 7, 24),
        *(("facets", code, 8) for code in (1, 5, fault)),
    ]
    run_job(source, "out.puml.h5", '{op = "refine", levels = 1}', ranks=1)
    assert warnings("out.puml.h5") == []
    points, tets, groups, codes = load("out.puml.h5")
    assert len(tets) == 384 and (groups == groups_of(points, tets)).all()
    assert (codes == codes_on_planes(points, tets, planes_with(fault))).all()
    with h5py.File("out.puml.h5") as file:
        assert file.attrs["boundary-format"] == packing


def test_a_file_that_the_ranks_scan_in_parts_comes_back_unchanged():
    with h5py.File(write_cube(n=24), "r+") as file:
        del file.attrs["boundary-format"]
    write_on_any_ranks("in.puml.h5", "out.puml.h5")
    with h5py.File("in.puml.h5") as before, h5py.File("out.puml.h5") as after:
        assert all(np.array_equal(before[name], after[name]) for name in before)


def test_sets_become_codes_on_both_sides_of_a_fault():
    write_on_any_ranks(write_tagged_box(), "out.puml.h5")
    points, tets, groups, codes = load("out.puml.h5")
    assert (groups == np.where(groups_of(points, tets), 3, 7)).all()
    assert (codes == codes_on_planes(points, tets, {(0, 0): 4, (0, 1): 5, (0, 0.5): 6})).all()
    said = "\n".join(warnings("out.puml.h5"))
    assert all(words in said for words in ("64 faces are in several", "lower, floor", "density"))
    kept = {k: v for k, v in sets_of("in.hdf").items() if k not in ("lower", "floor", "ends")}
    assert sets_of("out.puml.h5") == kept


def test_named_datasets_make_it_plain_hdf5():
    keys = {"input_points": "/geometry", "input_cells": "/connect", "input_cell_type": "tet"}
    mesh = read_back(write_cube(), **keys)
    assert len(mesh.cells) == 48 and not mesh.on_cells


def test_periodicity_is_named_as_left_out():
    with h5py.File(write_cube(), "r+") as file:
        file["identify"] = np.arange(27)
    read_back("in.puml.h5")
    assert "not read: identify" in warnings("back.hdf")[0]


def test_only_tets_are_written():
    message = run_job(write_tagged_box(2), "out.puml.h5", ranks=1, exit_code=2).stderr
    assert "cannot hold cells of the type triangle" in message


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("connect", np.full((48, 4), 27), "/connect, row 0: vertex id 27"),
        ("connect", np.zeros((48, 10), int), "only linear tets"),
        ("group", np.zeros(47, int), "/group must hold one integer for each of the 48 tets"),
        ("boundary", np.zeros(48), "/boundary must hold one integer"),
        ("boundary-format", "i8", "must be i32, i64 or i32x4"),
    ],
)
def test_bad_files_are_refused(name, values, words):
    with h5py.File(write_cube(), "r+") as file:
        holder = file if name in file else file.attrs
        del holder[name]
        holder[name] = values
    assert words in refusal_of("in.puml.h5")
