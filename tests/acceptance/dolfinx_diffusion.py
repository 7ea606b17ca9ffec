"""Writes and solves the problem of dolfinx_model.py.

python dolfinx_diffusion.py write FILE DIMENSION tagged|untagged (the interface)
python dolfinx_diffusion.py solve FILE FLUX_TAG RESULT.json
"""

import json
import sys
from pathlib import Path

import dolfinx_model as model
import numpy as np
import ufl
from dolfinx import fem, io, mesh
from dolfinx_versions import function_space, solve_directly, write_tags
from mpi4py import MPI

CELLS_PER_SIDE = 4


def midpoints(grid, dim):
    grid.topology.create_entities(dim)
    grid.topology.create_connectivity(dim, grid.topology.dim)
    entities = np.arange(grid.topology.index_map(dim).size_local, dtype="i4")
    return mesh.compute_midpoints(grid, dim, entities).T


def tags_from(grid, dim, places):
    """`places` has a mask of the entities for each tag."""
    values = np.select(list(places.values()), list(places)).astype("i4")
    tagged = np.flatnonzero(values).astype("i4")
    return mesh.meshtags(grid, dim, tagged, values[tagged])


def add_noise(points):
    """Keeps the box, the interface and the patch's rim, but leaves the vertices room to slide."""
    noise = np.random.default_rng(1).uniform(-0.2, 0.2, points.shape) / CELLS_PER_SIDE
    noise[np.isclose(points, 0) | np.isclose(points, 1)] = 0
    x, y, _ = points.T
    noise[np.isclose(x, 0.5) | (np.isclose(x, 0.25) & np.isclose(y, 0)), 0] = 0
    points += noise


def write(path, dimension, interface):
    dim = int(dimension)
    create = mesh.create_unit_square if dim == 2 else mesh.create_unit_cube
    grid = create(MPI.COMM_SELF, *[CELLS_PER_SIDE] * dim)

    x, _, _ = midpoints(grid, dim)
    materials = tags_from(grid, dim, {model.NEAR: x < 0.5, model.FAR: x > 0.5})
    x, y, _ = midpoints(grid, dim - 1)
    places = {
        model.INLET: np.isclose(x, 0),
        model.OUTLET: np.isclose(x, 1),
        # Two tags share a flat side, so that no crease holds their border.
        model.PATCH: np.isclose(y, 0) & (x < 0.25),
        model.FLOOR: np.isclose(y, 0) & (x > 0.25),
    }
    if interface == "tagged":
        places[model.INTERFACE] = np.isclose(x, 0.5)
    walls = tags_from(grid, dim - 1, places)

    add_noise(grid.geometry.x)
    with io.XDMFFile(MPI.COMM_SELF, path, "w") as file:
        file.write_mesh(grid)
        write_tags(file, grid, materials, "materials")
        write_tags(file, grid, walls, "walls")


def measure(kind, grid, tags, tag):
    """Renumbers the tag to 1: forms take -1 for "everywhere", and each id is compiled anew."""
    entities = tags.indices[tags.values == tag]
    chosen = mesh.meshtags(grid, tags.dim, entities, np.ones(len(entities), "i4"))
    return ufl.Measure(kind, domain=grid, subdomain_data=chosen, subdomain_id=1)


def sizes(kind, grid, tags):
    forms = {int(tag): 1 * measure(kind, grid, tags, tag) for tag in np.unique(tags.values)}
    return [(tag, fem.assemble_scalar(fem.form(form))) for tag, form in forms.items()]


def solve(path, flux_tag, result):
    with io.XDMFFile(MPI.COMM_SELF, path, "r") as file:
        grid = file.read_mesh()
        grid.topology.create_connectivity(grid.topology.dim - 1, grid.topology.dim)
        materials, walls = (file.read_meshtags(grid, name) for name in ("materials", "walls"))

    conductivity = fem.Function(function_space(grid, ("DG", 0)))
    for cell, tag in zip(materials.indices, materials.values, strict=True):
        dof = conductivity.function_space.dofmap.cell_dofs(cell)
        conductivity.x.array[dof] = model.CONDUCTIVITY[tag]

    space = function_space(grid, ("Lagrange", 1))
    inlet = fem.locate_dofs_topological(
        space, walls.dim, walls.indices[walls.values == model.INLET]
    )
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    solution = solve_directly(
        conductivity * ufl.inner(ufl.grad(u), ufl.grad(v)) * ufl.dx,
        model.FLUX * v * measure("ds", grid, walls, int(flux_tag)),
        fem.dirichletbc(np.float64(model.INLET_VALUE), inlet, space),
    )
    seen = {
        "points": space.tabulate_dof_coordinates().tolist(),
        "solution": solution.x.array.tolist(),
        "volumes": sizes("dx", grid, materials),
        "areas": sizes("ds", grid, walls),
    }
    Path(result).write_text(json.dumps(seen))


{"write": write, "solve": solve}[sys.argv[1]](*sys.argv[2:])
