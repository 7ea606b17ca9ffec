"""Renders two meshes side by side, from one viewpoint.

pvpython compare.py BEFORE AFTER PICTURE.png [--edges] [--zoom X]

pvbatch serves as well. Where there is no display, put `xvfb-run -a` in front.
"""

import argparse
from pathlib import Path
from typing import Any

from paraview import simple

WIDTH, HEIGHT = 800, 600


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("before", "after", "picture"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--edges", action="store_true", help="draws the cells' edges")
    parser.add_argument("--zoom", type=float, default=1.3, help="magnifies the middle")
    options = parser.parse_args()
    for path in (options.before, options.after):
        if not path.is_file():
            parser.error(f"{path} is not a file")

    first = show(options.before, "before", options.edges)
    second = show(options.after, "after", options.edges)
    layout = simple.CreateLayout()
    layout.SplitHorizontal(0, 0.5)
    layout.AssignView(1, first)
    layout.AssignView(2, second)
    layout.SetSize(2 * WIDTH, HEIGHT)
    first.CameraPosition, first.CameraViewUp = [0.6, -1, 0.9], [0, 0, 1]
    simple.Render(second)
    simple.Render(first)
    first.ResetCamera(False)
    first.CameraViewAngle /= options.zoom
    for name in ("CameraPosition", "CameraFocalPoint", "CameraViewUp", "CameraViewAngle"):
        setattr(second, name, getattr(first, name))
    simple.SaveScreenshot(str(options.picture), layout, ImageResolution=[2 * WIDTH, HEIGHT])


if __name__ == "__main__":
    main()
