"""Runs the commands of docs/recipes.md, and draws their inputs and outputs into this folder.

xvfb-run -a -s -noreset pvpython docs/pictures/draw.py

It needs Pillow, and on the PATH meshpipe, TetGen, the example moving_front, and a `python` that has
the modules meshpipe and pyvista.
"""

import math
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from paraview import simple
from PIL import Image

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 440, 440  # Of one panel.
PALETTE_SIZE = 64  # Keeps each picture under 100 kB.
BLUE, RED, DARK = [0.55, 0.72, 0.9], [0.9, 0.3, 0.2], [0.1, 0.15, 0.3]
TOWARDS_CAMERA = (0.8, -1.3, 0.9)
POOR = 0.2  # A scaled Jacobian.


def run_recipes() -> None:
    shutil.copytree(HERE.parents[1] / "jobs", "jobs")
    page = (HERE.parent / "recipes.md").read_text().split("## Shorter recipes")[0]
    after_first_job = page.split("\n## ", 2)[2]
    commands = "".join(re.findall(r"```sh\n(.*?)```", after_first_job, re.DOTALL))
    subprocess.run(["bash", "-ec", f"python3 jobs/samples/make_inputs.py\n{commands}"], check=True)


def read(path: str, *settings: str) -> Any:
    """Reads one step of any format, through meshpipe, with the cells' scaled Jacobians."""
    copy = f"copy{len(simple.GetSources())}.hdf"
    options = [f"--set={setting}" for setting in ("stage=[{op='quality'}]", *settings)]
    subprocess.run(["meshpipe", "convert", path, copy, "--quiet", *options], check=True)
    return simple.VTKHDFReader(FileName=[copy])


def count(mesh: Any) -> str:
    mesh.UpdatePipeline()
    return f"{mesh.GetDataInformation().GetNumberOfCells():,}"


def panel(title: str) -> Any:
    view = simple.CreateRenderView(OrientationAxesVisibility=0, UseColorPaletteForBackground=0)
    view.Background, view.ViewSize = [1, 1, 1], [WIDTH, HEIGHT]
    caption = simple.Show(simple.Text(Text=title), view)
    caption.Color, caption.FontSize, caption.WindowLocation = [0, 0, 0], 17, "Upper Center"
    return view


def show(mesh: Any, view: Any, colour: list[float], style: str = "Surface With Edges") -> Any:
    display = simple.Show(mesh, view)
    display.ColorArrayName, display.Representation = [None, ""], style
    display.DiffuseColor, display.AmbientColor, display.EdgeColor = colour, colour, DARK
    display.Interpolation, display.Ambient, display.Diffuse = "Flat", 0.4, 0.7
    return display


def plain(title: str, mesh: Any, style: str = "Surface With Edges") -> Any:
    view = panel(title)
    show(mesh, view, BLUE, style)
    return view


def poor_cells(title: str, path: str) -> Any:
    mesh = read(path)
    poor = simple.Threshold(mesh, Scalars=["CELLS", "scaled_jacobian"])
    poor.LowerThreshold, poor.UpperThreshold = -2, POOR
    view = panel(f"{title}\n{count(poor)} tets below {POOR}")
    show(mesh, view, BLUE, "Wireframe").Opacity = 0.5
    show(poor, view, RED, "Surface")
    return view


def temperature(title: str, path: str, *settings: str) -> Any:
    mesh = read(path, *settings)
    view = panel(f"{title}\n{count(mesh)} cells")
    display = show(mesh, view, BLUE)
    display.ColorArrayName = ["POINTS", "temperature"]
    display.LookupTable = simple.GetColorTransferFunction("temperature")
    display.LookupTable.ColorSpace = "RGB"
    display.LookupTable.RGBPoints = [20, *BLUE, 60, 1, 0.95, 0.7, 100, *RED]
    return view


def cut_open(path: str) -> Any:
    tets = simple.LegacyVTKReader(FileNames=[path])
    half = simple.Clip(tets, Crinkleclip=1)
    half.ClipType.Origin, half.ClipType.Normal = [0, 0, 0], [0.2, -1, 0.3]
    return plain(f"TetGen's mesh, cut open\n{count(tets)} tets", half)


def save(name: str, centre: float, radius: float, *views: Any) -> None:
    """Puts the views side by side. All three coordinates of their focus are `centre`."""
    picture = Image.new("RGB", (WIDTH * len(views), HEIGHT))
    distance = 4.6 * radius / math.hypot(*TOWARDS_CAMERA)
    for place, view in enumerate(views):
        simple.Render(view)  # A view's first picture resets its camera.
        view.CameraFocalPoint = [centre, centre, centre + 0.1 * radius]
        view.CameraPosition = [centre + distance * x for x in TOWARDS_CAMERA]
        view.CameraViewUp = [0, 0, 1]
        simple.SaveScreenshot("panel.png", view, ImageResolution=[WIDTH, HEIGHT])
        picture.paste(Image.open("panel.png"), (place * WIDTH, 0))
    picture.quantize(PALETTE_SIZE, Image.Quantize.MAXCOVERAGE).save(HERE / name, optimize=True)


def draw() -> None:
    save(
        "mend.png",
        0,
        1.15,
        poor_cells("the input", "ball.xdmf"),
        poor_cells("after optimize", "mended.xdmf"),
        poor_cells("after adapt", "adapted.xdmf"),
    )
    solution = temperature("the solver's mesh", "heat.xdmf")
    save("solution.png", 0.5, 0.85, solution, temperature("adapted", "front.xdmf"))
    scan, closed = read("scan.stl"), read("closed.stl")
    rough = plain(f"the scan\n{count(scan)} triangles", scan, "Surface")
    rims = simple.FeatureEdges(simple.ExtractSurface(scan), FeatureEdges=0)
    show(rims, rough, RED, "Wireframe").LineWidth = 3
    mended = plain(f"closed and thinned\n{count(closed)} triangles", closed)
    save("scan.png", 0, 1.35, rough, mended, cut_open("closed.1.vtk"))
    save(
        "series.png",
        0.5,
        0.85,
        temperature("the input, last step", "heat.xdmf"),
        temperature("the output, first step", "film.xdmf", "input.step=0"),
        temperature("the output, last step", "film.xdmf"),
    )
    old = temperature("the old tets", "heat.xdmf")
    save("restart.png", 0.5, 0.85, old, temperature("the new hexes", "restart.xdmf"))


def draw_library_recipes() -> None:
    script = "moving_front 20 2000 front.hdf; python jobs/python/ball.py"
    subprocess.run(["bash", "-ec", script], check=True)
    rough, ball = read("rough.vtp"), read("ball.vtp")
    before = plain(f"the contour\n{count(rough)} triangles", rough, "Surface")
    save("python.png", 0, 18, before, plain(f"the result\n{count(ball)} triangles", ball))
    front = read("front.hdf")
    view = plain(f"the last step: {count(front)} triangles", front)
    simple.Render(view)
    view.CameraFocalPoint, view.CameraPosition = [0.5, 0.54, 0], [0.5, 0.54, 2.2]
    simple.SaveScreenshot("panel.png", view, ImageResolution=[WIDTH, HEIGHT])
    Image.open("panel.png").quantize(PALETTE_SIZE).save(HERE / "solver.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        run_recipes()
        draw()
        draw_library_recipes()
