import os
import subprocess
from pathlib import Path

import pytest
from tools import convert

PYTHON = os.environ.get("MESHPIPE_DOLFINX_PYTHON")


def dolfinx(*arguments):
    script = Path(__file__).with_name("dolfinx_tags.py")
    subprocess.run([PYTHON, script, *map(str, arguments)], check=True, timeout=120)


@pytest.mark.skipif(not PYTHON, reason="MESHPIPE_DOLFINX_PYTHON names no Python with DOLFINx")
@pytest.mark.parametrize("dimension", [2, 3])
def test_dolfinx_reads_back_its_mesh_and_tags(dimension):
    dolfinx("write", "in.xdmf", dimension)
    convert("in.xdmf", "out.xdmf", "{op = 'weld'}")
    dolfinx("check", "out.xdmf", dimension)
