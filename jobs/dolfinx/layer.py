"""Solves a problem with a sharp layer in DOLFINx, and lets meshpipe adapt the mesh to it.

python3 layer.py [CELLS [ROUNDS]]

It leaves the last solution in solution.xdmf, and the errors in errors.json.
"""

import json
import math
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

# Taken before MPI starts and adds to it, as meshpipe would then take itself for one of these ranks.
ENVIRONMENT = dict(os.environ)

import dolfinx  # noqa: E402
import numpy as np  # noqa: E402
import ufl  # noqa: E402
from dolfinx import fem, io, mesh  # noqa: E402
from dolfinx.fem.petsc import LinearProblem  # noqa: E402
from mpi4py import MPI  # noqa: E402

VERSION = tuple(map(int, dolfinx.__version__.split(".")[:2]))


def exact(x: Any, functions: Any) -> Any:
    """A front of width 0.01 that winds across the unit square."""
    return functions.tanh((x[1] - 0.5 - 0.2 * functions.sin(2 * math.pi * x[0])) / 0.01)


def solve(grid: Any) -> float:
    """Solves Poisson's equation, writes solution.xdmf, and returns the error in the L2 norm."""
    create_space = fem.FunctionSpace if VERSION < (0, 7) else fem.functionspace
    space = create_space(grid, ("Lagrange", 1))
    on_walls = fem.Function(space)
    on_walls.interpolate(lambda x: exact(x, np))
    grid.topology.create_connectivity(1, 2)
    walls = fem.locate_dofs_topological(space, 1, mesh.exterior_facet_indices(grid.topology))

    answer = exact(ufl.SpatialCoordinate(grid), ufl)
    trial, test = ufl.TrialFunction(space), ufl.TestFunction(space)
    finely = ufl.dx(degree=12)
    options: dict[str, Any] = {"petsc_options": {"ksp_type": "preonly", "pc_type": "lu"}}
    if VERSION >= (0, 10):
        options["petsc_options_prefix"] = "layer_"
    solution = LinearProblem(
        ufl.inner(ufl.grad(trial), ufl.grad(test)) * ufl.dx,
        ufl.inner(ufl.grad(answer), ufl.grad(test)) * finely,
        bcs=[fem.dirichletbc(on_walls, walls)],
        **options,
    ).solve()

    solution.name = "u"
    with io.XDMFFile(grid.comm, "solution.xdmf", "w") as file:
        file.write_mesh(grid)
        file.write_function(solution)
    return math.sqrt(fem.assemble_scalar(fem.form((solution - answer) ** 2 * finely)))


def adapt(cells: int) -> Any:
    """The mesh that evens out the interpolation error of the last solution."""
    stage = f"stage=[{{op = 'adapt', error = 'u', cells = {cells}}}]"
    command = ["meshpipe", "convert", "solution.xdmf", "adapted.xdmf", "--quiet", "--set", stage]
    subprocess.run(command, check=True, env=ENVIRONMENT)
    with io.XDMFFile(MPI.COMM_SELF, "adapted.xdmf", "r") as file:
        return file.read_mesh(name="mesh")


def measure(name: str, grid: Any) -> dict[str, float]:
    figures = {"cells": grid.topology.index_map(2).size_global, "error": solve(grid)}
    print(f"{name:8} {figures['cells']:7} cells, error {figures['error']:.2e}")
    return figures


def uniform(cells: float) -> Any:
    side = math.ceil(math.sqrt(cells / 2))
    return mesh.create_unit_square(MPI.COMM_SELF, side, side)


def main(cells: int = 5000, rounds: int = 4) -> None:
    errors = {"uniform": measure("uniform", uniform(1.1 * cells))}
    for done in range(rounds):
        errors["adapted"] = measure(f"round {done + 1}", adapt(cells))
    Path("errors.json").write_text(json.dumps(errors))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
