"""The compiled loop of K_matching.

Two paths score exp(x − s), where s = 1 / sigma² is the sharpness and x = s · K_L. Unequal lengths score the
floor exp(−s), so only what lies above it is summed: floor · expm1(x), which a short polynomial gives for
small x.
"""

import operator
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from kreinopt.kernels.graphs._path_loops import Paths, Table, along_path, compare_all, lay_out
from kreinopt.kernels.lanes import (
    LANES,
    UNDERFLOW,
    compiled,
    decay,
    inlined,
    internal,
    largest,
    load,
    maximum,
    polynomial,
    splat,
    store,
    total,
)

# Right paths whose products are held at once, so that those of a whole grid stay in the first cache.
_CHUNK = 16
_PEAK = 2 * _CHUNK * LANES
PRODUCTS_SIZE = _PEAK + LANES


def _expm1_over_x(bound: float, degree: int) -> tuple[float, ...]:
    fitted = Chebyshev.interpolate(lambda x: np.expm1(x) / x, degree, domain=[0, bound])
    return tuple(fitted.convert(kind=Polynomial).coef[::-1].tolist())


# Up to its bound, each polynomial gives expm1 to 5e-12.
_TINY, _SMALL, _MODERATE = 5e-4, 0.1, 1.0
_FOR_TINY, _FOR_SMALL, _FOR_MODERATE = (
    _expm1_over_x(_TINY, 1),
    _expm1_over_x(_SMALL, 4),
    _expm1_over_x(_MODERATE, 8),
)
_product = along_path(operator.mul)


@internal
def _products(
    lanes: np.ndarray,
    steps: np.ndarray,
    first: int,
    span: int,
    places: int,
    count: int,
    factor: float,
    out: np.ndarray,
) -> None:
    """For each plane, the lanes' similarities to `count` right paths both ways, and last their maximum."""
    for plane in range(len(lanes)):
        source, target = lanes[plane], plane * PRODUCTS_SIZE
        peak = splat(0.0)
        for path in range(count):
            forward, backward = _product(splat(factor), source, steps, first + path * span, places)
            store(out, target + 2 * path * LANES, forward)
            store(out, target + (2 * path + 1) * LANES, backward)
            peak = maximum(peak, maximum(forward, backward))
        out[plane, _PEAK] = largest(peak)


@inlined
def _both_ways(nodes: np.ndarray, edges: np.ndarray, path: int) -> tuple[Any, Any]:
    at = 2 * path * LANES
    return load(nodes, at) * load(edges, at), load(nodes, at + LANES) * load(edges, at + LANES)


@inlined
def _sum_expm1(
    nodes: np.ndarray, edges: np.ndarray, count: int, weights: np.ndarray, coefficients: Any
) -> Any:
    found = splat(0.0)
    for path in range(count):
        x, y = _both_ways(nodes, edges, path)
        found = found + (x * polynomial(x, coefficients) + y * polynomial(y, coefficients)) * splat(
            weights[path]
        )
    return found


@internal
def _add_scores(
    node_products: np.ndarray,
    edge_products: np.ndarray,
    count: int,
    sharpness: float,
    floor: float,
    left_weights: Any,
    weights: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each pair of widths, add what the lanes score above the floor against `count` right paths."""
    for i in range(len(node_products)):
        for j in range(len(edge_products)):
            nodes, edges = node_products[i], edge_products[j]
            bound = nodes[_PEAK] * edges[_PEAK]
            if bound <= _TINY:
                found = splat(floor) * _sum_expm1(nodes, edges, count, weights, _FOR_TINY)
            elif bound <= _SMALL:
                found = splat(floor) * _sum_expm1(nodes, edges, count, weights, _FOR_SMALL)
            elif bound <= _MODERATE:
                found = splat(floor) * _sum_expm1(nodes, edges, count, weights, _FOR_MODERATE)
            else:
                found = splat(0.0)
                for path in range(count):
                    x, y = _both_ways(nodes, edges, path)
                    scores = decay(splat(sharpness) - x, UNDERFLOW) + decay(splat(sharpness) - y, UNDERFLOW)
                    found = found + (scores - splat(2.0 * floor)) * splat(weights[path])
            at = (i * len(edge_products) + j) * LANES
            store(sums, at, load(sums, at) + found * left_weights)


@compiled
def matching_kernels(
    left: Paths,
    right: Paths,
    nodes: Table,
    edges: Table,
    graph_pairs: np.ndarray,
    lengths: np.ndarray,
    sharpness: float,
    node_products: np.ndarray,
    edge_products: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """K_matching by setting, length and pair."""
    floor = np.exp(-sharpness)
    for pair in range(len(graph_pairs)):
        g, h = graph_pairs[pair, 0], graph_pairs[pair, 1]
        nodes_compared, edges_compared = compare_all(nodes, g, h), compare_all(edges, g, h)
        for setting in range(len(out)):
            store(sums, setting * LANES, splat(0.0))
        for length in range(len(left.count)):
            n_left, n_right, span = left.count[length, g], right.count[length, h], 2 * length + 1
            last = left.first_step[length, g] + (n_left - 1) * span
            for block in range(0, n_left if n_right > 0 else 0, LANES):
                first = left.first_step[length, g] + block * span
                lay_out(nodes, g, h, nodes_compared, left.steps, first, last, span, length + 1)
                lay_out(edges, g, h, edges_compared, left.steps, first + 1, last + 1, span, length)
                left_weights = load(left.weights, left.first_path[length, g] + block)
                for start in range(0, n_right, _CHUNK):
                    count, at = min(_CHUNK, n_right - start), right.first_step[length, h] + start * span
                    _products(nodes.lanes, right.steps, at, span, length + 1, count, sharpness, node_products)
                    _products(edges.lanes, right.steps, at + 1, span, length, count, 1.0, edge_products)
                    weights = right.weights[right.first_path[length, h] + start :]
                    _add_scores(
                        node_products, edge_products, count, sharpness, floor, left_weights, weights, sums
                    )
            for k in range(len(lengths)):
                if lengths[k] == length:
                    n_pairs = 2.0 * left.bag_size[length, g] * right.bag_size[length, h]
                    for setting in range(len(out)):
                        out[setting, k, pair] = floor + total(load(sums, setting * LANES)) / n_pairs
