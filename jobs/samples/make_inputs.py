"""Writes three small inputs for docs/recipes.md into the working directory.

ball.xdmf  a ball of tets, some of them inverted, and with slivers on its wall
scan.stl   a rough scan of a lumpy body, with three holes and some loose specks
heat.xdmf  five time steps of a hot front that spreads from one corner of a cube of tets
"""

import itertools
import math
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

Point = tuple[float, ...]
Triangle = tuple[Point, Point, Point]

BALL_DIVISIONS = 10
ROUNDNESS = 0.85  # 0 is a cube. At 1, a true ball, the tets on the cube's edges are flat.
SCAN_DIVISIONS = 28  # Along each edge of the cube that is blown up into the body.
HOLES = [(0.6, -0.7, 0.4), (-0.1, -0.5, 0.9), (-0.7, 0.7, 0.0)]  # Directions from the centre.
SPECKS = [(1.3, 0.4, 0.7), (-1.0, -0.9, 0.6), (0.9, -0.9, -0.6), (-0.8, -1.1, -0.4)]
HEAT_DIVISIONS = 16
TIMES = [0.0, 0.25, 0.5, 0.75, 1.0]


def unit(vector: Point) -> Point:
    return tuple(x / math.hypot(*vector) for x in vector)


def sphere(divisions: int) -> Iterator[Triangle]:
    """The outward triangles of a cube whose vertices are pushed onto the unit sphere."""
    steps = range(-divisions, divisions, 2)
    for axis, side, u, v in itertools.product(range(3), (1, -1), steps, steps):
        square = [(side * divisions, u + i, v + j) for i, j in ((0, 0), (2, 0), (2, 2), (0, 2))]
        a, b, c, d = (unit(corner[axis:] + corner[:axis]) for corner in square[::side])
        yield from ((a, b, c), (a, c, d))


def scan() -> Iterator[Triangle]:
    noise = random.Random(1)
    places: dict[Point, Point] = {}
    for a, b, c in sphere(SCAN_DIVISIONS):
        for x, y, z in (a, b, c):
            radius = 1 + 0.15 * math.sin(4 * x) * math.cos(3 * y + z) + 0.03 * noise.random()
            places.setdefault((x, y, z), (radius * x, radius * y, radius * z))
        if all(math.dist(a, unit(hole)) > 0.2 for hole in HOLES):
            yield places[a], places[b], places[c]
    for centre, triangle in itertools.product(SPECKS, sphere(2)):
        a, b, c = (tuple(m + 0.05 * x for m, x in zip(centre, p, strict=True)) for p in triangle)
        yield a, b, c


def stl(triangles: Iterable[Triangle]) -> str:
    lines = ["solid"]
    for triangle in triangles:
        corners = [f"vertex {x:.6f} {y:.6f} {z:.6f}" for x, y, z in triangle]
        lines += ["facet normal 0 0 0", "outer loop", *corners, "endloop", "endfacet"]
    return "\n".join([*lines, "endsolid", ""])


def cube_of_tets(divisions: int) -> tuple[list[Point], list[list[int]]]:
    """Cuts each small cube into six positive tets round its diagonal."""
    side = divisions + 1
    points: list[Point] = list(itertools.product([i / divisions for i in range(side)], repeat=3))
    x, y, z = side * side, side, 1
    ring = [x, x + y, y, y + z, z, z + x, x]
    tets = []
    for i, j, k in itertools.product(range(divisions), repeat=3):
        first = i * x + j * y + k * z
        tets += [
            [first, first + a, first + b, first + x + y + z] for a, b in itertools.pairwise(ring)
        ]
    return points, tets


def temperature(point: Point, time: float) -> float:
    beyond_front = math.dist(point, (1, 0, 1)) - (0.3 + 0.4 * time)
    return round(60 - 40 * math.tanh(beyond_front / 0.08), 3)


def data_item(kind: str, rows: Iterable[Iterable[float]], width: int) -> str:
    lines = [" ".join(map(str, row)) for row in rows]
    layout = f'Format="XML" DataType="{kind}" Precision="8" Dimensions="{len(lines)} {width}"'
    return "\n".join([f"<DataItem {layout}>", *lines, "</DataItem>"])


def mesh_items(points: list[Point], tets: list[list[int]]) -> str:
    return (
        f'<Topology TopologyType="Tetrahedron">{data_item("Int", tets, 4)}</Topology>'
        f'<Geometry GeometryType="XYZ">{data_item("Float", points, 3)}</Geometry>'
    )


def ball() -> str:
    noise = random.Random(1)
    in_cube, tets = cube_of_tets(BALL_DIVISIONS)
    points = []
    for point in in_cube:
        centred = [2 * x - 1 for x in point]
        shell = max(map(abs, centred))
        scale = 1 + ROUNDNESS * (shell / math.hypot(*centred) - 1) if shell > 0 else 1
        shake = 0.6 / BALL_DIVISIONS if shell < 1 else 0
        points.append(tuple(round(scale * x + noise.uniform(-shake, shake), 6) for x in centred))
    grid = f'<Grid Name="mesh">{mesh_items(points, tets)}</Grid>'
    return f'<Xdmf Version="3.0"><Domain>{grid}</Domain></Xdmf>\n'


def heat() -> str:
    points, tets = cube_of_tets(HEAT_DIVISIONS)
    first_steps_mesh = (
        '<xi:include xpointer="xpointer(//Grid/Grid[1]/*[self::Topology or self::Geometry])"/>'
    )
    lines = [
        '<Xdmf Version="3.0" xmlns:xi="http://www.w3.org/2001/XInclude"><Domain>',
        '<Grid Name="mesh" GridType="Collection" CollectionType="Temporal">',
    ]
    for time in TIMES:
        values = data_item("Float", ([temperature(point, time)] for point in points), 1)
        lines += [
            f'<Grid Name="mesh"><Time Value="{time}"/>',
            mesh_items(points, tets) if time == TIMES[0] else first_steps_mesh,
            f'<Attribute Name="temperature" Center="Node">{values}</Attribute></Grid>',
        ]
    return "\n".join([*lines, "</Grid></Domain></Xdmf>", ""])


if __name__ == "__main__":
    Path("ball.xdmf").write_text(ball())
    Path("scan.stl").write_text(stl(scan()))
    Path("heat.xdmf").write_text(heat())
