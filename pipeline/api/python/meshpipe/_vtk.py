"""VTK's data sets, and so PyVista's."""

import sys
from typing import Any, NamedTuple

import numpy as np
from vtkmodules.util.numpy_support import get_vtk_array_type, numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import (
    VTK_BIT,
    vtkDataArray,
    vtkPoints,
    vtkStringArray,
    vtkTypeInt32Array,
    vtkTypeInt64Array,
    vtkUnsignedCharArray,
)
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData, vtkUnstructuredGrid

from . import _cell_types
from ._adapter import Adapter, select_cells, sort_map
from ._errors import Error
from ._mesh import Array, Map, Mesh

# A field has one role in meshpipe, so those that say most come first.
ROLES = ("GlobalIds", "PedigreeIds", "Normals", "Tangents", "TCoords", "HigherOrderDegrees",
         "RationalWeights", "ProcessIds", "Tensors", "Vectors", "Scalars")  # fmt: skip
POLYDATA_KINDS = {
    "Verts": _cell_types.ANY_VERTICES,
    "Lines": _cell_types.ANY_LINE,
    "Polys": _cell_types.ANY_POLYGON,
    "Strips": 6,
}
LAST_POLYDATA_TYPE = _cell_types.NUMBERS["quad"]


def _numbers(array: Any) -> Array:
    if array.GetDataType() == VTK_BIT:
        bits, array = array, vtkUnsignedCharArray()
        array.DeepCopy(bits)
    values: Array = vtk_to_numpy(array)
    return values


def _active_names(attributes: Any) -> dict[str, str]:
    """For each role that an array has, its name. Older versions of VTK lack some roles."""
    arrays = {role: getattr(attributes, f"Get{role}", lambda: None)() for role in ROLES}
    return {role: array.GetName() for role, array in arrays.items() if array is not None}


def _corners_and_offsets(cells: Any) -> tuple[Array, Array]:
    return _numbers(cells.GetConnectivityArray()), _numbers(cells.GetOffsetsArray())


def _read_polydata_cells(data: Any, mesh: Mesh) -> None:
    kinds = [(getattr(data, f"Get{name}")(), kind) for name, kind in POLYDATA_KINDS.items()]
    kinds = [(cells, kind) for cells, kind in kinds if cells.GetNumberOfCells()]
    if len(kinds) == 1:
        cells, mesh.cell_types = kinds[0]
        mesh.cells, mesh.offsets = _corners_and_offsets(cells)
    elif kinds:
        corners, offsets = zip(*(_corners_and_offsets(cells) for cells, _ in kinds), strict=True)
        lengths = [np.diff(each) for each in offsets]
        mesh.cells, mesh.offsets = (
            np.concatenate(corners),
            np.cumsum(np.concatenate([[0], *lengths])),
        )
        mesh.cell_types = np.repeat([kind for _, kind in kinds], [len(each) for each in lengths])


def _cell_types_of(grid: Any) -> Any:
    try:
        return grid.GetCellTypes()
    except TypeError:  # Before VTK 9.6, that method had another meaning.
        return grid.GetCellTypesArray()


def _as_grid(data: Any) -> Any:
    from vtkmodules.vtkFiltersCore import vtkAppendFilter

    converter = vtkAppendFilter()
    converter.SetInputData(data)
    converter.Update()
    grid = converter.GetOutput()
    grid.GetFieldData().ShallowCopy(data.GetFieldData())
    return grid


class ArrayForm(NamedTuple):
    """What NumPy does not know of an array. VTK has several types for one of NumPy's."""

    vtk_type: int
    dtype: Any
    component_names: list[str | None]


