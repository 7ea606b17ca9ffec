"""What a new user meets: the manual's commands, init, the page and the installation."""

import html.parser
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import models
import numpy as np
import pytest
import xdmf_text
from meshes import generated
from samples import sphere
from tools import load, meshpipe, run_job, vtk_write

ROOT = Path(__file__).parents[2]


def shell(script, **environment):
    environment = {**os.environ, "OMPI_MCA_rmaps_base_oversubscribe": "1", **environment}
    result = subprocess.run(
        ["bash", "-ec", script],
        capture_output=True,
        text=True,
        timeout=600,
        env=environment,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_reference_is_current():
    assert meshpipe("help", "reference").stdout == (ROOT / "docs/reference.md").read_text()


def test_the_walk_through_runs_every_example():
    if not (shutil.which("pvpython") and shutil.which("xvfb-run")):
        pytest.skip("ParaView or Xvfb is not installed")
    text = (ROOT / "docs/examples.md").read_text()
    assert all(job.name in text for job in (ROOT / "jobs").glob("*.toml"))
    shutil.copytree(ROOT / "jobs", "jobs")
    path = f"{Path(shutil.which('meshpipe')).parent}:/usr/bin:/bin"
    shell("".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)), PATH=path)
    assert Path("torus.png").stat().st_size > 50000


def steel_sector():
    """Has the sets and the periodic sides that docs/model.md names."""
    straight, hexes = models.lattice(3, 4)
    radii, angles = 1 + straight[:, 0], straight[:, 1] * np.pi / 6
    points = np.c_[radii * np.cos(angles), radii * np.sin(angles), 2 * straight[:, 2]]
    tets = models.simplices(hexes)
    steel = models.listed("steel", "Cell", np.flatnonzero(straight[tets, 0].mean(1) < 0.5))
    inner = models.sides_at(straight, tets, 0, 0)
    tags = models.field("walls", np.full(len(inner), 7))
    return xdmf_text.document(
        models.grid("mesh", points, tets, steel), models.grid("walls", points, inner, tags)
    )


def test_the_manuals_jobs_are_valid_and_its_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
        for job in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL):
            Path("job.toml").write_text(job)
            source = steel_sector() if page.name == "model.md" else generated("torus", 900).store()
            meshpipe("job.toml", f"--set=input.path={source}", "--set=output.path=o.hdf")


@pytest.mark.parametrize(
    ("shape", "options", "ops"),
    [
        ("torus", ["--soup"], ["weld", "smooth", "validate", "distance"]),
        ("hexes", [], ["orient", "optimize", "quality"]),
    ],
)
def test_init_suits_the_mesh_whatever_its_names(shape, options, ops):
    mesh = generated(shape, 500, *options)
    mesh.on_cells['a"\n[[stage]]'] = np.zeros(len(mesh.cells), "i4")
    job = meshpipe("init", mesh.store('m "1\\.hdf')).stdout
    Path("elsewhere").mkdir()
    Path("elsewhere/job.toml").write_text(re.sub(r"^# (regions)", r"\1", job, flags=re.MULTILINE))
    meshpipe("elsewhere/job.toml", ranks=2)
    report = json.loads(Path('elsewhere/m "1\\_out.hdf.json').read_text())
    assert [stage["op"] for stage in report["stages"]] == ops


def test_init_proposes_adapt_only_for_poor_tets():
    assert '"adapt"' not in meshpipe("init", generated("tets", 500, "--noise", 0).store()).stdout
    Path("job.toml").write_text(
        meshpipe("init", generated("tets", 500, "--noise", 0.4).store()).stdout
    )
    meshpipe("job.toml")
    *_, adapted, judged = json.loads(Path("in_out.hdf.json").read_text())["stages"]
    assert adapted["op"] == "adapt" and judged["least"] > 0.35


def test_init_keeps_materials_and_creases_but_not_noise():
    box = generated("tets", 500)
    box.on_cells["id"] = np.arange(len(box.cells))
    box.on_cells["material"] = np.arange(len(box.cells)) // 1000
    assert '\nregions = "material"' in meshpipe("init", box.store()).stdout
    assert '\nop = "smooth"' not in meshpipe("init", box.through("{op = 'surface'}").store()).stdout
    noisy = generated("torus", 2000, "--noise", 0.4)
    assert "\n# feature_angle" in meshpipe("init", noisy.store()).stdout


