"""Tests that let VTK and ParaView judge meshpipe's files. They find meshpipe on the PATH."""

import os

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_mpi_yield_when_idle="1",
    OMP_WAIT_POLICY="passive",  # Several tests run at once.
    OMPI_MCA_odls_base_sigkill_timeout="0",
    HWLOC_COMPONENTS="-gl,-opencl,-pci,-linuxio",
)
