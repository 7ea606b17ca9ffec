"""What must survive from any solver's format to any other."""

import json
import os
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from launch import with_fault
from meshes import Mesh
from models import as_mesh, lattice
from solids import gmsh_session
from solver_files import (
    LINEAR,
    QUADRATIC,
    read_back,
    reference_cell,
    sets_of,
    shapes_of,
    side_by_side,
    store_with_sets,
    write_tagged_box,
)
from tools import meshpipe, refusal, run_job, warnings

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
    mesh = side_by_side(kinds, [9, 0, 0])
    points = mesh.points
    mesh.on_points["GlobalNodeId"] = 1000 - 3 * np.arange(len(points))
    mesh.on_cells["GlobalElementId"] = 7 * np.array(kinds)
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


def test_init_offers_neither_sets_nor_numbers_as_regions():
    points, boxes = lattice(2, 8)
    mesh = as_mesh(points, boxes, 9, on_cells={"GlobalElementId": 2 + np.arange(64)})
    job = meshpipe("init", store_with_sets(mesh, [("half", "block", 1, np.arange(64) < 32)])).stdout
    assert "regions" not in job


def test_unnamed_sets_of_one_id_go_by_their_kinds():
    points, boxes = lattice(2, 2)
    mesh = as_mesh(points, boxes, 9)
    mesh.cells.append((3, [0, 1]))
    sets = [("", "block", 3, [1, 1, 1, 0, 0]), ("", "facets", 3, [0, 0, 0, 0, 1])]
    source = pass_through(store_with_sets(mesh, sets), [".exo"])
    assert "one of: block_3, facets_3" in refusal(source, stages="{op = 'threshold', sets = 3}")
    assert len(read_back(source, stages="{op = 'threshold', sets = 'block_3'}").of(9)) == 3


def test_a_curve_in_a_volume_is_a_node_set_in_exodus():
    mesh = reference_cell(10)
    mesh.cells.append((3, [1, 3]))
    sets = [("rim", "facets", 1, [0, 1]), ("Rim", "nodes", 2, [1, 0, 0, 0])]
    written = pass_through(store_with_sets(mesh, sets), [".exo"])
    assert [sets_of(written)[name][:3] for name in ("rim", "Rim_2")] == [
        (1, "nodes", 2),
        (2, "nodes", 1),
    ]
    assert any("becomes a node set" in text for text in warnings(written))


@pytest.mark.parametrize("version", ["2.2", "4.1"])
def test_our_own_gmsh_file_draws_no_warning(version):
    run_job(write_tagged_box(3, 2), "out.msh", ranks=1, output_version=version)
    read_back("out.msh")
    assert warnings("back.hdf") == []


@pytest.mark.parametrize("kept", ["steel", "rubber"])
def test_puml_warns_of_two_codes_on_an_outer_face_whichever_way_they_face(kept):
    mesh = read_back(write_tagged_box(3, 2))
    names = {"steel": "block", "rubber": "block", "interface": "facets"}
    sets = [
        (name, kind, 3 + at, mesh.on_cells[name]) for at, (name, kind) in enumerate(names.items())
    ]
    source = store_with_sets(Mesh(mesh.points, mesh.cells), sets)
    run_job(source, "out.puml.h5", f"{{op = 'threshold', sets = '{kept}', cut = 'cut'}}", ranks=1)
    assert any("8 faces are in several" in text for text in warnings("out.puml.h5"))


def test_the_groups_in_gmshs_cgns_are_sets():
    with gmsh_session() as gmsh:
        gmsh.option.setNumber("Mesh.MeshSizeMin", 1)
        box = gmsh.model.occ.addBox(0, 0, 0, 2, 1, 1)
        gmsh.model.occ.synchronize()
        gmsh.model.addPhysicalGroup(3, [box], name="steel")
        gmsh.model.addPhysicalGroup(2, [1, 2], name="ends")
        gmsh.model.mesh.generate(3)
        gmsh.write("box.cgns")
    sets = sets_of("box.cgns")
    assert (sets["steel"][3], sets["ends"][3]) == (2, 2)


def test_a_damaged_group_of_many_members_is_refused():
    """HDF5 keeps the names of over 8 members in a heap, and crashes if it sorts them from a bad one."""
    written = Path(pass_through(write_tagged_box(3, 2), [".cgns"]))
    whole = written.read_bytes()
    heaps = [found.end() for found in re.finditer(b"FHDB", whole)]
    assert heaps
    for at in heaps:
        written.write_bytes(whole[: at + 30] + bytes(16) + whole[at + 46 :])
        assert "damaged" in refusal(written)


@pytest.mark.parametrize("suffix", [*SUFFIXES, ".puml.h5", ".inp", ".stl", ".ply"])
def test_any_array_that_one_rank_cannot_have_ends_the_job_cleanly(suffix):
    mesh = read_back(write_tagged_box(3, 2))
    with h5py.File("in.hdf", "r+") as file:
        file["VTKHDF/PointData/GlobalNodeId"] = 90 - 2 * np.arange(len(mesh.points))
    stages = "{op = 'surface'}" if suffix in (".stl", ".ply") else ""
    source = pass_through("in.hdf", [".hdf" if suffix == ".inp" else suffix], stages)
    stride = 1 if os.environ.get("MESHPIPE_TEST_EVERY_ARRAY") else 17
    options = ["--quiet", *(["--set=output.version=2.2"] if suffix == ".msh" else [])]
    result = with_fault(f"arrays:{stride}:1", "convert", source, f"out{suffix}", *options, ranks=2)
    assert int(result.stdout.removeprefix("arrays: ")) > 30
