"""Exodus files made by hand in each netCDF container, and what VTK's two readers see in one."""

import struct
from pathlib import Path

import h5py
import numpy as np
from vtkmodules.vtkCommonDataModel import vtkCompositeDataSet
from vtkmodules.vtkIOExodus import vtkExodusIIReader
from vtkmodules.vtkIOIOSS import vtkIOSSReader

NC_TYPES = {"S1": 2, "i4": 4, "f4": 5, "f8": 6, "i8": 10}
SET_NAMES = {
    "eb": ("num_el_blk", "num_el_in_blk"),
    "els": ("num_elem_sets", "num_ele_els"),
    "ss": ("num_side_sets", "num_side_ss"),
    "ns": ("num_node_sets", "num_nod_ns"),
}
HEADER = {
    "api_version": np.float32(6.02), "version": np.float32(6.02), "title": "a test",
    "floating_point_word_size": np.int32(8), "file_size": np.int32(1),
}  # fmt: skip


def padded(data):
    return data + bytes(-len(data) % 4)


def big_endian(values):
    return np.asarray(values).astype(values.dtype.newbyteorder(">")).tobytes()


class Exodus:
    """A block is (id, name, elem_type, nodes from 1), and a set (id, name, members, sides)."""

    def __init__(self, points, blocks, **sets):
        self.lengths, self.variables = {"len_name": 33, "len_string": 33, "time_step": 0}, {}
        self.lengths |= {"num_dim": points.shape[1], "num_elem": sum(len(b[3]) for b in blocks)}
        self.add("time_whole", np.zeros(0), "time_step")
        self.add_names("coor_names", "xyz"[: points.shape[1]], "num_dim")
        for axis, values in zip("xyz", points.T, strict=False):
            self.add(f"coord{axis}", values.astype(float), "num_nodes")
        for kind, entries in {"eb": blocks, **sets}.items():
            count, size = SET_NAMES[kind]
            self.add(f"{kind}_prop1", np.int32([one[0] for one in entries]), count, name="ID")
            self.add(f"{kind}_status", np.int32([len(one[-1]) > 0 for one in entries]), count)
            self.add_names(f"{kind}_names", [one[1] for one in entries], count)
            for at, (_, _, *lists) in enumerate(entries, 1):
                if len(lists[-1]) and kind == "eb":
                    shape = f"{size}{at}", f"num_nod_per_el{at}"
                    self.add(f"connect{at}", np.int32(lists[1]), *shape, elem_type=lists[0])
                elif len(lists[-1]):
                    stems = ["node"] if kind == "ns" else ["elem", "side"]
                    for stem, values in zip(stems, lists, strict=False):
                        self.add(f"{stem}_{kind}{at}", np.int32(values), f"{size}{at}")

    def add(self, variable, values, *dimensions, **attributes):
        self.lengths |= dict(zip(dimensions, values.shape, strict=True))
        self.variables[variable] = values, dimensions, attributes

    def add_names(self, variable, names, rows):
        table = np.array([name.encode() for name in names], "S33").view("S1")
        self.add(variable, table.reshape(-1, 33), rows, "len_name")

    def store(self, path="in.exo", version=2):
        """Version 4 is netCDF-4, and the others are CDF's."""
        (self.store_in_hdf5 if version == 4 else self.store_classic)(path, version)
        return path

    def store_in_hdf5(self, path, _):
        with h5py.File(path, "w") as file:
            for name, length in self.lengths.items():
                scale = file.create_dataset(name, (length,), "f4")
                scale.make_scale(
                    f"This is a netCDF dimension but not a netCDF variable.{length:10}"
                )
            for name, (values, dimensions, attributes) in self.variables.items():
                array = file.create_dataset(name, data=values, compression="gzip")
                array.attrs.update({key: np.bytes_(text) for key, text in attributes.items()})
                for axis, dimension in enumerate(dimensions):
                    array.dims[axis].attach_scale(file[dimension])

    def store_classic(self, path, version):
        def count(value):
            return struct.pack(">q" if version == 5 else ">i", value)

        def named(name):
            return count(len(name)) + padded(name.encode())

        def listed(tag, items):
            return struct.pack(">i", tag if items else 0) + count(len(items)) + b"".join(items)

        def type_of(values):
            return struct.pack(">i", NC_TYPES[values.dtype.str[1:]])

        def attribute(name, value):
            values = np.frombuffer(value.encode(), "S1") if isinstance(value, str) else value
            return named(name) + type_of(values) + count(values.size) + padded(big_endian(values))

        def header(address):
            entries = []
            for name, (values, dimensions, attributes) in fixed + records:
                size = len(padded(bytes(values.itemsize * int(np.prod(values.shape[1:])))))
                size = size if dimensions[0] == "time_step" else len(padded(big_endian(values)))
                ids = [count(list(self.lengths).index(one)) for one in dimensions]
                entry = named(name) + count(len(ids)) + b"".join(ids)
                entry += listed(12, [attribute(*one) for one in attributes.items()])
                entry += type_of(values) + count(size)
                entries.append(entry + struct.pack(">i" if version == 1 else ">q", address))
                address += size
            lengths = self.lengths | {"time_step": 0}
            start = b"CDF" + bytes([version]) + count(steps)
            start += listed(10, [named(name) + count(n) for name, n in lengths.items()])
            return start + listed(12, [attribute(*a) for a in HEADER.items()]) + listed(11, entries)

        steps = self.lengths["time_step"]
        fixed = [one for one in self.variables.items() if one[1][1][0] != "time_step"]
        records = [one for one in self.variables.items() if one[1][1][0] == "time_step"]
        data = [padded(big_endian(one[0])) for _, one in fixed]
        data += [big_endian(one[0][step]) for step in range(steps) for _, one in records]
        Path(path).write_bytes(header(len(header(0))) + b"".join(data))


def leaves_of(path, kind):
    """The grid of each block and set, by its name."""
    if kind is vtkIOSSReader:
        reader = vtkIOSSReader(file_name=str(path), apply_displacements=False)
        reader.UpdateInformation()
        for selection in (reader.side_set_selection, reader.node_set_selection):
            selection.EnableAllArrays()
    else:
        reader = vtkExodusIIReader(file_name=str(path), apply_displacements=False)
        reader.UpdateInformation()
        for part in ("NODAL", "ELEM_BLOCK", "GLOBAL"):
            reader.SetAllArrayStatus(getattr(reader, part), 1)
        for part in (reader.SIDE_SET, reader.NODE_SET):
            for at in range(reader.GetNumberOfObjects(part)):
                reader.SetObjectStatus(part, at, 1)
    complaints = []
    reader.AddObserver("ErrorEvent", lambda *_: complaints.append(1))
    reader.Update()
    assert not complaints
    output = reader.GetOutputDataObject(0)
    if kind is vtkIOSSReader:
        groups, count = [output], output.GetNumberOfPartitionedDataSets()
        grids = [output.GetPartition(at, 0) for at in range(count)]
    else:
        groups = [output.GetBlock(at) for at in range(output.GetNumberOfBlocks())]
        grids = [one.GetBlock(at) for one in groups for at in range(one.GetNumberOfBlocks())]
        count = None
    names = [
        one.GetMetaData(at).Get(vtkCompositeDataSet.NAME())
        for one in groups
        for at in range(one.GetNumberOfBlocks() if count is None else count)
    ]
    return dict(zip(names, grids, strict=True))
