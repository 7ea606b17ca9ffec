"""Checking a Mesh's shapes, and giving its arrays the types and layout that the library reads."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from . import _cell_types
from ._errors import Error
from ._mesh import Array, Mesh, Set, SetKind

# In the order of meshpipe_type.
NUMBER_TYPES = [
    np.dtype(code) for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")
]
SET_KINDS: tuple[SetKind, ...] = get_args(SetKind)


def _packed(values: Array, dtype: Any) -> Array:
    return np.require(values, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])


def _array(values: Any, what: str) -> Array:
    if np.ma.is_masked(values):
        raise Error(f"{what}: some values are masked; fill them, as with NaN")
    try:
        return np.asarray(values)
    except (ValueError, TypeError) as error:
        raise Error(f"{what}: not an array: {error}") from None


def _integers(values: Any, what: str) -> Array:
    array = _array(values, what)
    if array.dtype.kind not in "iu" and array.size:
        raise Error(f"{what} must be integers, not {array.dtype}")
    return _packed(array, np.int32 if array.dtype == np.int32 else np.int64)


def _points(values: Any) -> Array:
    points = _array(values, "points")
    if points.size == 0:
        points = points.reshape(0, 3)
    if points.ndim != 2 or points.shape[1] not in (2, 3) or points.dtype.kind not in "fiu":
        raise Error(
            f"points must be rows of 2 or 3 numbers, not {points.dtype} of shape {points.shape}"
        )
    is_single = points.dtype.kind == "f" and points.dtype.itemsize == 4
    if points.shape[1] == 2:
        points = np.pad(points, [(0, 0), (0, 1)])
    return _packed(points, np.float32 if is_single else np.float64)


def _types(given: Any, width: int | None) -> Array:
    if given is None:
        if width not in (1, 2, 3, 8):
            raise Error('these cells need their cell_types, such as "quad" or "tetra"')
        given = {1: "vertex", 2: "line", 3: "triangle", 8: "hexahedron"}[width]
    if isinstance(given, str):
        known = _cell_types.NUMBERS | _cell_types.SHORT_NAMES
        if given not in known:
            raise Error(f'unknown cell type "{given}"; give one of: {", ".join(known)}')
        given = known[given]
    types = _array(given, "cell_types")
    if (
        types.dtype != np.uint8
        and types.size
        and not (types.dtype.kind in "iu" and types.min() >= 0 and types.max() <= 255)
    ):
        raise Error("cell_types must be one name, or VTK's numbers")
    return types.astype(np.uint8, copy=False)


def _cells(mesh: Mesh) -> tuple[Array, int | Array, Array | None]:
    """Rows of corners and one type, or else all corners, a type for each cell, and offsets."""
    corners = _integers(mesh.cells, "cells")
    if mesh.offsets is not None:
        offsets = _integers(mesh.offsets, "offsets")
        if (
            corners.ndim != 1
            or offsets.ndim != 1
            or not offsets.size
            or offsets[-1] != len(corners)
        ):
            raise Error(
                "offsets must say where each cell starts in a flat array of cells, and end with its length"
            )
        types = _types(mesh.cell_types, None)
    elif corners.size == 0:
        return corners.reshape(0, 3), _cell_types.NUMBERS["triangle"], None
    elif corners.ndim != 2:
        raise Error("cells must have a row of corners for each cell, unless there are offsets")
    else:
        width = corners.shape[1]
        types = _types(mesh.cell_types, width)
        if types.ndim == 0 and _cell_types.CORNERS.get(int(types)) == width:
            return corners, int(types), None
        offsets = np.arange(0, corners.size + 1, width)
    count = len(offsets) - 1
    if types.shape not in ((), (count,)):
        raise Error(f"cell_types has the shape {types.shape}, but there are {count} cells")
    index_type = np.result_type(corners, offsets)
    types = _packed(np.broadcast_to(types, count), np.uint8)
    return _packed(corners.ravel(), index_type), types, _packed(offsets, index_type)


def count_cells(mesh: Mesh) -> int:
    """Takes a mesh from `checked`."""
    return len(mesh.cells) if mesh.offsets is None else len(mesh.offsets) - 1


def _fields(fields: Mapping[str, Any], rows: int | None, place: str) -> dict[str, Array]:
    if not isinstance(fields, Mapping):
        raise Error(f"fields must be a dict of arrays, not a {type(fields).__name__}")
    checked = {}
    for name, given in fields.items():
        if not isinstance(name, str) or "\0" in name:
            raise Error(f"the name of a field must be text without NUL, not {name!r}")
        values = np.atleast_1d(_array(given, f"the field {name}"))
        if rows is not None and len(values) != rows:
            raise Error(f"the field {name} has {len(values)} rows, but there are {rows} {place}")
        native = values.dtype.newbyteorder("=")
        if native in NUMBER_TYPES or native.kind == "b":
            checked[name] = _packed(values, native)
        elif rows is None and native.kind in "UT":
            checked[name] = values
        else:
            raise Error(f"the field {name} is {values.dtype}; make it integers, float32 or float64")
    return checked


def _set(given: Set, points: int, cells: int) -> Set:
    what = f'the members of the set "{given.name}"'
    if given.kind not in SET_KINDS:
        raise Error(f'the kind of the set "{given.name}" must be one of: {", ".join(SET_KINDS)}')
    if not isinstance(given.name, str) or not isinstance(given.id, int | np.integer | None):
        raise Error(
            f"the set {given.name!r} needs a text as its name, and an integer or None as its id"
        )
    members, rows = _integers(given.members, what), points if given.kind == "nodes" else cells
    if members.ndim != 1 or (members.size and not 0 <= members.min() <= members.max() < rows):
        raise Error(f"{what} must be a list of rows from 0 to {rows - 1}")
    if given.sides is not None and (
        np.shape(given.sides) != members.shape or not np.isin(given.sides, (1, 2, 3)).all()
    ):
        raise Error(f"{what} need one side each: 1, 2 or 3")
    return replace(given, members=members, id=None if given.id is None else int(given.id))


def _ids(given: Any, rows: int, what: str) -> Array | None:
    if given is None:
        return None
    ids = _packed(_integers(given, what), np.int64)
    if ids.shape != (rows,):
        raise Error(f"{what} has the shape {ids.shape}, but there are {rows} rows")
    return ids


def checked(mesh: Mesh) -> Mesh:
    """A mesh that shares the arrays which are as the library needs them."""
    corners, types, offsets = _cells(mesh)
    plain = replace(
        mesh, points=_points(mesh.points), cells=corners, cell_types=types, offsets=offsets
    )
    points, cells = len(plain.points), count_cells(plain)
    plain.point_data = _fields(mesh.point_data, points, "points")
    plain.cell_data = _fields(mesh.cell_data, cells, "cells")
    plain.field_data = _fields(mesh.field_data, None, "")
    if not isinstance(mesh.sets, list | tuple) or not all(isinstance(s, Set) for s in mesh.sets):
        raise Error("sets must be a list of meshpipe.Set")
    plain.sets = [_set(given, points, cells) for given in mesh.sets]
    plain.point_ids = _ids(mesh.point_ids, points, "point_ids")
    plain.cell_ids = _ids(mesh.cell_ids, cells, "cell_ids")
    for roles, fields in ((mesh.point_roles, mesh.point_data), (mesh.cell_roles, mesh.cell_data)):
        if strays := roles.keys() - fields.keys():
            raise Error(f"there is a role for {min(strays)}, but no such field")
    return plain


def without_rows(mesh: Mesh) -> Mesh:
    """The fields and sets of a checked mesh, for a rank that has none of its points."""
    return checked(
        Mesh(
            mesh.points[:0],
            np.empty((0, 3), mesh.cells.dtype),
            field_data=mesh.field_data,
            point_data={name: values[:0] for name, values in mesh.point_data.items()},
            cell_data={name: values[:0] for name, values in mesh.cell_data.items()},
            sets=[replace(each, members=each.members[:0], sides=None) for each in mesh.sets],
            point_roles=mesh.point_roles,
            cell_roles=mesh.cell_roles,
        )
    )


def _outline(mesh: Mesh) -> dict[str, Any]:
    """What the ranks must have alike."""
    fields = {
        "point": (mesh.point_data, mesh.point_roles),
        "cell": (mesh.cell_data, mesh.cell_roles),
    }
    return {"the type of the points": mesh.points.dtype.name} | {
        f"the {place} field {name}": f"{values.dtype} {values.shape[1:]} {roles.get(name, '')}".strip()
        for place, (arrays, roles) in fields.items()
        for name, values in arrays.items()
    }


def require_alike(meshes: list[Mesh | None]) -> None:
    """Takes each rank's mesh without rows, or None."""
    outlines = [(rank, _outline(mesh)) for rank, mesh in enumerate(meshes) if mesh]
    for rank, outline in outlines[1:]:
        first_rank, first = outlines[0]
        for what in first | outline:
            if first.get(what) != outline.get(what):
                raise Error(
                    f"{what} is {first.get(what, 'missing')} on rank {first_rank}, "
                    f"but {outline.get(what, 'missing')} on rank {rank}"
                )


def in_order_of(mesh: Mesh, model: Mesh) -> Mesh:
    """With the model's order of the fields, and its data for the whole mesh."""
    return replace(
        mesh,
        point_data={name: mesh.point_data[name] for name in model.point_data},
        cell_data={name: mesh.cell_data[name] for name in model.cell_data},
        field_data=model.field_data,
    )
