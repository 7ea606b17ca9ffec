"""aspect_ratio against VTK; non_orthogonality and skewness against OpenFOAM's checkMesh."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from meshes import HEX, PYRAMID, QUAD, TET, TRIANGLE, WEDGE, grid, measured
from solids import coarse_block, noise_for
from surfaces import apply
from tools import report, run_job, vtk_read
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersVerdict import vtkMeshQuality

MEASURE = "{op = 'quality', measures = ['aspect_ratio', 'non_orthogonality', 'skewness']}"


@pytest.mark.parametrize("kind", [TRIANGLE, QUAD, TET, HEX, WEDGE, PYRAMID])
def test_the_aspect_ratio_is_vtks(kind):
    mesh = coarse_block(kind)
    mesh.points += noise_for(mesh.points, 0.015)
    ratios = mesh.through(MEASURE).on_cells["aspect_ratio"]
    assert measured()["aspect_ratio"] == pytest.approx(
        {"least": ratios.min(), "mean": ratios.mean(), "most": ratios.max()}
    )
    judge = vtkMeshQuality()
    for name in ("Triangle", "Quad", "Tet"):
        getattr(judge, f"Set{name}QualityMeasureToAspectRatio")()
    judge.SetHexQualityMeasureToMaxEdgeRatio()
    judge.SetWedgeQualityMeasureToEdgeRatio()
    expected = vtk_to_numpy(apply(judge, vtk_read("in.hdf")).GetCellData().GetArray("Quality"))
    if kind == PYRAMID:
        corners = mesh.points[mesh.of(PYRAMID)]
        edges = np.linalg.norm(
            corners[:, [0, 1, 2, 3] * 2] - corners[:, [1, 2, 3, 0, 4, 4, 4, 4]], axis=2
        )
        expected = edges.max(1) / edges.min(1)
    assert ratios == pytest.approx(expected)


def test_a_sheared_grid_has_its_angle():
    mesh = grid(5, QUAD)
    mesh.points[:, 0] += np.tan(np.radians(25)) * mesh.points[:, 1]
    result = mesh.through(MEASURE)
    assert result.on_cells["non_orthogonality"] == pytest.approx(25)
    assert result.on_cells["skewness"][5] == pytest.approx(0, abs=1e-12)


FOAM_SETTINGS = {
    "controlDict": "deltaT 1; writeControl timeStep; writeInterval 1; writePrecision 10;",
    "fvSchemes": " ".join(
        f"{name}Schemes {{}}"
        for name in ("ddt", "grad", "div", "laplacian", "interpolation", "snGrad")
    ),
    "fvSolution": "",
}


@pytest.mark.parametrize("kind", [TET, HEX, WEDGE, PYRAMID])
def test_checkmesh_agrees(kind):
    if not shutil.which("checkMesh"):
        pytest.skip("OpenFOAM is not installed")
    mesh = coarse_block(kind)
    mesh.points += noise_for(mesh.points, 0.015)
    run_job(mesh.store(), "out.msh", MEASURE, output_version="2.2", output_ascii="true")
    Path("system").mkdir()
    for name, text in FOAM_SETTINGS.items():
        header = f"FoamFile {{ version 2.0; format ascii; class dictionary; object {name}; }}"
        Path("system", name).write_text(f"{header}\n{text}\n")
    environment = {"WM_PROJECT_DIR": "/usr/share/openfoam", **os.environ}
    command = "gmshToFoam out.msh && checkMesh"
    log = subprocess.check_output(command, shell=True, text=True, env=environment, timeout=120)
    ours = report("out.msh")["stages"][0]
    for name, words in (
        ("non_orthogonality", "non-orthogonality Max:"),
        ("skewness", "Max skewness ="),
    ):
        assert ours[name]["most"] == pytest.approx(
            float(re.search(words + r" ([\d.]+)", log)[1]), 1e-5
        )
