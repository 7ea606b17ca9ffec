"""What ranks send each other, which does not depend on the machine, and meshes that are awkward
to share out."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import periodic_block
import pytest
from launch import run
from meshes import TRIANGLE, VERTEX, Mesh, generated, grid, measured, uniform
from scaling_jobs import IMPROVE, JOBS, MEND, logging_traffic, read_traffic
from tools import load, meshpipe, report, run_job

ROOT = Path(__file__).resolve().parents[2]


def generate(shape, vertices, *options):
    meshpipe("generate", shape, "in.hdf", "--vertices", vertices, "--shuffle", *options)


def file_bytes():
    return sum(Path(name).stat().st_size for name in ("in.hdf", "out.hdf"))


def bytes_sent(stages):
    """By four ranks, as MPI's profiling interface counts them."""
    Path("job.toml").write_text(f"stage = [{stages}]\ninput.path='in.hdf'\noutput.path='out.hdf'")
    run(*logging_traffic(), "meshpipe", "job.toml", ranks=4, timeout=300)
    ranks = read_traffic()
    assert len(ranks) == 4
    return sum(rank["bytes"] for rank in ranks)


def test_the_count_sees_every_way_in_which_meshpipe_sends():
    symbols = subprocess.check_output(["nm", "-Du", shutil.which("meshpipe")], text=True)
    sending = r"\bMPI_\w*(?:[sS]end|[bB]cast|[rR]educe|[gG]ather|[sS]catter|toall|Put|[sS]can)\w*"
    counted = re.findall(
        r"^int (MPI_\w+)", (ROOT / "tests/drivers/traffic_log.c").read_text(), re.M
    )
    assert {"MPI_Isend"} <= set(re.findall(sending, symbols)) <= set(counted)


@pytest.mark.parametrize(
    ("name", "vertices", "limit"),
    [("mend", 50_000, 3), ("refine", 30_000, 3), ("surface", 500_000, 4)],
)
def test_a_job_sends_a_few_times_its_files_and_reports_it(name, vertices, limit):
    job = JOBS[name]
    generate(job.shape, vertices, *job.options)
    sent = bytes_sent(job.stages(vertices))
    assert sent < limit * file_bytes()

    sections = [report()["input"], *report()["stages"], report()["output"]]
    assert sum(section["exchange_bytes"] for section in sections) == pytest.approx(sent, rel=0.1)
    assert all(0 < section["exchange_seconds"] < 5 * section["seconds"] for section in sections)


def test_mending_twice_sends_little_more():
    generate("tets", 250_000, "--noise=0.4")
    run_job("in.hdf", stages=f"{IMPROVE}, {IMPROVE}", ranks=4)
    assert sum(stage["exchange_bytes"] for stage in report()["stages"][3:]) < 0.25 * file_bytes()


def test_sets_and_periodic_sides_keep_the_limits():
    periodic_block.write(250_000, is_shuffled=True)
    run_job(
        "model.xdmf", stages=f"{IMPROVE}, {MEND}", ranks=4, input_periodic=periodic_block.PERIODIC
    )
    files = sum(Path(name).stat().st_size for name in ("block.h5", "out.hdf"))
    sent = [
        part["exchange_bytes"]
        for part in (report()["input"], *report()["stages"], report()["output"])
    ]
    again = sum(sent[4:7])
    assert len(report()["output"]["sets"]) == 20
    assert sum(sent) - again < 3 * files
    assert again < 0.25 * files


def test_after_the_first_stage_traffic_grows_with_the_borders():
    """Sixteen times the vertices make a surface's borders four times as long."""
    stages = [
        "{op = 'compact'}",
        "{op = 'weld', tolerance = 1e-6}",
        "{op = 'islands', largest = 1}",
        "{op = 'orient'}",
        "{op = 'smooth', iterations = 4, boundary = 'slide'}",
        "{op = 'decimate', keep = 0.8}",
        "{op = 'refine', levels = 1}",
        "{op = 'normals'}",
        "{op = 'quality'}",
    ]
    sent = []
    for vertices in (12_500, 200_000):
        generate("terrain", vertices, "--noise=0.3")
        run_job("in.hdf", stages=", ".join(stages), ranks=4)
        sent.append({stage["op"]: stage["exchange_bytes"] for stage in report()["stages"]})
    growth = {op: sent[1][op] / sent[0][op] for op in sent[0]}
    assert growth.pop("compact") > 10
    assert max(growth.values()) < 6.5, growth