class VtkAdapter(Adapter):
    """The result's arrays are VTK's own from the start, so that none is copied again."""

    def __init__(self) -> None:
        super().__init__()
        self._owners: dict[int, Any] = {}  # VTK's arrays, by the address of their values.
        self._is_polydata = False
        self._pyvista_notes: Any = (
            None  # An empty mesh that knows which arrays are boolean or complex.
        )
        self._active_names: dict[str, dict[str, str]] = {}  # By group, and then by role.
        self._forms: dict[tuple[str, str], ArrayForm] = {}  # By group and name.

    def _read_fields(self, data: Any, group_name: str) -> dict[str, Array]:
        group, takes_texts = getattr(data, f"Get{group_name}")(), group_name == "FieldData"
        fields: dict[str, Array] = {}
        for array in map(group.GetAbstractArray, range(group.GetNumberOfArrays())):
            name = array.GetName() or "unnamed"
            while name in fields:
                name += "_"
            if isinstance(array, vtkDataArray):
                fields[name] = _numbers(array)
                components = [*map(array.GetComponentName, range(array.GetNumberOfComponents()))]
                self._forms[group_name, name] = ArrayForm(
                    array.GetDataType(), fields[name].dtype, components
                )
            elif takes_texts and isinstance(array, vtkStringArray):
                fields[name] = np.array(
                    [*map(array.GetValue, range(array.GetNumberOfValues()))], str
                )
            else:
                self.warnings.append(f"the field {name} is left out: a field must hold numbers")
        return fields

    def to_arrays(self, given: Any) -> Mesh:
        data = given
        if not data.IsA("vtkDataSet"):
            raise Error(
                f"a {data.GetClassName()} is not one data set; merge its blocks first, with "
                "combine() in PyVista or Merge Blocks in ParaView"
            )
        self._is_polydata = isinstance(data, vtkPolyData)
        pyvista = sys.modules.get("pyvista")
        if pyvista and isinstance(data, pyvista.DataSet):
            self._pyvista_notes = pyvista.PolyData()
            self._pyvista_notes.copy_meta_from(data, deep=True)
        if not isinstance(data, vtkPolyData | vtkUnstructuredGrid):
            data = _as_grid(data)
        mesh = Mesh(
            _numbers(data.GetPoints().GetData()) if data.GetNumberOfPoints() else np.empty((0, 3))
        )
        if isinstance(data, vtkPolyData):
            _read_polydata_cells(data, mesh)
        elif data.GetNumberOfCells():
            mesh.cells, mesh.offsets = _corners_and_offsets(data.GetCells())
            mesh.cell_types = _numbers(_cell_types_of(data))
        mesh.point_data = self._read_fields(data, "PointData")
        mesh.cell_data = self._read_fields(data, "CellData")
        mesh.field_data = self._read_fields(data, "FieldData")
        for group_name, fields, roles in (
            ("PointData", mesh.point_data, mesh.point_roles),
            ("CellData", mesh.cell_data, mesh.cell_roles),
        ):
            self._active_names[group_name] = _active_names(getattr(data, f"Get{group_name}")())
            for role, name in self._active_names[group_name].items():
                if (name or "unnamed") in fields:
                    roles.setdefault(name or "unnamed", role)
        return mesh

    def empty(self, shape: tuple[int, ...], dtype: Any) -> Array:
        dtype = np.dtype(dtype)
        # A vtkCellArray takes only these two without a copy.
        of_cells = {np.dtype("i4"): vtkTypeInt32Array, np.dtype("i8"): vtkTypeInt64Array}
        array = (
            of_cells[dtype]()
            if dtype in of_cells
            else vtkDataArray.CreateDataArray(get_vtk_array_type(dtype))
        )
        array.SetNumberOfComponents(shape[1] if shape[1:] else 1)
        array.SetNumberOfTuples(shape[0])
        if not shape[0]:
            return np.empty(shape, dtype)
        values: Array = _numbers(array).view(dtype).reshape(shape)
        self._owners[values.ctypes.data] = array
        return values

    def _array(self, values: Array, name: str | None = None) -> Any:
        if values.dtype.kind == "U":
            array = vtkStringArray()
            for text in values.tolist():
                array.InsertNextValue(text)
        else:
            array = self._owners.get(values.ctypes.data) if values.size else None
            if array is None:
                array = numpy_to_vtk(values, deep=True)
        array.SetName(name)
        return array

    def _cell_array(self, corners: Array, offsets: Array | None) -> Any:
        cells = vtkCellArray()
        if corners.size and offsets is None:
            cells.SetData(corners.shape[1], self._array(corners))
        elif corners.size and offsets is not None:
            cells.SetData(
                self._array(offsets.astype(corners.dtype, copy=False)), self._array(corners)
            )
        return cells

    def _make_grid(self, result: Mesh) -> Any:
        grid, cells = vtkUnstructuredGrid(), self._cell_array(result.cells, result.offsets)
        types = result.cell_types
        grid.SetCells(self._array(types) if isinstance(types, np.ndarray) else types, cells)
        return grid

    def _make_polydata(self, result: Mesh, cell_map: Map | None) -> Any:
        """PolyData lists its vertices first, then its lines, then its polygons."""
        assert not isinstance(result.cell_types, str | None)
        data = vtkPolyData()
        setters = (data.SetVerts, data.SetLines, data.SetPolys)
        kinds = np.digitize(result.cell_types, [3, 5])
        if kinds.size and kinds.min() == kinds.max():
            setters[kinds.max()](self._cell_array(result.cells, result.offsets))
            return data
        for kind, set_cells in enumerate(setters):
            set_cells(self._cell_array(*select_cells(result, np.flatnonzero(kinds == kind))))
        order = np.argsort(kinds, kind="stable")
        result.cell_data = {name: values[order] for name, values in result.cell_data.items()}
        if cell_map:
            sort_map(cell_map, order, result.cell_ids is None)
        return data

    def _field(self, values: Array, name: str, form: ArrayForm | None) -> Any:
        array = self._array(values, name)
        if form is None or (form.dtype, len(form.component_names)) != (
            values.dtype,
            array.GetNumberOfComponents(),
        ):
            return array
        if form.vtk_type not in (array.GetDataType(), VTK_BIT):  # Filters need ids as vtkIdType.
            twin, array = array, vtkDataArray.CreateDataArray(form.vtk_type)
            array.DeepCopy(twin)
            array.SetName(name)
        for at, component in enumerate(form.component_names):
            if component is not None:
                array.SetComponentName(at, component)
        return array

    def _write_fields(
        self, data: Any, group_name: str, fields: dict[str, Array], roles: dict[str, str]
    ) -> None:
        group = getattr(data, f"Get{group_name}")()
        for name, values in fields.items():
            group.AddArray(self._field(values, name, self._forms.get((group_name, name))))
        # An array may have had several roles. It keeps them unless it has lost its first.
        active = {
            role: name
            for role, name in self._active_names.get(group_name, {}).items()
            if name in roles
        }
        for role, name in (active | {role: name for name, role in roles.items()}).items():
            if role in ROLES:
                getattr(group, f"SetActive{role}")(name)

    def from_arrays(self, result: Mesh, cell_map: Map | None) -> Any:
        assert not isinstance(result.cell_types, str | None)
        is_polydata = (
            self._is_polydata and np.max(result.cell_types, initial=0) <= LAST_POLYDATA_TYPE
        )
        data = self._make_polydata(result, cell_map) if is_polydata else self._make_grid(result)
        points = vtkPoints()
        points.SetData(self._array(result.points, "Points"))
        data.SetPoints(points)
        self._write_fields(data, "PointData", result.point_data, result.point_roles)
        self._write_fields(data, "CellData", result.cell_data, result.cell_roles)
        self._write_fields(data, "FieldData", result.field_data, {})
        if self._pyvista_notes is None:
            return data
        wrapped = sys.modules["pyvista"].wrap(data)
        wrapped.copy_meta_from(self._pyvista_notes, deep=True)
        return wrapped
