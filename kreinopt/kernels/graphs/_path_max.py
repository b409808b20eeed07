"""The compiled loop of K_max: minima of distances, and one exp for each path and graph.

Distances are computed in double precision, then added and compared in single: that halves the time. They are
positive, so nothing cancels, and exp(−d) moves by less than 1e-7.
"""

import operator

import numpy as np

from kreinopt.kernels.graphs._path_loops import Paths, Table, along_path, compare_all, lay_out
from kreinopt.kernels.lanes import (
    LANES,
    UNDERFLOW,
    compiled,
    decay,
    inlined,
    internal,
    load,
    minimum,
    smallest,
    splat,
    store,
    total,
    widen,
)

_FAR = np.float32(np.inf)
# Unlike 0, this is neutral in every sum, so the compiler drops it.
_ZERO = np.float32(-0.0)
_sums = along_path(operator.add)


@inlined
def _scan(
    nodes: np.ndarray,
    edges: np.ndarray,
    steps: np.ndarray,
    length: int,
    count: int,
    ratios: np.ndarray,
    left_best: np.ndarray,
    block: int,
    right_lanes: np.ndarray,
) -> None:
    """Set the lanes' least distances to `count` right paths, and lower those paths' own, lane by lane."""
    n_ratios, row, span = len(ratios), left_best.shape[1], 2 * length + 1
    zero = splat(_ZERO)
    if n_ratios == 1:
        best = splat(_FAR)
        for path in range(count):
            node_forward, node_backward = _sums(zero, nodes, steps, path * span, length + 1)
            edge_forward, edge_backward = _sums(zero, edges, steps, path * span + 1, length)
            distance = minimum(node_forward + edge_forward, node_backward + edge_backward)
            best = minimum(best, distance)
            store(right_lanes, path * LANES, minimum(distance, load(right_lanes, path * LANES)))
        store(left_best, block, best)
        return
    for k in range(n_ratios):
        store(left_best, k * row + block, splat(_FAR))
    for path in range(count):
        node_forward, node_backward = _sums(zero, nodes, steps, path * span, length + 1)
        edge_forward, edge_backward = _sums(zero, edges, steps, path * span + 1, length)
        for k in range(n_ratios):
            ratio = splat(ratios[k])
            distance = minimum(node_forward + ratio * edge_forward, node_backward + ratio * edge_backward)
            mine, theirs = k * row + block, (path * n_ratios + k) * LANES
            store(left_best, mine, minimum(distance, load(left_best, mine)))
            store(right_lanes, theirs, minimum(distance, load(right_lanes, theirs)))


@inlined
def _match(
    nodes: np.ndarray,
    edges: np.ndarray,
    steps: np.ndarray,
    length: int,
    count: int,
    ratios: np.ndarray,
    left_best: np.ndarray,
    block: int,
    right_lanes: np.ndarray,
) -> None:
    """`_scan`, with the usual lengths as constants, for which the compiler unrolls the sums."""
    if length == 0:
        _scan(nodes, edges, steps, np.intp(0), count, ratios, left_best, block, right_lanes)
    elif length == 1:
        _scan(nodes, edges, steps, np.intp(1), count, ratios, left_best, block, right_lanes)
    elif length == 2:
        _scan(nodes, edges, steps, np.intp(2), count, ratios, left_best, block, right_lanes)
    elif length == 3:
        _scan(nodes, edges, steps, np.intp(3), count, ratios, left_best, block, right_lanes)
    else:
        _scan(nodes, edges, steps, length, count, ratios, left_best, block, right_lanes)


@internal
def _add_matches(
    best: np.ndarray,
    row: int,
    weights: np.ndarray,
    first: int,
    count: int,
    ratio_of: np.ndarray,
    rates: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each setting, add up K_L between `count` paths and their best matches."""
    for setting in range(len(rates)):
        found = splat(0.0)
        for path in range(0, count, LANES):
            similarity = decay(
                widen(load(best, ratio_of[setting] * row + path)) * splat(rates[setting]), UNDERFLOW
            )
            found = found + similarity * load(weights, first + path)
        sums[setting] += total(found)


@compiled
def max_kernels(
    left: Paths,
    right: Paths,
    nodes: Table,
    edges: Table,
    graph_pairs: np.ndarray,
    lengths: np.ndarray,
    ratios: np.ndarray,
    ratio_of: np.ndarray,
    rates: np.ndarray,
    left_best: np.ndarray,
    right_best: np.ndarray,
    right_lanes: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """K_max by setting, length and pair.

    A setting has K_L = exp(−rate · (node distances + ratio · edge distances)), and settings of one ratio
    share their best matches. A single ratio must be 1.
    """
    n_ratios, row = len(ratios), left_best.shape[1]
    for pair in range(len(graph_pairs)):
        g, h = graph_pairs[pair, 0], graph_pairs[pair, 1]
        nodes_compared, edges_compared = compare_all(nodes, g, h), compare_all(edges, g, h)
        for setting in range(len(rates)):
            sums[0, setting] = sums[1, setting] = 0.0
        for length in range(len(left.count)):
            n_left, n_right, span = left.count[length, g], right.count[length, h], 2 * length + 1
            if n_left > 0 and n_right > 0:
                for k in range(n_right * n_ratios):
                    store(right_lanes, k * LANES, splat(_FAR))
                steps = right.steps[right.first_step[length, h] :]
                last = left.first_step[length, g] + (n_left - 1) * span
                for block in range(0, n_left, LANES):
                    first = left.first_step[length, g] + block * span
                    lay_out(nodes, g, h, nodes_compared, left.steps, first, last, span, length + 1)
                    lay_out(edges, g, h, edges_compared, left.steps, first + 1, last + 1, span, length)
                    _match(
                        nodes.lanes,
                        edges.lanes,
                        steps,
                        length,
                        n_right,
                        ratios,
                        left_best,
                        block,
                        right_lanes,
                    )
                for k in range(n_ratios):
                    for path in range(n_right):
                        right_best[k, path] = smallest(load(right_lanes, (path * n_ratios + k) * LANES))
                _add_matches(
                    left_best, row, left.weights, left.first_path[length, g], n_left, ratio_of, rates, sums[0]
                )
                _add_matches(
                    right_best,
                    row,
                    right.weights,
                    right.first_path[length, h],
                    n_right,
                    ratio_of,
                    rates,
                    sums[1],
                )
            for k in range(len(lengths)):
                if lengths[k] == length:
                    for setting in range(len(rates)):
                        out[setting, k, pair] = 0.5 * (
                            sums[0, setting] / left.bag_size[length, g]
                            + sums[1, setting] / right.bag_size[length, h]
                        )
