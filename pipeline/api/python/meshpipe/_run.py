"""meshpipe.run."""

import json
import math
import os
import pickle
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeVar, overload

import numpy as np

from . import _checks, _core, _session
from ._adapter import Adapter
from ._errors import LIMIT_MISSED, Error, LimitMissed, MeshWarning
from ._mesh import Mesh, Result

Path: TypeAlias = str | os.PathLike[str]
# Not Sequence[Mapping]: mypy infers list[object] for dicts whose values differ in type.
Stages: TypeAlias = Sequence[Any] | Path
Backend: TypeAlias = Literal["auto", "cuda", "cpu"]
Kind = TypeVar("Kind", bound="_HasPoints | _DataSet")

MAPS, JOB_FILE = 1, 2  # The flags of meshpipe_run.

_turn = threading.Lock()
_lone_session: _core.Session | None = None  # Kept, as opening a GPU takes long.


class _HasPoints(Protocol):
    @property
    def points(self) -> Any: ...


class _DataSet(Protocol):
    def GetNumberOfCells(self) -> int: ...


def _forget_parent() -> None:
    global _turn, _lone_session
    _turn, _lone_session = threading.Lock(), None


# A forked child would wait for OpenMP's threads, which it does not have.
os.register_at_fork(before=_core.end_threads, after_in_child=_forget_parent)


def _create(comm: int | None) -> _core.Session:
    session = _core.Session()
    try:
        _session.require(session, session.open(comm))
    except Error:
        session.close()
        raise
    return session


@contextmanager
def _open(comm: Any) -> Iterator[_core.Session]:
    """A communicator's session lasts for one run. The one without MPI is only emptied."""
    global _lone_session
    with _turn:
        if comm is None:
            session = _lone_session = _lone_session or _create(None)
            end = session.clear
        else:
            session = _create(comm.py2f())
            end = session.close
        try:
            yield session
        finally:
            end()


def _plain(value: Any, name: str) -> Any:
    """In JSON's types. `name` is its dotted key."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item, f"{name}.{key}") for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, f"{name}.{at}") for at, item in enumerate(value, 1)]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    raise Error(f"job: {name[1:]}: {value!r} is no finite number, text, list or dict")


def _write_job(
    stages: Stages, input: Mapping[str, Any] | None, run: dict[str, Any]
) -> tuple[bytes, list[str], int]:
    """The job, its settings and its flags."""
    if isinstance(stages, str | os.PathLike):
        if input is not None:
            raise Error("a job file has its own [input]; leave out `input`")
        settings = [f"run.{key}={value}" for key, value in run.items() if value is not None]
        return os.fsencode(stages), settings, JOB_FILE
    if not isinstance(stages, Sequence) or not all(isinstance(each, Mapping) for each in stages):
        raise Error('stages must be a list of dicts, as in [{"op": "weld"}]')
    return json.dumps(_plain({"input": input, "stage": stages, "run": run}, "")).encode(), [], 0


def _adapter_of(mesh: Any, is_alone: bool) -> Adapter:
    if isinstance(mesh, Mesh | str | os.PathLike):
        return Adapter()
    if hasattr(mesh, "IsA"):
        from ._vtk import VtkAdapter

        return VtkAdapter()
    if isinstance(mesh, getattr(sys.modules.get("meshio"), "Mesh", ())):
        from ._meshio import MeshioAdapter

        return MeshioAdapter(is_alone)
    raise Error(
        "the mesh must be a path, a PyVista or VTK data set, a meshio.Mesh or a meshpipe.Mesh, "
        f"not a {type(mesh).__name__}"
    )


class _Call(NamedTuple):
    adapter: Adapter
    arrays: Mesh | None  # None for a path.
    job: bytes
    settings: list[bytes]
    flags: int


def _prepare(mesh: Any, job: tuple[Any, ...], is_alone: bool) -> _Call:
    adapter = _adapter_of(mesh, is_alone)
    text, settings, flags = _write_job(*job)
    arrays = None
    if isinstance(mesh, str | os.PathLike):
        settings.append(f"input.path={os.fsdecode(mesh)}")
    else:
        unchecked = adapter.to_arrays(mesh)
        arrays = _checks.checked(unchecked)
        adapter.is_planar = len(arrays.points) > 0 and len(unchecked.points[0]) == 2
    if b"\0" in text or any("\0" in setting for setting in settings):
        raise Error("a path holds a NUL character; remove it")
    return _Call(adapter, arrays, text, [*map(os.fsencode, settings)], flags)


def _prepare_together(mesh: Any, job: tuple[Any, ...], comm: Any) -> _Call:
    """No rank raises alone, and one without points gets the form of the others' mesh."""
    try:
        call = _prepare(Mesh(np.empty((0, 3))) if mesh is None else mesh, job, is_alone=False)
        has_rows = call.arrays is not None and len(call.arrays.points) > 0
        form = (
            (call.adapter, _checks.without_rows(call.arrays)) if call.arrays and has_rows else None
        )
        news: bytes | str = pickle.dumps(form)
    except Exception as error:
        news = f"on rank {comm.rank}: {error}"
    all_news = comm.allgather(news)
    if faults := [fault for fault in all_news if isinstance(fault, str)]:
        raise Error(faults[0])
    forms = [*map(pickle.loads, all_news)]
    _checks.require_alike([each and each[1] for each in forms])
    if call.arrays is None or not any(forms):
        return call
    adapter, model = next(filter(None, forms))
    if has_rows:
        return call._replace(arrays=_checks.in_order_of(call.arrays, model))
    return call._replace(adapter=adapter, arrays=model)


# A type checker takes a PyVista mesh for anything, even a path, so meshes come first.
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
    asked = stages, input, {"backend": backend, "threads": threads}
    call = _prepare(mesh, asked, is_alone) if is_alone else _prepare_together(mesh, asked, comm)
    adapter, arrays, job, settings, flags = call
    flags |= MAPS if maps or adapter.needs_maps else 0

    with _open(comm) as session:
        _marks = _session.give(session, arrays) if arrays else None
        status, given_warnings = session.run(job, settings, flags)
        message = _session.decode(session.message())
        if status in (0, LIMIT_MISSED):
            with_ids = not is_alone or (arrays is not None and arrays.point_ids is not None)
            taken = _session.take(session, arrays, with_ids, adapter.empty)
            taken.field_data = taken.field_data or (dict(arrays.field_data) if arrays else {})
            both_maps = _session.take_maps(session, arrays) if flags & MAPS else (None, None)
            made = adapter.from_arrays(taken, both_maps[1])
            result = Result(made, json.loads(session.report()), *both_maps if maps else ())
            if flags & JOB_FILE and not result.report["stages"]:
                adapter.warnings.append(f"{os.fsdecode(job)} has no stages")

    for text in (*adapter.warnings, *map(_session.decode, given_warnings)):
        warnings.warn(text, MeshWarning, stacklevel=2)
    if status == LIMIT_MISSED:
        raise LimitMissed(message, result)
    if status != 0:
        raise Error(message, status)
    return result
