"""The installed library, its example and the ParaView plugin, as the manual shows them."""

import os
import re
import shutil
import sys
import textwrap
from pathlib import Path

import meshpipe
import numpy as np
import pytest
from describe import describe
from meshes import generated
from tools import ROOT, assert_same, blocks, run_job, run_paraview, shell, vtk_read


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """The package's /usr, unpacked. The .deb is two folders above it."""
    build, folder = Path(shutil.which("meshpipe")).parent, tmp_path_factory.mktemp("package")
    if not (build / "CPackConfig.cmake").exists() or not shutil.which("dpkg-shlibdeps"):
        pytest.skip("needs a build folder, and Debian's packaging tools")
    shell(f"cd {folder}; cpack --config '{build}/CPackConfig.cmake' -B .; dpkg-deb -x *.deb root")
    return folder / "root/usr"


def test_the_package_runs_the_sample_job_elsewhere(prefix):
    Path("root").symlink_to(prefix.parent)
    depends = shell(f"dpkg-deb -f {prefix.parents[1]}/*.deb Depends")
    for name in ("openmpi-bin", "libhdf5-openmpi", "libjansson", "libnetcdf", "libcgns"):
        assert name in depends
    for path in (
        "man/man1/meshpipe.1",
        "doc/meshpipe/docs/jobs.md",
        "meshpipe/jobs/slurm/meshpipe.sbatch",
        "meshpipe/jobs/paraview/compare.py",
        "meshpipe/jobs/paraview/meshpipe_filter.py",
        "meshpipe/jobs/samples/plate.xdmf",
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


def test_only_the_headers_functions_are_exported(prefix):
    (library,) = prefix.glob("lib/**/libmeshpipe.so")
    exported = shell(f"nm -D --defined-only --format=just-symbols {library}").split()
    header = re.sub(r"/\*.*?\*/", "", (prefix / "include/meshpipe.h").read_text(), flags=re.DOTALL)
    assert set(exported) == set(re.findall(r"\b(meshpipe_\w+)\(", header))
    assert set(exported) >= set((ROOT / "tests/stored/0.2.0/functions.txt").read_text().split())
    assert "[libmeshpipe.so.0]" in shell(f"readelf -d {library}")


@pytest.mark.parametrize("compiler", ["gcc -x c -std=c99", "g++ -x c++ -std=c++11"])
def test_pkg_config_finds_it_for_c_and_cxx(prefix, compiler):
    Path("main.txt").write_text("""#include <meshpipe.h>
        #include <stdio.h>
        int main(void) {
          meshpipe_session *session;
          if (meshpipe_create(MPI_COMM_NULL, &session) != MESHPIPE_OK)
            return 1;
          const char *settings[] = {"output.path=out.stl", NULL};
          const int status = meshpipe_run_job(session, "job.toml", settings, 0);
          meshpipe_destroy(session);
          printf("%s %s %d\\n", MESHPIPE_VERSION, meshpipe_version(), MESHPIPE_VERSION_NUMBER);
          return status;
        }""")
    Path("job.toml").write_text(f"input.path = '{generated('torus', 50).store()}'")
    (found,) = prefix.glob("lib/**/meshpipe.pc")
    flags = "$(pkg-config --cflags --libs meshpipe)"
    printed = shell(
        f"{compiler} -Wall -Wextra -pedantic -Werror main.txt -x none {flags} && ./a.out; pkg-config --modversion meshpipe",
        PKG_CONFIG_PATH=str(found.parent),
        LD_LIBRARY_PATH=str(found.parents[1]),
    )
    version = meshpipe.__version__
    number = np.dot([int(part) for part in version.split(".")], [10000, 100, 1])
    assert printed.split() == [version, version, str(number), version]
    assert Path("out.stl").exists()


def blocks_of(page, heading, language):
    section = (ROOT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return "".join(blocks(language, section))


def test_the_solvers_recipe_follows_the_front_in_flat_memory(prefix):
    shutil.copytree(prefix / "share/meshpipe/jobs", "jobs")
    printed = shell(
        blocks_of("recipes.md", "Call it from a solver", "sh"), CMAKE_PREFIX_PATH=str(prefix)
    )
    source = Path("jobs/solver/moving_front.c").read_text()
    assert textwrap.indent(blocks_of("recipes.md", "Call it from a solver", "c"), "  ") in source
    line = r"step \d+: (\d+) cells, (\d+) at the front, mass (\S+), peak (\S+) MiB"
    cells, at_front, mass, peak = np.array(re.findall(line, printed), float).T
    assert len(cells) == 20 and (np.abs(cells / 2000 - 1) < 0.1).all()
    assert (at_front > 0.6 * cells).all() and (mass == 1).all()
    assert peak[-1] < 1.03 * peak[4]
    shell("front/moving_front 20 2000 alone.hdf")
    assert Path("alone.hdf").read_bytes() == Path("front.hdf").read_bytes()


def test_the_manuals_python_runs():
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    shutil.copytree(ROOT / "jobs", "jobs")
    assert (
        blocks_of("recipes.md", "Call it from Python", "python")
        in Path("jobs/python/ball.py").read_text()
    )
    printed = shell(blocks_of("recipes.md", "Call it from Python", "sh"), PATH=path)
    assert printed == blocks_of("recipes.md", "Call it from Python", "text")
    for script in blocks("python", (ROOT / "docs/python.md").read_text()):
        Path("script.py").write_text(script)
        shell(
            "mpirun -np 2 python script.py" if "mpi4py" in script else "python script.py", PATH=path
        )


@pytest.fixture
def plugin(monkeypatch):
    """ParaView has its own NumPy and VTK, so it must see nothing else of this Python."""
    Path("modules").mkdir()
    Path("modules/meshpipe").symlink_to(Path(meshpipe.__file__).parent)
    monkeypatch.setenv("PYTHONPATH", f"{Path('modules').resolve()}:{ROOT}/jobs/paraview")
    mesh = generated("torus", 600, "--soup")
    mesh.on_points["u"] = mesh.points[:, 0]
    run_job(mesh.store(), "soup.hdf", ranks=1)
    Path("stages.toml").write_text("stage = [{op = 'weld'}, {op = 'refine', levels = 1}]")
    return ROOT / "jobs/paraview/meshpipe_filter.py", "soup.hdf", "stages.toml"


SMOOTHED = "{op = 'weld'}, {op = 'smooth', method = 'taubin', iterations = 7}"
STAGES = {
    "properties": SMOOTHED + ", {op = 'quality'}",
    "changed": SMOOTHED + ", {op = 'decimate', keep = 0.5}, {op = 'quality'}",
    "job": "{op = 'weld'}, {op = 'refine', levels = 1}",
}


def test_the_paraview_filter_gives_the_programs_mesh(plugin):
    seen = run_paraview("paraview_filter.py", *plugin)
    for name, stages in STAGES.items():
        run_job("soup.hdf", stages=stages, ranks=1)
        assert_same(*seen[name], vtk_read("out.hdf"))


def corners_of(description):
    _, shape, values = description["points"]
    return np.frombuffer(values).reshape(shape)[[ids for _, ids in description["cells"]]]


def test_the_paraview_filter_leaves_no_seams_between_ranks(plugin):
    """Each rank reads a partition, so the rows, and with them the sums, are in another order."""
    run_job("in.hdf", "soup.hdf", "{op = 'weld'}", ranks=1, output_partitions=2)
    seen = run_paraview(
        "paraview_filter.py", *plugin, launcher=("mpirun", "--oversubscribe", "-np", "2", "pvbatch")
    )
    for name in ("properties", "job"):
        run_job("soup.hdf", stages=STAGES[name], ranks=1)
        assert len(seen[name]) == 2 and all(piece["cells"] for piece in seen[name])
        found = np.concatenate([corners_of(piece).mean(1) for piece in seen[name]])
        wanted = corners_of(describe(vtk_read("out.hdf"))).mean(1)
        assert len(found) == len(wanted)
        assert np.linalg.norm(found[:, None] - wanted, axis=2).min(0).max() < 1e-12
    faces = [np.frombuffer(piece["cell", "vtkGhostType"][2], "u1") for piece in seen["skin"]]
    assert (np.concatenate(faces) == 0).sum() == 6 * 6**2
    assert all(piece["cells"] for piece in seen["ghosts"])
