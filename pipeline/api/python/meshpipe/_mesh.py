"""A mesh as arrays, and the result of a run."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
SetKind: TypeAlias = Literal["block", "cells", "facets", "nodes"]
Kind = TypeVar("Kind")


@dataclass(eq=False)
class Set:
    """A named part of a mesh, such as a material or a wall.

    Attributes:
        name: May be empty if there is an `id`.
        kind: "nodes" are points. The rest are cells; "facets" those below the mesh's dimension.
        members: The rows of its points or cells.
        id: The number that a solver knows it by.
        sides: For each facet: 1 if the set means its front, 2 its back, 3 both. By default 1.
        type: A format's word for it, such as "BCWall".
        tag_field: The cell field in which its members have the value `id`.
    """

    name: str
    kind: SetKind
    members: Array
    id: int | None = None
    sides: Array | None = None
    type: str | None = None
    tag_field: str | None = None


@dataclass(eq=False)
class Mesh:
    """A mesh as arrays, or with a communicator this rank's part of one.

    Attributes:
        points: 2 or 3 coordinates for each. Float32 stays float32; all else becomes float64.
        cells: A row of corners for each cell, as rows of `points`, in VTK's order. With `offsets`,
            all corners end to end.
        cell_types: VTK's number or meshio's name, as 10 or "tetra"; or a number for each cell.
            Lines, triangles and hexahedra need none.
        offsets: Where each cell starts in `cells`, and then their end.
        point_data: Fields by name, each with a row for each point.
        cell_data: The same for cells.
        field_data: Arrays of numbers or texts that belong to the whole mesh.
        sets: Its blocks, and its sets of cells, facets and nodes.
        point_roles: VTK's role for some fields, as {"n": "Normals", "u": "Vectors"}.
        cell_roles: The same for cells.
        point_ids: Global ids, by which the ranks' points join. Without them, they join by position.
        cell_ids: Global ids, which order the cells, and need `point_ids`. Without them, the cells
            are in the ranks' order.
        owned_points: The points after so many are ghosts: only their ids count.
    """

    points: Array
    cells: Array = field(default_factory=lambda: np.empty((0, 3), np.int64))
    cell_types: int | str | Array | None = None
    offsets: Array | None = None
    point_data: dict[str, Array] = field(default_factory=dict)
    cell_data: dict[str, Array] = field(default_factory=dict)
    field_data: dict[str, Array] = field(default_factory=dict)
    sets: list[Set] = field(default_factory=list)
    point_roles: dict[str, str] = field(default_factory=dict)
    cell_roles: dict[str, str] = field(default_factory=dict)
    point_ids: Array | None = None
    cell_ids: Array | None = None
    owned_points: int | None = None


@dataclass(eq=False)
class Map:
    """How the rows of points, or of cells, went through a run. -1 stands for none.

    Attributes:
        old_to_new: For each given row, the row that it became or merged into, or its first part.
        new_to_old: For each row of the result, the given row that it stems from.

    With a communicator the values are global ids, as is `new_to_old` whenever ids were given.
    """

    old_to_new: Array
    new_to_old: Array


@dataclass(eq=False)
class Result(Generic[Kind]):
    """What `run` returns.

    Attributes:
        mesh: Of the kind that was given, and for a path a `Mesh`.
        report: The program's report, with an entry for each stage under "stages".
        point_map: None unless `maps` was asked for.
        cell_map: Likewise.
    """

    mesh: Kind
    report: dict[str, Any]
    point_map: Map | None = None
    cell_map: Map | None = None
