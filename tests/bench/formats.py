"""`convert` from and to each format, beside VTKHDF to VTKHDF; and reading text, beside meshio.

Needs meshpipe on the PATH with libmeshpipe_traffic_log.so beside it, h5py and meshio. Files go to TMPDIR,
which should be in memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import meshio
import numpy as np
from ranks import generate, run, show, write_job

sys.path.append(str(Path(__file__).resolve().parents[1] / "acceptance"))
from scaling_jobs import logging_traffic, read_traffic

ASCII, OLD = "output.ascii = true", "output.version = '2.2'"
# For each shape, its cells for each vertex, and the files: a name, a suffix and the keys that write it.
BINARY = {
    ("tets", 5.9): [
        ("Exodus", ".exo"),
        ("CGNS", ".cgns"),
        ("MED", ".med"),
        ("gmsh 4.1", ".msh"),
        ("gmsh 2.2", ".msh", OLD),
        ("PUML", ".puml.h5"),
        ("VTU", ".vtu"),
    ],
    ("terrain", 2): [("STL", ".stl"), ("PLY", ".ply")],
}
TEXT = {
    ("tets", 5.9): [("gmsh 4.1", ".msh", ASCII), ("gmsh 2.2", ".msh", ASCII, OLD), ("VTU", ".vtu")],
    ("terrain", 2): [("STL", ".stl", ASCII), ("PLY", ".ply", ASCII), ("OBJ", ".obj")],
}


def convert(options, source, target, *keys, ranks=1, launcher=()):
    write_job("", options.backend, *keys, source=source, target=target)
    return run(options, ranks, launcher=launcher, target=target)


def arrays_of_input():
    with h5py.File("in.hdf") as file:
        return [file["VTKHDF"][name][:] for name in ("Points", "Connectivity", "Offsets", "Types")]


def write_vtu(path, is_text=False):
    """In binary its data is appended raw, as ParaView saves it."""
    points, ids, offsets, types = arrays_of_input()
    arrays = {"Points": points, "connectivity": ids, "offsets": offsets[1:], "types": types}
    with Path(path).open("wb") as file:
        file.write(
            '<VTKFile type="UnstructuredGrid" byte_order="LittleEndian" header_type="UInt64">\n'
            f'<UnstructuredGrid><Piece NumberOfPoints="{len(points)}" NumberOfCells="{len(types)}">'
            "<Points>".encode()
        )
        start = 0
        for name, array in arrays.items():
            form = 'format="ascii"' if is_text else f'format="appended" offset="{start}"'
            kind = array.dtype.name.capitalize().replace("Ui", "UI")
            tag = f'<DataArray type="{kind}" Name="{name}" NumberOfComponents="{array[0].size}" {form}>'
            file.write(tag.encode())
            if is_text:
                write_rows(file, "", array.reshape(len(array), -1))
            file.write(b"</DataArray>" + b"</Points><Cells>" * (array is points))
            start += 8 + array.nbytes
        file.write(b"</Cells></Piece></UnstructuredGrid>")
        if not is_text:
            file.write(b'<AppendedData encoding="raw">_')
            for array in arrays.values():
                file.write(np.uint64(array.nbytes).tobytes() + array.tobytes())
            file.write(b"</AppendedData>")
        file.write(b"</VTKFile>")


def write_rows(file, keyword, rows):
    line = keyword + (" %.12g" if rows.dtype.kind == "f" else " %d") * rows.shape[1] + "\n"
    for part in np.array_split(rows, 1 + len(rows) // 100_000):
        file.write((line * len(part) % tuple(part.ravel().tolist())).encode())


def write_text(options, path, keys):
    if keys:
        convert(options, "in.hdf", path, *keys)
    elif path.endswith(".vtu"):
        write_vtu(path, is_text=True)
    else:
        points, ids, _, _ = arrays_of_input()
        with Path(path).open("wb") as file:
            write_rows(file, "v", points)
            write_rows(file, "f", 1 + ids.reshape(-1, 3))


def memory_share(options, source, target, *keys):
    """The most that any of 4 ranks holds, over what one rank does. It is the CPU back end's."""
    on_cpu = argparse.Namespace(**{**vars(options), "backend": "cpu", "repeats": 1})
    peaks = []
    for ranks in (1, 4):
        convert(on_cpu, source, target, *keys, ranks=ranks, launcher=logging_traffic())
        peaks.append(max(rank["memory"] for rank in read_traffic()))
    return f"{peaks[1] / peaks[0]:.0%}"


def binary(options):
    """Seconds and their ratio to VTKHDF's, to the format and from it; then the shares of memory."""
    for (shape, cells), files in BINARY.items():
        generate(shape, options.cells / cells, "--noise=0.2", *["--shuffle"] * options.shuffle)
        plain = convert(options, "in.hdf", "out.hdf", ranks=options.ranks)["wall"]
        show("VTKHDF", shape, f"{plain:.2f} s")
        for name, suffix, *keys in files:
            path, writing = f"mesh{suffix}", ["", ""]
            if suffix == ".vtu":
                write_vtu(path)
            else:
                wall = convert(options, "in.hdf", path, *keys, ranks=options.ranks)["wall"]
                writing = [f"{wall:.2f} s, {wall / plain:.1f}x"]
                writing += [memory_share(options, "in.hdf", path, *keys)]
            wall = convert(options, path, "out.hdf", ranks=options.ranks)["wall"]
            reading = [f"{wall:.2f} s, {wall / plain:.1f}x", memory_share(options, path, "out.hdf")]
            show(name, *writing, *reading)
            Path(path).unlink()


def seconds_to_read(options, path, threads):
    on_cpu = argparse.Namespace(**{**vars(options), "backend": "cpu"})
    launcher = ["-x", f"OMP_NUM_THREADS={threads}"]
    return convert(on_cpu, path, "out.hdf", launcher=launcher)["input"]["seconds"]


def text(options):
    """MB a second on one thread, meshio's, and the speed on all cores over that on one.

    meshio is slow, so it gets a smaller file.
    """
    for (shape, cells), files in TEXT.items():
        for name, suffix, *keys in (file for file in files if file[0] in (options.only or file)):
            path, figures = f"mesh{suffix}", {}
            for reader, share in (("meshio", 0.02), ("meshpipe", 1)):
                generate(shape, share * options.cells / cells, "--noise=0.2")
                write_text(options, path, keys)
                start = time.perf_counter()
                if reader == "meshio":
                    meshio.read(path, "gmsh" if suffix == ".msh" else None)
                    seconds = time.perf_counter() - start
                else:
                    seconds = seconds_to_read(options, path, 1)
                figures[reader] = Path(path).stat().st_size / 1e6 / seconds
            gain = seconds / seconds_to_read(options, path, len(os.sched_getaffinity(0)))
            ours, theirs = figures["meshpipe"], figures["meshio"]
            speeds = [f"{ours:.0f}", f"{theirs:.0f}", f"{ours / theirs:.1f}x", f"{gain:.1f}x"]
            show(name, *speeds, memory_share(options, path, "out.hdf"))
            Path(path).unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["binary", "text"])
    parser.add_argument("--cells", type=float, default=2e7)
    parser.add_argument("--shuffle", action="store_true", help="the rows of the binary formats")
    parser.add_argument("--ranks", type=int, default=1, help="that the binary formats are timed on")
    parser.add_argument("--only", nargs="+", help="the text formats to time")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="also show each section's time")
    options = parser.parse_args()
    options.log = subprocess.DEVNULL
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for row in options.rows:
            {"binary": binary, "text": text}[row](options)


if __name__ == "__main__":
    main()
