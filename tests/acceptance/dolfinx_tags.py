"""python dolfinx_tags.py write|check|list FILE DIMENSION: tags that follow from positions.

`list` saves each value of cell_tags and facet_tags, with its count and its members' mean x.
"""

import json
import sys
from pathlib import Path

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
elif action == "list":
    with io.XDMFFile(MPI.COMM_SELF, path, "r") as file:
        grid, seen = file.read_mesh(), {}
        assert grid.geometry.dim == dimension
        grid.topology.create_connectivity(dimension - 1, dimension)
        for name in ("cell_tags", "facet_tags"):
            tags = file.read_meshtags(grid, name)
            x = mesh.compute_midpoints(grid, tags.dim, tags.indices)[:, 0]
            groups = {int(tag): x[tags.values == tag] for tag in np.unique(tags.values)}
            seen[name] = [(tag, len(at), at.mean()) for tag, at in groups.items()]
    Path("seen.json").write_text(json.dumps(seen))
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
