"""A ParaView plugin: the filter "meshpipe" runs stages on the pipeline's data.

Load this file in Tools > Manage Plugins. docs/python.md says how ParaView finds the module meshpipe.
"""

import warnings
from collections.abc import Callable
from typing import Any, cast

import meshpipe
from paraview.util.vtkAlgorithm import VTKPythonAlgorithmBase, smdomain, smproperty, smproxy
from vtkmodules.vtkCommonCore import vtkOutputWindow
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkFiltersCore import vtkAppendFilter
from vtkmodules.vtkFiltersParallelDIY2 import vtkGhostCellsGenerator
from vtkmodules.vtkParallelCore import vtkMultiProcessController

GHOST_LEVELS = vtkStreamingDemandDrivenPipeline.UPDATE_NUMBER_OF_GHOST_LEVELS()
CHOICES = {
    "SmoothingMethod": ["sinc", "taubin", "laplace"],
    "Backend": ["auto", "cuda", "cpu"],
}


Setter = Callable[[Any, Any], None]
Decorator = Callable[[Setter], Setter]


def declared(vector: Any, name: str, default: Any, text: str, domain: str = "") -> Decorator:
    """Makes a method the setter of a property."""
    described = smdomain.xml(f"{domain}<Documentation>{text}</Documentation>")
    return lambda method: cast(Setter, vector(name=name, default_values=default)(described(method)))


def path(name: str, text: str) -> Decorator:
    return declared(smproperty.stringvector, name, "", text, '<FileListDomain name="files"/>')


def flag(name: str, text: str) -> Decorator:
    return declared(smproperty.intvector, name, 0, text, '<BooleanDomain name="bool"/>')


def number(name: str, default: float, text: str) -> Decorator:
    vector = smproperty.intvector if isinstance(default, int) else smproperty.doublevector
    return declared(vector, name, default, text)


def choice(name: str, text: str) -> Decorator:
    entries = "".join(
        f'<Entry value="{at}" text="{word}"/>' for at, word in enumerate(CHOICES[name])
    )
    domain = f'<EnumerationDomain name="enum">{entries}</EnumerationDomain>'
    return declared(smproperty.intvector, name, 0, text, domain)


def find_communicator() -> Any:
    """That of a parallel server's ranks, or None."""
    controller = vtkMultiProcessController.GetGlobalController()
    if controller is None or controller.GetNumberOfProcesses() == 1:
        return None
    import mpi4py.MPI  # noqa: F401 (VTK needs it loaded.)
    from vtkmodules.vtkParallelMPI4Py import vtkMPI4PyCommunicator

    return vtkMPI4PyCommunicator.ConvertToPython(controller.GetCommunicator())


def with_ghost_cells(grid: Any, levels: int) -> Any:
    """Later filters ask for them, so as not to take the ranks' borders for the mesh's."""
    if not levels or find_communicator() is None:
        return grid
    generator = vtkGhostCellsGenerator()
    generator.SetInputData(grid)
    generator.BuildIfRequiredOff()
    generator.SetNumberOfGhostLayers(levels)
    generator.Update()
    return generator.GetOutput()


