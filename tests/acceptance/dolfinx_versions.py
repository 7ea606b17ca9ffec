"""The calls that differ between Debian 12's DOLFINx 0.5 and later ones."""

import dolfinx
from dolfinx import fem
from dolfinx.fem.petsc import LinearProblem

VERSION = tuple(map(int, dolfinx.__version__.split(".")[:2]))


def write_tags(file, grid, tags, name):
    tags.name = name
    if VERSION < (0, 7):
        file.write_meshtags(tags)
    else:
        file.write_meshtags(tags, grid.geometry)


def function_space(grid, element):
    create = fem.FunctionSpace if VERSION < (0, 7) else fem.functionspace
    return create(grid, element)


def solve_directly(left, right, condition):
    options = {"petsc_options": {"ksp_type": "preonly", "pc_type": "lu"}}
    if VERSION >= (0, 10):
        options["petsc_options_prefix"] = "judge_"
    return LinearProblem(left, right, bcs=[condition], **options).solve()
