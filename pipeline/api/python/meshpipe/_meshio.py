"""meshio's meshes, whose cells come in blocks of one type."""

from itertools import pairwise
from typing import Any

import meshio
import numpy as np

from . import _cell_types
from ._adapter import Adapter, select_cells, sort_map
from ._errors import Error
from ._mesh import Array, Map, Mesh, Set

# meshio keeps it among the sets of cells, but it lists gmsh's entities for each block.
ENTITIES = "gmsh:bounding_entities"


def _joined(arrays: Any, what: str) -> Array:
    try:
        return np.asarray(arrays[0]) if len(arrays) == 1 else np.concatenate(arrays)
    except ValueError as error:
        raise Error(f"{what} differs between the blocks: {error}") from None


def _type_of(block: Any) -> int:
    if block.type not in _cell_types.NUMBERS:
        raise Error(f"cell type {block.type} is not one that meshpipe reads")
    return _cell_types.NUMBERS[block.type]


def _block_of(name: str, corners: Array) -> Any:
    try:
        return meshio.CellBlock(name, corners)
    except KeyError:
        raise Error(
            f"this meshio cannot hold the result's {name} cells; give a meshpipe.Mesh"
        ) from None


class MeshioAdapter(Adapter):
    """Cells stay in their blocks. On several ranks, there is a block for each type."""

    def __init__(self, is_alone: bool) -> None:
        super().__init__()
        self._is_alone = is_alone
        self._starts = np.zeros(1, np.int64)  # Of the given blocks, and then their end.
        self._kept: dict[str, Any] = {}  # What says nothing of rows.
        self._entities: Any = None

    def _cell_set(self, blocks: Any, name: str, lists: Any) -> Set:
        filled = [at for at, rows in enumerate(lists) if rows is not None and len(rows)]
        members = [self._starts[at] + np.asarray(lists[at], np.int64) for at in filled]
        are_facets = filled and max(blocks[at].dim for at in filled) < max(b.dim for b in blocks)
        return Set(
            name, "facets" if are_facets else "cells", np.concatenate([self._starts[:0], *members])
        )

    def to_arrays(self, given: Any) -> Mesh:
        self.needs_maps = self._is_alone and len(given.cells) > 1
        self._starts = np.cumsum([0, *map(len, given.cells)])
        self._kept = {"field_data": dict(given.field_data), "info": given.info}
        self._entities = given.cell_sets.get(ENTITIES)
        if given.gmsh_periodic:
            self.warnings.append("gmsh_periodic is left out, as it names rows of the old points")
        mesh = Mesh(given.points, point_data=dict(given.point_data))
        types = [_type_of(block) for block in given.cells]
        if len(types) == 1:
            mesh.cells, mesh.cell_types = given.cells[0].data, types[0]
        elif types:
            counts = np.diff(self._starts)
            widths = [np.shape(block.data)[-1] for block in given.cells]
            mesh.cells = np.concatenate(
                [np.ravel(block.data).astype(np.int64) for block in given.cells]
            )
            mesh.cell_types = np.repeat(np.array(types, np.uint8), counts)
            mesh.offsets = np.append(0, np.cumsum(np.repeat(widths, counts)))
        mesh.cell_data = {
            name: _joined(arrays, f"the field {name}")
            for name, arrays in given.cell_data.items()
            if types
        }
        mesh.sets = [Set(name, "nodes", rows) for name, rows in given.point_sets.items()]
        mesh.sets += [
            self._cell_set(given.cells, name, lists)
            for name, lists in given.cell_sets.items()
            if name != ENTITIES
        ]
        return mesh

    def _sort_into_blocks(self, result: Mesh, cell_map: Map | None) -> tuple[list[Any], list[int]]:
        """The rows of each block, and the given block that it stems from."""
        assert not isinstance(result.cell_types, str | None)
        if result.offsets is None and not self.needs_maps:
            return [slice(None)], [0]
        lengths = (
            np.full(len(result.cells), result.cells.shape[1])
            if result.offsets is None
            else np.diff(result.offsets)
        )
        origins = np.zeros(len(lengths), np.int64)
        if cell_map and self.needs_maps:
            origins = np.searchsorted(self._starts, cell_map.new_to_old, "right") - 1
            origins[cell_map.new_to_old < 0] = len(self._starts)
        keys = origins << 40 | np.asarray(result.cell_types, np.int64) << 32 | lengths
        order = np.argsort(keys, kind="stable")
        if cell_map:
            sort_map(cell_map, order, result.cell_ids is None)
        starts = [*np.flatnonzero(np.diff(keys[order], prepend=-1)), len(keys)]
        blocks = [order[first:end] for first, end in pairwise(starts)]
        return blocks, [origins[rows[0]] for rows in blocks]

    def from_arrays(self, result: Mesh, cell_map: Map | None) -> Any:
        types = result.cell_types
        blocks, origins = self._sort_into_blocks(result, cell_map)
        cells = []
        for rows in blocks:
            number = types[rows[0]] if isinstance(types, np.ndarray) else types
            corners = (
                result.cells[rows]
                if result.offsets is None
                else select_cells(result, rows)[0].reshape(len(rows), -1)
            )
            cells.append(_block_of(_cell_types.NAMES[int(number or 0)], corners))
        cell_sets = {}
        for each in result.sets:
            if each.kind != "nodes":
                is_member = np.zeros(sum(map(len, cells)), bool)
                is_member[each.members] = True
                cell_sets[each.name] = [np.flatnonzero(is_member[rows]) for rows in blocks]
        if self._entities is not None and origins == list(range(len(self._starts) - 1)):
            cell_sets[ENTITIES] = self._entities
        return meshio.Mesh(
            self.like_given(result.points),
            cells,
            point_data=result.point_data,
            cell_data={
                name: [values[rows] for rows in blocks] for name, values in result.cell_data.items()
            },
            point_sets={each.name: each.members for each in result.sets if each.kind == "nodes"},
            cell_sets=cell_sets,
            **self._kept,
        )
