"""What converts each kind of mesh to arrays, and the result back."""

from typing import Any

import numpy as np

from ._mesh import Array, Map, Mesh


class Adapter:
    """That of a Mesh itself. The other kinds override it.

    It notes the given mesh's form, but does not keep its rows. So it can be pickled for the ranks
    that have given nothing, whose results then get the same form.
    """

    needs_maps = False

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.is_planar = False

    def to_arrays(self, given: Any) -> Mesh:
        mesh: Mesh = given
        return mesh

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        """Allocates an array of the result."""
        return np.empty(shape, dtype)

    def from_arrays(self, result: Mesh, cell_map: Map | None) -> Any:
        """It may sort the cells, and then sorts the map with them."""
        result.points = self.like_given(result.points)
        return result

    def like_given(self, points: Array) -> Array:
        """Two coordinates stay two, unless a stage has lifted the mesh out of its plane."""
        stays_planar = self.is_planar and not points[:, 2].any()
        return np.ascontiguousarray(points[:, :2]) if stays_planar else points


def select_cells(mesh: Mesh, rows: Array) -> tuple[Array, Array]:
    """The corners and the offsets of these cells of a result."""
    if mesh.offsets is None:
        return mesh.cells[rows].ravel(), np.arange(len(rows) + 1) * mesh.cells.shape[1]
    lengths = mesh.offsets[rows + 1] - mesh.offsets[rows]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    places = np.repeat(mesh.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
    return mesh.cells[places], offsets


def sort_map(cell_map: Map, order: Array, has_rows_as_ids: bool) -> None:
    cell_map.new_to_old = cell_map.new_to_old[order]
    if has_rows_as_ids:
        cell_map.old_to_new = np.append(np.argsort(order), -1)[cell_map.old_to_new]
