"""meshpipe.run."""

import json
import os
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias, TypeVar, overload

import numpy as np

from . import _checks, _core, _session
from ._adapter import Adapter
from ._errors import LIMIT_MISSED, Error, LimitMissed, MeshWarning
from ._mesh import Mesh, Result

Path: TypeAlias = str | os.PathLike[str]
Stages: TypeAlias = Sequence[Mapping[str, Any]] | Path
Backend: TypeAlias = Literal["auto", "cuda", "cpu"]
Kind = TypeVar("Kind")

MAPS, JOB_FILE = 1, 2  # The flags of meshpipe_run.

_turn = threading.Lock()
_lone_session: _core.Session | None = None  # Kept, as opening a GPU takes long.


def _forget_parent() -> None:
    global _turn, _lone_session
    _turn, _lone_session = threading.Lock(), None


# A forked child would wait for OpenMP's threads, which it does not have.
os.register_at_fork(before=_core.end_threads, after_in_child=_forget_parent)


@contextmanager
def _open(comm: Any) -> Iterator[_core.Session]:
    global _lone_session
    with _turn:
        session = _lone_session if comm is None else None
        try:
            if session is None:
                session = _core.Session()
                _session.require(session, session.open(None if comm is None else comm.py2f()))
            _lone_session = session if comm is None else _lone_session
            yield session
        finally:
            assert session is not None
            session.clear() if comm is None else session.close()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise TypeError(f"{value!r} is no number, text, list or dict")


def _write_job(stages: Stages, input: Mapping[str, Any] | None) -> tuple[bytes, int]:
    if isinstance(stages, str | os.PathLike):
        if input is not None:
            raise Error("a job file has its own [input]; leave out `input`")
        return os.fsencode(stages), JOB_FILE
    if isinstance(stages, Mapping):
        raise Error('stages must be a list, as in [{"op": "weld"}]')
    try:
        job = json.dumps({"input": input, "stage": stages}, default=_plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise Error(f"job: {error}") from None
    return job.encode(), 0


def _adapter_of(mesh: Any, is_alone: bool) -> Adapter:
    if isinstance(mesh, Mesh | str | os.PathLike):
        return Adapter(mesh)
    if mesh is None and not is_alone:
        return Adapter(Mesh(np.empty((0, 3))))
    if hasattr(mesh, "IsA"):
        from ._vtk import VtkAdapter

        return VtkAdapter(mesh)
    if isinstance(mesh, getattr(sys.modules.get("meshio"), "Mesh", ())):
        from ._meshio import MeshioAdapter

        return MeshioAdapter(mesh, is_alone)
    raise Error(
        "the mesh must be a path, a PyVista or VTK data set, a meshio.Mesh or a meshpipe.Mesh, "
        f"not a {type(mesh).__name__}"
    )


def _prepare(
    mesh: Any, stages: Stages, input: Mapping[str, Any] | None, comm: Any
) -> tuple[Adapter, Mesh | None, bytes, int]:
    """The adapter, the arrays unless the mesh is a path, the job and its flags."""
    adapter = _adapter_of(mesh, comm is None or comm.size == 1)
    arrays = None if isinstance(mesh, str | os.PathLike) else _checks.checked(adapter.to_arrays())
    return adapter, arrays, *_write_job(stages, input)


def _prepare_together(
    mesh: Any, stages: Stages, input: Mapping[str, Any] | None, comm: Any
) -> tuple[Adapter, Mesh | None, bytes, int]:
    """No rank raises alone, and one without points gets the others' fields and sets."""
    try:
        adapter, arrays, job, flags = _prepare(mesh, stages, input, comm)
    except Exception as error:
        faults = comm.allgather(f"on rank {comm.rank}: {error}")
        raise Error(next(fault for fault in faults if isinstance(fault, str))) from error
    has_rows = arrays is not None and len(arrays.points) > 0
    outlines = comm.allgather(_checks.without_rows(arrays) if arrays and has_rows else None)
    if faults := [fault for fault in outlines if isinstance(fault, str)]:
        raise Error(faults[0])
    if arrays and not has_rows:
        arrays = next(filter(None, outlines), arrays)
    return adapter, arrays, job, flags


@overload
def run(
    mesh: Path | None,
    stages: Stages = (),
    *,
    input: Mapping[str, Any] | None = None,
    comm: Any = None,
    backend: Backend | None = None,
    threads: int | None = None,
    maps: bool = False,
) -> Result[Mesh]: ...


@overload
def run(
    mesh: Kind,
    stages: Stages = (),
    *,
    input: Mapping[str, Any] | None = None,
    comm: Any = None,
    backend: Backend | None = None,
    threads: int | None = None,
    maps: bool = False,
) -> Result[Kind]: ...


def run(
    mesh: Any,
    stages: Stages = (),
    *,
    input: Mapping[str, Any] | None = None,
    comm: Any = None,
    backend: Backend | None = None,
    threads: int | None = None,
    maps: bool = False,
) -> Result[Any]:
    """Runs stages on a mesh, which stays as it is, and returns a new one with the report.

    Args:
        mesh: A path, a PyVista or VTK data set, a `meshio.Mesh` or a `Mesh`. With `comm`, each rank
            gives the path or its own part. One that has no part may give None.
        stages: A dict for each stage, with a job file's keys; or the path of a job file.
        input: Keys of a job's [input], such as `field_rules`, `periodic` or for a path `step`.
        comm: An mpi4py communicator, all of whose ranks make this call. Each gets its own part.
        backend: By default "auto", which takes GPUs if every rank has one.
        threads: By default the rank's share of the cores.
        maps: Whether to make `point_map` and `cell_map`.

    Raises:
        Error: If the mesh or the stages are refused, or the run fails. All ranks raise it.
        LimitMissed: If a stage's limit is missed. It holds the result.
    """
    if comm is not None and not (hasattr(comm, "py2f") and hasattr(comm, "allgather") and comm):
        raise Error("comm must be an mpi4py communicator")
    is_alone = comm is None or comm.size == 1
    adapter, arrays, job, flags = (_prepare if is_alone else _prepare_together)(
        mesh, stages, input, comm
    )
    keys = {
        "run.backend": backend,
        "run.threads": threads,
        "input.path": None if arrays else os.fsdecode(mesh),
    }
    settings = [os.fsencode(f"{key}={value}") for key, value in keys.items() if value is not None]
    if any(b"\0" in text for text in (job, *settings)):
        raise Error("a path holds a NUL character; remove it")
    flags |= MAPS if maps or adapter.needs_maps else 0

    with _open(comm) as session:
        _marks = _session.give(session, arrays) if arrays else None
        status, given_warnings = session.run(job, settings, flags)
        message = _session.decode(session.message())
        if status in (0, LIMIT_MISSED):
            with_ids = not is_alone or (arrays is not None and arrays.point_ids is not None)
            taken = _session.take(session, arrays, with_ids, adapter.empty)
            both_maps = _session.take_maps(session, arrays) if flags & MAPS else (None, None)
            made = adapter.from_arrays(taken, both_maps[1])
            result = Result(made, json.loads(session.report()), *both_maps if maps else ())

    for text in (*adapter.warnings, *map(_session.decode, given_warnings)):
        warnings.warn(text, MeshWarning, stacklevel=2)
    if status == LIMIT_MISSED:
        raise LimitMissed(message, result)
    if status != 0:
        raise Error(message, status)
    return result
