import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from checksums import ROOT
from crossings import ball, crossing_pairs, noisy_voxels, spiky_ball, thin_shell, together
from meshes import TET, TRIANGLE, Mesh, measured, topology_of, uniform
from models import lattice, simplices
from tools import load, meshpipe, run_job, warnings

AVOIDS = "avoid_intersections = true"


def in_float32(mesh):
    """So far out that rounding moves a vertex by a good part of the wall."""
    mesh.points = (mesh.points + 2e4).astype("f4")
    return mesh


def pressed_shell(seed):
    """Smoothing shrinks the coarse outer skin into a finer disc."""
    inner = ball(3, 0.93)
    inner.points[:, 2] *= 0.3
    return together(ball(2, seed=seed), inner)


CASES = {
    "smooth, a thin shell": (pressed_shell, "op = 'smooth', method = 'laplace', iterations = 3"),
    "smooth, float32": (
        lambda seed: in_float32(pressed_shell(seed)),
        "op = 'smooth', method = 'laplace'",
    ),
    "smooth, noisy voxels": (noisy_voxels, "op = 'smooth', iterations = 40, pass_band = 0.01"),
    "decimate, a thin shell": (thin_shell, "op = 'decimate', keep = 0.15"),
    "decimate, float32": (
        lambda seed: in_float32(thin_shell(seed)),
        "op = 'decimate', keep = 0.15",
    ),
    "decimate, spikes": (
        lambda seed: together(spiky_ball(seed), ball(3, 0.25, seed)),
        "op = 'decimate', keep = 0.04",
    ),
    "adapt, a thin shell": (
        thin_shell,
        "op = 'adapt', size = 0.6, max_distance = 0.1, feature_angle = 180",
    ),
}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("case", CASES)
def test_no_faces_come_to_cross(case, seed):
    make, stage = CASES[case]
    mesh = make(seed)
    assert not crossing_pairs(mesh)
    result = mesh.through(f"{{{stage}, {AVOIDS}}}")
    assert not crossing_pairs(result)
    assert topology_of(result.of(TRIANGLE)) == topology_of(mesh.of(TRIANGLE))
    if "spikes" not in case:  # Those must only come through whole.
        run_job("in.hdf", stages=f"{{{stage}}}, {{op = 'validate'}}", ranks=1)
        assert measured(1)["intersecting_faces"] > 0
        assert result.points.tobytes() != mesh.points.tobytes()


def test_a_thin_shell_still_reaches_its_count():
    stages = (
        f"{{op = 'decimate', keep = 0.05, {AVOIDS}}}, {{op = 'validate', no_intersections = true}}"
    )
    run_job(thin_shell(1, 5, 0.01).store(), stages=stages, ranks=1)
    assert measured()["stopped_by"] == "keep"


@pytest.mark.parametrize(
    "stage", ["op = 'smooth'", "op = 'decimate', keep = 0.2", "op = 'adapt', size = 0.3"]
)
def test_where_nothing_would_cross_it_changes_nothing(stage):
    mesh = ball(3, seed=1)
    run_job(mesh.store(), stages=f"{{{stage}}}", ranks=1)
    plain = Mesh(*load())
    run_job("in.hdf", stages=f"{{{stage}, {AVOIDS}}}", ranks=1)
    assert (load()[0].tobytes(), load()[1]) == (plain.points.tobytes(), plain.cells)


@pytest.mark.parametrize(
    "stage", ["op = 'smooth', method = 'laplace'", "op = 'decimate', keep = 0.5"]
)
def test_faces_that_crossed_before_may_stay_so_and_no_others_join_them(stage):
    other = ball(3, seed=1)
    other.points[:, 0] += 1
    mesh = together(ball(3), other)
    result = mesh.through(f"{{{stage}, {AVOIDS}}}", output_original_ids="true")
    origins = result.on_cells["original_cell_id"]
    assert (
        set() < {tuple(origins[[*pair]]) for pair in crossing_pairs(result)} <= crossing_pairs(mesh)
    )
    assert not warnings()


def test_adapt_keeps_clear_of_frozen_faces():
    mesh = thin_shell(1)
    mesh.on_points["free"] = np.repeat([1.0, 0.0], len(mesh.points) // 2)
    stage = f"{CASES['adapt, a thin shell'][1]}, weight = 'free', {AVOIDS}"
    result = mesh.through(f"{{{stage}}}")
    assert measured()["frozen_cells"] == 512 < len(result.cells) < 1024
    assert not crossing_pairs(result)


def test_the_walls_of_a_volume_do_not_pass_through_each_other():
    """A free boundary that shrinks would take the ring of tets into the core that it surrounds."""
    points, boxes = lattice(3, 6)
    box = uniform(points, TET, simplices(boxes))
    reach = np.abs(box.points[box.of(TET)].mean(axis=1) - 0.5).max(axis=1)
    core = uniform(0.5 + 0.65 * (box.points - 0.5), TET, box.of(TET))
    mesh = together(uniform(box.points, TET, box.of(TET)[reach > 1 / 3]), core)
    mesh.on_points["free"] = np.repeat([1.0, 0.0], len(box.points))
    smooth = "op = 'smooth', boundary = 'free', weight = 'free', guard = false, keep_layers = false"
    for keys, crosses in ((smooth, True), (f"{smooth}, {AVOIDS}", False)):
        assert bool(crossing_pairs(mesh.through(f"{{{keys}}}, {{op = 'surface'}}"))) == crosses


@pytest.mark.parametrize("seed", [1, 2])
def test_tetgen_takes_what_the_isosurface_job_makes(seed):
    if not shutil.which("tetgen"):
        pytest.skip("TetGen is not installed")

    def is_meshed(path):
        mesh = Mesh(*load(path))
        faces = [f"3 {a} {b} {c}" for a, b, c in mesh.of(TRIANGLE)]
        rows = [" ".join(map(repr, point)) for point in mesh.points.tolist()]
        Path("surface.off").write_text(
            "\n".join(["OFF", f"{len(rows)} {len(faces)} 0", *rows, *faces, ""])
        )
        return (
            subprocess.run(
                ["tetgen", "-pNEFQ", "surface.off"], capture_output=True, timeout=60
            ).returncode
            == 0
        )

    assert is_meshed(noisy_voxels(seed, 24).store())
    job = (ROOT / "jobs/isosurface.toml").read_text()
    for text, is_taken in ((job, True), (job.replace(AVOIDS, ""), False)):
        Path("job.toml").write_text(text)
        meshpipe("job.toml", "--set=input.path=in.hdf", "--set=output.path=out.hdf", ranks=2)
        assert is_meshed("out.hdf") == is_taken