@smproxy.filter(name="Meshpipe", label="meshpipe")
@smproperty.input(name="Input")
@smdomain.datatype(dataTypes=["vtkDataSet"], composite_data_supported=False)
class Meshpipe(VTKPythonAlgorithmBase):  # type: ignore[misc]
    """Runs the stages of a job file, and then those that the other properties switch on."""

    def __init__(self) -> None:
        super().__init__(inputType="vtkDataObject", outputType="vtkUnstructuredGrid")
        self.values: dict[str, Any] = {}

    def store(self, name: str, value: Any) -> None:
        self.values[name] = value
        self.Modified()

    @path("JobFile", "A job whose stages run first. Its input file and its output are left aside.")
    def SetJobFile(self, value: str) -> None:
        self.store("job", value)

    @flag("Weld", "Merges the vertices that are no further apart than the tolerance.")
    def SetWeld(self, value: int) -> None:
        self.store("weld", value)

    @number("WeldTolerance", 0.0, "A distance.")
    def SetWeldTolerance(self, value: float) -> None:
        self.store("tolerance", value)

    @flag("FillHoles", "Closes a surface's holes.")
    def SetFillHoles(self, value: int) -> None:
        self.store("fill_holes", value)

    @number("SmoothingIterations", 0, "With 0, nothing is smoothed.")
    def SetSmoothingIterations(self, value: int) -> None:
        self.store("iterations", value)

    @choice("SmoothingMethod", "laplace shrinks a surface, and the others hardly do.")
    def SetSmoothingMethod(self, value: int) -> None:
        self.store("method", CHOICES["SmoothingMethod"][value])

    @flag("KeepVolume", "Smoothing keeps the volume of each closed part.")
    def SetKeepVolume(self, value: int) -> None:
        self.store("keep_volume", bool(value))

    @number("KeepFraction", 1.0, "Decimates a surface to this share of its triangles.")
    def SetKeepFraction(self, value: float) -> None:
        self.store("keep", value)

    @number("AdaptSize", 0.0, "Remeshes triangles or tets to this edge length, unless it is 0.")
    def SetAdaptSize(self, value: float) -> None:
        self.store("size", value)

    @number("FeatureAngle", 0.0, "Sharper creases stay, in degrees. 0 takes each stage's default.")
    def SetFeatureAngle(self, value: float) -> None:
        self.store("feature_angle", value or None)

    @flag("AvoidIntersections", "Makes no faces cross that did not.")
    def SetAvoidIntersections(self, value: int) -> None:
        self.store("avoid_intersections", bool(value))

    @flag("Quality", "Adds the cell field scaled_jacobian.")
    def SetQuality(self, value: int) -> None:
        self.store("quality", value)

    @choice("Backend", "auto takes GPUs if every rank has one.")
    def SetBackend(self, value: int) -> None:
        self.store("backend", CHOICES["Backend"][value] if value else None)

    def list_stages(self) -> list[dict[str, Any]]:
        value = self.values.get
        shared = ["feature_angle", "avoid_intersections"]
        stages = [
            ("weld", value("weld"), ["tolerance"]),
            ("fill_holes", value("fill_holes"), []),
            ("smooth", value("iterations"), ["iterations", "method", "keep_volume", *shared]),
            ("decimate", value("keep", 1) != 1, ["keep", *shared]),
            ("adapt", value("size"), ["size", *shared]),
            ("quality", value("quality"), []),
        ]
        return [
            {"op": op} | {key: value(key) for key in keys} for op, is_on, keys in stages if is_on
        ]

    def run_stages(self, data: Any) -> Any:
        comm = find_communicator()
        for stages in filter(None, (self.values.get("job"), self.list_stages())):
            try:
                data = meshpipe.run(
                    data, stages, comm=comm, backend=self.values.get("backend")
                ).mesh
            except meshpipe.LimitMissed as missed:  # The user will want to see where.
                warnings.warn(str(missed), meshpipe.MeshWarning, stacklevel=1)
                data = missed.result.mesh
        return data

    def RequestUpdateExtent(self, request: Any, inputs: Any, outputs: Any) -> int:
        inputs[0].GetInformationObject(0).Set(GHOST_LEVELS, 0)  # They would only be dropped.
        return 1

    def RequestData(self, request: Any, inputs: Any, outputs: Any) -> int:
        window, output = vtkOutputWindow.GetInstance(), vtkDataObject.GetData(outputs)
        output.Initialize()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", meshpipe.MeshWarning)
            try:
                data = self.run_stages(vtkDataObject.GetData(inputs[0]))
            except meshpipe.Error as error:
                window.DisplayErrorText(f"meshpipe: {error}\n")
                return 0
        for warning in caught:
            window.DisplayWarningText(f"meshpipe: {warning.message}\n")
        as_grid = vtkAppendFilter()
        as_grid.SetInputData(data)
        as_grid.Update()
        levels = outputs.GetInformationObject(0).Get(GHOST_LEVELS)
        output.ShallowCopy(with_ghost_cells(as_grid.GetOutput(), levels))
        output.GetFieldData().ShallowCopy(data.GetFieldData())
        return 1
