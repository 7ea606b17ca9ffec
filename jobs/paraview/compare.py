"""Renders two meshes side by side, from one viewpoint.

pvpython compare.py BEFORE AFTER PICTURE.png [--edges] [--zoom X]

pvbatch serves as well. Where there is no display, put `xvfb-run -a -s -noreset` in front. With
meshpipe on the PATH, it takes any mesh that meshpipe reads without further keys.
"""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from paraview import simple

WIDTH, HEIGHT = 800, 600


def converted(path: Path, target: Path) -> Path:
    """ParaView 5.11 opens no PolyData, and would count ghost cells."""
    if not shutil.which("meshpipe"):
        return path.resolve()
    job = target.with_suffix(".toml")
    job.write_text("input.fields = []\nrun.backend = 'cpu'\n")
    paths = [f"--set=input.path={path}", f"--set=output.path={target}"]
    if status := subprocess.run(["meshpipe", job, "--quiet", *paths], check=False).returncode:
        sys.exit(status)
    return target


def open_mesh(path: Path) -> Any:
    if path.suffix in (".xdmf", ".xmf"):
        return simple.Xdmf3ReaderS(FileName=[str(path)])
    return simple.VTKHDFReader(FileName=[str(path)])


def show(path: Path, title: str, with_edges: bool) -> Any:
    view = simple.CreateRenderView(OrientationAxesVisibility=0, UseColorPaletteForBackground=0)
    view.Background = [1, 1, 1]
    mesh = open_mesh(path)
    display = simple.Show(mesh, view)
    display.ColorArrayName = [None, ""]
    display.DiffuseColor, display.EdgeColor = [0.55, 0.72, 0.9], [0.1, 0.2, 0.35]
    display.Interpolation = "Flat"
    display.Representation = "Surface With Edges" if with_edges else "Surface"
    label = simple.Text(Text=f"{title}: {mesh.GetDataInformation().GetNumberOfCells():,} cells")
    caption = simple.Show(label, view)
    caption.Color, caption.FontSize = [0, 0, 0], 22
    return view


def save(views: tuple[Any, Any], zoom: float, picture: Path) -> None:
    first, second = views
    layout = simple.CreateLayout()
    layout.SplitHorizontal(0, 0.5)
    layout.AssignView(1, first)
    layout.AssignView(2, second)
    layout.SetSize(2 * WIDTH, HEIGHT)
    bounds = first.Representations[0].Input.GetDataInformation().GetBounds()
    middle = [(bounds[2 * axis] + bounds[2 * axis + 1]) / 2 for axis in range(3)]
    size = math.dist(bounds[0::2], bounds[1::2])
    for view in views:
        simple.Render(view)  # A view's first picture resets its camera.
        view.CameraFocalPoint, view.CameraViewUp = middle, [0, 0, 1]
        view.CameraPosition = [m + size * d for m, d in zip(middle, (0.8, -1.3, 1.2), strict=True)]
        view.CameraViewAngle = 30 / zoom
    simple.SaveScreenshot(str(picture), layout, ImageResolution=[2 * WIDTH, HEIGHT])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("before", "after", "picture"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--edges", action="store_true", help="draws the cells' edges")
    parser.add_argument("--zoom", type=float, default=1.0, help="magnifies the middle")
    options = parser.parse_args()
    for path in (options.before, options.after):
        if not path.is_file():
            parser.error(f"{path} is not a file")

    with tempfile.TemporaryDirectory() as folder:
        before, after = (
            converted(path, Path(folder, name))
            for path, name in ((options.before, "before.hdf"), (options.after, "after.hdf"))
        )
        views = show(before, "before", options.edges), show(after, "after", options.edges)
        save(views, options.zoom, options.picture)


if __name__ == "__main__":
    main()
