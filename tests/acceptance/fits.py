"""How well triangles or tets fit a metric, and whether they form a mesh: no code of the product."""

import itertools
from collections import Counter

import numpy as np
from models import sides_of, signed_volumes


def as_tensors(metric):
    return metric if metric.ndim == 3 else np.eye(3) * metric[:, None, None] ** -2.0


def edges_of(cells):
    ends = list(itertools.combinations(range(cells.shape[1]), 2))
    return np.unique(np.sort(cells[:, ends].reshape(-1, 2)), axis=0)


def unit_share(points, cells, metric):
    """Of the edges, by the logarithmic mean of their lengths in the metrics at their ends."""
    ends = edges_of(cells)
    step = np.diff(points[ends], axis=1)
    low, high = np.sort(
        np.sqrt(step[:, None] @ as_tensors(metric)[ends] @ step[:, None].mT)[..., 0, 0]
    ).T
    growth = np.maximum(np.log(high / low), 1e-12)
    return np.mean(np.abs(np.log2(low * np.expm1(growth) / growth)) <= 0.5)


def mean_ratios(points, cells, metric=None):
    """From the singular values of the map from a regular simplex, in the finest corner's metric."""
    order = cells.shape[1] - 1
    tensors = as_tensors(np.ones(len(points)) if metric is None else metric)
    finest = np.take_along_axis(cells, np.linalg.det(tensors)[cells].argmax(1)[:, None], 1)[:, 0]
    regular = np.linalg.cholesky((np.eye(order) + 1) / 2)
    edges = points[cells[:, 1:]] - points[cells[:, :1]]
    maps = np.linalg.solve(regular, edges) @ np.linalg.cholesky(tensors[finest])
    squares = np.linalg.svd(maps, compute_uv=False) ** 2
    return squares.prod(1) ** (1 / order) / squares.mean(1)


def angles_of(points, cells):
    """A triangle's, or a tet's dihedral ones: those between the gradients of its hat functions."""
    slopes = np.linalg.pinv(points[cells[:, 1:]] - points[cells[:, :1]]).mT
    slopes = np.concatenate([-slopes.sum(1, keepdims=True), slopes], 1)
    slopes /= np.linalg.norm(slopes, axis=2, keepdims=True)
    one, other = np.triu_indices(cells.shape[1], 1)
    return np.degrees(np.arccos(np.clip(-(slopes[:, one] * slopes[:, other]).sum(2), -1, 1)))


def outer_sides(cells):
    """Asserts that every other side has two cells, which run round it in opposite senses."""
    sides = sides_of(cells)
    pairs = itertools.combinations(range(sides.shape[1]), 2)
    senses = sum(sides[:, a] > sides[:, b] for a, b in pairs) % 2
    uses = Counter(zip(map(tuple, np.sort(sides).tolist()), senses.tolist(), strict=True))
    assert max(uses.values()) == 1
    return np.array([side for side, sense in uses if (side, 1 - sense) not in uses])


def euler_number(cells):
    number = 0
    for size in range(1, cells.shape[1] + 1):
        corners = list(itertools.combinations(range(cells.shape[1]), size))
        number -= (-1) ** size * len(
            np.unique(np.sort(cells[:, corners].reshape(-1, size)), axis=0)
        )
    return number


def assert_valid(points, cells, like):
    """Positive and conforming, with the topology of the cells `like`, and of their outer sides."""
    assert signed_volumes(points, cells).min() > 0
    assert euler_number(cells) == euler_number(like)
    assert euler_number(outer_sides(cells)) == euler_number(outer_sides(like))
