"""Under mpirun: the ranks' parts of a result must be those of the result on one rank."""

import warnings
from dataclasses import replace

import meshpipe
import numpy as np
import pytest
import pyvista
from models import lattice, simplices
from mpi4py import MPI
from numpy.testing import assert_array_equal

comm = MPI.COMM_WORLD
warnings.simplefilter("ignore", meshpipe.MeshWarning)


def assert_part_of(part, whole):
    assert_array_equal(part.points, whole.points[part.point_ids])
    assert_array_equal(
        part.point_ids[part.cells], whole.cells[part.cell_ids].reshape(part.cells.shape)
    )
    for name, values in whole.point_data.items():
        assert_array_equal(part.point_data[name], values[part.point_ids])
    for name, values in whole.cell_data.items():
        assert_array_equal(part.cell_data[name], values[part.cell_ids])
    own_sets = {each.name: each for each in part.sets}
    for of_all in whole.sets:
        own = own_sets[of_all.name]
        ids = part.point_ids if own.kind == "nodes" else part.cell_ids
        assert_array_equal(own.members, np.flatnonzero(np.isin(ids, of_all.members)))
    for ids, rows in (
        (part.point_ids[: part.owned_points], whole.points),
        (part.cell_ids, whole.cells),
    ):
        assert (np.diff(ids) > 0).all()
        assert_array_equal(np.sort(np.concatenate(comm.allgather(ids))), np.arange(len(rows)))
    assert set(range(part.owned_points, len(part.points))) <= set(part.cells.ravel())


def part_of(mesh, cells):
    """Every rank owns all the points that it uses."""
    used, corners = np.unique(mesh.cells[cells], return_inverse=True)
    sets = [
        replace(
            each,
            members=np.flatnonzero(np.isin(used if each.kind == "nodes" else cells, each.members)),
        )
        for each in mesh.sets
    ]
    on_points = {name: values[used] for name, values in mesh.point_data.items()}
    on_cells = {name: values[cells] for name, values in mesh.cell_data.items()}
    return meshpipe.Mesh(
        mesh.points[used],
        corners.reshape(-1, 4),
        "tetra",
        None,
        on_points,
        on_cells,
        sets=sets,
        point_ids=used,
        cell_ids=cells,
    )


points, hexes = lattice(3, 6)
tets = simplices(hexes)
mesh = meshpipe.Mesh(
    points, tets, "tetra", point_data={"u": points[:, 0]}, cell_data={"row": np.arange(len(tets))}
)
mesh.sets = [
    meshpipe.Set("floor", "nodes", np.flatnonzero(points[:, 2] == 0)),
    meshpipe.Set("lower", "block", np.flatnonzero(points[tets, 2].max(1) <= 0.5)),
]
dealt = part_of(mesh, np.random.default_rng(1).permutation(len(tets))[comm.rank :: comm.size])
slab = part_of(mesh, np.array_split(np.arange(len(tets)), comm.size)[comm.rank])
for stages in (
    [],
    [{"op": "smooth"}, {"op": "refine", "levels": 1}, {"op": "distance"}],
    [{"op": "adapt", "size": 0.2}],
    [{"op": "surface"}, {"op": "decimate", "keep": 0.5}],
):
    alone = meshpipe.run(mesh, stages, maps=True)
    for given in (dealt, slab, mesh if comm.rank == 1 else None):
        result = meshpipe.run(given, stages, comm=comm, maps=True)
        assert_part_of(result.mesh, alone.mesh)
        for key in ("checksum", "sets_checksum"):
            assert result.report["output"][key] == alone.report["output"][key]
        for place in ("point", "cell"):
            found, wanted = (getattr(each, f"{place}_map") for each in (result, alone))
            old_ids, new_ids = (getattr(each, f"{place}_ids", []) for each in (given, result.mesh))
            assert_array_equal(
                found.old_to_new,
                wanted.old_to_new if old_ids is None else wanted.old_to_new[old_ids],
            )
            assert_array_equal(found.new_to_old, wanted.new_to_old[new_ids])

# Without ids the parts join by position, and a path is read by all.
joined = meshpipe.run(
    replace(slab, point_ids=None, cell_ids=None),
    [{"op": "write", "path": "joined.hdf"}],
    comm=comm,
    maps=True,
)
whole = meshpipe.run("joined.hdf").mesh
assert len(whole.points) == len(points)
assert_array_equal(whole.points[whole.cells], points[tets])
assert_array_equal(whole.points[joined.point_map.old_to_new], slab.points)
assert_part_of(joined.mesh, whole)
assert_part_of(meshpipe.run("joined.hdf", comm=comm).mesh, whole)

for changes, words in (({"cells": [0.5]}, "integers"), ({"cells": slab.cells + 10**6}, "corner 0")):
    with pytest.raises(meshpipe.Error, match=f"on rank 1: .*{words}"):
        meshpipe.run(replace(slab, **changes) if comm.rank == 1 else slab, comm=comm)
with pytest.raises(meshpipe.Error, match="the same job"):
    meshpipe.run(slab, [{"op": "smooth", "iterations": 1 + comm.rank}], comm=comm)
for whole_mesh in (mesh, replace(mesh, point_ids=np.arange(len(points)))):
    with pytest.raises(meshpipe.Error, match="all give the same cells"):
        meshpipe.run(whole_mesh, comm=comm)
with pytest.raises(
    meshpipe.Error, match=r"point field u is float64 .* on rank 0, but missing on rank 1"
):
    meshpipe.run(replace(slab, point_data={}) if comm.rank == 1 else slab, comm=comm)

# Ranks that give nothing get the same kind of result, and fields may come in any order.
ball = pyvista.Sphere()
ball["is_high"], ball.field_data["time"] = ball.points[:, 2] > 0, [2.5]
part = meshpipe.run(ball if comm.rank == 1 else None, comm=comm).mesh
assert isinstance(part, pyvista.PolyData) and comm.allreduce(part.n_cells) == ball.n_cells
assert_array_equal(part["is_high"], part.points[:, 2] > 0, strict=True)
assert part.field_data["time"] == [2.5]
axes = {"xyz"[axis]: slab.points[:, axis] for axis in np.roll(range(3), comm.rank)}
part = meshpipe.run(replace(slab, point_data=axes), comm=comm).mesh
assert_array_equal(np.transpose([part.point_data[axis] for axis in "xyz"]), part.points)

half = comm.Split(comm.rank % 2)
assert meshpipe.run(mesh if half.rank == 0 else None, comm=half).report["ranks"] == half.size
if comm.rank == 0:
    print("checked")
