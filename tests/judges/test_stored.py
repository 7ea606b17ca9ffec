"""Files that a release wrote, which every later version must take."""

import json
import shutil
from pathlib import Path

import numpy as np
from tools import load, meshpipe

STORED = Path(__file__).parents[1] / "stored"


def test_a_stored_checkpoint_still_resumes():
    for path in (STORED / "format1").iterdir():
        shutil.copy(path, ".")
    Path(".meshpipe-1-0-out.hdf.tmp").touch()
    meshpipe("job.toml", "--resume", ranks=2)
    resumed = json.loads(Path("out.hdf.json").read_text())["resumed_from"]
    assert resumed == {"stage": 2, "iteration": 3, "round": 2, "name": "stage.2.stages.1"}
    assert not list(Path().glob(".meshpipe*"))
    points, *rest = load()
    meshpipe("job.toml", "--resume")
    assert json.loads(Path("out.hdf.json").read_text())["resumed_from"] is None
    np.testing.assert_allclose(points, load()[0], rtol=0, atol=1e-12)
    np.testing.assert_equal(rest, list(load()[1:]))
