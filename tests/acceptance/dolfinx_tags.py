"""python dolfinx_tags.py write|check FILE DIMENSION: a mesh and tags that follow from positions."""

import sys

import numpy as np
from dolfinx import io, mesh
from dolfinx_versions import write_tags
from mpi4py import MPI

action, path, dimension = sys.argv[1], sys.argv[2], int(sys.argv[3])


def expected_tags(grid, dim):
    """Tags some of the entities of one dimension, by their midpoints."""
    grid.topology.create_entities(dim)
    grid.topology.create_connectivity(dim, dimension)
    entities = np.arange(grid.topology.index_map(dim).size_local, dtype="i4")
    middles = mesh.compute_midpoints(grid, dim, entities)
    chosen = middles[:, 0] < 0.61
    return entities[chosen], (middles[chosen] @ [101.3, 13.7, 7.1] + 0.123).astype("i4")


TAGS = {"materials": dimension, "walls": dimension - 1}
if action == "write":
    create = mesh.create_unit_square if dimension == 2 else mesh.create_unit_cube
    grid = create(MPI.COMM_SELF, *[4] * dimension)
    with io.XDMFFile(MPI.COMM_SELF, path, "w") as file:
        file.write_mesh(grid)
        for name, dim in TAGS.items():
            tags = mesh.meshtags(grid, dim, *expected_tags(grid, dim))
            write_tags(file, grid, tags, name)
else:
    with io.XDMFFile(MPI.COMM_SELF, path, "r") as file:
        grid = file.read_mesh()
        assert grid.geometry.dim == dimension
        assert len(grid.geometry.x) == 5**dimension
        for name, dim in TAGS.items():
            entities, values = expected_tags(grid, dim)
            tags = file.read_meshtags(grid, name)
            np.testing.assert_array_equal(tags.indices, entities)
            np.testing.assert_array_equal(tags.values, values)
