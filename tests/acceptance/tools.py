"""Running meshpipe, VTK and ParaView, and comparing what they see."""

import itertools
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from describe import describe
from launch import meshpipe
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkIOHDF import vtkHDFReader, vtkHDFWriter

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


def blocks(language, text):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_job(source, target="out.hdf", stages="", ranks=3, exit_code=0, **settings):
    """Keyword `input_step=2` means `--set input.step=2`."""
    Path("job.toml").write_text(f"stage = [{stages}]\n")
    settings = {"input_path": source, "output_path": target, **settings}
    options = [f"--set={key.replace('_', '.', 1)}={value}" for key, value in settings.items()]
    return meshpipe("job.toml", *options, ranks=ranks, exit_code=exit_code)


def vtk_write(data, path, **options):
    writer = vtkHDFWriter(file_name=str(path), **options)
    writer.SetInputData(data)
    assert writer.Write()


def vtk_read(path):
    complaints = []
    reader = vtkHDFReader(file_name=str(path))
    for event in ("ErrorEvent", "WarningEvent"):
        reader.AddObserver(event, lambda *_, event=event: complaints.append(event))
    reader.Update()
    assert not complaints
    return reader.GetOutput()


def add_array(attributes, name, values):
    array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
    array.SetName(name)
    attributes.AddArray(array)


def run_paraview(script, *arguments, launcher=("pvpython",)):
    """Runs a script of this folder, which must print nothing, and returns what it pickled."""
    if not shutil.which(launcher[-1]):
        pytest.skip("ParaView is not installed")
    # ParaView takes the first python3 on the PATH for its own.
    path = f"{Path(shutil.which(launcher[-1])).parent}:{os.environ['PATH']}"
    command = [*launcher, Path(__file__).with_name(script), "seen.pickle", *arguments]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env={**os.environ, "PATH": path}
    )
    assert (result.returncode, result.stdout + result.stderr) == (0, ""), result.stderr
    return pickle.loads(Path("seen.pickle").read_bytes())


def assert_same(actual, expected):
    """Takes VTK data sets, or their descriptions."""
    actual, expected = (x if isinstance(x, dict) else describe(x) for x in (actual, expected))
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        assert actual[key] == value, key


def convert(source, target="out.hdf", stages="", **settings):
    """Runs on 1 and 3 ranks, which must write the same bytes. Returns the checksum."""
    written = []
    for ranks in (1, 3):
        run_job(source, target, stages, ranks=ranks, **settings)
        is_xdmf = Path(target).suffix == ".xdmf"
        data = Path(target.replace(":", "_")).with_suffix(".h5") if is_xdmf else Path(target)
        written.append((Path(target).read_bytes(), data.read_bytes()))
    assert written[0] == written[1]
    return report(target)["output"]["checksum"]


def report(target="out.hdf"):
    return json.loads(Path(f"{target}.json").read_text())


def warnings(target="out.hdf"):
    """Those about the job. On a GPU, the tests' ranks also draw one for sharing it."""
    return [text for text in report(target)["warnings"] if "share one GPU" not in text]


def refusal(source, **settings):
    message = run_job(source, ranks=1, exit_code=2, **settings).stderr
    assert message.count("\n") == 1
    return message


def load(path="out.hdf", with_sets=True):
    """A one-partition output as points, a list of (type, ids), point fields and cell fields."""
    with h5py.File(path) as file:
        root = file["VTKHDF"]
        types, offsets, ids = (root[k][:].tolist() for k in ("Types", "Offsets", "Connectivity"))
        ends = itertools.pairwise([0, *offsets[1:-1], len(ids)])
        cells = [(kind, ids[low:high]) for kind, (low, high) in zip(types, ends, strict=True)]
        groups = [root.get(name, {}) for name in ("PointData", "CellData")]
        fields = [
            {k: v[:] for k, v in group.items() if with_sets or "meshpipe_set" not in v.attrs}
            for group in groups
        ]
        return root["Points"][:], cells, *fields


def run_suggested_command(message, folder=None):
    """Runs a refusal's command with the programs of one folder, by default this Python's."""
    path = str(folder or Path(sys.executable).parent)
    command = message.split("convert it with: ")[1]
    subprocess.run(command, shell=True, check=True, timeout=120, env={**os.environ, "PATH": path})