def test_one_rank_sends_nothing_and_the_page_shows_what_several_do():
    generate("torus", 20_000)
    run_job("in.hdf", stages="{op = 'normals'}", ranks=1)
    assert (measured()["exchange_bytes"], measured()["exchange_seconds"]) == (0, 0)
    run_job("in.hdf", stages="{op = 'normals'}", output_page="page.html")
    figures = f"{measured()['exchange_bytes'] / 1e6:.3f}<td class='n'>"
    assert f"{figures}{measured()['exchange_seconds']:.3f}" in Path("page.html").read_text()


def test_a_conversion_moves_no_rows():
    """To measure its cells, each rank fetches the points that they use, once."""
    generate("torus", 50_000)
    sent = bytes_sent("")
    points = 3 * 24 * report()["input"]["points"]
    assert sent < points + 0.2 * Path("in.hdf").stat().st_size


def shuffled(points, triangles):
    random = np.random.default_rng(1)
    order = random.permutation(len(points))
    return uniform(points[order], TRIANGLE, np.argsort(order)[random.permutation(triangles)])


def with_points(points, triangles, extra):
    return np.r_[points, extra], triangles


def with_copy(points, triangles, moved):
    return np.r_[points, moved], np.r_[triangles, triangles + len(points)]


def with_far_triangles(points, triangles):
    far = (10.0 ** np.arange(5, 125, 5)[:, None, None] * (1 + np.eye(3))).reshape(-1, 3)
    return np.r_[points, far], np.r_[triangles, len(points) + np.arange(len(far)).reshape(-1, 3)]