def test_compare_takes_polydata_and_xdmf():
    if not (shutil.which("pvpython") and shutil.which("xvfb-run")):
        pytest.skip("ParaView or Xvfb is not installed")
    vtk_write(sphere(), "ball.vtkhdf")
    run_job("ball.vtkhdf", "ball.xdmf")
    command = f"xvfb-run -a -s -noreset pvpython {ROOT}/jobs/paraview/compare.py"
    with_meshpipe = f"{Path(shutil.which('meshpipe')).parent}:/usr/bin:/bin"
    shell(f"{command} ball.vtkhdf ball.xdmf a.png", PATH=with_meshpipe)
    shell(f"{command} ball.xdmf ball.xdmf b.png", PATH="/usr/bin:/bin")
    assert Path("a.png").read_bytes() == Path("b.png").read_bytes()


def test_init_takes_the_keys_of_a_plain_file():
    with h5py.File("plain.h5", "w") as file:
        file["x"], file["t"], file["m"] = np.eye(4)[:, :3], [[1, 3, 2, 4]], [7]
    keys = [
        "points=/x",
        "cells=/t",
        "cell_type=tet",
        "index_base=1",
        "cell_fields.m=/m",
        "fields=m",
    ]
    Path("job.toml").write_text(
        meshpipe("init", "plain.h5", *[f"--set=input.{k}" for k in keys]).stdout
    )
    meshpipe("job.toml")
    assert load("plain_out.hdf")[3]["m"] == [7]


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        assert not {"src", "href"} & dict(attrs).keys()

    def handle_data(self, data):
        self.text += data


def test_the_page_shows_the_run_keeps_text_as_text_and_changes_no_bit():
    mesh, name = generated("tets", 500, "--noise", 0.4), "<script>alert('x')<b>&amp;"
    mesh.on_points[name] = mesh.points
    stages = "{op = 'smooth', iterations = 70}, {op = 'optimize'}, {op = 'surface'}, "
    stages += "{op = 'write', path = 'w.hdf', page = 'w.html'}, {op = 'decimate', keep = 0.5}"
    run_job(mesh.store("<i>.hdf"), "plain.hdf", stages)
    run_job("<i>.hdf", stages=stages, output_page="run.html")
    assert Path("plain.hdf").read_bytes() == Path("out.hdf").read_bytes()
    page = Page("run.html")
    assert not {"script", "b", "i"} & set(page.tags)
    assert all(text in page.text for text in (name, "<i>.hdf", "iterations = 70", "before: least"))
    assert (page.tags.count("polyline"), page.tags.count("figure")) == (3, 3 + 2 + 2)
    assert name in Page("w.html").text
    report = json.loads(Path("out.hdf.json").read_text())
    assert sum(report["output"]["cells_by_rank"]) == len(load()[1])
    moves = [move for _, move in report["stages"][0]["convergence"]["values"]]
    assert moves[0] > 100 * moves[-1] > 0


def test_the_package_runs_the_sample_job_elsewhere():
    build = Path(shutil.which("meshpipe")).parent
    if not (build / "CPackConfig.cmake").exists() or not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs a build folder, and Debian's packaging tools")
    shell(f"cpack --config '{build}/CPackConfig.cmake' -B . && dpkg-deb -x meshpipe_*.deb root")
    depends = shell("dpkg-deb -f meshpipe_*.deb Depends")
    for name in ("openmpi-bin", "libhdf5-openmpi", "libjansson", "libnetcdf", "libcgns"):
        assert name in depends
    for path in (
        "man/man1/meshpipe.1",
        "doc/meshpipe/docs/jobs.md",
        "meshpipe/jobs/slurm/meshpipe.sbatch",
        "meshpipe/jobs/paraview/compare.py",
    ):
        assert Path("root/usr/share", path).exists()
    script = """cp root/usr/share/meshpipe/jobs/sample.toml .
        meshpipe generate torus sample.hdf --vertices 999 --soup; mpirun -np 4 meshpipe sample.toml
        . root/usr/share/bash-completion/completions/meshpipe
        COMP_WORDS=(meshpipe help smooth_); COMP_CWORD=2; _meshpipe meshpipe; echo "${COMPREPLY[@]}"
    """
    assert shell(script, PATH=f"{Path.cwd()}/root/usr/bin:/usr/bin:/bin").endswith(
        "\nsmooth_field\n"
    )
