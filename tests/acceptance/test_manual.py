"""What a new user meets: the manual's commands, init, the page and the installation."""

import html.parser
import json
import re
import shutil
from pathlib import Path

import h5py
import models
import numpy as np
import pytest
import xdmf_text
from meshes import generated, volumes_of
from samples import sphere
from tools import ROOT, blocks, load, meshpipe, report, run_job, shell, vtk_write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RECIPES = ROOT / "docs/recipes.md"


def test_the_reference_is_current():
    assert meshpipe("help", "reference").stdout == (ROOT / "docs/reference.md").read_text()


def command_line_recipes():
    """The recipes that call the library have tests of their own."""
    return RECIPES.read_text().split("\n## Call it from a solver\n")[0]


def test_the_recipes_show_and_run_every_example_job():
    text, jobs = command_line_recipes(), sorted((ROOT / "jobs").glob("*.toml"))
    assert sorted(blocks("toml", text)) == sorted(job.read_text() for job in jobs)
    run = re.findall(r"meshpipe jobs/(\S+)", "".join(blocks("sh", text)))
    assert sorted(run) == [job.name for job in jobs]


def entry_of(output, place, name):
    run = report(output)
    if place == "steps":
        return [step[name] for step in run["steps"]]
    places = {"output": run["output"]} | {stage["op"]: stage for stage in run["stages"]}
    return places[place][name]


def is_good(value, good):
    match good.split():
        case ["above", limit]:
            return value > float(limit)
        case ["below", limit]:
            return value < float(limit)
        case [least, "to", most]:
            return float(least) <= value <= float(most)
    return value == json.loads(good)


def test_the_recipes_run_and_give_the_values_that_they_call_good():
    if not all(map(shutil.which, ("pvpython", "xvfb-run", "tetgen"))):
        pytest.skip("ParaView, Xvfb or TetGen is not installed")
    text = command_line_recipes()
    shutil.copytree(ROOT / "jobs", "jobs")
    path = f"{Path(shutil.which('meshpipe')).parent}:/usr/bin:/bin"
    shell("".join(blocks("sh", text)), PATH=path)

    tables = re.findall(r"^Check in `(.+)\.json`:\n\n((?:\|.*\n)+)", text, re.MULTILINE)
    assert len(tables) == text.count("| good value |") > 0
    for output, table in tables:
        for row in table.replace("`", "").splitlines()[2:]:
            place, entry, good = (cell.strip() for cell in row.split("|")[1:4])
            value = entry_of(output, place, entry)
            assert is_good(value, good), (output, row, value)

    # TetGen has filled just what the surface encloses.
    points = np.loadtxt("closed.1.node", skiprows=1)
    tets = np.loadtxt("closed.1.ele", int, skiprows=1)[:, 1:] - int(points[0, 0])
    enclosed = entry_of("closed.stl", "validate", "volume")
    assert volumes_of(points[:, 1:], tets).sum() == pytest.approx(enclosed)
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


def torus():
    return generated("torus", 900).store()


def warm_box():
    box = generated("tets", 216, "--noise", 0.3)
    box.on_points["temperature"] = 100 * box.points[:, 0] ** 2
    return box.store()


def flawed_torus():
    """Has a hole, a face that is listed the wrong way round, a speck and an unused vertex."""
    mesh = generated("torus", 900)
    kind, corners = mesh.cells[500]
    mesh.cells[500] = kind, corners[::-1]
    mesh.cells[0] = kind, [len(mesh.points) + corner for corner in range(3)]
    mesh.points = np.r_[mesh.points, 2 + np.eye(4, 3)]
    return mesh.store()


def box_beside_an_old_one():
    Path(warm_box()).rename("old.hdf")
    return generated("hexes", 125).store()


# What the examples under a heading run on, if not on the torus.
INPUTS = {
    "Sets": steel_sector,
    "Periodic sides": steel_sector,
    "weld": lambda: generated("torus", 900, "--soup").store(),
    "morph": lambda: ROOT / "jobs/samples/plate.xdmf",
    "transfer": box_beside_an_old_one,
    **dict.fromkeys(["compact", "islands", "fill_holes", "orient"], flawed_torus),
    **dict.fromkeys(["threshold", "surface", "optimize", "adapt", "smooth_field"], warm_box),
}


def sections(page):
    """Pairs of a heading and its text. The text before the first has the heading ""."""
    parts = ["", *re.split(r"^## (.+)\n", page.read_text(), flags=re.MULTILINE)]
    return zip(parts[::2], parts[1::2], strict=True)


EXAMPLES = [
    pytest.param(heading, job, id=f"{page.name} {heading}")
    for page in PAGES
    if page != RECIPES
    for heading, text in sections(page)
    for job in blocks("toml", text)
]


@pytest.mark.parametrize(("heading", "job"), EXAMPLES)
def test_each_example_runs_and_changes_its_mesh(heading, job):
    source = INPUTS.get(heading, torus)()
    Path("job.toml").write_text(job)
    meshpipe("job.toml", f"--set=input.path={source}", "--set=output.path=out.hdf")
    meshpipe("convert", source, "same.hdf")
    is_changed = report()["output"]["checksum"] != report("same.hdf")["output"]["checksum"]
    assert is_changed == ("[[stage]]" in job)


def test_every_stage_has_an_example_and_its_report_entries_listed():
    ops = re.findall(r"^## (\w+)$", (ROOT / "docs/reference.md").read_text(), re.MULTILINE)
    stages = dict(sections(ROOT / "docs/stages.md"))
    reports = dict(sections(ROOT / "docs/jobs.md"))["The report"]
    for op in ops:
        assert f"(#{op})" in stages[""] and f'op = "{op}"' in stages[op], op
        listed = re.search(rf"^\| `{op}` \|.*", reports, re.MULTILINE)[0]
        source = (ROOT / f"pipeline/stages/{op}.c").read_text()
        for entry in re.findall(r'_set_\w+\(metrics, "(\w+)"', source):
            assert f"`{entry}`" in listed, (op, entry)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_manuals_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, path, anchor)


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
    assert [stage["op"] for stage in report('elsewhere/m "1\\_out.hdf')["stages"]] == ops


def test_init_proposes_adapt_only_for_poor_tets():
    assert '"adapt"' not in meshpipe("init", generated("tets", 500, "--noise", 0).store()).stdout
    Path("job.toml").write_text(
        meshpipe("init", generated("tets", 500, "--noise", 0.4).store()).stdout
    )
    meshpipe("job.toml")
    *_, adapted, judged = report("in_out.hdf")["stages"]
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
    assert sum(report()["output"]["cells_by_rank"]) == len(load()[1])
    moves = [move for _, move in report()["stages"][0]["convergence"]["values"]]
    assert moves[0] > 100 * moves[-1] > 0