AWKWARD = {
    "a far point": lambda p, t: with_points(p, t, [[-1e30, 0, 1e4]]),
    "far points on every scale": lambda p, t: with_points(
        p, t, 10.0 ** np.arange(2, 14, 0.01)[:, None] * [1, -1, 1]
    ),
    "far triangles on many scales": with_far_triangles,
    "a far copy": lambda p, t: with_copy(p, t, p + 1e9),
    "a tiny copy": lambda p, t: with_copy(p, t, p * 1e-9 - 1e-3),
    "a heap of unused points": lambda p, t: with_points(p, t, np.full((3 * len(p), 3), 0.5)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_ties_on_the_curve_leave_short_borders_and_even_shares(name):
    side, sheet = 120, grid(120)
    sheet.points[:, 2] = np.sin(9 * sheet.points[:, 0]) / 9
    shuffled(*AWKWARD[name](sheet.points, sheet.of(TRIANGLE))).store()
    stages = "{op = 'smooth', iterations = 1}, {op = 'distance'}, {op = 'weld', tolerance = 1e-13}"
    run_job("in.hdf", "one.hdf", stages, ranks=1)
    run_job("in.hdf", stages=stages, ranks=7)
    assert Path("out.hdf").read_bytes() == Path("one.hdf").read_bytes()
    assert 0 < measured()["halo_points"] < 5 * side
    assert "rebalanced" not in measured()


@pytest.mark.parametrize("spokes", [19_881, 78_961])
def test_a_fan_does_not_bring_all_its_cells_to_the_rank_of_its_hub(spokes):
    each = np.arange(spokes)
    angles = each * 2 * np.pi / spokes
    points = np.r_[np.c_[np.cos(angles), np.sin(angles), 0 * angles], [[-0.9, -0.9, -1]]]
    shuffled(points, np.c_[each, np.roll(each, -1), 0 * each + spokes]).store()
    run_job("in.hdf", stages="{op = 'normals'}", ranks=4, output_page="page.html")
    assert max(report()["output"]["cells_by_rank"]) < 0.6 * spokes


def test_triangles_that_mingle_on_the_ranks_are_measured_alike():
    """A soup whose triangles are in no order has no ghosts, so it is never partitioned."""
    torus = generated("torus", 20_000, "--shuffle")
    corners = torus.points[torus.of(TRIANGLE)].reshape(-1, 3)
    uniform(corners, TRIANGLE, np.arange(len(corners)).reshape(-1, 3)).store("soup.hdf")
    torus.points *= 1.01
    result = torus.through("{op = 'distance', to = 'soup.hdf'}")
    assert 0 < result.on_points["distance"].max() < 0.015


def test_weld_joins_a_pole_of_many_nearly_equal_points():
    random, spokes = np.random.default_rng(1), 5000
    angles = np.arange(spokes) * 2 * np.pi / spokes
    rim = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    poles = random.normal([0, 0, 1], 1e-15, (spokes, 3))
    each = np.arange(spokes)
    fan = uniform(np.r_[rim, poles], TRIANGLE, np.c_[each, np.roll(each, -1), spokes + each])
    result = fan.through("{op = 'weld', tolerance = 1e-6}")
    assert np.array_equal(result.points, fan.points[: spokes + 1])
    assert np.all(result.of(TRIANGLE)[:, 2] == spokes)


def test_rows_are_named_by_their_place_in_the_file_after_edits():
    mesh = generated("terrain", 3000, "--shuffle", "--noise=0.4")
    mesh.on_cells["kept"] = np.arange(len(mesh.cells)) % 5
    mesh.on_points["weight"] = np.where(np.arange(len(mesh.points)) % 700 == 699, 2.0, 1.0)
    edits = "{op = 'smooth'}, {op = 'threshold', field = 'kept', min = 3}"
    result = mesh.through(f"{edits}, {{op = 'quality'}}")
    worst = np.argsort(result.on_cells["scaled_jacobian"], kind="stable")[:10]
    assert measured(2)["worst_cells"] == worst.tolist()

    first = np.flatnonzero(result.on_points["weight"] == 2)[0]
    stages = f"{edits}, {{op = 'smooth', weight = 'weight'}}"
    assert f"is 2 at point {first};" in run_job("in.hdf", stages=stages, exit_code=2).stderr


@pytest.mark.parametrize("shape", ["terrain", "tets"])
def test_a_write_between_stages_changes_nothing_that_follows(shape):
    """A job that goes on from the written file must end alike too, as ids there have no gaps."""
    generate(shape, 2000, "--noise=0.3")
    first = "{op = 'smooth', iterations = 2}, {op = 'refine', max_edge = 0.03, levels = 1}"
    rest = "{op = 'optimize', sweeps = 4}, {op = 'surface'}, " * (shape == "tets")
    rest += (
        "{op = 'decimate', keep = 0.6}, {op = 'refine', levels = 1}, {op = 'decimate', keep = 0.5}"
    )
    run_job("in.hdf", "whole.hdf", f"{first}, {rest}", ranks=4)
    run_job(
        "in.hdf", "broken.hdf", f"{first}, {{op = 'write', path = 'half.hdf'}}, {rest}", ranks=5
    )
    run_job("half.hdf", "resumed.hdf", rest, ranks=1)
    assert len({Path(f"{name}.hdf").read_bytes() for name in ("whole", "broken", "resumed")}) == 1


def test_many_rounds_of_splitting_do_not_overflow_the_ids():
    """Each round multiplies the ids of all cells, though it splits only a few."""
    mesh = generated("torus", 200, "--shuffle")
    mesh.on_points["size"] = np.where(np.arange(len(mesh.points)) == 0, 1e-10, np.inf)
    result = mesh.through("{op = 'smooth', iterations = 1}, {op = 'refine', size = 'size'}")
    assert measured(1)["rounds"] > 28
    assert np.array_equal(result.on_points["size"][: len(mesh.points)], mesh.on_points["size"])


def test_more_ranks_than_cells_run_every_kind_of_stage():
    points = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0.2], [1, 1, 0], [5, 5, 5]], float)
    Mesh(points, [(TRIANGLE, [3, 0, 1]), (VERTEX, [4]), (TRIANGLE, [0, 3, 2])]).store()
    stages = "{op = 'weld', tolerance = 0.01}, {op = 'islands', largest = 1}, {op = 'orient'}, "
    stages += "{op = 'smooth'}, {op = 'refine', levels = 1}, {op = 'decimate', cells = 2}, "
    stages += "{op = 'project'}, {op = 'normals'}, {op = 'distance'}"
    run_job("in.hdf", "one.hdf", stages, ranks=1)
    run_job("in.hdf", stages=stages, ranks=9)
    assert Path("out.hdf").read_bytes() == Path("one.hdf").read_bytes()
    assert len(load()[1]) == 2
