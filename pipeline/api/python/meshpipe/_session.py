"""Giving a checked Mesh to the library, and taking one back."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _cell_types, _core
from ._checks import NUMBER_TYPES, SET_KINDS, count_cells
from ._errors import Error
from ._mesh import Array, Map, Mesh, Set

ON_POINTS, ON_CELLS, ON_MESH = range(3)
TEXT = len(NUMBER_TYPES)

# As numpy.empty.
Allocator = Callable[[tuple[int, ...], Any], Array]


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def require(session: _core.Session, status: int) -> None:
    if status != 0:
        raise Error(decode(session.message()), status)


def _type_of(values: Array) -> int:
    return NUMBER_TYPES.index(values.dtype)


def _fields_by_place(mesh: Mesh) -> list[tuple[dict[str, Array], dict[str, str]]]:
    return [
        (mesh.point_data, mesh.point_roles),
        (mesh.cell_data, mesh.cell_roles),
        (mesh.field_data, {}),
    ]


def _give_field(
    session: _core.Session, name: str, on: int, role: str | None, values: Array
) -> None:
    if values.dtype.kind in "UT":
        session.give_texts(encode(name), [encode(text) for text in values.ravel().tolist()])
        return
    numbers = values.view(np.uint8) if values.dtype == bool else values
    components = math.prod(values.shape[1:])
    session.give_field(
        encode(name),
        on,
        _type_of(numbers),
        components,
        encode(role) if role else None,
        len(values),
        numbers,
    )


def give(session: _core.Session, mesh: Mesh) -> list[Array]:
    """Returns arrays that must live until the run ends, as the mesh's must."""
    points, cells = len(mesh.points), count_cells(mesh)
    owned = points if mesh.owned_points is None else mesh.owned_points
    session.give_points(points, owned, mesh.point_ids, _type_of(mesh.points), mesh.points)
    index_type = _type_of(mesh.cells)
    if isinstance(mesh.cell_types, int):
        session.give_cells(cells, mesh.cell_ids, mesh.cell_types, index_type, mesh.cells)
    else:
        assert isinstance(mesh.cell_types, np.ndarray) and mesh.offsets is not None
        session.give_mixed_cells(
            cells, mesh.cell_ids, mesh.cell_types, index_type, mesh.offsets, mesh.cells
        )
    for on, (fields, roles) in enumerate(_fields_by_place(mesh)):
        for name, values in fields.items():
            _give_field(session, name, on, roles.get(name), values)
    all_marks = []
    for each in mesh.sets:
        marks = np.zeros(points if each.kind == "nodes" else cells, np.uint8)
        marks[each.members] = 1 if each.sides is None else each.sides
        word, tag_field = (encode(text) if text else None for text in (each.type, each.tag_field))
        session.give_set(
            encode(each.name), SET_KINDS.index(each.kind), each.id, word, tag_field, marks
        )
        all_marks.append(marks)
    return all_marks


def _take_cells(session: _core.Session, mesh: Mesh, index_type: Any, empty: Allocator) -> None:
    _, _, cells, corners, _, cell_type = session.sizes()
    if corners > np.iinfo(np.int32).max:
        index_type = np.int64
    flat, types = empty((corners,), index_type), None
    if cell_type in _cell_types.CORNERS:
        mesh.cells, mesh.cell_types = flat.reshape(cells, _cell_types.CORNERS[cell_type]), cell_type
    else:
        types = empty((cells,), np.uint8)
        mesh.cells, mesh.cell_types, mesh.offsets = flat, types, empty((cells + 1,), index_type)
    require(session, session.take_cells(mesh.cell_ids, types, _type_of(flat), mesh.offsets, flat))
    if cell_type and mesh.offsets is not None and cells and np.ptp(np.diff(mesh.offsets)) == 0:
        mesh.cells, mesh.cell_types, mesh.offsets = flat.reshape(cells, -1), cell_type, None


def _take_fields(session: _core.Session, mesh: Mesh, given: Mesh | None, empty: Allocator) -> None:
    points, _, cells, *_ = session.sizes()
    for at, (raw_name, on, number, components, role, rows) in enumerate(session.fields()):
        name = decode(raw_name)
        fields, roles = _fields_by_place(mesh)[on]
        if role:
            roles[name] = decode(role)
        if number == TEXT:
            fields[name] = np.array([decode(text) for text in session.take_texts(at)], str)
            continue
        count = (points, cells, rows)[on]
        values = empty((count, components) if components > 1 else (count,), NUMBER_TYPES[number])
        require(session, session.take_field(at, values))
        before = _fields_by_place(given)[on][0].get(name) if given else None
        if before is not None and math.prod(before.shape[1:]) == components:
            values = values.reshape(count, *before.shape[1:])
            values = values != 0 if before.dtype == bool and values.dtype == np.uint8 else values
        fields[name] = values


def _take_sets(session: _core.Session, mesh: Mesh) -> None:
    points, _, cells, *_ = session.sizes()
    for at, (name, kind, id, *texts) in enumerate(session.sets()):
        marks = np.empty(points if SET_KINDS[kind] == "nodes" else cells, np.uint8)
        require(session, session.take_set(at, marks))
        members = np.flatnonzero(marks)
        sides = marks[members] if SET_KINDS[kind] == "facets" else None
        word, tag_field = (decode(text) if text else None for text in texts)
        mesh.sets.append(Set(decode(name), SET_KINDS[kind], members, id, sides, word, tag_field))


def take(session: _core.Session, given: Mesh | None, with_ids: bool, empty: Allocator) -> Mesh:
    """The result, with the index type and the fields' shapes of the `given` mesh."""
    points, owned, cells, _, point_type, _ = session.sizes()
    mesh = Mesh(empty((points, 3), NUMBER_TYPES[point_type]))
    if with_ids:
        mesh.point_ids, mesh.cell_ids = np.empty(points, np.int64), np.empty(cells, np.int64)
        mesh.owned_points = owned
    require(session, session.take_points(mesh.point_ids, point_type, mesh.points))
    _take_cells(session, mesh, given.cells.dtype if given else np.int64, empty)
    _take_fields(session, mesh, given, empty)
    _take_sets(session, mesh)
    return mesh


def take_maps(session: _core.Session, given: Mesh | None) -> tuple[Map, Map]:
    points, _, cells, *_ = session.sizes()
    old_rows = (len(given.points), count_cells(given)) if given else (0, 0)
    of_points, of_cells = (
        Map(np.empty(old, np.int64), np.empty(new, np.int64))
        for old, new in zip(old_rows, (points, cells), strict=True)
    )
    require(session, session.take_maps(ON_POINTS, of_points.old_to_new, of_points.new_to_old))
    require(session, session.take_maps(ON_CELLS, of_cells.old_to_new, of_cells.new_to_old))
    return of_points, of_cells
